use chrono::{DateTime, NaiveDate, Utc};
use diesel::upsert::excluded;
use diesel::{
    ExpressionMethods, NullableExpressionMethods, QueryDsl, Queryable, QueryableByName, Selectable, SelectableHelper,
    delete, insert_into,
};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::{Code, Cuisine, Place, PlaceId, Position, Sido, Source, StatusReason, name_key};
use place_ports::{ComponentId, StoreResult, StoredPlace};
use postgis_diesel::types::Point;
use uuid::Uuid;

use super::{decode_rows, to_uuids};
use crate::bulk::{WriteMode, unnest_column, unnest_text_arrays};
use crate::columns::{JsonColumn, parse_array_column, parse_column};
use crate::error::{to_decode_error, to_store_error};
use crate::schema::places;

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = places, check_for_backend(diesel::pg::Pg))]
pub struct PlaceRow {
    pub id: Uuid,
    component_id: i64,
    updated_at: DateTime<Utc>,
    position: Point,
    position_origin: String,
    position_repaired: bool,
    name: String,
    aliases: Option<Vec<String>>,
    place_type: String,
    supply_point: bool,
    facilities: Option<Vec<String>>,
    status: String,
    status_reason: JsonColumn<StatusReason>,
    sources: Vec<String>,
    data_base_date: Option<NaiveDate>,
    cuisine: Option<String>,
    address_road: Option<String>,
    address_jibun: Option<String>,
    sido_code: Option<i16>,
    district_name: Option<String>,
    district_code: Option<i32>,
    tel: Option<String>,
    tel_source: Option<String>,
    homepage: Option<String>,
    reservation_url: Option<String>,
    image_url: Option<String>,
    image_licence: Option<String>,
    overview: Option<String>,
    business_hours: Option<String>,
    closed_days: Option<String>,
}

impl PlaceRow {
    pub fn into_stored(self) -> StoreResult<StoredPlace> {
        let mut position = Position::new(self.position.y, self.position.x, parse_column(&self.position_origin)?)
            .ok_or_else(|| to_decode_error(format!("place {} lies outside Korea", self.id)))?;
        position.repaired = self.position_repaired;
        let place = Place {
            name: self.name,
            aliases: self.aliases.unwrap_or_default(),
            place_type: parse_column(&self.place_type)?,
            supply_point: self.supply_point,
            cuisine: self.cuisine.as_deref().map(parse_column).transpose()?,
            address_road: self.address_road,
            address_jibun: self.address_jibun,
            sido: self.sido_code.and_then(|code| Sido::from_code(&code.to_string())),
            district_name: self.district_name,
            district_code: self.district_code.map(i32::cast_unsigned),
            position,
            tel: self.tel,
            tel_source: self.tel_source.as_deref().map(parse_column).transpose()?,
            homepage: self.homepage,
            reservation_url: self.reservation_url,
            image_url: self.image_url,
            image_licence: self.image_licence,
            overview: self.overview,
            business_hours: self.business_hours,
            closed_days: self.closed_days,
            facilities: parse_array_column(&self.facilities.unwrap_or_default())?,
            status: parse_column(&self.status)?,
            status_reason: self.status_reason.0,
            sources: parse_array_column(&self.sources)?,
            data_base_date: self.data_base_date,
        };
        Ok(StoredPlace {
            id: PlaceId(self.id),
            component_id: ComponentId(self.component_id),
            updated_at: self.updated_at,
            place,
        })
    }
}

pub fn build_point(lat: f64, lon: f64) -> Point {
    Point::new(lon, lat, Some(4326))
}

pub async fn find_live_places(mut connection: &AsyncPgConnection, ids: &[PlaceId]) -> StoreResult<Vec<StoredPlace>> {
    let query = places::table.filter(places::id.eq_any(to_uuids(ids))).select(PlaceRow::as_select());
    decode_rows(query.load::<PlaceRow>(&mut connection).await, PlaceRow::into_stored)
}

pub async fn delete_places(mut connection: &AsyncPgConnection, ids: &[PlaceId]) -> StoreResult<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let statement = delete(places::table).filter(places::id.eq_any(to_uuids(ids)));
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}

pub async fn write_places(
    mut connection: &AsyncPgConnection,
    rows: &[StoredPlace],
    mode: WriteMode,
) -> StoreResult<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let insertion = insert_into(places::table).values((
        places::id.eq(unnest_column(rows, |row| row.id.0)),
        places::component_id.eq(unnest_column(rows, |row| row.component_id.0)),
        places::updated_at.eq(unnest_column(rows, |row| row.updated_at)),
        places::position.eq(unnest_column(rows, |row| build_point(row.place.position.lat(), row.place.position.lon()))),
        places::position_origin.eq(unnest_column(rows, |row| row.place.position.origin.code())),
        places::position_repaired.eq(unnest_column(rows, |row| row.place.position.repaired)),
        places::name.eq(unnest_column(rows, |row| row.place.name.as_str())),
        places::aliases.eq(unnest_text_arrays(rows, |row| row.place.aliases.iter())),
        places::search_text.eq(unnest_column(rows, |row| build_search_text(&row.place))),
        places::cuisine.eq(unnest_column(rows, |row| row.place.cuisine.map(Cuisine::code))),
        places::place_type.eq(unnest_column(rows, |row| row.place.place_type.code())),
        places::supply_point.eq(unnest_column(rows, |row| row.place.supply_point)),
        places::facilities.eq(unnest_text_arrays(rows, |row| row.place.facilities.iter())),
        places::status.eq(unnest_column(rows, |row| row.place.status.code())),
        places::status_reason.eq(unnest_column(rows, |row| JsonColumn(&row.place.status_reason))),
        places::sources.eq(unnest_text_arrays(rows, |row| row.place.sources.iter()).assume_not_null()),
        places::data_base_date.eq(unnest_column(rows, |row| row.place.data_base_date)),
        places::address_road.eq(unnest_column(rows, |row| row.place.address_road.as_deref())),
        places::address_jibun.eq(unnest_column(rows, |row| row.place.address_jibun.as_deref())),
        places::sido_code.eq(unnest_column(rows, |row| row.place.sido.map(|sido| i16::from(sido.code())))),
        places::district_name.eq(unnest_column(rows, |row| row.place.district_name.as_deref())),
        places::district_code.eq(unnest_column(rows, |row| row.place.district_code.map(u32::cast_signed))),
        places::tel.eq(unnest_column(rows, |row| row.place.tel.as_deref())),
        places::tel_source.eq(unnest_column(rows, |row| row.place.tel_source.as_ref().map(Source::get_name))),
        places::homepage.eq(unnest_column(rows, |row| row.place.homepage.as_deref())),
        places::reservation_url.eq(unnest_column(rows, |row| row.place.reservation_url.as_deref())),
        places::image_url.eq(unnest_column(rows, |row| row.place.image_url.as_deref())),
        places::image_licence.eq(unnest_column(rows, |row| row.place.image_licence.as_deref())),
        places::overview.eq(unnest_column(rows, |row| row.place.overview.as_deref())),
        places::business_hours.eq(unnest_column(rows, |row| row.place.business_hours.as_deref())),
        places::closed_days.eq(unnest_column(rows, |row| row.place.closed_days.as_deref())),
    ));
    let execution = match mode {
        WriteMode::Insert => insertion.execute(&mut connection),
        WriteMode::Upsert => {
            let assignments = (
                places::component_id.eq(excluded(places::component_id)),
                places::updated_at.eq(excluded(places::updated_at)),
                places::position.eq(excluded(places::position)),
                places::position_origin.eq(excluded(places::position_origin)),
                places::position_repaired.eq(excluded(places::position_repaired)),
                places::name.eq(excluded(places::name)),
                places::aliases.eq(excluded(places::aliases)),
                places::search_text.eq(excluded(places::search_text)),
                places::cuisine.eq(excluded(places::cuisine)),
                places::place_type.eq(excluded(places::place_type)),
                places::supply_point.eq(excluded(places::supply_point)),
                places::facilities.eq(excluded(places::facilities)),
                places::status.eq(excluded(places::status)),
                places::status_reason.eq(excluded(places::status_reason)),
                places::sources.eq(excluded(places::sources)),
                places::data_base_date.eq(excluded(places::data_base_date)),
                places::address_road.eq(excluded(places::address_road)),
                places::address_jibun.eq(excluded(places::address_jibun)),
                places::sido_code.eq(excluded(places::sido_code)),
                places::district_name.eq(excluded(places::district_name)),
                places::district_code.eq(excluded(places::district_code)),
                places::tel.eq(excluded(places::tel)),
                places::tel_source.eq(excluded(places::tel_source)),
                places::homepage.eq(excluded(places::homepage)),
                places::reservation_url.eq(excluded(places::reservation_url)),
                places::image_url.eq(excluded(places::image_url)),
                places::image_licence.eq(excluded(places::image_licence)),
                places::overview.eq(excluded(places::overview)),
                places::business_hours.eq(excluded(places::business_hours)),
                places::closed_days.eq(excluded(places::closed_days)),
            );
            insertion.on_conflict(places::id).do_update().set(assignments).execute(&mut connection)
        }
    };
    execution.await.map(drop).map_err(to_store_error)
}

/// Returns the name key, followed by each alias key that is not already a substring. Spaces separate the keys, which
/// contain none.
fn build_search_text(place: &Place) -> String {
    let aliases = place.aliases.iter().map(|alias| name_key(alias));
    aliases.fold(name_key(&place.name), |text, key| if text.contains(&key) { text } else { text + " " + &key })
}
