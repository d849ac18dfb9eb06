use async_trait::async_trait;
use diesel::{ExpressionMethods, OptionalExtension, QueryDsl, insert_into};
use diesel_async::RunQueryDsl;
use place_ports::{JobCheckpointRepository, StoreResult};

use crate::Postgres;
use crate::error::to_store_error;
use crate::schema::sync_checkpoints;

#[async_trait]
impl JobCheckpointRepository for Postgres {
    async fn get_job_checkpoint(&self, job: &str) -> StoreResult<Option<String>> {
        let query = sync_checkpoints::table.find(job).select(sync_checkpoints::checkpoint);
        query.get_result(&mut self.read_pool.get_connection().await?).await.optional().map_err(to_store_error)
    }

    async fn set_job_checkpoint(&self, job: &str, checkpoint: &str) -> StoreResult<()> {
        insert_into(sync_checkpoints::table)
            .values((sync_checkpoints::job.eq(job), sync_checkpoints::checkpoint.eq(checkpoint)))
            .on_conflict(sync_checkpoints::job)
            .do_update()
            .set(sync_checkpoints::checkpoint.eq(checkpoint))
            .execute(&mut self.read_pool.get_connection().await?)
            .await
            .map_err(to_store_error)?;
        Ok(())
    }
}
