use async_trait::async_trait;
use chrono::{DateTime, Utc};
use place_ports::StoreResult;

use crate::members::{Member, MemberId};
use crate::subscription::{DigestSubscription, Webhook};

/// The members' subscriptions and their due times, which all instances share.
#[async_trait]
pub trait DigestRepository: Send + Sync {
    /// Stores the subscription of `member`. A new one is due at `first_due`, and an existing one keeps its due time.
    /// `None` unsubscribes the member.
    async fn set_subscription(
        &self,
        member: MemberId,
        subscription: Option<&DigestSubscription>,
        first_due: DateTime<Utc>,
    ) -> StoreResult<()>;

    /// Claims up to `limit` members whose digest is due at `now`, and reschedules them to `next_due`. No member is
    /// returned to two callers.
    async fn claim_digests(
        &self,
        now: DateTime<Utc>,
        next_due: DateTime<Utc>,
        limit: usize,
    ) -> StoreResult<Vec<Member>>;

    /// Reschedules `member` to `due`, or unsubscribes them if `due` is `None`. Does nothing if their webhook is no
    /// longer `webhook`.
    async fn reschedule_digest(
        &self,
        member: MemberId,
        webhook: &Webhook,
        due: Option<DateTime<Utc>>,
    ) -> StoreResult<()>;
}
