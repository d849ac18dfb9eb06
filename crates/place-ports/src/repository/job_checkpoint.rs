use async_trait::async_trait;

use crate::StoreResult;

/// The progress of jobs, which survives a restart and is shared by all instances.
#[async_trait]
pub trait JobCheckpointRepository: Send + Sync {
    /// Returns the checkpoint from which `job` resumes, or `None` if none is stored.
    async fn get_job_checkpoint(&self, job: &str) -> StoreResult<Option<String>>;

    /// Replaces the checkpoint of `job`. The last write wins.
    async fn set_job_checkpoint(&self, job: &str, checkpoint: &str) -> StoreResult<()>;
}
