use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveDate, NaiveDateTime};
use place_domain::Source;
use place_ports::{JobCheckpointRepository, StoreError, StoreResult};
use serde::{Deserialize, Serialize};

/// The state that a sync with a daily quota persists between runs.
#[derive(Default, Deserialize, Serialize)]
pub struct SyncCheckpoint {
    day: NaiveDate,
    /// Number of page calls and of detail calls made on `day`.
    pub calls: [u32; 2],
    pub next_page: u64,
    /// By id, the source's timestamp of the row when its details were fetched.
    pub detailed: BTreeMap<String, Option<NaiveDateTime>>,
    /// The ids whose details could not be fetched.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub failed_ids: BTreeSet<String>,
}

impl SyncCheckpoint {
    pub async fn load_checkpoint(
        checkpoints: &dyn JobCheckpointRepository,
        source: &Source,
        today: NaiveDate,
    ) -> StoreResult<Self> {
        let stored =
            checkpoints.get_job_checkpoint(source.get_name()).await?.map(|json| serde_json::from_str::<Self>(&json));
        let stored = stored.transpose().map_err(|error| StoreError::Failed(error.into()))?.unwrap_or_default();
        Ok(if stored.day == today { stored } else { Self { day: today, calls: [0; 2], ..stored } })
    }

    pub async fn save_checkpoint(&self, checkpoints: &dyn JobCheckpointRepository, source: &Source) -> StoreResult<()> {
        let json = serde_json::to_string(self).map_err(|error| StoreError::Failed(error.into()))?;
        checkpoints.set_job_checkpoint(source.get_name(), &json).await
    }
}
