//! The item of the bulk endpoint, which is also a line of a JSON Lines file.

use std::borrow::Cow;

use chrono::NaiveDate;
use place_domain::rows::{ParsedRow, SourceRow};
use place_domain::versioning::RecordFields;
use place_domain::{BusinessStatus, PositionOrigin, Record, Source, clean_text};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use crate::coordinates::{Crs, parse_position};
use crate::{dates, limits};

const MAX_REPORTED_KEYS: usize = 10;

/// A string, or a number where a string is expected.
#[derive(Debug, Default)]
struct Text<'a> {
    value: Option<Cow<'a, str>>,
    /// True if the item has the key, even with a null value.
    is_present: bool,
}

/// One source's record of one place.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BulkItem<'a> {
    #[serde(default, borrow)]
    #[schema(value_type = String, required, example = "PET_TOUR")]
    source: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = String, required, min_length = 1, max_length = 200)]
    source_id: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = String, required, min_length = 1)]
    name: Text<'a>,
    #[schema(value_type = Option<String>, format = Date)]
    data_base_date: Option<NaiveDate>,
    /// `ACTIVE`, `CLOSED`, or `UNKNOWN` for a suspension. When absent, the stored status stays.
    #[schema(value_type = Option<String>)]
    status: Option<BusinessStatus>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    address_road: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    address_jibun: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    sido_name: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    lat: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    lon: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    coord_source: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    lcls1: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    lcls2: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    lcls3: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    tel: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    homepage: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    image_url: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    cpyrht_div_cd: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    overview: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    business_hours: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    closed_days: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    reservation_url: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    parking: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    posbl_fclty_cl: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    sbrs_cl: Text<'a>,
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    resve_cl: Text<'a>,
    /// The source's own timestamp. An older item never replaces a newer one.
    #[serde(default, borrow)]
    #[schema(value_type = Option<String>)]
    modified_at: Text<'a>,
}

/// A validation error of a bulk item.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Violation {
    #[error("source is missing")]
    MissingSource,
    #[error("source {0:?} is neither built in nor declared in the settings")]
    UnknownSource(String),
    #[error("sourceId is missing")]
    MissingId,
    #[error("sourceId is longer than {} characters", limits::MAX_ID_CHARS)]
    IdTooLong,
    #[error("name is missing")]
    MissingName,
    #[error("modifiedAt: {0}")]
    InvalidTimestamp(String),
    /// The item is not JSON, or a value has the wrong type.
    #[error("{0}")]
    Malformed(String),
}

/// Parses one item, or returns all of its violations. The row's line number is not set.
///
/// A key that is not known is reported as a warning. It may be a misspelling, so the item then clears only the fields
/// that it names.
pub fn parse_bulk_item(json: &str, declared_sources: &[Source]) -> Result<SourceRow<Record>, Vec<Violation>> {
    let (mut deserializer, mut warnings) = (serde_json::Deserializer::from_str(json), Vec::new());
    let report_key = |path: serde_ignored::Path| {
        if warnings.len() < MAX_REPORTED_KEYS {
            warnings.push(format!("the key {:?} is not known", path.to_string().chars().take(60).collect::<String>()));
        }
    };
    let item = serde_ignored::deserialize(&mut deserializer, report_key);
    let item: BulkItem = item.and_then(|item| deserializer.end().map(|()| item)).map_err(|error| {
        let message = error.to_string();
        let cause: String =
            message.rsplit_once(" at line").map_or(&*message, |(cause, _)| cause).chars().take(200).collect();
        vec![Violation::Malformed(format!("{cause} (column {})", error.column()))]
    })?;
    let mut layout_fields = item.get_fields(warnings.is_empty()) | RecordFields::LISTING;
    let mut record = item.build_record(declared_sources)?;
    if let Some(timestamp) = record.get_source_timestamp()
        && let Err(error) = dates::check_not_future(timestamp)
    {
        let key = if record.modified_at.is_some() { "modifiedAt" } else { "dataBaseDate" };
        return Ok(SourceRow::from_rejection(0, format!("{key}: {error}"), Some(record.key)));
    }

    let origin = item.coord_source.as_str().and_then(|origin| origin.trim().parse().ok());
    match parse_position(
        [item.lat.as_str(), item.lon.as_str()],
        Crs::Degrees,
        origin.unwrap_or(PositionOrigin::Original),
    ) {
        Ok(position) => record.position = position,
        Err(message) => warnings.push(message),
    }
    if record.status.is_some() && !record.is_closed() {
        layout_fields |= RecordFields::CLOSED_ON;
    }
    if record.lcls1.is_some() || record.lcls2.is_some() || record.lcls3.is_some() {
        layout_fields |= RecordFields::CATEGORY;
    }
    Ok(SourceRow { layout_fields, warnings, ..SourceRow::new(0, ParsedRow::Accepted(record)) })
}

impl BulkItem<'_> {
    /// Returns the fields whose key the item has, or with `includes_absent` all that have a key.
    fn get_fields(&self, includes_absent: bool) -> RecordFields {
        let keys = [
            (&self.address_road, RecordFields::ADDRESS_ROAD),
            (&self.address_jibun, RecordFields::ADDRESS_JIBUN),
            (&self.sido_name, RecordFields::PROVINCE),
            (&self.lat, RecordFields::POSITION),
            (&self.lon, RecordFields::POSITION),
            (&self.lcls1, RecordFields::LCLS1),
            (&self.lcls2, RecordFields::LCLS2),
            (&self.lcls3, RecordFields::LCLS3),
            (&self.tel, RecordFields::TEL),
            (&self.homepage, RecordFields::HOMEPAGE),
            (&self.image_url, RecordFields::IMAGE_URL),
            (&self.cpyrht_div_cd, RecordFields::IMAGE_LICENCE),
            (&self.overview, RecordFields::OVERVIEW),
            (&self.business_hours, RecordFields::BUSINESS_HOURS),
            (&self.closed_days, RecordFields::CLOSED_DAYS),
            (&self.reservation_url, RecordFields::RESERVATION_URL),
            (&self.parking, RecordFields::PARKING),
            (&self.posbl_fclty_cl, RecordFields::NEARBY_FACILITIES),
            (&self.sbrs_cl, RecordFields::AMENITIES),
            (&self.resve_cl, RecordFields::RESERVATION_METHODS),
            (&self.modified_at, RecordFields::MODIFIED_AT),
        ];
        keys.into_iter().filter(|(text, _)| text.is_present || includes_absent).map(|(_, field)| field).collect()
    }

    /// Returns the record without its position. The id stays exactly as sent. [`limits::check_record`] checks lengths.
    fn build_record(&self, declared_sources: &[Source]) -> Result<Record, Vec<Violation>> {
        let mut violations = Vec::new();
        let source = collect_violation(&mut violations, self.parse_source(declared_sources));
        let id = collect_violation(&mut violations, self.parse_id());
        let name = collect_violation(&mut violations, self.name.to_clean_string().ok_or(Violation::MissingName));
        let modified_at = collect_violation(&mut violations, self.parse_modified_at());
        let (Some(source), Some(id), Some(name), Some(modified_at)) = (source, id, name, modified_at) else {
            return Err(violations);
        };
        let mut record = Record {
            address_road: self.address_road.to_clean_string(),
            address_jibun: self.address_jibun.to_clean_string(),
            sido_name: self.sido_name.to_clean_string(),
            lcls1: self.lcls1.to_clean_string(),
            lcls2: self.lcls2.to_clean_string(),
            lcls3: self.lcls3.to_clean_string(),
            tel: self.tel.to_clean_string(),
            status: self.status,
            modified_at,
            ..Record::new(source, id, name)
        };
        record.edit_details(|details| {
            details.homepage = self.homepage.to_clean_string();
            details.reservation_url = self.reservation_url.to_clean_string();
            details.image_url = self.image_url.to_clean_string();
            details.image_licence = self.cpyrht_div_cd.to_clean_string();
            details.overview = self.overview.to_clean_string();
            details.business_hours = self.business_hours.to_clean_string();
            details.closed_days = self.closed_days.to_clean_string();
            details.data_base_date = self.data_base_date;
            details.parking = self.parking.to_clean_string();
            details.amenities = self.sbrs_cl.to_clean_string();
            details.nearby_facilities = self.posbl_fclty_cl.to_clean_string();
            details.reservation_methods = self.resve_cl.to_clean_string();
        });
        Ok(record)
    }

    fn parse_source(&self, declared_sources: &[Source]) -> Result<Source, Violation> {
        let name = self.source.as_str().ok_or(Violation::MissingSource)?;
        let source =
            name.parse().ok().filter(|source: &Source| source.is_built_in() || declared_sources.contains(source));
        source.ok_or_else(|| Violation::UnknownSource(name.chars().take(60).collect()))
    }

    fn parse_id(&self) -> Result<&str, Violation> {
        let id = self.source_id.as_str().filter(|id| !id.trim().is_empty()).ok_or(Violation::MissingId)?;
        if id.chars().count() > limits::MAX_ID_CHARS { Err(Violation::IdTooLong) } else { Ok(id) }
    }

    fn parse_modified_at(&self) -> Result<Option<chrono::NaiveDateTime>, Violation> {
        let Some(text) = self.modified_at.to_clean_string() else { return Ok(None) };
        dates::parse_timestamp(&text).map(Some).map_err(|error| Violation::InvalidTimestamp(error.to_string()))
    }
}

fn collect_violation<T>(violations: &mut Vec<Violation>, result: Result<T, Violation>) -> Option<T> {
    result.map_err(|violation| violations.push(violation)).ok()
}

impl Text<'_> {
    fn as_str(&self) -> Option<&str> {
        self.value.as_deref()
    }

    fn to_clean_string(&self) -> Option<String> {
        clean_text(self.as_str()?).map(Cow::into_owned)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor).map(|value| Text { value, is_present: true })
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Option<Cow<'de, str>>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Some(Cow::Borrowed(text)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(text.to_owned().into()))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Some(number.to_string().into()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Some(number.to_string().into()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Some(number.to_string().into()))
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Some(flag.to_string().into()))
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}
