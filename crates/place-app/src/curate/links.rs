//! Merges places, detaches records and decides review pairs.

use chrono::{DateTime, Utc};
use place_domain::curation::{DecisionBuilder, LinkDecision};
use place_domain::{Group, PlaceId, PositionOrigin, RecordKey, place_merger};
use place_ports::{DerivedState, RegistryRepository, StoredPlace, TransactionMode};
use uuid::Uuid;

use super::{
    CurationError, CurationResult, CurationService, check_unchanged, find_abandoned_ids, find_group, find_live_place,
};
use crate::unit_of_work::UnitOfWork;

impl CurationService<'_> {
    /// Splits the record of `link_id` off into a separate place, together with its reissues at the same source.
    pub async fn detach_record(&self, id: PlaceId, link_id: Uuid) -> CurationResult {
        let (mut unit_of_work, _) = self.begin_for_places(&[id]).await?;
        let abandoned_ids = find_abandoned_ids(&unit_of_work.find_decisions_on_places().await?);
        let new_id = unit_of_work.generate_place_id();
        let decision = {
            let groups = unit_of_work.restore_groups();
            let (_, group) = find_group(&groups, id)?;
            let detached_key = group
                .iter_keys()
                .find(|key| unit_of_work.get_link_id(key) == link_id)
                .ok_or(CurationError::LinkNotFound)?;
            DecisionBuilder::new(&groups).build_detachment(detached_key, &abandoned_ids, new_id)
        };
        self.commit_link_decision(unit_of_work, decision.ok_or(CurationError::LastLink)?).await
    }

    /// Merges two places. The older id stays live, and the other is retired.
    ///
    /// [`Self::expected_updated_at`] applies to the first place, and `other_updated_at` to the second.
    pub async fn merge_places(&self, ids: [PlaceId; 2], other_updated_at: Option<DateTime<Utc>>) -> CurationResult {
        let (unit_of_work, derived_state) = self.begin_for_places(&ids).await?;
        check_unchanged(&derived_state, &ids[1..], other_updated_at)?;
        let decision = build_place_merge(&unit_of_work.restore_groups(), &derived_state, ids)?;
        self.commit_link_decision(unit_of_work, decision).await
    }

    /// Decides the review pair `review_id`. Fails if, since it was listed, either side has gained or lost a record, or
    /// a record of a side without a place has changed.
    pub async fn decide_review_pair(&self, review_id: Uuid, is_same: bool) -> CurationResult {
        let mut unit_of_work = UnitOfWork::begin_transaction(self.store, TransactionMode::ReadWrite).await?;
        let review_pair =
            unit_of_work.transaction.find_review_pair(review_id).await?.ok_or(CurationError::ReviewPairNotFound)?;
        if review_pair.id != review_id {
            return Err(CurationError::PlaceChanged);
        }
        unit_of_work.load_components(Vec::new(), vec![review_pair.component_id]).await?;
        let derived_state = unit_of_work.read_derived_state().await?;
        let place_ids: Vec<PlaceId> = review_pair.places.into_iter().flatten().collect();
        check_unchanged(&derived_state, &place_ids, self.expected_updated_at)?;
        let decision = {
            let (groups, keys) = (unit_of_work.restore_groups(), review_pair.records.each_ref());
            if is_same {
                build_record_merge(&groups, &derived_state, keys)
            } else {
                DecisionBuilder::new(&groups).build_separation(keys)
            }
        };
        self.commit_link_decision(unit_of_work, decision.ok_or(CurationError::ReviewPairNotFound)?).await
    }

    async fn commit_link_decision(&self, mut unit_of_work: UnitOfWork, decision: LinkDecision) -> CurationResult {
        let decision_id = unit_of_work.create_link_decision(self.author, decision);
        unit_of_work.commit_changes().await?;
        Ok(decision_id)
    }
}

/// Returns the place that [`CurationService::merge_places`] would produce. It takes no lock and writes nothing.
pub async fn preview_merge(store: &dyn RegistryRepository, ids: [PlaceId; 2]) -> CurationResult<StoredPlace> {
    preview_decision(store, &ids, |groups, derived_state| build_place_merge(groups, derived_state, ids)).await
}

/// Returns the place `id` as it would be after merging the groups of the records `keys`. One record must be in that
/// place, and the other in its component. It takes no lock and writes nothing.
pub async fn preview_record_merge(
    store: &dyn RegistryRepository,
    id: PlaceId,
    keys: [&RecordKey; 2],
) -> CurationResult<StoredPlace> {
    preview_decision(store, &[id], |groups, derived_state| {
        build_record_merge(groups, derived_state, keys).ok_or(CurationError::ReviewPairNotFound)
    })
    .await
}

/// Loads the places `ids`, and returns the first as it would be after the decision from `build_decision`.
async fn preview_decision(
    store: &dyn RegistryRepository,
    ids: &[PlaceId],
    build_decision: impl FnOnce(&[Group<'_>], &DerivedState) -> CurationResult<LinkDecision>,
) -> CurationResult<StoredPlace> {
    let mut unit_of_work = UnitOfWork::begin_transaction(store, TransactionMode::ReadOnly).await?;
    if !unit_of_work.load_places(ids).await? {
        return Err(CurationError::PlaceNotFound);
    }
    let derived_state = unit_of_work.read_derived_state().await?;
    let decision = build_decision(&unit_of_work.restore_groups(), &derived_state)?;
    unit_of_work.create_link_decision("", decision);
    let first_id = ids[0];
    let preview = unit_of_work.preview_changes(move |resolution| {
        let (live_id, group) = find_group(&resolution.groups, first_id)?;
        let stored = find_live_place(&derived_state, live_id)?;
        let merged = place_merger::merge(group, Some(stored.place.position)).ok_or(CurationError::PlaceNotFound)?;
        Ok(StoredPlace { place: merged.place, ..stored.clone() })
    });
    preview.await?
}

/// Returns the decision that merges the places that `ids` resolve to.
fn build_place_merge(
    groups: &[Group],
    derived_state: &DerivedState,
    ids: [PlaceId; 2],
) -> CurationResult<LinkDecision> {
    let [(first_id, first), (second_id, second)] = [find_group(groups, ids[0])?, find_group(groups, ids[1])?];
    if first_id == second_id {
        return Err(CurationError::AlreadyMerged);
    }
    build_record_merge(groups, derived_state, [first.ids[0].1, second.ids[0].1]).ok_or(CurationError::PlaceNotFound)
}

/// Returns the decision that merges the groups of the records `keys`. It keeps the positions that no record supplies,
/// so that an undo can restore them.
fn build_record_merge(groups: &[Group], derived_state: &DerivedState, keys: [&RecordKey; 2]) -> Option<LinkDecision> {
    let mut decision = DecisionBuilder::new(groups).build_merge(keys)?;
    let places = derived_state.places.iter().filter(|stored| decision.place_ids.contains(&stored.id));
    let positions = places.map(|stored| (stored.id, stored.place.position));
    decision.kind.get_constraints_mut()?.positions =
        positions.filter(|(_, position)| position.origin == PositionOrigin::Approximate).collect();
    Some(decision)
}
