//! The place page, which shows a place's values beside those of its records.

use actix_web::web::{Path, ReqData};
use actix_web::{get, post};
use askama::Template;
use place_app::inspect::{self, FieldOrigin, LinkedRecord, PlaceDetails};
use place_domain::{Code, FieldValue, PlaceField, PlaceId, place_merger};
use place_http::input::{self, Query};
use place_http::{ApiError, ApiResult};
use place_ports::{History, PlaceFilter, Point};
use uuid::Uuid;

use crate::context::PageContext;
use crate::edit_form::{EditForm, save_edit};
use crate::extractors::Form;
use crate::formatting::{format_timestamp, format_updated_at};
use crate::language::Language;
use crate::map::{Map, Marker};
use crate::navigation::{build_place_path, redirect_with_notice};
use crate::notice::Notice;
use crate::page::Section;
use crate::pending::PendingTable;
use crate::place_card::PlaceCard;

/// Limits the record columns, so that the table stays readable for a place with many duplicate records.
const MAX_DISPLAYED_RECORDS: usize = 26;
const MAX_NEIGHBOURS: usize = 6;
const NEIGHBOURHOOD_METRES: f64 = 500.0;

#[derive(Template)]
#[template(path = "place.html")]
struct PlacePage<'a> {
    context: &'a PageContext,
    details: &'a PlaceDetails,
    card: PlaceCard,
    expected_updated_at: String,
    status_reason: String,
    columns: Vec<Column<'a>>,
    rows: Vec<Row>,
    map: Map<'a>,
    form: EditForm<'a>,
    pending: PendingTable<'a>,
    /// Merge candidates: each one's id, its name, and the reason that it is listed.
    candidates: Vec<(PlaceId, String, String)>,
    unlocated_candidates: Vec<UnlocatedCandidate>,
    history: Vec<HistoryEntry>,
}

/// A record without a position that forms a review pair with the place.
struct UnlocatedCandidate {
    name: String,
    /// The record's source, address and phone number.
    summary: String,
    reason: String,
}

struct Column<'a> {
    letter: char,
    linked: &'a LinkedRecord,
    reason: String,
    received_at: String,
}

struct Row {
    field: PlaceField,
    label: String,
    value: String,
    provenance: String,
    is_locked: bool,
    /// Each record's value and its CSS class: `wins`, `differs` or empty.
    cells: Vec<(String, &'static str)>,
}

struct HistoryEntry {
    timestamp: String,
    action_label: String,
    detail: String,
    author: Option<String>,
    undone_by: Option<String>,
    undoable_decision_id: Option<Uuid>,
}

pub async fn load_place_details(context: &PageContext, id: PlaceId) -> ApiResult<PlaceDetails> {
    inspect::get_place_details(&*context.services.store, id).await?.ok_or(ApiError::PlaceNotFound)
}

#[get("/places/{placeId}")]
pub async fn get_place_page(
    place_id: Path<String>,
    notice: Option<Notice>,
    context: ReqData<PageContext>,
) -> ApiResult {
    let details = load_place_details(&context, PlaceId(input::parse_parameter("placeId", &place_id)?)).await?;
    context.render_page(
        notice,
        Section::Find,
        &details.stored.place.name,
        &PlacePage::load_page(&context, &details, None).await?,
    )
}

#[post("/places/{placeId}")]
pub async fn update_place(place_id: Path<String>, form: Form) -> ApiResult {
    let (id, context) = (PlaceId(input::parse_parameter("placeId", &place_id)?), &form.context);
    let error = match save_edit(&form, id).await {
        Ok(decision) => return redirect_with_notice(&build_place_path(id), "edited", Some(decision)),
        Err(error) => error,
    };
    // Renders the current place, with the submitted values kept in the form.
    let details = load_place_details(context, id).await?;
    let notice = Notice { text: context.language.format_error(&error), is_error: true, undo: None };
    let content = PlacePage::load_page(context, &details, Some(&form.parse_fields())).await?;
    context.render_page_with_builder(
        error.create_response_builder(),
        Section::Find,
        &details.stored.place.name,
        Some(notice),
        &content,
    )
}

impl<'a> PlacePage<'a> {
    /// Loads the page's data. `submitted_fields` holds a rejected edit, with which the form is refilled.
    async fn load_page(
        context: &'a PageContext,
        details: &'a PlaceDetails,
        submitted_fields: Option<&Query<'_>>,
    ) -> ApiResult<Self> {
        let (language, merged_place) = (context.language, &details.stored.place);
        let column = |(letter, linked): (char, &'a LinkedRecord)| Column {
            letter,
            linked,
            reason: language.format_link(linked.link.as_ref()),
            received_at: format_timestamp(linked.received_at),
        };
        let columns: Vec<Column> = ('A'..).zip(&details.records).take(MAX_DISPLAYED_RECORDS).map(column).collect();
        let marker = |column: &Column| {
            Some(Marker {
                position: column.linked.record.get_effective_position()?,
                label: column.letter.into(),
                css_class: "a",
                link: None,
            })
        };
        let pin = Marker { position: merged_place.position, label: "★".to_owned(), css_class: "pin", link: None };
        Ok(Self {
            context,
            details,
            card: PlaceCard::new(&details.stored, language),
            expected_updated_at: format_updated_at(details.stored.updated_at),
            status_reason: language.format_status_reason(&merged_place.status_reason),
            rows: build_rows(language, details, &columns),
            map: Map::new(context, [pin].into_iter().chain(columns.iter().filter_map(marker)).collect()),
            columns,
            form: EditForm::new(context, &details.stored, submitted_fields),
            pending: PendingTable::new(
                context,
                details.pending_values.iter().map(|value| (value, None)),
                build_place_path(details.stored.id),
            ),
            candidates: find_merge_candidates(context, details).await?,
            unlocated_candidates: list_unlocated_candidates(language, details),
            history: build_history(language, details.read_history(&*context.services.curation).await?),
        })
    }
}

fn build_rows(language: Language, details: &PlaceDetails, columns: &[Column]) -> Vec<Row> {
    let merged_place = &details.stored.place;
    let single_record_place =
        |column: &Column| place_merger::merge_single_record(&column.linked.record, merged_place.position);
    let single_record_place: Vec<_> = columns.iter().map(single_record_place).collect();
    let row = |field: &PlaceField| {
        let provenance = details
            .field_origins
            .iter()
            .find(|(origin_field, _)| origin_field == field)
            .map(|(_, provenance)| provenance);
        let is_selected =
            |column: &Column| matches!(provenance, Some(FieldOrigin::Record(key)) if *key == column.linked.record.key);
        let value = language.format_value(&merged_place.get_field(*field));
        let cell = |(column, single_record_place): (&Column, &Option<place_domain::Place>)| {
            let record_value = match field {
                PlaceField::Position => column.linked.record.get_effective_position().map(FieldValue::Position),
                _ => single_record_place.as_ref().map(|single_record_place| single_record_place.get_field(*field)),
            };
            let text = record_value.map(|record_value| language.format_value(&record_value)).unwrap_or_default();
            let differs = if text.is_empty() || text == value { "" } else { "differs" };
            (text, if is_selected(column) { "wins" } else { differs })
        };
        let cells: Vec<_> = columns.iter().zip(&single_record_place).map(cell).collect();
        let is_locked = details.is_locked(*field);
        let provenance = match provenance {
            Some(FieldOrigin::Record(key)) => {
                let letter = columns.iter().find(|column| is_selected(column)).map_or('…', |column| column.letter);
                format!("{letter} · {}", key.source)
            }
            Some(FieldOrigin::Decision { author, at, .. }) => {
                format!("{} · {author} · {}", language.translate_text("common.locked"), format_timestamp(*at))
            }
            Some(FieldOrigin::LastKnown) => language.translate_text("place.last_known"),
            None => String::new(),
        };
        let has_content = is_locked || !value.is_empty() || cells.iter().any(|(text, _)| !text.is_empty());
        has_content.then(|| Row {
            field: *field,
            label: language.get_field_label(*field),
            value,
            provenance,
            is_locked,
            cells,
        })
    };
    PlaceField::ALL.iter().filter_map(row).collect()
}

/// Returns the places that form a review pair with this place, then the places within `NEIGHBOURHOOD_METRES`.
async fn find_merge_candidates(
    context: &PageContext,
    details: &PlaceDetails,
) -> ApiResult<Vec<(PlaceId, String, String)>> {
    let (place_id, at) = (details.stored.id, details.stored.place.position);
    let review_candidates = details.review_pairs.iter().filter_map(|review_pair| {
        let other = usize::from(review_pair.places[0] == Some(place_id));
        Some((
            review_pair.places[other]?,
            review_pair.names[other].clone(),
            context.language.format_link_reason(&review_pair.reason),
        ))
    });
    let mut candidates: Vec<_> = review_candidates.take(MAX_DISPLAYED_RECORDS).collect();
    let near = Point::new(at.lat(), at.lon());
    let filter = PlaceFilter { near, radius_metres: Some(NEIGHBOURHOOD_METRES), ..PlaceFilter::default() };
    for (cursor, stored) in context.services.search.search_places(&filter, None, MAX_NEIGHBOURS + 1).await? {
        if candidates.iter().all(|(id, ..)| *id != stored.id) {
            candidates.push((stored.id, stored.place.name, format!("{:.0} m", cursor.sort_key)));
        }
    }
    candidates.retain(|(id, ..)| *id != place_id);
    Ok(candidates)
}

fn list_unlocated_candidates(language: Language, details: &PlaceDetails) -> Vec<UnlocatedCandidate> {
    let candidates = details.review_pairs.iter().filter_map(|review_pair| {
        let (record, _) = details.find_unlocated_record(&review_pair.records[review_pair.find_unlocated_side()?])?;
        let address = record.address_road.as_deref().or(record.address_jibun.as_deref());
        let values = [Some(record.key.source.get_name()), address, record.tel.as_deref()];
        Some(UnlocatedCandidate {
            name: record.name.clone(),
            summary: values.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            reason: language.format_link_reason(&review_pair.reason),
        })
    });
    candidates.take(MAX_DISPLAYED_RECORDS).collect()
}

fn build_history(language: Language, History { decisions, changes }: History) -> Vec<HistoryEntry> {
    let decision_entries = decisions.into_iter().map(|stored| {
        let ((action_label, detail), made_at) =
            (language.describe_decision(&stored.decision.kind), stored.decision.created_at);
        let undoable_decision_id = stored.undone.is_none().then_some(stored.decision.id);
        let (author, undone_by) = (Some(stored.decision.author), stored.undone.map(|undone| undone.author));
        (
            made_at,
            HistoryEntry {
                timestamp: format_timestamp(made_at),
                action_label,
                detail,
                author,
                undone_by,
                undoable_decision_id,
            },
        )
    });
    let change_entries = changes.into_iter().map(|change| {
        let detail =
            change.successor.map_or_else(|| language.format_field_labels(change.fields), |_| change.place.to_string());
        let action_label = language.get_change_label(change.kind);
        (
            change.at,
            HistoryEntry {
                timestamp: format_timestamp(change.at),
                action_label,
                detail,
                author: None,
                undone_by: None,
                undoable_decision_id: None,
            },
        )
    });
    let mut entries: Vec<_> = change_entries.chain(decision_entries).collect();
    entries.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    entries.into_iter().map(|(_, entry)| entry).collect()
}
