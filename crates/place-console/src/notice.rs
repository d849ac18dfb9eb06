//! The notice that reports the result of a form submission.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use place_http::input::Query;
use place_http::{ApiError, ApiResult};
use uuid::Uuid;

use crate::language::Language;

/// A message above the page content that reports the result of the last form submission.
pub struct Notice {
    pub text: String,
    pub is_error: bool,
    /// The id of the decision that the Undo button reverts, and the path to return to.
    pub undo: Option<(Uuid, String)>,
}

/// Returns the notice for the `done` parameter. Only catalogue messages are shown, so a URL cannot inject text.
fn parse_notice(request: &HttpRequest) -> Option<Notice> {
    let query = Query::from_form(request.query_string().as_bytes());
    let code = query.get_text("done")?;
    let text = Language::from_request(request).find_message("notice", code)?;
    let undo = query.parse_optional("decision").ok().flatten().map(|id| (id, request.path().to_owned()));
    Some(Notice { text, is_error: code == "unselected", undo })
}

/// Fails unless `done` is a notice code, so handlers extract `Option<Notice>`.
impl FromRequest for Notice {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(parse_notice(request).ok_or_else(|| ApiError::missing_field("done")))
    }
}

#[cfg(test)]
mod tests {
    use actix_web::test::TestRequest;

    use super::*;

    #[test]
    fn parse_notice_accepts_only_notice_codes() {
        for (code, expected) in [("undone", Some("Undone.")), ("unknown", None), ("%25%7Bx%7D", None), ("", None)] {
            let request = TestRequest::with_uri(&format!("/console?done={code}")).to_http_request();
            assert_eq!(parse_notice(&request).map(|notice| notice.text).as_deref(), expected, "{code}");
        }
    }
}
