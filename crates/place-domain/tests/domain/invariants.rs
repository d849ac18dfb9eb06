//! The invariants of `docs/architecture.md`, over random loads, withdrawals, edits and decisions.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;
use place_domain::curation::*;
use place_domain::place_matcher::compare;
use place_domain::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use uuid::Uuid;

const SOURCES: &[&str] = &["tour", "camp", "culture", "vet", "food"];
const NAMES: &[&str] = &[
    "노을동물병원",
    "노을 동물의료센터",
    "새노을동물병원",
    "솔숲",
    "솔숲공원",
    "솔숲 캠핑장",
    "소담식당",
    "소담식당 느티점",
    "소담식당(본관)",
];
const ADDRESSES: &[&str] =
    &["-", "서울 성북구 느티로 5", "서울 성북구 느티로 7", "서울 성북구 버들로 80", "서울 성북구 솔골동"];
const METRES: &[&str] = &["-", "0", "0", "40", "90", "250", "900", "5000"];
const PHONES: &[&str] = &["-", "-", "02-555-0100", "555-0101"];

/// Generates records from few values, so that nearly every two records form a candidate pair.
fn generate_record() -> impl Strategy<Value = Record> {
    let cells = [SOURCES, NAMES, ADDRESSES, METRES, PHONES].map(select);
    (0..3_u8, cells, select(&[None, None, Some(BusinessStatus::Active), Some(BusinessStatus::Closed)][..]))
        .prop_map(|(id, cells, status)| Record { status, ..crate::build_record(&id.to_string(), &cells.join(";")) })
}

#[derive(Clone, Debug)]
enum Step {
    Load(Box<Record>),
    Withdraw(Index),
    DecidePair(Index, Index, bool),
    Rename(Index),
    Undo(Index),
}

fn generate_steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        8 => generate_record().prop_map(|record| Step::Load(record.into())),
        1 => any::<Index>().prop_map(Step::Withdraw),
        2 => any::<(Index, Index, bool)>().prop_map(|(a, b, is_same)| Step::DecidePair(a, b, is_same)),
        1 => any::<Index>().prop_map(Step::Rename),
        1 => any::<Index>().prop_map(Step::Undo),
    ];
    proptest::collection::vec(step, 1..30)
}

/// The minimal state that a registry stores between resolutions.
#[derive(Clone, Default)]
struct RegistryModel {
    entries: Vec<Entry>,
    decisions: Vec<Decision>,
    places: BTreeMap<PlaceId, Place>,
    decision_count: u32,
    issued_ids: BTreeSet<PlaceId>,
}

type GroupKeys = BTreeSet<Vec<RecordKey>>;

fn collect_group_keys(resolution: &Resolution) -> GroupKeys {
    resolution.groups.iter().map(|group| group.iter_entries().map(|entry| entry.get_key().clone()).collect()).collect()
}

/// The observable state of a group.
#[derive(Debug, PartialEq)]
struct GroupSummary {
    keys: Vec<RecordKey>,
    ids: Vec<PlaceId>,
    links: Vec<String>,
    values: Option<Place>,
}

fn summarize_groups(groups: &[Group]) -> Vec<GroupSummary> {
    let summarize_group = |group: &Group| GroupSummary {
        keys: group.iter_keys().cloned().collect(),
        ids: group.ids.iter().map(|(id, _)| *id).collect(),
        links: group.members.iter().filter_map(|member| member.link.as_ref()).map(|link| link.to_string()).collect(),
        values: place_merger::merge(group, None).map(|merged| merged.place),
    };
    groups.iter().map(summarize_group).collect()
}

fn collect_source_values(resolution: &Resolution) -> Vec<Option<Place>> {
    resolution.groups.iter().map(|group| place_merger::merge_sources(group, None).map(|merged| merged.place)).collect()
}

fn format_review_pairs<'p, 'a: 'p>(pairs: impl IntoIterator<Item = &'p ReviewPair<'a>>) -> Vec<String> {
    pairs
        .into_iter()
        .map(|pair| format!("{} | {}: {}", pair.records[0].key, pair.records[1].key, pair.reason))
        .collect()
}

impl RegistryModel {
    fn from_steps(steps: &[Step]) -> Self {
        let mut registry = Self::default();
        steps.iter().for_each(|step| registry.apply_step(step));
        registry
    }

    fn apply_step(&mut self, step: &Step) {
        let record = |index: &Index| index.get(&self.entries).get_record().clone();
        match step {
            Step::Load(record) => self.upsert_record(*record.clone()),
            _ if self.entries.is_empty() => {}
            Step::Withdraw(index) => self.upsert_record(Record { withdrawn: true, ..record(index) }),
            Step::DecidePair(a, b, true) => self.add_decision(DecisionKind::MustLink {
                a: record(a).key,
                b: record(b).key,
                fallback_keys: Default::default(),
                constraints: Default::default(),
            }),
            Step::DecidePair(a, b, false) => self.add_decision(DecisionKind::CannotLink {
                left_keys: vec![record(a).key],
                right_keys: vec![record(b).key],
                constraints: Default::default(),
            }),
            Step::Rename(index) => {
                let Some(place) = index.get(&self.entries).previous_place_id else { return };
                let name = FieldValue::Text(Some(format!("이름 {}", self.decision_count)));
                let field_override = FieldOverride {
                    field: PlaceField::Name,
                    value: name,
                    source_value: FieldValue::Text(None),
                    attributed_source: None,
                };
                self.add_decision(DecisionKind::OverrideFields {
                    place,
                    overrides: vec![field_override],
                    is_legacy: false,
                    records: Vec::new(),
                });
            }
            Step::Undo(_) if self.decisions.is_empty() => {}
            Step::Undo(index) => drop(self.decisions.remove(index.index(self.decisions.len()))),
        }
        self.resolve_all();
    }

    fn upsert_record(&mut self, record: Record) {
        let mut entry = Entry::new(record);
        if let Some(index) = self.entries.iter().position(|stored| stored.get_key() == entry.get_key()) {
            let stored = self.entries.remove(index);
            (entry.anchored_place_ids, entry.previous_place_id) = (stored.anchored_place_ids, stored.previous_place_id);
        }
        entry.is_modified = true;
        self.entries.push(entry);
    }

    fn add_decision(&mut self, kind: DecisionKind) {
        self.decision_count += 1;
        let created_at = DateTime::from_timestamp(self.decision_count.into(), 0).unwrap();
        self.decisions.push(Decision {
            id: Uuid::from_u128(self.decision_count.into()),
            author: "curator".into(),
            created_at,
            kind,
        });
    }

    fn resolve_all(&mut self) {
        let (entries, decisions, before) =
            (std::mem::take(&mut self.entries), self.decisions.clone(), std::mem::take(&mut self.places));
        let issue = |_: &RecordKey| {
            let id = PlaceId(Uuid::from_u128(self.issued_ids.len() as u128));
            self.issued_ids.insert(id);
            id
        };
        let resolution = resolve(&entries, &decisions, issue);
        for group in &resolution.groups {
            let former =
                group.get_live_id().into_iter().chain(group.iter_entries().filter_map(|entry| entry.previous_place_id));
            let last_known = former.filter_map(|id| before.get(&id)).map(|place| place.position).next();
            self.places
                .extend(group.get_live_id().map(|id| (id, place_merger::merge(group, last_known).unwrap().place)));
            for entry in group.iter_entries() {
                let mut kept = Entry::new(entry.get_record().clone());
                kept.anchored_place_ids =
                    group.ids.iter().filter(|(_, anchor)| *anchor == entry.get_key()).map(|(id, _)| *id).collect();
                kept.previous_place_id = group.get_live_id();
                self.entries.push(kept);
            }
        }
        resolution.system_decisions.into_iter().for_each(|kind| self.add_decision(kind));
    }

    fn compute_resolution(&self) -> Resolution<'_> {
        resolve(&self.entries, &self.decisions, |key| panic!("resolve_all issued no id for {key}"))
    }

    /// Returns the records of each place.
    fn list_places(&self) -> Vec<Vec<RecordKey>> {
        let resolution = self.compute_resolution();
        resolution
            .groups
            .iter()
            .filter(|group| group.get_live_id().is_some())
            .map(|group| group.iter_keys().cloned().collect())
            .collect()
    }

    fn build_decision(&self, build: impl Fn(DecisionBuilder) -> Option<LinkDecision>) -> DecisionKind {
        let decision = build(DecisionBuilder::new(&self.compute_resolution().groups)).unwrap();
        decision.complete_constraints(&self.entries, &self.decisions)
    }

    /// Applies `kind`, and asserts that the places equal `expected`. Ignores records that had no place.
    fn assert_places_after(&mut self, kind: DecisionKind, expected: Vec<Vec<RecordKey>>) -> Result<(), TestCaseError> {
        self.add_decision(kind);
        self.resolve_all();
        let expected: BTreeSet<BTreeSet<RecordKey>> = expected.into_iter().map(BTreeSet::from_iter).collect();
        let had_place = |key: &RecordKey| expected.iter().any(|place| place.contains(key));
        let places =
            self.list_places().into_iter().map(|place| place.into_iter().filter(had_place).collect::<BTreeSet<_>>());
        prop_assert_eq!(&places.filter(|place| !place.is_empty()).collect::<BTreeSet<_>>(), &expected);
        Ok(())
    }

    /// Returns the ids that resolve to the place of `key`.
    fn collect_place_ids(&self, key: &RecordKey) -> BTreeSet<PlaceId> {
        let summaries = summarize_groups(&self.compute_resolution().groups);
        summaries.into_iter().filter(|group| group.keys.contains(key)).flat_map(|group| group.ids).collect()
    }

    fn are_in_same_group(&self, a: &RecordKey, b: &RecordKey) -> bool {
        collect_group_keys(&self.compute_resolution()).iter().any(|group| group.contains(a) && group.contains(b))
    }
}

proptest! {
    #![proptest_config(crate::build_seeded_config(400))]

    #[test]
    fn resolution_is_independent_of_input_order(steps in generate_steps(), rotation: Index) {
        let registry = RegistryModel::from_steps(&steps);
        let mut entries: Vec<Entry> = registry.entries.iter().rev().cloned().collect();
        entries.rotate_left(rotation.index(registry.entries.len() + 1));
        let decisions: Vec<Decision> = registry.decisions.iter().rev().cloned().collect();
        let (actual, expected) = (resolve(&entries, &decisions, PlaceId::derived_from), registry.compute_resolution());
        prop_assert_eq!(summarize_groups(&actual.groups), summarize_groups(&expected.groups));
        prop_assert_eq!(format_review_pairs(&actual.review_pairs), format_review_pairs(&expected.review_pairs));
    }

    #[test]
    fn restored_groups_equal_resolved_groups(steps in generate_steps()) {
        let registry = RegistryModel::from_steps(&steps);
        let expected = registry.compute_resolution().groups;
        let members = || expected.iter().flat_map(|group| &group.members);
        let get_link = |key: &RecordKey| members().find(|member| member.entry.get_key() == key)?.link.as_deref().cloned();
        let actual = restore_groups(&registry.entries, &registry.decisions, get_link);
        prop_assert_eq!(summarize_groups(&actual), summarize_groups(&expected));
    }

    #[test]
    fn groups_source_values_and_review_pairs_are_independent_of_history(steps in generate_steps()) {
        let registry = RegistryModel::from_steps(&steps);
        let entries: Vec<Entry> = registry.entries.iter().map(|entry| Entry::new(entry.get_record().clone())).collect();
        let actual = resolve(&entries, &registry.decisions, PlaceId::derived_from);
        let expected = registry.compute_resolution();
        prop_assert_eq!(collect_group_keys(&actual), collect_group_keys(&expected));
        // Overrides reference issued ids, so only the sources' values are comparable.
        prop_assert_eq!(collect_source_values(&actual), collect_source_values(&expected));
        // A place keeps its id and its review pairs after it closes or loses its position, but gets no new id.
        let can_be_reviewed = |pair: &&ReviewPair| {
            let groups = pair.group_indexes.map(|index| &actual.groups[index]);
            groups.iter().any(|group| !group.ids.is_empty()) && groups.iter().all(|group| !group.ids.is_empty() || group.is_unlocated())
        };
        prop_assert_eq!(format_review_pairs(&actual.review_pairs), format_review_pairs(expected.review_pairs.iter().filter(can_be_reviewed)));
    }

    #[test]
    fn resolve_places_is_independent_of_input_order(steps in generate_steps(), rotation: Index) {
        let records: Vec<Record> = RegistryModel::from_steps(&steps).entries.into_iter().map(Entry::into_record).collect();
        let mut reordered: Vec<Record> = records.iter().rev().cloned().collect();
        reordered.rotate_left(rotation.index(records.len() + 1));
        prop_assert_eq!(resolve_places(reordered), resolve_places(records));
    }

    #[test]
    fn resolve_places_returns_each_input_record_once(records in proptest::collection::vec(generate_record(), 0..30)) {
        let mut expected_keys: Vec<RecordKey> = records.iter().map(|record| record.key.clone()).collect();
        expected_keys.sort();
        let resolved = resolve_places(records);
        let mut keys: Vec<RecordKey> = resolved.places.into_iter().flat_map(|place| place.member_keys).collect();
        keys.extend(resolved.unresolved_records.into_iter().map(|unresolved| unresolved.record.key));
        keys.sort();
        prop_assert_eq!(keys, expected_keys);
    }

    #[test]
    fn component_resolves_identically_in_isolation(steps in generate_steps()) {
        let registry = RegistryModel::from_steps(&steps);
        let whole = registry.compute_resolution();
        let mut parts = GroupKeys::new();
        for component_index in whole.groups.iter().map(|group| group.component_index).collect::<BTreeSet<_>>() {
            let entries = whole.groups.iter().filter(|group| group.component_index == component_index).flat_map(Group::iter_entries);
            parts.extend(collect_group_keys(&resolve(entries, &registry.decisions, PlaceId::derived_from)));
        }
        prop_assert_eq!(parts, collect_group_keys(&whole));
    }

    #[test]
    fn matching_is_symmetric(a in generate_record(), b in generate_record()) {
        prop_assert_eq!(compare(&a, &b), compare(&b, &a));
    }

    #[test]
    fn issued_id_resolves_to_one_live_place(steps in generate_steps()) {
        let registry = RegistryModel::from_steps(&steps);
        let resolution = registry.compute_resolution();
        let mut anchored_ids: Vec<PlaceId> = resolution.groups.iter().flat_map(|group| group.ids.iter().map(|(id, _)| *id)).collect();
        anchored_ids.sort();
        prop_assert_eq!(anchored_ids, Vec::from_iter(registry.issued_ids.clone()));
        for group in &resolution.groups {
            prop_assert_eq!(group.get_live_id(), group.ids.iter().map(|(id, _)| *id).min());
            prop_assert!(group.get_live_id().is_none_or(|id| registry.places.contains_key(&id)));
        }
    }

    #[test]
    fn loaded_record_is_in_exactly_one_group(steps in generate_steps()) {
        let registry = RegistryModel::from_steps(&steps);
        let resolution = registry.compute_resolution();
        let sent = steps.iter().filter_map(|step| if let Step::Load(record) = step { Some(record.key.clone()) } else { None });
        let mut grouped: Vec<RecordKey> = collect_group_keys(&resolution).into_iter().flatten().collect();
        grouped.sort();
        prop_assert_eq!(grouped, Vec::from_iter(sent.collect::<BTreeSet<_>>()));
        for group in resolution.groups.iter().filter(|group| group.get_live_id().is_none()) {
            let records = || group.iter_entries().map(Entry::get_record);
            prop_assert!(records().all(Record::is_closed) || records().all(|record| record.get_effective_position().is_none()));
        }
    }

    #[test]
    fn resolution_is_idempotent(steps in generate_steps()) {
        let before = RegistryModel::from_steps(&steps);
        let mut after = before.clone();
        after.resolve_all();
        prop_assert_eq!((after.places, after.issued_ids, after.decisions), (before.places, before.issued_ids, before.decisions));
    }

    #[test]
    fn values_and_links_have_provenance(steps in generate_steps()) {
        let registry = RegistryModel::from_steps(&steps);
        for group in &registry.compute_resolution().groups {
            let is_member = |key: &RecordKey| group.iter_entries().any(|entry| entry.get_key() == key);
            prop_assert!(group.members.iter().skip(1).all(|member| member.link.as_ref().is_some_and(|link| is_member(&link.to))));
            let Some(id) = group.get_live_id() else { continue };
            let merged = place_merger::merge(group, Some(registry.places[&id].position)).unwrap();
            for field in PlaceField::ALL.iter().filter(|field| merged.place.get_field(**field).to_text().is_some()) {
                let provenance = merged.get_provenance(*field);
                prop_assert!(provenance.is_some_and(|provenance| !matches!(provenance, place_merger::Provenance::Record(key) if !is_member(key))), "{}", field);
            }
        }
    }

    #[test]
    fn decision_overrides_rules_and_is_reversible(steps in generate_steps(), a: Index, b: Index, is_same: bool) {
        let before = RegistryModel::from_steps(&steps);
        prop_assume!(!before.entries.is_empty() && a.index(before.entries.len()) != b.index(before.entries.len()));
        let mut registry = before.clone();
        registry.apply_step(&Step::DecidePair(a, b, is_same));
        prop_assert_eq!(registry.are_in_same_group(a.get(&before.entries).get_key(), b.get(&before.entries).get_key()), is_same);

        registry.decisions.clone_from(&before.decisions);
        registry.resolve_all();
        prop_assert_eq!(collect_group_keys(&registry.compute_resolution()), collect_group_keys(&before.compute_resolution()));
        prop_assert!(before.places.keys().all(|id| registry.places.contains_key(id)));

        if let Some(id) = a.get(&registry.entries).previous_place_id {
            let name = format!("이름 {}", registry.decision_count);
            registry.apply_step(&Step::Rename(a));
            prop_assert_eq!(&registry.places[&id].name, &name);
        }
    }

    #[test]
    fn merge_keeps_all_records_and_ids_of_both_places_and_changes_no_other(steps in generate_steps(), a: Index, b: Index) {
        let mut registry = RegistryModel::from_steps(&steps);
        let mut expected = registry.list_places();
        prop_assume!(expected.len() > 1);
        let first = expected.remove(a.index(expected.len()));
        let second = expected.remove(b.index(expected.len()));
        let kind = registry.build_decision(|builder| builder.build_merge([a.get(&first), b.get(&second)]));
        let expected_ids = &registry.collect_place_ids(&first[0]) | &registry.collect_place_ids(&second[0]);
        let merged_keys = [first, second].concat();
        expected.push(merged_keys.clone());
        registry.assert_places_after(kind, expected)?;
        prop_assert_eq!(registry.collect_place_ids(&merged_keys[0]), expected_ids);
    }

    #[test]
    fn separation_changes_no_place(steps in generate_steps(), a: Index, b: Index) {
        let mut registry = RegistryModel::from_steps(&steps);
        let expected = registry.list_places();
        prop_assume!(expected.len() > 1 && a.index(expected.len()) != b.index(expected.len()));
        let kind = registry.build_decision(|builder| builder.build_separation([&a.get(&expected)[0], &b.get(&expected)[0]]));
        registry.assert_places_after(kind, expected)?;
    }

    #[test]
    fn detachment_moves_only_detached_records(steps in generate_steps(), a: Index, b: Index) {
        let mut registry = RegistryModel::from_steps(&steps);
        let (shared, mut expected): (Vec<_>, Vec<_>) = registry.list_places().into_iter().partition(|place| place.len() > 1);
        prop_assume!(!shared.is_empty());
        let (place, new_id) = (a.get(&shared), PlaceId(Uuid::from_u128(registry.issued_ids.len() as u128)));
        let kind = registry.build_decision(|builder| builder.build_detachment(b.get(place), &[], new_id));
        let DecisionKind::CannotLink { left_keys, constraints, .. } = &kind else { panic!("{kind:?}") };
        prop_assert!(left_keys.iter().all(|key| key.source == b.get(place).source));
        apply_id_moves(&mut registry.entries, &constraints.id_moves);
        registry.issued_ids.insert(new_id);
        expected.extend(shared.iter().filter(|other| *other != place).cloned());
        expected.extend([left_keys.clone(), place.iter().filter(|key| !left_keys.contains(key)).cloned().collect()]);
        registry.assert_places_after(kind, expected)?;
    }

    #[test]
    fn single_equal_feature_never_matches(record in generate_record(), source in select(SOURCES), feature_index in 0..4) {
        let mut other = crate::build_record("other", &format!("{source}; 한결공방; 부산 중구 갈매기로 1; 90000; 051-555-0199"));
        match feature_index {
            0 => other.name.clone_from(&record.name),
            1 => other.address_road.clone_from(&record.address_road),
            2 => other.position = record.position,
            _ => other.tel.clone_from(&record.tel),
        }
        prop_assert_ne!(compare(&record, &other).verdict(), Verdict::Same);
    }
}
