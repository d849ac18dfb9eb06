//! Connections, connection pools, and transactions that roll back when dropped.

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

use diesel::ConnectionError;
use diesel_async::pooled_connection::deadpool::{Object, Pool};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod};
use diesel_async::{AsyncPgConnection, SimpleAsyncConnection};
use place_domain::PlaceId;
use place_ports::{PlaceLookup, StoreError, StoreResult};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::batch_loader::BatchLoader;
use crate::error::to_store_error;
use crate::lookups::find_places;
use crate::{migrate, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Maximum wait for a pooled read connection. The read then fails with `StoreError::Unavailable`.
const READ_POOL_TIMEOUT: Duration = Duration::from_secs(2);
const WRITE_POOL_TIMEOUT: Duration = Duration::from_secs(60);
/// Small because a lock serializes writers. They have a separate pool so that reads never queue behind them.
const WRITE_POOL_SIZE: usize = 3;

const COMMON_SETTINGS: &str = "SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off; \
    SET max_parallel_workers_per_gather = 0; SET client_min_messages = warning";
/// Forces index scans. A table can grow from empty to millions of rows between two `ANALYZE` runs, and a plan made for
/// the empty table would use a sequential scan.
const LOOKUP_SETTINGS: &str = "SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan";
/// Leaves plan selection to the planner, because the best index for a search depends on its parameter values.
const SEARCH_SETTINGS: &str = "SET random_page_cost = 1.1; SET statement_timeout = '15s'; SET work_mem = '16MB'";

/// A PostgreSQL database. Implements all storage ports.
pub struct Postgres {
    pub(crate) read_pool: ConnectionPool,
    pub(crate) write_pool: ConnectionPool,
    /// Separate from `read_pool`, so that slow searches do not block lookups.
    pub(crate) search_pool: ConnectionPool,
    /// Used by the guide features, so that their lock waits do not block registry reads.
    pub(crate) guide_pool: ConnectionPool,
    pub(crate) place_loader: BatchLoader<PlaceId, PlaceLookup>,
    /// The sequence number of the last change. Its listener starts when a feed reader first waits for a change.
    pub(crate) last_seq_receiver: OnceLock<watch::Receiver<i64>>,
    pub(crate) url: String,
    pub(crate) runtime: Handle,
}

impl Postgres {
    /// Connects and applies pending migrations. Needs a multi-threaded runtime.
    pub async fn open_and_migrate(url: &str, pool_size: usize) -> StoreResult<Self> {
        migrate::run_migrations(open_connection(url.to_owned()).await?).await?;
        Self::open_without_migrating(url, pool_size)
    }

    /// Creates the pools without applying migrations, for a read replica. Connects on first use.
    pub fn open_without_migrating(url: &str, pool_size: usize) -> StoreResult<Self> {
        tls::parse_url(url).map_err(to_invalid_url_error)?;
        let read_pool = ConnectionPool::new(url, pool_size, READ_POOL_TIMEOUT, LOOKUP_SETTINGS)?;
        let place_loader = BatchLoader::spawn_workers(&read_pool, pool_size.div_ceil(8), |(), connection, ids| {
            Box::pin(find_places(connection, ids))
        });
        Ok(Self {
            read_pool,
            write_pool: ConnectionPool::new(url, WRITE_POOL_SIZE, WRITE_POOL_TIMEOUT, LOOKUP_SETTINGS)?,
            search_pool: ConnectionPool::new(url, pool_size.div_ceil(2), READ_POOL_TIMEOUT, SEARCH_SETTINGS)?,
            guide_pool: ConnectionPool::new(url, pool_size.div_ceil(2), READ_POOL_TIMEOUT, LOOKUP_SETTINGS)?,
            place_loader,
            last_seq_receiver: OnceLock::new(),
            url: url.to_owned(),
            runtime: Handle::current(),
        })
    }
}

pub async fn open_connection(url: String) -> StoreResult<AsyncPgConnection> {
    let (mut config, tls) = tls::parse_url(&url).map_err(to_invalid_url_error)?;
    config.application_name("place").keepalives_idle(Duration::from_secs(10)).tcp_user_timeout(Duration::from_secs(20));
    let connecting = tokio::time::timeout(CONNECT_TIMEOUT, config.connect(tls)).await;
    let (client, connection) = connecting
        .map_err(|_| StoreError::Unavailable(format!("connecting timed out after {CONNECT_TIMEOUT:?}").into()))?
        .map_err(|error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            StoreError::Unavailable(cause.into())
        })?;
    AsyncPgConnection::try_from_client_and_connection(client, connection)
        .await
        .map_err(|error| StoreError::Unavailable(error.into()))
}

fn to_invalid_url_error(cause: place_ports::BoxError) -> StoreError {
    let detail = cause.source().map(|detail| format!(": {detail}")).unwrap_or_default();
    StoreError::Failed(format!("the database URL is not like postgres://user@host/name: {cause}{detail}").into())
}

#[derive(Clone)]
pub struct ConnectionPool(Pool<AsyncPgConnection>);

impl ConnectionPool {
    fn new(url: &str, size: usize, wait_timeout: Duration, settings: &'static str) -> StoreResult<Self> {
        let runtime = Handle::current();
        let mut config = ManagerConfig::default();
        config.recycling_method = RecyclingMethod::Fast;
        config.custom_setup = Box::new(move |url| {
            let url = url.to_owned();
            // Spawned on the main runtime, so that the connection outlives the HTTP worker that requested it.
            let connecting = runtime.spawn(async move {
                let mut connection = open_connection(url).await?;
                connection.batch_execute(COMMON_SETTINGS).await.map_err(to_store_error)?;
                connection.batch_execute(settings).await.map_err(to_store_error)?;
                Ok(connection)
            });
            let to_connection_error = |cause: String| ConnectionError::BadConnection(cause);
            Box::pin(async move {
                connecting.await.map_err(|error| to_connection_error(error.to_string()))?.map_err(|error| match error {
                    StoreError::Unavailable(cause) | StoreError::Failed(cause) => {
                        to_connection_error(cause.to_string())
                    }
                })
            })
        });
        let pool = Pool::builder(AsyncDieselConnectionManager::new_with_config(url, config));
        let pool =
            pool.max_size(size.max(1)).runtime(deadpool::Runtime::Tokio1).wait_timeout(Some(wait_timeout)).build();
        pool.map(Self).map_err(|error| StoreError::Failed(error.into()))
    }

    pub async fn get_connection(&self) -> StoreResult<Object<AsyncPgConnection>> {
        self.0.get().await.map_err(|error| StoreError::Unavailable(error.into()))
    }

    /// Begins a transaction. The idle timeout releases its locks if this process stops responding.
    pub async fn begin_transaction(&self) -> StoreResult<OpenTransaction> {
        self.begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2min'").await
    }

    pub async fn begin_snapshot(&self) -> StoreResult<OpenTransaction> {
        self.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
    }

    async fn begin_with(&self, statements: &str) -> StoreResult<OpenTransaction> {
        let mut transaction = OpenTransaction { connection: Some(self.get_connection().await?), is_open: true };
        transaction.execute_batch(statements).await?;
        Ok(transaction)
    }
}

pub struct OpenTransaction {
    /// `None` only during `drop`.
    connection: Option<Object<AsyncPgConnection>>,
    is_open: bool,
}

impl OpenTransaction {
    pub async fn execute_batch(&mut self, statements: &str) -> StoreResult<()> {
        (&**self).batch_execute(statements).await.map_err(to_store_error)
    }

    pub async fn commit(&mut self) -> StoreResult<()> {
        self.execute_batch("COMMIT").await?;
        self.is_open = false;
        Ok(())
    }
}

impl Deref for OpenTransaction {
    type Target = AsyncPgConnection;

    fn deref(&self) -> &AsyncPgConnection {
        self.connection.as_ref().expect("present until dropped")
    }
}

impl Drop for OpenTransaction {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take().filter(|_| self.is_open) else { return };
        let mut guard = DiscardOnDrop(Some(connection));
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move {
                if let Some(connection) = &mut guard.0
                    && connection.batch_execute("ROLLBACK").await.is_ok()
                {
                    guard.0.take();
                }
                drop(guard);
            });
        }
    }
}

/// Closes the connection on drop instead of returning it to its pool.
struct DiscardOnDrop(Option<Object<AsyncPgConnection>>);

impl Drop for DiscardOnDrop {
    fn drop(&mut self) {
        self.0.take().map(Object::take);
    }
}
