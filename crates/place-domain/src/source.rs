use compact_str::CompactString;

use crate::PlaceType;

/// A dataset that publishes places. The set is open; names that start with `MOIS_` are licence registers.
///
/// Sources sort by precedence, then by name.
///
/// ```
/// use place_domain::Source;
/// let custom_source: Source = "CITY_PARKS".parse()?;
/// assert!(Source::PET_TOUR < custom_source);
/// assert!("city parks".parse::<Source>().is_err());
/// # Ok::<(), place_domain::InvalidSource>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "CompactString", into = "CompactString"))]
pub struct Source {
    name: CompactString,
    /// Index into `BUILT_IN_SOURCES`, or `u8::MAX` for a source that is not built in.
    rank: u8,
}

/// The error for a string that is not a valid source name.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a source name: use 2 to 32 capital letters, digits and underscores")]
pub struct InvalidSource(String);

struct BuiltInSource {
    name: &'static str,
    label: &'static str,
    /// Set for sources that list one type only.
    place_type: Option<PlaceType>,
}

const fn define_source(name: &'static str, label: &'static str, place_type: Option<PlaceType>) -> BuiltInSource {
    BuiltInSource { name, label, place_type }
}

const BUILT_IN_SOURCES: [BuiltInSource; 12] = [
    define_source("PET_TOUR", "한국관광공사", None),
    define_source("GOCAMPING", "한국관광공사 고캠핑", Some(PlaceType::Camping)),
    define_source("CULTURE_CSV", "문화정보원", None),
    define_source("MOIS_VET", "행정안전부 동물병원 인허가", Some(PlaceType::Vet)),
    define_source("TOUR_API", "한국관광공사 국문 관광정보", None),
    define_source("MOIS_RESTAURANT", "행정안전부 일반음식점 인허가", Some(PlaceType::Restaurant)),
    define_source("MOIS_CAFE", "행정안전부 휴게음식점 인허가", Some(PlaceType::Cafe)),
    define_source("MOIS_BAKERY", "행정안전부 제과점영업 인허가", Some(PlaceType::Cafe)),
    define_source("MOIS_CAMP", "행정안전부 일반야영장업 인허가", Some(PlaceType::Camping)),
    define_source("MOIS_AUTO_CAMP", "행정안전부 자동차야영장업 인허가", Some(PlaceType::Camping)),
    define_source("MOIS_PENSION", "행정안전부 관광펜션업 인허가", Some(PlaceType::Stay)),
    define_source("ADOPTED", "이전 등록부", None),
];

impl Source {
    /// The Korea Tourism Organization's catalogue of pet-friendly places.
    pub const PET_TOUR: Self = Self::from_rank(0);
    /// The Korea Tourism Organization's catalogue of campsites.
    pub const GOCAMPING: Self = Self::from_rank(1);
    /// The Korea Culture Information Service's catalogue of pet-friendly places.
    pub const CULTURE_CSV: Self = Self::from_rank(2);
    /// The licence register of veterinary clinics.
    pub const MOIS_VET: Self = Self::from_rank(3);
    /// The Korea Tourism Organization's general catalogue.
    pub const TOUR_API: Self = Self::from_rank(4);
    /// The licence register of restaurants.
    pub const MOIS_RESTAURANT: Self = Self::from_rank(5);
    /// The licence register of general campsites.
    pub const MOIS_CAMP: Self = Self::from_rank(8);
    /// The licence register of tourist pensions.
    pub const MOIS_PENSION: Self = Self::from_rank(10);
    /// The placeholder source of an adopted place that had no link.
    pub const ADOPTED: Self = Self::from_rank(11);

    const fn from_rank(rank: u8) -> Self {
        Self { name: CompactString::const_new(BUILT_IN_SOURCES[rank as usize].name), rank }
    }

    /// Returns the name, such as `MOIS_VET`.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Returns the publisher's display name, or the source name if the source is not built in.
    pub fn get_label(&self) -> &str {
        self.find_built_in().map_or(&self.name, |source| source.label)
    }

    /// Returns the precedence: 10, 20, … for built-in sources, and one higher number for all others. If two sources
    /// supply a field, the lower number wins.
    pub fn get_precedence(&self) -> u16 {
        (u16::from(self.rank) + 1) * 10
    }

    /// Returns whether this crate defines the source.
    pub fn is_built_in(&self) -> bool {
        self.find_built_in().is_some()
    }

    /// Returns whether the source is a licence register, which is the authority on whether a business is open.
    pub fn is_licence_register(&self) -> bool {
        self.name.starts_with("MOIS_")
    }

    pub(crate) fn get_place_type(&self) -> Option<PlaceType> {
        self.find_built_in()?.place_type
    }

    fn find_built_in(&self) -> Option<&'static BuiltInSource> {
        BUILT_IN_SOURCES.get(usize::from(self.rank))
    }
}

impl std::str::FromStr for Source {
    type Err = InvalidSource;

    fn from_str(name: &str) -> Result<Self, InvalidSource> {
        if let Some(rank) = BUILT_IN_SOURCES.iter().position(|source| source.name == name) {
            return Ok(Self::from_rank(rank as u8));
        }
        let is_allowed = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        if !(2..=32).contains(&name.len()) || !name.bytes().all(is_allowed) {
            return Err(InvalidSource(name.to_owned()));
        }
        Ok(Self { name: name.into(), rank: u8::MAX })
    }
}

impl TryFrom<CompactString> for Source {
    type Error = InvalidSource;

    fn try_from(name: CompactString) -> Result<Self, InvalidSource> {
        name.parse()
    }
}

impl From<Source> for CompactString {
    fn from(source: Source) -> Self {
        source.name
    }
}

impl Ord for Source {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let by_rank = self.rank.cmp(&other.rank);
        if self.is_built_in() { by_rank } else { by_rank.then_with(|| self.name.cmp(&other.name)) }
    }
}

impl PartialOrd for Source {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
