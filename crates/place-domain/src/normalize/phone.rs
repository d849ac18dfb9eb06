use smallvec::SmallVec;

use super::sido::Sido;
use super::text::{normalize_nfkc, strip_tags};

/// Returns every phone number in `text`, hyphenated, in order of appearance.
///
/// A number that lacks its area code gets that of `province`, but only when the text holds nothing else: in prose,
/// `2024-2025` is not a number.
///
/// ```
/// use place_domain::{Sido, phone_numbers};
/// assert_eq!(phone_numbers("관리소 033-555-0112<br>0335550113", None), ["033-555-0112", "033-555-0113"]);
/// assert_eq!(phone_numbers("555-0102", Some(Sido::Gwangju)), ["062-555-0102"]);
/// ```
pub fn phone_numbers(text: &str, province: Option<Sido>) -> Vec<String> {
    parse_phones(text, province).iter().map(Phone::to_string).collect()
}

#[derive(Clone, Copy)]
pub struct Phone {
    /// Without its leading zero; 0 for a nationwide number such as 1588-0000.
    area_code: u32,
    exchange: u32,
    exchange_digit_count: usize,
    line: u32,
}

impl Phone {
    /// Returns the last seven digits, which do not depend on the area code, or `None` for a dummy such as 000-0000.
    pub fn get_last_seven_digits(&self) -> Option<u32> {
        Some(self.exchange % 1000 * 10_000 + self.line).filter(|digits| digits % 1_111_111 != 0)
    }

    fn from_local_digits(area: &str, digits: &str) -> Option<Self> {
        let exchange_digit_count = digits.len().checked_sub(4).filter(|length| matches!(length, 3 | 4))?;
        let (exchange, line) = digits.split_at(exchange_digit_count);
        Some(Self {
            area_code: area.parse().ok()?,
            exchange: exchange.parse().ok()?,
            exchange_digit_count,
            line: line.parse().ok()?,
        })
    }

    /// Parses the `digits` that follow the leading zero.
    fn from_national_digits(digits: &str) -> Option<Self> {
        let length = match digits.as_bytes() {
            [b'2', ..] => 1,
            [b'5', b'0', ..] => 3,
            [b'1', b'0' | b'1' | b'6'..=b'9', ..] | [b'3'..=b'6', b'1'..=b'5', ..] | [b'7' | b'8', b'0', ..] => 2,
            _ => return None,
        };
        let (area, local) = digits.split_at_checked(length)?;
        Self::from_local_digits(area, local)
    }

    fn from_groups(groups: &[&str], is_whole_text: bool, province: Option<Sido>) -> Option<Self> {
        if groups.len() > 1 && !matches!(groups.last()?.len(), 4 | 7 | 8) {
            return None;
        }
        let digits: compact_str::CompactString = groups.iter().copied().collect();
        match (digits.strip_prefix('0'), digits.as_bytes()) {
            (Some(digits), _) => Self::from_national_digits(digits),
            (None, [b'1', b'5' | b'6' | b'8', _, _, _, _, _, _]) if groups.len() < 3 => {
                Self::from_local_digits("0", &digits)
            }
            _ if !is_whole_text => None,
            // A spreadsheet has dropped the leading zero.
            _ if digits.len() > 8 || groups.len() == 3 => Self::from_national_digits(&digits),
            // No four-digit exchange starts with these digits, so the 2 is Seoul's area code.
            (None, [b'2', b'3'..=b'5' | b'7'..=b'9', _, _, _, _, _, _]) if groups.len() == 1 => {
                Self::from_national_digits(&digits)
            }
            _ if digits.starts_with('1') => None,
            _ => Self::from_local_digits(province?.get_dialling_code(), &digits),
        }
    }
}

impl std::fmt::Display for Phone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.area_code > 0 {
            write!(f, "0{}-", self.area_code)?;
        }
        write!(f, "{:02$}-{:04}", self.exchange, self.line, self.exchange_digit_count)
    }
}

pub fn parse_phones(text: &str, province: Option<Sido>) -> SmallVec<Phone, 2> {
    let text = normalize_nfkc(text);
    let text = strip_tags(&text);
    let text = if text.contains("+82") { text.replace("+82", "0").into() } else { text };
    let is_separator = |c: char| matches!(c, '-' | '.' | ' ' | '(' | ')' | '‐'..='―');
    let is_bare = text.chars().all(|c| c.is_ascii_digit() || is_separator(c));
    let mut phones = SmallVec::new();
    for run in text.split(|c: char| !c.is_ascii_digit() && !is_separator(c)) {
        let groups: SmallVec<&str, 4> = run.split(is_separator).filter(|group| !group.is_empty()).collect();
        let mut rest = groups.as_slice();
        while !rest.is_empty() {
            let phone = (1..=rest.len().min(4)).find_map(|count| {
                Some((Phone::from_groups(&rest[..count], is_bare && count == groups.len(), province)?, count))
            });
            phones.extend(phone.map(|(phone, _)| phone));
            rest = &rest[phone.map_or(1, |(_, count)| count)..];
        }
    }
    phones
}
