//! Derives the business status of a place from its records.

use smallvec::SmallVec;

use crate::{BusinessStatus, Entry, Group, Record, StatusReason};

/// A status and the record that is the evidence for it.
pub struct StatusEvidence<'a> {
    pub status: BusinessStatus,
    pub record: &'a Record,
}

pub fn find_status_evidence<'a>(group: &Group<'a>) -> Option<StatusEvidence<'a>> {
    if let Some(entry) = group.iter_evidence_entries().next().filter(|entry| entry.get_record().retracted) {
        return Some(StatusEvidence { status: BusinessStatus::Unknown, record: entry.get_record() });
    }
    // A campsite's licence says nothing about the park around it.
    let kind =
        group.iter_evidence_entries().filter(|entry| !entry.features.is_licence).find_map(|entry| entry.features.kind);
    let is_own_licence = |entry: &&Entry| {
        entry.features.is_licence
            && kind.zip(entry.features.kind).is_none_or(|(place, licence)| place.is_compatible_with(licence))
    };
    let licences: SmallVec<&Entry, 4> = group.iter_evidence_entries().filter(is_own_licence).collect();
    let listings = group.iter_evidence_entries().filter(|entry| !entry.features.is_licence).map(Entry::get_record);
    let withdrawn_licences = licences.iter().map(|entry| entry.get_record());
    find_licence_evidence(&licences).or_else(|| find_listing_evidence(listings.chain(withdrawn_licences)))
}

fn find_licence_evidence<'a>(licences: &[&'a Entry]) -> Option<StatusEvidence<'a>> {
    let iter_valid_licences = || {
        let unclosed = licences.iter().filter(|entry| !entry.get_record().is_closed());
        unclosed.filter(|entry| !is_superseded(entry, licences)).map(|entry| entry.get_record())
    };
    let evidence = |status, record| Some(StatusEvidence { status, record });
    if let Some(open) = iter_valid_licences()
        .find(|record| record.is_listed_and_open() && record.status != Some(BusinessStatus::Unknown))
    {
        return evidence(BusinessStatus::Active, open);
    }
    if let Some(suspended) = iter_valid_licences().find(|record| record.is_listed_and_open()) {
        return evidence(BusinessStatus::Unknown, suspended);
    }
    // A withdrawn licence does not show that the business is open, but makes another licence's closure uncertain.
    let closed = licences.iter().map(|entry| entry.get_record()).filter(|record| record.is_closed());
    match (closed.max_by_key(|record| record.closed_on), iter_valid_licences().next()) {
        (Some(_), Some(withdrawn)) => evidence(BusinessStatus::Unknown, withdrawn),
        (Some(closed), None) => evidence(BusinessStatus::Closed, closed),
        (None, _) => None,
    }
}

/// Returns whether `licences` has a newer reissue of `entry` or, if `entry` is withdrawn, a listed licence that is no
/// older.
fn is_superseded(entry: &Entry, licences: &[&Entry]) -> bool {
    let record = entry.get_record();
    licences.iter().any(|other| {
        let is_reissue =
            entry.features.licence_serial.is_some() && entry.features.licence_serial == other.features.licence_serial;
        let other = other.get_record();
        (is_reissue && other.get_source_timestamp() > record.get_source_timestamp())
            || (record.withdrawn && !other.withdrawn && other.permitted_on >= record.permitted_on)
    })
}

/// Returns whether `other` supersedes the status that `record` states. A record of another catalogue must state a
/// status too, because catalogues continue to list closed places.
fn is_outdated_by(record: &Record, other: &Record) -> bool {
    let get_date = |record: &Record| record.closed_on.map(Into::into).or(record.get_source_timestamp());
    let is_same_source = record.key.source == other.key.source;
    let is_later = match get_date(record).zip(get_date(other)) {
        Some((date, other_date)) if date != other_date => date < other_date,
        _ => is_same_source && record.is_closed() && !other.is_closed(),
    };
    is_later && !other.withdrawn && (other.status.is_some() || is_same_source)
}

/// Returns the status evidence in `listings`. A record that states a status outranks one that only lists the place.
fn find_listing_evidence<'a>(listings: impl Iterator<Item = &'a Record> + Clone) -> Option<StatusEvidence<'a>> {
    let is_outdated =
        |record: &Record| record.status.is_some() && listings.clone().any(|other| is_outdated_by(record, other));
    let record =
        listings.clone().min_by_key(|record| (record.withdrawn, is_outdated(record), record.status.is_none()))?;
    let status = match record.status {
        Some(BusinessStatus::Closed) => BusinessStatus::Closed,
        _ if record.withdrawn => BusinessStatus::Unknown,
        stated => stated.unwrap_or(BusinessStatus::Active),
    };
    Some(StatusEvidence { status, record })
}

impl StatusEvidence<'_> {
    pub fn to_reason(&self) -> StatusReason {
        let Record { key, closed_on, withdrawn, .. } = self.record;
        match self.status {
            BusinessStatus::Active if key.source.is_licence_register() => {
                StatusReason::OpenLicence { source: key.source.clone() }
            }
            BusinessStatus::Active => StatusReason::Listed { source: key.source.clone() },
            BusinessStatus::Closed => StatusReason::Closed { record: key.clone(), closed_on: *closed_on },
            BusinessStatus::Unknown if *withdrawn => StatusReason::Delisted { record: key.clone() },
            BusinessStatus::Unknown => StatusReason::Suspended { record: key.clone() },
        }
    }
}
