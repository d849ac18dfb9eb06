//! The numbers that describe a pair of records to the model.

use super::blocking::is_candidate;
use super::features::{MatchFeatures, MatchSubject};
use super::name_comparison::NameComparison;
use crate::business_kind::BusinessKind;

/// Points of one building, as different agencies publish them, are at most this far apart.
const SAME_BUILDING_METRES: u32 = 50;

/// How a larger value of a feature may change the score, all else being equal. Training enforces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Monotonicity {
    /// The score never falls.
    Increasing,
    /// The score never rises.
    Decreasing,
    /// The score may do either.
    Unconstrained,
}

/// The definition of one feature.
pub struct PairFeature {
    /// The name that the model file uses.
    pub name: &'static str,
    /// The constraint on its effect.
    pub monotonicity: Monotonicity,
}

/// Two records in a canonical order, with the comparisons that the features and the constraints share.
pub struct RecordPair<'a> {
    pub a: &'a MatchFeatures,
    pub b: &'a MatchFeatures,
    pub names: NameComparison,
    pub distance_metres: Option<u32>,
    pub same_building: Option<bool>,
    pub same_phone: Option<bool>,
}

type Getter = fn(&RecordPair) -> f32;

const fn define_feature(name: &'static str, monotonicity: Monotonicity, get_value: Getter) -> (PairFeature, Getter) {
    (PairFeature { name, monotonicity }, get_value)
}

/// Declares the features once, so that their names and values cannot get out of step.
static FEATURES: [(PairFeature, Getter); FEATURE_COUNT] = {
    use BusinessKind::*;
    use Monotonicity::*;
    [
        define_feature("equal_name", Increasing, |pair| pair.names.is_equal.into()),
        define_feature("whole_similarity", Increasing, |pair| pair.names.whole_similarity),
        define_feature("whole_coverage", Increasing, |pair| pair.names.whole_coverage),
        define_feature("core_similarity", Increasing, |pair| pair.names.core_similarity),
        define_feature("core_containment", Increasing, |pair| pair.names.core_containment),
        define_feature("core_prefix_share", Increasing, |pair| pair.names.core_prefix_share),
        define_feature("sound_similarity", Increasing, |pair| pair.names.sound_similarity),
        define_feature("common_length", Increasing, |pair| pair.names.common_length.min(8) as f32),
        define_feature("shorter_core_length", Unconstrained, |pair| pair.names.shorter_core_length.min(6) as f32),
        define_feature("extra_before", Decreasing, |pair| pair.names.extra_lengths[0] as f32),
        define_feature("extra_after", Decreasing, |pair| pair.names.extra_lengths[1] as f32),
        define_feature("min_unmatched", Decreasing, |pair| pair.names.unmatched_lengths[0] as f32),
        define_feature("max_unmatched", Decreasing, |pair| pair.names.unmatched_lengths[1] as f32),
        define_feature("branch_coverage", Increasing, |pair| pair.names.branch_coverage.unwrap_or(0.9)),
        define_feature("branch_count", Unconstrained, |pair| pair.count_sides(|side| !side.name.branch.is_empty())),
        define_feature("number_conflict", Decreasing, |pair| pair.rate_conflict(|side| side.name.number)),
        define_feature("part_conflict", Decreasing, |pair| pair.rate_conflict(|side| side.name.part)),
        define_feature("label_conflict", Decreasing, |pair| pair.rate_conflict(|side| side.name.label)),
        define_feature("named_kind_conflict", Decreasing, |pair| pair.rate_named_kind_conflict()),
        define_feature("kind_agreement", Increasing, |pair| encode_agreement(pair.compare_kinds())),
        define_feature("generic_name", Decreasing, |pair| pair.count_sides(|side| side.name.is_generic)),
        define_feature("locality_name", Decreasing, |pair| pair.names.is_locality_only.into()),
        define_feature("brand_count", Unconstrained, |pair| pair.count_sides(|side| side.name.is_brand)),
        define_feature("one_tenant", Decreasing, |pair| (pair.a.name.is_tenant != pair.b.name.is_tenant).into()),
        define_feature("legal_form", Increasing, |pair| pair.count_sides(|side| side.name.has_legal_form).min(1.0)),
        define_feature("address_agreement", Increasing, |pair| encode_agreement(pair.same_building)),
        define_feature("adjacent_address", Increasing, |pair| {
            (pair.is_at_same_address() || pair.a.has_adjacent_address(pair.b)).into()
        }),
        define_feature("floor_agreement", Increasing, |pair| encode_agreement(pair.compare_floors())),
        define_feature("distance", Decreasing, |pair| pair.estimate_distance_metres() as f32),
        define_feature("has_distance", Unconstrained, |pair| pair.distance_metres.is_some().into()),
        define_feature("phone_agreement", Increasing, |pair| encode_agreement(pair.same_phone)),
        define_feature("phone_at_site", Increasing, |pair| {
            (pair.same_phone == Some(true) && pair.is_at_one_site()).into()
        }),
        define_feature("same_source", Decreasing, |pair| pair.is_in_one_source().into()),
        define_feature("concurrent_licences", Decreasing, |pair| pair.are_concurrent_licences().into()),
        define_feature("licence_and_listing", Unconstrained, |pair| (pair.a.is_licence != pair.b.is_licence).into()),
        define_feature("own_phone_line", Unconstrained, |pair| pair.count_sides(MatchFeatures::has_own_phone_line)),
        define_feature("clinic", Unconstrained, |pair| pair.count_kinds(&[Clinic])),
        define_feature("pharmacy", Unconstrained, |pair| pair.count_kinds(&[Pharmacy, Hospital])),
        define_feature("food", Unconstrained, |pair| pair.count_kinds(&[Restaurant, Cafe])),
        define_feature("shop", Unconstrained, |pair| pair.count_kinds(&[Shop]).min(1.0)),
        define_feature("stay", Unconstrained, |pair| pair.count_kinds(&[Stay])),
        define_feature("camp", Unconstrained, |pair| pair.count_kinds(&[Camp])),
        define_feature("sight", Unconstrained, |pair| pair.count_kinds(&[Sight]).min(1.0)),
        define_feature("facility", Unconstrained, |pair| pair.count_kinds(&[Parking, Toilet])),
    ]
};

/// The number of features of a pair.
pub const FEATURE_COUNT: usize = 44;

/// Returns the definitions of the features, in the order of their values.
pub fn list_pair_features() -> impl Iterator<Item = &'static PairFeature> {
    FEATURES.iter().map(|(feature, _)| feature)
}

/// Returns 1 for agreement, -1 for disagreement and 0 if a value is missing.
fn encode_agreement(agreement: Option<bool>) -> f32 {
    agreement.map_or(0.0, |agrees| if agrees { 1.0 } else { -1.0 })
}

impl<'a> RecordPair<'a> {
    pub fn new(mut subjects: [MatchSubject<'a>; 2]) -> Self {
        // Ties in the string measures depend on the order.
        subjects.sort_unstable_by_key(|subject| (&subject.features.name.core, &subject.record.name));
        let [a, b] = subjects.map(|subject| subject.features);
        Self {
            a,
            b,
            names: NameComparison::new(subjects),
            distance_metres: a.compute_distance_metres(b).map(|metres| metres.round() as u32),
            same_building: a.compare_exact_addresses(b),
            same_phone: a.compare_phones(b),
        }
    }

    pub fn compute_feature_values(&self) -> [f32; FEATURE_COUNT] {
        FEATURES.each_ref().map(|(_, get_value)| get_value(self))
    }

    pub fn is_candidate(&self) -> bool {
        is_candidate(self.a, self.b)
    }

    pub fn is_in_one_source(&self) -> bool {
        self.a.source_hash == self.b.source_hash
    }

    pub fn is_at_same_address(&self) -> bool {
        self.same_building == Some(true)
    }

    pub fn is_within_metres(&self, limit: u32) -> bool {
        self.distance_metres.is_some_and(|metres| metres <= limit)
    }

    /// Returns whether the addresses are equal or, if they cannot be compared, the points are in one building.
    pub fn is_at_one_site(&self) -> bool {
        self.same_building.unwrap_or(self.is_within_metres(SAME_BUILDING_METRES))
    }

    pub fn are_concurrent_licences(&self) -> bool {
        self.a.is_licence && self.a.is_listed_beside(self.b)
    }

    /// Returns whether one place can have both kinds, or `None` if either kind is unknown.
    pub fn compare_kinds(&self) -> Option<bool> {
        let is_named_alike = self.a.name.kind.is_some() && self.a.name.kind == self.b.name.kind;
        self.a.kind.zip(self.b.kind).map(|(a, b)| a.is_compatible_with(b) || is_named_alike)
    }

    /// Returns 0 if the names have equal values, 1 if only one has a value, and 2 if they have different values.
    pub fn rate_conflict<T: PartialEq>(&self, get_value: impl Fn(&MatchFeatures) -> Option<T>) -> f32 {
        let (a, b) = (get_value(self.a), get_value(self.b));
        if self.names.is_equal || a == b { 0.0 } else { f32::from(a.is_some()) + f32::from(b.is_some()) }
    }

    /// Rates the kinds that the names state like [`Self::rate_conflict`]. A kind that one name omits is no conflict if
    /// the category of its record states it.
    pub fn rate_named_kind_conflict(&self) -> f32 {
        let get_kind = |side: &MatchFeatures| side.name.kind.or(side.kind).map(BusinessKind::to_canonical);
        let conflict = self.rate_conflict(|side| side.name.kind.map(BusinessKind::to_canonical));
        if get_kind(self.a) == get_kind(self.b) { 0.0 } else { conflict }
    }

    pub fn compare_floors(&self) -> Option<bool> {
        self.a.floor.zip(self.b.floor).filter(|_| self.is_at_same_address()).map(|(a, b)| a == b)
    }

    /// Returns the distance, or else a typical one for the two addresses.
    fn estimate_distance_metres(&self) -> u32 {
        self.distance_metres.unwrap_or_else(|| match () {
            () if self.is_at_same_address() => 20,
            () if self.a.has_adjacent_address(self.b) => 80,
            () if self.a.is_at_other_site(self.b) => 2000,
            () => 500,
        })
    }

    fn count_sides(&self, predicate: impl Fn(&MatchFeatures) -> bool) -> f32 {
        f32::from(predicate(self.a)) + f32::from(predicate(self.b))
    }

    fn count_kinds(&self, kinds: &[BusinessKind]) -> f32 {
        self.count_sides(|side| side.kind.is_some_and(|kind| kinds.contains(&kind)))
    }
}
