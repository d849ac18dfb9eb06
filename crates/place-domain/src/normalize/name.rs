use std::borrow::Cow;

use compact_str::CompactString;
use smallvec::SmallVec;

use super::text::{decode_entities, is_word_char, normalize_nfkc};
use super::words::VOCABULARY;

/// Returns the comparison key of `name`. Sources differ in spacing, punctuation, case, character width and company
/// forms, so the key ignores them. It keeps bracketed text and branch names.
///
/// ```
/// use place_domain::name_key;
/// assert_eq!(name_key("㈜GS25 （역삼점）"), "gs25역삼점");
/// ```
pub fn name_key(name: &str) -> String {
    build_comparison_key(&remove_legal_forms(&decode_entities(name))).into()
}

/// Returns the search aliases of `name`: each bracketed part, then the name without those parts.
///
/// ```
/// use place_domain::name_aliases;
/// assert_eq!(name_aliases("송파나루공원(석촌호수)"), ["석촌호수", "송파나루공원"]);
/// assert_eq!(name_aliases("(주)양촌 캠프"), ["양촌캠프"]);
/// ```
pub fn name_aliases(name: &str) -> Vec<String> {
    let plain = remove_legal_forms(name);
    let (main, notes) = split_brackets(&plain);
    let full_name = remove_spaces(&normalize_nfkc(name));
    let mut aliases: Vec<String> = Vec::new();
    for alias in notes.iter().copied().chain([main.as_ref()]).map(remove_spaces) {
        if alias != full_name && alias.contains(char::is_alphabetic) && !aliases.contains(&alias) {
            aliases.push(alias);
        }
    }
    aliases
}

pub fn remove_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Returns `name` in NFKC without legal forms such as `(주)`, unless it consists only of them.
pub fn remove_legal_forms(name: &str) -> Cow<'_, str> {
    let name = normalize_nfkc(name);
    if !VOCABULARY.legal_forms.is_match(name.as_ref()) {
        return name;
    }
    let mut plain = String::with_capacity(name.len());
    VOCABULARY.legal_forms.replace_all_with(&name, &mut plain, |_, _, plain| {
        plain.push(' ');
        true
    });
    if plain.contains(is_word_char) { Cow::Owned(plain) } else { name }
}

/// Returns the letters and digits of `text` in lower case, or its symbols if it has no letter or digit.
pub fn build_comparison_key(text: &str) -> CompactString {
    let mut key = CompactString::default();
    for part in text.split(|c| !is_word_char(c)) {
        key.push_str(part);
    }
    if key.is_empty() {
        return text.split_whitespace().collect();
    }
    if key.chars().any(|c| c < '가' && c.is_uppercase()) { key.to_lowercase() } else { key }
}

/// Returns the text outside brackets, and the text inside each closed bracket.
pub fn split_brackets(name: &str) -> (Cow<'_, str>, SmallVec<&str, 2>) {
    let (mut main, mut notes, mut rest) = (String::new(), SmallVec::new(), name);
    while let Some((before, opened)) = rest.split_once(['(', '[', '「'])
        && let Some((note, after)) = opened.split_once([')', ']', '」'])
    {
        main.extend([before, " "]);
        notes.push(note);
        rest = after;
    }
    (if notes.is_empty() { Cow::Borrowed(name) } else { Cow::Owned(main + rest) }, notes)
}
