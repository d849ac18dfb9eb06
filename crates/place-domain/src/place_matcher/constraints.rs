//! The hard constraints, which hold whatever the model says.

use super::blocking::{LARGE_SITE_METRES, NEARBY_METRES};
use super::evidence::Verdict;
use super::features::MatchFeatures;
use super::pair_features::RecordPair;
use crate::business_kind::BusinessKind;

/// Two rows of one source for one small site are at most this far apart.
const SAME_POINT_METRES: u32 = 15;
/// Points of one shop, as different agencies publish them, are at most this far apart.
const SAME_SITE_METRES: f64 = 150.0;
/// The value of [`RecordPair::rate_conflict`] if both names have a value, and the values differ.
const CONFLICT: f32 = 2.0;

impl RecordPair<'_> {
    /// Returns whether one source has the same record under two ids.
    pub fn is_reissue(&self) -> bool {
        let (a, b) = (self.a, self.b);
        let keeps_serial = a.licence_serial.is_some() && a.licence_serial == b.licence_serial;
        let keeps_permit = a.permitted_on.is_some() && a.permitted_on == b.permitted_on;
        let keeps_name = self.names.has_equal_cores() && a.district_key.is_some() && a.district_key == b.district_key;
        let is_unchanged = self.names.is_equal && self.is_at_same_address();
        self.is_in_one_source()
            && self.is_candidate()
            && ((keeps_serial && (self.is_at_same_address() || keeps_name))
                || (is_unchanged && a.is_withdrawn != b.is_withdrawn && (keeps_permit || !a.is_licence)))
    }

    /// Returns the strongest verdict that the pair may get.
    pub fn get_verdict_limit(&self) -> Verdict {
        if !self.is_candidate()
            || self.is_facility_and_host()
            || self.are_listed_as_two_parts()
            || self.shares_only_site()
            || self.are_other_institutions()
        {
            Verdict::Different
        } else if !self.has_two_kinds_of_evidence()
            || self.has_conflicting_qualifiers()
            || self.is_weak_within_source()
            || self.count_facilities() == 1
            || self.is_nested_business()
            || self.is_too_far()
            || self.have_words_of_their_own()
        {
            Verdict::Review
        } else {
            Verdict::Same
        }
    }

    /// Returns whether the pair must at least go to review: a distinctive name starts the other at one site, or the same
    /// name and phone number are at two sites. The model is trained to tell *same* from *different*, so it can give
    /// such a pair a low score.
    pub fn needs_review(&self) -> bool {
        let is_distinctive = self.names.shorter_core_length > 2 && !self.names.is_locality_only;
        let is_extended = is_distinctive && self.names.core_prefix_share == 1.0 && self.is_at_same_address();
        let has_moved = self.names.has_equal_cores() && self.same_phone == Some(true) && !self.is_in_one_source();
        let is_plain = |side: &MatchFeatures| !side.name.is_generic && !side.name.is_tenant && !side.name.is_brand;
        (has_moved || (is_extended && self.same_phone != Some(false) && !self.are_concurrent_licences()))
            && is_plain(self.a)
            && is_plain(self.b)
            && !self.has_conflicting_qualifiers()
    }

    /// Returns whether one may be a business inside the other: a tenant of a mall, or a park's campsite.
    fn is_nested_business(&self) -> bool {
        let is_inside = |inner: &MatchFeatures, outer: &MatchFeatures| {
            let is_tenant = inner.name.is_tenant && !outer.name.is_tenant && !self.names.has_equal_cores();
            let extends_building = outer.name.is_building
                && inner.name.core.len() > outer.name.core.len()
                && !inner.name.has_legal_form
                && self.names.extra_lengths[0] > 1;
            let is_named_apart = inner
                .name
                .kind
                .is_some_and(|kind| kind.is_often_nested() && ![outer.kind, outer.name.kind].contains(&Some(kind)));
            // A supermarket's food counter has a licence under the supermarket's name.
            let is_food_counter = outer.name.is_building
                && outer.kind == Some(BusinessKind::Shop)
                && inner.kind.is_some_and(|kind| kind.to_canonical() == BusinessKind::Restaurant);
            is_tenant || extends_building || is_named_apart || is_food_counter
        };
        let has_other_kind = self.a.kind.zip(self.b.kind).is_some_and(|(a, b)| !a.is_compatible_with(b));
        is_inside(self.a, self.b)
            || is_inside(self.b, self.a)
            || (self.compare_kinds() == Some(false) && !self.names.is_equal)
            || (has_other_kind && self.names.extra_lengths[1] > 1)
    }

    /// Returns whether the names state different numbers, parts or branches.
    pub fn has_conflicting_qualifiers(&self) -> bool {
        self.rate_conflict(|side| side.name.number) == CONFLICT
            || self.rate_conflict(|side| side.name.part) == CONFLICT
            || self.names.branch_coverage == Some(0.0)
    }

    /// Returns whether the two have conflicting evidence, which makes them distinct places unless they match.
    pub fn has_conflict(&self) -> bool {
        let is_large = self.a.may_be_large() && self.b.may_be_large() && !self.is_in_one_source();
        let max_metres = if is_large { LARGE_SITE_METRES } else { SAME_SITE_METRES };
        let is_elsewhere =
            (!self.is_at_same_address() || self.is_in_one_source()) && self.distance_metres > Some(max_metres as u32);
        let is_other_address =
            self.distance_metres.is_none() && self.same_building == Some(false) && !self.a.has_adjacent_address(self.b);
        let is_listed_apart = self.a.is_listed_beside(self.b) && self.same_building == Some(false);
        let shares_nothing = !self.names.is_related() && self.same_phone == Some(false);
        self.are_concurrent_licences()
            || self.has_conflicting_qualifiers()
            || self.rate_named_kind_conflict() == CONFLICT
            || self.is_facility_and_host()
            || self.are_other_institutions()
            || (self.a.is_listed_beside(self.b) && !self.names.has_equal_cores())
            || is_elsewhere
            || is_other_address
            || (is_listed_apart && self.same_phone != Some(true))
            || shares_nothing
    }

    /// Returns whether the points are too far apart for the kind. The model has seen few records of unknown kinds, so
    /// they get the limit of a shop. A shop that keeps its phone number further away has moved.
    fn is_too_far(&self) -> bool {
        let is_large = |side: &MatchFeatures| side.kind.is_some() && side.may_be_large();
        let max_metres = match () {
            () if self.count_facilities() > 0 => SAME_SITE_METRES,
            () if self.is_at_same_address() || is_large(self.a) || is_large(self.b) => LARGE_SITE_METRES,
            () if self.same_phone == Some(true) || self.a.has_adjacent_address(self.b) => NEARBY_METRES,
            () => SAME_SITE_METRES,
        };
        self.distance_metres > Some(max_metres as u32)
    }

    /// Returns whether each name has a word that the other lacks, as neighbours named after one street do, and no
    /// shared phone number on one floor shows a renaming.
    fn have_words_of_their_own(&self) -> bool {
        let has_switchboard = |side: &MatchFeatures| {
            matches!(side.kind, Some(BusinessKind::Museum | BusinessKind::Sight | BusinessKind::Library))
        };
        let is_renamed = self.same_phone == Some(true)
            && self.compare_floors() != Some(false)
            && !(has_switchboard(self.a) && has_switchboard(self.b));
        let has_other_trade =
            self.rate_conflict(|side| side.name.label) == CONFLICT && self.same_building == Some(false);
        (has_other_trade || (self.names.unmatched_lengths[0] > 1 && self.names.sound_similarity < 0.8)) && !is_renamed
    }

    /// Returns whether the names state two services or institutions, such as a middle and a high school, or a boys' and
    /// a girls' school.
    fn are_other_institutions(&self) -> bool {
        let has_conflict =
            self.rate_conflict(|side| side.name.label) == CONFLICT || self.rate_conflict(|side| side.name.part) > 0.0;
        has_conflict && [self.a.name.kind, self.b.name.kind] == [Some(BusinessKind::Service); 2]
    }

    /// Returns whether only the location agrees, for a kind that has many neighbours in one building.
    fn shares_only_site(&self) -> bool {
        let may_be_renamed = self.a.kind == self.b.kind && self.a.is_sole_occupant();
        !self.names.is_related() && self.same_phone != Some(true) && !may_be_renamed
    }

    /// Returns whether a name or a phone number agrees, and also an address or a point.
    fn has_two_kinds_of_evidence(&self) -> bool {
        let has_location =
            self.is_at_same_address() || self.distance_metres.is_some() || self.a.shares_vague_address(self.b);
        has_location && (self.names.is_related() || self.same_phone == Some(true))
    }

    /// A source lists each place once, so two of its current records are two places unless the evidence is strong.
    fn is_weak_within_source(&self) -> bool {
        let is_generic = self.a.name.is_generic || self.b.name.is_generic;
        let is_one_point = self.distance_metres.map_or(self.is_at_same_address(), |metres| metres <= SAME_POINT_METRES);
        let is_one_site = self.same_building.unwrap_or(is_one_point);
        let needs_equal_name = self.a.is_licence || is_generic || self.count_facilities() > 0;
        let (a, b) = (&self.a.name, &self.b.name);
        let has_other_branch = !a.branch.is_empty() && !b.branch.is_empty() && a.branch != b.branch;
        let is_respelled =
            self.names.is_equal || (self.names.has_equal_cores() && !self.names.uses_alias && !has_other_branch);
        let is_weak = (needs_equal_name && !self.names.is_equal)
            || (is_generic && !is_one_point)
            || !(is_respelled || self.same_phone == Some(true))
            || self.rate_conflict(|side| side.name.part) > 0.0
            || self.rate_conflict(|side| side.name.label) == CONFLICT
            || !(is_one_site || (self.shares_own_phone_line() && !self.a.is_licence));
        is_weak && self.a.is_listed_beside(self.b)
    }

    /// Returns whether one source tells the two apart: by qualifiers or brackets, as in `솔샘못(노상)` and `솔샘못(노외)`,
    /// or by their sites, if the name is a brand or generic.
    fn are_listed_as_two_parts(&self) -> bool {
        let (a, b) = (&self.a.name, &self.b.name);
        let has_other_alias = !a.alias.is_empty() && !b.alias.is_empty() && a.alias != b.alias && a.core == b.core;
        let are_two_outlets = [a, b].iter().any(|name| name.is_brand || name.is_generic) && !self.is_at_one_site();
        self.a.is_listed_beside(self.b)
            && (self.has_conflicting_qualifiers() || has_other_alias || are_two_outlets)
            && !self.shares_own_phone_line()
    }

    /// A car park or toilet often has exactly the name and address of the place that it serves.
    pub fn is_facility_and_host(&self) -> bool {
        self.count_facilities() > 0 && self.a.kind.zip(self.b.kind).is_some_and(|(a, b)| a != b)
    }

    fn shares_own_phone_line(&self) -> bool {
        self.same_phone == Some(true) && self.a.has_own_phone_line() && self.b.has_own_phone_line()
    }

    fn count_facilities(&self) -> usize {
        let is_facility = |side: &&MatchFeatures| side.kind.is_some_and(BusinessKind::is_facility);
        [self.a, self.b].into_iter().filter(is_facility).count()
    }
}
