//! A layout maps the columns of a table to record fields. Built-in and user-written layouts use one TOML format.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use place_domain::versioning::RecordFields;
use place_domain::{PlaceType, Source, clean_text};
use serde::Deserialize;

use crate::coordinates::Crs;

/// How one kind of file maps to records; `docs/adding-a-source.md` describes the keys.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub(super) source: Option<Source>,
    /// Sources that publish the same layout, chosen with `--source`.
    #[serde(default)]
    pub(super) other_sources: Vec<Source>,
    /// Header names whose empty cells clear no stored value.
    #[serde(default)]
    pub(super) fallback_names: Vec<String>,
    pub(super) precedence: Option<u16>,
    #[serde(default)]
    recognized_by: Vec<Column>,
    #[serde(default)]
    pub(super) crs: Crs,
    pub(super) place_type: Option<PlaceType>,
    pub(super) columns: BTreeMap<Column, HeaderNames>,
    #[serde(default)]
    pub(super) types: BTreeMap<PlaceType, Vec<String>>,
    #[serde(default)]
    pub(super) status: StatusValues,
    #[serde(default)]
    pub(super) scope: Scope,
    #[serde(default)]
    pub(super) registers: BTreeMap<Source, Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    Id,
    Authority,
    Register,
    Name,
    AddressRoad,
    AddressJibun,
    Province,
    #[serde(alias = "y")]
    Lat,
    #[serde(alias = "x")]
    Lon,
    Lcls1,
    Lcls2,
    Lcls3,
    Type,
    Tel,
    TelParts,
    Homepage,
    ReservationUrl,
    ImageUrl,
    ImageLicence,
    Overview,
    BusinessHours,
    ClosedDays,
    DataBaseDate,
    Parking,
    Amenities,
    NearbyFacilities,
    ReservationMethods,
    PetAdmission,
    Status,
    Listing,
    ModifiedAt,
    PermittedOn,
    ClosedOn,
}

pub const COLUMN_COUNT: usize = Column::ClosedOn as usize + 1;

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a column name or a list of them")]
pub enum HeaderNames {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StatusValues {
    pub open: Vec<String>,
    pub suspended: Vec<String>,
    pub closed: Vec<String>,
    pub withdrawn: Vec<String>,
}

/// A row filter on the `lcls2` column, or on `lcls1` if `lcls2` is empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    pub only: Vec<String>,
    pub except: Vec<String>,
}

pub static BUILT_IN_LAYOUTS: LazyLock<[Layout; 7]> = LazyLock::new(|| {
    [
        include_str!("../../layouts/licence.toml"),
        include_str!("../../layouts/culture.toml"),
        include_str!("../../layouts/gocamping.toml"),
        include_str!("../../layouts/tour_api.toml"),
        include_str!("../../layouts/pet_tour_list.toml"),
        include_str!("../../layouts/kto_campsites.toml"),
        include_str!("../../layouts/jeonju_restaurants.toml"),
    ]
    .map(|text| Layout::from_toml(text).expect("built-in layouts are tested"))
});

impl Layout {
    /// Parses TOML. The error names the invalid key.
    pub fn from_toml(text: &str) -> Result<Self, String> {
        let layout: Self = toml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
        let has_column = |column| layout.columns.contains_key(&column);
        if layout.source.is_none() && layout.registers.is_empty() {
            return Err("source is missing".to_owned());
        }
        if !has_column(Column::Name) {
            return Err("columns.name is missing".to_owned());
        }
        if !has_column(Column::Id) && !has_column(Column::AddressRoad) && !has_column(Column::AddressJibun) {
            return Err("columns.id is missing, and there is no address column to make an id from".to_owned());
        }
        if has_column(Column::Lat) != has_column(Column::Lon) {
            return Err("columns.lat and columns.lon must be set together".to_owned());
        }
        Ok(layout)
    }

    pub fn get_source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    /// Returns the fields of a record that `column` supplies.
    pub(super) fn get_fields(&self, column: Column) -> RecordFields {
        let unless_mapped =
            |other: Column, fields| if self.columns.contains_key(&other) { RecordFields::empty() } else { fields };
        // Category codes replace a type that another layout of the source has set.
        let category = unless_mapped(Column::Type, RecordFields::CATEGORY);
        match column {
            Column::Id | Column::Authority | Column::Register | Column::Listing => RecordFields::empty(),
            Column::Name => RecordFields::NAME,
            Column::AddressRoad => RecordFields::ADDRESS_ROAD,
            Column::AddressJibun => RecordFields::ADDRESS_JIBUN,
            Column::Province => RecordFields::PROVINCE,
            Column::Lat | Column::Lon => RecordFields::POSITION,
            Column::Lcls1 => RecordFields::LCLS1 | category,
            Column::Lcls2 => RecordFields::LCLS2 | category,
            Column::Lcls3 => RecordFields::LCLS3 | category,
            Column::Type => RecordFields::CATEGORY,
            Column::Tel | Column::TelParts => RecordFields::TEL,
            Column::Homepage => RecordFields::HOMEPAGE,
            Column::ReservationUrl => RecordFields::RESERVATION_URL,
            Column::ImageUrl => RecordFields::IMAGE_URL,
            Column::ImageLicence => RecordFields::IMAGE_LICENCE,
            Column::Overview => RecordFields::OVERVIEW,
            Column::BusinessHours => RecordFields::BUSINESS_HOURS,
            Column::ClosedDays => RecordFields::CLOSED_DAYS,
            Column::DataBaseDate => RecordFields::DATA_BASE_DATE,
            Column::Parking => RecordFields::PARKING,
            Column::Amenities => RecordFields::AMENITIES,
            Column::NearbyFacilities => RecordFields::NEARBY_FACILITIES,
            Column::ReservationMethods => RecordFields::RESERVATION_METHODS,
            Column::PetAdmission => RecordFields::PET_ADMISSION,
            Column::Status => RecordFields::STATUS,
            Column::ModifiedAt => RecordFields::MODIFIED_AT,
            Column::PermittedOn => RecordFields::PERMITTED_ON,
            Column::ClosedOn => RecordFields::CLOSED_ON | unless_mapped(Column::Status, RecordFields::STATUS),
        }
    }

    /// Returns the columns that a header must have to match this layout.
    pub(super) fn get_required_columns(&self) -> Vec<Column> {
        let has_column = |column: &Column| self.columns.contains_key(column);
        let mut columns = self.recognized_by.clone();
        if !has_column(&Column::Id) {
            // Ids are made of the name and the first of these addresses, so they would change without its column.
            columns.extend([Column::AddressJibun, Column::AddressRoad].into_iter().find(has_column));
            columns.push(Column::Name);
        } else if columns.is_empty() {
            columns.extend([Column::Id, Column::Name]);
        }
        columns
    }
}

impl HeaderNames {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// Returns the comparison key of the header `name`, which ignores spacing, punctuation, width and letter case.
pub fn normalize_header(name: &str) -> String {
    place_domain::name_key(name)
}

/// Formats the error for a `header` that matches no layout. Suggests a mapping if `user_layout` is `None`.
pub fn format_unknown_header_error(header: &[String], user_layout: Option<&Layout>) -> String {
    let names: Vec<String> = header
        .iter()
        .filter_map(|name| clean_text(name))
        .take(100)
        .map(|name| name.chars().take(60).collect())
        .collect();
    let found = format!("the columns found are {names:?}");
    if let Some(layout) = user_layout {
        let required_names: Vec<_> = layout
            .get_required_columns()
            .iter()
            .filter_map(|column| layout.columns.get(column))
            .map(HeaderNames::as_slice)
            .collect();
        return format!("the mapping needs the columns {required_names:?}, but {found}");
    }
    let hints: [(&str, &[&str]); 7] = [
        ("id", &["관리번호", "업소번호", "id", "코드"]),
        ("name", &["업소명", "시설명", "상호", "명칭", "name", "명"]),
        ("address_road", &["도로명주소", "도로명", "주소", "addr"]),
        ("address_jibun", &["지번주소", "지번"]),
        ("lat", &["위도", "lat"]),
        ("lon", &["경도", "lon", "lng"]),
        ("tel", &["전화", "연락처", "tel", "phone"]),
    ];
    let lines = hints.map(|(column, words)| {
        // 제공기관코드, 건물관리번호 and the like identify a publisher, an area or a building, not a row.
        let is_match = |key: String, word: &str| match column {
            "id" => key == word || (word.ends_with("번호") && key.ends_with(word) && !key.starts_with("건물")),
            "address_road" if key.contains("지번") => false,
            _ => key.contains(word) && !key.ends_with("코드"),
        };
        match words.iter().find_map(|word| names.iter().find(|name| is_match(normalize_header(name), word))) {
            Some(name) => format!("{column} = {}\n", toml::Value::from(name.as_str())),
            None => format!("# {column} = \"\"\n"),
        }
    });
    format!(
        "no known layout fits; {found}. Save this as a .toml file, correct it, and pass it with --source:\n\n\
         source = \"MY_LIST\"\nplace_type = \"ETC\"\n\n[columns]\n{}",
        lines.concat()
    )
}
