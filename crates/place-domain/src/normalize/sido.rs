/// One of the seventeen provinces and metropolitan cities (시도).
///
/// 전남광주통합특별시 is not one of them: addresses in it are split back into [`Sido::Gwangju`] and
/// [`Sido::Jeonnam`], so that region filters keep their meaning.
///
/// ```
/// use place_domain::Sido;
/// assert_eq!(Sido::from_name("강원도"), Sido::from_name("강원특별자치도"));
/// assert_eq!(Sido::from_code("42110").map(Sido::code), Some(51));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Sido {
    /// 서울특별시.
    Seoul,
    /// 부산광역시.
    Busan,
    /// 대구광역시.
    Daegu,
    /// 인천광역시.
    Incheon,
    /// 광주광역시.
    Gwangju,
    /// 대전광역시.
    Daejeon,
    /// 울산광역시.
    Ulsan,
    /// 세종특별자치시.
    Sejong,
    /// 경기도.
    Gyeonggi,
    /// 충청북도.
    Chungbuk,
    /// 충청남도.
    Chungnam,
    /// 전라남도.
    Jeonnam,
    /// 경상북도.
    Gyeongbuk,
    /// 경상남도.
    Gyeongnam,
    /// 제주특별자치도.
    Jeju,
    /// 강원특별자치도.
    Gangwon,
    /// 전북특별자치도.
    Jeonbuk,
}

struct SidoInfo {
    sido: Sido,
    code: u8,
    dialling_code: &'static str,
    short_name: &'static str,
    long_names: &'static [&'static str],
}

const fn build_info(
    sido: Sido,
    code: u8,
    dialling_code: &'static str,
    short_name: &'static str,
    long_names: &'static [&'static str],
) -> SidoInfo {
    SidoInfo { sido, code, dialling_code, short_name, long_names }
}

/// In the order of the variants.
static SIDO_TABLE: [SidoInfo; 17] = [
    build_info(Sido::Seoul, 11, "02", "서울", &["서울특별시", "서울시"]),
    build_info(Sido::Busan, 26, "051", "부산", &["부산광역시", "부산시"]),
    build_info(Sido::Daegu, 27, "053", "대구", &["대구광역시", "대구시"]),
    build_info(Sido::Incheon, 28, "032", "인천", &["인천광역시", "인천시"]),
    build_info(Sido::Gwangju, 29, "062", "광주", &["광주광역시", "광주시"]),
    build_info(Sido::Daejeon, 30, "042", "대전", &["대전광역시", "대전시"]),
    build_info(Sido::Ulsan, 31, "052", "울산", &["울산광역시", "울산시"]),
    build_info(Sido::Sejong, 36, "044", "세종", &["세종특별자치시", "세종시"]),
    build_info(Sido::Gyeonggi, 41, "031", "경기", &["경기도"]),
    build_info(Sido::Chungbuk, 43, "043", "충북", &["충청북도"]),
    build_info(Sido::Chungnam, 44, "041", "충남", &["충청남도"]),
    build_info(Sido::Jeonnam, 46, "061", "전남", &["전라남도"]),
    build_info(Sido::Gyeongbuk, 47, "054", "경북", &["경상북도"]),
    build_info(Sido::Gyeongnam, 48, "055", "경남", &["경상남도"]),
    build_info(Sido::Jeju, 50, "064", "제주", &["제주특별자치도", "제주도"]),
    build_info(Sido::Gangwon, 51, "033", "강원", &["강원특별자치도", "강원도"]),
    build_info(Sido::Jeonbuk, 52, "063", "전북", &["전북특별자치도", "전라북도"]),
];

impl Sido {
    /// Returns the province with this short, long or former `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.trim();
        // The metropolitan cities were 직할시 until 1995.
        let name = name.strip_suffix("직할시").unwrap_or(name);
        SIDO_TABLE.iter().find(|info| info.short_name == name || info.long_names.contains(&name)).map(|info| info.sido)
    }

    /// Returns the province of a current or former legal-district `code`, by its first two digits.
    pub fn from_code(code: &str) -> Option<Self> {
        match code.trim().get(..2)?.parse().ok()? {
            42 => Some(Self::Gangwon),
            45 => Some(Self::Jeonbuk),
            code => SIDO_TABLE.iter().find(|info| info.code == code).map(|info| info.sido),
        }
    }

    /// Returns the first two digits of the province's legal-district codes.
    pub fn code(self) -> u8 {
        self.get_info().code
    }

    /// Returns the two-syllable name, such as `경기`.
    pub fn get_short_name(self) -> &'static str {
        self.get_info().short_name
    }

    pub(crate) fn get_dialling_code(self) -> &'static str {
        self.get_info().dialling_code
    }

    /// Returns the province whose area code is `dialling_code`, such as `031`.
    pub(crate) fn from_dialling_code(dialling_code: &str) -> Option<Self> {
        SIDO_TABLE.iter().find(|info| info.dialling_code == dialling_code).map(|info| info.sido)
    }

    /// Returns the province whose long or short name starts `text`, and the remaining text.
    pub(crate) fn strip_name(text: &str) -> Option<(Self, &str)> {
        SIDO_TABLE.iter().find_map(|info| {
            let rest = info.long_names.iter().find_map(|name| text.strip_prefix(name));
            Some((info.sido, rest.or_else(|| text.strip_prefix(info.short_name))?))
        })
    }

    fn get_info(self) -> &'static SidoInfo {
        &SIDO_TABLE[self as usize]
    }
}
