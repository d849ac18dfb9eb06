//! One running service: the HTTP API, the console and the background tasks.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use place_adapters_pg::Postgres;
use place_adapters_web::Eureka;
use place_app::jobs::{CLEANUP_INTERVAL, run_cleanup_job, run_geocoding_job, run_sync_job, run_upgrade_job};
use place_app::schedule::run_periodically;
use place_app::switch_over::wait_until_live;
use place_app::upgrade::upgrade_decisions;
use place_console::Console;
use place_http::{Server, Services};
use place_ports::ClockProvider;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::sync_source::SyncSource;
use crate::{Settings, wiring};

const DAY: Duration = Duration::from_secs(86_400);
/// Equal to the shutdown timeout of in-flight requests, with which it runs concurrently.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Instance {
    pub address: SocketAddr,
    server: Server,
    /// Aborted at shutdown. Another instance repeats their unfinished work.
    background_tasks: JoinSet<()>,
    /// Awaited at shutdown, because their claimed work is never retried. They end after `shutdown_token` is cancelled.
    draining_tasks: JoinSet<()>,
    eureka: Option<Arc<Eureka>>,
    shutdown_token: CancellationToken,
}

impl Instance {
    /// Migrates the database, binds the socket and starts the background work.
    pub async fn start_instance(settings: &Settings, clock: Arc<dyn ClockProvider>) -> anyhow::Result<Self> {
        let database = wiring::open_database(settings).await?;
        upgrade_decisions(&*database).await?;
        let listen = settings.http.listen;
        let listener = TcpListener::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
        let address = listener.local_addr()?;
        let eureka = wiring::build_eureka(settings, address);
        let services = wiring::build_services(settings, &database, clock, eureka.clone()).await?;

        let mut background_tasks = JoinSet::new();
        start_registry_jobs(&mut background_tasks, settings, &database, &services)?;
        start_guide_jobs(&mut background_tasks, settings, &database, &services);
        let mut draining_tasks = JoinSet::new();
        if let Some(guide) = &services.guide {
            draining_tasks.spawn(guide.digest.clone().run_scheduler(services.shutdown_token.clone().cancelled_owned()));
        }
        if let Some(eureka) = eureka.clone() {
            background_tasks.spawn(async move {
                wait_until_live(&*database).await;
                eureka.maintain_registration().await;
            });
        }
        let shutdown_token = services.shutdown_token.clone();
        let console = Arc::new(Console::new(settings.console.clone()));
        Ok(Self {
            address,
            server: place_http::create_server(listener, services, console)?,
            background_tasks,
            draining_tasks,
            eureka,
            shutdown_token,
        })
    }

    /// Runs until `stop` completes or a task fails, then finishes the in-flight requests and digests.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let (handle, mut server) = (self.server.handle(), tokio::spawn(self.server));
        tracing::info!(address = %self.address, "listening");
        let outcome = tokio::select! {
            () = stop => Ok(()),
            ended = &mut server => Err(anyhow!("the server stopped: {ended:?}")),
            ended = self.background_tasks.join_next() => Err(anyhow!("a background task stopped: {ended:?}")),
            Some(ended) = self.draining_tasks.join_next() => Err(anyhow!("a background task stopped: {ended:?}")),
        };
        tracing::info!("finishing the requests in flight");
        self.background_tasks.shutdown().await;
        if let Some(eureka) = self.eureka {
            eureka.deregister_instance().await;
        }
        self.shutdown_token.cancel();
        let mut draining_tasks = self.draining_tasks;
        let drain = async move { while draining_tasks.join_next().await.is_some() {} };
        let ((), drained) = tokio::join!(handle.stop(true), tokio::time::timeout(DRAIN_TIMEOUT, drain));
        outcome.and(drained.context("claimed digests were still unsent at the shutdown timeout"))
    }
}

fn start_registry_jobs(
    jobs: &mut JoinSet<()>,
    settings: &Settings,
    database: &Arc<Postgres>,
    services: &Services,
) -> anyhow::Result<()> {
    let store = database.clone();
    jobs.spawn(async move {
        run_upgrade_job(&*store).await;
        // A background task that ends stops the instance.
        std::future::pending().await
    });
    let (store, retention) = (database.clone(), DAY * settings.events.retention_days.into());
    jobs.spawn(async move { run_cleanup_job(&*store, retention).await });
    if let Some(geocoding) = services.geocoding.clone() {
        let (store, period) = (database.clone(), Duration::from_secs(settings.kakao.retry_seconds.max(1).into()));
        jobs.spawn(async move { run_geocoding_job(&*store, &*store, &geocoding, period).await });
    }
    if let Some(relay) = services.relay.clone() {
        jobs.spawn(async move { relay.run_forever().await });
    }
    for source in settings.sync.sources.iter().copied() {
        match wiring::build_syncer(source, settings, database, services.clock.clone()) {
            Some(syncer) => {
                let (leases, time) = (database.clone(), settings.sync.at.0);
                jobs.spawn(async move { run_sync_job(&*leases, syncer, time).await });
            }
            // This source is in `sync.sources` by default, and is enabled by setting `seoul.key`.
            None if source == SyncSource::SeoulRestaurants => {}
            None => bail!("sync.sources needs tour.key, which is not set"),
        }
    }
    Ok(())
}

fn start_guide_jobs(jobs: &mut JoinSet<()>, settings: &Settings, database: &Arc<Postgres>, services: &Services) {
    let Some(guide) = services.guide.clone() else { return };
    if let Some(queue) = guide.saves.queue.clone() {
        let worker = wiring::build_save_worker(settings, database, services.clock.clone());
        jobs.spawn(async move { worker.run_consumer(&*queue).await });
    }
    let leases = database.clone();
    jobs.spawn(async move {
        let members = &guide.members;
        run_periodically(&*leases, CLEANUP_INTERVAL, "tidy guide", || {
            members.store.delete_expired_guide_rows(members.clock.get_time())
        })
        .await;
    });
}
