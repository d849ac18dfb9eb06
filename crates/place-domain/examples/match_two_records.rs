//! Compares two records with `place-domain` alone: `cargo run -p place-domain --example match_two_records`.

use place_domain::{Record, Source, name_key, phone_numbers, place_matcher};

fn main() {
    let mut listed = Record::new(Source::CULTURE_CSV, "c-1", "노을 동물병원(학동)");
    listed.address_road = Some("광주광역시 동구 버들로 12".into());
    let mut licensed = Record::new(Source::MOIS_VET, "v-1", "노을동물의료센터");
    licensed.address_road = Some("전남광주통합특별시 동구 버들로 12, 2층 (학동)".into());

    println!("{} {:?}", name_key(&listed.name), phone_numbers("0625550102", None));
    let evidence = place_matcher::compare(&listed, &licensed);
    println!("{}: {evidence}", evidence.verdict());
}
