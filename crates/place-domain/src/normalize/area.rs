//! Maps any current or former name or code of an area to the values that its places are stored under.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::LazyLock;

use super::district::list_districts;
use super::sido::Sido;

const JEONNAM_GWANGJU_NAMES: [&str; 2] = ["전남광주통합특별시", "전남광주"];
const JEONNAM_GWANGJU_CODE: u32 = 12;
const FORMER_JEJU_CODE: u32 = 49;
/// 세종 has no districts, but this code in their position.
const SEJONG_DISTRICT_CODE: u32 = 36110;

/// The places of a province or district. A place keeps the district that its address names, which can be a former
/// one, so an area covers all of them.
///
/// A place is in the area if it has one of `provinces`, `district_codes` or `district_names`, and none of
/// `excluded_towns`.
///
/// ```
/// use place_domain::{Area, Sido};
/// assert_eq!("전남광주통합특별시".parse::<Area>().unwrap().provinces, [Sido::Gwangju, Sido::Jeonnam]);
/// assert_eq!("인천 남구".parse::<Area>().unwrap().district_codes, [28170, 28177]);
/// assert!("서울 해운대구".parse::<Area>().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Area {
    /// The provinces that lie entirely in the area.
    pub provinces: Vec<Sido>,
    /// The codes of the current and former districts that overlap the area.
    pub district_codes: Vec<u32>,
    /// For places that have a district's name but no code, as those in an abolished county do.
    pub district_names: Vec<&'static str>,
    /// For a district that lies only partly in the area, its code with each 읍, 면 or 동 that lies outside.
    pub excluded_towns: Vec<(u32, &'static str)>,
}

/// The error for a string that identifies no province or district.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not the name or code of a province or district")]
pub struct UnknownArea(
    /// The trimmed input.
    pub String,
);

/// A current or former district.
struct NamedDistrict {
    code: u32,
    name: &'static str,
    /// Whether addresses with this name get `code`.
    is_coded: bool,
}

/// Territory that passed from one district to another.
struct Succession {
    former_code: u32,
    former_name: &'static str,
    successor_code: u32,
    /// Empty if the territory is not known by its towns.
    towns: Vec<&'static str>,
}

/// One word of an area's name, with the provinces and the district code that it can denote.
struct AreaToken<'a> {
    text: &'a str,
    provinces: Vec<Sido>,
    district_code: Option<u32>,
}

static SUCCESSIONS: LazyLock<Vec<Succession>> = LazyLock::new(|| {
    let parse_row = |cells: Vec<&'static str>| {
        let [former_code, former_name, successor_code, towns] = cells[..] else { return None };
        Some(Succession {
            former_code: former_code.parse().ok()?,
            former_name,
            successor_code: successor_code.parse().ok()?,
            towns: towns.split_whitespace().collect(),
        })
    };
    read_rows(include_str!("../../data/district_successions.csv")).filter_map(parse_row).collect()
});

static NAMED_DISTRICTS: LazyLock<Vec<NamedDistrict>> = LazyLock::new(|| {
    let mut districts: Vec<NamedDistrict> = list_districts()
        .filter_map(|district| Some(NamedDistrict { code: district.code?, name: district.name, is_coded: true }))
        .collect();
    for succession in SUCCESSIONS.iter() {
        if districts.iter().all(|district| district.code != succession.former_code) {
            districts.push(NamedDistrict {
                code: succession.former_code,
                name: succession.former_name,
                is_coded: false,
            });
        }
    }
    districts.sort_unstable_by_key(|district| district.code);
    districts
});

impl FromStr for Area {
    type Err = UnknownArea;

    /// Each word of `text` must be a name or code of the area, or of one that contains it.
    fn from_str(text: &str) -> Result<Self, UnknownArea> {
        let text = text.trim();
        let words: Vec<AreaToken<'_>> = text.split_whitespace().map(AreaToken::parse).collect();
        let Some(first_word) = words.first() else { return Err(UnknownArea(text.to_owned())) };
        let mut provinces = first_word.provinces.clone();
        // On its own, 광주시 is the city in 경기.
        provinces.retain(|province| text != "광주시" && words.iter().all(|word| word.provinces.contains(province)));
        if !provinces.is_empty() {
            return Ok(Self::cover_provinces(provinces));
        }
        let is_selected = |district: &&NamedDistrict| match &words[..] {
            [word] => word.matches_district(district),
            _ => words.iter().all(|word| word.matches_district(district) || district.is_in_any(&word.provinces)),
        };
        let selected: Vec<&NamedDistrict> = NAMED_DISTRICTS.iter().filter(is_selected).collect();
        if selected.is_empty() {
            return Err(UnknownArea(text.to_owned()));
        }
        let mut area = Self::cover_districts(&selected.iter().map(|district| district.code).collect());
        // An address can have the district's name under the wrong province.
        area.district_names.extend(selected.iter().map(|district| district.name).find(|name| *name == text));
        Ok(area)
    }
}

impl Area {
    /// Adds the former districts that joined `provinces` from another province.
    fn cover_provinces(provinces: Vec<Sido>) -> Self {
        let is_inside = |code: u32| find_provinces(code / 1000).iter().any(|province| provinces.contains(province));
        let joined_codes: BTreeSet<u32> = SUCCESSIONS
            .iter()
            .filter(|succession| is_inside(succession.successor_code) && !is_inside(succession.former_code))
            .map(|succession| succession.former_code)
            .collect();
        Self::from_codes(provinces, joined_codes, Vec::new())
    }

    /// Adds the predecessors and successors of the districts in `selected_codes`.
    fn cover_districts(selected_codes: &BTreeSet<u32>) -> Self {
        let mut codes = selected_codes.clone();
        for succession in SUCCESSIONS.iter() {
            if selected_codes.contains(&succession.successor_code) {
                codes.insert(succession.former_code);
            }
            if selected_codes.contains(&succession.former_code) {
                codes.insert(succession.successor_code);
                let parts = NAMED_DISTRICTS.iter().filter(|district| district.has_code(succession.successor_code));
                codes.extend(parts.map(|district| district.code));
            }
        }
        let excluded_towns: Vec<(u32, &'static str)> = codes
            .difference(selected_codes)
            .flat_map(|&code| find_excluded_towns(code, selected_codes).into_iter().map(move |town| (code, town)))
            .collect();
        let provinces = if codes.contains(&SEJONG_DISTRICT_CODE) { vec![Sido::Sejong] } else { Vec::new() };
        Self::from_codes(provinces, codes, excluded_towns)
    }

    fn from_codes(provinces: Vec<Sido>, codes: BTreeSet<u32>, excluded_towns: Vec<(u32, &'static str)>) -> Self {
        let (coded, uncoded): (Vec<&NamedDistrict>, Vec<&NamedDistrict>) = NAMED_DISTRICTS
            .iter()
            .filter(|district| codes.contains(&district.code))
            .partition(|district| district.is_coded);
        Self {
            provinces,
            district_codes: coded.iter().map(|district| district.code).collect(),
            district_names: uncoded.iter().map(|district| district.name).collect(),
            excluded_towns,
        }
    }
}

impl NamedDistrict {
    /// Returns whether `code` is the code of this district or, for a borough, of its city.
    fn has_code(&self, code: u32) -> bool {
        code == self.code || (self.name.contains(' ') && code == self.code / 10 * 10)
    }

    fn is_in_any(&self, provinces: &[Sido]) -> bool {
        find_provinces(self.code / 1000).iter().any(|province| provinces.contains(province))
    }
}

impl<'a> AreaToken<'a> {
    fn parse(text: &'a str) -> Self {
        let (provinces, district_code) = match parse_code(text) {
            Some(SEJONG_DISTRICT_CODE) => (vec![Sido::Sejong], None),
            Some(code) if code.is_multiple_of(1000) => (find_provinces(code / 1000), None),
            Some(code) => (Vec::new(), Some(resolve_code_alias(code))),
            None if JEONNAM_GWANGJU_NAMES.contains(&text) => (find_provinces(JEONNAM_GWANGJU_CODE), None),
            None => (Sido::from_name(text).into_iter().collect(), None),
        };
        Self { text, provinces, district_code }
    }

    fn matches_district(&self, district: &NamedDistrict) -> bool {
        district.name.split(' ').any(|name| name == self.text)
            || self.district_code.is_some_and(|code| district.has_code(code))
    }
}

/// Returns the five-digit form of a legal-district code of 2, 5 or 10 digits. A 읍, 면 or 동 has none.
fn parse_code(text: &str) -> Option<u32> {
    let code: Option<u32> = match text.len() {
        2 => text.parse::<u32>().ok().map(|code| code * 1000),
        5 => text.parse().ok(),
        10 => text.strip_suffix("00000")?.parse().ok(),
        _ => None,
    };
    code.filter(|code| *code >= 10_000)
}

/// Returns the code that the district with `code` has in `districts.csv`.
fn resolve_code_alias(code: u32) -> u32 {
    let text = code.to_string();
    let alias = read_rows(include_str!("../../data/district_code_aliases.csv"))
        .find(|cells| cells.first() == Some(&text.as_str()))
        .and_then(|cells| cells.get(1)?.parse().ok());
    // 강원 and 전북 changed only their first two digits.
    let renumbered = Sido::from_code(&text).map(|province| u32::from(province.code()) * 1000 + code % 1000);
    alias.or(renumbered).unwrap_or(code)
}

fn find_provinces(province_code: u32) -> Vec<Sido> {
    match province_code {
        JEONNAM_GWANGJU_CODE => vec![Sido::Gwangju, Sido::Jeonnam],
        FORMER_JEJU_CODE => vec![Sido::Jeju],
        _ => Sido::from_code(&province_code.to_string()).into_iter().collect(),
    }
}

/// Returns the towns of the district with `code` that it shares with none of the districts in `selected_codes`.
fn find_excluded_towns(code: u32, selected_codes: &BTreeSet<u32>) -> Vec<&'static str> {
    let (shared, others): (Vec<&Succession>, Vec<&Succession>) = SUCCESSIONS
        .iter()
        .filter(|succession| succession.former_code == code || succession.successor_code == code)
        .partition(|succession| {
            selected_codes.contains(&succession.former_code) || selected_codes.contains(&succession.successor_code)
        });
    if shared.is_empty() || shared.iter().any(|succession| succession.towns.is_empty()) {
        return Vec::new();
    }
    let other_towns = others.iter().flat_map(|succession| succession.towns.iter().copied());
    other_towns.filter(|town| shared.iter().all(|succession| !succession.towns.contains(town))).collect()
}

fn read_rows(csv: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    csv.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(',').collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn succession_rows_reference_known_districts() {
        assert_eq!(SUCCESSIONS.len(), read_rows(include_str!("../../data/district_successions.csv")).count());
        for code in SUCCESSIONS.iter().map(|succession| succession.successor_code) {
            assert!(code == SEJONG_DISTRICT_CODE || list_districts().any(|it| it.code == Some(code)), "{code}");
        }
    }

    #[test]
    fn code_alias_parses_to_area_of_its_district() {
        for cells in read_rows(include_str!("../../data/district_code_aliases.csv")) {
            assert_eq!(cells[0].parse::<Area>().unwrap(), cells[1].parse::<Area>().unwrap(), "{}", cells[0]);
        }
    }

    #[test]
    fn district_name_and_code_parse_to_area_containing_district() {
        for district in list_districts() {
            let code = district.code.unwrap();
            let province = Sido::from_code(&code.to_string()).unwrap().get_short_name();
            for text in [code.to_string(), district.name.to_owned(), format!("{province} {}", district.name)] {
                assert!(text.parse::<Area>().unwrap().district_codes.contains(&code), "{text}");
            }
        }
    }
}
