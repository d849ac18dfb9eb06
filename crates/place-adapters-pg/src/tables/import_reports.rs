use chrono::{DateTime, Utc};
use diesel::sql_types::{Array, Bool, Json, Text};
use diesel::{QueryDsl, Queryable, Selectable, SelectableHelper, sql_query};
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use place_domain::Source;
use place_ports::{ImportReport, LastLoad, LoadSummary, StoreResult};

use super::decode_rows;
use crate::columns::{JsonColumn, parse_column};
use crate::error::to_store_error;
use crate::schema::import_reports;

#[derive(Queryable, Selectable)]
#[diesel(table_name = import_reports, check_for_backend(diesel::pg::Pg))]
struct ImportReportRow {
    source: String,
    imported_at: DateTime<Utc>,
    summary: JsonColumn<LoadSummary>,
    rejections: Vec<String>,
}

pub async fn list_last_loads(mut connection: &AsyncPgConnection) -> StoreResult<Vec<LastLoad>> {
    let query = import_reports::table.select(ImportReportRow::as_select());
    decode_rows(query.load::<ImportReportRow>(&mut connection).await, |row| {
        Ok(LastLoad {
            source: parse_column(&row.source)?,
            loaded_at: row.imported_at,
            report: ImportReport { summary: row.summary.0, rejections: row.rejections },
        })
    })
}

pub async fn write_import_report(
    mut connection: &AsyncPgConnection,
    sources: &[Source],
    report: &ImportReport,
) -> StoreResult<()> {
    let names: Vec<&str> = sources.iter().map(Source::get_name).collect();
    let rejections: Vec<String> = report.rejections.iter().map(|line| line.replace('\0', "")).collect();
    let statement = sql_query(include_str!("../sql/save_import_report.sql"))
        .bind::<Array<Text>, _>(names)
        .bind::<Json, _>(JsonColumn(&report.summary))
        .bind::<Array<Text>, _>(rejections)
        .bind::<Bool, _>(report.summary.count_written_records() > 0);
    statement.execute(&mut connection).await.map(drop).map_err(to_store_error)
}
