//! The curators' console: pages rendered on the server, over the same use cases as the admin API.

mod assets;
mod context;
mod decisions;
mod edit_form;
mod extractors;
mod find;
mod formatting;
mod import;
mod import_files;
mod import_reader;
mod labels;
mod language;
mod map;
mod map_settings;
mod middleware;
mod navigation;
mod notice;
mod overview;
mod page;
mod pair;
mod pair_side;
mod pending;
mod place;
mod place_card;
mod reasons;
mod review;
mod session;

use actix_web::middleware::from_fn;
use actix_web::web::{self, Data, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use place_http::{ApiError, ApiResult, ConsoleProvider, Services};

use crate::map::TileCache;
pub use crate::map_settings::MapSettings;

rust_i18n::i18n!("locales");

/// The console's routes and the state that all workers share. Pass it to [`place_http::create_server`].
pub struct Console {
    map_settings: Data<MapSettings>,
    tile_cache: Data<TileCache>,
}

impl Console {
    /// Returns a console whose maps use the script, style and base map of `map_settings`.
    pub fn new(map_settings: MapSettings) -> Self {
        Self { map_settings: Data::new(map_settings), tile_cache: Data::new(TileCache::default()) }
    }
}

impl ConsoleProvider for Console {
    fn get_path_prefix(&self) -> &'static str {
        "/console"
    }

    fn register_routes(&self, config: &mut ServiceConfig) {
        let pages = web::scope("")
            .service((
                assets::get_asset,
                session::create_session,
                session::delete_session,
                session::get_session,
                map::get_tile,
            ))
            .service((
                overview::get_overview_page,
                overview::get_source_page,
                overview::retry_event,
                find::get_find_page,
            ))
            .service((place::get_place_page, place::update_place, pair::get_compare_page))
            .service((
                decisions::unlock_field,
                decisions::detach_record,
                decisions::merge_places,
                decisions::undo_decision,
            ))
            .service((
                review::get_review_page,
                review::decide_review_pair,
                pending::get_pending_page,
                pending::resolve_pending_values,
            ))
            .service((import::get_import_page, import::upload_files))
            .default_service(web::to(|| async { ApiResult::<HttpResponse>::Err(ApiError::ResourceNotFound) }));
        config.app_data(self.map_settings.clone()).app_data(self.tile_cache.clone());
        config.service(pages.wrap(from_fn(middleware::handle_request)));
    }

    fn has_session_cookie(&self, request: &HttpRequest, services: &Services) -> bool {
        session::has_session_cookie(request, services)
    }
}
