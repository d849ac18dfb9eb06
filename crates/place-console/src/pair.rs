//! The comparison of two sides with the result of merging them, for the review queue and the merge confirmation.

use actix_web::get;
use actix_web::web::{Path, ReqData};
use askama::Template;
use place_app::curate::preview_merge;
use place_domain::{BusinessStatus, Code, LinkReason, Place, PlaceField, PlaceId, Record, RecordKey, place_matcher};
use place_http::input::{self, Query};
use place_http::{ApiError, ApiResult};
use place_ports::StoredPlace;

use crate::context::PageContext;
use crate::extractors::{FromQuery, QueryParameters};
use crate::formatting::format_updated_at;
use crate::language::Language;
use crate::map::{Map, Marker};
use crate::navigation::build_place_path;
use crate::notice::Notice;
use crate::page::Section;
use crate::pair_side::PairSide;
use crate::place::load_place_details;

/// Any other field is shown only if it is locked, or if the merge replaces its value.
const COMPARED_FIELDS: [PlaceField; 6] = [
    PlaceField::AddressRoad,
    PlaceField::AddressJibun,
    PlaceField::Tel,
    PlaceField::PlaceType,
    PlaceField::Status,
    PlaceField::Homepage,
];
const MAX_OTHER_RECORDS: usize = 3;

#[derive(Template)]
#[template(path = "pair.html")]
pub struct PairComparison<'a> {
    context: &'a PageContext,
    /// The latest `updatedAt` of the sides' places.
    pub(crate) expected_updated_at: String,
    reason: String,
    /// The match score as a percentage, if the reason has one.
    score: Option<String>,
    sides: [Side; 2],
    /// `A` or `B`: the side whose id stays live.
    surviving_letter: char,
    merged_name: MergedCell,
    closes_open_place: bool,
    rows: Vec<Row>,
    map: Map<'a>,
}

struct Side {
    /// The key of the side's first record. The review script detects pairs that share a side by it.
    first_key: String,
    /// The path of the place page, or `None` if the side has no place.
    path: Option<String>,
    name: Cell,
    source: String,
    /// The compared record's own name, to which the reason refers.
    record_name: String,
    /// The record's licence and closure dates, or its source timestamp.
    dates: String,
    /// The place's other records, which a merge also includes.
    other_records: String,
}

struct Row {
    field: PlaceField,
    label: String,
    is_equal: bool,
    cells: [Cell; 2],
    merged: MergedCell,
}

struct Cell {
    segments: Vec<DiffSegment>,
    is_locked: bool,
}

struct MergedCell {
    text: String,
    /// The merge replaces a non-empty value of the place whose id stays live.
    is_changed: bool,
}

/// A text segment, and whether it is absent from the other side.
type DiffSegment = (String, bool);

fn diff_texts([a, b]: [&str; 2]) -> [Vec<DiffSegment>; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    for chunk in dissimilar::diff(a, b) {
        let is_highlighted = |text: &str| !a.is_empty() && !b.is_empty() && !text.trim().is_empty();
        match chunk {
            dissimilar::Chunk::Equal(text) => sides.iter_mut().for_each(|side| side.push((text.to_owned(), false))),
            dissimilar::Chunk::Delete(text) => sides[0].push((text.to_owned(), is_highlighted(text))),
            dissimilar::Chunk::Insert(text) => sides[1].push((text.to_owned(), is_highlighted(text))),
        }
    }
    sides
}

/// Builds the row for `field`. `surviving_index` is the index in `sides` of the place whose id `merged` has.
fn build_row(
    language: Language,
    field: PlaceField,
    sides: [&PairSide; 2],
    merged: &Place,
    surviving_index: usize,
) -> Row {
    let texts = sides.map(|side| side.format_field(language, field));
    let [a, b] = texts.each_ref().map(String::as_str);
    let [segments_a, segments_b] = match field {
        PlaceField::Name | PlaceField::AddressRoad | PlaceField::AddressJibun | PlaceField::Homepage => {
            diff_texts([a, b])
        }
        _ => [a, b].map(|text| vec![(text.to_owned(), a != b && !a.is_empty() && !b.is_empty())]),
    };
    let cells = [(segments_a, sides[0]), (segments_b, sides[1])]
        .map(|(segments, side)| Cell { segments, is_locked: side.locked_fields.contains(&field) });
    let text = language.format_value(&merged.get_field(field));
    let is_changed = !texts[surviving_index].is_empty() && texts[surviving_index] != text;
    Row {
        field,
        label: language.get_field_label(field),
        is_equal: a == b,
        cells,
        merged: MergedCell { text, is_changed },
    }
}

impl Row {
    fn is_relevant(&self) -> bool {
        let has_value = self.cells.iter().flat_map(|cell| &cell.segments).any(|(text, _)| !text.is_empty());
        let has_lock = self.cells.iter().any(|cell| cell.is_locked);
        self.merged.is_changed || (has_value && (has_lock || COMPARED_FIELDS.contains(&self.field)))
    }
}

impl<'a> PairComparison<'a> {
    /// Builds the comparison. `merged` is the preview of merging `sides`. `keys` names the records that
    /// `reason` compares; the default is each side's first record. Returns `None` if one of those records is no longer
    /// in its side.
    pub fn new(
        context: &'a PageContext,
        sides: [&PairSide; 2],
        merged: &StoredPlace,
        keys: Option<&[RecordKey; 2]>,
        reason: Option<&LinkReason>,
    ) -> Option<Self> {
        let language = context.language;
        let [a, b] = [0, 1].map(|side| sides[side].find_record(keys.map(|keys| &keys[side])));
        let records = [a?, b?];
        let surviving_index = usize::from(Some(merged.id) == sides[1].place_id);
        let build_field_row = |field: PlaceField| build_row(language, field, sides, &merged.place, surviving_index);

        let Row { cells: [name_a, name_b], merged: merged_name, .. } = build_field_row(PlaceField::Name);
        let side_views = [(0_usize, name_a), (1, name_b)].map(|(side, name)| Side {
            first_key: sides[side].find_record(None).unwrap_or(records[side]).key.to_string(),
            path: sides[side].place_id.map(build_place_path),
            name,
            source: records[side].key.source.to_string(),
            record_name: records[side].name.to_owned(),
            dates: format_dates(context, records[side]),
            other_records: format_other_records(sides[side], records[side]),
        });
        let other_fields = PlaceField::ALL
            .iter()
            .copied()
            .filter(|field| *field != PlaceField::Name && !COMPARED_FIELDS.contains(field));
        let markers =
            [(sides[0], "A", "a"), (sides[1], "B", "b")].into_iter().filter_map(|(side, label, css_class)| {
                Some(Marker { position: side.get_position()?, label: label.to_owned(), css_class, link: None })
            });
        let has_open_place = sides.iter().any(|side| side.is_open_place());
        let score =
            reason.and_then(LinkReason::get_evidence).map(|evidence| format!("{:.1}%", evidence.get_score() * 100.0));
        let reason = match reason {
            Some(reason) => language.format_link_reason(reason),
            None => language.format_evidence(&place_matcher::compare(records[0], records[1])),
        };
        Some(Self {
            context,
            expected_updated_at: format_updated_at(sides[0].updated_at.max(sides[1].updated_at)?),
            reason,
            score,
            sides: side_views,
            surviving_letter: ['A', 'B'][surviving_index],
            merged_name,
            closes_open_place: has_open_place && merged.place.status == BusinessStatus::Closed,
            rows: COMPARED_FIELDS
                .into_iter()
                .chain(other_fields)
                .map(build_field_row)
                .filter(Row::is_relevant)
                .collect(),
            map: Map::new(context, markers.collect()),
        })
    }
}

fn format_dates(context: &PageContext, record: &Record) -> String {
    let dates = [
        (context.translate_text("pair.licensed"), record.permitted_on),
        (context.translate_text("pair.closed"), record.closed_on),
        (context.translate_text("pair.as_of"), record.get_source_timestamp().map(|timestamp| timestamp.date())),
    ];
    dates.iter().filter_map(|(label, date)| Some(format!("{label} {}", (*date)?))).collect::<Vec<_>>().join(" · ")
}

fn format_other_records(side: &PairSide, compared: &Record) -> String {
    let others = side.records.iter().filter(|record| record.key != compared.key);
    let mut labels: Vec<String> = others.map(|record| format!("{} ({})", record.name, record.key.source)).collect();
    if let Some(omitted_count) = labels.len().checked_sub(MAX_OTHER_RECORDS).filter(|omitted_count| *omitted_count > 0)
    {
        labels.splice(MAX_OTHER_RECORDS.., [format!("+{omitted_count}")]);
    }
    labels.join(", ")
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage<'a> {
    context: &'a PageContext,
    pair: PairComparison<'a>,
    path: String,
    other: PlaceId,
    expected_updated_at: String,
    other_updated_at: String,
}

/// The required parameter `with`.
pub struct OtherPlaceId(PlaceId);

impl FromQuery for OtherPlaceId {
    fn from_query(query: &Query<'_>) -> ApiResult<Self> {
        query.parse_optional("with")?.map(PlaceId).map(Self).ok_or_else(|| ApiError::missing_field("with"))
    }
}

#[get("/places/{placeId}/compare")]
pub async fn get_compare_page(
    place_id: Path<String>,
    QueryParameters(OtherPlaceId(other)): QueryParameters<OtherPlaceId>,
    notice: Option<Notice>,
    context: ReqData<PageContext>,
) -> ApiResult {
    let (own, other) = (
        load_place_details(&context, PlaceId(input::parse_parameter("placeId", &place_id)?)).await?,
        load_place_details(&context, other).await?,
    );
    if own.stored.id == other.stored.id {
        return Err(ApiError::PlaceAlreadyMerged);
    }
    let merged = preview_merge(&*context.services.store, [own.stored.id, other.stored.id]).await?;
    let sides = [&own, &other].map(PairSide::from_place);
    let pair = PairComparison::new(&context, sides.each_ref(), &merged, None, None).ok_or(ApiError::PlaceChanged)?;
    let other_updated_at = format_updated_at(other.stored.updated_at);
    let (path, expected_updated_at) = (build_place_path(own.stored.id), format_updated_at(own.stored.updated_at));
    context.render_page(
        notice,
        Section::Find,
        &context.translate_text("common.merge"),
        &ComparePage { context: &context, pair, path, other: other.stored.id, expected_updated_at, other_updated_at },
    )
}
