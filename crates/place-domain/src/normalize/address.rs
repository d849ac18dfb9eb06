use compact_str::CompactString;

use super::district::{District, find_candidates, infer_sido};
use super::floor::parse_floor;
use super::locality::{normalize_dong, normalize_town};
use super::number::{find_number, split_digits, split_token};
use super::outline::is_outside_district;
use super::phone::phone_numbers;
use super::position::Position;
use super::sido::Sido;
use super::text::{combine_stable_hash, compute_stable_hash, is_word_char};

/// A road or lot address in its parts.
///
/// ```
/// use place_domain::{Address, Sido, Spot};
/// let address = Address::parse("경기 부천시 소사구 솔바람로 37번길 8, 2층 (심곡본동, 달빛빌딩)", None).unwrap();
/// assert_eq!(address.sido, Sido::Gyeonggi);
/// assert_eq!(address.district.unwrap().code, Some(41194));
/// assert_eq!(address.road.as_deref(), Some("솔바람로37번길"));
/// assert_eq!(address.spot, Some(Spot::Building { underground: false, main: 8, sub: 0 }));
/// assert_eq!((address.detail, address.building_name), (Some("2층"), Some("달빛빌딩")));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    /// The province.
    pub sido: Sido,
    /// The district. Addresses in 세종 have none.
    pub district: Option<District<'a>>,
    /// 읍 or 면.
    pub town: Option<&'a str>,
    /// 동 or 리, as written.
    pub dong: Option<&'a str>,
    /// The road name without spaces, including a side road such as `37번길`.
    pub road: Option<CompactString>,
    /// The building or lot number, or `None` if the address ends at an area or a road, or its number is masked.
    pub spot: Option<Spot>,
    /// The building name from the trailing parentheses.
    pub building_name: Option<&'a str>,
    /// Floor, unit and whatever else follows the number.
    pub detail: Option<&'a str>,
}

/// The number that makes an address exact. `sub` is 0 when there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    /// The building number of a road address.
    Building {
        /// Whether the number has the 지하 prefix.
        underground: bool,
        /// The main number: 12 in `12-3`.
        main: u32,
        /// The sub-number: 3 in `12-3`.
        sub: u32,
    },
    /// The lot number of a lot address.
    Lot {
        /// Whether the number has the 산 prefix.
        mountain: bool,
        /// The main number: 41 in `41-2`.
        main: u32,
        /// The sub-number: 2 in `41-2`.
        sub: u32,
    },
}

/// The part of an address that a word names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WordKind {
    Town,
    Dong,
    Road,
    Other,
}

/// A word between the district and the number.
#[derive(Clone, Copy)]
struct Word<'a> {
    kind: WordKind,
    text: &'a str,
    /// The byte offset from the end of the district.
    offset: usize,
}

impl<'a> Address<'a> {
    /// Parses NFC-normalized `text`. If `text` names no province, a district name that is unique in the country
    /// supplies it, or else `province`. Returns `None` if none of them gives one.
    pub fn parse(text: &'a str, province: Option<Sido>) -> Option<Self> {
        let text = text.trim();
        let (sido, rest) = strip_sido(text, province)
            .or_else(|| strip_sido(strip_postal_prefix(text)?, province))
            .or_else(|| Some((infer_sido(text, province)?, text)))?;
        let rest = rest.trim_start();
        let (district, rest) =
            District::strip_prefix(sido, rest).map_or((None, rest), |(found, rest)| (Some(found), rest));
        let mut address =
            Self { sido, district, town: None, dong: None, road: None, spot: None, building_name: None, detail: None };
        let (street, note) = rest.split_once('(').unwrap_or((rest, ""));
        address.parse_street(street);
        address.parse_note(note);
        (district.is_some() || !rest.is_empty()).then_some(address)
    }

    fn parse_street(&mut self, street: &'a str) {
        let mut has_number_prefix = false;
        let mut previous = Word { kind: WordKind::Other, text: "", offset: 0 };
        let mut rest = street.trim_start();
        while !rest.is_empty() && !rest.starts_with(',') {
            let offset = street.len() - rest.len();
            let (token, after) = split_token(rest);
            let (word, number) = find_number(rest, token.len(), self.road.is_some())
                .map_or((token, None), |(word, number)| (word, Some(number)));
            rest = after.trim_start();
            // Without an attached number, the 산 of a word such as 지리산 is no prefix.
            let stem = strip_number_prefix(word).filter(|stem| stem.is_empty() || number.is_some());
            let text = stem.unwrap_or(word);
            if !text.is_empty() {
                let phrase = || street.get(previous.offset..offset + text.len());
                let kind = self.parse_word(text, previous, phrase);
                previous = Word { kind, text, offset };
            }
            has_number_prefix = stem.is_some() || (has_number_prefix && word.is_empty());
            // A number after any other word is a unit, or part of a building's name.
            if let Some(number) = number
                && previous.kind != WordKind::Other
            {
                let (main, sub) = (number.main, number.sub);
                self.spot = match &self.road {
                    Some(road) if road.contains('*') => None,
                    Some(_) => Some(Spot::Building { underground: has_number_prefix, main, sub }),
                    None => Some(Spot::Lot { mountain: has_number_prefix, main, sub }),
                };
                rest = number.rest.trim_start();
                break;
            }
        }
        self.detail = trim_to_option(rest.trim_start_matches(',').trim_start_matches("번지"));
    }

    /// Stores `word` in its field. `get_phrase` returns the text from the start of `previous` to the end of `word`.
    fn parse_word(
        &mut self,
        word: &'a str,
        previous: Word<'a>,
        get_phrase: impl FnOnce() -> Option<&'a str>,
    ) -> WordKind {
        let (digits, suffix) = split_digits(word);
        match word.chars().next_back() {
            Some('로' | '길') => {
                self.parse_road_word(word, previous);
                WordKind::Road
            }
            _ if word.ends_with("거리") && self.dong.is_none() && self.town.is_none() => {
                self.road = Some(word.into());
                WordKind::Road
            }
            Some('읍' | '면') if self.road.is_none() => {
                self.town = Some(word);
                WordKind::Town
            }
            Some('동' | '리' | '가') if digits.is_empty() && self.road.is_none() => {
                if self.dong.is_some() {
                    return previous.kind;
                }
                self.dong = Some(word);
                WordKind::Dong
            }
            _ if digits.len() == 1 && self.is_dong_suffix(suffix, previous) => {
                self.road = None;
                self.dong = get_phrase();
                WordKind::Dong
            }
            _ => WordKind::Other,
        }
    }

    /// Returns whether one digit and `suffix` complete a 동 that `previous` starts: `종로 1가`, `중앙동 4가`, `역삼 1동`.
    fn is_dong_suffix(&self, suffix: &str, previous: Word<'a>) -> bool {
        const MAX_STEM_CHARS: usize = 3;
        match previous.kind {
            WordKind::Road | WordKind::Dong => suffix == "가",
            WordKind::Town => false,
            WordKind::Other => {
                matches!(suffix, "가" | "동" | "리")
                    && self.road.is_none()
                    && self.dong.is_none()
                    && (1..=MAX_STEM_CHARS).contains(&previous.text.chars().count())
            }
        }
    }

    /// Stores a `word` that ends in 로 or 길, joined to `previous` if a space divides the road name.
    fn parse_road_word(&mut self, word: &'a str, previous: Word<'a>) {
        let (digits, suffix) = split_digits(word);
        let is_side_road = !digits.is_empty() && word.ends_with('길');
        let is_fragment = matches!(suffix, "로" | "대로" | "길" | "번길" | "안길" | "가길" | "나길" | "다길");
        if let Some(road) = &mut self.road {
            if is_side_road {
                road.push_str(word);
                return;
            }
            // `솔바람로 37 번길`, `솔바람로 37번 길`
            if is_fragment && previous.kind == WordKind::Other && !split_digits(previous.text).0.is_empty() {
                road.push_str(previous.text);
                road.push_str(word);
                return;
            }
        }
        let continues_previous = is_fragment
            && match previous.kind {
                WordKind::Other => true,
                WordKind::Road => digits.is_empty(),
                // `효동 2길` is one name, but `노형동 1100로` is a 동 and a road.
                WordKind::Dong => is_side_road || digits.is_empty(),
                WordKind::Town => false,
            };
        if continues_previous {
            self.dong = self.dong.filter(|dong| *dong != previous.text);
            let mut road = CompactString::from(previous.text);
            road.push_str(word);
            self.road = Some(road);
        } else {
            self.road = Some(word.into());
        }
    }

    /// Parses the `(동, building)` suffix of a road address.
    fn parse_note(&mut self, note: &'a str) {
        let Some((note, _)) = note.rsplit_once(')') else { return };
        let (first, building_name) = note.split_once(',').unwrap_or((note, ""));
        if first.trim_end().ends_with(['동', '리', '가']) && split_digits(first).0.is_empty() {
            self.dong = self.dong.or(trim_to_option(first));
            self.building_name = trim_to_option(building_name);
        } else {
            self.building_name = trim_to_option(note);
        }
    }

    pub(crate) fn get_canonical_district_code(&self) -> Option<u32> {
        const SEJONG_DISTRICT_CODE: u32 = 36110;
        if self.sido == Sido::Sejong { Some(SEJONG_DISTRICT_CODE) } else { self.district?.canonical_code }
    }

    /// Returns a hash that is equal for addresses in one district, across renamings, splits and mergers.
    pub(crate) fn compute_district_key(&self) -> u64 {
        match self.get_canonical_district_code() {
            Some(code) => combine_stable_hash(0, code.into()),
            None => compute_stable_hash(self.district.map_or("", |district| district.name), self.sido.code().into()),
        }
    }

    /// Returns a hash that is equal for addresses in one 읍 or 면, across renamings, or `None` without a town.
    pub(crate) fn compute_town_key(&self) -> Option<u64> {
        let town = normalize_town(self.town?, self.get_canonical_district_code());
        Some(compute_stable_hash(town, self.compute_district_key()))
    }

    /// Returns a hash that is equal for addresses on one road or, without a road, in one 동 or 리.
    pub(crate) fn compute_street_key(&self) -> Option<u64> {
        if let Some(road) = &self.road {
            // Sources often omit the 읍 or 면, so it has a key of its own. `3.15대로` is `3·15대로`.
            let road: CompactString = road.chars().filter(|c| is_word_char(*c)).collect();
            return Some(compute_stable_hash(&road, self.compute_district_key()));
        }
        self.dong.or(self.town)?;
        let town_key = self.compute_town_key().unwrap_or_else(|| compute_stable_hash("", self.compute_district_key()));
        Some(compute_stable_hash(&normalize_dong(self.dong.unwrap_or_default()), town_key))
    }

    /// Returns the floor of the detail, negative below ground, or `None` unless it states exactly one.
    pub(crate) fn parse_floor(&self) -> Option<i16> {
        parse_floor(self.detail?)
    }
}

fn strip_sido(text: &str, province: Option<Sido>) -> Option<(Sido, &str)> {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let is_in = |sido, rest: &str| District::strip_known_prefix(sido, rest.trim_start()).is_some();
    if let Some(rest) = text.strip_prefix("전남광주통합특별시").or((first == "전남광주").then_some(rest)) {
        return Some((if is_in(Sido::Gwangju, rest) { Sido::Gwangju } else { Sido::Jeonnam }, rest));
    }
    if first == "광주시" && !is_in(Sido::Gwangju, rest) && province != Some(Sido::Gwangju) {
        return Some((Sido::Gyeonggi, text));
    }
    if let Some(sido) = Sido::from_name(first) {
        return Some((sido, rest));
    }
    // Without a space, only a following district distinguishes a province from a road such as 서울시립대로.
    Sido::strip_name(text).filter(|(sido, rest)| is_in(*sido, rest) || first.starts_with("세종특별자치시"))
}

/// Strips a leading postal code or `대한민국`. Returns `None` if `text` has neither.
fn strip_postal_prefix(text: &str) -> Option<&str> {
    let is_postal_code_char = |c: char| c.is_ascii_digit() || matches!(c, ' ' | '-' | '(' | ')' | '[' | ']');
    let rest = text.trim_start_matches("대한민국").trim_start_matches(is_postal_code_char);
    (rest.len() < text.len()).then_some(rest)
}

/// Strips the 산 or 지하 that is all of `word`, or follows a 동 or a road in it. Returns `None` if there is none.
fn strip_number_prefix(word: &str) -> Option<&str> {
    match word.strip_suffix('산') {
        Some(stem) => (stem.is_empty() || stem.ends_with(['동', '리', '가'])).then_some(stem),
        None => word.strip_suffix("지하").filter(|stem| stem.is_empty() || stem.ends_with(['로', '길'])),
    }
}

fn trim_to_option(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

/// Parses a road and a lot address, either of which may supply the province that the other omits.
pub fn parse_addresses<'a>(texts: [Option<&'a str>; 2], sido_name: Option<&str>) -> [Option<Address<'a>>; 2] {
    let province = sido_name.and_then(Sido::from_name);
    let [road, lot] = texts.map(|text| Address::parse(text?, province));
    match (road, lot) {
        (None, Some(lot)) => [texts[0].and_then(|text| parse_with_context(text, &lot)), Some(lot)],
        (Some(road), None) => {
            let lot = texts[1].and_then(|text| parse_with_context(text, &road));
            [Some(road), lot]
        }
        (road, lot) => [road, lot],
    }
}

/// Parses like [`parse_addresses`]. If that finds nothing because several provinces have the named district, selects
/// the one in which the district contains `position`, or else the one of the area code of `tel`.
pub(crate) fn parse_record_addresses<'a>(
    texts: [Option<&'a str>; 2],
    sido_name: Option<&str>,
    position: Option<Position>,
    tel: Option<&str>,
) -> [Option<Address<'a>>; 2] {
    let addresses = parse_addresses(texts, sido_name);
    if addresses.iter().any(Option::is_some) {
        return addresses;
    }
    match texts.into_iter().flatten().find_map(|text| select_sido(text.trim(), position, tel)) {
        Some(sido) => parse_addresses(texts, Some(sido.get_short_name())),
        None => addresses,
    }
}

/// Selects one of the provinces that have the district at the start of `text`, by `position` or else by `tel`.
fn select_sido(text: &str, position: Option<Position>, tel: Option<&str>) -> Option<Sido> {
    let candidates = find_candidates(text);
    let mut containing = candidates.iter().filter(|(_, district)| {
        position.zip(district.canonical_code).is_some_and(|(position, code)| !is_outside_district(position, code))
    });
    if let (Some((sido, _)), None) = (containing.next(), containing.next()) {
        return Some(*sido);
    }
    phone_numbers(tel?, None)
        .iter()
        .filter_map(|number| Sido::from_dialling_code(number.split_once('-')?.0))
        .find(|sido| candidates.iter().any(|(province, _)| province == sido))
}

fn parse_with_context<'a>(text: &'a str, context: &Address<'a>) -> Option<Address<'a>> {
    let address = Address::parse(text, Some(context.sido))?;
    Some(Address { district: address.district.or(context.district), ..address })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PositionOrigin;

    fn parse_address(text: &str) -> Address<'_> {
        Address::parse(text, None).unwrap()
    }

    #[test]
    fn street_key_is_equal_across_spellings_of_one_area() {
        let cases = [
            ("충남 당진군 송악면 솔골리 1", "충남 당진시 송악읍 솔골리 1", true),
            ("충북 청원군 솔바람로 1", "청주시 청원구 솔바람로 1", true),
            ("경남 마산시 솔바람로 1", "창원 마산합포구 솔바람로 1", true),
            ("충남 연기군 조치원읍 솔바람로 1", "세종 솔바람로 1", true),
            ("인천직할시 남구 솔바람로 1", "미추홀구 솔바람로 1", true),
            ("영월군 하동면 솔골리 1", "영월군 김삿갓면 솔골2리 1", true),
            ("안성시 공도읍 살구꽃길 73", "안성시 원곡면 살구꽃길 73", true),
            ("안성시 공도읍 솔골리 73", "안성시 원곡면 솔골리 73", false),
            ("강남구 역삼1동 1", "강남구 역삼동 1", true),
            ("강남구 역삼제2동 1", "강남구 역삼 1동 1", true),
            ("서대문구 홍제1동 1", "서대문구 홍제동 1", true),
            ("중랑구 면목3.8동 1", "중랑구 면목동 1", true),
            ("성동구 성수1가2동 1", "성동구 성수동1가 1", true),
            ("종로구 종로 1가 1", "종로구 종로1가 1", true),
            ("종로구 종로1가 1", "종로구 종로2가 1", false),
            ("제주시 애월읍 하귀1리 1", "제주시 애월읍 하귀2리 1", false),
        ];
        for (left, right, expected) in cases {
            let [left_key, right_key] = [left, right].map(|text| parse_address(text).compute_street_key().unwrap());
            assert_eq!(left_key == right_key, expected, "{left}, {right}");
        }
    }

    #[test]
    fn town_key_is_equal_across_renamings_only() {
        let cases = [
            ("당진군 송악면", "당진시 송악읍", true),
            ("여주군 능서면", "여주시 세종대왕면", true),
            ("안성시 공도읍", "안성시 원곡면", false),
            ("가평군 북면", "인제군 북면", false),
        ];
        for (left, right, expected) in cases {
            let [left_key, right_key] = [left, right].map(|text| parse_address(text).compute_town_key().unwrap());
            assert_eq!(left_key == right_key, expected, "{left}, {right}");
        }
        assert_eq!(parse_address("안성시 살구꽃길 73").compute_town_key(), None);
    }

    #[test]
    fn floor_is_parsed_only_if_unambiguous() {
        let cases = [
            ("2층 201호", Some(2)),
            ("101동, 지상3층", Some(3)),
            ("지하 1층 B101호", Some(-1)),
            ("B2층", Some(-2)),
            ("지1층", Some(-1)),
            ("2단지1층", Some(1)),
            ("1층 101,102호", Some(1)),
            ("2호선 상가 7호", None),
            ("1, 2층", None),
            ("지하1~지상3층", None),
            ("지층, 1층", None),
            ("*층 1**호", None),
        ];
        for (detail, expected) in cases {
            let text = format!("광진구 솔바람로 5, {detail}");
            assert_eq!(parse_address(&text).parse_floor(), expected, "{detail}");
        }
    }

    #[test]
    fn ambiguous_district_takes_province_from_position_then_phone() {
        let gwangju = Position::new(35.1461, 126.9231, PositionOrigin::Original);
        let seoul = Position::new(37.5731, 126.9791, PositionOrigin::Original);
        let cases = [
            (Some("대전"), gwangju, None, Some(Sido::Daejeon)),
            (None, gwangju, Some("051-555-0100"), Some(Sido::Gwangju)),
            (None, seoul, Some("051-555-0100"), Some(Sido::Busan)),
            (None, None, Some("02-555-0100"), None),
            (None, None, None, None),
        ];
        for (sido_name, position, tel, expected) in cases {
            let [road, _] = parse_record_addresses([Some("동구 솔바람로 82"), None], sido_name, position, tel);
            assert_eq!(road.map(|address| address.sido), expected, "{sido_name:?}, {position:?}, {tel:?}");
        }
    }
}
