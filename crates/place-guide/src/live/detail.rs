use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDateTime, Utc};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use place_domain::{Position, PositionOrigin, convert_utc_to_kst, extract_image_url};
use place_ports::StoredPlace;
use serde::Serialize;
use utoipa::ToSchema;

use super::TourItem;
use super::text::convert_html_to_text;

type IntroBlock = BTreeMap<&'static str, Option<String>>;

/// Only the block of its type is ever filled.
#[derive(Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Poi {
    pub content_id: String,
    /// 0 for a place that is answered from the registry.
    pub content_type_id: Option<u32>,
    pub type_label: &'static str,
    pub title: Option<String>,
    pub address: Option<String>,
    pub tel: Option<String>,
    pub lat: Option<f64>,
    pub lng: Option<f64>,
    pub image_url: Option<String>,
    pub overview: Option<String>,
    pub map_search_url: Option<String>,
    /// Always null.
    pub catchphrase: Option<String>,
    /// Always null.
    pub benefit: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub sight: Option<IntroBlock>,
    #[schema(value_type = Option<Object>)]
    pub culture: Option<IntroBlock>,
    #[schema(value_type = Option<Object>)]
    pub leports: Option<IntroBlock>,
    #[schema(value_type = Option<Object>)]
    pub food: Option<IntroBlock>,
    #[schema(value_type = Option<Object>)]
    pub stay: Option<IntroBlock>,
    /// When TourAPI gave it, in Seoul time.
    #[schema(value_type = Option<String>)]
    pub fetched_at: Option<NaiveDateTime>,
}

impl Poi {
    pub(super) fn from_item(id: &str, common: &TourItem, now: DateTime<Utc>) -> Self {
        let get_field = |key: &str| common.get(key).map(String::as_str);
        let content_type_id = get_field("contenttypeid").and_then(|number| number.trim().parse().ok());
        let point = get_field("mapy")
            .zip(get_field("mapx"))
            .and_then(|(lat, lon)| Position::parse(lat, lon, PositionOrigin::Original));
        Self {
            content_id: id.to_owned(),
            content_type_id,
            type_label: get_type_label(content_type_id.unwrap_or_default()),
            title: get_field("title").and_then(convert_html_to_text),
            address: get_field("addr1").and_then(convert_html_to_text),
            tel: get_field("tel").and_then(convert_html_to_text),
            lat: point.map(|point| point.lat()),
            lng: point.map(|point| point.lon()),
            image_url: get_field("firstimage").and_then(extract_image_url),
            overview: get_field("overview").and_then(convert_html_to_text),
            fetched_at: Some(convert_utc_to_kst(now)),
            ..Self::default()
        }
    }

    pub(super) fn add_block(&mut self, intro: &TourItem) {
        let (block, fields): (_, &[(&str, &str)]) = match self.content_type_id {
            Some(12) => (&mut self.sight, &[("useTime", "usetime"), ("restDate", "restdate"), ("parking", "parking")]),
            Some(14) => (
                &mut self.culture,
                &[
                    ("useTime", "usetimeculture"),
                    ("restDate", "restdateculture"),
                    ("fee", "usefee"),
                    ("parking", "parkingculture"),
                ],
            ),
            Some(28) => (
                &mut self.leports,
                &[
                    ("useTime", "usetimeleports"),
                    ("restDate", "restdateleports"),
                    ("fee", "usefeeleports"),
                    ("parking", "parkingleports"),
                ],
            ),
            Some(39) => (
                &mut self.food,
                &[
                    ("openTime", "opentimefood"),
                    ("restDate", "restdatefood"),
                    ("signatureMenu", "firstmenu"),
                    ("menus", "treatmenu"),
                ],
            ),
            Some(32) => (
                &mut self.stay,
                &[
                    ("checkIn", "checkintime"),
                    ("checkOut", "checkouttime"),
                    ("roomCount", "roomcount"),
                    ("reservation", "reservationlodging"),
                ],
            ),
            _ => return,
        };
        *block = Some(
            fields
                .iter()
                .map(|(output_key, source_key)| {
                    (*output_key, intro.get(*source_key).and_then(|text| convert_html_to_text(text)))
                })
                .collect(),
        );
    }

    pub(super) fn has_block(&self) -> bool {
        [&self.sight, &self.culture, &self.leports, &self.food, &self.stay].iter().any(|block| block.is_some())
    }

    pub(super) fn from_place(StoredPlace { id, place, .. }: &StoredPlace) -> Self {
        let district = place.get_address().and_then(|address| address.split_whitespace().nth(1)).unwrap_or_default();
        let search = format!("{district} {}", place.name);
        Self {
            content_id: id.to_string(),
            content_type_id: Some(0),
            type_label: place.place_type.get_label(),
            title: Some(place.name.clone()),
            address: place.get_address().map(str::to_owned),
            tel: place.tel.clone(),
            lat: Some(place.position.lat()),
            lng: Some(place.position.lon()),
            image_url: place.image_url.clone(),
            overview: place.overview.as_deref().and_then(convert_html_to_text),
            map_search_url: Some(format!(
                "https://map.naver.com/p/search/{}",
                utf8_percent_encode(search.trim(), NON_ALPHANUMERIC)
            )),
            ..Self::default()
        }
    }
}

fn get_type_label(content_type: u32) -> &'static str {
    match content_type {
        12 => "관광지",
        14 => "문화시설",
        15 => "축제공연행사",
        25 => "여행코스",
        28 => "레포츠",
        32 => "숙박",
        38 => "쇼핑",
        39 => "음식점",
        _ => "기타",
    }
}
