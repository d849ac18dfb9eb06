//! Synthetic restaurants, with Seoul's density at any record count. One in seven duplicates an earlier one with
//! another spelling, and one in twenty belongs to a chain.

use place_domain::{District, Position, Sido};
use serde_json::{Value, json};

pub const DEFAULT_RECORD_COUNT: u32 = 511_273;
pub const LICENCE_COLUMNS: [&str; 12] = [
    "개방자치단체코드",
    "관리번호",
    "인허가일자",
    "영업상태명",
    "사업장명",
    "업태구분명",
    "도로명주소",
    "지번주소",
    "전화번호",
    "좌표정보(X)",
    "좌표정보(Y)",
    "데이터갱신시점",
];
const SEOUL_KEYS: [&str; 12] = [
    "OPNSFTEAMCODE",
    "MGTNO",
    "APVPERMYMD",
    "TRDSTATENM",
    "BPLCNM",
    "UPTAENM",
    "RDNWHLADDR",
    "SITEWHLADDR",
    "SITETEL",
    "X",
    "Y",
    "UPDATEDT",
];
const BUSINESS_TYPES: [(&str, &str); 6] = [
    ("한식", "밥상"),
    ("중국식", "반점"),
    ("분식", "떡볶이"),
    ("일식", "초밥"),
    ("호프/통닭", "통닭"),
    ("기타", "국수"),
];
const RESTAURANTS_PER_ROAD: u32 = 60;

pub struct Restaurant {
    number: u32,
    pub name: String,
    business_type: &'static str,
    district_index: u32,
    pub road_address: String,
    lot_address: String,
    pub tel: String,
    /// Easting and northing in metres, in EPSG:5174.
    projected_position: [f64; 2],
}

pub fn generate_word(random: &mut fastrand::Rng, syllable_count: usize) -> String {
    (0..syllable_count).map(|_| char::from_u32(0xac00 + random.u32(..140) * 79).unwrap()).collect()
}

pub fn generate_restaurants(numbers: std::ops::Range<u32>, total_count: u32) -> impl Iterator<Item = Restaurant> {
    let districts = District::list_in_province(Sido::Seoul);
    numbers.map(move |number| {
        let mut record_random = fastrand::Rng::with_seed(u64::from(number) << 1);
        let original_number = if number % 7 == 6 { record_random.u32(..number) / 7 * 7 } else { number };
        let mut random = fastrand::Rng::with_seed(u64::from(original_number) << 1);
        let (road_index, building, (business_type, name_suffix)) = (
            random.u32(..total_count.div_ceil(RESTAURANTS_PER_ROAD)),
            random.u32(1..200),
            BUSINESS_TYPES[random.usize(..6)],
        );
        let mut road_random = fastrand::Rng::with_seed(u64::from(road_index) << 1 | 1);
        let (east, north, side_metres) = (road_random.f64(), road_random.f64(), f64::from(total_count).sqrt() * 36.0);
        let (district_index, road_name) =
            ((east * 5.0) as u32 * 5 + (north * 5.0) as u32, generate_word(&mut road_random, 3));
        let space = if original_number == number { "" } else { " " };
        let name = match random.u8(..20) {
            0 => format!(
                "{}{space}{name_suffix} {road_name}점",
                generate_word(&mut fastrand::Rng::with_seed(random.u64(..50)), 2)
            ),
            _ => format!("{}{space}{name_suffix}", generate_word(&mut random, 3)),
        };
        let area = format!("서울특별시 {}", districts[district_index as usize].name);
        Restaurant {
            number,
            name,
            business_type,
            district_index,
            road_address: format!("{area} {road_name}로 {building}, {}층 ({road_name}동)", random.u8(1..4)),
            lot_address: format!("{area} {road_name}동 {building}-{}", building % 9 + 1),
            tel: if random.bool() { format!("02{}", random.u32(20_000_000..70_000_000)) } else { String::new() },
            projected_position: [
                190_000.0 + east * side_metres + f64::from(building) * 5.0 + record_random.f64() * 9.0,
                462_000.0 - north * side_metres,
            ],
        }
    })
}

impl Restaurant {
    pub fn to_licence_row(&self) -> [String; 12] {
        let (authority, year) = (3_000_000 + self.district_index * 10_000, 1980 + self.number % 45);
        [
            authority.to_string(),
            format!("{authority}-101-{year}-{:05}", self.number / 45),
            format!("{year}-03-{:02}", 1 + self.number % 28),
            "영업/정상".to_owned(),
            self.name.clone(),
            self.business_type.to_owned(),
            self.road_address.clone(),
            self.lot_address.clone(),
            self.tel.clone(),
            format!("{:.4}", self.projected_position[0]),
            format!("{:.4}", self.projected_position[1]),
            "2026-06-19 09:32:09".to_owned(),
        ]
    }

    pub fn to_seoul_row(&self) -> String {
        Value::from_iter(SEOUL_KEYS.into_iter().zip(self.to_licence_row())).to_string()
    }

    pub fn to_bulk_item(&self) -> Value {
        let (point, [authority, number, ..]) = (
            Position::from_epsg_5174(self.projected_position[0], self.projected_position[1]).unwrap(),
            self.to_licence_row(),
        );
        json!({
            "source": "MOIS_RESTAURANT", "sourceId": format!("{authority}:{number}"), "name": self.name, "addressRoad": self.road_address,
            "addressJibun": self.lot_address, "lat": point.lat().to_string(), "lon": point.lon().to_string(), "tel": self.tel, "lcls1": self.business_type,
        })
    }
}
