//! The search page, with one input for a name, an address or any id.

use actix_web::get;
use actix_web::web::ReqData;
use askama::Template;
use place_app::find::find_places;
use place_http::ApiResult;
use place_http::input::Query;
use place_ports::StoredPlace;

use crate::context::PageContext;
use crate::extractors::{FromQuery, QueryParameters};
use crate::map::{Map, Marker};
use crate::navigation::build_place_path;
use crate::notice::Notice;
use crate::page::Section;
use crate::place_card::PlaceCard;

const MAX_RESULTS: usize = 50;

#[derive(Template)]
#[template(path = "find.html")]
struct FindPage<'a> {
    context: &'a PageContext,
    text: &'a str,
    cards: Vec<PlaceCard>,
    has_more: bool,
    map: Map<'a>,
}

/// The parameter `q`, which is empty if absent.
pub struct SearchText(String);

impl FromQuery for SearchText {
    fn from_query(query: &Query<'_>) -> ApiResult<Self> {
        Ok(Self(query.parse_search_text("q")?.unwrap_or_default()))
    }
}

#[get("/find")]
pub async fn get_find_page(
    QueryParameters(SearchText(text)): QueryParameters<SearchText>,
    notice: Option<Notice>,
    context: ReqData<PageContext>,
) -> ApiResult {
    let services = &context.services;
    let mut results =
        find_places(&*services.places, &*services.search, &*services.curation, &text, MAX_RESULTS + 1).await?;
    let has_more = results.len() > MAX_RESULTS;
    results.truncate(MAX_RESULTS);
    let marker = |(number, stored): (u32, &StoredPlace)| Marker {
        position: stored.place.position,
        label: number.to_string(),
        css_class: "a",
        link: Some(build_place_path(stored.id)),
    };
    let map = Map::new(&context, (1..).zip(&results).map(marker).collect());
    let cards = results.iter().map(|stored| PlaceCard::new(stored, context.language)).collect();
    context.render_page(
        notice,
        Section::Find,
        &context.translate_text("common.find"),
        &FindPage { context: &context, text: &text, cards, has_more, map },
    )
}
