//! Which version of a record wins, and which fields it replaces.
//!
//! Each field holds the value of the newest version that has that field. Versions are ordered by source timestamp,
//! then by edition, then by arrival, so merging them in any order gives the same record.

mod fields;

use chrono::NaiveDateTime;
use smallvec::SmallVec;

pub use fields::RecordFields;

use crate::Record;
use crate::place_matcher::features::MatchFeatures;

/// The fields that describe one site. After a move, none of them is kept from the former site.
const SITE_FIELDS: [RecordFields; 4] =
    [RecordFields::ADDRESS_ROAD, RecordFields::ADDRESS_JIBUN, RecordFields::PROVINCE, RecordFields::POSITION];

/// The version that supplied some fields of a record. An absent time is older than every time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FieldVersion {
    /// The fields that it supplied, empty ones included.
    pub fields: RecordFields,
    /// The source timestamp of its row.
    pub timestamp: Option<NaiveDateTime>,
    /// The newest source timestamp in its file.
    pub edition: Option<NaiveDateTime>,
}

/// The versions behind a record's values. No field is in two of them.
pub type FieldVersions = SmallVec<FieldVersion, 1>;

/// A record with the version of each field.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionedRecord {
    /// The values.
    pub record: Record,
    /// A field that is in none of these is unknown, so any version may fill it.
    pub versions: FieldVersions,
}

impl FieldVersion {
    /// Returns the version of a row that has values for `filled_fields`, and whose layout has `layout_fields`.
    ///
    /// An empty position or timestamp clears nothing: registers drop points from one edition and restore them in the
    /// next, while the business stays where it is.
    pub fn new(
        layout_fields: RecordFields,
        filled_fields: RecordFields,
        timestamp: Option<NaiveDateTime>,
        edition: Option<NaiveDateTime>,
    ) -> Self {
        let never_cleared = RecordFields::POSITION | RecordFields::MODIFIED_AT | RecordFields::DATA_BASE_DATE;
        Self { fields: (layout_fields - never_cleared) | (filled_fields - RecordFields::LISTING), timestamp, edition }
    }

    /// Returns the sort key for `field`. A row can be removed and restored unchanged, so `LISTING` sorts by edition
    /// first.
    fn get_sort_key(&self, field: RecordFields) -> [Option<NaiveDateTime>; 2] {
        if field == RecordFields::LISTING {
            [self.edition, self.timestamp]
        } else {
            [self.timestamp, self.timestamp.and(self.edition)]
        }
    }
}

impl VersionedRecord {
    /// Returns one row of a source, whose layout has `layout_fields`, in the file that `edition` dates.
    pub fn new(record: Record, layout_fields: RecordFields, edition: Option<NaiveDateTime>) -> Self {
        let version = FieldVersion::new(
            layout_fields,
            RecordFields::find_filled(&record),
            record.get_source_timestamp(),
            edition,
        );
        Self { record, versions: SmallVec::from([version]) }
    }

    /// Returns the record that is current once `self` arrives after `stored`.
    ///
    /// ```
    /// use place_domain::versioning::{RecordFields, VersionedRecord};
    /// use place_domain::{Record, Source};
    /// let build_version = |name: &str, tel: Option<&str>, year, layout_fields| {
    ///     let modified_at = chrono::NaiveDate::from_ymd_opt(year, 1, 1).map(Into::into);
    ///     let record = Record { tel: tel.map(Into::into), modified_at, ..Record::new(Source::PET_TOUR, "1", name) };
    ///     VersionedRecord::new(record, layout_fields, modified_at)
    /// };
    /// let older = build_version("솔숲", Some("02-555-0100"), 2024, RecordFields::all());
    /// let newer = build_version("솔숲공원", None, 2026, RecordFields::all() - RecordFields::TEL);
    /// let merged = newer.clone().merge_after(&older).record;
    /// assert_eq!((merged.name.as_str(), merged.tel.as_deref()), ("솔숲공원", Some("02-555-0100")));
    /// assert_eq!(older.merge_after(&newer).record, merged);
    /// ```
    #[must_use]
    pub fn merge_after(mut self, stored: &Self) -> Self {
        if stored.record.retracted && self.find_version(RecordFields::LISTING).is_none() {
            return stored.clone();
        }
        let mut kept_fields: RecordFields =
            stored.get_usable_fields().iter().filter(|field| stored.is_newer_than(&self, *field)).collect();
        let mut unknown_fields = RecordFields::empty();
        let get_address_key = |side: &Self| SITE_FIELDS[..2].iter().map(|field| side.get_sort_key(*field)).max();
        let is_stored_newer = !stored.record.retracted && get_address_key(stored) > get_address_key(&self);
        let (newer, older) = if is_stored_newer { (stored, &self) } else { (&self, stored) };
        if is_at_other_site(&self.record, &stored.record) || newer.clears_address_of(older) {
            let site_fields = RecordFields::from_iter(SITE_FIELDS);
            kept_fields -= site_fields;
            if is_stored_newer {
                unknown_fields = site_fields;
                kept_fields |= site_fields;
            }
        }

        kept_fields.copy_values(&stored.record, &mut self.record);
        self.remove_versions(kept_fields | unknown_fields);
        for version in &stored.versions {
            self.add_version(FieldVersion { fields: version.fields & kept_fields, ..*version });
        }
        let [address, stored_address] =
            [&self.record, &stored.record].map(|record| (&record.address_road, &record.address_jibun));
        let geocoded = stored
            .record
            .get_details()
            .geocoded
            .filter(|_| address == stored_address && self.record.position.is_none());
        if geocoded.is_some() {
            self.record.edit_details(|details| details.geocoded = geocoded);
        }
        self
    }

    /// Returns whether `record` has every value that this version supplies.
    pub fn agrees_with(&self, record: &Record) -> bool {
        let mut overwritten = record.clone();
        self.get_known_fields().copy_values(&self.record, &mut overwritten);
        overwritten == *record
    }

    /// Assigns every field to `edition`, as when several files form one edition.
    pub fn set_edition(&mut self, edition: NaiveDateTime) {
        for version in std::mem::take(&mut self.versions) {
            self.add_version(FieldVersion { edition: Some(edition), ..version });
        }
    }

    /// Records that `version` had the current values, so that no older version replaces them.
    pub fn confirm_version(&mut self, version: FieldVersion) {
        let is_raised = |field: &RecordFields| self.get_sort_key(*field) < Some(version.get_sort_key(*field));
        let fields: RecordFields = version.fields.iter().filter(is_raised).collect();
        self.remove_versions(fields);
        self.add_version(FieldVersion { fields, ..version });
    }

    /// Withdraws the record because `edition` lacks it, unless a newer edition lists it.
    pub fn withdraw_in_edition(&mut self, edition: Option<NaiveDateTime>) {
        if self.find_version(RecordFields::LISTING).is_none_or(|version| version.edition <= edition) {
            self.record.withdrawn = true;
            self.remove_versions(RecordFields::LISTING);
            self.add_version(FieldVersion { fields: RecordFields::LISTING, timestamp: None, edition });
        }
    }

    /// Returns whether this version clears every address of `older`. A point without its address cannot be checked
    /// against a later address, so it is not kept.
    fn clears_address_of(&self, older: &Self) -> bool {
        let address_fields = RecordFields::ADDRESS_ROAD | RecordFields::ADDRESS_JIBUN;
        let [filled_fields, older_fields] =
            [self, older].map(|side| RecordFields::find_filled(&side.record) & address_fields);
        filled_fields.is_empty() && !older_fields.is_empty() && self.get_known_fields().contains(older_fields)
    }

    fn get_known_fields(&self) -> RecordFields {
        self.versions.iter().map(|version| version.fields).collect()
    }

    /// Returns the fields that a later arrival can keep.
    fn get_usable_fields(&self) -> RecordFields {
        let known_fields = self.get_known_fields();
        if self.record.retracted {
            RecordFields::empty()
        } else if self.record.get_details().is_legacy.is_some() {
            // A placeholder holds a merged row's values, which its source never sent.
            known_fields & (RecordFields::LISTING | RecordFields::POSITION)
        } else {
            known_fields
        }
    }

    fn is_newer_than(&self, other: &Self, field: RecordFields) -> bool {
        self.get_sort_key(field) > other.get_sort_key(field)
    }

    fn find_version(&self, field: RecordFields) -> Option<&FieldVersion> {
        self.versions.iter().find(|version| version.fields.contains(field))
    }

    fn get_sort_key(&self, field: RecordFields) -> Option<[Option<NaiveDateTime>; 2]> {
        Some(self.find_version(field)?.get_sort_key(field))
    }

    fn remove_versions(&mut self, fields: RecordFields) {
        self.versions.iter_mut().for_each(|version| version.fields -= fields);
        self.versions.retain(|version| !version.fields.is_empty());
    }

    fn add_version(&mut self, added: FieldVersion) {
        let has_equal_times = |version: &&mut FieldVersion| FieldVersion { fields: added.fields, ..**version } == added;
        match self.versions.iter_mut().find(has_equal_times) {
            Some(version) => version.fields |= added.fields,
            None if added.fields.is_empty() => {}
            None => self.versions.push(added),
        }
    }
}

fn is_at_other_site(a: &Record, b: &Record) -> bool {
    let is_equal = a.address_road == b.address_road && a.address_jibun == b.address_jibun;
    !is_equal && MatchFeatures::from_record(a).is_at_other_site(&MatchFeatures::from_record(b))
}
