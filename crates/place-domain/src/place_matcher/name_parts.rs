//! Splits a name into its core, branch, alias, numbers and generic words.

use std::num::NonZeroU32;

use compact_str::CompactString;

use crate::business_kind::BusinessKind;
use crate::normalize::hangul::spell_name;
use crate::normalize::name::{build_comparison_key, remove_legal_forms, split_brackets};
use crate::normalize::text::{compute_short_hash, compute_stable_hash, decode_entities, normalize_nfkc};
use crate::normalize::words::{VOCABULARY, WordRole};

/// Longer names are compared by this many leading characters, which bounds the cost of a comparison.
pub const MAX_COMPARED_CHARS: usize = 48;
const BRANCH_SUFFIXES: [&str; 4] = ["직영점", "본점", "지점", "점"];

/// The parts of a name. Its texts are results of [`spell_name`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NameParts {
    /// Hash of the whole name key.
    pub key: u64,
    /// Hash of `core`, `branch` and `number`.
    pub distinctive_hash: u64,
    /// The distinctive part: the name without brackets, branch, numbers, generic words or its own district's name.
    pub core: CompactString,
    /// The branch without its suffix: `강남` in `별다방 강남점`.
    pub branch: CompactString,
    /// The core of the bracketed text, which can be another or a former name.
    pub alias: CompactString,
    /// Hash of the numbers and single letters, as in `제2주차장` or `솔숲 B동`.
    pub number: Option<NonZeroU32>,
    /// Hash of the words that name a part of a site, such as `별관` or `북편`.
    pub part: Option<NonZeroU32>,
    pub kind: Option<BusinessKind>,
    /// The label of the last generic or menu word.
    pub label: Option<NonZeroU32>,
    /// The first two characters of the core, with and without its district's name, and of the alias.
    pub prefixes: [Option<NonZeroU32>; 3],
    /// The last two characters of the core.
    pub suffix: Option<NonZeroU32>,
    /// Whether the name has only generic words and numbers, which then form `core`.
    pub is_generic: bool,
    pub is_brand: bool,
    /// Whether the core is the brand of a mall or supermarket.
    pub is_host: bool,
    /// Whether the branch is a mall or another building with tenants.
    pub is_tenant: bool,
    /// Whether the name is that of a building with tenants.
    pub is_building: bool,
    pub has_legal_form: bool,
}

impl NameParts {
    /// Splits `name` into its parts. `localities` are the names of the record's own province and district.
    pub fn parse<'a>(name: &str, localities: impl Iterator<Item = &'a str>) -> Self {
        let decoded = decode_entities(name);
        let name = remove_legal_forms(&decoded);
        let mut parts = Self {
            key: compute_stable_hash(&build_comparison_key(&name), 0),
            has_legal_form: name.len() != decoded.len() && name != normalize_nfkc(&decoded),
            ..Self::default()
        };
        let (main, notes) = split_brackets(&name);
        let main = if main.trim().is_empty() { name.trim() } else { main.trim() };
        let (head, last_word) =
            main.rsplit_once([' ', '_', '-']).filter(|(_, word)| is_branch(word)).unwrap_or((main, ""));
        let (head, host) =
            (!last_word.is_empty() && !parts.has_legal_form).then(|| split_host(head)).flatten().unwrap_or((head, ""));
        parts.add_head(head);
        parts.is_tenant |= !host.is_empty();
        parts.add_branch(&spell_name(host));
        parts.add_branch(&spell_name(last_word));
        for note in notes {
            parts.add_note(note);
        }
        parts.is_building = parts.is_host || is_building(head);
        parts.add_single_letters(main);
        parts.prefixes[1] = compute_affix_hash(parts.core.chars().chain(parts.branch.chars()));
        parts.core = strip_locality_prefixes(std::mem::take(&mut parts.core), localities);
        parts.is_generic = parts.core.is_empty();
        if parts.is_generic {
            parts.core = build_comparison_key(head);
        }
        let branch_hash = compute_stable_hash(&parts.branch, parts.number.map_or(0, |number| number.get().into()));
        parts.distinctive_hash = compute_stable_hash(&parts.core, branch_hash);
        parts.prefixes[0] = compute_affix_hash(parts.core.chars());
        parts.suffix = compute_affix_hash(parts.core.chars().rev());
        parts.prefixes[2] = compute_affix_hash(parts.alias.chars());
        parts
    }

    /// Sets `core` from the text before a separate branch word, and `branch` if that text ends with one.
    fn add_head(&mut self, head: &str) {
        let spelled = spell_name(head);
        let mut core = CompactString::default();
        let (mut rest_start, mut has_type_word) = (0, false);
        for (range, word) in VOCABULARY.find_words(&spelled) {
            let is_brand = matches!(word.role, WordRole::Brand | WordRole::Host);
            self.add_text(&mut core, spelled.get(rest_start..range.start).unwrap_or_default());
            let (from_word, after_word) = (spelled.split_at(range.start).1, spelled.split_at(range.end).1);
            if is_brand && core.is_empty() {
                (self.core, self.is_brand, self.is_host) =
                    (word.first_spelling.into(), true, word.role == WordRole::Host);
                let trade = VOCABULARY.find_words(after_word).last().filter(|_| word.role == WordRole::Host);
                self.kind =
                    trade.and_then(|(_, word)| word.kind).filter(|kind| kind.is_often_nested() || kind.is_facility());
                return self.add_branch(after_word);
            }
            if word.role == WordRole::Host {
                (self.core, self.is_tenant) = (core, true);
                return self.add_branch(from_word);
            }
            match word.role {
                WordRole::Brand => core.push_str(word.first_spelling),
                WordRole::Telling => core.push_str(spelled.get(range.clone()).unwrap_or_default()),
                WordRole::Part => self.part = combine_hashes(self.part, word.label),
                _ => {}
            }
            has_type_word = matches!(word.role, WordRole::Generic | WordRole::Menu);
            if has_type_word || word.role == WordRole::Telling {
                (self.kind, self.label) = (word.kind.or(self.kind), word.label);
            }
            if word.role == WordRole::Menu && (after_word.is_empty() || is_branch(after_word)) {
                self.kind = Some(BusinessKind::Restaurant);
            }
            rest_start = range.end;
        }
        let rest = spelled.split_at(rest_start).1;
        if has_type_word && !core.is_empty() && is_branch(rest) {
            self.add_branch(rest);
        } else {
            self.add_text(&mut core, strip_branch_suffix(rest));
        }
        self.core = core;
    }

    fn add_branch(&mut self, spelled: &str) {
        let mut branch = std::mem::take(&mut self.branch);
        self.add_distinctive_words(&mut branch, strip_branch_suffix(spelled));
        self.branch = branch;
    }

    fn add_note(&mut self, note: &str) {
        if is_branch(note) {
            return self.add_branch(&spell_name(note));
        }
        // `구` marks a former name, and `현` the current one.
        let name = note.trim().strip_prefix(['구', '현']).filter(|rest| rest.starts_with([' ', '.', ',', ':']));
        let (number, mut alias) = (self.number, CompactString::default());
        self.add_distinctive_words(&mut alias, &spell_name(name.unwrap_or(note)));
        // A number counts in `(2)` or `(3층)`, but not within another name.
        if alias.chars().nth(1).is_some() {
            self.number = number;
            self.alias.push_str(&alias);
        }
    }

    /// Appends to `target` what is left of `spelled` without numbers and generic words.
    fn add_distinctive_words(&mut self, target: &mut CompactString, spelled: &str) {
        let mut rest_start = 0;
        for (range, word) in VOCABULARY.find_words(spelled) {
            if matches!(word.role, WordRole::Generic | WordRole::Filler | WordRole::Part) {
                self.add_text(target, spelled.get(rest_start..range.start).unwrap_or_default());
                rest_start = range.end;
                self.part = combine_hashes(self.part, word.label.filter(|_| word.role == WordRole::Part));
            }
        }
        self.add_text(target, spelled.split_at(rest_start).1);
    }

    /// Appends `text` to `target`, and moves its numbers, with a surrounding `제` and `호`, to `self.number`.
    fn add_text(&mut self, target: &mut CompactString, mut text: &str) {
        while let Some(start) = text.bytes().position(|byte| byte.is_ascii_digit()) {
            let (before, rest) = text.split_at(start);
            let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            target.push_str(before.strip_suffix('제').unwrap_or(before));
            self.number = combine_hashes(self.number, compute_short_hash(digits.trim_start_matches('0')));
            text = after.strip_prefix('호').unwrap_or(after);
        }
        target.push_str(text);
    }

    /// Adds each Latin letter that stands alone after the start of `main` to `self.number`.
    fn add_single_letters(&mut self, main: &str) {
        let is_joined = |byte: u8| byte.is_ascii_alphabetic() || matches!(byte, b'&' | b'\'' | b'.');
        for run in main.as_bytes().chunk_by(|a, b| is_joined(*a) == is_joined(*b)).skip(1) {
            if let [letter @ (b'a'..=b'f' | b'A'..=b'F')] = run {
                self.number = combine_hashes(self.number, NonZeroU32::new(letter.to_ascii_lowercase().into()));
            }
        }
    }
}

/// Returns a hash of the sequence of `first` and `second`, either of which may be absent.
fn combine_hashes(first: Option<NonZeroU32>, second: Option<NonZeroU32>) -> Option<NonZeroU32> {
    match (first, second) {
        (Some(first), Some(second)) => NonZeroU32::new(first.get().rotate_left(7) ^ second.get()),
        _ => first.or(second),
    }
}

fn compute_affix_hash(chars: impl Iterator<Item = char>) -> Option<NonZeroU32> {
    let mut chars = chars.map(u32::from);
    NonZeroU32::new(chars.next()? << 16 ^ chars.next().unwrap_or_default())
}

/// Strips leading `localities` from `core`: `경주 화랑의 언덕` is `화랑의 언덕` in 경주. Keeps at least two
/// characters, so `경주동물병원` keeps its core.
fn strip_locality_prefixes<'a>(core: CompactString, localities: impl Iterator<Item = &'a str>) -> CompactString {
    localities.fold(core, |core, locality| {
        let prefixes = [locality, get_locality_stem(locality)];
        let mut remainders = prefixes.into_iter().filter_map(|prefix| core.strip_prefix(prefix));
        remainders.find(|rest| rest.chars().nth(1).is_some()).map(CompactString::from).unwrap_or(core)
    })
}

/// Returns `경주` for `경주시`, and `성수` for `성수동2가`. A stem has at least two syllables, so `중구` stays.
pub fn get_locality_stem(locality: &str) -> &str {
    let name = locality.split(|c: char| c.is_ascii_digit()).next().unwrap_or(locality);
    let stem = name.strip_suffix(['시', '군', '구', '읍', '면', '동', '리', '로', '길']);
    stem.filter(|stem| stem.chars().nth(1).is_some()).unwrap_or(name)
}

/// Splits `head` before the first word, other than its first, that names a building with tenants.
fn split_host(head: &str) -> Option<(&str, &str)> {
    let mut splits = head.match_indices(' ').map(|(offset, _)| head.split_at(offset));
    splits.find(|(_, rest)| is_building(rest.split_whitespace().next().unwrap_or_default()))
}

fn is_building(word: &str) -> bool {
    VOCABULARY.building_suffixes.iter().any(|suffix| word.strip_suffix(suffix).is_some_and(|stem| !stem.is_empty()))
}

fn is_branch(word: &str) -> bool {
    let word = word.trim();
    word.ends_with('점')
        && word.chars().nth(1).is_some()
        && !VOCABULARY.business_type_words.iter().any(|trade| word.ends_with(trade))
}

fn strip_branch_suffix(text: &str) -> &str {
    let stem = (text == "점" || is_branch(text)).then(|| BRANCH_SUFFIXES.iter().find_map(|end| text.strip_suffix(end)));
    stem.flatten().unwrap_or(text)
}
