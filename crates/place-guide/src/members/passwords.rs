//! Argon2id, with its default cost of 19 MiB and two passes.

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use place_ports::StoreError;
use tokio::sync::Semaphore;

use crate::{GuideError, GuideResult};

const SYMBOLS: &str = "!@#$%^&*+=()";
const PASSWORD_LENGTH_RANGE: std::ops::RangeInclusive<usize> = 8..=200;

/// Limits concurrent hashing, and so the memory and CPU that sign-ins can use.
static HASH_PERMITS: Semaphore = Semaphore::const_new(2);

pub fn check_strength(password: &str) -> GuideResult {
    let character_classes: [fn(char) -> bool; 3] =
        [|c| c.is_ascii_digit(), |c| c.is_ascii_alphabetic(), |c| SYMBOLS.contains(c)];
    if PASSWORD_LENGTH_RANGE.contains(&password.chars().count())
        && character_classes.into_iter().all(|character_class| password.contains(character_class))
    {
        return Ok(());
    }
    Err(GuideError::Invalid("password", format!("숫자, 영문자, 특수문자({SYMBOLS})를 포함해 8~200자여야 합니다.")))
}

pub async fn hash_password(password: String) -> GuideResult<String> {
    let hashing = move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string());
    Ok(run_blocking_task(hashing).await?.map_err(|error| StoreError::Failed(error.to_string().into()))?)
}

pub async fn verify_password(password: String, stored_hash: Option<String>) -> GuideResult<bool> {
    let Some(stored_hash) = stored_hash else { return hash_password(password).await.map(|_| false) };
    run_blocking_task(move || Argon2::default().verify_password(password.as_bytes(), stored_hash.as_str()).is_ok())
        .await
}

async fn run_blocking_task<T: Send + 'static>(task: impl FnOnce() -> T + Send + 'static) -> GuideResult<T> {
    let permit = HASH_PERMITS.acquire().await;
    let result = tokio::task::spawn_blocking(move || (task(), permit).0).await;
    Ok(result.map_err(|error| StoreError::Failed(error.into()))?)
}
