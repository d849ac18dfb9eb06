//! The bulk endpoint, which ingests records over HTTP.

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, post};
use place_app::ingest::{ItemOutcome, ingest_request};
use place_domain::rows::{ParsedRow, SourceRow};
use place_domain::{Record, RecordKey, Source};
use place_formats::{BulkItem, Violation, limits, parse_bulk_item};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::envelope::{Envelope, build_success_response};
use crate::error::{ApiError, ApiResult, FieldError};
use crate::{Services, input};

const OUTDATED_WARNING: &str = "the stored record is newer or withdrawn, so it stays as it is; send a later modifiedAt";
const MAX_ITEMS: usize = 1000;
const MAX_BODY_BYTES: usize = 32 << 20;

/// Bounds the memory of request bodies. A request without a permit waits with its body unread, and counts as an
/// in-flight write.
static BODY_PERMITS: Semaphore = Semaphore::const_new(8);

#[derive(ToSchema)]
struct BulkRequest<'a> {
    #[schema(min_items = 1, max_items = 1000)]
    #[schema(value_type = Vec<BulkItem>)]
    items: Vec<&'a RawValue>,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BulkResult<'a> {
    created: usize,
    merged: usize,
    skipped: usize,
    /// New values that wait for a curator.
    pending: usize,
    /// Always 0: pending values commit with their records.
    pending_failed: usize,
    links: Vec<BulkLink<'a>>,
    skips: Vec<BulkSkip<'a>>,
    /// Unknown keys, unreadable values, and items that are older than their stored records.
    warnings: Vec<BulkWarning<'a>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BulkWarning<'a> {
    source: &'a str,
    source_id: &'a str,
    message: &'a str,
}

/// The data of one request item that the response reports.
struct SubmittedItem {
    key: RecordKey,
    /// Set if the item is invalid, and therefore not stored.
    validation_error: Option<String>,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BulkLink<'a> {
    source: &'a str,
    source_id: &'a str,
    place_id: Uuid,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BulkSkip<'a> {
    source: &'a str,
    source_id: &'a str,
    /// `UNLOCATED`, `GEOCODER_UNAVAILABLE`, `CLOSED` and `REPEATED` items are stored. An `INVALID` one is not.
    reason: &'static str,
    detail: Option<&'a str>,
}

/// Load records
///
/// Runs in one transaction. Idempotent: sending the same items again changes nothing.
#[utoipa::path(
    operation_id = "bulk",
    tag = "internal",
    security(("token" = [])),
    request_body = BulkRequest,
    responses((status = 200, body = Envelope<BulkResult>))
)]
#[post("/places/bulk")]
pub async fn ingest_records(
    request: HttpRequest,
    payload: Payload,
    services: Data<Services>,
    runtime: Data<Handle>,
) -> ApiResult {
    let _permit = BODY_PERMITS.acquire().await;
    let body = input::read_body(&request, payload, MAX_BODY_BYTES).await?;
    // Runs on the main runtime, so that matching does not block this worker's read requests.
    let ingest_task = runtime.spawn(async move {
        let (mut valid_records, mut submitted_items) = (Vec::new(), Vec::new());
        for SourceRow { content, layout_fields, warnings, .. } in parse_bulk_request(&body, &services.declared_sources)?
        {
            let Some(key) = content.get_key().cloned() else { continue };
            let validation_error = match content {
                ParsedRow::Accepted(record) => {
                    limits::check_record(&record).map(|()| valid_records.push((record, layout_fields))).err()
                }
                ParsedRow::Rejected(rejection) => Some(rejection.cause),
                ParsedRow::OutOfScope(_) => continue,
            };
            submitted_items.push(SubmittedItem { key, validation_error, warnings });
        }
        ApiResult::Ok((
            ingest_request(&*services.store, services.geocoding.as_deref(), valid_records).await,
            submitted_items,
        ))
    });
    let (ingest_result, submitted_items) =
        ingest_task.await.map_err(|error| ApiError::InternalError.log_cause(error))??;
    let ingest_result = ingest_result?;
    let mut result = BulkResult { pending: ingest_result.new_pending_count, ..BulkResult::default() };
    let mut outcomes = ingest_result.item_outcomes.into_iter();
    for SubmittedItem { key, validation_error, warnings } in &submitted_items {
        result.add_outcome(
            key,
            if validation_error.is_none() { outcomes.next() } else { None },
            validation_error.as_deref(),
        );
        let outdated = ingest_result.outdated_keys.contains(key).then_some(OUTDATED_WARNING);
        let (source, source_id) = (key.source.get_name(), key.id.as_str());
        let messages = warnings.iter().map(String::as_str).chain(outdated);
        result.warnings.extend(messages.map(|message| BulkWarning { source, source_id, message }));
    }
    Ok(build_success_response(result))
}

impl<'a> BulkResult<'a> {
    fn add_outcome(&mut self, key: &'a RecordKey, outcome: Option<ItemOutcome>, detail: Option<&'a str>) {
        let (source, source_id) = (key.source.get_name(), key.id.as_str());
        let reason = match outcome {
            Some(outcome @ (ItemOutcome::Created(id) | ItemOutcome::Merged(id))) => {
                *(if outcome == ItemOutcome::Created(id) { &mut self.created } else { &mut self.merged }) += 1;
                return self.links.push(BulkLink { source, source_id, place_id: id.0 });
            }
            Some(ItemOutcome::Unlocated) => "UNLOCATED",
            Some(ItemOutcome::GeocoderUnavailable) => "GEOCODER_UNAVAILABLE",
            Some(ItemOutcome::Closed) => "CLOSED",
            Some(ItemOutcome::Duplicate) => "REPEATED",
            None => "INVALID",
        };
        self.skipped += 1;
        self.skips.push(BulkSkip { source, source_id, reason, detail });
    }
}

/// Parses the items of `body`. One violation fails the whole request.
fn parse_bulk_request(body: &[u8], declared_sources: &[Source]) -> ApiResult<Vec<SourceRow<Record>>> {
    let BulkRequest { items } = input::parse_json(body)?;
    match items.len() {
        0 => return Err(ApiError::invalid_field("items", "items 는 비어 있을 수 없습니다.")),
        1..=MAX_ITEMS => {}
        _ => return Err(ApiError::invalid_field("items", "한 번에 1000건까지 보낼 수 있습니다.")),
    }
    let (mut records, mut field_errors) = (Vec::with_capacity(items.len()), Vec::new());
    for (index, item) in items.into_iter().enumerate() {
        for violation in
            parse_bulk_item(item.get(), declared_sources).map(|record| records.push(record)).err().into_iter().flatten()
        {
            let cause = violation.to_string();
            let (field, message) = match violation {
                Violation::MissingSource => (".source", "source 는 필수입니다."),
                Violation::MissingId => (".sourceId", "sourceId 는 필수입니다."),
                Violation::IdTooLong => (".sourceId", "sourceId 는 200자를 넘을 수 없습니다."),
                Violation::MissingName => (".name", "name 은 필수입니다."),
                Violation::UnknownSource(_) => (".source", &*cause),
                Violation::InvalidTimestamp(_) => (".modifiedAt", &*cause),
                Violation::Malformed(_) => ("", &*cause),
            };
            field_errors.push(FieldError::new(format!("items[{index}]{field}"), message));
        }
    }
    if field_errors.is_empty() { Ok(records) } else { Err(ApiError::ValidationFailed(field_errors)) }
}

/// Keeps `MAX_ITEMS + 1` items and skips the rest, so that a body with millions of `{}` items needs no extra memory.
impl<'de> Deserialize<'de> for BulkRequest<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<'a>(Vec<&'a RawValue>);

        impl<'de> serde::de::Visitor<'de> for Items<'de> {
            type Value = Self;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a list of items")
            }

            fn visit_seq<A: serde::de::SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
                while self.0.len() <= MAX_ITEMS {
                    let Some(item) = list.next_element()? else { return Ok(self) };
                    self.0.push(item);
                }
                serde::de::IgnoredAny.visit_seq(list).map(|_| self)
            }
        }

        impl<'de: 'a, 'a> Deserialize<'de> for Items<'a> {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_seq(Items(Vec::new())).map(|items| Items(items.0))
            }
        }

        #[derive(Deserialize)]
        struct Body<'a> {
            #[serde(borrow)]
            items: Option<Items<'a>>,
        }

        Ok(Self { items: Body::deserialize(deserializer)?.items.map(|items| items.0).unwrap_or_default() })
    }
}
