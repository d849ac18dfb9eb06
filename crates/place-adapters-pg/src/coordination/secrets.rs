use async_trait::async_trait;
use diesel::{ExpressionMethods, QueryDsl, insert_into};
use diesel_async::RunQueryDsl;
use place_ports::{SecretRepository, StoreResult};
use uuid::Uuid;

use crate::Postgres;
use crate::error::to_store_error;
use crate::schema::secrets;

#[async_trait]
impl SecretRepository for Postgres {
    async fn get_or_create_secret(&self, name: &str) -> StoreResult<String> {
        let mut connection = self.read_pool.get_connection().await?;
        let candidate = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        insert_into(secrets::table)
            .values((secrets::name.eq(name), secrets::value.eq(candidate)))
            .on_conflict_do_nothing()
            .execute(&mut connection)
            .await
            .map_err(to_store_error)?;
        secrets::table.find(name).select(secrets::value).get_result(&mut connection).await.map_err(to_store_error)
    }
}
