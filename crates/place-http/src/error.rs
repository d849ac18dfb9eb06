//! Every error code, with its status and message.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, HttpResponseBuilder, ResponseError};
use place_app::curate::CurationError;
use place_app::documents::DocumentsError;
use place_app::edit::{EditViolation, InvalidEdit};
use place_app::relay::RelayError;
use place_domain::{Code, PlaceField};
use place_ports::{BrokerError, StoreError};
use serde::Serialize;
use strum::IntoStaticStr;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{envelope, trace};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FieldError {
    pub field: String,
    pub message: String,
}

/// The `data` of an error: a list for `VALIDATION_FAILED`, and otherwise null.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problems(Option<Vec<FieldError>>);

/// An error response. A variant's name is its stable code, and its `Display` text is its message.
#[derive(Debug, IntoStaticStr, thiserror::Error)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ApiError {
    #[error("올바르지 않은 입력값 입니다.")]
    ValidationFailed(Vec<FieldError>),
    #[error("인증에 실패하였습니다.")]
    AuthenticationFailed,
    #[error("접근 권한이 없습니다.")]
    AccessDenied,
    #[error("요청하신 경로를 찾을 수 없습니다.")]
    ResourceNotFound,
    #[error("지원하지 않는 요청 방식입니다.")]
    MethodNotAllowed,
    #[error("요청 본문이 너무 큽니다.")]
    PayloadTooLarge,
    #[error("요청이 너무 많습니다. 잠시 후 다시 시도해 주세요.")]
    TooManyRequests,
    #[error("서버 내부에 에러가 발생하였습니다.")]
    InternalError,
    #[error("지금은 요청을 처리할 수 없습니다. 잠시 후 다시 시도해 주세요.")]
    ServiceUnavailable,
    #[error("장소를 찾을 수 없습니다.")]
    PlaceNotFound,
    #[error("그 장소에 묶인 소스가 아닙니다.")]
    PlaceSourceNotFound,
    #[error("마지막 소스는 뗄 수 없습니다.")]
    PlaceLastSource,
    #[error("주소를 정규화할 수 없습니다. 시도부터 적어 주세요.")]
    PlaceAddressInvalid,
    #[error("이미 같은 장소입니다.")]
    PlaceAlreadyMerged,
    #[error("그사이 장소가 바뀌었습니다. 다시 확인해 주세요.")]
    PlaceChanged,
    #[error("원문을 지금 가져올 수 없습니다.")]
    PlaceDocumentsUnavailable,
    #[error("잠긴 항목이 아닙니다.")]
    FieldNotLocked,
    #[error("반영 대기 값을 찾을 수 없습니다.")]
    PendingNotFound,
    #[error("이미 처리된 반영 대기 값입니다.")]
    PendingAlreadyResolved,
    #[error("일부는 그사이 처리되었거나 바뀌었습니다. 나머지는 요청대로 처리했습니다.")]
    PendingPartlyResolved,
    #[error("검토할 쌍을 찾을 수 없습니다. 이미 처리되었을 수 있습니다.")]
    ReviewNotFound,
    #[error("결정을 찾을 수 없습니다.")]
    DecisionNotFound,
    #[error("이미 되돌린 결정입니다.")]
    DecisionAlreadyUndone,
    /// Holds the id of the later decision.
    #[error("이후의 결정이 이 레코드들을 묶고 있습니다. 그 결정을 먼저 되돌려 주세요.")]
    LaterDecision(Uuid),
    #[error("이벤트를 찾을 수 없습니다.")]
    OutboxNotFound,
    #[error("이벤트 재발행에 실패했습니다.")]
    OutboxRepublishFailed,
    #[error("요청 본문이 제한 시간 안에 도착하지 않았습니다.")]
    RequestTimeout,
    #[error("이미 사용 중인 아이디입니다.")]
    UsernameTaken,
    #[error("리뷰를 찾을 수 없습니다.")]
    MemberReviewNotFound,
    #[error("이미 리뷰를 남긴 식당입니다.")]
    AlreadyReviewed,
    #[error("방을 찾을 수 없습니다.")]
    RoomNotFound,
    #[error("핀을 찾을 수 없습니다.")]
    PinNotFound,
    #[error("초대 코드를 찾을 수 없습니다.")]
    InvitationNotFound,
    #[error("다른 방의 초대 코드입니다.")]
    InvalidInviteCode,
    #[error("방의 멤버가 아닙니다.")]
    NotRoomMember,
    #[error("방장만 할 수 있습니다.")]
    NotRoomOwner,
    #[error("개인 방에서는 할 수 없습니다.")]
    PersonalRoomNotAllowed,
    #[error("방의 멤버에게만 방장을 넘길 수 있습니다.")]
    InvalidOwnerTarget,
    #[error("방장을 넘긴 뒤에 나갈 수 있습니다.")]
    OwnerTransferRequired,
    #[error("대기열에 연결할 수 없습니다. 잠시 후 다시 시도해 주세요.")]
    EnqueueFailed,
    /// The code and message of the inner error, with status 409. See [`ApiError::into_conflict`].
    #[error("{0}")]
    Conflict(Box<ApiError>),
}

/// The result of a handler, or of a step of one.
pub type ApiResult<T = HttpResponse> = Result<T, ApiError>;

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }
}

impl ApiError {
    /// Returns the stable error code, such as `PLACE_NOT_FOUND`.
    pub fn get_code(&self) -> &'static str {
        match self {
            Self::Conflict(error) => error.get_code(),
            error => error.into(),
        }
    }

    /// Returns the name of each field that failed validation.
    pub fn get_field_names(&self) -> impl Iterator<Item = &str> {
        let field_errors = match self {
            Self::ValidationFailed(field_errors) => field_errors.as_slice(),
            _ => &[],
        };
        field_errors.iter().map(|field_error| field_error.field.as_str())
    }

    fn build_problems(&self) -> Problems {
        Problems(match self {
            Self::ValidationFailed(field_errors) if !field_errors.is_empty() => Some(field_errors.clone()),
            Self::LaterDecision(id) => Some(vec![FieldError::new("decisionId", id.to_string())]),
            _ => None,
        })
    }

    /// Changes status 404 to 409, for a resource that was removed after the client read it.
    pub fn into_conflict(self) -> Self {
        if self.status_code() == StatusCode::NOT_FOUND { Self::Conflict(Box::new(self)) } else { self }
    }

    /// Returns the field errors as one line, or the message if there are none, for error formats without a field list.
    pub fn to_single_line(&self) -> String {
        let problems = self.build_problems().0.into_iter().flatten();
        let lines = problems.map(|problem| format!("{}: {}", problem.field, problem.message));
        lines.reduce(|line, next| line + " " + &next).unwrap_or_else(|| self.to_string())
    }

    /// Returns a response builder with this error's status and headers, for any body format.
    pub fn create_response_builder(&self) -> HttpResponseBuilder {
        let mut builder = HttpResponse::build(self.status_code());
        match self.status_code().as_u16() {
            401 => builder.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            429 | 503 => builder.insert_header((header::RETRY_AFTER, "1")),
            _ => &mut builder,
        };
        builder
    }

    pub(crate) fn coordinates_out_of_range(field: &str) -> Self {
        Self::invalid_field(field, "위도는 ±90, 경도는 ±180 안의 값이어야 합니다.")
    }

    pub(crate) fn invalid_field(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self::ValidationFailed(vec![FieldError::new(field, message)])
    }

    /// Returns `VALIDATION_FAILED` for a `value` of `field` that names no province or district.
    pub(crate) fn unknown_district(field: &str, value: impl std::fmt::Display) -> Self {
        Self::invalid_field(field, format!("알 수 없는 지역입니다. (입력값: {value})"))
    }

    /// Returns `VALIDATION_FAILED` for a request body that is incomplete or malformed.
    pub fn unreadable_body() -> Self {
        Self::invalid_field("body", "요청 본문을 읽을 수 없습니다. 형식을 확인해 주세요.")
    }

    pub(crate) fn wrong_type(field: &str, value: &str) -> Self {
        Self::invalid_field(
            field,
            format!("타입이 올바르지 않습니다. (입력값: {})", value.chars().take(100).collect::<String>()),
        )
    }

    /// Returns `VALIDATION_FAILED` for the absent required parameter `field`.
    pub fn missing_field(field: &str) -> Self {
        Self::invalid_field(field, "필수 값입니다.")
    }

    /// Logs `cause` and returns `self`. The response does not include `cause`.
    pub fn log_cause(self, cause: impl std::fmt::Display) -> Self {
        tracing::error!(
            traceId = trace::get_trace_id(),
            code = self.get_code(),
            cause = cause.to_string(),
            "request failed"
        );
        self
    }
}

impl ResponseError for ApiError {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::ValidationFailed(_)
            | Self::PlaceAddressInvalid
            | Self::InvalidInviteCode
            | Self::InvalidOwnerTarget => StatusCode::BAD_REQUEST,
            Self::AuthenticationFailed => StatusCode::UNAUTHORIZED,
            Self::AccessDenied | Self::NotRoomMember | Self::NotRoomOwner | Self::PersonalRoomNotAllowed => {
                StatusCode::FORBIDDEN
            }
            Self::ResourceNotFound
            | Self::PlaceNotFound
            | Self::PlaceSourceNotFound
            | Self::PendingNotFound
            | Self::ReviewNotFound
            | Self::DecisionNotFound
            | Self::OutboxNotFound
            | Self::MemberReviewNotFound
            | Self::RoomNotFound
            | Self::PinNotFound
            | Self::InvitationNotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::PlaceLastSource
            | Self::PlaceAlreadyMerged
            | Self::PlaceChanged
            | Self::FieldNotLocked
            | Self::PendingAlreadyResolved
            | Self::PendingPartlyResolved
            | Self::DecisionAlreadyUndone
            | Self::LaterDecision(_)
            | Self::UsernameTaken
            | Self::AlreadyReviewed
            | Self::OwnerTransferRequired
            | Self::Conflict(_) => StatusCode::CONFLICT,
            Self::PayloadTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
            Self::InternalError | Self::OutboxRepublishFailed => StatusCode::INTERNAL_SERVER_ERROR,
            Self::EnqueueFailed => StatusCode::BAD_GATEWAY,
            Self::ServiceUnavailable | Self::PlaceDocumentsUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn error_response(&self) -> HttpResponse {
        envelope::build_envelope_response(
            self.create_response_builder(),
            self.get_code(),
            self.to_string().into(),
            self.build_problems(),
        )
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unavailable(_) => Self::ServiceUnavailable.log_cause(error),
            StoreError::Failed(_) => Self::InternalError.log_cause(error),
        }
    }
}

impl From<CurationError> for ApiError {
    fn from(error: CurationError) -> Self {
        match error {
            CurationError::PlaceNotFound => Self::PlaceNotFound,
            CurationError::LinkNotFound => Self::PlaceSourceNotFound,
            CurationError::LastLink => Self::PlaceLastSource,
            CurationError::AddressInvalid => Self::PlaceAddressInvalid,
            CurationError::PendingNotFound => Self::PendingNotFound,
            CurationError::PendingAlreadyResolved => Self::PendingAlreadyResolved,
            CurationError::ReviewPairNotFound => Self::ReviewNotFound,
            CurationError::DecisionNotFound => Self::DecisionNotFound,
            CurationError::AlreadyUndone => Self::DecisionAlreadyUndone,
            CurationError::AlreadyMerged => Self::PlaceAlreadyMerged,
            CurationError::NotLocked => Self::FieldNotLocked,
            CurationError::PlaceChanged => Self::PlaceChanged,
            CurationError::BlockedByLaterDecision(id) => Self::LaterDecision(id),
            CurationError::Store(error) => error.into(),
        }
    }
}

impl From<DocumentsError> for ApiError {
    fn from(error: DocumentsError) -> Self {
        match error {
            DocumentsError::PlaceNotFound => Self::PlaceNotFound,
            DocumentsError::Unavailable(upstream_error) => Self::PlaceDocumentsUnavailable.log_cause(upstream_error),
            DocumentsError::Store(error) => error.into(),
        }
    }
}

impl From<RelayError> for ApiError {
    fn from(error: RelayError) -> Self {
        match error {
            RelayError::NotFound => Self::OutboxNotFound,
            RelayError::Rejected(_) | RelayError::Broker(_) => Self::OutboxRepublishFailed.log_cause(error),
            RelayError::Store(error) => error.into(),
        }
    }
}

impl From<BrokerError> for ApiError {
    fn from(broker_error: BrokerError) -> Self {
        Self::EnqueueFailed.log_cause(broker_error)
    }
}

impl From<InvalidEdit> for ApiError {
    fn from(error: InvalidEdit) -> Self {
        Self::ValidationFailed(error.violations.into_iter().map(FieldError::from).collect())
    }
}

impl From<EditViolation> for FieldError {
    fn from(violation: EditViolation) -> Self {
        match violation {
            EditViolation::TooLong { field, max_chars } => {
                Self::new(get_json_key(field), format!("{max_chars}자를 넘을 수 없습니다."))
            }
            EditViolation::ScriptUrl(field) => Self::new(get_json_key(field), "웹 주소가 아닙니다."),
            EditViolation::NameCleared => Self::new("nameNotCleared", "이름은 지울 수 없습니다."),
            EditViolation::AddressPairIncomplete => {
                Self::new("addressPairProvided", "도로명주소와 지번주소는 함께 보내야 합니다.")
            }
            EditViolation::AddressesCleared => Self::new("addressNotCleared", "주소는 비울 수 없습니다."),
            EditViolation::StatusCleared => Self::new("statusNotCleared", "영업 상태는 지울 수 없습니다."),
            EditViolation::PlaceTypeCleared => Self::new("placeTypeNotCleared", "장소 유형은 지울 수 없습니다."),
            EditViolation::InvalidPosition => {
                Self::new("position", "위도와 경도는 대한민국 안의 값으로 함께 보내야 합니다.")
            }
            EditViolation::NoField => Self::new("anyFieldProvided", "고칠 값을 하나 이상 보내야 합니다."),
        }
    }
}

/// Returns the key of `field` in a request body, which is its code in camel case.
fn get_json_key(field: PlaceField) -> String {
    let mut words = field.code().split('_');
    let mut key = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        key.extend(letters.next().map(|letter| letter.to_ascii_uppercase()));
        key.extend(letters);
    }
    key
}
