use diesel::migration::MigrationSource;
use diesel::pg::Pg;
use diesel::sql_types::Bool;
use diesel::{QueryableByName, sql_query};
use diesel_async::{AsyncMigrationHarness, AsyncPgConnection, RunQueryDsl, SimpleAsyncConnection};
use diesel_migrations::{EmbeddedMigrations, MigrationHarness, embed_migrations};
use place_ports::{BoxError, StoreError, StoreResult};

use crate::error::to_store_error;

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("migrations");

#[derive(QueryableByName)]
struct DatabaseKindRow {
    #[diesel(sql_type = Bool)]
    is_reference: bool,
}

/// Applies pending migrations. An advisory lock serializes instances that start concurrently, and is released when
/// `connection` closes.
pub async fn run_migrations(mut connection: AsyncPgConnection) -> StoreResult<()> {
    let query = sql_query("SELECT to_regclass('place_source_link') IS NOT NULL AS is_reference");
    if query.get_result::<DatabaseKindRow>(&mut connection).await.map_err(to_store_error)?.is_reference {
        let advice = "this is a reference service's database, which is never changed. \
            Point DATABASE_URL at an empty database and run `place adopt` with this one's URL";
        return Err(StoreError::Failed(advice.into()));
    }
    connection.batch_execute("SELECT pg_advisory_lock(hashtext('place migrations'))").await.map_err(to_store_error)?;
    apply_pending_migrations(AsyncMigrationHarness::new(connection)).map_err(|cause| {
        let needs_postgis = cause.to_string().contains("postgis");
        let advice = if needs_postgis {
            ". Install PostGIS, and have a superuser run CREATE EXTENSION postgis in this database"
        } else {
            ""
        };
        StoreError::Failed(format!("migrating the database failed: {cause}{advice}").into())
    })
}

fn apply_pending_migrations(mut harness: impl MigrationHarness<Pg>) -> Result<(), BoxError> {
    let embedded_migrations = MigrationSource::<Pg>::migrations(&MIGRATIONS)?;
    let is_known = |version: &_| embedded_migrations.iter().any(|migration| migration.name().version() == *version);
    if let Some(unknown) = harness.applied_migrations()?.into_iter().find(|version| !is_known(version)) {
        return Err(format!("unknown migration {unknown} was applied by a later release or another program").into());
    }
    harness.run_pending_migrations(MIGRATIONS).map(drop)
}
