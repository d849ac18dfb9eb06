use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The strings that sources use for a missing value.
const PLACEHOLDERS: [&str; 6] = ["정보없음", "정보 없음", "해당없음", "null", "NULL", "-"];

/// Trims, composes Hangul (NFC) and drops control characters other than tabs and line breaks.
/// Blank text gives `None`.
///
/// ```
/// use place_domain::clean_text;
/// assert_eq!(clean_text(" \u{1109}\u{1169}\u{11AF}숲\0 ").as_deref(), Some("솔숲"));
/// assert_eq!(clean_text("\u{3000}"), None);
/// ```
pub fn clean_text(text: &str) -> Option<Cow<'_, str>> {
    let cleaned = if is_ascii_or_hangul(text) {
        Cow::Borrowed(text.trim_ascii())
    } else {
        let is_kept = |c: &char| matches!(c, '\t' | '\n' | '\r') || !(c.is_control() || *c == '\u{feff}');
        Cow::Owned(text.chars().filter(is_kept).nfc().collect::<String>().trim().to_owned())
    };
    (!cleaned.is_empty()).then_some(cleaned)
}

/// Replaces each space outside ASCII with a plain one, and drops zero-width spaces.
///
/// ```
/// assert_eq!(place_domain::normalize_spaces("느티로\u{a0}5"), "느티로 5");
/// ```
pub fn normalize_spaces(text: &str) -> Cow<'_, str> {
    // These bytes start every space outside ASCII, and no Hangul syllable.
    if !text.bytes().any(|byte| matches!(byte, 0xc2 | 0xe1..=0xe3)) {
        return text.into();
    }
    text.replace(|c: char| !c.is_ascii() && c.is_whitespace(), " ").replace('\u{200b}', "").into()
}

/// Decodes the HTML character references `&name;` and `&#number;`. An `&` that starts neither is kept.
///
/// ```
/// assert_eq!(place_domain::decode_entities("콩&amp;밀 R&B"), "콩&밀 R&B");
/// ```
pub fn decode_entities(text: &str) -> Cow<'_, str> {
    if text.contains('&') { html_escape::decode_html_entities(text) } else { Cow::Borrowed(text) }
}

/// Returns the rows of an embedded `csv` file, without its `#` comments.
pub(super) fn iter_data_rows(csv: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    csv.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(',').collect())
}

/// Returns `text` after [`clean_text`], or `None` if it is blank or one of `PLACEHOLDERS`.
pub fn drop_placeholder(text: Option<&str>) -> Option<Cow<'_, str>> {
    clean_text(text?).filter(|text| !PLACEHOLDERS.contains(&text.as_ref()))
}

/// Returns `text` in NFKC, which also folds full-width and enclosed characters, for comparison.
pub fn normalize_nfkc(text: &str) -> Cow<'_, str> {
    if is_ascii_or_hangul(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfkc().collect()) }
}

/// Returns whether `text` has only printable ASCII and precomposed Hangul syllables, which no normal form changes. This
/// fast path covers nearly all input.
fn is_ascii_or_hangul(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, 0x20..=0x7e | 0x80..=0xbf | 0xea..=0xed))
}

/// Replaces each `<…>` with a space.
pub fn strip_tags(text: &str) -> Cow<'_, str> {
    if !text.contains('<') {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, tag)) = rest.split_once('<')
        && let Some((_, after)) = tag.split_once('>')
    {
        plain.extend([before, " "]);
        rest = after;
    }
    Cow::Owned(plain + rest)
}

/// Returns whether `c` is a letter or digit. Tests the Hangul range first, because the Unicode table lookup is slow.
pub fn is_word_char(c: char) -> bool {
    matches!(c, '가'..='힣') || c.is_alphanumeric()
}

/// Returns a hash that is the same on every machine and in every release, as stored blocking keys require.
pub fn compute_stable_hash(text: &str, seed: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), seed)
}

/// Returns the low bits of [`compute_stable_hash`], or `None` if `text` is empty.
pub fn compute_short_hash(text: &str) -> Option<std::num::NonZeroU32> {
    if text.is_empty() { None } else { std::num::NonZeroU32::new(compute_stable_hash(text, 0) as u32) }
}

/// Combines `number` with a `hash` from [`compute_stable_hash`].
pub fn combine_stable_hash(hash: u64, number: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), hash)
}
