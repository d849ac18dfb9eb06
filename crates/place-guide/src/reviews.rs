//! A review keeps the place id that it was written for, and is shown on the place that this id resolves to. If a merge
//! gives a place several reviews by one member, only the latest counts.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use place_domain::PlaceId;
use place_ports::{PageRequest, StoreResult};

use crate::error::validate_optional_text;
use crate::members::MemberId;
use crate::{GuideError, GuideResult};

const MAX_CONTENT_CHARS: usize = 5000;

#[derive(Debug)]
pub struct ReviewContent {
    pub rating: i16,
    pub text: Option<String>,
}

impl ReviewContent {
    pub fn new(rating: i64, text: Option<&str>) -> GuideResult<Self> {
        let rating = i16::try_from(rating).ok().filter(|rating| (1..=5).contains(rating));
        let rating = rating.ok_or_else(|| GuideError::Invalid("rate", "1~5의 정수여야 합니다.".to_owned()))?;
        Ok(Self { rating, text: validate_optional_text("content", text, MAX_CONTENT_CHARS)? })
    }
}

#[derive(Debug)]
pub struct Review {
    pub id: i64,
    pub content: ReviewContent,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub restaurant: PlaceId,
    pub restaurant_name: String,
    pub address: Option<String>,
}

#[derive(Clone, Copy)]
pub enum ReviewFilter {
    /// The reviews of the restaurant with this live id.
    Restaurant(PlaceId),
    Member(MemberId),
    All,
}

/// The sort order of reviews. Ties are ordered newest first.
#[derive(Clone, Copy)]
pub enum ReviewOrder {
    Latest,
    Highest,
    Lowest,
}

/// The outcome of [`ReviewRepository::insert_review`].
#[derive(Debug)]
pub enum ReviewInsertion {
    Inserted(Review),
    UnknownMember,
    UnknownRestaurant,
    /// The member has a review of the restaurant, under any of its ids.
    Duplicate,
}

/// Each write commits together with the ratings that it changes.
#[async_trait]
pub trait ReviewRepository: Send + Sync {
    /// Checks for a duplicate and inserts the review atomically, with respect to merges too.
    async fn insert_review(
        &self,
        author: MemberId,
        place: PlaceId,
        content: &ReviewContent,
        now: DateTime<Utc>,
    ) -> StoreResult<ReviewInsertion>;

    async fn find_review_author(&self, id: i64) -> StoreResult<Option<MemberId>>;

    /// Returns `None` if the review `id` does not exist. `author` must be its author.
    async fn update_review(
        &self,
        author: MemberId,
        id: i64,
        content: &ReviewContent,
        now: DateTime<Utc>,
    ) -> StoreResult<Option<Review>>;

    /// Returns whether the review `id` existed. `author` must be its author.
    async fn delete_review(&self, author: MemberId, id: i64) -> StoreResult<bool>;

    async fn list_reviews(
        &self,
        filter: ReviewFilter,
        order: ReviewOrder,
        page: PageRequest,
    ) -> StoreResult<Vec<Review>>;
}

/// A member can write one review per restaurant, and only its author can edit or remove it.
pub struct ReviewService {
    pub store: Arc<dyn ReviewRepository>,
}

impl ReviewService {
    pub async fn add_review(
        &self,
        author: MemberId,
        place: PlaceId,
        content: &ReviewContent,
        now: DateTime<Utc>,
    ) -> GuideResult<Review> {
        match self.store.insert_review(author, place, content, now).await? {
            ReviewInsertion::Inserted(review) => Ok(review),
            ReviewInsertion::UnknownMember => Err(GuideError::NotSignedIn),
            ReviewInsertion::UnknownRestaurant => Err(GuideError::PlaceNotFound),
            ReviewInsertion::Duplicate => Err(GuideError::AlreadyReviewed),
        }
    }

    pub async fn edit_review(
        &self,
        member: MemberId,
        id: i64,
        content: &ReviewContent,
        now: DateTime<Utc>,
    ) -> GuideResult<Review> {
        self.require_author(member, id).await?;
        self.store.update_review(member, id, content, now).await?.ok_or(GuideError::ReviewNotFound)
    }

    pub async fn remove_review(&self, member: MemberId, id: i64) -> GuideResult {
        self.require_author(member, id).await?;
        if self.store.delete_review(member, id).await? { Ok(()) } else { Err(GuideError::ReviewNotFound) }
    }

    pub async fn list_reviews(
        &self,
        filter: ReviewFilter,
        order: ReviewOrder,
        page: PageRequest,
    ) -> StoreResult<Vec<Review>> {
        self.store.list_reviews(filter, order, page).await
    }

    /// A review's author never changes and its id is never reused, so this check needs no lock.
    async fn require_author(&self, member: MemberId, id: i64) -> GuideResult {
        match self.store.find_review_author(id).await? {
            Some(author) if author == member => Ok(()),
            Some(_) => Err(GuideError::NotAuthor),
            None => Err(GuideError::ReviewNotFound),
        }
    }
}
