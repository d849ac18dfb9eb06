//! Pagination by a sort key with ties, which needs a clause that diesel's query builder lacks.

use diesel::QueryResult;
use diesel::pg::Pg;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;
use diesel::sql_types::BigInt;

/// A page of `query`, with ties ordered by the column `id`. The spatial index can order by distance only if that is
/// the sole sort key, so an outer query breaks the ties.
pub struct RankedPage<Q> {
    /// Selects the rank as its first column, is ordered by that rank alone, and has no limit.
    pub query: Q,
    pub limit: i64,
    pub offset: i64,
}

impl<Q: QueryFragment<Pg>> QueryFragment<Pg> for RankedPage<Q> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        out.push_sql("SELECT * FROM (");
        self.query.walk_ast(out.reborrow())?;
        out.push_sql(" FETCH FIRST (");
        out.push_bind_param::<BigInt, _>(&self.limit)?;
        out.push_sql(" + ");
        out.push_bind_param::<BigInt, _>(&self.offset)?;
        out.push_sql(") ROWS WITH TIES) ranked ORDER BY 1, id LIMIT ");
        out.push_bind_param::<BigInt, _>(&self.limit)?;
        out.push_sql(" OFFSET ");
        out.push_bind_param::<BigInt, _>(&self.offset)
    }
}

impl<Q: Query> Query for RankedPage<Q> {
    type SqlType = Q::SqlType;
}

/// Without a static id, diesel caches the prepared statement by its text.
impl<Q> QueryId for RankedPage<Q> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Q> RunQueryDslSupport for RankedPage<Q> {}
