//! Tests of the crate's public API. All places, numbers and addresses here are invented.
#![cfg(test)]

mod addresses;
mod decisions;
mod hard_cases;
mod invariants;
mod invented_pairs;
mod matching;
mod merging;
mod normalizing;
mod resolved_places;
mod rules;
mod unlocated_review;
mod versioning;

use place_domain::{Place, Position, PositionOrigin, Record, Source, resolve_places};

/// Builds a record from `source; name; road address; metres north of a point in 성북구; phone; category`. A cell that is `-` or
/// omitted is `None`.
fn build_record(id: &str, line: &str) -> Record {
    let cells: Vec<&str> = line.split(';').map(str::trim).collect();
    let cell = |index: usize| cells.get(index).filter(|cell| **cell != "-").map(|cell| cell.to_string());
    let source = match cells[0] {
        "tour" => Source::PET_TOUR,
        "camp" => Source::GOCAMPING,
        "culture" => Source::CULTURE_CSV,
        "vet" => Source::MOIS_VET,
        "food" => Source::MOIS_RESTAURANT,
        name => name.parse().unwrap(),
    };
    let to_latitude = |metres: String| 37.5851 + metres.parse::<f64>().unwrap() / 111_195.0;
    Record {
        address_road: cell(2),
        position: cell(3).and_then(|metres| Position::new(to_latitude(metres), 127.0181, PositionOrigin::Original)),
        tel: cell(4),
        lcls2: cell(5),
        ..Record::new(source, id, cells[1])
    }
}

fn resolve_place_values(records: impl IntoIterator<Item = Record>) -> Vec<Place> {
    resolve_places(records).places.into_iter().map(|place| place.values).collect()
}

fn build_seeded_config(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
