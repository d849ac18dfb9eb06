//! Reduces the names of 읍, 면, 동 and 리 to the form that addresses are compared under.

use std::borrow::Cow;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::text::iter_data_rows;

/// A town's former and current name.
type Renaming = (&'static str, &'static str);

/// The renamed towns by canonical district code.
static RENAMINGS: LazyLock<FxHashMap<u32, Vec<Renaming>>> = LazyLock::new(|| {
    let mut renamings: FxHashMap<u32, Vec<Renaming>> = FxHashMap::default();
    for cells in iter_data_rows(include_str!("../../data/former_towns.csv")) {
        if let [code, former_name, current_name] = cells[..]
            && let Ok(code) = code.parse::<u32>()
        {
            renamings.entry(code).or_default().push((former_name, current_name));
        }
    }
    renamings
});

/// The only legal 동 and 리 with a number before the suffix. Each numbers its own lots.
const NUMBERED_LEGAL_DONGS: [&str; 12] = [
    "상도1동",
    "대저1동",
    "대저2동",
    "창선1리",
    "창선2리",
    "하귀1리",
    "하귀2리",
    "어음1리",
    "어음2리",
    "광령1리",
    "광령2리",
    "광령3리",
];

/// Returns the current name of `town` without its suffix, because a 면 that grows becomes the 읍 of the same name.
pub(super) fn normalize_town(town: &str, canonical_district_code: Option<u32>) -> &str {
    let stem = town.strip_suffix(['읍', '면']).unwrap_or(town);
    let Some(renamings) = canonical_district_code.and_then(|code| RENAMINGS.get(&code)) else { return stem };
    renamings.iter().find(|(former_name, _)| *former_name == stem).map_or(stem, |&(_, current_name)| current_name)
}

/// Returns one spelling for an administrative `dong` and the legal one that it is named after: `역삼동` for `역삼1동`
/// and `역삼제1동`, `성수1가` for `성수1가2동` and `성수동1가`.
pub(super) fn normalize_dong(dong: &str) -> Cow<'_, str> {
    if !dong.bytes().any(|byte| byte.is_ascii_digit()) {
        return Cow::Borrowed(dong);
    }
    let name: String = dong.split_whitespace().collect();
    if NUMBERED_LEGAL_DONGS.contains(&name.as_str()) {
        return Cow::Owned(name);
    }
    let is_ordinal_char = |c: char| c.is_ascii_digit() || matches!(c, '.' | '·');
    let stem = name.strip_suffix(['동', '리']).map_or(name.as_str(), |base| base.trim_end_matches(is_ordinal_char));
    if let Some(numbered) = stem.strip_suffix('가').filter(|numbered| numbered.ends_with(is_ordinal_char)) {
        let (base, ordinal) = numbered.split_at(numbered.trim_end_matches(is_ordinal_char).len());
        let base = base.strip_suffix('동').unwrap_or(base);
        return Cow::Owned(format!("{base}{ordinal}가"));
    }
    // The 제 of a two-syllable stem is part of the name: 홍제1동.
    let stem = stem.strip_suffix('제').filter(|base| base.chars().count() > 1).unwrap_or(stem);
    let suffix = if name.ends_with('리') { '리' } else { '동' };
    Cow::Owned(format!("{stem}{suffix}"))
}
