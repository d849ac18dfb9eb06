use std::num::NonZeroU64;

use chrono::{Datelike, NaiveDate};

use super::name_parts::NameParts;
use crate::business_kind::BusinessKind;
use crate::category::infer_kind;
use crate::normalize::outline::is_outside_district;
use crate::normalize::phone::parse_phones;
use crate::normalize::text::{combine_stable_hash, compute_stable_hash};
use crate::{Address, Position, PositionOrigin, Record, Sido, Spot};

/// A record with its features.
#[derive(Clone, Copy)]
pub struct MatchSubject<'a> {
    pub record: &'a Record,
    pub features: &'a MatchFeatures,
}

/// The features of a record that matching compares.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatchFeatures {
    pub source_hash: u64,
    pub name: NameParts,
    /// One bit per pair of adjacent characters in the core and the alias, for a quick test of overlap.
    pub bigram_bits: u64,
    /// Whether the core has a word in Latin letters, which another record may transcribe.
    pub has_latin_word: bool,
    pub kind: Option<BusinessKind>,
    pub district_key: Option<NonZeroU64>,
    pub canonical_district_code: Option<u32>,
    /// The hash of the road or 동, for an address without a number.
    pub street_key: Option<NonZeroU64>,
    pub building: Option<ExactAddress>,
    pub lot: Option<ExactAddress>,
    /// The hash of the 읍 or 면 of `building`.
    pub town_key: Option<NonZeroU64>,
    pub floor: Option<i16>,
    /// The position, if it is trustworthy.
    pub position: Option<Position>,
    pub phone_suffixes: [Option<u32>; 2],
    pub is_licence: bool,
    pub is_listed_and_open: bool,
    pub is_withdrawn: bool,
    pub permitted_on: Option<NaiveDate>,
    /// Identifies a licence across a change of the issuing authority's code.
    pub licence_serial: Option<NonZeroU64>,
}

/// An exact address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExactAddress {
    pub street: NonZeroU64,
    pub main: u32,
    pub sub: u32,
}

/// Licence numbers start with the seven digits of the authority, and a reorganisation changes only those.
const AUTHORITY_DIGIT_COUNT: usize = 7;
/// A position that is rounded to a coarser grid does not identify a site.
const MAX_ROUNDING_METRES: u32 = 200;
/// A published position that is further from the geocoded position of the record's own address is wrong.
const MAX_GEOCODED_OFFSET_METRES: f64 = 2500.0;

impl MatchFeatures {
    pub fn from_record(record: &Record) -> Self {
        let texts = record.normalize_addresses();
        let [road, lot] = record.parse_addresses(&texts);
        let main = road.as_ref().or(lot.as_ref());
        let sido = main.map(|address| address.sido);
        let district = main.and_then(|address| address.district).map(|district| district.name);
        let localities =
            sido.map(Sido::get_short_name).into_iter().chain(district.unwrap_or_default().split_terminator(' '));
        let name = NameParts::parse(&record.name, localities);
        let is_licence = record.key.source.is_licence_register();
        let source = compute_stable_hash(record.key.source.get_name(), 0);
        let numbers = parse_phones(record.tel.as_deref().unwrap_or_default(), sido);
        let mut phone_suffixes = numbers.iter().filter_map(|phone| phone.get_last_seven_digits());
        let canonical_district_code = main.and_then(Address::get_canonical_district_code);
        let mut features = Self {
            source_hash: source,
            kind: infer_kind(record, name.kind),
            bigram_bits: compute_bigram_bits(&name),
            has_latin_word: name.core.bytes().any(|byte| byte.is_ascii_alphabetic()),
            name,
            district_key: main.and_then(|address| NonZeroU64::new(address.compute_district_key())),
            canonical_district_code,
            street_key: None,
            building: None,
            lot: None,
            town_key: None,
            floor: None,
            position: find_trusted_position(record, canonical_district_code),
            phone_suffixes: [phone_suffixes.next(), phone_suffixes.next()],
            is_licence,
            is_listed_and_open: record.is_listed_and_open(),
            is_withdrawn: record.withdrawn,
            permitted_on: record.permitted_on,
            licence_serial: record.permitted_on.filter(|_| is_licence).and_then(|permitted_on| {
                let number = record.key.id.rsplit(':').next()?;
                let serial = number.strip_prefix("CDFI").or(number.get(AUTHORITY_DIGIT_COUNT..))?;
                NonZeroU64::new(combine_stable_hash(
                    compute_stable_hash(serial, source),
                    permitted_on.num_days_from_ce() as u64,
                ))
            }),
        };
        // Sources put either style in either field, so the parsed style decides.
        for address in [lot, road].iter().flatten() {
            features.set_address(address);
        }
        features
    }

    fn set_address(&mut self, address: &Address) {
        let Some(street) = address.compute_street_key() else { return };
        let build_exact_address = |has_number_prefix: bool, main, sub| {
            Some(ExactAddress { street: NonZeroU64::new(street ^ u64::from(has_number_prefix))?, main, sub })
        };
        match address.spot {
            Some(Spot::Building { underground, main, sub }) => {
                self.building = build_exact_address(underground, main, sub);
                self.town_key = address.compute_town_key().and_then(NonZeroU64::new);
                self.floor = address.parse_floor();
            }
            Some(Spot::Lot { mountain, main, sub }) => self.lot = build_exact_address(mountain, main, sub),
            None => self.street_key = NonZeroU64::new(street),
        }
    }

    pub fn has_exact_address(&self) -> bool {
        self.building.is_some() || self.lot.is_some()
    }

    /// Returns whether their addresses name two buildings, streets or districts.
    pub fn is_at_other_site(&self, other: &Self) -> bool {
        let are_different = |a: Option<NonZeroU64>, b| a.zip(b).is_some_and(|(a, b)| a != b);
        let is_elsewhere =
            are_different(self.district_key, other.district_key) || are_different(self.street_key, other.street_key);
        self.compare_exact_addresses(other).map_or(is_elsewhere, |is_shared| !is_shared)
    }

    /// Returns whether the road or the lot addresses are equal, or `None` unless both have an exact address of one
    /// style.
    pub fn compare_exact_addresses(&self, other: &Self) -> Option<bool> {
        let agree = |a: Option<ExactAddress>, b| a.zip(b).map(|(a, b)| a == b);
        let is_other_town = self.town_key.zip(other.town_key).is_some_and(|(a, b)| a != b);
        agree(self.building, other.building).map(|is_equal| is_equal && !is_other_town).max(agree(self.lot, other.lot))
    }

    /// Returns whether the addresses are on one road at most three buildings apart, or on parts of one lot.
    pub fn has_adjacent_address(&self, other: &Self) -> bool {
        let compute_gap = |a: Option<ExactAddress>, b: Option<ExactAddress>| {
            a.zip(b).filter(|(a, b)| a.street == b.street).map(|(a, b)| a.main.abs_diff(b.main))
        };
        // Building numbers step by two on each side of a road.
        matches!(compute_gap(self.building, other.building), Some(0 | 2 | 4 | 6))
            || compute_gap(self.lot, other.lot) == Some(0)
    }

    /// Returns whether both addresses end at the same road, 동 or 리, without a number.
    pub fn shares_vague_address(&self, other: &Self) -> bool {
        self.street_key.is_some() && self.street_key == other.street_key
    }

    /// Returns whether the records share a phone number, or `None` if either has none.
    pub fn compare_phones(&self, other: &Self) -> Option<bool> {
        self.phone_suffixes[0].and(other.phone_suffixes[0])?;
        Some(self.phone_suffixes.iter().any(|phone| phone.is_some() && other.phone_suffixes.contains(phone)))
    }

    pub fn compute_distance_metres(&self, other: &Self) -> Option<f64> {
        Some(self.position?.compute_distance_metres(&other.position?))
    }

    /// Returns whether one source currently lists both records.
    pub fn is_listed_beside(&self, other: &Self) -> bool {
        self.source_hash == other.source_hash && self.is_listed_and_open && other.is_listed_and_open
    }

    /// Returns whether the kind rarely shares a switchboard with its neighbours, unlike a mall's shop or a city's park.
    pub fn has_own_phone_line(&self) -> bool {
        matches!(self.kind, Some(BusinessKind::Clinic | BusinessKind::Pharmacy | BusinessKind::Camp))
    }

    /// Returns whether an address rarely has two places of this kind, so that another name there may be a renaming.
    pub fn is_sole_occupant(&self) -> bool {
        use BusinessKind::*;
        matches!(self.kind, Some(Clinic | Hospital | Camp | Stay | Sight))
    }

    /// Returns whether the place is a sight or campsite with a name of its own.
    pub fn is_outdoor(&self) -> bool {
        matches!(self.kind, Some(BusinessKind::Sight | BusinessKind::Camp)) && !self.name.is_generic
    }

    /// Returns whether the place can be so large that two sources give it points far apart.
    pub fn may_be_large(&self) -> bool {
        use BusinessKind::*;
        match self.kind {
            Some(kind) => {
                matches!(kind, Sight | Camp | Museum | Stay | Shop) && self.name.is_brand == self.name.is_host
            }
            // A business nearly always has a building number, and a sight often does not.
            None => self.building.is_none() || self.name.is_host,
        }
    }

    /// Returns the district in which to look for the same core, if a point or an address cannot find it. Sole occupants
    /// are included because they move, or are listed under a road address here and a lot address there.
    pub fn get_search_district(&self) -> Option<NonZeroU64> {
        let is_unplaced = self.position.is_none() || !self.has_exact_address();
        self.district_key.filter(|_| is_unplaced || self.is_sole_occupant())
    }
}

/// Returns the published or else the geocoded position of `record`, unless it is estimated, coarsely rounded, outside
/// the district of `district_code`, or contradicted by the geocoded position.
fn find_trusted_position(record: &Record, district_code: Option<u32>) -> Option<Position> {
    let geocoded = record.get_details().geocoded;
    [record.position, geocoded].into_iter().flatten().find(|position| {
        position.origin != PositionOrigin::Approximate
            && position.get_rounding_metres() <= MAX_ROUNDING_METRES
            && !district_code.is_some_and(|code| is_outside_district(*position, code))
            && geocoded.is_none_or(|other| position.compute_distance_metres(&other) <= MAX_GEOCODED_OFFSET_METRES)
    })
}

fn compute_bigram_bits(name: &NameParts) -> u64 {
    let to_bit = |a: char, b: char| 1 << ((u32::from(a) << 16 ^ u32::from(b)).wrapping_mul(0x9e37_79b1) >> 26);
    let compute_bits =
        |text: &str| match text.chars().zip(text.chars().skip(1)).fold(0, |bits, (a, b)| bits | to_bit(a, b)) {
            0 => text.chars().next().map_or(0, |only| to_bit(only, ' ')),
            bits => bits,
        };
    compute_bits(&name.core) | compute_bits(&name.alias)
}
