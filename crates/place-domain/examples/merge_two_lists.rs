//! Merges two lists of invented records: `cargo run -p place-domain --example merge_two_lists`.

use place_domain::{Position, PositionOrigin, Record, Source, resolve_places};

fn build_record(source: Source, id: &str, name: &str, address: &str, lat: f64) -> Record {
    Record {
        address_road: Some(address.into()),
        position: Position::new(lat, 127.0181, PositionOrigin::Original),
        ..Record::new(source, id, name)
    }
}

fn main() {
    let catalogue = [
        build_record(Source::CULTURE_CSV, "c-1", "노을 동물병원", "서울 성북구 느티로 5", 37.6),
        build_record(Source::CULTURE_CSV, "c-2", "햇살동물병원", "서울 성북구 버들로 80", 37.61),
        Record::new(Source::CULTURE_CSV, "c-3", "구름동물병원"),
    ];
    let licences = [
        build_record(Source::MOIS_VET, "v-1", "노을동물의료센터", "서울특별시 성북구 느티로 5, 2층", 37.6),
        build_record(Source::MOIS_VET, "v-2", "햇살동물병원", "서울특별시 성북구 솔골로 12", 37.612),
    ];

    let resolved = resolve_places(catalogue.into_iter().chain(licences));
    for place in &resolved.places {
        let keys: Vec<String> = place.member_keys.iter().map(ToString::to_string).collect();
        println!("place {}: {} ({})", place.id, place.values.name, keys.join(", "));
    }
    for pair in &resolved.review_pairs {
        println!("review {} and {}: {}", pair.record_keys[0], pair.record_keys[1], pair.reason);
    }
    for unresolved in &resolved.unresolved_records {
        println!("unresolved {}: {:?}", unresolved.record.key, unresolved.reason);
    }
}
