//! Finds the candidate pairs.
//!
//! [`is_candidate`] is a cheap test that every *same* or *review* pair must pass, whatever the model says. Each of its
//! conditions implies a shared blocking key, and all pairs of a block are tested, so blocking misses no such pair.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::features::MatchFeatures;
use crate::Position;
use crate::normalize::text::combine_stable_hash;

/// Names that start alike are compared up to this distance.
pub const NEARBY_METRES: f64 = 250.0;
/// Sights and campsites whose names start or end alike are compared up to this distance.
const OUTDOOR_METRES: f64 = 600.0;
/// The points of one park, beach or market can lie this far apart.
pub const LARGE_SITE_METRES: f64 = 2500.0;
/// The side of a grid cell, as a multiple of the distance that it serves. A record is in 1.6 cells on average.
const CELL_SIZE_FACTOR: f64 = 4.0;
/// A degree of longitude at the northern border, the shortest degree in the country.
const METRES_PER_DEGREE: f64 = 86_000.0;
/// Of the records of a block that have identical features, only this many are compared with the other records.
const MAX_COMPARED_COPIES: usize = 16;

pub type BlockingKeys = SmallVec<u64, 8>;

/// Returns whether `a` and `b` have enough in common to be scored.
pub fn is_candidate(a: &MatchFeatures, b: &MatchFeatures) -> bool {
    if a.licence_serial.is_some() && a.licence_serial == b.licence_serial {
        return true;
    }
    let is_at_same_address = a.compare_exact_addresses(b) == Some(true);
    // Spacing can change how an equal name is split into parts.
    if is_at_same_address && a.name.key == b.name.key {
        return true;
    }
    let shares_phone = a.district_key == b.district_key && a.compare_phones(b) == Some(true);
    let has_own_phone = shares_phone && a.has_own_phone_line() && b.has_own_phone_line();
    let common_bits = a.bigram_bits & b.bigram_bits;
    // One source repeats a place under nearly the same name, but lists many neighbours with a word in common.
    let is_contained = common_bits == a.bigram_bits || common_bits == b.bigram_bits;
    let has_other_number = a.name.number.zip(b.name.number).is_some_and(|(a, b)| a != b);
    if has_other_number || (a.source_hash == b.source_hash && !is_contained && !has_own_phone) {
        return false;
    }
    let is_within = |metres| a.compute_distance_metres(b).is_some_and(|distance| distance <= metres);
    if is_at_same_address {
        let is_sole_occupant = a.kind == b.kind && a.is_sole_occupant() && a.source_hash != b.source_hash;
        if common_bits != 0 || shares_phone || is_sole_occupant || a.has_latin_word != b.has_latin_word {
            return true;
        }
    }
    let are_namesakes = a.is_listed_beside(b) && !shares_phone && a.compare_exact_addresses(b) == Some(false);
    if a.name.distinctive_hash == b.name.distinctive_hash && !are_namesakes {
        let shares_district = a.get_search_district().is_some() && a.get_search_district() == b.get_search_district();
        let is_specific = !a.name.is_generic && !b.name.is_generic;
        if is_specific && (shares_district || (a.may_be_large() && b.may_be_large() && is_within(LARGE_SITE_METRES))) {
            return true;
        }
    }
    let shares_prefix = a.name.prefixes.iter().any(|prefix| prefix.is_some() && b.name.prefixes.contains(prefix));
    let shares_affix = shares_prefix || (a.name.suffix.is_some() && a.name.suffix == b.name.suffix);
    if shares_affix && a.is_outdoor() && b.is_outdoor() && is_within(OUTDOOR_METRES) {
        return true;
    }
    if shares_phone && a.source_hash != b.source_hash && shares_prefix {
        return true;
    }
    (shares_phone || shares_prefix) && is_within(NEARBY_METRES)
}

/// Returns the blocking keys of `features`. Records that share no key never affect each other, except through a third
/// record or a decision.
pub fn compute_blocking_keys(features: &MatchFeatures) -> BlockingKeys {
    let mut keys = BlockingKeys::new();
    keys.extend(
        [features.building, features.lot]
            .iter()
            .flatten()
            .map(|at| combine_stable_hash(at.street.get(), u64::from(at.main) << 32 | u64::from(at.sub))),
    );
    keys.extend(features.licence_serial.map(u64::from));
    let district = features.district_key.map_or(0, u64::from);
    keys.extend(features.phone_suffixes.iter().flatten().map(|phone| combine_stable_hash(district, (*phone).into())));
    if !features.name.is_generic {
        let core = features.name.distinctive_hash;
        keys.extend(features.get_search_district().map(|district| combine_stable_hash(core, district.get())));
        if let Some(position) = features.position.filter(|_| features.may_be_large()) {
            add_cell_keys(&mut keys, core, position, LARGE_SITE_METRES);
        }
    }
    if let Some(position) = features.position {
        let [core_prefix, other_prefixes @ ..] = features.name.prefixes;
        for prefix in other_prefixes.into_iter().filter(|prefix| *prefix != core_prefix).chain([core_prefix]).flatten()
        {
            add_cell_keys(&mut keys, prefix.get().into(), position, NEARBY_METRES);
        }
        if features.is_outdoor() {
            for affix in features.name.prefixes.into_iter().chain([features.name.suffix]).flatten() {
                add_cell_keys(&mut keys, affix.get().into(), position, OUTDOOR_METRES);
            }
        }
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// Adds a key for each grid cell within `metres / 2` of `position`, so that two positions within `metres` share one.
fn add_cell_keys(keys: &mut BlockingKeys, seed: u64, position: Position, metres: f64) {
    let cell_degrees = metres * CELL_SIZE_FACTOR / METRES_PER_DEGREE;
    let margin = 0.5 / CELL_SIZE_FACTOR;
    let get_cells = |degrees: f64| (degrees / cell_degrees - margin) as u64..=(degrees / cell_degrees + margin) as u64;
    for row in get_cells(position.lat()) {
        keys.extend(get_cells(position.lon()).map(|column| combine_stable_hash(seed, row << 32 | column)));
    }
}

/// Returns the pairs of indexes into `all_features` that pass [`is_candidate`], the smaller index first, sorted.
pub fn find_candidate_pairs(all_features: &[&MatchFeatures]) -> Vec<(u32, u32)> {
    let mut keyed_indexes: Vec<(u64, u32)> = all_features
        .par_iter()
        .enumerate()
        .flat_map_iter(|(index, features)| {
            compute_blocking_keys(features).into_iter().map(move |key| (key, index as u32))
        })
        .collect();
    keyed_indexes.par_sort_unstable();
    let blocks = keyed_indexes.par_chunk_by(|a, b| a.0 == b.0).filter(|block| block.len() > 1);
    let add_block = |mut pairs, block: &[(u64, u32)]| {
        add_block_pairs(&mut pairs, block, all_features);
        pairs
    };
    let mut pairs: Vec<(u32, u32)> = blocks.fold(Vec::new, add_block).flatten_iter().collect();
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs
}

/// Adds the candidate pairs of `block`, which is sorted by index. Pairing all copies of one candidate would yield a quadratic
/// number of identical scores, so each further copy is paired only with the first [`MAX_COMPARED_COPIES`].
fn add_block_pairs(pairs: &mut Vec<(u32, u32)>, block: &[(u64, u32)], all_features: &[&MatchFeatures]) {
    let mut members: SmallVec<(u32, &MatchFeatures), 16> =
        block.iter().map(|&(_, index)| (index, all_features[index as usize])).collect();
    if members.len() > MAX_COMPARED_COPIES {
        let mut compared_copies: FxHashMap<&MatchFeatures, SmallVec<u32, 2>> = FxHashMap::default();
        members.retain(|&(index, features)| {
            let copies = compared_copies.entry(features).or_default();
            let is_compared = copies.len() < MAX_COMPARED_COPIES || !is_candidate(features, features);
            if is_compared {
                copies.push(index);
            } else {
                pairs.extend(copies.iter().map(|copy| (*copy, index)));
            }
            is_compared
        });
    }
    for (offset, &(a, a_features)) in members.iter().enumerate() {
        let others = members[offset + 1..].iter().filter(|(_, b_features)| is_candidate(a_features, b_features));
        pairs.extend(others.map(|&(b, _)| (a, b)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::place_matcher::compare;
    use crate::{PositionOrigin, Record, Source, Verdict};

    const NAMES: &[&str] = &[
        "별다방",
        "별다방 느티점",
        "별다방느티",
        "카페 별다방",
        "성북 별다방",
        "달빛커피(별다방)",
        "GS25 느티점",
        "지에스25느티",
        "노을동물병원",
        "새노을동물병원",
        "햇살동물병원",
        "솔숲공원",
        "달빛 솔숲공원",
        "솔숲 캠핑장",
        "소공원",
        "솔숲 주차장",
        "느티노래방",
        "Link dog 호텔",
        "링크독호텔",
    ];
    const SOURCES: &[Source] = &[Source::PET_TOUR, Source::CULTURE_CSV, Source::MOIS_VET, Source::MOIS_RESTAURANT];
    /// Most records share the first address and phone number, which makes blocks of about a hundred.
    const ADDRESSES: &[Option<&str>] = &[
        Some("서울 성북구 느티로 5"),
        Some("서울 성북구 느티로 5"),
        Some("서울 성북구 느티로 5"),
        Some("서울 성북구 느티로 7"),
        Some("서울 성북구 솔골동 12"),
        Some("서울 성북구 솔골동"),
        None,
    ];
    const PHONES: &[Option<&str>] = &[Some("02-555-0100"), Some("02-555-0100"), Some("02-555-0101"), None];
    const SPREADS_METRES: &[Option<f64>] = &[Some(0.0), Some(20.0), Some(260.0), Some(620.0), Some(2600.0), None];

    /// Generates records around `origin`, at distances on both sides of each limit.
    fn generate_record(origin: (f64, f64)) -> impl Strategy<Value = Record> {
        let cells = (select(SOURCES), select(NAMES), select(ADDRESSES), select(PHONES), select(SPREADS_METRES));
        (cells, 0.0..1.0, 0.0..1.0).prop_map(move |((source, name, address, tel, spread), north, east)| Record {
            address_road: address.map(String::from),
            tel: tel.map(String::from),
            position: spread.and_then(|metres: f64| {
                let (lat, lon) = (origin.0 + north * metres / 111_195.0, origin.1 + east * metres / 88_000.0);
                Position::new(lat, lon, PositionOrigin::Original)
            }),
            ..Record::new(source, "1", name)
        })
    }

    fn generate_records() -> impl Strategy<Value = Vec<Record>> {
        (37.585..37.6, 127.0..127.03).prop_flat_map(|origin| proptest::collection::vec(generate_record(origin), 200))
    }

    proptest! {
        #![proptest_config(Config {
            cases: 4, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 0, ..Config::default()
        })]

        #[test]
        fn every_same_or_review_pair_is_candidate_in_either_order(records in generate_records()) {
            let features: Vec<MatchFeatures> = records.iter().map(MatchFeatures::from_record).collect();
            let candidates = find_candidate_pairs(&features.iter().collect::<Vec<_>>());
            for (b, second) in (0..).zip(&records) {
                for (a, first) in (0..b).zip(&records) {
                    let evidence = compare(first, second);
                    if evidence.verdict() != Verdict::Different {
                        assert!(candidates.binary_search(&(a, b)).is_ok(), "{evidence}\n{first:?}\n{second:?}");
                        assert_eq!(compare(second, first), evidence, "{first:?}\n{second:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn copies_of_one_row_yield_linear_number_of_pairs() {
        let record =
            Record { address_road: ADDRESSES[0].map(String::from), ..Record::new(Source::PET_TOUR, "1", "별다방") };
        let pairs = find_candidate_pairs(&[&MatchFeatures::from_record(&record); 1000]);
        assert!(pairs.len() <= 1000 * MAX_COMPARED_COPIES);
        assert!((1..1000).all(|index| pairs.binary_search(&(0, index)).is_ok()));
    }
}
