//! Infers from its addresses which areas a complete import covers.

use std::collections::BTreeMap;

use itertools::Itertools;
use place_domain::Sido;
use place_ports::Extent;

/// A district with more stored records than this and no row in the import is excluded from the import's extent.
const MAX_ABSENT_DISTRICT_RECORDS: usize = 2;
/// Over half of the provinces.
const MIN_NATIONAL_PROVINCES: usize = 9;

/// Returns the code of the province of the district `district_code`. 광주 and 전남 publish as one.
fn get_province(district_code: u32) -> u32 {
    let sido = Sido::from_code(&(district_code / 1000).to_string());
    sido.map_or(0, |sido| if sido == Sido::Gwangju { Sido::Jeonnam } else { sido }.code().into())
}

/// Returns whether `extent` covers a record of the district `district_code`.
pub fn covers_area(extent: &Extent, district_code: Option<u32>) -> bool {
    district_code.map_or(extent.includes_unknown_area, |code| {
        extent.districts.contains(&code)
            || (extent.provinces.contains(&get_province(code)) && !extent.excluded_districts.contains(&code))
    })
}

/// Returns whether an import with `extent` has rows in most provinces, or has no addresses at all.
pub fn is_national(extent: &Extent) -> bool {
    extent.provinces.len() >= MIN_NATIONAL_PROVINCES || (extent.provinces.is_empty() && extent.districts.is_empty())
}

/// Returns the extent of an import from `row_counts` and `stored_counts`, which are keyed by district code.
///
/// An import within one province covers only its districts. Any other import covers its provinces.
pub fn infer_extent(row_counts: &BTreeMap<u32, usize>, stored_counts: &BTreeMap<u32, usize>) -> Extent {
    let by_province = row_counts.iter().map(|(code, count)| (get_province(*code), *count)).into_grouping_map().sum();
    // A regional file usually has a few rows with an address in another province.
    let total_count: usize = row_counts.values().sum();
    if let Some((main_province, _)) = by_province.iter().find(|(_, count)| **count * 100 >= total_count * 99) {
        let districts = row_counts.keys().copied().filter(|code| get_province(*code) == *main_province).collect();
        return Extent { districts, ..Extent::default() };
    }
    let provinces: Vec<u32> = by_province.into_keys().sorted().collect();
    let is_excluded =
        |(code, count): &(&u32, &usize)| **count > MAX_ABSENT_DISTRICT_RECORDS && !row_counts.contains_key(code);
    let excluded_districts = stored_counts.iter().filter(is_excluded).map(|(code, _)| *code).collect();
    let mut extent = Extent { provinces, excluded_districts, ..Extent::default() };
    extent.includes_unknown_area =
        row_counts.is_empty() || stored_counts.keys().all(|code| covers_area(&extent, Some(*code)));
    extent
}
