//! Conversions between column values and domain values.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::expression::AsExpression;
use diesel::pg::{Pg, PgValue};
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::Json;
use place_ports::StoreResult;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::to_decode_error;

pub fn parse_column<T: FromStr<Err: Display>>(text: &str) -> StoreResult<T> {
    text.parse().map_err(to_decode_error)
}

/// Parses each element of a `text[]` column.
pub fn parse_array_column<T: FromStr<Err: Display>, C: FromIterator<T>>(elements: &[String]) -> StoreResult<C> {
    elements.iter().map(|text| parse_column::<T>(text)).collect()
}

/// A value in a `json` column. It is converted without an intermediate `serde_json::Value`.
#[derive(Debug, AsExpression, FromSqlRow)]
#[diesel(sql_type = Json)]
pub struct JsonColumn<T>(pub T);

impl<T: DeserializeOwned> FromSql<Json, Pg> for JsonColumn<T> {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        Ok(Self(serde_json::from_slice(value.as_bytes())?))
    }
}

impl<T: Serialize + Debug> ToSql<Json, Pg> for JsonColumn<T> {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        serde_json::to_writer(out, &self.0)?;
        Ok(IsNull::No)
    }
}
