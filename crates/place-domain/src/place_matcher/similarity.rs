//! String measures on the characters of two names. Each gives the same result in either order, unless it says otherwise.

use smallvec::SmallVec;

use super::name_parts::MAX_COMPARED_CHARS;
use crate::normalize::hangul::iter_jamo;

pub type Chars = SmallVec<char, 24>;

pub fn collect_chars(texts: &[&str]) -> Chars {
    texts.iter().flat_map(|text| text.chars()).filter(|c| !c.is_control()).take(MAX_COMPARED_CHARS).collect()
}

/// Returns twice the length of the longest common subsequence of `a` and `b`, divided by their total length.
pub fn compute_byte_similarity(a: &[u8], b: &[u8]) -> f32 {
    rapidfuzz::distance::indel::normalized_similarity(a.iter().copied(), b.iter().copied()) as f32
}

/// Returns [`compute_byte_similarity`] of the jamo of `a` and `b`.
pub fn compute_jamo_similarity(a: &[char], b: &[char]) -> f32 {
    if a == b {
        return 1.0;
    }
    let [a, b] = [a, b].map(|chars| iter_jamo(chars).collect::<SmallVec<u8, 72>>());
    compute_byte_similarity(&a, &b)
}

pub fn count_common_prefix<'a>(a: impl IntoIterator<Item = &'a char>, b: impl IntoIterator<Item = &'a char>) -> usize {
    a.into_iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// A substring that two texts share.
#[derive(Clone, Copy, Default)]
pub struct CommonSubstring {
    /// The index of its first character in each text.
    pub starts: [usize; 2],
    pub length: usize,
}

/// Returns the longest common substring. On a tie, it is the first in `a`, so the order of `a` and `b` matters.
pub fn find_longest_common_substring(a: &[char], b: &[char]) -> CommonSubstring {
    let mut longest = CommonSubstring::default();
    for (a_start, a_char) in a.iter().enumerate() {
        for (b_start, _) in b.iter().enumerate().filter(|(_, b_char)| *b_char == a_char) {
            let length = count_common_prefix(&a[a_start..], &b[b_start..]);
            if length > longest.length {
                longest = CommonSubstring { starts: [a_start, b_start], length };
            }
        }
    }
    longest
}

/// Returns how many characters of each text are in no common substring of two or more characters, in any order
/// (greedy string tiling). The order of `a` and `b` can matter on a tie.
pub fn count_unmatched_chars(a: &[char], b: &[char]) -> [usize; 2] {
    let (mut a, mut b, mut matched_count) = (Chars::from(a), Chars::from(b), 0);
    let min_length = a.len().min(b.len()).clamp(1, 2);
    loop {
        let CommonSubstring { starts: [a_start, b_start], length } = find_longest_common_substring(&a, &b);
        if length < min_length {
            return [a.len() - matched_count, b.len() - matched_count];
        }
        // `collect_chars` drops control characters, so these never match again.
        a[a_start..][..length].fill('\0');
        b[b_start..][..length].fill('\x01');
        matched_count += length;
    }
}
