//! The result rows of the statements in `sql/`.

use chrono::{NaiveDate, NaiveDateTime};
use diesel::QueryableByName;
use diesel::sql_types::{Bool, Date, Double, Integer, Nullable, Text, Timestamp, Uuid as SqlUuid};
use uuid::Uuid;

#[derive(QueryableByName)]
pub struct SchemaRow {
    #[diesel(sql_type = Bool)]
    pub has_tables: bool,
}

#[derive(QueryableByName)]
pub struct VersionRow {
    #[diesel(sql_type = Integer)]
    pub version: i32,
}

#[derive(QueryableByName)]
pub struct FacilityRow {
    #[diesel(sql_type = SqlUuid)]
    pub place_id: Uuid,
    #[diesel(sql_type = Text)]
    pub facility_code: String,
}

#[derive(QueryableByName)]
pub struct PlaceRow {
    #[diesel(sql_type = SqlUuid)]
    pub id: Uuid,
    #[diesel(sql_type = Text)]
    pub name: String,
    #[diesel(sql_type = Nullable<Text>)]
    pub address_road: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub address_jibun: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub sido_code: Option<String>,
    #[diesel(sql_type = Double)]
    pub lat: f64,
    #[diesel(sql_type = Double)]
    pub lon: f64,
    #[diesel(sql_type = Nullable<Text>)]
    pub coord_source: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub lcls1: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub lcls2: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub lcls3: Option<String>,
    #[diesel(sql_type = Text)]
    pub place_type: String,
    #[diesel(sql_type = Nullable<Text>)]
    pub tel: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub tel_source: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub homepage: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub reservation_url: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub image_url: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub image_licence: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub overview: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub business_hours: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub closed_days: Option<String>,
    #[diesel(sql_type = Text)]
    pub status: String,
    #[diesel(sql_type = Bool)]
    pub supply_point: bool,
    #[diesel(sql_type = Bool)]
    pub admin_locked: bool,
    #[diesel(sql_type = Nullable<Date>)]
    pub data_base_date: Option<NaiveDate>,
    #[diesel(sql_type = Timestamp)]
    pub updated_at: NaiveDateTime,
    #[diesel(sql_type = Text)]
    pub updated_by: String,
}

#[derive(QueryableByName)]
pub struct LinkRow {
    #[diesel(sql_type = SqlUuid)]
    pub id: Uuid,
    #[diesel(sql_type = SqlUuid)]
    pub place_id: Uuid,
    #[diesel(sql_type = Text)]
    pub source: String,
    #[diesel(sql_type = Text)]
    pub source_id: String,
    #[diesel(sql_type = Timestamp)]
    pub linked_at: NaiveDateTime,
}

#[derive(QueryableByName)]
pub struct PendingValueRow {
    #[diesel(sql_type = SqlUuid)]
    pub id: Uuid,
    #[diesel(sql_type = SqlUuid)]
    pub place_id: Uuid,
    #[diesel(sql_type = Text)]
    pub field_name: String,
    #[diesel(sql_type = Nullable<Text>)]
    pub current_value: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub new_value: Option<String>,
    #[diesel(sql_type = Text)]
    pub source: String,
    #[diesel(sql_type = Timestamp)]
    pub detected_at: NaiveDateTime,
    #[diesel(sql_type = Text)]
    pub status: String,
    #[diesel(sql_type = Text)]
    pub resolved_by: String,
    #[diesel(sql_type = Timestamp)]
    pub resolved_at: NaiveDateTime,
}

#[derive(QueryableByName)]
pub struct DetachmentRow {
    #[diesel(sql_type = SqlUuid)]
    pub id: Uuid,
    #[diesel(sql_type = SqlUuid)]
    pub place_id: Uuid,
    #[diesel(sql_type = Text)]
    pub source: String,
    #[diesel(sql_type = Text)]
    pub source_id: String,
    #[diesel(sql_type = Text)]
    pub detached_by: String,
    #[diesel(sql_type = Timestamp)]
    pub detached_at: NaiveDateTime,
}

#[derive(QueryableByName)]
pub struct EventRow {
    #[diesel(sql_type = SqlUuid)]
    pub id: Uuid,
    #[diesel(sql_type = SqlUuid)]
    pub event_id: Uuid,
    #[diesel(sql_type = SqlUuid)]
    pub place_id: Uuid,
    #[diesel(sql_type = Timestamp)]
    pub occurred_at: NaiveDateTime,
    #[diesel(sql_type = Integer)]
    pub retry_count: i32,
    #[diesel(sql_type = Nullable<Text>)]
    pub last_error: Option<String>,
}
