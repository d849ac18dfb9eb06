//! An extra pass over the sorted rows that assigns final keys to the rows that share an id.

use itertools::Itertools;
use place_domain::{RecordKey, Source, normalize_spaces};
use place_ports::{RegistryRepository, TransactionMode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ImportError;
use super::editions::hash_id;
use super::external_sorter::{ExternalSorter, SerializedRow};
use super::input::{InputFiles, compute_name_checksum};
use super::shared_ids::{assign_ids, strip_suffix};

const GROUPS_PER_QUERY: usize = 2000;
const NAMES_PER_QUERY: usize = 50_000;

/// The ids of one source that several rows or stored records may share.
#[derive(Default)]
struct SharedIds {
    id_hashes: FxHashSet<u64>,
    /// Maps a row's id to the stored ids that differ from it only by a suffix or by whitespace characters.
    variant_ids: FxHashMap<String, Vec<String>>,
}

/// Returns `sorter` with final keys, and updates the id hashes in `input`. Skips the pass if no id is shared.
pub async fn rekey_shared_ids(
    store: &dyn RegistryRepository,
    input: &mut InputFiles,
    sorter: ExternalSorter,
) -> Result<ExternalSorter, ImportError> {
    let mut shared: FxHashMap<Source, SharedIds> = FxHashMap::default();
    for source in input.list_sources() {
        let shared_ids = find_shared_ids(store, input, &source).await?;
        shared.extend((!shared_ids.id_hashes.is_empty()).then_some((source, shared_ids)));
    }
    if shared.is_empty() {
        return Ok(sorter);
    }

    let (mut groups, mut rekeyed) = (sorter.into_sorted_groups().peekable(), ExternalSorter::default());
    while groups.peek().is_some() {
        let mut shared_groups = Vec::new();
        for group in groups.by_ref().take(GROUPS_PER_QUERY) {
            let group = group?;
            let key = &group[0].key;
            let Some(ids) = shared.get(&key.source).filter(|ids| ids.id_hashes.contains(&hash_id(&key.id))) else {
                group.into_iter().try_for_each(|item| rekeyed.push(item))?;
                continue;
            };
            let stored_ids = ids.variant_ids.get(&key.id).into_iter().flatten().chain([&key.id]);
            let keys = stored_ids.map(|id| RecordKey { source: key.source.clone(), id: id.clone() }).collect_vec();
            shared_groups.push((group, keys));
        }
        let keys = shared_groups.iter().flat_map(|(_, keys)| keys).collect_vec();
        let stored = store.begin_transaction(TransactionMode::ReadOnly).await?.find_records(&keys).await?.into_iter();
        let mut stored: FxHashMap<_, _> = stored.map(|stored| (stored.record.key.clone(), stored.record)).collect();

        for (group, keys) in shared_groups {
            let mut rows: Vec<_> = group.iter().map(|item| item.to_input_row(input)).try_collect()?;
            assign_ids(&mut rows, &keys.iter().filter_map(|key| stored.remove(key)).collect_vec());
            for (row, SerializedRow { origin, .. }) in rows.into_iter().zip(group) {
                let key = &row.content.record.key;
                input.files[origin.file_index].get_source_rows(&key.source).rows[origin.row_index].id_hash =
                    hash_id(&key.id);
                rekeyed.push(SerializedRow { origin, ..SerializedRow::new(row.content.record) })?;
            }
        }
    }
    Ok(rekeyed)
}

async fn find_shared_ids(
    store: &dyn RegistryRepository,
    input: &InputFiles,
    source: &Source,
) -> Result<SharedIds, ImportError> {
    let files = input.find_rows(source).map(|(_, rows)| rows).filter(|rows| rows.may_share_ids);
    let rows = files.flat_map(|file| &file.rows).map(|row| (row.id_hash, row.name_checksum));
    let rows = rows.sorted_unstable().collect_vec();
    let find_row = |id: &str| {
        let id_hash = hash_id(id);
        rows.binary_search_by_key(&id_hash, |row| row.0).ok().map(|index| rows[index])
    };
    let duplicate_hashes = rows.array_windows().filter(|[a, b]| a.0 == b.0).map(|[row, _]| row.0);
    let mut shared = SharedIds { id_hashes: duplicate_hashes.collect(), ..SharedIds::default() };

    let mut cursor = (!rows.is_empty()).then(String::new);
    while let Some(last_id) = cursor {
        let page = store.list_record_names(source, &last_id, NAMES_PER_QUERY).await?;
        for (id, name) in &page {
            let base_id = strip_suffix(id);
            let row_ids = [id.into(), base_id.into(), normalize_spaces(base_id)];
            let Some((row_id, (id_hash, name_checksum))) =
                row_ids.iter().find_map(|row_id| Some((row_id, find_row(row_id)?)))
            else {
                continue;
            };
            if row_id != id {
                shared.variant_ids.entry(row_id.to_string()).or_default().push(id.clone());
            }
            if row_id != id || name_checksum != compute_name_checksum(name) {
                shared.id_hashes.insert(id_hash);
            }
        }
        cursor = page.last().filter(|_| page.len() == NAMES_PER_QUERY).map(|(id, _)| id.clone());
    }
    Ok(shared)
}
