//! What a restaurant serves, by the tables in `data/cuisines.txt`.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use compact_str::CompactString;
use rustc_hash::FxHashMap;

use crate::PlaceType;
use crate::normalize::name::build_comparison_key;
use crate::normalize::text::normalize_nfkc;

/// The kind of food that a restaurant or café serves.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "SCREAMING_SNAKE_CASE"))]
pub enum Cuisine {
    /// Korean food (한식).
    Korean,
    /// Korean snack food (분식), such as 김밥 and 떡볶이.
    Bunsik,
    /// Western food (양식, 경양식).
    Western,
    /// Japanese food, pork cutlets and raw fish.
    Japanese,
    /// Fried chicken.
    Chicken,
    /// Pizza.
    Pizza,
    /// A bar or pub.
    Bar,
    /// Coffee, tea and desserts.
    Cafe,
    /// A buffet.
    Buffet,
    /// Chinese food (중식).
    Chinese,
    /// Foreign food that no other variant covers.
    World,
    /// Fast food.
    FastFood,
    /// Any other cuisine, or an unknown one.
    Etc,
}

struct CuisineTables {
    cuisines_by_business_type: FxHashMap<CompactString, Option<Cuisine>>,
    keyword_matcher: AhoCorasick,
    /// Indexed by the pattern id in `keyword_matcher`.
    cuisines_by_keyword: Vec<Option<Cuisine>>,
}

static CUISINE_TABLES: LazyLock<CuisineTables> = LazyLock::new(|| {
    let (mut business_types, mut keywords) = (FxHashMap::default(), Vec::new());
    for line in include_str!("../data/cuisines.txt").lines() {
        let [role, cuisine, entries] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        let entries = entries.split(';').map(|entry| (build_comparison_key(entry), cuisine.parse().ok()));
        match role {
            "trade" => business_types.extend(entries),
            "keyword" => keywords.extend(entries),
            _ => {}
        }
    }
    let (words, cuisines_by_keyword): (Vec<_>, _) = keywords.into_iter().unzip();
    CuisineTables {
        cuisines_by_business_type: business_types,
        keyword_matcher: AhoCorasick::new(words).expect("the table is far below the size limit"),
        cuisines_by_keyword,
    }
});

impl Cuisine {
    /// Returns the cuisine of the first known value in `business_types`, or else of a keyword in `name`. Returns `None`
    /// unless the place is a restaurant or café that seats guests.
    ///
    /// ```
    /// use place_domain::{Cuisine, PlaceType};
    /// assert_eq!(Cuisine::of(PlaceType::Restaurant, ["기타"], "달빛 파스타"), Some(Cuisine::Western));
    /// assert_eq!(Cuisine::of(PlaceType::Restaurant, ["출장조리"], "달빛 파스타"), None);
    /// ```
    pub fn of<'a>(
        place_type: PlaceType,
        business_types: impl IntoIterator<Item = &'a str>,
        name: &str,
    ) -> Option<Self> {
        if !matches!(place_type, PlaceType::Restaurant | PlaceType::Cafe) {
            return None;
        }
        if let Some(cuisine) = business_types.into_iter().find_map(|business_type| {
            CUISINE_TABLES.cuisines_by_business_type.get(&build_comparison_key(business_type))
        }) {
            return *cuisine;
        }
        if place_type == PlaceType::Cafe {
            return Some(Self::Cafe);
        }
        // Spaces are kept, so that `스타 코리아` does not match the keyword 타코.
        let name = normalize_nfkc(name).to_lowercase();
        let first_keyword_index =
            CUISINE_TABLES.keyword_matcher.find_overlapping_iter(name.as_str()).map(|found| found.pattern()).min();
        first_keyword_index.map_or(Some(Self::Etc), |keyword| CUISINE_TABLES.cuisines_by_keyword[keyword])
    }

    /// Returns the Korean display name.
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Korean => "한식",
            Self::Bunsik => "분식",
            Self::Western => "양식/경양식",
            Self::Japanese => "돈까스/회/일식",
            Self::Chicken => "치킨",
            Self::Pizza => "피자",
            Self::Bar => "술집",
            Self::Cafe => "카페/디저트",
            Self::Buffet => "뷔페",
            Self::Chinese => "중식",
            Self::World => "세계음식",
            Self::FastFood => "패스트푸드",
            Self::Etc => "기타",
        }
    }
}
