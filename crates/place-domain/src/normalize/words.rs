//! The vocabulary of place names, read from `data/words.txt`.

use std::num::NonZeroU32;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::hangul::spell_name;
use super::text::compute_short_hash;
use crate::business_kind::BusinessKind;

/// What a word contributes to a name. `data/words.txt` defines each role.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum WordRole {
    Generic,
    Telling,
    Menu,
    Filler,
    Part,
    Brand,
    Host,
}

#[derive(Clone, Copy)]
pub struct Word {
    pub role: WordRole,
    pub kind: Option<BusinessKind>,
    /// Words with different labels are not synonyms.
    pub label: Option<NonZeroU32>,
    /// The first word of its line, which for a brand is the canonical spelling.
    pub first_spelling: &'static str,
}

pub struct Vocabulary {
    word_matcher: AhoCorasick,
    words: Vec<Word>,
    pub legal_forms: AhoCorasick,
    pub business_type_words: Vec<&'static str>,
    pub building_suffixes: Vec<&'static str>,
}

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let (mut spellings, mut words, mut legal_forms, mut business_type_words) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut building_suffixes = Vec::new();
    for line in include_str!("../../data/words.txt").lines().filter(|line| !line.starts_with('#')) {
        let cells: Vec<&str> = line.split_whitespace().collect();
        let [role, kind, ref line_words @ ..] = cells[..] else { continue };
        let (kind, label) = kind.split_once('/').unwrap_or((kind, ""));
        match role {
            "legal" => legal_forms.extend(line_words),
            "trade" => business_type_words.extend(line_words),
            "building" => building_suffixes.extend(line_words),
            _ => {
                let role = role.parse().expect("every line of words.txt starts with a role");
                for spelling in line_words {
                    let label = if matches!(role, WordRole::Menu | WordRole::Part) { spelling } else { label };
                    let (kind, label) = (kind.parse().ok(), compute_short_hash(label));
                    words.push(Word { role, kind, label, first_spelling: line_words[0] });
                    spellings.push(spell_name(spelling));
                }
            }
        }
    }
    Vocabulary {
        word_matcher: build_matcher(&spellings),
        words,
        legal_forms: build_matcher::<&str>(&legal_forms),
        business_type_words,
        building_suffixes,
    }
});

fn build_matcher<T: AsRef<[u8]>>(spellings: &[T]) -> AhoCorasick {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::DFA))
        .prefilter(false)
        .build(spellings)
        .expect("the built-in vocabulary is far below the automaton's size limit")
}

impl Vocabulary {
    /// Returns the known words in `spelled`, a result of [`spell_name`], with their byte ranges.
    pub fn find_words<'a>(&'a self, spelled: &'a str) -> impl Iterator<Item = (std::ops::Range<usize>, Word)> + 'a {
        self.word_matcher.find_iter(spelled).map(|found| (found.range(), self.words[found.pattern().as_usize()]))
    }
}
