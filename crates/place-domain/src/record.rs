use std::borrow::Cow;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use crate::normalize::address::parse_record_addresses;
use crate::normalize::text::normalize_nfkc;
use crate::{Address, BusinessStatus, Category, Position, RecordKey, Source};

/// One source's data on one place, unnormalized. Values are normalized when a place is derived.
///
/// ```
/// use place_domain::{Position, PositionOrigin, Record, Source};
/// let mut record = Record {
///     address_road: Some("서울 성북구 느티로 5".into()),
///     position: Position::new(37.6, 127.02, PositionOrigin::Original),
///     ..Record::new(Source::CULTURE_CSV, "c-1", "노을동물병원")
/// };
/// record.edit_details(|details| details.closed_days = Some("일요일".into()));
/// assert_eq!(record.key.to_string(), "CULTURE_CSV c-1");
/// assert_eq!(record.get_details().closed_days.as_deref(), Some("일요일"));
/// ```
#[cfg_attr(feature = "serde", serde_with::skip_serializing_none)]
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub struct Record {
    /// The source and the source's own id.
    pub key: RecordKey,
    /// The name of the business or site.
    pub name: String,
    /// Whether the source no longer lists the record. This does not mean that the business closed.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub withdrawn: bool,
    /// Whether the whole source was withdrawn as a mistake, so the record is not evidence. Implies `withdrawn`.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub retracted: bool,
    /// The road address (도로명주소).
    #[cfg_attr(feature = "serde", serde(rename = "road"))]
    pub address_road: Option<String>,
    /// The lot address (지번주소).
    #[cfg_attr(feature = "serde", serde(rename = "lot"))]
    pub address_jibun: Option<String>,
    /// The province, for addresses that omit it.
    pub sido_name: Option<String>,
    /// The position that the source publishes.
    #[cfg_attr(feature = "serde", serde(rename = "at"))]
    pub position: Option<Position>,
    /// The source's level 1 (broadest) category.
    pub lcls1: Option<String>,
    /// The source's level 2 category.
    pub lcls2: Option<String>,
    /// The source's level 3 (narrowest) category.
    pub lcls3: Option<String>,
    /// Text that contains the phone numbers.
    pub tel: Option<String>,
    /// [`BusinessStatus::Unknown`] is a suspension; `None` means that the source only lists the place.
    pub status: Option<BusinessStatus>,
    /// The source's own timestamp, in Seoul time.
    pub modified_at: Option<NaiveDateTime>,
    /// The date on which the licence was issued.
    pub permitted_on: Option<NaiveDate>,
    /// The date on which the business closed.
    pub closed_on: Option<NaiveDate>,
    /// The descriptive fields. Boxed because licences, which are most of the records, have none.
    pub details: Option<Box<Details>>,
}

/// The descriptive part of a [`Record`].
#[cfg_attr(feature = "serde", serde_with::skip_serializing_none)]
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub struct Details {
    /// Text that contains the URL of the website.
    pub homepage: Option<String>,
    /// Text that contains the URL of the booking page.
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
    /// The date as of which the source states its data.
    pub data_base_date: Option<NaiveDate>,
    /// Whether parking is available, as free text.
    pub parking: Option<String>,
    /// The facilities on site, separated by `,` or `/`.
    pub amenities: Option<String>,
    /// The facilities nearby, separated by `,` or `/`.
    pub nearby_facilities: Option<String>,
    /// The ways to book, separated by `,` or `/`.
    pub reservation_methods: Option<String>,
    /// The source's conditions for bringing a pet.
    pub pet_admission: Option<String>,
    /// Overrides the category codes.
    pub category: Option<Category>,
    /// Overrides [`Source::get_precedence`], for a source that a user declares.
    pub precedence: Option<u16>,
    /// Looked up from the address, for a record without a position.
    pub geocoded: Option<Position>,
    /// Set on a placeholder record built from an adopted registry's merged row, until the source sends the record.
    #[cfg_attr(feature = "serde", serde(rename = "inherited"))]
    pub is_legacy: Option<bool>,
}

static EMPTY_DETAILS: Details = Details {
    homepage: None,
    reservation_url: None,
    image_url: None,
    image_licence: None,
    overview: None,
    business_hours: None,
    closed_days: None,
    data_base_date: None,
    parking: None,
    amenities: None,
    nearby_facilities: None,
    reservation_methods: None,
    pet_admission: None,
    category: None,
    precedence: None,
    geocoded: None,
    is_legacy: None,
};

impl Record {
    /// Returns a listed record with no optional field set.
    pub fn new(source: Source, id: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            key: RecordKey { source, id: id.into() },
            name: name.into(),
            withdrawn: false,
            retracted: false,
            address_road: None,
            address_jibun: None,
            sido_name: None,
            position: None,
            lcls1: None,
            lcls2: None,
            lcls3: None,
            tel: None,
            status: None,
            modified_at: None,
            permitted_on: None,
            closed_on: None,
            details: None,
        }
    }

    /// Returns the details, which are all `None` if the record has none.
    pub fn get_details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&EMPTY_DETAILS)
    }

    /// Applies `edit` to the details. Stores `None` if the result is empty, so that equal records compare equal.
    pub fn edit_details(&mut self, edit: impl FnOnce(&mut Details)) {
        let mut details = self.details.take().map(|details| *details).unwrap_or_default();
        edit(&mut details);
        self.details = (details != EMPTY_DETAILS).then(|| Box::new(details));
    }

    /// Returns `position`, or else the geocoded position.
    pub fn get_effective_position(&self) -> Option<Position> {
        self.position.or(self.get_details().geocoded)
    }

    /// Returns the source timestamp: `modified_at`, or else the start of `data_base_date`.
    pub fn get_source_timestamp(&self) -> Option<NaiveDateTime> {
        let details = self.get_details();
        // A placeholder record has the merged row's date, which must not make the source's own record look older.
        self.modified_at
            .or_else(|| Some(details.data_base_date.filter(|_| details.is_legacy.is_none())?.and_time(NaiveTime::MIN)))
    }

    /// Returns the code of the record's district, which is the same before and after a renaming or split.
    pub fn get_canonical_district_code(&self) -> Option<u32> {
        self.parse_addresses(&self.normalize_addresses()).iter().flatten().next()?.get_canonical_district_code()
    }

    /// Returns the road and the lot address in NFKC.
    pub(crate) fn normalize_addresses(&self) -> [Option<Cow<'_, str>>; 2] {
        [&self.address_road, &self.address_jibun].map(|text| text.as_deref().map(normalize_nfkc))
    }

    /// Parses `texts`, which are the result of [`Self::normalize_addresses`].
    pub(crate) fn parse_addresses<'a>(&self, texts: &'a [Option<Cow<'_, str>>; 2]) -> [Option<Address<'a>>; 2] {
        let texts = texts.each_ref().map(Option::as_deref);
        parse_record_addresses(texts, self.sido_name.as_deref(), self.position, self.tel.as_deref())
    }

    /// Returns whether the source states that the business has closed.
    pub fn is_closed(&self) -> bool {
        self.status == Some(BusinessStatus::Closed)
    }

    /// Returns whether the record is neither withdrawn nor closed.
    pub fn is_listed_and_open(&self) -> bool {
        !self.withdrawn && !self.is_closed()
    }
}
