use std::time::Duration;

use async_trait::async_trait;
use diesel::dsl::exists;
use diesel::{ExpressionMethods, QueryDsl, delete, insert_into};
use diesel_async::RunQueryDsl;
use place_ports::{ConsoleSessionRepository, StoreResult};
use uuid::Uuid;

use crate::Postgres;
use crate::error::to_store_error;
use crate::functions::{build_deadline, now};
use crate::schema::console_sessions;

#[async_trait]
impl ConsoleSessionRepository for Postgres {
    async fn create_session(&self, id: Uuid, lifetime: Duration) -> StoreResult<()> {
        insert_into(console_sessions::table)
            .values((console_sessions::id.eq(id), console_sessions::expires_at.eq(build_deadline(lifetime))))
            .execute(&mut self.read_pool.get_connection().await?)
            .await
            .map_err(to_store_error)?;
        Ok(())
    }

    async fn is_session_active(&self, id: Uuid) -> StoreResult<bool> {
        let session = console_sessions::table.find(id).filter(console_sessions::expires_at.gt(now()));
        let mut connection = self.read_pool.get_connection().await?;
        diesel::select(exists(session)).get_result(&mut connection).await.map_err(to_store_error)
    }

    async fn delete_session(&self, id: Uuid) -> StoreResult<()> {
        let mut connection = self.read_pool.get_connection().await?;
        delete(console_sessions::table.find(id)).execute(&mut connection).await.map_err(to_store_error)?;
        Ok(())
    }

    async fn delete_expired_sessions(&self) -> StoreResult<()> {
        let statement = delete(console_sessions::table).filter(console_sessions::expires_at.lt(now()));
        statement.execute(&mut self.read_pool.get_connection().await?).await.map(drop).map_err(to_store_error)
    }
}
