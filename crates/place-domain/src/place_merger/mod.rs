//! Derives the values of a place from its group's records and decisions.

mod duplicates;
mod legacy;
mod overrides;
mod status;
mod survivorship;

use smallvec::SmallVec;

use crate::curation::Decision;
use crate::{
    BusinessStatus, Category, Code, Cuisine, Entry, FieldValue, Group, Place, PlaceField, Position, RecordKey, Source,
};

/// A place, with the provenance of each field and its pending values.
#[derive(Debug)]
pub struct MergeResult<'a> {
    /// The merged values.
    pub place: Place,
    /// The source values that await a curator's approval.
    pub pending_values: Vec<PendingSourceValue<'a>>,
    provenance: ProvenanceByField<'a>,
    /// The entries that may supply values, in precedence order.
    ranked_entries: SmallVec<&'a Entry, 4>,
}

type ProvenanceByField<'a> = [Option<Provenance<'a>>; PlaceField::ALL.len()];

/// Where the value of a field came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance<'a> {
    /// This record supplied the value.
    Record(&'a RecordKey),
    /// This decision overrides the field.
    Decision(&'a Decision),
    /// No record has a position, so the place keeps its last known one.
    LastKnown,
}

/// A source's new value for a field that a curator has locked.
#[derive(Debug)]
pub struct PendingSourceValue<'a> {
    /// The overridden field.
    pub field: PlaceField,
    /// The source's value.
    pub value: FieldValue,
    /// The source that supplied `value`.
    pub source: &'a Source,
    /// The [`crate::curation::DecisionKind::LegacyPendingValue`] decision that holds the value, if any.
    pub legacy_decision: Option<&'a Decision>,
}

impl<'a> MergeResult<'a> {
    /// Returns the provenance of `field`, or `None` if no record or decision supplied a value.
    pub fn get_provenance(&self, field: PlaceField) -> Option<Provenance<'a>> {
        self.provenance[field as usize]
    }
}

/// Returns the place of `group`. Takes each field from the first record, by precedence, that has a usable value, then
/// applies the curators' overrides. Returns `None` if neither a record nor `last_known` gives a position.
///
/// ```
/// use place_domain::{Entry, PlaceId, Position, PositionOrigin, Record, Source, place_merger, resolve};
/// let position = Position::new(37.5931, 127.0181, PositionOrigin::Original);
/// let entries = [
///     Entry::new(Record { position, ..Record::new(Source::PET_TOUR, "1", "솔숲 공원") }),
///     Entry::new(Record { position, tel: Some("025550123".into()), ..Record::new(Source::CULTURE_CSV, "2", "솔숲공원") }),
/// ];
/// let resolution = resolve(&entries, &[], PlaceId::derived_from);
/// let place = place_merger::merge(&resolution.groups[0], None).unwrap().place;
/// assert_eq!((place.name.as_str(), place.tel.as_deref()), ("솔숲 공원", Some("02-555-0123")));
/// ```
pub fn merge<'a>(group: &Group<'a>, last_known: Option<Position>) -> Option<MergeResult<'a>> {
    let mut merged = merge_sources(group, last_known)?;
    overrides::apply_overrides(&mut merged, group);
    let business_types = merged.ranked_entries.iter().filter_map(|entry| entry.get_record().lcls1.as_deref());
    let name = &merged.place.name;
    let is_type_locked = matches!(merged.get_provenance(PlaceField::PlaceType), Some(Provenance::Decision(_)));
    // A pension that also holds a restaurant's licence is still a restaurant.
    let record_types = merged
        .ranked_entries
        .iter()
        .filter(|_| !is_type_locked)
        .map(|entry| Category::of(entry.get_record()).place_type);
    let mut place_types = [merged.place.place_type].into_iter().chain(record_types);
    merged.place.cuisine = place_types.find_map(|place_type| Cuisine::of(place_type, business_types.clone(), name));
    Some(merged)
}

/// Returns the place of `group` like [`merge`], but without the curators' overrides.
pub fn merge_sources<'a>(group: &Group<'a>, last_known: Option<Position>) -> Option<MergeResult<'a>> {
    survivorship::select_fields(group, last_known)
}

/// Returns the place that `record` alone yields. Uses `fallback_position` if the record has no position.
pub fn merge_single_record(record: &crate::Record, fallback_position: Position) -> Option<Place> {
    let entries = [Entry::new(record.clone())];
    let resolution = crate::resolve(&entries, &[], crate::PlaceId::derived_from);
    Some(merge(resolution.groups.first()?, Some(fallback_position))?.place)
}

/// Returns the status that [`merge`] would give, without deriving the other fields.
pub fn derive_status(group: &Group<'_>) -> BusinessStatus {
    match overrides::get_active_overrides(group)
        .find(|active| active.field_override.field == PlaceField::Status)
        .map(|active| &active.field_override.value)
    {
        Some(FieldValue::Status(status)) => *status,
        _ => status::find_status_evidence(group).map_or(BusinessStatus::Unknown, |evidence| evidence.status),
    }
}
