use async_trait::async_trait;
use chrono::{DateTime, Utc};
use place_ports::StoreResult;
use uuid::Uuid;

use crate::subscription::DigestSubscription;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct MemberId(pub Uuid);

#[derive(Debug)]
pub struct Member {
    pub id: MemberId,
    pub name: String,
    /// `None` for a member who is authenticated by the gateway.
    pub account: Option<Account>,
    pub subscription: Option<DigestSubscription>,
}

#[derive(Debug)]
pub struct Account {
    pub username: String,
    pub password_hash: String,
}

/// Stores members and their sessions. A session is identified by the hash of its refresh token.
#[async_trait]
pub trait MemberRepository: Send + Sync {
    /// Adds `member` with a personal room. Returns false if the id or the case-insensitive username is taken.
    async fn add_member(&self, member: &Member, now: DateTime<Utc>) -> StoreResult<bool>;

    /// Returns whether the member `id` exists.
    async fn is_member(&self, id: MemberId) -> StoreResult<bool>;

    /// Returns the member `id`, or `None` if it is unknown or deleted.
    async fn find_member(&self, id: MemberId) -> StoreResult<Option<Member>>;

    /// Returns the member whose username equals `username`, ignoring case.
    async fn find_member_by_username(&self, username: &str) -> StoreResult<Option<Member>>;

    /// Sets the name of the member `id`. An unknown `id` is ignored.
    async fn rename_member(&self, id: MemberId, name: &str) -> StoreResult<()>;

    /// Deletes the member with their sessions and reviews. Each room that they own is transferred to its earliest other
    /// member, or deleted if it has none.
    async fn remove_member(&self, id: MemberId) -> StoreResult<()>;

    /// Stores a session of `member` that ends at `expires_at`. Stores nothing if the member is deleted.
    async fn create_session(&self, token_hash: &[u8], member: MemberId, expires_at: DateTime<Utc>) -> StoreResult<()>;

    /// Returns the member of the session `token_hash`, unless that session has expired at `now`.
    async fn find_member_by_session(&self, token_hash: &[u8], now: DateTime<Utc>) -> StoreResult<Option<Member>>;

    /// Ends the session `token_hash` on every instance. An unknown `token_hash` is ignored.
    async fn delete_session(&self, token_hash: &[u8]) -> StoreResult<()>;

    /// Deletes expired sessions and other rows that are no longer read.
    async fn delete_expired_guide_rows(&self, now: DateTime<Utc>) -> StoreResult<()>;
}
