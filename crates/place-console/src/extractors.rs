//! The extractors for query strings and submitted forms.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::web::{self, Bytes, ReqData};
use actix_web::{FromRequest, HttpRequest};
use chrono::{DateTime, Utc};
use futures_util::future::LocalBoxFuture;
use place_app::curate::CurationService;
use place_domain::convert_kst_to_utc;
use place_http::input::{self, Query};
use place_http::{ApiError, ApiResult};
use place_ports::PageRequest;

use crate::context::PageContext;

/// A type that is parsed from the parameters of a query string or a form.
pub trait FromQuery: Sized {
    fn from_query(query: &Query<'_>) -> ApiResult<Self>;
}

impl FromQuery for PageRequest {
    fn from_query(query: &Query<'_>) -> ApiResult<Self> {
        Ok(query.parse_page())
    }
}

/// Extracts `T` from the query string. Unlike [`web::Query`], it accepts blank and repeated parameters, and its error
/// names the invalid parameter.
pub struct QueryParameters<T>(pub T);

impl<T: FromQuery> FromRequest for QueryParameters<T> {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(T::from_query(&Query::from_form(request.query_string().as_bytes())).map(Self))
    }
}

/// A submitted form with a valid CSRF token.
pub struct Form {
    pub context: PageContext,
    body: Bytes,
}

impl Form {
    pub fn parse_fields(&self) -> Query<'_> {
        Query::from_form(&self.body)
    }

    /// Parses the field `name`, whose value [`crate::formatting::format_updated_at`] has formatted.
    pub fn parse_timestamp(&self, name: &str) -> ApiResult<Option<DateTime<Utc>>> {
        Ok(self.parse_fields().parse_optional(name)?.map(convert_kst_to_utc))
    }

    pub fn create_curation_service(&self) -> ApiResult<CurationService<'_>> {
        let session = self.context.session.as_ref().ok_or(ApiError::AuthenticationFailed)?;
        let expected_updated_at = self.parse_timestamp("seen")?;
        Ok(CurationService { store: &*self.context.services.store, author: &session.name, expected_updated_at })
    }
}

impl FromRequest for Form {
    type Error = actix_web::Error;
    type Future = LocalBoxFuture<'static, Result<Self, Self::Error>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let (request, parts) =
            (request.clone(), <(ReqData<PageContext>, web::Payload)>::from_request(request, payload));
        Box::pin(async move {
            let (context, payload) = parts.await?;
            let form = Self {
                context: context.into_inner(),
                body: input::read_body(&request, payload, input::MAX_BODY_BYTES).await?,
            };
            form.context.check_csrf_token(form.parse_fields().get_text("token"))?;
            Ok(form)
        })
    }
}
