//! Accounts and signing in.

mod passwords;
mod repository;
mod tokens;

use std::sync::Arc;

use chrono::TimeDelta;
use place_ports::{AttemptLimit, ClockProvider, RateLimitRepository};
use uuid::Uuid;

pub use repository::{Account, Member, MemberId, MemberRepository};
pub use tokens::AccessTokens;

use crate::error::validate_text;
use crate::{GuideError, GuideResult};

const SESSION_LIFETIME: TimeDelta = TimeDelta::hours(3);
const MAX_FAILURES_PER_USERNAME: i32 = 10;
const MAX_FAILURES_PER_ADDRESS: i32 = 100;
const MAX_SIGN_UPS_PER_ADDRESS: i32 = 1000;
const MAX_NAME_CHARS: usize = 50;
const DEFAULT_MEMBER_NAME: &str = "회원";

pub struct Login {
    pub member: Member,
    pub access_token: String,
    pub refresh_token: String,
}

pub struct MemberService {
    pub store: Arc<dyn MemberRepository>,
    pub rate_limits: Arc<dyn RateLimitRepository>,
    pub clock: Arc<dyn ClockProvider>,
    pub tokens: AccessTokens,
}

impl MemberService {
    /// Creates an account and a session. `client_address` is the rate limit key.
    pub async fn sign_up(
        &self,
        username: &str,
        password: String,
        name: &str,
        client_address: &str,
    ) -> GuideResult<Login> {
        let (username, name) = (validate_username(username)?, validate_text("name", name, 1..=MAX_NAME_CHARS)?);
        passwords::check_strength(&password)?;
        self.check_rate_limits(&[AttemptLimit {
            key: format!("sign-up from {client_address}"),
            limit: MAX_SIGN_UPS_PER_ADDRESS,
        }])
        .await?;
        let account = Account { username, password_hash: passwords::hash_password(password).await? };
        let member = Member { id: MemberId(Uuid::new_v4()), name, account: Some(account), subscription: None };
        if !self.store.add_member(&member, self.clock.get_time()).await? {
            return Err(GuideError::UsernameTaken);
        }
        self.create_session(member).await
    }

    pub async fn check_username_available(&self, username: &str) -> GuideResult<String> {
        let username = validate_username(username)?;
        self.store.find_member_by_username(&username).await?.map_or(Ok(username), |_| Err(GuideError::UsernameTaken))
    }

    /// Verifies the password and creates a session. An unknown `username` returns the same error as a wrong password,
    /// after the same hashing work.
    pub async fn sign_in(&self, username: &str, password: String, client_address: &str) -> GuideResult<Login> {
        let username = validate_username(username).unwrap_or_default();
        let limits = [
            AttemptLimit { key: format!("sign-in from {client_address}"), limit: MAX_FAILURES_PER_ADDRESS },
            AttemptLimit { key: format!("sign-in as {}", username.to_lowercase()), limit: MAX_FAILURES_PER_USERNAME },
        ];
        self.check_rate_limits(&limits).await?;
        let member = self.store.find_member_by_username(&username).await?;
        let hash = member.as_ref().and_then(|member| Some(member.account.as_ref()?.password_hash.clone()));
        let is_password_valid = passwords::verify_password(password, hash).await?;
        let member = member.filter(|_| is_password_valid).ok_or(GuideError::NotSignedIn)?;
        self.rate_limits.release_attempt(&limits).await?;
        self.create_session(member).await
    }

    /// Returns a new access token for the session of `refresh_token`.
    pub async fn refresh_access_token(&self, refresh_token: &str) -> GuideResult<String> {
        self.tokens.issue_token(&self.authenticate_session(refresh_token).await?, self.clock.get_time())
    }

    pub async fn sign_out(&self, refresh_token: &str) -> GuideResult {
        self.authenticate_session(refresh_token).await?;
        Ok(self.store.delete_session(&tokens::hash_refresh_token(refresh_token)).await?)
    }

    /// Returns the member id in `access_token`. Rejects the token of a deleted account, even if its signature is valid.
    pub async fn authenticate_token(&self, access_token: &str) -> GuideResult<MemberId> {
        let id = self.tokens.verify_token(access_token, self.clock.get_time()).ok_or(GuideError::NotSignedIn)?;
        if self.store.is_member(id).await? { Ok(id) } else { Err(GuideError::NotSignedIn) }
    }

    /// Returns `id`, after creating the member if this is the first request of that gateway user.
    pub async fn get_or_create_member(&self, id: MemberId) -> GuideResult<MemberId> {
        if !self.store.is_member(id).await? {
            let member = Member { id, name: DEFAULT_MEMBER_NAME.to_owned(), account: None, subscription: None };
            self.store.add_member(&member, self.clock.get_time()).await?;
        }
        Ok(id)
    }

    pub async fn get_member(&self, id: MemberId) -> GuideResult<Member> {
        self.store.find_member(id).await?.ok_or(GuideError::NotSignedIn)
    }

    pub async fn rename_member(&self, id: MemberId, name: &str) -> GuideResult<Member> {
        self.store.rename_member(id, &validate_text("name", name, 1..=MAX_NAME_CHARS)?).await?;
        self.get_member(id).await
    }

    /// Deletes the member `id`. A member with an account must also supply their own `refresh_token`, so that a stolen
    /// access token is not enough.
    pub async fn delete_member(&self, id: MemberId, refresh_token: Option<&str>) -> GuideResult {
        if self.get_member(id).await?.account.is_some()
            && self.authenticate_session(refresh_token.unwrap_or_default()).await?.id != id
        {
            return Err(GuideError::NotSignedIn);
        }
        Ok(self.store.remove_member(id).await?)
    }

    async fn authenticate_session(&self, refresh_token: &str) -> GuideResult<Member> {
        self.store
            .find_member_by_session(&tokens::hash_refresh_token(refresh_token), self.clock.get_time())
            .await?
            .ok_or(GuideError::NotSignedIn)
    }

    async fn create_session(&self, member: Member) -> GuideResult<Login> {
        let (now, refresh_token) = (self.clock.get_time(), Uuid::new_v4().to_string());
        self.store
            .create_session(&tokens::hash_refresh_token(&refresh_token), member.id, now + SESSION_LIFETIME)
            .await?;
        Ok(Login { access_token: self.tokens.issue_token(&member, now)?, refresh_token, member })
    }

    async fn check_rate_limits(&self, limits: &[AttemptLimit]) -> GuideResult {
        if self.rate_limits.try_acquire_attempt(limits).await? { Ok(()) } else { Err(GuideError::Throttled) }
    }
}

fn validate_username(username: &str) -> GuideResult<String> {
    let username = validate_text("username", username, 3..=20)?;
    if username.contains(char::is_control) {
        return Err(GuideError::Invalid("username", "줄바꿈이나 탭을 넣을 수 없습니다.".to_owned()));
    }
    Ok(username)
}
