use actix_web::http::StatusCode;
use actix_web::{HttpResponse, ResponseError};
use place_guide::GuideError;
use place_ports::StoreError;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::ApiError;

/// An error as `{message}`, or with `CODED` as `{errorCode, message}`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GuideApiError<const CODED: bool>(ApiError);

pub type GuideResponse<const CODED: bool = false> = Result<HttpResponse, GuideApiError<CODED>>;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GuideProblem {
    /// Under `/api/v1` only.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<&'static str>,
    message: String,
}

impl<const CODED: bool> ResponseError for GuideApiError<CODED> {
    fn status_code(&self) -> StatusCode {
        self.0.status_code()
    }

    fn error_response(&self) -> HttpResponse {
        self.0
            .create_response_builder()
            .json(GuideProblem { error_code: CODED.then_some(self.0.get_code()), message: self.0.to_single_line() })
    }
}

impl<const CODED: bool> From<ApiError> for GuideApiError<CODED> {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl<const CODED: bool> From<StoreError> for GuideApiError<CODED> {
    fn from(error: StoreError) -> Self {
        Self(error.into())
    }
}

impl<const CODED: bool> From<GuideError> for GuideApiError<CODED> {
    fn from(error: GuideError) -> Self {
        Self(match error {
            GuideError::Invalid(field, message) => ApiError::invalid_field(field, message),
            GuideError::NotSignedIn => ApiError::AuthenticationFailed,
            GuideError::Throttled => ApiError::TooManyRequests,
            GuideError::UsernameTaken => ApiError::UsernameTaken,
            GuideError::PlaceNotFound => ApiError::PlaceNotFound,
            GuideError::ReviewNotFound => ApiError::MemberReviewNotFound,
            GuideError::NotAuthor => ApiError::AccessDenied,
            GuideError::AlreadyReviewed => ApiError::AlreadyReviewed,
            GuideError::RoomNotFound => ApiError::RoomNotFound,
            GuideError::PinNotFound => ApiError::PinNotFound,
            GuideError::InvitationNotFound => ApiError::InvitationNotFound,
            GuideError::InvitationRoomMismatch => ApiError::InvalidInviteCode,
            GuideError::NotRoomMember => ApiError::NotRoomMember,
            GuideError::NotRoomOwner => ApiError::NotRoomOwner,
            GuideError::PersonalRoom => ApiError::PersonalRoomNotAllowed,
            GuideError::InvalidOwnerTarget => ApiError::InvalidOwnerTarget,
            GuideError::OwnerTransferRequired => ApiError::OwnerTransferRequired,
            GuideError::Broker(broker_error) => broker_error.into(),
            GuideError::Store(error) => error.into(),
        })
    }
}
