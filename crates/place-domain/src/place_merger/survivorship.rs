//! Selects each field's value from a group's records (survivorship).

use std::borrow::Cow;
use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{MergeResult, Provenance, ProvenanceByField, status};
use crate::category::get_listed_kind;
use crate::normalize::address::parse_record_addresses;
use crate::normalize::name::remove_spaces;
use crate::normalize::phone::parse_phones;
use crate::normalize::text::{decode_entities, drop_placeholder, normalize_nfkc};
use crate::{
    BusinessStatus, Category, Details, Entry, Facilities, Group, Place, PlaceField, PlaceType, Position,
    PositionOrigin, Record, clean_text, extract_image_url, name_aliases, web_url,
};

/// The position of another source confirms a position that is at most this far away.
const CONFIRMING_METRES: f64 = 300.0;
const MAX_COMPARED_POSITIONS: usize = 16;

/// The entries that may supply values, in precedence order, and the provenance of each selected value.
struct FieldSelector<'a> {
    ranked_entries: SmallVec<&'a Entry, 4>,
    provenance: ProvenanceByField<'a>,
}

pub fn select_fields<'a>(group: &Group<'a>, last_known: Option<Position>) -> Option<MergeResult<'a>> {
    let status_evidence = status::find_status_evidence(group)?;
    let mut selector = FieldSelector::new(group, status_evidence.status);
    selector.record_provenance(PlaceField::Status, status_evidence.record);
    let address_entry = selector.find_address_entry()?;
    let position = selector.select_position(group, address_entry, last_known)?;
    let (name, _) = selector.select_first(PlaceField::Name, |record| Some(get_display_name(record)))?;
    let (address_road, address_jibun, sido_name) = selector.select_addresses(address_entry);
    let image = selector
        .select_first(PlaceField::ImageUrl, |record| extract_image_url(record.get_details().image_url.as_deref()?));
    let records = selector.ranked_entries.clone().into_iter().map(Entry::get_record);
    let listed = group
        .iter_evidence_entries()
        .map(Entry::get_record)
        .filter(|record| !record.withdrawn || selector.ranked_entries[0].get_record().withdrawn);
    let mut sources: Vec<_> = listed.map(|record| record.key.source.clone()).collect();
    sources.dedup();
    let mut place = Place {
        aliases: selector.collect_aliases(),
        name,
        place_type: selector.select_place_type(),
        supply_point: records.clone().any(|record| Category::of(record).supply_point),
        cuisine: None,
        address_road,
        address_jibun,
        sido: None,
        district_name: None,
        district_code: None,
        position,
        tel: None,
        tel_source: None,
        homepage: selector.select_url(PlaceField::Homepage, |details| &details.homepage),
        reservation_url: selector.select_url(PlaceField::ReservationUrl, |details| &details.reservation_url),
        image_licence: image.as_ref().and_then(|(_, record)| select_clean_text(&record.get_details().image_licence)),
        image_url: image.map(|(url, _)| url),
        overview: selector.select_clean_text(PlaceField::Overview, |details| &details.overview),
        business_hours: selector.select_clean_text(PlaceField::BusinessHours, |details| &details.business_hours),
        closed_days: selector.select_clean_text(PlaceField::ClosedDays, |details| &details.closed_days),
        facilities: selector.merge_facilities(),
        status: status_evidence.status,
        status_reason: status_evidence.to_reason(),
        sources,
        data_base_date: records.filter_map(|record| record.get_details().data_base_date).max(),
    };
    derive_area(&mut place, sido_name);
    let tel = selector.select_first(PlaceField::Tel, |record| {
        Some(parse_phones(record.tel.as_deref()?, place.sido).first()?.to_string())
    });
    (place.tel, place.tel_source) = tel.map(|(tel, record)| (tel, record.key.source.clone())).unzip();
    Some(MergeResult {
        place,
        pending_values: Vec::new(),
        provenance: selector.provenance,
        ranked_entries: selector.ranked_entries,
    })
}

/// Sets province and district from the place's addresses.
pub fn derive_area(place: &mut Place, sido_name: Option<&str>) {
    let texts = [&place.address_road, &place.address_jibun].map(|text| text.as_deref().map(normalize_nfkc));
    let road_address = texts[0].as_deref().and_then(|road| crate::Address::parse(road, None));
    let address = road_address.or_else(|| {
        let texts = texts.each_ref().map(Option::as_deref);
        parse_record_addresses(texts, sido_name, Some(place.position), place.tel.as_deref())
            .into_iter()
            .flatten()
            .next()
    });
    let district = address.as_ref().and_then(|address| address.district);
    place.sido = address.map(|address| address.sido).or_else(|| crate::Sido::from_name(sido_name?));
    place.district_name = district.map(|district| district.name.to_owned());
    place.district_code = district.and_then(|district| district.code);
}

impl<'a> FieldSelector<'a> {
    fn new(group: &Group<'a>, status: BusinessStatus) -> Self {
        // A predecessor's phone must not be served for the business that took over.
        let get_staleness = |entry: &Entry| {
            (entry.get_record().withdrawn, entry.get_record().is_closed() && status != BusinessStatus::Closed)
        };
        let min_staleness = group.iter_evidence_entries().map(get_staleness).min();
        let mut ranked_entries: SmallVec<&Entry, 4> =
            group.iter_evidence_entries().filter(|entry| Some(get_staleness(entry)) == min_staleness).collect();
        ranked_entries.sort_by_key(|entry| {
            let (record, source) = (entry.get_record(), &entry.get_key().source);
            (
                // A placeholder record supplies only the fields that no other record has.
                record.get_details().is_legacy,
                record.get_details().precedence.unwrap_or(source.get_precedence()),
                source,
                Reverse(record.get_source_timestamp()),
            )
        });
        Self { ranked_entries, provenance: [None; _] }
    }

    fn record_provenance(&mut self, field: PlaceField, record: &'a Record) {
        self.provenance[field as usize] = Some(Provenance::Record(&record.key));
    }

    fn select_first<T>(
        &mut self,
        field: PlaceField,
        value: impl Fn(&'a Record) -> Option<T>,
    ) -> Option<(T, &'a Record)> {
        let (value, record) =
            self.ranked_entries.iter().find_map(|entry| Some((value(entry.get_record())?, entry.get_record())))?;
        self.record_provenance(field, record);
        Some((value, record))
    }

    fn select_clean_text(&mut self, field: PlaceField, get_value: fn(&Details) -> &Option<String>) -> Option<String> {
        Some(self.select_first(field, |record| select_clean_text(get_value(record.get_details())))?.0)
    }

    fn select_url(&mut self, field: PlaceField, get_value: fn(&Details) -> &Option<String>) -> Option<String> {
        Some(self.select_first(field, |record| web_url(get_value(record.get_details()).as_deref()?))?.0)
    }

    /// Selects the best position of any record, closed ones included: one at the present site, then a trustworthy one,
    /// one that another record confirms, a published one, and a finer one. Precedence only breaks ties. Marks a position
    /// that may belong to a former site as approximate.
    fn select_position(
        &mut self,
        group: &Group<'a>,
        address_entry: &Entry,
        last_known: Option<Position>,
    ) -> Option<Position> {
        let is_former_site = |entry: &Entry| {
            (entry.get_record().retracted && !address_entry.get_record().retracted)
                || (address_entry.get_record().get_effective_position().is_none()
                    && entry.features.is_at_other_site(&address_entry.features))
        };
        let entries = self.ranked_entries.iter().copied().chain(group.iter_entries());
        let located = entries.filter_map(|entry| {
            Some((entry.features.position.or(entry.get_record().get_effective_position())?, entry))
        });
        let is_confirmed = |entry: &Entry| {
            let others = self.ranked_entries.iter().filter(|other| other.get_key().source != entry.get_key().source);
            let mut distances = others
                .take(MAX_COMPARED_POSITIONS)
                .filter_map(|other| other.features.compute_distance_metres(&entry.features));
            distances.any(|metres| metres <= CONFIRMING_METRES)
        };
        let best = located.min_by_key(|(point, entry)| {
            let is_distrusted = entry.features.position.is_none();
            let is_geocoded = point.origin >= PositionOrigin::Geocoded;
            (is_former_site(entry), is_distrusted, !is_confirmed(entry), is_geocoded, point.get_rounding_metres())
        });
        let Some((point, entry)) = best else {
            self.provenance[PlaceField::Position as usize] = Some(Provenance::LastKnown);
            return last_known.map(Position::to_approximate);
        };
        self.record_provenance(PlaceField::Position, entry.get_record());
        Some(if is_former_site(entry) { point.to_approximate() } else { point })
    }

    /// Returns the best entry with an exact address, or else with any.
    fn find_address_entry(&self) -> Option<&'a Entry> {
        let has_address = |record: &Record| {
            [&record.address_road, &record.address_jibun]
                .into_iter()
                .any(|text| drop_placeholder(text.as_deref()).is_some())
        };
        self.ranked_entries
            .iter()
            .copied()
            .min_by_key(|entry| (!entry.features.has_exact_address(), !has_address(entry.get_record())))
    }

    /// Selects both addresses from `primary`. Another record supplies a missing one only if its address does not
    /// conflict with that of `primary`.
    fn select_addresses(&mut self, primary: &'a Entry) -> (Option<String>, Option<String>, Option<&'a str>) {
        let ranked_entries = self.ranked_entries.clone();
        let agreeing = ranked_entries
            .iter()
            .filter(|entry| entry.features.compare_exact_addresses(&primary.features) != Some(false));
        let mut choose = |field, get_value: fn(&Record) -> &Option<String>| {
            let is_usable =
                |entry: &&&Entry| entry.features.has_exact_address() || !primary.features.has_exact_address();
            let records =
                [&primary].into_iter().chain(agreeing.clone().filter(is_usable)).map(|entry| entry.get_record());
            let (address, record) =
                records.into_iter().find_map(|record| Some((select_clean_text(get_value(record))?, record)))?;
            self.record_provenance(field, record);
            Some(address)
        };
        let road = choose(PlaceField::AddressRoad, |record| &record.address_road);
        (
            road,
            choose(PlaceField::AddressJibun, |record| &record.address_jibun),
            primary.get_record().sido_name.as_deref(),
        )
    }

    /// Selects any other type over `ETC`, which sources use for "unknown". If the first record has no category, prefers
    /// the type that matches its name.
    fn select_place_type(&mut self) -> PlaceType {
        let primary = self.ranked_entries[0];
        let name_kind = primary.features.kind.filter(|_| get_listed_kind(primary.get_record()).is_none());
        let typed =
            self.ranked_entries.iter().map(|entry| (Category::of(entry.get_record()).place_type, entry.get_record()));
        let best = typed.min_by_key(|(place_type, record)| {
            (*place_type == PlaceType::Etc, name_kind.is_some() && get_listed_kind(record) != name_kind)
        });
        let (place_type, record) = best.unwrap_or((PlaceType::Etc, primary.get_record()));
        self.record_provenance(PlaceField::PlaceType, record);
        place_type
    }

    fn merge_facilities(&mut self) -> Facilities {
        let get_value = |record: &Record| record.details.as_deref().map(Facilities::of).unwrap_or_default();
        self.select_first(PlaceField::Facilities, |record| get_value(record).iter().next());
        self.ranked_entries.iter().flat_map(|entry| get_value(entry.get_record()).iter()).collect()
    }

    /// Returns the bracketed names, and the names that other sources use for the place.
    fn collect_aliases(&self) -> Vec<String> {
        let mut seen: SmallVec<u64, 4> = SmallVec::new();
        let mut aliases: Vec<String> = Vec::new();
        for entry in &self.ranked_entries {
            if seen.contains(&entry.features.name.key) {
                continue;
            }
            let name = get_display_name(entry.get_record());
            let own = (!seen.is_empty()).then(|| remove_spaces(&name));
            seen.push(entry.features.name.key);
            for alias in own.into_iter().chain(name_aliases(&name)) {
                if !aliases.contains(&alias) && alias != remove_spaces(&self.ranked_entries[0].get_record().name) {
                    aliases.push(alias);
                }
            }
        }
        aliases
    }
}

fn get_display_name(record: &Record) -> String {
    clean_text(&decode_entities(&record.name)).unwrap_or_default().into_owned()
}

fn select_clean_text(value: &Option<String>) -> Option<String> {
    drop_placeholder(value.as_deref()).map(Cow::into_owned)
}
