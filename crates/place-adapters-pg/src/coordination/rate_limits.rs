use async_trait::async_trait;
use diesel::dsl::case_when;
use diesel::query_dsl::methods;
use diesel::upsert::excluded;
use diesel::{BoolExpressionMethods, ExpressionMethods, delete, insert_into, update};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_ports::{ATTEMPT_WINDOW, AttemptLimit, RateLimitRepository, StoreResult};

use crate::Postgres;
use crate::error::to_store_error;
use crate::functions::{build_deadline, now};
use crate::schema::rate_limit_counters as counters;

#[async_trait]
impl RateLimitRepository for Postgres {
    async fn try_acquire_attempt(&self, limits: &[AttemptLimit]) -> StoreResult<bool> {
        use counters::{attempt_count, expires_at};

        let mut connection = self.read_pool.get_connection().await?;
        for AttemptLimit { key, limit } in limits {
            let is_in_window = expires_at.gt(now());
            let upsert = insert_into(counters::table)
                .values((counters::key.eq(key), attempt_count.eq(1), expires_at.eq(build_deadline(ATTEMPT_WINDOW))))
                .on_conflict(counters::key)
                .do_update()
                .set((
                    attempt_count.eq(case_when(is_in_window, attempt_count + 1).otherwise(excluded(attempt_count))),
                    expires_at.eq(case_when(is_in_window, expires_at).otherwise(excluded(expires_at))),
                ));
            let upsert_if_allowed =
                methods::FilterDsl::filter(upsert, attempt_count.lt(limit).or(expires_at.le(now())));
            if upsert_if_allowed.execute(&mut connection).await.map_err(to_store_error)? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn release_attempt(&self, limits: &[AttemptLimit]) -> StoreResult<()> {
        let keys: Vec<&str> = limits.iter().map(|limit| limit.key.as_str()).collect();
        decrement_counters(&mut *self.read_pool.get_connection().await?, &keys).await
    }

    async fn delete_expired_counters(&self) -> StoreResult<()> {
        let statement = delete(counters::table).filter(counters::expires_at.lt(now()));
        statement.execute(&mut self.read_pool.get_connection().await?).await.map(drop).map_err(to_store_error)
    }
}

/// Takes one attempt off the counter of each of `keys`.
pub async fn decrement_counters(connection: &mut AsyncPgConnection, keys: &[&str]) -> StoreResult<()> {
    update(counters::table)
        .filter(counters::key.eq_any(keys).and(counters::attempt_count.gt(0)))
        .set(counters::attempt_count.eq(counters::attempt_count - 1))
        .execute(connection)
        .await
        .map_err(to_store_error)?;
    Ok(())
}
