use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{FieldValue, PlaceField, PlaceId, Position, RecordKey, Source};

/// A curator's stored action. If two decisions conflict, the later one takes precedence.
///
/// [`crate::curation::DecisionBuilder`] has an example.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub struct Decision {
    /// The unique id, which also orders decisions with equal `created_at`.
    pub id: Uuid,
    /// The name of the curator or process that made the decision.
    pub author: String,
    /// When the decision was made.
    #[cfg_attr(feature = "serde", serde(rename = "madeAt"))]
    pub created_at: DateTime<Utc>,
    /// What was decided.
    #[cfg_attr(feature = "serde", serde(rename = "ruling"))]
    pub kind: DecisionKind,
}

/// The content of a [`Decision`]. Link decisions reference record keys. Value decisions reference a place id, and apply
/// to the place that the id resolves to.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase"))]
pub enum DecisionKind {
    /// Merges the places of `a` and `b`.
    #[cfg_attr(feature = "serde", serde(rename = "same"))]
    MustLink {
        /// A record of the first place.
        a: RecordKey,
        /// A record of the second place.
        b: RecordKey,
        /// The other records of each place at decision time. They replace `a` or `b` if that record is detached.
        #[cfg_attr(feature = "serde", serde(rename = "companions"))]
        fallback_keys: [Vec<RecordKey>; 2],
        /// The constraints that limit the decision's effect to its own places.
        #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Constraints::is_empty"))]
        constraints: Constraints,
    },
    /// No place may contain both a record of `left_keys` and a record of `right_keys`.
    #[cfg_attr(feature = "serde", serde(rename = "different"))]
    CannotLink {
        /// The records on one side.
        #[cfg_attr(feature = "serde", serde(rename = "these"))]
        left_keys: Vec<RecordKey>,
        /// The records on the other side.
        #[cfg_attr(feature = "serde", serde(rename = "those"))]
        right_keys: Vec<RecordKey>,
        /// The constraints that limit the decision's effect to its own places.
        #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Constraints::is_empty"))]
        constraints: Constraints,
    },
    /// Overrides the values that the sources supply.
    #[cfg_attr(feature = "serde", serde(rename = "set"))]
    OverrideFields {
        /// The edited place.
        place: PlaceId,
        /// One override per edited field.
        #[cfg_attr(feature = "serde", serde(rename = "locks"))]
        overrides: Vec<FieldOverride>,
        /// Whether the overrides were adopted from another registry.
        #[cfg_attr(feature = "serde", serde(rename = "inherited"))]
        is_legacy: bool,
        /// The records of the place at decision time. A closure does not apply to a business that joins it later.
        #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
        records: Vec<RecordKey>,
    },
    /// Sends `places`, each given by its record keys, to review: the rules would merge them, but the evidence
    /// conflicts.
    #[cfg_attr(feature = "serde", serde(rename = "heldApart"))]
    ProvisionalCannotLink {
        /// The record keys of each place that stays separate.
        places: Vec<Vec<RecordKey>>,
    },
    /// Removes the override of `field`, so that the sources supply it again.
    Unlock {
        /// The place that has the override.
        place: PlaceId,
        /// The overridden field.
        field: PlaceField,
    },
    /// Prevents `value` from becoming a pending value of `field` again.
    #[cfg_attr(feature = "serde", serde(rename = "reject"))]
    RejectPendingValue {
        /// The place that has the pending value.
        place: PlaceId,
        /// The overridden field.
        field: PlaceField,
        /// The source's value that the curator rejected.
        value: FieldValue,
    },
    /// Creates a review pair: `licence` moved and took the place id, which left `listing` without one.
    #[cfg_attr(feature = "serde", serde(rename = "parted"))]
    LicenceSplit {
        /// The licence record that kept the place id.
        licence: RecordKey,
        /// The catalogue record that was in one place with `licence`.
        listing: RecordKey,
    },
    /// Keeps `a` and `b` in one place, as in the adopted registry. They go to review if the rules disagree.
    #[cfg_attr(feature = "serde", serde(rename = "inheritedLink"))]
    LegacyLink {
        /// A record of the adopted place.
        a: RecordKey,
        /// Another record of the same adopted place.
        b: RecordKey,
    },
    /// A pending value from the adopted registry. It stays pending until `source` sends another value.
    #[cfg_attr(feature = "serde", serde(rename = "inheritedOffer"))]
    LegacyPendingValue {
        /// The place that has the pending value.
        place: PlaceId,
        /// The overridden field.
        field: PlaceField,
        /// The value that awaits a curator's approval.
        value: FieldValue,
        /// The source that supplied `value`.
        source: Source,
        /// The field's current value as the adopted registry recorded it, or `None` if it was empty.
        current_text: Option<String>,
    },
}

/// The additional data that limits a link decision to the places that the curator saw, and makes it reversible.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, rename_all = "camelCase"))]
pub struct Constraints {
    /// The records of each list stay in one place.
    #[cfg_attr(feature = "serde", serde(rename = "together"))]
    pub must_link_sets: Vec<Vec<RecordKey>>,
    /// Places, each given by its records, that go to review rather than merge as a side effect.
    #[cfg_attr(feature = "serde", serde(rename = "apart"))]
    pub cannot_link_sets: Vec<Vec<RecordKey>>,
    /// The anchors that the decision changed.
    pub id_moves: Vec<IdMove>,
    /// The positions of the merged places that no record supplied.
    pub positions: Vec<(PlaceId, Position)>,
}

impl Constraints {
    /// Returns whether every list is empty.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A change of the record to which a place id is anchored.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct IdMove {
    /// The place id whose anchor changed.
    pub id: PlaceId,
    /// The previous anchor, or `None` if the decision issued the id.
    pub from: Option<RecordKey>,
    /// The new anchor.
    pub to: RecordKey,
}

/// A curator's value for a field, which takes precedence over the sources' value. The manual calls it a lock.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FieldOverride {
    /// The overridden field.
    pub field: PlaceField,
    /// The curator's value.
    pub value: FieldValue,
    /// The sources' value at decision time. The curator has seen it, so it does not become a pending value.
    #[cfg_attr(feature = "serde", serde(rename = "overrides"))]
    pub source_value: FieldValue,
    /// The source of `value`, if the field was locked along with others and not edited.
    #[cfg_attr(feature = "serde", serde(rename = "credit"))]
    pub attributed_source: Option<Source>,
}

impl DecisionKind {
    /// Returns the record keys that a link decision references, or none for a value decision.
    pub fn get_record_keys(&self) -> Vec<&RecordKey> {
        match self {
            Self::MustLink { a, b, fallback_keys, .. } => {
                [a, b].into_iter().chain(fallback_keys.iter().flatten()).collect()
            }
            Self::LegacyLink { a, b } | Self::LicenceSplit { licence: a, listing: b } => vec![a, b],
            Self::CannotLink { left_keys, right_keys, .. } => left_keys.iter().chain(right_keys).collect(),
            Self::ProvisionalCannotLink { places } => places.iter().flatten().collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the constraints of a `MustLink` or `CannotLink` decision.
    pub fn get_constraints(&self) -> Option<&Constraints> {
        match self {
            Self::MustLink { constraints, .. } | Self::CannotLink { constraints, .. } => Some(constraints),
            _ => None,
        }
    }

    /// Returns the constraints of a `MustLink` or `CannotLink` decision, mutably.
    pub fn get_constraints_mut(&mut self) -> Option<&mut Constraints> {
        match self {
            Self::MustLink { constraints, .. } | Self::CannotLink { constraints, .. } => Some(constraints),
            _ => None,
        }
    }

    /// Returns the records whose grouping the decision can affect, including those of its constraints.
    pub fn get_constrained_records(&self) -> Vec<&RecordKey> {
        let constraints = self.get_constraints().into_iter();
        let lists =
            constraints.flat_map(|constraints| constraints.must_link_sets.iter().chain(&constraints.cannot_link_sets));
        self.get_record_keys().into_iter().chain(lists.flatten()).collect()
    }

    /// Returns the place id that a value decision references, or `None` for a link decision.
    pub fn get_place_id(&self) -> Option<PlaceId> {
        match self {
            Self::OverrideFields { place, .. }
            | Self::Unlock { place, .. }
            | Self::RejectPendingValue { place, .. }
            | Self::LegacyPendingValue { place, .. } => Some(*place),
            _ => None,
        }
    }
}
