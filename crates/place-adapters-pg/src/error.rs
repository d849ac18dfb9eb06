//! Converts database errors to [`StoreError`].

use diesel::result::{DatabaseErrorKind, Error};
use place_ports::StoreError;

pub fn to_store_error(error: Error) -> StoreError {
    use DatabaseErrorKind::*;
    // diesel does not pass on the SQLSTATE of a shutdown or a timeout.
    let is_interruption = |message: &str| {
        ["terminating connection", "the database system is", "canceling statement"]
            .iter()
            .any(|start| message.starts_with(start))
    };
    match &error {
        Error::DatabaseError(
            ClosedConnection | UnableToSendCommand | ReadOnlyTransaction | SerializationFailure,
            _,
        ) => StoreError::Unavailable(error.into()),
        Error::DatabaseError(_, details) if is_interruption(details.message()) => StoreError::Unavailable(error.into()),
        _ => StoreError::Failed(error.into()),
    }
}

/// Returns the error for a stored value that this release cannot decode.
pub fn to_decode_error(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Failed(format!("decoding a stored value failed: {cause}").into())
}
