//! The incremental resolver. Each change of the registry is one [`UnitOfWork`], which has three stages:
//!
//! 1. [`load`] reads the components that the change can affect into a [`WorkingSet`], which the use case then modifies.
//! 2. [`plan`] resolves the working set and computes the rows that differ. It is pure.
//! 3. [`apply`] writes those rows and commits.

mod apply;
mod component_cache;
mod load;
mod outcome;
mod plan;
mod working_set;

use place_domain::curation::{Decision, DecisionKind, IdMove, LinkDecision};
use place_domain::{Group, PlaceId, RecordKey, Resolution, resolve};
use place_ports::{
    AuditInfo, PendingValue, RegistryRepository, StoreError, StoreResult, StoredDecision, Transaction, TransactionMode,
};
use rustc_hash::FxHashMap;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use uuid::Uuid;

pub use component_cache::ComponentCache;
pub use outcome::CommitOutcome;
use plan::Plan;
pub use working_set::AdoptionData;
use working_set::{StoredMetadata, WorkingSet};

use crate::ids::IdGenerator;

/// The author of decisions that no curator made.
pub const SYSTEM_AUTHOR: &str = "SYSTEM";

pub struct UnitOfWork {
    /// For the reads that tell a use case what to load.
    pub(crate) transaction: Box<dyn Transaction>,
    transaction_mode: TransactionMode,
    id_generator: IdGenerator,
    working_set: WorkingSet,
    /// Notified when planning ends and only database writes remain.
    planned_sender: Option<oneshot::Sender<()>>,
}

impl UnitOfWork {
    pub async fn begin_transaction(
        store: &dyn RegistryRepository,
        transaction_mode: TransactionMode,
    ) -> StoreResult<Self> {
        let transaction = store.begin_transaction(transaction_mode).await?;
        let id_generator = IdGenerator::from_timestamp(transaction.get_head().now);
        Ok(Self {
            transaction,
            transaction_mode,
            id_generator,
            working_set: WorkingSet::default(),
            planned_sender: None,
        })
    }

    /// Returns the groups that the last commit stored for the loaded components. It compares no records.
    pub fn restore_groups(&self) -> Vec<Group<'_>> {
        let get_link = |key: &RecordKey| self.get_stored_metadata(key)?.assignment.link.clone();
        place_domain::curation::restore_groups(&self.working_set.records, &self.working_set.decisions, get_link)
    }

    /// Returns `decision` with the constraints that it needs on the working set.
    pub fn complete_constraints(&self, decision: LinkDecision) -> DecisionKind {
        decision.complete_constraints(&self.working_set.records, &self.working_set.decisions)
    }

    /// Resolves the working set on the calling thread, for adoption and upgrades, which derive decisions from the result.
    /// A group without a place id gets a temporary one.
    pub fn compute_resolution(&self) -> Resolution<'_> {
        resolve(&self.working_set.records, &self.working_set.decisions, PlaceId::derived_from)
    }

    pub fn get_stored_metadata(&self, key: &RecordKey) -> Option<&StoredMetadata> {
        self.working_set.stored_metadata.get(key)
    }

    /// Returns the id that identifies the link of the record `key` in the admin API.
    pub fn get_link_id(&self, key: &RecordKey) -> Uuid {
        self.get_stored_metadata(key)
            .and_then(|stored| stored.assignment.adopted_link_id)
            .unwrap_or_else(|| crate::ids::derive_id_from_keys(&[key]))
    }

    pub fn apply_id_moves(&mut self, id_moves: &[IdMove]) {
        place_domain::curation::apply_id_moves(&mut self.working_set.records, id_moves);
    }

    pub fn anchor_adopted_ids(&mut self, anchors: &FxHashMap<&RecordKey, PlaceId>) {
        place_domain::curation::anchor_adopted_ids(&mut self.working_set.records, anchors);
    }

    pub fn generate_place_id(&mut self) -> PlaceId {
        PlaceId(self.id_generator.generate_id())
    }

    pub fn create_decision(&mut self, author: &str, kind: DecisionKind, places: Vec<PlaceId>) -> Uuid {
        let (id, created_at) = (self.id_generator.generate_id(), self.transaction.get_head().now);
        self.add_decision(Decision { id, author: author.to_owned(), created_at, kind }, places);
        id
    }

    /// Creates `decision` and moves its ids. The plan stage completes its constraints.
    pub fn create_link_decision(&mut self, author: &str, decision: LinkDecision) -> Uuid {
        self.apply_id_moves(decision.kind.get_constraints().map_or(&[], |constraints| &constraints.id_moves));
        let id = self.create_decision(author, decision.kind.clone(), decision.place_ids.clone());
        self.working_set.link_decision = Some((id, decision));
        id
    }

    pub fn add_decision(&mut self, decision: Decision, places: Vec<PlaceId>) {
        self.working_set.add_decision(decision, places);
    }

    /// Replaces the decision that has the same id as `stored`.
    pub fn replace_decision(&mut self, stored: StoredDecision) {
        self.working_set.replace_decision(stored);
    }

    pub fn undo_decision(&mut self, author: &str, id: Uuid) {
        let audit_info = AuditInfo { author: author.to_owned(), at: self.transaction.get_head().now };
        self.working_set.undo_decision(id, audit_info);
    }

    /// Marks `pending` as approved or rejected. Its row is kept, to distinguish a repeated request from an unknown id.
    pub fn mark_pending_resolved(&mut self, pending: PendingValue) {
        self.working_set.resolved_pending_values.push(PendingValue { component_id: None, ..pending });
    }

    /// Notifies `sender` when planning ends and only database writes remain, so that the caller can prefetch the next
    /// batch.
    pub fn notify_when_planned(&mut self, sender: oneshot::Sender<()>) {
        self.planned_sender = Some(sender);
    }

    pub fn set_adoption_data(&mut self, adoption: AdoptionData) {
        self.working_set.adoption = adoption;
    }

    /// Plans the changes on a blocking thread, and applies them unless the transaction is read-only. Dropping the
    /// future before the commit rolls the transaction back.
    pub async fn commit_changes(self) -> StoreResult<CommitOutcome> {
        self.commit_if_valid(|_| Ok(())).await
    }

    /// Commits like [`Self::commit_changes`], unless `validate` rejects the planned resolution.
    pub async fn commit_if_valid<E: From<StoreError> + Send + 'static>(
        self,
        validate: impl FnOnce(&Resolution) -> Result<(), E> + Send + 'static,
    ) -> Result<CommitOutcome, E> {
        let runtime = Handle::current();
        let (_cancellation_guard, cancellation) = oneshot::channel::<()>();
        let (transaction_mode, mut unit_of_work) = (self.transaction_mode, self);
        let planned_sender = unit_of_work.planned_sender.take();
        // The plan borrows the records, so its thread also awaits the queries, which avoids a copy of the records.
        let load_and_apply = move |plan: Plan, transaction: &mut dyn Transaction| {
            validate(plan.resolution)?;
            let apply = async move {
                let (place_ids, component_ids) = (plan.list_previous_place_ids(), plan.get_previous_component_ids());
                let previous_state = load::load_previous_state(transaction, &place_ids, component_ids).await?;
                apply::apply_plan(transaction, transaction_mode, plan, &previous_state, planned_sender).await
            };
            Ok(runtime.block_on(async move {
                tokio::select! {
                    biased;
                    _ = cancellation => Err(StoreError::Failed("the caller cancelled the transaction".into())),
                    result = apply => result,
                }
            })?)
        };
        unit_of_work.run_plan_stage(load_and_apply).await?
    }

    /// Returns the result of `inspect` for the planned resolution, and writes nothing.
    pub async fn preview_changes<T: Send + 'static>(
        self,
        inspect: impl FnOnce(&Resolution) -> T + Send + 'static,
    ) -> StoreResult<T> {
        self.run_plan_stage(|plan, _| inspect(plan.resolution)).await
    }

    /// Plans the changes and calls `consume_plan`, both on a blocking thread.
    async fn run_plan_stage<T: Send + 'static>(
        self,
        consume_plan: impl FnOnce(Plan, &mut dyn Transaction) -> T + Send + 'static,
    ) -> StoreResult<T> {
        let Self { mut transaction, id_generator, working_set, .. } = self;
        let head = transaction.get_head();
        // `block_in_place` would panic in an actix handler, which runs on a current-thread runtime.
        let task = tokio::task::spawn_blocking(move || {
            plan::plan_changes(working_set, head.now, head.last_component_id, id_generator, |plan| {
                consume_plan(plan, &mut *transaction)
            })
        });
        task.await.map_err(|join_error| match join_error.try_into_panic() {
            Ok(payload) => std::panic::resume_unwind(payload),
            Err(join_error) => StoreError::Unavailable(join_error.into()),
        })
    }
}
