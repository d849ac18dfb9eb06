use place_ports::StoreError;
use uuid::Uuid;

#[derive(Debug, thiserror::Error)]
pub enum CurationError {
    #[error("no place has the requested id")]
    PlaceNotFound,
    #[error("the place has no link with the requested id")]
    LinkNotFound,
    #[error("a place's last record cannot be detached")]
    LastLink,
    #[error("the address does not start with a province")]
    AddressInvalid,
    #[error("no pending value has the requested id")]
    PendingNotFound,
    #[error("the pending value is already approved or rejected")]
    PendingAlreadyResolved,
    #[error("no open review pair has the requested id")]
    ReviewPairNotFound,
    #[error("no decision has the requested id")]
    DecisionNotFound,
    #[error("the decision is already undone")]
    AlreadyUndone,
    #[error("the two ids already resolve to the same place")]
    AlreadyMerged,
    #[error("the field is not locked")]
    NotLocked,
    #[error("the place has changed since the expected updatedAt")]
    PlaceChanged,
    #[error("the later decision {0} keeps these records together; undo that first")]
    BlockedByLaterDecision(Uuid),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type CurationResult<T = Uuid> = Result<T, CurationError>;
