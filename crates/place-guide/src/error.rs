use std::ops::RangeInclusive;

use place_domain::clean_text;
use place_ports::{BrokerError, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum GuideError {
    /// The field name, and a validation message for the member.
    #[error("{0}: {1}")]
    Invalid(&'static str, String),
    #[error("the credentials are missing, wrong or expired")]
    NotSignedIn,
    #[error("too many attempts")]
    Throttled,
    #[error("the username is taken")]
    UsernameTaken,
    #[error("no such place")]
    PlaceNotFound,
    #[error("no such review")]
    ReviewNotFound,
    #[error("the review is another member's")]
    NotAuthor,
    #[error("the member has reviewed the place already")]
    AlreadyReviewed,
    #[error("no such room")]
    RoomNotFound,
    #[error("no such pin")]
    PinNotFound,
    #[error("no such invitation")]
    InvitationNotFound,
    #[error("the invitation is to another room")]
    InvitationRoomMismatch,
    #[error("not a member of the room")]
    NotRoomMember,
    #[error("not the room's owner")]
    NotRoomOwner,
    #[error("a personal room cannot be shared or left")]
    PersonalRoom,
    #[error("the next owner is not a member of the room")]
    InvalidOwnerTarget,
    #[error("the owner must transfer ownership before leaving the room")]
    OwnerTransferRequired,
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type GuideResult<T = ()> = Result<T, GuideError>;

/// Returns the cleaned `text`, or [`GuideError::Invalid`] for `field` if its character count is outside `length`.
pub(crate) fn validate_text(field: &'static str, text: &str, length: RangeInclusive<usize>) -> GuideResult<String> {
    let text = clean_text(text).unwrap_or_default();
    if length.contains(&text.chars().count()) {
        Ok(text.into_owned())
    } else {
        Err(GuideError::Invalid(field, format!("{}~{}자여야 합니다.", length.start(), length.end())))
    }
}

pub(crate) fn validate_optional_text(
    field: &'static str,
    text: Option<&str>,
    max_chars: usize,
) -> GuideResult<Option<String>> {
    Ok(Some(validate_text(field, text.unwrap_or_default(), 0..=max_chars)?).filter(|text| !text.is_empty()))
}
