//! Parses the values of one named parameter.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::str::FromStr;

use place_domain::clean_text;
use place_ports::Point;
use serde::Deserialize;

use crate::error::{ApiError, ApiResult};

const MAX_SEARCH_CHARS: usize = 200;
const MAX_RADIUS_METRES: f64 = 2.1e7;

/// Parses the trimmed `text`. The error names the parameter `name`.
pub fn parse_parameter<T: FromStr>(name: &str, text: &str) -> ApiResult<T> {
    text.trim().parse().map_err(|_| ApiError::wrong_type(name, text))
}

/// Returns the first non-blank item of `values`.
pub fn find_text<'a>(mut values: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    values.find(|value| !value.trim().is_empty())
}

/// Splits each item of `values` at commas, and omits blank parts.
pub fn split_list<'a>(values: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    values.flat_map(|value| value.split(',')).map(str::trim).filter(|value| !value.is_empty())
}

/// A query parameter's name and its unparsed values, of which an absent parameter has none. Parsing is deferred,
/// because the API contract fixes which of several invalid parameters an error names.
#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Parameter {
    pub(super) name: String,
    pub(super) values: Vec<String>,
}

/// Converts a list of the name, followed by the values.
impl From<Vec<String>> for Parameter {
    fn from(items: Vec<String>) -> Self {
        let mut items = items.into_iter();
        Self { name: items.next().unwrap_or_default(), values: items.collect() }
    }
}

impl Parameter {
    /// Returns the name that the parameter has in the query string.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Returns whether the parameter is present, even with a blank value.
    pub fn is_present(&self) -> bool {
        !self.values.is_empty()
    }

    /// Returns the first non-blank value.
    pub fn get_text(&self) -> Option<&str> {
        find_text(self.values.iter().map(String::as_str))
    }

    /// Returns the values, which may be repeated or comma-separated.
    pub fn get_list(&self) -> impl Iterator<Item = &str> {
        split_list(self.values.iter().map(String::as_str))
    }

    /// Parses the value. Returns `None` if it is absent or blank.
    pub fn parse_optional<T: FromStr>(&self) -> ApiResult<Option<T>> {
        self.get_text().map(|text| parse_parameter(&self.name, text)).transpose()
    }

    /// Parses the value with `parse_text`, which returns `None` for invalid text.
    pub fn parse_with<T>(&self, parse_text: impl FnOnce(&str) -> Option<T>) -> ApiResult<Option<T>> {
        self.get_text().map(|text| parse_text(text).ok_or_else(|| ApiError::wrong_type(&self.name, text))).transpose()
    }

    /// Parses the values as a list of enum codes, ignoring case.
    pub fn parse_codes<T: FromStr + Ord>(&self) -> ApiResult<Vec<T>> {
        let parse_code =
            |text: &str| text.to_ascii_uppercase().parse().map_err(|_| ApiError::wrong_type(&self.name, text));
        Ok(self.get_list().map(parse_code).collect::<ApiResult<BTreeSet<T>>>()?.into_iter().collect())
    }

    /// Returns the cleaned value, or an error if it exceeds `MAX_SEARCH_CHARS`.
    pub fn parse_search_text(&self) -> ApiResult<Option<String>> {
        match self.get_text().and_then(clean_text) {
            Some(text) if text.chars().count() > MAX_SEARCH_CHARS => {
                Err(ApiError::invalid_field(self.get_name(), format!("{MAX_SEARCH_CHARS}자를 넘을 수 없습니다.")))
            }
            text => Ok(text.map(Cow::into_owned)),
        }
    }

    /// Parses the value as a non-negative distance, and limits it to `MAX_RADIUS_METRES`.
    pub fn parse_metres(&self) -> ApiResult<Option<f64>> {
        match self.parse_optional::<f64>()? {
            Some(metres) if metres.is_nan() || metres < 0.0 => {
                Err(ApiError::invalid_field(self.get_name(), "0 이상의 미터 값이어야 합니다."))
            }
            metres => Ok(metres.map(|metres| metres.min(MAX_RADIUS_METRES))),
        }
    }
}

/// Parses `lat` and `lon`, of which both or neither must have a value.
pub fn parse_point(lat: &Parameter, lon: &Parameter) -> ApiResult<Option<Point>> {
    match (lat.parse_optional()?, lon.parse_optional()?) {
        (None, None) => Ok(None),
        (None, _) => Err(ApiError::missing_field(&lat.name)),
        (_, None) => Err(ApiError::missing_field(&lon.name)),
        (Some(latitude), Some(longitude)) => {
            Point::new(latitude, longitude).map(Some).ok_or_else(|| ApiError::coordinates_out_of_range(&lat.name))
        }
    }
}
