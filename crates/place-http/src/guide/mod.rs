//! The routes of the guide features. Their wire formats differ from the registry's, and from each other.

mod accounts;
mod data_body;
mod error;
mod extractors;
mod paging;
mod pins;
mod pois;
mod restaurants;
mod reviews;
mod rooms;

use std::sync::Arc;

use place_guide::digest::DigestService;
use place_guide::live::LiveDetailService;
use place_guide::members::MemberService;
use place_guide::restaurants::RestaurantRepository;
use place_guide::reviews::ReviewService;
use place_guide::rooms::RoomService;
use place_guide::saves::SaveService;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::Services;
use crate::auth::{AccessPolicy, AuthMode};
use crate::router::Router;
pub use error::{GuideApiError, GuideProblem};

pub struct Guide {
    pub members: MemberService,
    pub restaurants: Arc<dyn RestaurantRepository>,
    pub reviews: ReviewService,
    pub digest: Arc<DigestService>,
    pub live: LiveDetailService,
    pub rooms: Arc<RoomService>,
    pub saves: SaveService,
}

/// Returns whether `path` is a route with the guide's error formats.
pub fn is_guide_path(path: &str) -> bool {
    !path.starts_with("/api/v1/admin/") && !path.starts_with("/api/v1/places") && path.starts_with("/api/")
}

/// Mounts the guide's scopes. If the guide is disabled they are empty, so that their paths return 404.
pub fn mount_scopes(router: &mut Router<'_, '_>, services: &Services) {
    // In gateway mode, the gateway handles sign-up and sign-in.
    let has_sign_in = services.auth.mode == AuthMode::Token;
    let mut mount_scope = |prefix: &str, policy: AccessPolicy, register_routes: &dyn Fn(&mut ServiceConfig)| {
        router.mount_scope(prefix, policy, |scope| {
            if services.guide.is_some() {
                register_routes(scope);
            }
        });
    };
    mount_scope("/api/user", AccessPolicy::RouteChecked, &|scope| {
        if has_sign_in {
            scope.service(accounts::create_account).service(accounts::check_username);
        }
        scope.service(accounts::get_profile).service(accounts::rename_member).service(accounts::delete_account);
        scope.service(accounts::subscribe_to_digest).service(accounts::unsubscribe_from_digest);
        scope.service(reviews::list_own_reviews);
    });
    mount_scope("/api/region", AccessPolicy::RouteChecked, &|scope| {
        scope.service(restaurants::list_regions);
    });
    mount_scope("/api/restaurant", AccessPolicy::RouteChecked, &|scope| {
        scope.service(restaurants::list_restaurants).service(restaurants::list_region_restaurants);
        scope.service(restaurants::list_popular_restaurants).service(restaurants::get_restaurant);
        scope.service(reviews::add_review).service(reviews::list_restaurant_reviews);
    });
    mount_scope("/api/review", AccessPolicy::RouteChecked, &|scope| {
        scope.service(reviews::edit_review).service(reviews::remove_review).service(reviews::list_all_reviews);
    });
    mount_scope("/api/v1/rooms", AccessPolicy::RouteChecked, &|scope| {
        scope.service(pins::save_places);
        scope.service(rooms::create_room).service(rooms::list_rooms).service(rooms::get_room).service(rooms::edit_room);
        scope.service(rooms::list_room_members).service(rooms::create_invitation).service(rooms::join_room);
        scope.service(rooms::transfer_ownership).service(rooms::leave_room);
    });
    mount_scope("/api/v1/pins", AccessPolicy::RouteChecked, &|scope| {
        scope.service(pins::list_pins).service(pins::get_pin).service(pins::delete_pin);
    });
    mount_scope("/api/v1/notifications", AccessPolicy::RouteChecked, &|scope| {
        scope.service(pins::list_notifications);
    });
    mount_scope("/api/v1/pois", AccessPolicy::Public, &|scope| {
        scope.service(pois::get_poi);
    });
    mount_scope("/api", AccessPolicy::Public, &|scope| {
        if has_sign_in {
            scope.service(accounts::create_session).service(accounts::refresh_access_token);
            scope.service(accounts::delete_session);
        }
    });
}

/// Adds the guide's routes to the administrators' `scope`.
pub fn register_admin_routes(scope: &mut ServiceConfig) {
    scope.service(pois::clear_poi_cache).service(pins::list_dead_saves).service(pins::replay_dead_saves);
}
