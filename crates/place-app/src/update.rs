//! Modifies stored records within a unit of work.

use place_domain::versioning::VersionedRecord;
use place_domain::{Entry, RecordKey};
use place_ports::{StoreResult, StoredRecord};

use crate::unit_of_work::UnitOfWork;

/// Replaces each of the records `keys` for which `update_record` returns a new version. Does not commit.
pub(crate) async fn update_records(
    mut unit_of_work: UnitOfWork,
    keys: &[&RecordKey],
    update_record: impl Fn(StoredRecord) -> Option<VersionedRecord>,
) -> StoreResult<(usize, UnitOfWork)> {
    let stored = unit_of_work.transaction.find_records(keys).await?.into_iter();
    let (modified_records, component_ids): (Vec<_>, Vec<_>) = stored
        .filter_map(|stored| {
            let component_id = stored.assignment.component_id;
            Some((Entry::from(update_record(stored)?), component_id))
        })
        .unzip();
    let count = modified_records.len();
    unit_of_work.load_components(modified_records, component_ids).await?;
    Ok((count, unit_of_work))
}
