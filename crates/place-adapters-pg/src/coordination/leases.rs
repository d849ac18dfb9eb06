use std::time::Duration;

use async_trait::async_trait;
use diesel::query_dsl::methods;
use diesel::sql_types::Bool;
use diesel::upsert::excluded;
use diesel::{BoolExpressionMethods, ExpressionMethods, IntoSql, delete, insert_into};
use diesel_async::RunQueryDsl;
use place_ports::{LeaseRepository, StoreResult};

use crate::Postgres;
use crate::error::to_store_error;
use crate::functions::{build_deadline, now};
use crate::schema::leases;

#[async_trait]
impl LeaseRepository for Postgres {
    async fn try_acquire_lease(&self, job: &str, period: Duration) -> StoreResult<bool> {
        self.upsert_lease(job, period, false).await
    }

    async fn renew_lease(&self, job: &str, period: Duration) -> StoreResult<()> {
        self.upsert_lease(job, period, true).await.map(drop)
    }

    async fn delete_expired_leases(&self) -> StoreResult<()> {
        let statement = delete(leases::table).filter(leases::expires_at.lt(now()));
        statement.execute(&mut self.read_pool.get_connection().await?).await.map(drop).map_err(to_store_error)
    }
}

impl Postgres {
    /// Sets the lease on `job` to expire `period` from now, and returns whether it did. An unexpired lease is replaced
    /// only if `is_renewal` is true.
    async fn upsert_lease(&self, job: &str, period: Duration, is_renewal: bool) -> StoreResult<bool> {
        let upsert = insert_into(leases::table)
            .values((leases::job.eq(job), leases::expires_at.eq(build_deadline(period))))
            .on_conflict(leases::job)
            .do_update()
            .set(leases::expires_at.eq(excluded(leases::expires_at)));
        let is_replaceable = leases::expires_at.le(now()).or(is_renewal.into_sql::<Bool>());
        let upsert_if_replaceable = methods::FilterDsl::filter(upsert, is_replaceable);
        let row_count = upsert_if_replaceable.execute(&mut self.read_pool.get_connection().await?).await;
        Ok(row_count.map_err(to_store_error)? == 1)
    }
}
