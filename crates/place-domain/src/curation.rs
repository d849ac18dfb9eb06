//! What a registry needs besides [`crate::resolve`]: curators' decisions, and the place ids that they move.

pub use crate::decision::{Constraints, Decision, DecisionKind, FieldOverride, IdMove};
pub use crate::grouping::{
    DecisionBuilder, LinkDecision, anchor_adopted_ids, apply_id_moves, restore_groups, revert_id_moves,
};
