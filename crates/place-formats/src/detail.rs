//! A place as the detail endpoint, exports and feeds show it.

use std::borrow::Cow::{self, Borrowed, Owned};

use chrono::NaiveDate;
use place_domain::{
    BusinessStatus, Code, Facilities, Facility, Place, PlaceId, PlaceType, PositionOrigin, Source, StatusReason,
};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// A JSON number with seven decimals.
#[derive(Clone, Copy, Debug, ToSchema)]
pub struct Degrees(pub f64);

impl std::fmt::Display for Degrees {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let fixed = (self.0 * 1e7).round() as u64;
        write!(f, "{}.{:07}", fixed / 10_000_000, fixed % 10_000_000)
    }
}

impl Serialize for Degrees {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.to_string()).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceLabel<'a> {
    pub source: &'a str,
    pub source_label: &'a str,
}

impl<'a> From<&'a Source> for SourceLabel<'a> {
    fn from(source: &'a Source) -> Self {
        Self { source: source.get_name(), source_label: source.get_label() }
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlaceDetail<'a> {
    #[schema(value_type = uuid::Uuid)]
    pub place_id: PlaceId,
    pub name: &'a str,
    /// `PARK`, `CAMPING`, `CAFE`, `STAY`, `CULTURE`, `LEISURE`, `RESTAURANT`, `VET` or `ETC`.
    #[schema(value_type = String)]
    pub place_type: PlaceType,
    /// The road address, or else the lot address.
    pub address: Option<&'a str>,
    pub lat: Degrees,
    pub lon: Degrees,
    pub tel: Option<&'a str>,
    /// A source, or `MANUAL`. Null exactly when `tel` is.
    pub tel_source: Option<&'a str>,
    pub homepage: Option<&'a str>,
    pub reservation_url: Option<&'a str>,
    pub image_url: Option<&'a str>,
    pub overview: Option<&'a str>,
    pub business_hours: Option<&'a str>,
    pub closed_days: Option<&'a str>,
    /// Of `PARKING`, `WALKING_TRAIL`, `PLAYGROUND` and `RESERVATION`.
    #[schema(value_type = Vec<String>)]
    pub facilities: Facilities,
    pub supply_point: bool,
    /// `ACTIVE`, `CLOSED` or `UNKNOWN`.
    #[schema(value_type = String)]
    pub status: BusinessStatus,
    pub sources: Vec<SourceLabel<'a>>,
    pub data_base_date: Option<NaiveDate>,
    /// The evidence for `status`.
    #[serde(serialize_with = "serialize_display")]
    #[schema(value_type = String)]
    pub status_reason: &'a StatusReason,
    pub name_alias: &'a [String],
    pub address_road: Option<&'a str>,
    pub address_jibun: Option<&'a str>,
    pub sido_code: Option<String>,
    pub sigungu_name: Option<&'a str>,
    pub sigungu_code: Option<String>,
    #[schema(value_type = String)]
    pub coord_source: PositionOrigin,
    /// The terms of `imageUrl`, such as `Type1` of 공공누리.
    pub image_licence: Option<&'a str>,
    /// Set for restaurants and cafés that seat guests.
    pub cuisine: Option<&'static str>,
}

impl<'a> PlaceDetail<'a> {
    pub fn new(place_id: PlaceId, place: &'a Place) -> Self {
        Self {
            place_id,
            name: &place.name,
            place_type: place.place_type,
            address: place.get_address(),
            lat: Degrees(place.position.lat()),
            lon: Degrees(place.position.lon()),
            tel: place.tel.as_deref(),
            tel_source: place.tel.as_ref().map(|_| place.tel_source.as_ref().map_or("MANUAL", Source::get_name)),
            homepage: place.homepage.as_deref(),
            reservation_url: place.reservation_url.as_deref(),
            image_url: place.image_url.as_deref(),
            overview: place.overview.as_deref(),
            business_hours: place.business_hours.as_deref(),
            closed_days: place.closed_days.as_deref(),
            facilities: place.facilities,
            supply_point: place.supply_point,
            status: place.status,
            sources: place.sources.iter().map(SourceLabel::from).collect(),
            data_base_date: place.data_base_date,
            status_reason: &place.status_reason,
            name_alias: &place.aliases,
            address_road: place.address_road.as_deref(),
            address_jibun: place.address_jibun.as_deref(),
            sido_code: place.sido.map(|sido| sido.code().to_string()),
            sigungu_name: place.district_name.as_deref(),
            sigungu_code: place.district_code.map(|code| code.to_string()),
            coord_source: place.position.origin,
            image_licence: place.image_licence.as_deref(),
            cuisine: place.cuisine.map(place_domain::Cuisine::code),
        }
    }

    /// Returns the column names of tabular formats, in the order of [`Self::to_cells`].
    pub fn get_column_names() -> [&'static str; COLUMN_COUNT] {
        COLUMNS.map(|(name, _)| name)
    }

    /// Returns the fields as text. Lists are joined with `|`.
    pub fn to_cells(&self) -> [Option<Cow<'_, str>>; COLUMN_COUNT] {
        COLUMNS.map(|(_, get_cell)| get_cell(self))
    }
}

fn serialize_display<S: Serializer>(value: &impl std::fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

type CellGetter = for<'a> fn(&'a PlaceDetail<'a>) -> Option<Cow<'a, str>>;

const COLUMN_COUNT: usize = 29;

/// The columns of the CSV, XML and MySQL formats.
const COLUMNS: [(&str, CellGetter); COLUMN_COUNT] = [
    ("place_id", |place| Some(Owned(place.place_id.to_string()))),
    ("name", |place| Some(Borrowed(place.name))),
    ("place_type", |place| Some(Borrowed(place.place_type.code()))),
    ("address", |place| place.address.map(Borrowed)),
    ("lat", |place| Some(Owned(place.lat.to_string()))),
    ("lon", |place| Some(Owned(place.lon.to_string()))),
    ("tel", |place| place.tel.map(Borrowed)),
    ("tel_source", |place| place.tel_source.map(Borrowed)),
    ("homepage", |place| place.homepage.map(Borrowed)),
    ("reservation_url", |place| place.reservation_url.map(Borrowed)),
    ("image_url", |place| place.image_url.map(Borrowed)),
    ("overview", |place| place.overview.map(Borrowed)),
    ("business_hours", |place| place.business_hours.map(Borrowed)),
    ("closed_days", |place| place.closed_days.map(Borrowed)),
    ("facilities", |place| Some(join_items(place.facilities.iter().map(Facility::code)))),
    ("supply_point", |place| Some(Borrowed(if place.supply_point { "true" } else { "false" }))),
    ("status", |place| Some(Borrowed(place.status.code()))),
    ("sources", |place| Some(join_items(place.sources.iter().map(|label| label.source)))),
    ("data_base_date", |place| place.data_base_date.map(|date| Owned(date.to_string()))),
    ("status_reason", |place| Some(Owned(place.status_reason.to_string()))),
    ("name_alias", |place| Some(join_items(place.name_alias.iter().map(String::as_str)))),
    ("address_road", |place| place.address_road.map(Borrowed)),
    ("address_jibun", |place| place.address_jibun.map(Borrowed)),
    ("sido_code", |place| place.sido_code.as_deref().map(Borrowed)),
    ("sigungu_name", |place| place.sigungu_name.map(Borrowed)),
    ("sigungu_code", |place| place.sigungu_code.as_deref().map(Borrowed)),
    ("coord_source", |place| Some(Borrowed(place.coord_source.code()))),
    ("image_licence", |place| place.image_licence.map(Borrowed)),
    ("cuisine", |place| place.cuisine.map(Borrowed)),
];

fn join_items<'a>(items: impl Iterator<Item = &'a str>) -> Cow<'a, str> {
    Owned(items.collect::<Vec<_>>().join("|"))
}
