use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::sido::Sido;
use super::text::iter_data_rows;

/// A city, county or borough (시군구).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct District<'a> {
    /// The name. That of a borough includes its city: `고양시 덕양구`.
    pub name: &'a str,
    /// The five-digit legal-district code, or `None` for an unknown name or an abolished city or county.
    pub code: Option<u32>,
    /// The code shared by all districts that were, or will be, one area.
    pub(crate) canonical_code: Option<u32>,
}

struct DistrictEntry {
    district: District<'static>,
    boroughs: Vec<(&'static str, District<'static>)>,
}

static DISTRICTS: LazyLock<FxHashMap<(Sido, &'static str), DistrictEntry>> = LazyLock::new(|| {
    let mut districts: FxHashMap<_, DistrictEntry> = FxHashMap::default();
    for line in include_str!("../../data/districts.csv").lines().filter(|line| !line.starts_with('#')) {
        let mut cells = line.split(',');
        let (code, name) = (cells.next().unwrap_or_default(), cells.next().unwrap_or_default());
        let district =
            District { name, code: code.parse().ok(), canonical_code: cells.next().unwrap_or(code).parse().ok() };
        let Some(sido) = Sido::from_code(code) else { continue };
        if let Some((city, borough)) = name.split_once(' ') {
            districts.entry((sido, city)).and_modify(|city| city.boroughs.push((borough, district)));
        } else {
            districts.insert((sido, name), DistrictEntry { district, boroughs: Vec::new() });
        }
    }
    districts
});

/// A district that a word can denote, with its province.
pub(super) type Candidate = (Sido, District<'static>);

/// The districts by every one-word spelling: `수원시`, `수원`, `장안구`, `수원시장안구`, `수원장안구`, and former names.
/// A spelling has at most one district per province, and current districts come first.
static SPELLINGS: LazyLock<FxHashMap<String, Vec<Candidate>>> = LazyLock::new(|| {
    let mut current: Vec<Candidate> = list_districts()
        .filter_map(|district| Some((Sido::from_code(&district.code?.to_string())?, district)))
        .collect();
    current.sort_unstable_by_key(|(_, district)| district.code);
    let former = iter_data_rows(include_str!("../../data/former_districts.csv")).filter_map(|cells| {
        let [province_code, name, canonical_code] = cells[..] else { return None };
        let district = District { name, code: None, canonical_code: canonical_code.parse().ok() };
        Some((Sido::from_code(province_code)?, district))
    });
    let mut spellings: FxHashMap<String, Vec<Candidate>> = FxHashMap::default();
    for (sido, district) in current.into_iter().chain(former) {
        for spelling in list_spellings(district) {
            let candidates = spellings.entry(spelling).or_default();
            if candidates.iter().all(|(province, _)| *province != sido) {
                candidates.push((sido, district));
            }
        }
    }
    spellings
});

const NAME_SUFFIXES: [char; 3] = ['시', '군', '구'];

/// 서대문구 and 동두천시 have four syllables; none has more.
const MAX_NAME_CHARS: usize = 4;

impl<'a> District<'a> {
    /// Returns the current and former cities, counties and boroughs of `sido`, sorted by code.
    pub fn list_in_province(sido: Sido) -> Vec<Self> {
        let mut districts: Vec<Self> =
            DISTRICTS.iter().filter(|((province, _), _)| *province == sido).map(|(_, entry)| entry.district).collect();
        districts.sort_unstable_by_key(|district| district.code);
        districts
    }

    /// Returns the known district that starts `text`, with or without a following space, and the remaining text.
    pub(crate) fn strip_known_prefix(sido: Sido, text: &'a str) -> Option<(Self, &'a str)> {
        let endings = text.char_indices().take(MAX_NAME_CHARS).skip(1).filter(|(_, c)| matches!(c, '시' | '군' | '구'));
        let (entry, rest) = endings
            .map(|(offset, c)| text.split_at(offset + c.len_utf8()))
            .find_map(|(name, rest)| Some((find_district(sido, name)?, rest.trim_start())))?;
        Some(entry.strip_borough(rest))
    }

    /// Strips a district like [`Self::strip_known_prefix`], but also accepts a short or former name, and an unknown
    /// word that ends in 시, 군 or 구.
    pub(crate) fn strip_prefix(sido: Sido, text: &'a str) -> Option<(Self, &'a str)> {
        Self::strip_known_prefix(sido, text).or_else(|| {
            let (name, rest) = split_first_word(text);
            if sido == Sido::Sejong {
                return None;
            }
            let Some(&(_, district)) = find_candidates(text).iter().find(|(province, _)| *province == sido) else {
                return name
                    .ends_with(NAME_SUFFIXES)
                    .then_some((Self { name, code: None, canonical_code: None }, rest));
            };
            Some(find_district(sido, district.name).map_or((district, rest), |entry| entry.strip_borough(rest)))
        })
    }
}

impl DistrictEntry {
    /// Returns the borough that starts `text` and the remaining text, or else the district itself and `text`.
    fn strip_borough<'a>(&self, text: &'a str) -> (District<'a>, &'a str) {
        let borough = self.boroughs.iter().find_map(|(name, borough)| Some((*borough, text.strip_prefix(name)?)));
        borough.unwrap_or((self.district, text))
    }
}

/// Returns the districts that the first word of `text` can denote.
pub(super) fn find_candidates(text: &str) -> &'static [Candidate] {
    let (name, rest) = split_first_word(text);
    // Before a number, a short name is a 동 or the start of a road name: `하동 12`, `마산 2길`.
    let is_district = name.ends_with(NAME_SUFFIXES) || rest.starts_with(|c: char| !c.is_ascii_digit());
    match SPELLINGS.get(name) {
        Some(candidates) if is_district => candidates.as_slice(),
        _ => &[],
    }
}

/// Returns the province of an address `text` that starts at its district: that of a unique name, or else `province`.
pub(super) fn infer_sido(text: &str, province: Option<Sido>) -> Option<Sido> {
    let candidates = find_candidates(text);
    let Some(&(sido, first)) = candidates.first() else { return province };
    let is_unique = candidates.iter().all(|(_, district)| district.canonical_code == first.canonical_code);
    // A short name such as 장수 can be an ordinary word, so only a full name overrides `province`.
    let is_full_name = split_first_word(text).0.ends_with(NAME_SUFFIXES);
    let keeps_province = province.is_some_and(|given| !is_full_name || candidates.iter().any(|it| it.0 == given));
    if is_unique && !keeps_province { Some(sido) } else { province }
}

fn split_first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

fn list_spellings(district: District<'static>) -> Vec<String> {
    let (city, name) = district.name.split_once(' ').unwrap_or(("", district.name));
    let mut spellings = vec![name.to_owned()];
    if let Some(short_city) = city.strip_suffix('시') {
        spellings.extend([format!("{city}{name}"), format!("{short_city}{name}")]);
    }
    // The short names of abolished counties are out of use, or denote their successors.
    if district.code.is_some() || !name.ends_with('군') {
        let short_name = name.strip_suffix(NAME_SUFFIXES).filter(|short_name| short_name.chars().count() > 1);
        spellings.extend(short_name.map(str::to_owned));
    }
    spellings
}

/// Returns every known district, including the boroughs of cities, in unspecified order.
pub(super) fn list_districts() -> impl Iterator<Item = District<'static>> {
    DISTRICTS.values().flat_map(|entry| entry.boroughs.iter().map(|(_, borough)| *borough).chain([entry.district]))
}

fn find_district<'a>(sido: Sido, name: &'a str) -> Option<&'a DistrictEntry> {
    let districts: &'a FxHashMap<(Sido, &'a str), DistrictEntry> = &DISTRICTS;
    districts.get(&(sido, name))
}
