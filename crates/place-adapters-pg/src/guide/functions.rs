//! SQL functions and operators that only the guide uses.

use diesel::query_builder::QueryId;
use diesel::sql_types::{Integer, SqlType, Text, Timestamptz, Uuid};

#[derive(Clone, Copy, Debug, QueryId, SqlType)]
#[diesel(postgres_type(name = "pg_snapshot"))]
pub struct Snapshot;

diesel::define_sql_function!(fn pg_current_snapshot() -> Snapshot);
diesel::define_sql_function!(fn pg_postmaster_start_time() -> Timestamptz);
diesel::define_sql_function!(fn concat(snapshot: Snapshot, time: Timestamptz) -> Text);
diesel::define_sql_function!(fn hashtext(text: Text) -> Integer);
diesel::define_sql_function!(fn pg_advisory_xact_lock_shared(key: Integer));

diesel::define_sql_function! {
    /// Counts only the latest review of the place by `author_id`. The migrations define it.
    fn update_counted_reviews(place_id: Uuid, author_id: Uuid);
}

// Comparisons with literals. A generic plan cannot match a bind parameter to the predicate of a partial index.
diesel::postfix_operator!(IsActive, " = 'ACTIVE'");
diesel::postfix_operator!(IsAllTime, " = '-infinity'");
diesel::postfix_operator!(IsPositive, " > 0");
