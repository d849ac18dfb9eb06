//! The state of one console request, which the middleware creates for the handlers and templates.

use actix_web::web::Data;
use place_http::{ApiError, ApiResult, AuthMode, Services};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::language::Language;
use crate::map_settings::MapSettings;

#[derive(Clone, Deserialize, Serialize)]
pub struct Session {
    /// The name that is recorded as the author of the session's decisions.
    pub name: String,
    /// The CSRF token that each form must submit. Set only if the credential is a cookie.
    #[serde(rename = "form_token")]
    pub csrf_token: Option<String>,
}

/// The language, session, services and settings of one console request.
#[derive(Clone)]
pub struct PageContext {
    pub language: Language,
    pub session: Option<Session>,
    pub services: Data<Services>,
    pub map_settings: Data<MapSettings>,
}

impl PageContext {
    pub fn translate_text(&self, key: &str) -> String {
        self.language.translate_text(key)
    }

    pub fn has_password(&self) -> bool {
        self.services.auth.mode == AuthMode::Token
    }

    pub fn get_csrf_token(&self) -> &str {
        self.session.as_ref().and_then(|session| session.csrf_token.as_deref()).unwrap_or_default()
    }

    pub fn check_csrf_token(&self, submitted: Option<&str>) -> ApiResult<()> {
        let (expected, submitted) = (self.get_csrf_token().as_bytes(), submitted.unwrap_or_default().as_bytes());
        if expected.is_empty() || expected.ct_eq(submitted).into() { Ok(()) } else { Err(ApiError::AccessDenied) }
    }
}
