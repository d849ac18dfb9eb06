//! Members, their sessions and their digest subscriptions.

use std::collections::HashMap;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use diesel::sql_types::{Binary, Timestamptz};
use diesel::{
    ExpressionMethods, Insertable, IntoSql, JoinOnDsl, NullableExpressionMethods, OptionalExtension, QueryDsl,
    QueryResult, Queryable, Selectable, SelectableHelper, delete, insert_into, sql_query, update,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_guide::digest::{DigestRepository, DigestSubscription, Webhook};
use place_guide::members::{Account, Member, MemberId, MemberRepository};
use place_guide::rooms::Room;
use place_ports::{Point, StoreResult};
use uuid::Uuid;

use super::{GuideTables, rooms};
use crate::error::{to_decode_error, to_store_error};
use crate::functions::{coalesce, lower};
use crate::schema::{members, sessions};

#[derive(Queryable, Selectable)]
#[diesel(table_name = members, check_for_backend(diesel::pg::Pg))]
struct MemberRow {
    id: Uuid,
    name: String,
    username: Option<String>,
    password_hash: Option<String>,
    webhook_url: Option<String>,
    digest_lat: Option<f64>,
    digest_lon: Option<f64>,
}

#[derive(Insertable)]
#[diesel(table_name = members, treat_none_as_default_value = false)]
struct NewMemberRow<'a> {
    id: Uuid,
    created_at: DateTime<Utc>,
    name: &'a str,
    username: Option<&'a str>,
    password_hash: Option<&'a str>,
}

impl MemberRow {
    fn into_member(self) -> StoreResult<Member> {
        let webhook = self.webhook_url.as_deref().map(Webhook::parse).transpose().map_err(to_decode_error)?;
        let location = self.digest_lat.zip(self.digest_lon).map(|(lat, lon)| Point { lat, lon });
        let credentials = self.username.zip(self.password_hash);
        Ok(Member {
            id: MemberId(self.id),
            name: self.name,
            account: credentials.map(|(username, password_hash)| Account { username, password_hash }),
            subscription: webhook.zip(location).map(|(webhook, location)| DigestSubscription { webhook, location }),
        })
    }
}

fn decode_optional_member(result: QueryResult<MemberRow>) -> StoreResult<Option<Member>> {
    result.optional().map_err(to_store_error)?.map(MemberRow::into_member).transpose()
}

pub async fn find_existing_members(
    mut connection: &AsyncPgConnection,
    ids: Vec<MemberId>,
) -> StoreResult<HashMap<MemberId, ()>> {
    let ids: Vec<Uuid> = ids.iter().map(|id| id.0).collect();
    let query = members::table.filter(members::id.eq_any(ids)).select(members::id);
    let existing_ids: Vec<Uuid> = query.load(&mut connection).await.map_err(to_store_error)?;
    Ok(existing_ids.into_iter().map(|id| (MemberId(id), ())).collect())
}

#[async_trait]
impl MemberRepository for GuideTables {
    async fn add_member(&self, member: &Member, now: DateTime<Utc>) -> StoreResult<bool> {
        let mut transaction = self.guide_pool.begin_transaction().await?;
        let row = NewMemberRow {
            id: member.id.0,
            created_at: now,
            name: &member.name,
            username: member.account.as_ref().map(|account| account.username.as_str()),
            password_hash: member.account.as_ref().map(|account| account.password_hash.as_str()),
        };
        let insertion = insert_into(members::table).values(row).on_conflict_do_nothing();
        if insertion.execute(&mut &*transaction).await.map_err(to_store_error)? == 0 {
            return Ok(false);
        }
        rooms::insert_room(&transaction, &Room::new_personal(member.id, now)).await?;
        transaction.commit().await.map(|()| true)
    }

    async fn is_member(&self, id: MemberId) -> StoreResult<bool> {
        Ok(self.member_loader.load_value(id).await?.is_some())
    }

    async fn find_member(&self, id: MemberId) -> StoreResult<Option<Member>> {
        let query = members::table.find(id.0).select(MemberRow::as_select());
        decode_optional_member(query.get_result(&mut self.guide_pool.get_connection().await?).await)
    }

    async fn find_member_by_username(&self, username: &str) -> StoreResult<Option<Member>> {
        let query = members::table.filter(lower(members::username).eq(lower(username))).select(MemberRow::as_select());
        decode_optional_member(query.get_result(&mut self.guide_pool.get_connection().await?).await)
    }

    async fn rename_member(&self, id: MemberId, name: &str) -> StoreResult<()> {
        let statement = update(members::table.find(id.0)).set(members::name.eq(name));
        statement.execute(&mut self.guide_pool.get_connection().await?).await.map(drop).map_err(to_store_error)
    }

    async fn remove_member(&self, id: MemberId) -> StoreResult<()> {
        let (mut transaction, _) = self.begin_review_write(id).await?;
        rooms::transfer_owned_rooms(&transaction, id).await?;
        delete(members::table.find(id.0)).execute(&mut &*transaction).await.map_err(to_store_error)?;
        transaction.commit().await
    }

    async fn create_session(&self, token_hash: &[u8], member: MemberId, expires_at: DateTime<Utc>) -> StoreResult<()> {
        // Selecting the member inserts nothing for a removed one, where the foreign key would fail the statement.
        let values = (token_hash.into_sql::<Binary>(), members::id, expires_at.into_sql::<Timestamptz>());
        insert_into(sessions::table)
            .values(members::table.find(member.0).select(values).for_key_share())
            .into_columns((sessions::token_hash, sessions::member_id, sessions::expires_at))
            .execute(&mut self.guide_pool.get_connection().await?)
            .await
            .map(drop)
            .map_err(to_store_error)
    }

    async fn find_member_by_session(&self, token_hash: &[u8], now: DateTime<Utc>) -> StoreResult<Option<Member>> {
        let query = sessions::table
            .find(token_hash)
            .inner_join(members::table.on(members::id.eq(sessions::member_id)))
            .filter(sessions::expires_at.gt(now))
            .select(MemberRow::as_select());
        decode_optional_member(query.get_result(&mut self.guide_pool.get_connection().await?).await)
    }

    async fn delete_session(&self, token_hash: &[u8]) -> StoreResult<()> {
        let statement = delete(sessions::table.find(token_hash));
        statement.execute(&mut self.guide_pool.get_connection().await?).await.map(drop).map_err(to_store_error)
    }

    async fn delete_expired_guide_rows(&self, now: DateTime<Utc>) -> StoreResult<()> {
        let mut connection = self.guide_pool.get_connection().await?;
        let expired_sessions = delete(sessions::table).filter(sessions::expires_at.lt(now));
        expired_sessions.execute(&mut connection).await.map_err(to_store_error)?;
        let statement = sql_query(include_str!("sql/delete_expired_ratings.sql"));
        statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
    }
}

#[async_trait]
impl DigestRepository for GuideTables {
    async fn set_subscription(
        &self,
        member: MemberId,
        subscription: Option<&DigestSubscription>,
        first_due: DateTime<Utc>,
    ) -> StoreResult<()> {
        let mut connection = self.guide_pool.get_connection().await?;
        let values = (
            members::webhook_url.eq(subscription.map(|subscription| subscription.webhook.to_url())),
            members::digest_lat.eq(subscription.map(|subscription| subscription.location.lat)),
            members::digest_lon.eq(subscription.map(|subscription| subscription.location.lon)),
        );
        let statement = update(members::table.find(member.0));
        let result = if subscription.is_some() {
            let due = coalesce(members::digest_due, first_due).nullable();
            statement.set((values, members::digest_due.eq(due))).execute(&mut connection).await
        } else {
            statement.set((values, members::digest_due.eq(None::<DateTime<Utc>>))).execute(&mut connection).await
        };
        result.map(drop).map_err(to_store_error)
    }

    async fn claim_digests(&self, now: DateTime<Utc>, next: DateTime<Utc>, limit: usize) -> StoreResult<Vec<Member>> {
        let mut transaction = self.guide_pool.begin_transaction().await?;
        let rows: Vec<MemberRow> = members::table
            .filter(members::digest_due.le(now))
            .select(MemberRow::as_select())
            .limit(limit as i64)
            .for_no_key_update()
            .skip_locked()
            .load(&mut &*transaction)
            .await
            .map_err(to_store_error)?;
        let ids: Vec<Uuid> = rows.iter().map(|row| row.id).collect();
        let statement = update(members::table).filter(members::id.eq_any(ids)).set(members::digest_due.eq(next));
        statement.execute(&mut &*transaction).await.map_err(to_store_error)?;
        transaction.commit().await?;
        rows.into_iter().map(MemberRow::into_member).collect()
    }

    async fn reschedule_digest(
        &self,
        member: MemberId,
        webhook: &Webhook,
        due: Option<DateTime<Utc>>,
    ) -> StoreResult<()> {
        let url = webhook.to_url();
        update(members::table.find(member.0))
            .filter(members::webhook_url.eq(&url))
            .set((members::digest_due.eq(due), members::webhook_url.eq(due.map(|_| &url))))
            .execute(&mut self.guide_pool.get_connection().await?)
            .await
            .map(drop)
            .map_err(to_store_error)
    }
}
