//! Review pairs of a place and a record without a position.

use place_domain::curation::{DecisionBuilder, DecisionKind, restore_groups};
use place_domain::{BusinessStatus, Entry, PlaceId, Record, RecordKey, UnresolvedReason, resolve, resolve_places};

use crate::build_record;

fn build_unlocated_listing() -> Record {
    build_record("listing", "culture; 햇살동물병원; 서울 성북구 버들로 80; -; 02-555-0103")
}

/// Has the name and phone number of the listing, at another address in its district.
fn build_licence() -> Record {
    build_record("licence", "vet; 햇살동물병원; 서울 성북구 느티로 5; 0; 02-555-0103")
}

#[test]
fn unlocated_record_and_place_form_review_pair() {
    let (listing, licence) = (build_unlocated_listing(), build_licence());
    let resolved = resolve_places([listing.clone(), licence.clone()]);

    let [pair] = &resolved.review_pairs[..] else { panic!("expected one review pair: {resolved:?}") };
    assert_eq!(pair.place_ids, [None, Some(resolved.places[0].id)]);
    assert_eq!(pair.record_keys, [listing.key, licence.key]);
    assert_eq!(resolved.unresolved_records[0].reason, UnresolvedReason::MissingPosition);
}

#[test]
fn review_pair_requires_one_place_and_listed_open_record() {
    let listing = build_unlocated_listing();
    let cases = [
        ("closed", Record { status: Some(BusinessStatus::Closed), ..listing.clone() }, build_licence()),
        ("withdrawn", Record { withdrawn: true, ..listing.clone() }, build_licence()),
        ("retracted", Record { withdrawn: true, retracted: true, ..listing.clone() }, build_licence()),
        ("both unlocated", listing, Record { position: None, ..build_licence() }),
    ];
    for (case, listing, licence) in cases {
        assert!(resolve_places([listing, licence]).review_pairs.is_empty(), "{case}");
    }
}

#[test]
fn separation_names_all_records_of_restored_unlocated_group() {
    let duplicate = build_record("duplicate", "tour; 햇살동물병원; 서울 성북구 버들로 80; -; 02-555-0103");
    let unrelated = build_record("unrelated", "tour; 소담식당; 서울 종로구 감나무길 4");
    let entries = [build_licence(), build_unlocated_listing(), duplicate, unrelated].map(Entry::new);
    let resolution = resolve(&entries, &[], PlaceId::derived_from);
    let get_link = |key: &RecordKey| {
        let mut members = resolution.groups.iter().flat_map(|group| &group.members);
        members.find(|member| member.entry.get_key() == key)?.link.as_deref().cloned()
    };
    let place_id = PlaceId::derived_from(entries[0].get_key());
    let mut stored_entries = entries.clone();
    stored_entries[0].previous_place_id = Some(place_id);
    stored_entries[0].anchored_place_ids.push(place_id);

    let groups = restore_groups(&stored_entries, &[], get_link);
    let decision =
        DecisionBuilder::new(&groups).build_separation([entries[1].get_key(), entries[0].get_key()]).unwrap();

    assert_eq!(groups.len(), 3);
    assert_eq!(decision.place_ids, [place_id]);
    let DecisionKind::CannotLink { left_keys, .. } = &decision.kind else { panic!("{decision:?}") };
    let mut record_ids: Vec<&str> = left_keys.iter().map(|key| key.id.as_str()).collect();
    record_ids.sort_unstable();
    assert_eq!(record_ids, ["duplicate", "listing"]);
}
