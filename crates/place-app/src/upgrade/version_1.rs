//! Completes the decisions that rules version 1 stored, and repairs their incorrect effects.
//!
//! Under version 1, a merge could leave a record of either place outside, and a detachment could pass an id to another
//! business. Where later loads or decisions make the right result uncertain, a finding is left to a curator.

use itertools::Itertools;
use place_domain::curation::{DecisionBuilder, DecisionKind, IdMove};
use place_domain::place_matcher::compare;
use place_domain::{Group, PlaceId, RecordKey, Resolution, Verdict};
use place_ports::{RegistryRepository, RetiredId, StoreResult, StoredDecision, TransactionMode, UpgradeFinding};
use uuid::Uuid;

use crate::curate::{find_abandoned_ids, find_group};
use crate::unit_of_work::UnitOfWork;

/// Version 1 stored at most this many fallback keys per side of a merge.
const MAX_FALLBACK_KEYS: usize = 4;
/// One transaction generates consecutive ids, and a decision's transaction generates fewer than this.
const MAX_IDS_PER_DECISION: u128 = 1 << 16;

struct DecisionRepair<'a> {
    unit_of_work: &'a UnitOfWork,
    resolution: &'a Resolution<'a>,
    stored: &'a StoredDecision,
    /// All decisions on the loaded places, undone ones included.
    history: &'a [StoredDecision],
    kind: DecisionKind,
    id_moves: Vec<IdMove>,
    findings: Vec<UpgradeFinding>,
}

pub async fn upgrade_decision(store: &dyn RegistryRepository, id: Uuid) -> StoreResult<Vec<UpgradeFinding>> {
    let mut unit_of_work = UnitOfWork::begin_transaction(store, TransactionMode::ReadWrite).await?;
    let Some(mut stored) = unit_of_work.transaction.find_decisions(&[id]).await?.pop() else { return Ok(Vec::new()) };
    let is_active = stored.undone.is_none();
    if !unit_of_work.load_places(&stored.places).await? {
        return Ok(Vec::new());
    }
    let history = unit_of_work.find_decisions_on_places().await?;
    let retired_ids = unit_of_work.read_derived_state().await?.retired_ids;
    let new_id = unit_of_work.generate_place_id();

    let resolution = unit_of_work.compute_resolution();
    let mut repair = DecisionRepair {
        unit_of_work: &unit_of_work,
        resolution: &resolution,
        stored: &stored,
        history: &history,
        kind: stored.decision.kind.clone(),
        id_moves: Vec::new(),
        findings: Vec::new(),
    };
    match &stored.decision.kind {
        DecisionKind::OverrideFields { place, records, .. } if records.is_empty() && is_active => {
            repair.complete_edit(*place, &retired_ids)
        }
        DecisionKind::MustLink { a, b, fallback_keys, constraints } if constraints.is_empty() && is_active => {
            repair.complete_merge([a, b], fallback_keys);
        }
        DecisionKind::CannotLink { left_keys, right_keys, constraints } if constraints.is_empty() => {
            repair.complete_detachment(left_keys);
            repair.restore_merged_place_ids(left_keys, right_keys);
            if is_active && repair.id_moves.is_empty() {
                repair.restore_live_id(left_keys, right_keys, new_id);
            }
        }
        _ => {}
    }
    let DecisionRepair { kind, id_moves, findings, .. } = repair;
    drop(resolution);

    if kind != stored.decision.kind || !id_moves.is_empty() {
        stored.decision.kind = kind;
        unit_of_work.replace_decision(stored);
        unit_of_work.apply_id_moves(&id_moves);
        unit_of_work.commit_changes().await?;
    }
    Ok(findings)
}

impl DecisionRepair<'_> {
    fn find_group(&self, key: &RecordKey) -> Option<&Group<'_>> {
        self.resolution.groups.iter().find(|group| group.iter_keys().contains(key))
    }

    fn find_anchor(&self, id: PlaceId) -> Option<&RecordKey> {
        self.resolution.groups.iter().flat_map(|group| &group.ids).find(|(other, _)| *other == id).map(|(_, key)| *key)
    }

    /// Returns the kinds of the active decisions that were made after this decision.
    fn find_later_decision_kinds(&self) -> impl Iterator<Item = &DecisionKind> {
        let made_at = self.stored.decision.created_at;
        let later =
            self.history.iter().filter(move |other| other.undone.is_none() && other.decision.created_at > made_at);
        later.map(|other| &other.decision.kind)
    }

    /// Returns the merges that were active when this decision was made.
    fn find_earlier_merges(&self) -> impl Iterator<Item = &StoredDecision> {
        let made_at = self.stored.decision.created_at;
        self.history.iter().filter(move |other| {
            matches!(other.decision.kind, DecisionKind::MustLink { .. })
                && other.decision.created_at < made_at
                && other.undone.as_ref().is_none_or(|undone| undone.at > made_at)
        })
    }

    /// Stores the keys of the edited records in the decision: the current members of `place`, except the anchors of
    /// places that were merged into it later.
    fn complete_edit(&mut self, place: PlaceId, retired_ids: &[RetiredId]) {
        let (DecisionKind::OverrideFields { records, is_legacy, .. }, Ok((_, group))) =
            (&mut self.kind, find_group(&self.resolution.groups, place))
        else {
            return;
        };
        let made_at = self.stored.decision.created_at;
        let was_retired = |id: PlaceId| retired_ids.iter().any(|other| other.id == id && other.updated_at <= made_at);
        let own_anchor = group.ids.iter().find(|(id, _)| *id == place).map(|(_, anchor)| *anchor);
        let has_joined_later = |key: &RecordKey| {
            Some(key) != own_anchor && group.ids.iter().any(|(id, anchor)| *anchor == key && !was_retired(*id))
        };
        records.extend(group.iter_keys().filter(|key| *is_legacy || !has_joined_later(key)).cloned());
    }

    /// Adds must-link constraints for the merged place, including the records that the merge wrongly left out.
    fn complete_merge(&mut self, named: [&RecordKey; 2], fallback_keys: &[Vec<RecordKey>; 2]) {
        let Some(group) = self.find_group(named[0]).filter(|group| group.iter_keys().contains(named[1])) else {
            return;
        };
        let merge = DecisionBuilder::new(&self.resolution.groups)
            .build_merge(named)
            .map(|merge| self.unit_of_work.complete_constraints(merge));
        let mut together = merge
            .as_ref()
            .and_then(DecisionKind::get_constraints)
            .map(|constraints| constraints.must_link_sets.clone())
            .unwrap_or_default();
        let mut findings = Vec::new();

        let decision = &self.stored.decision;
        let was_generated_with_decision =
            |id: &PlaceId| id.0.as_u128().wrapping_sub(decision.id.as_u128()) < MAX_IDS_PER_DECISION;
        for other_group in self.resolution.groups.iter().filter(|other| !std::ptr::eq(*other, group)) {
            let is_fallback_key = |key: &&RecordKey| fallback_keys.iter().flatten().contains(key);
            let new_anchor =
                other_group.ids.iter().find(|(id, _)| was_generated_with_decision(id)).map(|(_, anchor)| *anchor);
            let Some(key) = other_group.iter_keys().find(is_fallback_key).or(new_anchor) else { continue };
            let was_separated = self.find_later_decision_kinds().any(|kind| {
                matches!(kind, DecisionKind::CannotLink { .. } | DecisionKind::LicenceSplit { .. })
                    && kind.get_record_keys().contains(&key)
            });
            let was_unmerged = new_anchor.is_none()
                && self
                    .find_earlier_merges()
                    .any(|other| other.undone.is_some() && other.decision.kind.get_record_keys().contains(&key));
            if was_separated || was_unmerged {
                continue;
            }
            let is_unchanged = |key| {
                self.unit_of_work
                    .get_stored_metadata(key)
                    .is_some_and(|stored| stored.received_at <= decision.created_at)
            };
            let is_decided = self.find_later_decision_kinds().any(|kind| {
                kind.get_record_keys().contains(&key)
                    || other_group.ids.iter().any(|(id, _)| kind.get_place_id() == Some(*id))
            });
            if other_group.iter_keys().all(is_unchanged) && !is_decided {
                let is_match = |other: &RecordKey| {
                    let records = group
                        .iter_entries()
                        .filter(|entry| entry.get_key() == other)
                        .cartesian_product(other_group.iter_entries());
                    { records }.any(|(a, b)| compare(a.get_record(), b.get_record()).verdict() == Verdict::Same)
                };
                let is_second_side =
                    fallback_keys[1].contains(key) || (!fallback_keys[0].contains(key) && is_match(named[1]));
                together.push(
                    [named[usize::from(is_second_side)]].into_iter().chain(other_group.iter_keys()).cloned().collect(),
                );
            } else {
                let places: Vec<PlaceId> = group.get_live_id().into_iter().chain(other_group.get_live_id()).collect();
                let description = format!(
                    "merge {} may have left the record {key} outside; compare the places {}, and merge them if they are one",
                    decision.id,
                    places.iter().join(" and ")
                );
                findings.push(UpgradeFinding { description, places });
            }
        }
        self.findings = findings;
        if let Some(constraints) = self.kind.get_constraints_mut() {
            constraints.must_link_sets = together;
        }
    }

    /// Stores the place id that the detachment generated, which is the decision's id minus one.
    fn complete_detachment(&mut self, detached_keys: &[RecordKey]) {
        let issued_id = PlaceId(Uuid::from_u128(self.stored.decision.id.as_u128().wrapping_sub(1)));
        if let (true, Some(to), Some(constraints)) =
            (self.stored.places.contains(&issued_id), detached_keys.first(), self.kind.get_constraints_mut())
        {
            constraints.id_moves.push(IdMove { id: issued_id, from: None, to: to.clone() });
        }
    }

    /// Restores each id that identified a place of `detached_keys` before a merge, but is anchored in `remaining_keys`.
    fn restore_merged_place_ids(&mut self, detached_keys: &[RecordKey], remaining_keys: &[RecordKey]) {
        let mut id_moves = Vec::new();
        for merge in self.find_earlier_merges() {
            let DecisionKind::MustLink { a, b, fallback_keys, .. } = &merge.decision.kind else { continue };
            for ((named, fallback_keys), id) in [a, b].into_iter().zip(fallback_keys).zip(&merge.places) {
                let mut side = [named].into_iter().chain(fallback_keys);
                if let Some(anchor) = self.find_anchor(*id)
                    && fallback_keys.len() < MAX_FALLBACK_KEYS
                    && remaining_keys.contains(anchor)
                    && !side.clone().contains(anchor)
                    && let Some(owner) = side.find(|key| detached_keys.contains(key))
                {
                    id_moves.push(IdMove { id: *id, from: Some(anchor.clone()), to: owner.clone() });
                }
            }
        }
        self.move_ids_unless_edited(id_moves);
    }

    /// Moves the live id back to `remaining_keys` if it left only because they anchored the id of an undone detachment.
    fn restore_live_id(&mut self, detached_keys: &[RecordKey], remaining_keys: &[RecordKey], new_id: PlaceId) {
        let abandoned_ids = find_abandoned_ids(self.history);
        let (Some(&live_id), Some(fallback_anchor)) = (self.stored.places.first(), remaining_keys.first()) else {
            return;
        };
        let Some(anchor) = self.find_anchor(live_id).filter(|anchor| detached_keys.contains(anchor)).cloned() else {
            return;
        };
        let ids = self.resolution.groups.iter().flat_map(|group| &group.ids);
        let remaining_ids = ids.filter(|(_, anchor)| remaining_keys.contains(anchor)).map(|(id, _)| id).collect_vec();
        if remaining_ids.is_empty() || !remaining_ids.iter().all(|id| abandoned_ids.contains(id)) {
            return;
        }
        let new_move = IdMove { id: new_id, from: None, to: anchor.clone() };
        self.move_ids_unless_edited(vec![
            IdMove { id: live_id, from: Some(anchor), to: fallback_anchor.clone() },
            new_move,
        ]);
        if let Some(constraints) = self.kind.get_constraints_mut() {
            constraints.id_moves.extend_from_slice(&self.id_moves);
        }
    }

    /// Accepts `id_moves` unless a later decision refers to an affected place id, in which case it adds a finding.
    /// Overrides follow their place id, so moving it would apply them to another business.
    fn move_ids_unless_edited(&mut self, id_moves: Vec<IdMove>) {
        let Some(IdMove { id, to, .. }) = id_moves.first() else { return };
        let is_affected =
            |place: PlaceId| self.stored.places.contains(&place) || id_moves.iter().any(|moved| moved.id == place);
        if !self.find_later_decision_kinds().any(|kind| kind.get_place_id().is_some_and(is_affected)) {
            self.id_moves = id_moves;
            return;
        }
        let description = format!(
            "detachment {} gave the id {id} to another business; it named the place of the record {to}, and has been edited since",
            self.stored.decision.id
        );
        self.findings.push(UpgradeFinding { description, places: self.stored.places.clone() });
    }
}
