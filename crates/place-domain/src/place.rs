use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;
use chrono::NaiveDate;
use uuid::Uuid;

use crate::{
    BusinessStatus, Code, Cuisine, Facilities, Facility, PlaceType, Position, RecordKey, Sido, Source, StatusReason,
};

/// The permanent id of a place. Of two ids that a registry issued, the smaller is the older.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct PlaceId(
    /// The UUID, which is also the text form of the id.
    pub Uuid,
);

impl PlaceId {
    /// Returns an id that is a hash of `key`, for resolving without a registry that stores issued ids.
    pub fn derived_from(key: &RecordKey) -> Self {
        let seed = xxhash_rust::xxh3::xxh3_64(key.source.get_name().as_bytes());
        let hash = xxhash_rust::xxh3::xxh3_128_with_seed(key.id.as_bytes(), seed);
        Self(uuid::Builder::from_custom_bytes(hash.to_be_bytes()).into_uuid())
    }
}

impl std::fmt::Display for PlaceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// The values of a place, derived from its records and curators' decisions.
///
/// ```
/// use place_domain::{BusinessStatus, PlaceType, Position, PositionOrigin, Record, Source, resolve_places};
/// let resolved = resolve_places([Record {
///     address_road: Some("서울 성북구 느티로 5".into()),
///     position: Position::new(37.6, 127.02, PositionOrigin::Original),
///     tel: Some("555-0106".into()),
///     ..Record::new(Source::MOIS_VET, "v-1", "노을동물병원")
/// }]);
/// let place = &resolved.places[0].values;
/// assert_eq!((place.place_type, place.status), (PlaceType::Vet, BusinessStatus::Active));
/// assert_eq!(place.district_name.as_deref(), Some("성북구"));
/// assert_eq!(place.tel.as_deref(), Some("02-555-0106"));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub struct Place {
    /// The display name.
    pub name: String,
    /// Other names by which a search finds the place.
    pub aliases: Vec<String>,
    /// The type that apps filter by.
    pub place_type: PlaceType,
    /// Whether any record lists it as a shop that sells supplies for a trip.
    pub supply_point: bool,
    /// Set for restaurants and cafés that seat guests.
    pub cuisine: Option<Cuisine>,
    /// The road address (도로명주소).
    pub address_road: Option<String>,
    /// The lot address (지번주소).
    pub address_jibun: Option<String>,
    /// The province.
    pub sido: Option<Sido>,
    /// The name of the district in the address.
    pub district_name: Option<String>,
    /// The five-digit legal-district code, if `district_name` is a known name.
    pub district_code: Option<u32>,
    /// The latitude and longitude.
    pub position: Position,
    /// The phone number.
    pub tel: Option<String>,
    /// The source of `tel`. `None` while `tel` is set means that a curator set the number.
    pub tel_source: Option<Source>,
    /// The URL of the website.
    pub homepage: Option<String>,
    /// The URL of the booking page.
    pub reservation_url: Option<String>,
    /// The URL of the main image.
    pub image_url: Option<String>,
    /// The copyright licence of the image at `image_url`.
    pub image_licence: Option<String>,
    /// The description.
    pub overview: Option<String>,
    /// The opening hours, as free text.
    pub business_hours: Option<String>,
    /// The regular closing days, as free text.
    pub closed_days: Option<String>,
    /// The facilities that the records state.
    pub facilities: Facilities,
    /// Whether the business is operating.
    pub status: BusinessStatus,
    /// The evidence for `status`.
    pub status_reason: StatusReason,
    /// The distinct sources of its records, in precedence order.
    pub sources: Vec<Source>,
    /// The latest reference date of the records that supply its values.
    pub data_base_date: Option<NaiveDate>,
}

/// A field that curators can set.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum PlaceField {
    /// [`Place::name`].
    Name,
    /// [`Place::address_road`].
    AddressRoad,
    /// [`Place::address_jibun`].
    AddressJibun,
    /// [`Place::tel`].
    Tel,
    /// [`Place::homepage`].
    Homepage,
    /// [`Place::reservation_url`].
    ReservationUrl,
    /// [`Place::image_url`].
    ImageUrl,
    /// [`Place::overview`].
    Overview,
    /// [`Place::business_hours`].
    BusinessHours,
    /// [`Place::closed_days`].
    ClosedDays,
    /// [`Place::status`].
    Status,
    /// [`Place::place_type`].
    PlaceType,
    /// [`Place::position`].
    Position,
    /// [`Place::facilities`].
    Facilities,
}

/// The content of a [`PlaceField`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub enum FieldValue {
    /// The value of a text field, or `None` if the field is empty.
    Text(Option<String>),
    /// The value of [`PlaceField::Status`].
    Status(BusinessStatus),
    /// The value of [`PlaceField::PlaceType`].
    PlaceType(PlaceType),
    /// The value of [`PlaceField::Position`].
    Position(Position),
    /// The value of [`PlaceField::Facilities`].
    Facilities(Facilities),
}

impl FieldValue {
    /// Returns the value as display text, or `None` if it is empty.
    pub fn to_text(&self) -> Option<String> {
        match self {
            Self::Text(text) => text.clone(),
            Self::Status(status) => Some(status.to_string()),
            Self::PlaceType(place_type) => Some(place_type.to_string()),
            Self::Position(point) => Some(format!("{:.7},{:.7}", point.lat(), point.lon())),
            Self::Facilities(facilities) => Some(facilities.iter().map(Facility::code).collect::<Vec<_>>().join(","))
                .filter(|text| !text.is_empty()),
        }
    }
}

impl Place {
    /// Returns the road address, or else the lot address.
    pub fn get_address(&self) -> Option<&str> {
        self.address_road.as_deref().or(self.address_jibun.as_deref())
    }

    /// Returns the value of `field`.
    pub fn get_field(&self, field: PlaceField) -> FieldValue {
        let text = |text: &Option<String>| FieldValue::Text(text.clone());
        match field {
            PlaceField::Name => FieldValue::Text(Some(self.name.clone())),
            PlaceField::AddressRoad => text(&self.address_road),
            PlaceField::AddressJibun => text(&self.address_jibun),
            PlaceField::Tel => text(&self.tel),
            PlaceField::Homepage => text(&self.homepage),
            PlaceField::ReservationUrl => text(&self.reservation_url),
            PlaceField::ImageUrl => text(&self.image_url),
            PlaceField::Overview => text(&self.overview),
            PlaceField::BusinessHours => text(&self.business_hours),
            PlaceField::ClosedDays => text(&self.closed_days),
            PlaceField::Status => FieldValue::Status(self.status),
            PlaceField::PlaceType => FieldValue::PlaceType(self.place_type),
            PlaceField::Position => FieldValue::Position(self.position),
            PlaceField::Facilities => FieldValue::Facilities(self.facilities),
        }
    }

    /// Sets `field` to a curator's `value`, and resets what depended on the source's value, such as `tel_source`.
    pub(crate) fn set_field(&mut self, field: PlaceField, value: FieldValue) {
        match (field, value) {
            (PlaceField::Name, FieldValue::Text(Some(name))) => {
                if name != self.name {
                    self.aliases = crate::name_aliases(&name);
                }
                self.name = name;
            }
            (PlaceField::AddressRoad, FieldValue::Text(text)) => self.address_road = text,
            (PlaceField::AddressJibun, FieldValue::Text(text)) => self.address_jibun = text,
            (PlaceField::Tel, FieldValue::Text(text)) => (self.tel, self.tel_source) = (text, None),
            (PlaceField::Homepage, FieldValue::Text(text)) => self.homepage = text,
            (PlaceField::ReservationUrl, FieldValue::Text(text)) => self.reservation_url = text,
            (PlaceField::ImageUrl, FieldValue::Text(text)) if text != self.image_url => {
                (self.image_url, self.image_licence) = (text, None);
            }
            (PlaceField::Overview, FieldValue::Text(text)) => self.overview = text,
            (PlaceField::BusinessHours, FieldValue::Text(text)) => self.business_hours = text,
            (PlaceField::ClosedDays, FieldValue::Text(text)) => self.closed_days = text,
            (_, FieldValue::Status(status)) => (self.status, self.status_reason) = (status, StatusReason::Curator),
            (_, FieldValue::PlaceType(place_type)) => self.place_type = place_type,
            (_, FieldValue::Position(position)) => self.position = position,
            (_, FieldValue::Facilities(facilities)) => self.facilities = facilities,
            (_, FieldValue::Text(_)) => {}
        }
    }
}
