//! Whether instances on this database may register for live traffic.
//!
//! A trial of the switch-over and the real one adopt the same data and can have the same settings. So the permission
//! is stored in the database, and an adopted database has none until the operator gives it.

use std::time::Duration;

use place_ports::{JobCheckpointRepository, PlaceRepository, ReferenceData, StoreResult};

const CHECKPOINT_NAME: &str = "switch-over";
const STANDBY: &str = "standby";
const LIVE: &str = "live";
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Puts the database in standby, unless it has adopted `data` before or has gone live. Call it before adopting `data`.
pub async fn enter_standby(
    checkpoints: &dyn JobCheckpointRepository,
    places: &dyn PlaceRepository,
    data: &ReferenceData,
) -> StoreResult<()> {
    // The reference service never deletes a place, so its lowest id is part of every adoption.
    let is_repeated = match data.places.iter().map(|place| place.id).min() {
        Some(id) => places.find_place(id).await?.is_some(),
        None => false,
    };
    if !is_repeated && checkpoints.get_job_checkpoint(CHECKPOINT_NAME).await?.is_none() {
        checkpoints.set_job_checkpoint(CHECKPOINT_NAME, STANDBY).await?;
    }
    Ok(())
}

pub async fn leave_standby(checkpoints: &dyn JobCheckpointRepository) -> StoreResult<()> {
    checkpoints.set_job_checkpoint(CHECKPOINT_NAME, LIVE).await
}

async fn is_in_standby(checkpoints: &dyn JobCheckpointRepository) -> StoreResult<bool> {
    Ok(checkpoints.get_job_checkpoint(CHECKPOINT_NAME).await?.as_deref() == Some(STANDBY))
}

/// Returns once the database is known not to be in standby.
pub async fn wait_until_live(checkpoints: &dyn JobCheckpointRepository) {
    let mut has_warned = false;
    loop {
        match is_in_standby(checkpoints).await {
            Ok(false) => return,
            Ok(true) if !has_warned => {
                tracing::warn!("the adopted database is in standby; `place go-live` lets its instances join Eureka");
                has_warned = true;
            }
            // The health check reports a database outage.
            Ok(true) | Err(_) => {}
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
