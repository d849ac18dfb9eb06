//! The errors that several ports share.

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A transient failure, which the caller may retry later.
    #[error("the database is unavailable: {0}")]
    Unavailable(BoxError),
    /// A permanent failure, which the caller should report without retrying.
    #[error("{0}")]
    Failed(BoxError),
}

pub type StoreResult<T> = Result<T, StoreError>;

/// An external service returned no usable response. The message contains no secrets.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct UpstreamError(pub String);

/// The broker was unreachable or did not respond. This is not a rejection of any particular event.
#[derive(Debug, thiserror::Error)]
#[error("the broker is unavailable: {0}")]
pub struct BrokerError(pub String);
