//! Converts between syllables, jamo and Latin letters, so that spellings of one sound compare alike.

use compact_str::CompactString;

use super::text::is_word_char;

const LETTER_NAMES: [&str; 26] = [
    "에이",
    "비",
    "씨",
    "디",
    "이",
    "에프",
    "지",
    "에이치",
    "아이",
    "제이",
    "케이",
    "엘",
    "엠",
    "엔",
    "오",
    "피",
    "큐",
    "알",
    "에스",
    "티",
    "유",
    "브이",
    "더블유",
    "엑스",
    "와이",
    "제트",
];
/// A longer run of Latin letters is read as a word.
const MAX_ACRONYM_LETTERS: usize = 3;

/// Returns the letters and digits of `text` in lower case, with each acronym spelled in Hangul: `GS25` is `지에스25`.
pub fn spell_name(text: &str) -> CompactString {
    let mut spelled = CompactString::default();
    for word in text.split(|c| !is_word_char(c)) {
        if !word.bytes().any(|byte| byte.is_ascii_alphabetic()) {
            spelled.push_str(word);
            continue;
        }
        for run in word.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic()) {
            if run[0].is_ascii_alphabetic() && run.len() <= MAX_ACRONYM_LETTERS {
                spelled.extend(run.iter().map(|letter| LETTER_NAMES[usize::from(letter.to_ascii_lowercase() - b'a')]));
            } else {
                spelled.extend(str::from_utf8(run).unwrap_or_default().chars().map(|c| c.to_ascii_lowercase()));
            }
        }
    }
    spelled
}

/// Returns the indexes of the initial consonant, the vowel and the final consonant (0 for none) of a syllable.
fn split_syllable(c: char) -> Option<[u8; 3]> {
    let index = matches!(c, '가'..='힣').then(|| u32::from(c) - u32::from('가'))?;
    Some([index / 588, index / 28 % 21, index % 28].map(|part| part as u8))
}

/// Returns one byte per jamo of `syllables`, so that a typo changes one byte. ASCII stays as it is.
pub fn iter_jamo(syllables: &[char]) -> impl Iterator<Item = u8> {
    syllables.iter().flat_map(|&c| {
        let (jamo, count) = match split_syllable(c) {
            Some([initial, vowel, last]) => ([128 + initial, 148 + vowel, 170 + last], 2 + usize::from(last > 0)),
            None if c.is_ascii() => ([c as u8; 3], 1),
            None => ([200 + (u32::from(c) % 53) as u8, 200 + (u32::from(c) / 53 % 53) as u8, 0], 2),
        };
        jamo.into_iter().take(count)
    })
}

/// Returns the consonant sounds of `text`, which a Latin word shares with its Hangul transcription: `Link dog` and
/// `링크독` both give `lnktk`. Like Soundex, it drops vowels and repeats, and merges similar consonants.
pub fn compute_sound_key(text: &str) -> Vec<u8> {
    // One entry per initial consonant, final consonant and Latin letter. A space has no sound.
    const INITIAL_SOUNDS: &[u8; 19] = b"kknttlmppss jjjktp ";
    const FINAL_SOUNDS: &[u8; 28] = b" kkknnntlkmllllllmppttnttktp";
    const LETTER_SOUNDS: &[u8; 26] = b" pkt pk  jklmn pklst p s j";
    let mut sounds = Vec::new();
    for c in text.chars() {
        match split_syllable(c) {
            Some([initial, _, last]) => {
                sounds.extend([INITIAL_SOUNDS[usize::from(initial)], FINAL_SOUNDS[usize::from(last)]]);
            }
            None if c.is_ascii_alphabetic() => {
                sounds.push(LETTER_SOUNDS[usize::from(c.to_ascii_lowercase() as u8 - b'a')]);
            }
            None => {}
        }
    }
    sounds.retain(|sound| *sound != b' ');
    sounds.dedup();
    sounds
}
