//! Builds the adapters and use cases from the settings.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use chrono::{DateTime, Utc};
use place_adapters_amqp::{EventPublisher, SaveBroker, Topology};
use place_adapters_pg::{GuideTables, Postgres};
use place_adapters_web::{
    DataPortal, Discord, Eureka, EurekaSettings, Ingest, IngestAddress, Kakao, SeoulRestaurants, TourDetail,
    TourismList,
};
use place_app::geocode::GeocodingService;
use place_app::queries::Replica;
use place_app::relay::Relay;
use place_app::sync::SyncService;
use place_guide::digest::DigestService;
use place_guide::live::{DetailCache, LiveDetailService, QuotaLimitedTourProvider, TourProvider};
use place_guide::members::{AccessTokens, MemberService};
use place_guide::reviews::ReviewService;
use place_guide::rooms::RoomService;
use place_guide::saves::{SaveService, SaveWorker};
use place_http::{Auth, Guide, Services};
use place_ports::{ClockProvider, OutboxRepository, SecretRepository, SourceProvider};

use crate::Settings;
use crate::sync_source::SyncSource;

const MIN_TOKEN_BYTES: usize = 8;
const MIN_SIGNING_KEY_BYTES: usize = 32;

pub struct SystemClock;

impl ClockProvider for SystemClock {
    fn get_time(&self) -> DateTime<Utc> {
        Utc::now()
    }
}

pub async fn open_database(settings: &Settings) -> anyhow::Result<Arc<Postgres>> {
    Ok(Arc::new(Postgres::open_and_migrate(settings.get_database_url()?, settings.database.connections).await?))
}

pub async fn build_services(
    settings: &Settings,
    database: &Arc<Postgres>,
    clock: Arc<dyn ClockProvider>,
    eureka: Option<Arc<Eureka>>,
) -> anyhow::Result<Services> {
    let ingest = settings.ingest.url.clone().map(IngestAddress::Fixed).or(eureka.clone().map(IngestAddress::InEureka));
    let replica = settings.database.replica_url.as_deref();
    let replica =
        replica.map(|url| Postgres::open_without_migrating(url, settings.database.connections)).transpose()?;
    Ok(Services {
        auth: Auth {
            mode: settings.auth.mode,
            token: get_operator_token(settings, database).await?,
            trusted_networks: settings.auth.trusted_networks.clone(),
            trusted_proxies: settings.auth.trusted_proxies.clone(),
            gateways: settings.auth.gateways.clone(),
        },
        requests_per_second: settings.http.requests_per_second,
        body_timeout: Duration::from_secs(settings.http.body_timeout_seconds.get().into()),
        store: database.clone(),
        places: database.clone(),
        search: database.clone(),
        replica: replica.map(Arc::new).map(|replica| Replica { places: replica.clone(), search: replica }),
        feeds: database.clone(),
        feed_hosts: settings.feeds.hosts.iter().map(|url| url.0.as_str().trim_end_matches('/').to_owned()).collect(),
        rate_limits: database.clone(),
        console_sessions: database.clone(),
        curation: database.clone(),
        outbox: database.clone(),
        relay: build_relay(settings, database).await?,
        geocoding: build_geocoding(settings),
        archive: ingest.map(|address| Arc::new(Ingest::new(address)) as _),
        discovery: eureka.map(|eureka| eureka as _),
        declared_sources: settings.sources.declared.clone(),
        all_rows: settings.sources.all_rows,
        guide: if settings.guide.enabled {
            Some(Arc::new(build_guide(settings, database, &clock).await?))
        } else {
            None
        },
        clock,
        shutdown_token: Default::default(),
    })
}

/// Returns `auth.token`, or else the generated token that all instances share through the database.
pub async fn get_operator_token(settings: &Settings, database: &Postgres) -> anyhow::Result<String> {
    let Some(token) = &settings.auth.token else { return Ok(database.get_or_create_secret("operator token").await?) };
    ensure!(!token.trim().is_empty(), "auth.token is blank; leave it out to have one generated");
    if token.len() < MIN_TOKEN_BYTES {
        tracing::warn!("auth.token is shorter than {MIN_TOKEN_BYTES} bytes and can be guessed");
    }
    Ok(token.trim().to_owned())
}

async fn build_relay(settings: &Settings, database: &Arc<Postgres>) -> anyhow::Result<Option<Arc<Relay>>> {
    let events = &settings.events;
    let Some(url) = &events.amqp_url else { return Ok(None) };
    let topology =
        Topology { exchange: events.exchange.clone(), queue: events.declare_queue.then(|| events.queue.clone()) };
    let publisher = Arc::new(EventPublisher::new(url, topology)?);
    // Registered before connecting, so that unpublished events are not pruned even if the broker is never reachable.
    database.register_relay().await?;
    let first_retry = Duration::from_millis(events.first_retry_millis.into());
    Ok(Some(Arc::new(Relay { outbox: database.clone(), publisher, initial_retry_delay: first_retry })))
}

fn build_geocoding(Settings { kakao, .. }: &Settings) -> Option<Arc<GeocodingService>> {
    let geocoder = Arc::new(Kakao::new(&kakao.url, kakao.key.as_deref()?));
    Some(Arc::new(GeocodingService {
        geocoder,
        request_timeout: Duration::from_secs(kakao.seconds_per_request.into()),
    }))
}

pub fn build_eureka(Settings { eureka, .. }: &Settings, listening_on: SocketAddr) -> Option<Arc<Eureka>> {
    let (url, heartbeat) = (eureka.url.clone()?, Duration::from_secs(eureka.heartbeat_seconds.max(1).into()));
    Some(Arc::new(Eureka::new(EurekaSettings {
        url,
        listen_address: listening_on,
        advertised_ip: eureka.advertised_ip,
        heartbeat_interval: heartbeat,
    })))
}

fn build_data_portal(Settings { tour, .. }: &Settings) -> Option<DataPortal> {
    Some(DataPortal::new(&tour.url, tour.key.as_deref()?))
}

/// Builds the syncer for `source`. Returns `None` if the source's API key is not set.
pub fn build_syncer(
    source: SyncSource,
    settings: &Settings,
    database: &Arc<Postgres>,
    clock: Arc<dyn ClockProvider>,
) -> Option<SyncService> {
    let Settings { seoul, tour, sources, .. } = settings;
    let api: Arc<dyn SourceProvider> = match source {
        SyncSource::SeoulRestaurants => {
            Arc::new(SeoulRestaurants::new(&seoul.url, seoul.key.as_deref()?, seoul.workers.clamp(1, 8)))
        }
        SyncSource::Gocamping => Arc::new(TourismList::from_gocamping(build_data_portal(settings)?, tour.daily_calls)),
        SyncSource::PetTour => {
            Arc::new(TourismList::from_pet_tour(build_data_portal(settings)?, tour.daily_calls, sources.all_rows))
        }
    };
    Some(SyncService { api, store: database.clone(), checkpoints: database.clone(), clock })
}

async fn build_guide(
    settings: &Settings,
    database: &Arc<Postgres>,
    clock: &Arc<dyn ClockProvider>,
) -> anyhow::Result<Guide> {
    let (guide, tables) = (&settings.guide, Arc::new(GuideTables::new(database)));
    let key = match &guide.signing_key {
        Some(key) => key.clone(),
        None => database.get_or_create_secret("member signing key").await?,
    };
    ensure!(
        key.len() >= MIN_SIGNING_KEY_BYTES,
        "guide.signing_key needs at least {MIN_SIGNING_KEY_BYTES} bytes; leave it out to have one generated"
    );
    let queue = settings.events.amqp_url.as_deref().map(|url| SaveBroker::new(url, &guide.save_queue)).transpose()?;
    let rooms = Arc::new(RoomService { store: tables.clone(), rate_limits: database.clone(), clock: clock.clone() });
    Ok(Guide {
        members: MemberService {
            store: tables.clone(),
            rate_limits: database.clone(),
            clock: clock.clone(),
            tokens: AccessTokens::new(&key)?,
        },
        restaurants: tables.clone(),
        reviews: ReviewService { store: tables.clone() },
        digest: Arc::new(DigestService {
            store: tables.clone(),
            restaurants: tables.clone(),
            webhooks: Arc::new(Discord::new(&guide.discord_url)),
            clock: clock.clone(),
            send_time: guide.digest_at.0,
        }),
        live: LiveDetailService {
            cache: DetailCache::new(build_tour_provider(settings, &tables, clock), clock.clone()),
            links: tables.clone(),
            store: tables,
            places: database.clone(),
        },
        saves: SaveService {
            rooms: rooms.clone(),
            places: database.clone(),
            queue: queue.map(|queue| Arc::new(queue) as _),
        },
        rooms,
    })
}

/// Builds the TourAPI provider. Without `tour.key` it makes no calls, so the quota limiter is omitted.
fn build_tour_provider(
    settings: &Settings,
    tables: &Arc<GuideTables>,
    clock: &Arc<dyn ClockProvider>,
) -> Arc<dyn TourProvider> {
    let api = Arc::new(TourDetail(build_data_portal(settings)));
    if settings.tour.key.is_none() {
        return api;
    }
    let daily_calls = settings.tour.daily_calls;
    Arc::new(QuotaLimitedTourProvider {
        api,
        store: tables.clone(),
        clock: clock.clone(),
        daily_call_limit: daily_calls,
    })
}

pub fn build_save_worker(settings: &Settings, database: &Postgres, clock: Arc<dyn ClockProvider>) -> SaveWorker {
    SaveWorker::new(
        Arc::new(GuideTables::new(database)),
        clock,
        Duration::from_millis(settings.guide.save_retry_millis.into()),
    )
}
