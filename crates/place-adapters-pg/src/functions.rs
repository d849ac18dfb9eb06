//! SQL functions that diesel's query builder lacks.

use std::time::Duration;

use diesel::data_types::PgInterval;
use diesel::sql_types::{
    Array, Binary, Bool, Double, Integer, Interval, Nullable, SingleValue, SmallInt, Text, Timestamptz, Uuid,
};
use postgis_diesel::sql_types::{Geography, Geometry};

diesel::define_sql_function! {
    /// Returns the start time of the transaction. All instances share the database's clock.
    fn now() -> Timestamptz;
}

diesel::define_sql_function!(fn lower(text: Nullable<Text>) -> Nullable<Text>);
diesel::define_sql_function!(fn octet_length(bytes: Binary) -> Integer);
diesel::define_sql_function!(fn coalesce<T: SingleValue>(value: Nullable<T>, fallback: T) -> T);
diesel::define_sql_function!(fn greatest(first: Timestamptz, second: Timestamptz) -> Timestamptz);
diesel::define_sql_function!(fn clock_timestamp() -> Timestamptz);
diesel::define_sql_function!(fn float8(value: Integer) -> Double);
diesel::define_sql_function!(fn uuid_hash(id: Uuid) -> Integer);
diesel::define_sql_function!(fn strpos(text: Text, fragment: Text) -> Integer);
diesel::define_sql_function!(fn unnest<T: SingleValue>(elements: Array<T>) -> T);
diesel::define_sql_function!(fn string_to_array(text: Nullable<Text>, separator: Text) -> Nullable<Array<Text>>);
diesel::define_sql_function!(fn geography(position: Geometry) -> Geography);

diesel::define_sql_function! {
    /// Joins the arguments that are not null with `separator`.
    fn concat_ws(separator: Text, first: Text, second: Nullable<Text>, third: Nullable<Text>, fourth: Text) -> Text;
}

diesel::define_sql_function! {
    /// Returns the first capture group of the regular expression `pattern` in `text`, or null if it does not match.
    #[sql_name = "substring"]
    fn find_capture(text: Text, pattern: Text) -> Nullable<Text>;
}

diesel::define_sql_function! {
    /// Parses an array literal. This is a function-style cast: `_uuid` is the name of the type `uuid[]`.
    #[sql_name = "_uuid"]
    fn parse_uuid_array(literal: Nullable<Text>) -> Nullable<Array<Uuid>>;
}

diesel::define_sql_function! {
    /// `ST_DWithin` with the `use_spheroid` parameter, which `postgis_diesel` omits.
    #[sql_name = "ST_DWithin"]
    fn is_within_distance(left: Geography, right: Geography, metres: Double, use_spheroid: Bool) -> Bool;
}

diesel::define_sql_function! {
    /// Returns the search terms of a place. The index `places_by_term` is built on it.
    #[allow(clippy::too_many_arguments)]
    fn place_terms(
        search_text: Text,
        place_type: Text,
        cuisine: Nullable<Text>,
        status: Text,
        facilities: Nullable<Array<Text>>,
        sido_code: Nullable<SmallInt>,
        district_code: Nullable<Integer>,
        district_name: Nullable<Text>,
    ) -> Array<Text>;
}

diesel::define_sql_function! {
    /// The function behind PostgreSQL's `+` for these types.
    #[sql_name = "timestamptz_pl_interval"]
    fn add_interval(time: Timestamptz, interval: Interval) -> Timestamptz;
}

/// Returns the expression for the time `duration` after [`now`].
pub fn build_deadline(duration: Duration) -> add_interval<now, PgInterval> {
    add_interval(now(), PgInterval::from_microseconds(duration.as_micros().try_into().unwrap_or(i64::MAX)))
}
