//! Parses the building or lot number of an address.

use super::text::is_word_char;

const TOKEN_SEPARATORS: [char; 5] = [' ', ',', '\t', '\u{a0}', '\u{3000}'];

/// A building or lot number. `sub` is 0 when there is none.
#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    pub(super) main: u32,
    pub(super) sub: u32,
    /// The text after the number.
    pub(super) rest: &'a str,
}

/// Splits `text` before its first space or comma.
pub(super) fn split_token(text: &str) -> (&str, &str) {
    text.split_at(text.find(TOKEN_SEPARATORS).unwrap_or(text.len()))
}

/// Splits `text` after its leading digits.
pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Returns the first number that starts within `token_length` bytes of `text`, and the word before it: `계동길` and 37
/// for `계동길37`. `follows_road` is whether an earlier word named a road.
pub(super) fn find_number(text: &str, token_length: usize, follows_road: bool) -> Option<(&str, Number<'_>)> {
    let mut follows_digit = false;
    for (offset, byte) in text.bytes().take(token_length).enumerate() {
        if byte.is_ascii_digit() && !follows_digit {
            let (word, rest) = text.split_at(offset);
            if let Some(number) = parse_number(rest, !follows_road && !word.ends_with(['로', '길'])) {
                return Some((word, number));
            }
        }
        follows_digit = byte.is_ascii_digit();
    }
    None
}

/// Parses the `12`, `12-3`, `12 - 3`, `12의3` or, if `is_lot`, `12번지 3호` that starts `text`. Returns `None` for a
/// masked number, and for digits that are part of a word such as `2층`.
fn parse_number(text: &str, is_lot: bool) -> Option<Number<'_>> {
    let (digits, rest) = split_digits(text);
    let main = digits.parse::<u32>().ok().filter(|main| *main > 0)?;
    let next = rest.trim_start();
    if let Some(after) = next.strip_prefix(['-', '의', '‐', '–', '−']) {
        let (digits, after) = split_digits(after.trim_start());
        if after.starts_with('*') {
            return None;
        }
        if let Ok(sub) = digits.parse::<u32>()
            && let Some(rest) = strip_number_suffix(after, is_lot)
        {
            return Some(Number { main, sub, rest });
        }
    } else if next.starts_with("번길") {
        return None;
    } else if is_lot && let Some((digits, rest)) = split_lot_sub_number(next) {
        return Some(Number { main, sub: digits.parse().ok()?, rest });
    }
    Some(Number { main, sub: 0, rest: strip_number_suffix(rest, is_lot)? })
}

/// Splits the `번지 207호` that starts `text` into its digits, which can be masked, and the remaining text.
fn split_lot_sub_number(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.strip_prefix("번지")?.trim_start_matches([' ', '의']).split_once('호')?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'*');
    (is_number && !rest.starts_with(is_word_char)).then_some((digits, rest))
}

/// Strips what can be attached to a number from `text`. Returns `None` if `text` continues a word instead.
fn strip_number_suffix(text: &str, is_lot: bool) -> Option<&str> {
    let (suffix, rest) = split_token(text);
    match suffix {
        "" | "." | "-" | "일원" | "일대" | "외" => Some(rest),
        // 호 in place of 번지, and the land categories (지목) that registers append.
        "호" | "전" | "답" | "대" | "도" | "공" | "임" if is_lot => Some(rest),
        _ if suffix.starts_with('외') && suffix.ends_with("필지") => Some(text),
        _ => text.strip_prefix("번지"),
    }
}
