use async_trait::async_trait;
use diesel::sql_types::{self, Bool, Nullable, Text};
use diesel::{QueryableByName, sql_query};
use diesel_async::RunQueryDsl;
use place_domain::{Link, PlaceId, RecordKey};
use place_ports::{ExportRepository, Snapshot, StoreResult, StoredLink, StoredPlace, StoredReviewPair};
use uuid::Uuid;

use crate::Postgres;
use crate::columns::{JsonColumn, parse_column};
use crate::connect::OpenTransaction;
use crate::schema::records;
use crate::tables::decode_rows;
use crate::tables::places::PlaceRow;
use crate::tables::review_pairs::ReviewPairRow;

struct SnapshotCursors(OpenTransaction);

#[derive(QueryableByName)]
#[diesel(table_name = records)]
struct LinkRow {
    source: String,
    source_id: String,
    name: String,
    link: Option<JsonColumn<Link>>,
    #[diesel(sql_type = Bool)]
    is_closed: bool,
    #[diesel(sql_type = Nullable<sql_types::Uuid>)]
    place_id: Option<Uuid>,
    #[diesel(sql_type = Nullable<Text>)]
    place_status: Option<String>,
}

impl LinkRow {
    fn into_stored(self) -> StoreResult<StoredLink> {
        Ok(StoredLink {
            key: RecordKey { source: parse_column(&self.source)?, id: self.source_id },
            name: self.name,
            place: self.place_id.map(PlaceId).zip(self.place_status.as_deref().map(parse_column).transpose()?),
            link: self.link.map(|link| link.0),
            is_closed: self.is_closed,
        })
    }
}

#[async_trait]
impl ExportRepository for Postgres {
    async fn open_snapshot(&self) -> StoreResult<Box<dyn Snapshot>> {
        let mut transaction = self.read_pool.begin_snapshot().await?;
        transaction.execute_batch(include_str!("sql/declare_snapshot_cursors.sql")).await?;
        Ok(Box::new(SnapshotCursors(transaction)))
    }
}

#[async_trait]
impl Snapshot for SnapshotCursors {
    async fn read_next_places(&mut self) -> StoreResult<Vec<StoredPlace>> {
        let result = sql_query("FETCH 4096 FROM all_places").load::<PlaceRow>(&mut &*self.0).await;
        decode_rows(result, PlaceRow::into_stored)
    }

    async fn read_next_links(&mut self) -> StoreResult<Vec<StoredLink>> {
        let result = sql_query("FETCH 8192 FROM all_links").load::<LinkRow>(&mut &*self.0).await;
        decode_rows(result, LinkRow::into_stored)
    }

    async fn read_next_review_pairs(&mut self) -> StoreResult<Vec<StoredReviewPair>> {
        let result = sql_query("FETCH 8192 FROM all_review_pairs").load::<ReviewPairRow>(&mut &*self.0).await;
        decode_rows(result, ReviewPairRow::into_stored)
    }
}
