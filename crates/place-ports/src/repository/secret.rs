use async_trait::async_trait;

use crate::StoreResult;

/// Generated secrets that all instances share.
#[async_trait]
pub trait SecretRepository: Send + Sync {
    /// Returns the random secret `name`, which is generated on first use. Concurrent callers get the same value.
    async fn get_or_create_secret(&self, name: &str) -> StoreResult<String>;
}
