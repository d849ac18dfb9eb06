//! Migrates the reference service's data into the registry, in one transaction.

use itertools::Itertools;
use place_domain::curation::{Decision, DecisionKind, FieldOverride};
use place_domain::{
    BusinessStatus, Category, Entry, Facility, FieldValue, Group, PlaceField, PlaceId, Record, RecordKey, Resolution,
    Source, place_merger,
};
use place_ports::{
    AuditInfo, PendingValue, ReferenceData, ReferenceLink, ReferencePendingState, ReferencePendingValue,
    ReferencePlace, RegistryRepository, StoreResult, TransactionMode,
};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use uuid::Uuid;

use crate::ids;
use crate::unit_of_work::{AdoptionData, SYSTEM_AUTHOR, UnitOfWork};

/// The fields that an administrator can edit in the reference service. It does not store which were edited, so a locked
/// place gets an override for each.
const EDITABLE_FIELDS: &[PlaceField] = &[
    PlaceField::Name,
    PlaceField::AddressRoad,
    PlaceField::AddressJibun,
    PlaceField::Tel,
    PlaceField::Homepage,
    PlaceField::ReservationUrl,
    PlaceField::ImageUrl,
    PlaceField::Overview,
    PlaceField::BusinessHours,
    PlaceField::ClosedDays,
    PlaceField::Status,
];

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AdoptionReport {
    pub places: usize,
    pub links: usize,
    /// Number of `places` that were not in the registry yet.
    pub new_places: usize,
    pub new_decisions: usize,
    pub pending_values: usize,
    pub unsent_events: usize,
    /// Links, pending values and detach rules whose place is missing.
    pub orphans: usize,
    /// Duplicates that the matching rules found. Both ids still resolve.
    pub merges: Vec<MergedPlace>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MergedPlace {
    pub place_id: PlaceId,
    pub name: Option<String>,
    pub merged_into: PlaceId,
    pub merged_into_name: Option<String>,
}

/// Imports `data` idempotently: existing data is kept, and a record that its source has resent is never replaced.
pub async fn adopt_reference_data(
    store: &dyn RegistryRepository,
    data: ReferenceData,
    transaction_mode: TransactionMode,
) -> StoreResult<AdoptionReport> {
    let places: FxHashMap<PlaceId, &ReferencePlace> = data.places.iter().map(|place| (place.id, place)).collect();
    let links: FxHashMap<PlaceId, Vec<&ReferenceLink>> =
        data.links.iter().into_group_map_by(|link| link.place).into_iter().collect();
    let placeholder_records: FxHashMap<PlaceId, Vec<Record>> = data
        .places
        .iter()
        .map(|place| (place.id, build_placeholder_records(place, links.get(&place.id).map_or(&[], Vec::as_slice))))
        .collect();
    let mut decisions = build_decisions(&data, &places, &links, &placeholder_records);

    let mut unit_of_work = UnitOfWork::begin_transaction(store, transaction_mode).await?;
    let known_ids = unit_of_work.transaction.find_component_ids(&places.keys().copied().collect_vec()).await?;
    let known_decisions = unit_of_work
        .transaction
        .find_decisions(&decisions.iter().map(|(decision, _)| decision.id).collect_vec())
        .await?;
    let stored = unit_of_work
        .transaction
        .find_records(&placeholder_records.values().flatten().map(|record| &record.key).collect_vec())
        .await?;
    let component_ids = known_ids
        .iter()
        .map(|(_, component_id)| *component_id)
        .chain(stored.iter().map(|stored| stored.assignment.component_id))
        .collect();
    let stored: FxHashMap<&RecordKey, &Record> =
        stored.iter().map(|stored| (&stored.record.key, &stored.record)).collect();
    let is_new_or_changed = |record: &&Record| {
        stored.get(&record.key).is_none_or(|stored_record| {
            stored_record.get_details().is_legacy.is_some() && !stored_record.withdrawn && stored_record != record
        })
    };
    unit_of_work
        .load_components(
            placeholder_records.values().flatten().filter(is_new_or_changed).cloned().map(Entry::new).collect(),
            component_ids,
        )
        .await?;

    let known_ids: FxHashSet<PlaceId> = known_ids.into_iter().map(|(id, _)| id).collect();
    let new_places = data.places.iter().filter(|place| !known_ids.contains(&place.id)).collect_vec();
    let anchors: FxHashMap<&RecordKey, PlaceId> =
        new_places.iter().map(|place| (&placeholder_records[&place.id][0].key, place.id)).collect();
    unit_of_work.anchor_adopted_ids(&anchors);
    let known_decisions: FxHashSet<Uuid> = known_decisions.iter().map(|stored| stored.decision.id).collect();
    decisions.retain(|(decision, _)| !known_decisions.contains(&decision.id));
    let new_decisions = decisions.len();
    decisions.into_iter().for_each(|(decision, place)| unit_of_work.add_decision(decision, vec![place]));
    let conflicts = find_status_conflicts(&unit_of_work.compute_resolution(), &new_places, &placeholder_records);
    conflicts.into_iter().for_each(|(decision, place)| unit_of_work.add_decision(decision, vec![place]));
    let is_answered = |pending: &&ReferencePendingValue| !matches!(pending.state, ReferencePendingState::Pending);
    data.pending_values
        .iter()
        .filter(is_answered)
        .for_each(|pending| unit_of_work.mark_pending_resolved(to_pending_value(pending)));
    unit_of_work.set_adoption_data(AdoptionData {
        updated_at: new_places.iter().map(|place| (place.id, place.updated.at)).collect(),
        link_ids: data.links.iter().map(|link| (link.key.clone(), link.id)).collect(),
        events: data.unsent_events.clone(),
    });
    let outcome = unit_of_work.commit_changes().await?;

    let get_name = |id| places.get(&id).map(|place| place.values.name.clone());
    let build_merged_place = |(id, successor)| MergedPlace {
        place_id: id,
        name: get_name(id),
        merged_into: successor,
        merged_into_name: get_name(successor),
    };
    let referenced_place_ids =
        data.links.iter().map(|link| link.place).chain(data.pending_values.iter().map(|pending| pending.place));
    Ok(AdoptionReport {
        places: places.len(),
        links: data.links.iter().filter(|link| places.contains_key(&link.place)).count(),
        new_places: new_places.len(),
        new_decisions,
        pending_values: outcome.new_pending_count,
        unsent_events: data.unsent_events.len(),
        orphans: referenced_place_ids
            .chain(data.detachments.iter().map(|rule| rule.place))
            .filter(|id| !places.contains_key(id))
            .count(),
        merges: outcome.retired_ids.into_iter().sorted().map(build_merged_place).collect(),
    })
}

/// Returns decisions that separate duplicates whose older id is closed, because a merge would retire the open id.
fn find_status_conflicts(
    resolution: &Resolution,
    new_places: &[&ReferencePlace],
    placeholder_records: &FxHashMap<PlaceId, Vec<Record>>,
) -> Vec<(Decision, PlaceId)> {
    let closed_places: FxHashMap<PlaceId, &ReferencePlace> = new_places
        .iter()
        .filter(|place| place.values.status != BusinessStatus::Active)
        .map(|place| (place.id, *place))
        .collect();
    let build_separation = |group: &Group| {
        let place = closed_places.get(&group.get_live_id()?)?;
        let (closed_ids, open_ids): (Vec<_>, Vec<_>) =
            group.ids.iter().map(|(id, _)| id).partition(|id| closed_places.contains_key(id));
        let is_closed = |key: &RecordKey| {
            closed_ids.iter().flat_map(|id| &placeholder_records[id]).any(|record| record.key == *key)
        };
        let kind = DecisionKind::ProvisionalCannotLink {
            places: <[_; 2]>::from(group.iter_keys().cloned().partition::<Vec<_>, _>(is_closed)).into(),
        };
        let id = ids::derive_id(&[place.id.0.as_bytes(), b"status conflict"]);
        (!open_ids.is_empty())
            .then(|| (Decision { id, author: SYSTEM_AUTHOR.to_owned(), created_at: place.updated.at, kind }, place.id))
    };
    resolution.groups.iter().filter_map(build_separation).collect()
}

/// Returns one undated placeholder record per link, with the values of `place`. Returns at least one, because the place
/// id needs an anchor.
fn build_placeholder_records(place: &ReferencePlace, links: &[&ReferenceLink]) -> Vec<Record> {
    let values = &place.values;
    let mut keys = links.iter().map(|link| link.key.clone()).collect_vec();
    if keys.is_empty() {
        keys.push(RecordKey { source: Source::ADOPTED, id: place.id.to_string() });
    }
    let is_tel_source = |source: &Source| values.tel_source.as_ref() == Some(source);
    let has_tel_source = keys.iter().any(|key| is_tel_source(&key.source));
    let has_facility = |facility| values.facilities.iter().any(|other| other == facility);
    let build_placeholder = |key: RecordKey| {
        let [lcls1, lcls2, lcls3] = place.categories.clone();
        let mut record = Record {
            address_road: values.address_road.clone(),
            address_jibun: values.address_jibun.clone(),
            sido_name: values.sido.map(|sido| sido.get_short_name().to_owned()),
            position: Some(values.position),
            tel: values.tel.clone().filter(|_| is_tel_source(&key.source) || !has_tel_source),
            lcls1,
            lcls2,
            lcls3,
            ..Record::new(key.source, key.id, &values.name)
        };
        record.edit_details(|details| {
            details.is_legacy = Some(true);
            details.category = Some(Category { place_type: values.place_type, supply_point: values.supply_point });
            details.homepage.clone_from(&values.homepage);
            details.reservation_url.clone_from(&values.reservation_url);
            details.image_url.clone_from(&values.image_url);
            details.image_licence.clone_from(&values.image_licence);
            details.overview.clone_from(&values.overview);
            details.business_hours.clone_from(&values.business_hours);
            details.closed_days.clone_from(&values.closed_days);
            details.data_base_date = values.data_base_date;
            details.parking = has_facility(Facility::Parking).then(|| "Y".to_owned());
            details.nearby_facilities = has_facility(Facility::WalkingTrail).then(|| "산책로".to_owned());
            details.amenities = has_facility(Facility::Playground).then(|| "놀이터".to_owned());
            details.reservation_methods = has_facility(Facility::Reservation).then(|| "온라인실시간예약".to_owned());
        });
        record
    };
    keys.into_iter().map(build_placeholder).collect()
}

/// Converts `data` to decisions. Their ids are derived from the rows, so a repeated adoption adds no duplicates.
fn build_decisions(
    data: &ReferenceData,
    places: &FxHashMap<PlaceId, &ReferencePlace>,
    links: &FxHashMap<PlaceId, Vec<&ReferenceLink>>,
    placeholder_records: &FxHashMap<PlaceId, Vec<Record>>,
) -> Vec<(Decision, PlaceId)> {
    let mut decisions = Vec::new();
    let mut add_decision = |id, audit_info: &AuditInfo, place, kind| {
        decisions.push((Decision { id, author: audit_info.author.clone(), created_at: audit_info.at, kind }, place));
    };
    let build_system_audit_info = |at| AuditInfo { author: SYSTEM_AUTHOR.to_owned(), at };
    for place in &data.places {
        if let Some((primary, others)) = links.get(&place.id).and_then(|links| links.split_first()) {
            for link in others {
                let kind = DecisionKind::LegacyLink { a: primary.key.clone(), b: link.key.clone() };
                add_decision(
                    ids::derive_id_from_keys(&[&primary.key, &link.key]),
                    &build_system_audit_info(link.linked_at),
                    place.id,
                    kind,
                );
            }
        }
        let field_overrides = build_field_overrides(place, &placeholder_records[&place.id]);
        if !field_overrides.is_empty() {
            let id = ids::derive_id(&[place.id.0.as_bytes(), &place.updated.at.timestamp_micros().to_be_bytes()]);
            let records = placeholder_records[&place.id].iter().map(|record| record.key.clone()).collect();
            add_decision(
                id,
                &place.updated,
                place.id,
                DecisionKind::OverrideFields { place: place.id, overrides: field_overrides, is_legacy: true, records },
            );
        }
    }
    for rule in data.detachments.iter().filter(|rule| places.contains_key(&rule.place)) {
        let right_keys = placeholder_records[&rule.place]
            .iter()
            .map(|record| record.key.clone())
            .filter(|key| *key != rule.key)
            .collect_vec();
        if !right_keys.is_empty() {
            add_decision(
                rule.id,
                &rule.detached,
                rule.place,
                DecisionKind::CannotLink {
                    left_keys: vec![rule.key.clone()],
                    right_keys,
                    constraints: Default::default(),
                },
            );
        }
    }
    for pending in data.pending_values.iter().filter(|pending| places.contains_key(&pending.place)) {
        let PendingValue { id, place, field, value, source, current_text, .. } = to_pending_value(pending);
        match &pending.state {
            ReferencePendingState::Pending => {
                add_decision(
                    id,
                    &build_system_audit_info(pending.detected_at),
                    place,
                    DecisionKind::LegacyPendingValue { place, field, value, source, current_text },
                );
            }
            ReferencePendingState::Rejected(audit_info) => add_decision(
                ids::derive_id(&[id.as_bytes(), b"rejected"]),
                audit_info,
                place,
                DecisionKind::RejectPendingValue { place, field, value },
            ),
            ReferencePendingState::Approved => {}
        }
    }
    decisions
}

fn build_field_overrides(place: &ReferencePlace, placeholder_records: &[Record]) -> Vec<FieldOverride> {
    let fields = match (place.is_locked, place.values.status) {
        (true, _) => EDITABLE_FIELDS,
        (false, BusinessStatus::Active) => return Vec::new(),
        // Only an administrator can have set another status.
        (false, _) => &[PlaceField::Status],
    };
    let most_complete_record = placeholder_records.iter().max_by_key(|record| record.tel.is_some());
    let Some(normalized) =
        most_complete_record.and_then(|record| place_merger::merge_single_record(record, place.values.position))
    else {
        return Vec::new();
    };
    let build_override = |field: &PlaceField| {
        let (stored, source_value) = (place.values.get_field(*field), normalized.get_field(*field));
        // Keep an administrator's text as entered, unless it is a placeholder or an invalid URL.
        let is_unusable = source_value.to_text().is_none() && *field != PlaceField::Tel;
        let attributed_source = place.values.tel_source.clone().filter(|_| *field == PlaceField::Tel);
        FieldOverride {
            field: *field,
            value: if is_unusable { source_value.clone() } else { stored },
            source_value,
            attributed_source,
        }
    };
    fields.iter().map(build_override).collect()
}

fn to_pending_value(pending: &ReferencePendingValue) -> PendingValue {
    // Normalize URLs as ingestion does, so that the value equals the one that the source resends.
    let normalized = pending.new_value.as_deref().and_then(|text| match pending.field {
        PlaceField::Homepage | PlaceField::ReservationUrl => place_domain::web_url(text),
        PlaceField::ImageUrl => place_domain::extract_image_url(text),
        _ => None,
    });
    PendingValue {
        id: pending.id,
        component_id: None,
        place: pending.place,
        field: pending.field,
        value: FieldValue::Text(normalized.or_else(|| pending.new_value.clone())),
        current_text: pending.current_value.clone(),
        source: pending.source.clone(),
        detected_at: pending.detected_at,
    }
}
