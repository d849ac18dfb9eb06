//! Query strings and forms, and the extractors of query parameters.

use std::borrow::Cow;
use std::future::{Ready, ready};
use std::iter::once;
use std::str::FromStr;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use place_ports::PageRequest;
use serde::Deserializer;
use serde::de::value::{Error as ValueError, MapDeserializer};
use serde::de::{DeserializeOwned, Error as _, Visitor};
use utoipa::IntoParams;

use super::parameter::{Parameter, find_text, split_list};
use crate::error::{ApiError, ApiResult};

const DEFAULT_PAGE_SIZE: u32 = 20;
const MAX_PAGE_SIZE: u32 = 2000;

/// The decoded parameters of a query string or a form.
pub struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    /// Decodes the query string of `request`.
    pub fn from_request(request: &'a HttpRequest) -> Self {
        Self::from_form(request.query_string().as_bytes())
    }

    /// Decodes `body` as `application/x-www-form-urlencoded`.
    pub fn from_form(body: &'a [u8]) -> Self {
        Self(url::form_urlencoded::parse(body).collect())
    }

    /// Returns whether the parameter `name` is present, even with a blank value.
    pub fn has_parameter(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    /// Returns the first non-blank value of the parameter `name`.
    pub fn get_text(&self, name: &str) -> Option<&str> {
        find_text(self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| &**value))
    }

    /// Parses the parameter `name`. Returns `None` if it is absent or blank.
    pub fn parse_optional<T: FromStr>(&self, name: &str) -> ApiResult<Option<T>> {
        self.get_parameter(name).parse_optional()
    }

    /// Returns the values of the parameters in `names`, which may be repeated or comma-separated.
    pub fn get_list<'s>(&'s self, names: &'s [&str]) -> impl Iterator<Item = &'s str> {
        split_list(self.0.iter().filter(move |(key, _)| names.contains(&key.as_ref())).map(|(_, value)| &**value))
    }

    pub(crate) fn get_names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_ref())
    }

    /// Parses the parameter `name` as a list of enum codes, ignoring case.
    pub fn parse_codes<T: FromStr + Ord>(&self, name: &str) -> ApiResult<Vec<T>> {
        self.get_parameter(name).parse_codes()
    }

    /// Returns the cleaned text of the parameter `name`, or an error if it is too long for a search.
    pub fn parse_search_text(&self, name: &str) -> ApiResult<Option<String>> {
        self.get_parameter(name).parse_search_text()
    }

    fn get_parameter(&self, name: &str) -> Parameter {
        let values = self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value.to_string());
        Parameter { name: name.to_owned(), values: values.collect() }
    }

    /// Parses `page` and `size`. An invalid value falls back to its default.
    pub fn parse_page(&self) -> PageRequest {
        let number =
            |name| self.parse_optional::<i32>(name).ok().flatten().and_then(|number| u32::try_from(number).ok());
        let size = number("size").filter(|size| *size > 0).unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_PAGE_SIZE);
        PageRequest { number: number("page").unwrap_or(0), size }
    }
}

/// Deserializes a struct of [`Parameter`] fields. Each field receives its name, followed by its values.
struct QueryDeserializer<'a>(Query<'a>);

impl<'de> Deserializer<'de> for QueryDeserializer<'_> {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, ValueError> {
        Err(ValueError::custom("a query string can be deserialized only into a struct"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        field_names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ValueError> {
        let entries = field_names.iter().map(|&field_name| {
            let Parameter { name, values } = self.0.get_parameter(field_name);
            (field_name, once(name).chain(values).collect::<Vec<String>>())
        });
        visitor.visit_map(MapDeserializer::<_, ValueError>::new(entries))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Extracts the query string as `T`, a struct of [`Parameter`] fields. If `T` also derives `IntoParams`, one field
/// declares a parameter for both the handler and the OpenAPI document.
pub struct QueryParameters<T>(pub T);

impl<T: DeserializeOwned> QueryParameters<T> {
    /// Returns the parameters of `request`. Fails only if a field of `T` is not a [`Parameter`].
    pub fn parse_request(request: &HttpRequest) -> ApiResult<T> {
        T::deserialize(QueryDeserializer(Query::from_request(request)))
            .map_err(|error| ApiError::InternalError.log_cause(error))
    }
}

impl<T: DeserializeOwned> FromRequest for QueryParameters<T> {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::parse_request(request).map(Self))
    }
}

/// Extracts `page` and `size`. An invalid value falls back to its default.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// From 0.
    #[param(value_type = Option<i32>)]
    page: u32,
    /// 20 by default, and at most 2,000.
    #[param(value_type = Option<i32>)]
    size: u32,
}

impl From<Paging> for PageRequest {
    fn from(paging: Paging) -> Self {
        Self { number: paging.page, size: paging.size }
    }
}

impl FromRequest for Paging {
    type Error = ApiError;
    type Future = Ready<ApiResult<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let PageRequest { number, size } = Query::from_request(request).parse_page();
        ready(Ok(Self { page: number, size }))
    }
}
