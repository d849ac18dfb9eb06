//! The registry's ports: traits for storage and external services, with batch operations shaped by the use cases.
//!
//! Each port has one file: a `…Repository` stores data, and a `…Provider` calls something outside the service.

mod adoption;
mod editions;
mod error;
mod events;
mod models;
mod overview;
mod page;
mod provider;
mod repository;
mod upgrade;

pub use adoption::{
    ReferenceData, ReferenceDetachment, ReferenceLink, ReferencePendingState, ReferencePendingValue, ReferencePlace,
};
pub use editions::{Edition, EditionRow, Extent};
pub use error::{BoxError, BrokerError, StoreError, StoreResult, UpstreamError};
pub use events::{AGGREGATE_TYPE, EVENT_TYPE, Event, MAX_PUBLISH_ATTEMPTS, RetryEvent};
pub use models::{
    AuditInfo, Change, ChangeKind, ComponentId, PendingValue, RecordAssignment, RecordSummary, RetiredId,
    StoredDecision, StoredPlace, StoredRecord, StoredReviewPair, compute_fingerprint, serialize_record,
};
pub use overview::{ImportReport, LastLoad, LoadSummary, PlaceCount};
pub use page::{Page, PageRequest};
pub use provider::clock::ClockProvider;
pub use provider::dead_letter::DeadLetterProvider;
pub use provider::discovery::DiscoveryProvider;
pub use provider::document::{Document, DocumentProvider};
pub use provider::event_broker::{EventBrokerProvider, PublishOutcome};
pub use provider::feed::{FeedProvider, FeedReadError, RemoteFeedPage};
pub use provider::geocoding::GeocodingProvider;
pub use provider::source::{ApiError, ROWS_PER_PAGE, RowDetails, SourceApiConfig, SourcePage, SourceProvider};
pub use repository::console_session::ConsoleSessionRepository;
pub use repository::curation::{CurationRepository, History, ReviewPairFilter};
pub use repository::export::{ExportRepository, Snapshot, StoredLink};
pub use repository::feed::{
    Checkpoint, FeedBatch, FeedContent, FeedEntry, FeedRepository, HighWaterMarks, InvalidCheckpoint, SequenceRange,
};
pub use repository::job_checkpoint::JobCheckpointRepository;
pub use repository::lease::LeaseRepository;
pub use repository::outbox::{Backlog, OutboxBatch, OutboxRepository};
pub use repository::place::{PlaceLookup, PlaceRepository};
pub use repository::place_search::{Bounds, PlaceFilter, PlaceSearchRepository, Point, SearchCursor, Tile};
pub use repository::rate_limit::{ATTEMPT_WINDOW, AttemptLimit, RateLimitRepository};
pub use repository::registry::{
    ChangeLogHead, ChangeSet, ComponentRows, DerivedState, RecordWrite, RegistryRepository, RegistryVersion,
    Transaction, TransactionMode,
};
pub use repository::secret::SecretRepository;
pub use upgrade::{RulesVersion, UpgradeFinding};
