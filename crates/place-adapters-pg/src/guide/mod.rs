//! Storage for the guide features.

mod functions;
mod members;
mod pins;
mod rankings;
mod restaurant_queries;
mod restaurants;
mod reviews;
mod rooms;
mod tour;

use async_trait::async_trait;
use place_domain::PlaceId;
use place_guide::live::TourLinkRepository;
use place_guide::members::MemberId;
use place_guide::restaurants::Restaurant;
use place_ports::StoreResult;

use crate::Postgres;
use crate::batch_loader::BatchLoader;
use crate::connect::ConnectionPool;

/// Implements the guide's storage ports.
pub struct GuideTables {
    guide_pool: ConnectionPool,
    search_pool: ConnectionPool,
    member_loader: BatchLoader<MemberId, ()>,
    ranking_loader: BatchLoader<rankings::Ranking, Vec<Restaurant>>,
    content_id_loader: BatchLoader<PlaceId, String>,
}

impl GuideTables {
    pub fn new(database: &Postgres) -> Self {
        let read_pool = &database.read_pool;
        Self {
            guide_pool: database.guide_pool.clone(),
            search_pool: database.search_pool.clone(),
            member_loader: BatchLoader::spawn_workers(read_pool, 1, |(), connection, ids| {
                Box::pin(members::find_existing_members(connection, ids))
            }),
            ranking_loader: BatchLoader::spawn_workers(
                read_pool,
                1,
                |cache: &mut rankings::RankingCache, connection, requested| {
                    Box::pin(cache.get_rankings(connection, requested))
                },
            ),
            content_id_loader: BatchLoader::spawn_workers(read_pool, 1, |(), connection, ids| {
                Box::pin(tour::find_content_ids(connection, ids))
            }),
        }
    }
}

#[async_trait]
impl TourLinkRepository for GuideTables {
    async fn find_content_id(&self, place: PlaceId) -> StoreResult<Option<String>> {
        self.content_id_loader.load_value(place).await
    }
}
