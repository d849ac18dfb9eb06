//! Counts the outcome of a load in its [`LoadSummary`].

use place_domain::Group;
use place_ports::LoadSummary;

/// Adds `record_count` records to `summary`: `new_count` as new, `changed_count` as changed, and the rest as unchanged.
pub fn add_record_counts(summary: &mut LoadSummary, record_count: u64, new_count: u64, changed_count: u64) {
    summary.new += new_count;
    summary.changed += changed_count;
    summary.unchanged += record_count - new_count - changed_count;
}

/// Adds the places and the unlocated records of `groups`, whose records must all be new, to `summary`.
pub fn add_group_counts(summary: &mut LoadSummary, groups: &[Group]) {
    for group in groups {
        if group.get_live_id().is_some() {
            summary.places_created += 1;
            summary.merged += group.members.len() as u64 - 1;
        } else {
            summary.unlocated +=
                group.iter_entries().filter(|entry| entry.get_record().is_listed_and_open()).count() as u64;
        }
    }
}
