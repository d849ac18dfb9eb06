//! Merges records into places in one call, for callers that store no ids or decisions.

use rayon::prelude::*;

use crate::{
    Entry, Evidence, Group, LinkReason, Place, PlaceId, Record, RecordKey, ReviewPair, place_matcher, place_merger,
    resolve,
};

/// The result of [`resolve_places`]. Each input record is either a member of one place or in `unresolved_records`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResolvedPlaces {
    /// The places, sorted by their first member key.
    pub places: Vec<ResolvedPlace>,
    /// The pairs of places that may be one place, the most likely match first.
    pub review_pairs: Vec<PlaceReviewPair>,
    /// The records that are in no place, sorted by key.
    pub unresolved_records: Vec<UnresolvedRecord>,
}

/// A place with its id and the keys of its records.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResolvedPlace {
    /// [`PlaceId::derived_from`] the first member that is neither closed nor retracted. The id can change if the
    /// members change.
    pub id: PlaceId,
    /// The merged and normalized values.
    pub values: Place,
    /// The keys of its records, sorted.
    pub member_keys: Vec<RecordKey>,
}

/// Two places, or a place and a record without a position, that were not merged but may be one place.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlaceReviewPair {
    /// The place id of each side. At most one is `None`: its record has no position, and is in
    /// [`ResolvedPlaces::unresolved_records`].
    pub place_ids: [Option<PlaceId>; 2],
    /// The compared record of each side, in the order of `place_ids`.
    pub record_keys: [RecordKey; 2],
    /// The comparison of the two records. Its verdict is *same* if only the risk of chaining two distinct places
    /// prevented the merge.
    pub evidence: Evidence,
    /// Why the pair needs review.
    pub reason: LinkReason,
}

/// An input record that is in no place.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnresolvedRecord {
    /// The record, unchanged.
    pub record: Record,
    /// Why it is in no place.
    pub reason: UnresolvedReason,
}

/// Why a record is in no place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnresolvedReason {
    /// Neither the record nor any record that was grouped with it has a usable position.
    MissingPosition,
    /// The record states that the business has closed, and matches no place.
    Closed,
    /// The record has [`Record::retracted`] set, and matches no place.
    Retracted,
    /// Another input record has the same key, and was used instead.
    DuplicateKey,
}

/// Groups `records` that describe one place, and merges each group's values.
///
/// A place needs a position and a record that is not closed. Of several records with one key, the one with the latest
/// [source timestamp](Record::get_source_timestamp) is used, and on a tie the first. The order of `records` has no
/// other effect. Every record that is in no place is returned in [`ResolvedPlaces::unresolved_records`].
///
/// To keep ids stable while the records change, or to apply curators' decisions, use [`resolve`].
///
/// ```
/// use place_domain::{Position, PositionOrigin, Record, Rule, Source, UnresolvedReason, resolve_places};
/// let build_record = |source, id: &str, name: &str, lat| Record {
///     position: Position::new(lat, 127.0181, PositionOrigin::Original),
///     ..Record::new(source, id, name)
/// };
/// let resolved = resolve_places([
///     build_record(Source::PET_TOUR, "1", "솔숲 공원", 37.5851),
///     build_record(Source::PET_TOUR, "2", "별다방", 37.6012),
///     build_record(Source::CULTURE_CSV, "1", "솔숲공원", 37.5851),
///     build_record(Source::CULTURE_CSV, "2", "별다방 느티점", 37.6026),
///     Record::new(Source::CULTURE_CSV, "3", "소담식당"),
/// ]);
///
/// let names: Vec<&str> = resolved.places.iter().map(|place| place.values.name.as_str()).collect();
/// assert_eq!(names, ["솔숲 공원", "별다방", "별다방 느티점"]);
/// assert_eq!(resolved.places[0].member_keys.len(), 2);
/// assert_eq!(resolved.review_pairs[0].evidence.rule, Rule::PossiblyMoved);
/// assert_eq!(resolved.unresolved_records[0].record.name, "소담식당");
/// assert_eq!(resolved.unresolved_records[0].reason, UnresolvedReason::MissingPosition);
/// ```
pub fn resolve_places(records: impl IntoIterator<Item = Record>) -> ResolvedPlaces {
    let (distinct_records, mut unresolved_records) = split_duplicate_keys(records.into_iter().collect());
    let entries: Vec<Entry> = distinct_records.into_par_iter().map(Entry::new).collect();
    let resolution = resolve(&entries, &[], PlaceId::derived_from);

    let mut places = Vec::new();
    for group in &resolution.groups {
        match build_place(group) {
            Some(place) => places.push(place),
            None => unresolved_records.extend(group.iter_entries().map(build_unresolved_record)),
        }
    }
    unresolved_records.sort_by(|a, b| a.record.key.cmp(&b.record.key));
    let review_pairs = resolution.review_pairs.iter().map(|pair| build_review_pair(pair, &resolution.groups)).collect();
    ResolvedPlaces { places, review_pairs, unresolved_records }
}

/// Returns the newest record of each key, and all other records.
fn split_duplicate_keys(mut records: Vec<Record>) -> (Vec<Record>, Vec<UnresolvedRecord>) {
    records.sort_by(|a, b| a.key.cmp(&b.key).then_with(|| b.get_source_timestamp().cmp(&a.get_source_timestamp())));
    let mut distinct_records: Vec<Record> = Vec::with_capacity(records.len());
    let mut duplicates = Vec::new();
    for record in records {
        if distinct_records.last().is_some_and(|previous| previous.key == record.key) {
            duplicates.push(UnresolvedRecord { record, reason: UnresolvedReason::DuplicateKey });
        } else {
            distinct_records.push(record);
        }
    }
    (distinct_records, duplicates)
}

fn build_place(group: &Group<'_>) -> Option<ResolvedPlace> {
    Some(ResolvedPlace {
        id: group.get_live_id()?,
        values: place_merger::merge(group, None)?.place,
        member_keys: group.iter_keys().cloned().collect(),
    })
}

/// Returns the record of `entry`, whose group has no place, with the reason.
fn build_unresolved_record(entry: &Entry) -> UnresolvedRecord {
    let record = entry.get_record().clone();
    let reason = if record.retracted {
        UnresolvedReason::Retracted
    } else if record.is_closed() {
        UnresolvedReason::Closed
    } else {
        UnresolvedReason::MissingPosition
    };
    UnresolvedRecord { record, reason }
}

/// Returns `pair` with owned values.
fn build_review_pair(pair: &ReviewPair<'_>, groups: &[Group<'_>]) -> PlaceReviewPair {
    PlaceReviewPair {
        place_ids: pair.group_indexes.map(|index| groups[index].get_live_id()),
        record_keys: pair.records.map(|record| record.key.clone()),
        evidence: place_matcher::compare(pair.records[0], pair.records[1]),
        reason: pair.reason.clone(),
    }
}
