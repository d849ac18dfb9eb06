//! Scores a pair, and selects the rule that explains its verdict.

use super::evidence::{Evidence, Rule, Verdict};
use super::model::Scorer;
use super::pair_features::RecordPair;
use crate::business_kind::BusinessKind;

impl RecordPair<'_> {
    /// Returns the verdict of the model, within the hard constraints. A constraint also lowers the score, so that the
    /// verdict always follows from the score and the thresholds.
    pub fn build_evidence(&self, scorer: &Scorer) -> Evidence {
        let model = scorer.model;
        let (rule, score_permille) = if self.is_reissue() {
            (Rule::Reissued, 1000)
        } else {
            let compute_score = || {
                let score = scorer.compute_score(&self.compute_feature_values());
                if self.needs_review() { score.max(model.review_threshold) } else { score }
            };
            let score = match self.get_verdict_limit() {
                Verdict::Same => compute_score(),
                Verdict::Review => compute_score().min(model.same_threshold - 1),
                Verdict::Different => 0,
            };
            let rule = match score {
                _ if score >= model.same_threshold => self.explain_match(),
                _ if score >= model.review_threshold => self.explain_review(),
                _ => self.explain_difference(),
            };
            (rule, score)
        };
        Evidence {
            rule,
            score_permille,
            distance_metres: self.distance_metres,
            same_building: self.same_building,
            same_phone: self.same_phone,
        }
    }

    /// Returns whether the two are distinct places, so that no third record may chain them.
    pub fn is_distinct(&self, scorer: &Scorer) -> bool {
        let model = scorer.model;
        let get_score = || self.build_evidence(scorer).score_permille;
        if self.has_conflict() {
            get_score() < model.same_threshold
        } else {
            self.a.is_listed_beside(self.b) && get_score() < model.same_threshold / 2
        }
    }

    fn explain_match(&self) -> Rule {
        match (self.names, self.is_at_same_address()) {
            (names, true) if names.is_equal && self.is_in_one_source() => Rule::RepeatedInSource,
            (names, true) if names.is_equal => Rule::EqualNameAtAddress,
            (names, false) if names.is_equal => Rule::EqualNameNearby,
            (names, true) if names.has_equal_cores() => Rule::VariantAtAddress,
            (names, false) if names.has_equal_cores() => Rule::VariantNearby,
            (names, _) if names.core_containment == 1.0 => Rule::ContainedName,
            (names, _) if names.is_related() => Rule::Respelled,
            _ => Rule::Renamed,
        }
    }

    fn explain_review(&self) -> Rule {
        let is_clinic_and_licence =
            self.a.is_licence != self.b.is_licence && [self.a.kind, self.b.kind] == [Some(BusinessKind::Clinic); 2];
        let is_nearby = self.is_within_metres(super::blocking::NEARBY_METRES as u32);
        match self.names {
            names if names.has_equal_cores() && self.is_at_one_site() => Rule::UnclearBranch,
            names
                if names.has_equal_cores() && is_clinic_and_licence && !is_nearby && self.same_phone != Some(true) =>
            {
                Rule::LicenceElsewhere
            }
            names if names.has_equal_cores() => Rule::PossiblyMoved,
            names if names.is_related() => Rule::SimilarName,
            _ if self.same_phone == Some(true) => Rule::SharedPhone,
            _ if self.a.is_licence != self.b.is_licence && self.is_at_same_address() => Rule::LicenceAtAddress,
            _ => Rule::SamePoint,
        }
    }

    fn explain_difference(&self) -> Rule {
        match () {
            () if !self.names.is_related() => Rule::OtherName,
            () if self.compare_kinds() == Some(false) || self.is_facility_and_host() => Rule::OtherKind,
            () if self.has_conflicting_qualifiers() => Rule::OtherBranch,
            () if self.is_at_one_site() => Rule::Neighbours,
            () => Rule::TooFar,
        }
    }
}
