//! The README's library example. A doctest in `src/lib.rs` compiles and runs the README's own text.

use place_domain::{Record, Source, place_matcher};

#[test]
fn readme_example_prints_sentence_in_its_comment() {
    let readme = include_str!("../../../../README.md");
    let names = ["㈜포근펫", "포근 펫"];
    let addresses = ["대전 서구 둥지로 30", "대전광역시 서구 둥지로 30, 1층 (둔산동)"];
    for literal in names.iter().chain(&addresses) {
        assert!(readme.contains(&format!("\"{literal}\"")), "the README's example lacks the literal {literal}");
    }

    let mut culture_record = Record::new(Source::CULTURE_CSV, "1", names[0]);
    culture_record.address_road = Some(addresses[0].into());
    let mut tour_record = Record::new(Source::PET_TOUR, "2", names[1]);
    tour_record.address_road = Some(addresses[1].into());
    let sentence = place_matcher::compare(&culture_record, &tour_record).to_string();

    assert_eq!(sentence, "equal name at one address (same building)");
    assert!(readme.contains(&format!("// {sentence}")), "the README's example does not show {sentence:?}");
}
