//! Parses the floor from the detail of an address.

/// Returns the floor, negative below ground. A list, a range or a masked number gives `None`.
pub fn parse_floor(detail: &str) -> Option<i16> {
    // These name a floor without its number.
    if ["지층", "지하층", "옥탑"].into_iter().any(|word| detail.contains(word)) {
        return None;
    }
    let (prefix, digits) = find_floor_number(detail)?;
    let floor = digits.parse::<i16>().ok().filter(|floor| *floor > 0)?;
    let is_underground = prefix.trim_end().ends_with("지하")
        || (prefix.ends_with('지') && !prefix.ends_with("단지"))
        || prefix.strip_suffix(['B', 'b']).is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_alphabetic()));
    Some(if is_underground { -floor } else { floor })
}

/// Returns the text before the only floor number in `detail`, and the number's digits. Returns `None` if
/// there are several, or if the number is masked or ends a list or range.
fn find_floor_number(detail: &str) -> Option<(&str, &str)> {
    let mut numbers = detail.match_indices('층').filter_map(|(offset, _)| {
        let before = detail.split_at(offset).0;
        let (prefix, digits) = before.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        (!digits.is_empty()).then_some((prefix, digits))
    });
    let (prefix, digits) = numbers.next()?;
    let preceding = prefix.trim_end().trim_end_matches("지상").trim_end_matches("지하").trim_end();
    let ends_list = preceding
        .strip_suffix([',', '.', '/', '·'])
        .is_some_and(|rest| rest.trim_end().ends_with(|c: char| c.is_ascii_digit()));
    let is_single = !ends_list && !preceding.ends_with(['~', '∼', '-', '*']) && numbers.next().is_none();
    is_single.then_some((prefix, digits))
}
