//! The registry's routes, in one scope per audience.

mod actuator;
mod admin_view;
mod bulk;
mod curation;
pub mod dead_letters;
mod edit;
pub mod feeds;
mod internal;
pub mod outbox;
mod places;
mod queues;
mod search;

use utoipa_actix_web::service_config::ServiceConfig;

use crate::auth::AccessPolicy;
use crate::router::Router;
use crate::{Services, guide};

pub fn mount_scopes(router: &mut Router<'_, '_>, services: &Services) {
    router.mount_scope("/api/v1/places", AccessPolicy::Public, |scope| {
        scope.service(places::get_place).service(places::list_documents).service(search::search_places);
    });
    router.mount_scope("/api/v1/admin", AccessPolicy::Admin, |scope| {
        register_admin_routes(scope);
        if services.guide.is_some() {
            guide::register_admin_routes(scope);
        }
    });
    router.mount_scope("/internal", AccessPolicy::Internal, |scope| {
        scope.service(internal::list_place_summaries).service(internal::list_index_entries);
        scope.service(bulk::ingest_records);
    });
    router.mount_scope("/v1", AccessPolicy::Internal, |scope| {
        scope.service(feeds::get_feed_page);
    });
    router.mount_scope("/actuator/health", AccessPolicy::Open, |scope| {
        scope.service(actuator::get_health).service(actuator::get_liveness).service(actuator::get_readiness);
    });
    router.mount_scope("/actuator/info", AccessPolicy::Open, |scope| {
        scope.service(actuator::get_info);
    });
    router.mount_scope("/actuator", AccessPolicy::Internal, |scope| {
        scope.service(actuator::get_metrics);
    });
}

fn register_admin_routes(scope: &mut ServiceConfig) {
    // Routes with a literal segment must be registered before those with `{placeId}` in the same position.
    scope.service(queues::list_pending_values);
    scope.service(queues::approve_pending_value).service(queues::reject_pending_value);
    scope.service(queues::list_review_pairs).service(queues::decide_pair_same).service(queues::decide_pair_different);
    scope.service(outbox::list_stuck_events).service(outbox::retry_event).service(curation::undo_decision);
    scope.service(admin_view::get_place_details).service(edit::update_place);
    scope.service(curation::detach_record).service(curation::unlock_field);
    scope.service(curation::merge_places).service(curation::approve_all_pending_values);
    scope.service(dead_letters::list_dead_events).service(dead_letters::replay_dead_events);
}
