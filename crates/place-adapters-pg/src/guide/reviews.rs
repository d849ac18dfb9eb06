//! The trigger function `update_ratings` maintains `ratings`, and `reassign_reviews` moves reviews when places merge or
//! split. See the migrations.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use diesel::dsl::{self, AsSelect, InnerJoinOn, IntoBoxed, Select, exists};
use diesel::pg::Pg;
use diesel::{
    ExpressionMethods, JoinOnDsl, OptionalExtension, QueryDsl, Queryable, Selectable, SelectableHelper, delete,
    insert_into, update,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::PlaceId;
use place_guide::members::MemberId;
use place_guide::reviews::{Review, ReviewContent, ReviewFilter, ReviewInsertion, ReviewOrder, ReviewRepository};
use place_ports::{PageRequest, StoreResult};
use uuid::Uuid;

use super::GuideTables;
use super::functions::{hashtext, pg_advisory_xact_lock_shared, update_counted_reviews};
use super::restaurant_queries::build_id_condition;
use crate::connect::OpenTransaction;
use crate::error::to_store_error;
use crate::schema::{members, places, reviews};

#[derive(Queryable, Selectable)]
#[diesel(table_name = reviews, check_for_backend(diesel::pg::Pg))]
struct ReviewRow {
    id: i64,
    rating: i16,
    content: Option<String>,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
    canonical_place_id: Uuid,
    #[diesel(select_expression = places::name)]
    restaurant_name: String,
    #[diesel(select_expression = places::address_road)]
    address_road: Option<String>,
    #[diesel(select_expression = places::address_jibun)]
    address_jibun: Option<String>,
}

impl From<ReviewRow> for Review {
    fn from(row: ReviewRow) -> Self {
        Self {
            id: row.id,
            content: ReviewContent { rating: row.rating, text: row.content },
            created_at: row.created_at,
            updated_at: row.updated_at,
            restaurant: PlaceId(row.canonical_place_id),
            restaurant_name: row.restaurant_name,
            address: row.address_road.or(row.address_jibun),
        }
    }
}

type ReviewJoin = InnerJoinOn<reviews::table, places::table, dsl::Eq<places::id, reviews::canonical_place_id>>;

fn select_reviews() -> IntoBoxed<'static, Select<ReviewJoin, AsSelect<ReviewRow, Pg>>, Pg> {
    reviews::table
        .inner_join(places::table.on(places::id.eq(reviews::canonical_place_id)))
        .select(ReviewRow::as_select())
        .into_boxed()
}

/// Returns the review `id`, which must exist.
async fn load_review(mut connection: &AsyncPgConnection, id: i64) -> StoreResult<Review> {
    let query = select_reviews().filter(reviews::id.eq(id));
    let row: ReviewRow = query.get_result(&mut connection).await.map_err(to_store_error)?;
    Ok(row.into())
}

async fn find_canonical_restaurant_id(mut connection: &AsyncPgConnection, id: PlaceId) -> StoreResult<Option<Uuid>> {
    let query = places::table.select(places::id).into_boxed::<Pg>().filter(build_id_condition(id));
    query.get_result::<Uuid>(&mut connection).await.optional().map_err(to_store_error)
}

impl GuideTables {
    /// Begins a transaction that blocks merge commits and other writes by `member`. Also returns whether `member`
    /// exists.
    pub(super) async fn begin_review_write(&self, member: MemberId) -> StoreResult<(OpenTransaction, bool)> {
        let transaction = self.guide_pool.begin_transaction().await?;
        let member_lock = members::table.find(member.0).select(members::id).for_no_key_update();
        let member_count = member_lock.execute(&mut &*transaction).await.map_err(to_store_error)?;
        let merge_lock = diesel::select(pg_advisory_xact_lock_shared(hashtext("reviews")));
        merge_lock.execute(&mut &*transaction).await.map_err(to_store_error)?;
        Ok((transaction, member_count == 1))
    }
}

#[async_trait]
impl ReviewRepository for GuideTables {
    async fn insert_review(
        &self,
        author: MemberId,
        place: PlaceId,
        content: &ReviewContent,
        now: DateTime<Utc>,
    ) -> StoreResult<ReviewInsertion> {
        let (mut transaction, true) = self.begin_review_write(author).await? else {
            return Ok(ReviewInsertion::UnknownMember);
        };
        let Some(canonical_id) = find_canonical_restaurant_id(&transaction, place).await? else {
            return Ok(ReviewInsertion::UnknownRestaurant);
        };
        let duplicates =
            reviews::table.filter(reviews::member_id.eq(author.0)).filter(reviews::canonical_place_id.eq(canonical_id));
        if diesel::select(exists(duplicates)).get_result::<bool>(&mut &*transaction).await.map_err(to_store_error)? {
            return Ok(ReviewInsertion::Duplicate);
        }
        let id: i64 = insert_into(reviews::table)
            .values((
                reviews::rating.eq(content.rating),
                reviews::content.eq(content.text.as_deref()),
                reviews::created_at.eq(now),
                reviews::updated_at.eq(now),
                reviews::member_id.eq(author.0),
                reviews::canonical_place_id.eq(canonical_id),
                reviews::place_id.eq(place.0),
            ))
            .returning(reviews::id)
            .get_result(&mut &*transaction)
            .await
            .map_err(to_store_error)?;
        let review = load_review(&transaction, id).await?;
        transaction.commit().await?;
        Ok(ReviewInsertion::Inserted(review))
    }

    async fn find_review_author(&self, id: i64) -> StoreResult<Option<MemberId>> {
        let query = reviews::table.find(id).select(reviews::member_id);
        let result = query.get_result::<Uuid>(&mut self.guide_pool.get_connection().await?).await;
        Ok(result.optional().map_err(to_store_error)?.map(MemberId))
    }

    async fn update_review(
        &self,
        author: MemberId,
        id: i64,
        content: &ReviewContent,
        now: DateTime<Utc>,
    ) -> StoreResult<Option<Review>> {
        let (mut transaction, _) = self.begin_review_write(author).await?;
        let statement = update(reviews::table.find(id)).set((
            reviews::rating.eq(content.rating),
            reviews::content.eq(content.text.as_deref()),
            reviews::updated_at.eq(now),
        ));
        if statement.execute(&mut &*transaction).await.map_err(to_store_error)? == 0 {
            return Ok(None);
        }
        let review = load_review(&transaction, id).await?;
        transaction.commit().await?;
        Ok(Some(review))
    }

    async fn delete_review(&self, author: MemberId, id: i64) -> StoreResult<bool> {
        let (mut transaction, _) = self.begin_review_write(author).await?;
        let deletion = delete(reviews::table.find(id)).returning(reviews::canonical_place_id);
        let place_id = deletion.get_result::<Uuid>(&mut &*transaction).await.optional().map_err(to_store_error)?;
        let Some(place_id) = place_id else { return Ok(false) };
        let recount = diesel::select(update_counted_reviews(place_id, author.0));
        recount.execute(&mut &*transaction).await.map_err(to_store_error)?;
        transaction.commit().await.map(|()| true)
    }

    async fn list_reviews(
        &self,
        filter: ReviewFilter,
        order: ReviewOrder,
        page: PageRequest,
    ) -> StoreResult<Vec<Review>> {
        let mut connection = self.search_pool.get_connection().await?;
        let query = select_reviews().filter(reviews::is_counted).limit(i64::from(page.size)).offset(page.get_offset());
        let query = match filter {
            ReviewFilter::Restaurant(place) => query.filter(reviews::canonical_place_id.eq(place.0)),
            ReviewFilter::Member(member) => query.filter(reviews::member_id.eq(member.0)),
            ReviewFilter::All => query,
        };
        let query = match order {
            ReviewOrder::Latest => query.order(reviews::id.desc()),
            ReviewOrder::Highest => query.order((reviews::rating.desc(), reviews::id.desc())),
            ReviewOrder::Lowest => query.order((reviews::rating, reviews::id.desc())),
        };
        let rows: Vec<ReviewRow> = query.load(&mut connection).await.map_err(to_store_error)?;
        Ok(rows.into_iter().map(Into::into).collect())
    }
}
