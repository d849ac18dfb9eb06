use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use crate::StoreResult;

/// The console's sessions, which all instances share.
#[async_trait]
pub trait ConsoleSessionRepository: Send + Sync {
    /// Stores a console session that expires after `lifetime`.
    async fn create_session(&self, id: Uuid, lifetime: Duration) -> StoreResult<()>;

    /// Returns true if the console session `id` is stored and has not expired.
    async fn is_session_active(&self, id: Uuid) -> StoreResult<bool>;

    /// Ends the console session `id` on every instance. An unknown `id` is ignored.
    async fn delete_session(&self, id: Uuid) -> StoreResult<()>;

    /// Deletes the expired sessions, which are already inactive.
    async fn delete_expired_sessions(&self) -> StoreResult<()>;
}
