//! Assigns a separate record id to each of the distinct rows that share a source id.
//!
//! Agencies repeat 관리번호 across authorities, and an id that is made of name and address can repeat too. One row
//! keeps the id, and each other gets a suffix. A later file's rows are matched to those records by content, then by
//! name and address, so that no record passes to another business.

use itertools::Itertools;
use place_domain::{Record, normalize_spaces};
use rustc_hash::{FxHashMap, FxHashSet};

use super::duplicates::{InputRow, compute_content_hash};

const SUFFIX_SEPARATOR: char = '#';
const SUFFIX_DIGITS: usize = 8;

/// Returns `id` without the suffix that tells rows with one id apart.
pub fn strip_suffix(id: &str) -> &str {
    let is_suffix = |suffix: &str| suffix.len() == SUFFIX_DIGITS && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    id.rsplit_once(SUFFIX_SEPARATOR).filter(|(_, suffix)| is_suffix(suffix)).map_or(id, |(base_id, _)| base_id)
}

/// A record that has the shared id, with or without a suffix.
struct IdOwner {
    id: String,
    content_hash: u64,
    name: String,
    addresses: [Option<String>; 2],
    district_code: Option<u32>,
    is_stored: bool,
}

impl IdOwner {
    fn new(record: &Record, is_stored: bool) -> Self {
        Self {
            id: record.key.id.clone(),
            content_hash: compute_content_hash(record),
            name: record.name.clone(),
            addresses: [&record.address_road, &record.address_jibun]
                .map(|address| Some(normalize_spaces(address.as_deref()?).into_owned())),
            district_code: record.get_canonical_district_code(),
            is_stored,
        }
    }

    /// Returns whether `incoming_record`, which has the same id, can be this business after a rename or a move.
    fn is_same_business(&self, incoming_record: &Self) -> bool {
        let is_in_other_district =
            self.district_code.zip(incoming_record.district_code).is_some_and(|(own, other)| own != other);
        self.name == incoming_record.name
            || self.addresses == incoming_record.addresses
            || (self.is_stored && !is_in_other_district)
    }
}

/// Sets the ids of `rows`, which have the same key and are in input order. `stored` are the stored records with that
/// key or a variant of it.
pub fn assign_ids(rows: &mut [InputRow], stored: &[Record]) {
    let Some(base_id) = rows.first().map(|row| row.content.record.key.id.clone()) else { return };
    let mut owners: Vec<IdOwner> = stored.iter().map(|record| IdOwner::new(record, true)).collect();
    owners.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    // Authorities number their lists separately, and names such as 중앙공원 recur in every province.
    let district_codes = rows.iter().filter_map(|row| row.content.record.get_canonical_district_code());
    let is_in_one_province = district_codes.map(|code| code / 1000).all_equal();
    for file_rows in rows.chunk_by_mut(|a, b| a.file_index == b.file_index).filter(|rows| !rows[0].has_unique_id) {
        let records = file_rows.iter().map(|row| &row.content.record);
        let mut incoming_records: Vec<IdOwner> = records.map(|record| IdOwner::new(record, false)).collect();
        let content_hashes: Vec<u64> =
            incoming_records.iter().map(|incoming_record| incoming_record.content_hash).collect();
        incoming_records.sort_unstable_by_key(|incoming_record| incoming_record.content_hash);
        incoming_records.dedup_by_key(|incoming_record| incoming_record.content_hash);

        match (&mut incoming_records[..], &owners[..]) {
            ([incoming_record], [owner])
                if is_in_one_province
                    && (owner.id == base_id || strip_suffix(&owner.id) == owner.id)
                    && owner.is_same_business(incoming_record) =>
            {
                incoming_record.id.clone_from(&owner.id);
            }
            (incoming_records, owners) => match_id_owners(&base_id, incoming_records, owners),
        }
        let ids: FxHashMap<u64, &String> = incoming_records
            .iter()
            .map(|incoming_record| (incoming_record.content_hash, &incoming_record.id))
            .collect();
        for (row, content_hash) in file_rows.iter_mut().zip(content_hashes) {
            row.content.record.key.id.clone_from(ids[&content_hash]);
        }
        let replaced_ids: FxHashSet<&String> = ids.into_values().collect();
        owners.retain(|owner| !replaced_ids.contains(&owner.id));
        owners.extend(incoming_records);
    }
}

/// Sets the id of each of `incoming_records`, which differ in content, to that of a matching owner or to an unused id.
fn match_id_owners(base_id: &str, incoming_records: &mut [IdOwner], owners: &[IdOwner]) {
    let mut by_content: FxHashMap<u64, &IdOwner> = owners.iter().map(|owner| (owner.content_hash, owner)).collect();
    let mut ids: Vec<Option<&String>> = incoming_records
        .iter()
        .map(|incoming_record| Some(&by_content.remove(&incoming_record.content_hash)?.id))
        .collect();
    // Both addresses first, then either one, since a file may change or omit the other.
    for address_range in [0..2, 1..2, 0..1] {
        let get_identity = |owner: &IdOwner| (owner.name.clone(), owner.addresses[address_range.clone()].to_vec());
        let matched_ids: FxHashSet<&String> = ids.iter().flatten().copied().collect();
        let unmatched = owners.iter().rev().filter(|owner| !matched_ids.contains(&owner.id));
        let mut by_identity = unmatched.into_group_map_by(|owner| get_identity(owner));
        by_identity.retain(|(_, addresses), _| addresses[..] != [None]);
        for (id, incoming_record) in ids.iter_mut().zip(&*incoming_records).filter(|(id, _)| id.is_none()) {
            *id = by_identity.get_mut(&get_identity(incoming_record)).and_then(Vec::pop).map(|owner| &owner.id);
        }
    }

    let mut used_ids: FxHashSet<String> = owners.iter().map(|owner| owner.id.clone()).collect();
    for (id, incoming_record) in ids.into_iter().zip(incoming_records) {
        let suffixes = (0..).map(|attempt| (incoming_record.content_hash as u32).wrapping_add(attempt));
        let suffixed_ids = suffixes.map(|suffix| format!("{base_id}{SUFFIX_SEPARATOR}{suffix:0SUFFIX_DIGITS$x}"));
        let mut candidates = [base_id.to_owned()].into_iter().chain(suffixed_ids);
        incoming_record.id =
            id.cloned().or_else(|| candidates.find(|id| used_ids.insert(id.clone()))).unwrap_or_default();
    }
}
