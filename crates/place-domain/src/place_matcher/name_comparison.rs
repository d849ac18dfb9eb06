//! Measures how alike two names are.

use smallvec::SmallVec;

use super::features::MatchSubject;
use super::name_parts::get_locality_stem;
use super::similarity::{
    Chars, collect_chars, compute_byte_similarity, compute_jamo_similarity, count_common_prefix, count_unmatched_chars,
    find_longest_common_substring,
};
use crate::normalize::address::parse_addresses;
use crate::normalize::hangul::{compute_sound_key, spell_name};
use crate::normalize::name::{remove_legal_forms, split_brackets};

/// The similarity of a Latin and a Hangul name that have the same consonants.
const TRANSCRIPTION_SIMILARITY: f32 = 0.9;

/// The measures of two names. A similarity or a share is from 0 to 1, and a length counts characters.
#[derive(Clone, Copy, Debug)]
pub struct NameComparison {
    /// Whether the names are equal but for formatting, or for an acronym that one spells in Hangul.
    pub is_equal: bool,
    /// Jamo similarity of the whole names.
    pub whole_similarity: f32,
    /// The share of the shorter whole name that occurs in the other, in any order.
    pub whole_coverage: f32,
    /// Jamo similarity of the cores without localities, or of a core and the other's alias.
    pub core_similarity: f32,
    /// Whether `core_similarity` compares an alias.
    pub uses_alias: bool,
    /// The longest common substring of the cores, as a share of the shorter.
    pub core_containment: f32,
    /// The common prefix of the cores, as a share of the shorter.
    pub core_prefix_share: f32,
    pub common_length: usize,
    pub shorter_core_length: usize,
    /// The lengths of the longer core before and after the common substring.
    pub extra_lengths: [usize; 2],
    /// The lengths of core and branch that the other name lacks, the smaller first.
    pub unmatched_lengths: [usize; 2],
    /// The share of the shorter branch that occurs in the other, if both names have one.
    pub branch_coverage: Option<f32>,
    /// Similarity of the consonants, if only one name has Latin letters. Otherwise equal to `core_similarity`.
    pub sound_similarity: f32,
    /// Whether a core is only the name of a locality, such as `청담` of `청담약국` in 청담동.
    pub is_locality_only: bool,
}

impl NameComparison {
    /// Compares the names of `subjects`, which must be in a canonical order.
    pub fn new(subjects: [MatchSubject; 2]) -> Self {
        let names = subjects.map(|subject| &subject.features.name);
        let has_equal_keys = names[0].key == names[1].key;
        // Parsing the addresses again is the slowest step for equal names, and few names mention their locality.
        let localities =
            if has_equal_keys && !may_mention_locality(subjects) { SmallVec::new() } else { list_localities(subjects) };
        let cores = names.map(|name| remove_localities(&name.core, &localities));
        let is_locality_only = cores.iter().any(|core| core.is_empty());
        let cores = if is_locality_only { names.map(|name| collect_chars(&[&name.core])) } else { cores };
        let shorter_core_length = cores[0].len().min(cores[1].len());
        let equal_names = Self {
            is_equal: true,
            whole_similarity: 1.0,
            whole_coverage: 1.0,
            core_similarity: 1.0,
            uses_alias: false,
            core_containment: 1.0,
            core_prefix_share: 1.0,
            common_length: shorter_core_length,
            shorter_core_length,
            extra_lengths: [0; 2],
            unmatched_lengths: [0; 2],
            branch_coverage: names.iter().any(|name| !name.branch.is_empty()).then_some(1.0),
            sound_similarity: 1.0,
            is_locality_only,
        };
        if has_equal_keys {
            return equal_names;
        }
        let texts = subjects.map(|subject| remove_legal_forms(&subject.record.name));
        let wholes = texts.each_ref().map(|text| collect_chars(&[&spell_name(text)]));
        if wholes[0] == wholes[1] && !wholes[0].is_empty() {
            return equal_names;
        }

        let sound_similarity = compare_sounds([&texts[0], &texts[1]]).unwrap_or_default();
        if sound_similarity == 1.0 && names[0].branch == names[1].branch {
            let similarity = TRANSCRIPTION_SIMILARITY;
            return Self { is_equal: false, whole_similarity: similarity, core_similarity: similarity, ..equal_names };
        }

        let aliases = names.map(|name| remove_localities(&name.alias, &localities));
        let alternatives = [[&aliases[0], &cores[1]], [&cores[0], &aliases[1]]];
        let alternatives = alternatives.into_iter().filter(|pair| pair.iter().all(|chars| chars.len() > 1));
        let compute_similarity = |pair: [&Chars; 2]| compute_jamo_similarity(pair[0], pair[1]);
        let first = (compute_similarity(cores.each_ref()), cores.each_ref());
        let (core_similarity, mut best) = alternatives
            .map(|pair| (compute_similarity(pair), pair))
            .fold(first, |best, other| if other.0 > best.0 { other } else { best });

        let branches = names.map(|name| collect_chars(&[&name.branch]));
        let [first_text, second_text] = [0, 1].map(|side| {
            best[side].iter().copied().chain(remove_localities(&names[side].branch, &localities)).collect::<Chars>()
        });
        let mut unmatched_lengths = count_unmatched_chars(&first_text, &second_text);
        unmatched_lengths.sort_unstable();

        best.sort_by_key(|chars| chars.len());
        let [shorter, longer] = best;
        let common = find_longest_common_substring(shorter, longer);
        Self {
            is_equal: false,
            whole_similarity: compute_jamo_similarity(&wholes[0], &wholes[1]),
            whole_coverage: compute_coverage(&wholes),
            core_similarity,
            uses_alias: core_similarity > first.0,
            core_containment: compute_share(common.length, shorter.len()),
            core_prefix_share: compute_share(count_common_prefix(shorter, longer), shorter.len()),
            common_length: common.length,
            shorter_core_length: shorter.len(),
            extra_lengths: [common.starts[1], longer.len() - common.starts[1] - common.length],
            unmatched_lengths,
            branch_coverage: branches.iter().all(|branch| !branch.is_empty()).then(|| compute_coverage(&branches)),
            sound_similarity: sound_similarity.max(core_similarity),
            is_locality_only,
        }
    }

    /// Returns whether the cores are equal, or one is the other's alias.
    pub fn has_equal_cores(&self) -> bool {
        self.core_similarity == 1.0
    }

    /// Returns whether the names have enough in common to count as evidence.
    pub fn is_related(&self) -> bool {
        self.sound_similarity >= 0.6 || self.core_containment == 1.0 || self.common_length > 1
    }
}

/// Returns the names of the provinces, districts, towns and 동 in the addresses of `subjects`, longest first.
fn list_localities<'a>(subjects: [MatchSubject<'a>; 2]) -> SmallVec<&'a str, 16> {
    let mut localities: SmallVec<&str, 16> = SmallVec::new();
    for MatchSubject { record, .. } in subjects {
        let texts = [record.address_road.as_deref(), record.address_jibun.as_deref()];
        for address in parse_addresses(texts, record.sido_name.as_deref()).into_iter().flatten() {
            let districts = address.district.into_iter().flat_map(|district| district.name.split(' '));
            let names = districts.chain(address.town).chain(address.dong).chain([address.sido.get_short_name()]);
            for name in names.flat_map(|name| [name, get_locality_stem(name)]) {
                if name.chars().nth(1).is_some() && !localities.contains(&name) {
                    localities.push(name);
                }
            }
        }
    }
    localities.sort_unstable_by_key(|name| (std::cmp::Reverse(name.len()), *name));
    localities
}

/// Returns whether the first two characters of the first core occur in an address of `subjects`.
fn may_mention_locality(subjects: [MatchSubject; 2]) -> bool {
    let core = subjects[0].features.name.core.as_str();
    let prefix = core.char_indices().nth(2).map_or(core, |(end, _)| core.split_at(end).0);
    let mut addresses =
        subjects.iter().flat_map(|subject| [&subject.record.address_road, &subject.record.address_jibun]).flatten();
    addresses.any(|address| address.contains(prefix))
}

/// Returns `text` without the `localities` that start or end it.
fn remove_localities(mut text: &str, localities: &[&str]) -> Chars {
    while let Some(rest) = localities.iter().find_map(|name| text.strip_prefix(name).or(text.strip_suffix(name))) {
        text = rest;
    }
    collect_chars(&[text])
}

fn compute_share(part: usize, total: usize) -> f32 {
    part as f32 / total.max(1) as f32
}

/// Returns the share of the shorter of `texts` that occurs in the other.
fn compute_coverage(texts: &[Chars; 2]) -> f32 {
    let [first, second] = count_unmatched_chars(&texts[0], &texts[1]);
    1.0 - compute_share(first.min(second), texts[0].len().min(texts[1].len()))
}

/// Returns the similarity of the consonants of `names`, if exactly one has Latin letters outside brackets.
fn compare_sounds(names: [&str; 2]) -> Option<f32> {
    let mains = names.map(|name| split_brackets(name).0);
    let [first_is_latin, second_is_latin] =
        mains.each_ref().map(|main| main.contains(|c: char| c.is_ascii_alphabetic()));
    let [first, second] = (first_is_latin != second_is_latin).then(|| mains.map(|main| compute_sound_key(&main)))?;
    (first.len().min(second.len()) > 3).then(|| compute_byte_similarity(&first, &second).powi(2))
}
