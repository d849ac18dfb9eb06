//! Tests of the readers and writers through their public functions. All rows are synthetic.
#![cfg(test)]

mod damaged;
mod file_variants;
mod layouts;
mod writing;

use place_domain::Record;
use place_domain::rows::{ParsedRow, SourceRow};
use place_formats::ReadOptions;

const LICENCES: &str = "\
개방자치단체코드,관리번호,인허가일자,영업상태명,폐업일자,사업장명,도로명주소,전화번호,좌표정보(X),좌표정보(Y),데이터갱신시점
3000000,3000000-101-2019-00007,2019-03-14,영업/정상,,똠얌집,\"서울특별시 종로구 감나무길 4, 2층\",025550115,198000.5,451000.25,2026-06-19 09:32:09
3000000,3000000-101-2020-00012,2020-01-02,폐업,2024-02-03,멍멍샾 분식,서울특별시 종로구 느티로 5,,198400,451300,2026-06-01 10:00:00
";

fn read_rows_with_options(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Vec<ParsedRow<Record>>, String> {
    Ok(read_source_rows(bytes, options)?.into_iter().map(|row| row.content).collect())
}

/// Returns the rows with their line numbers and warnings, and without the fields that the file lacks.
fn read_source_rows(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Vec<SourceRow<Record>>, String> {
    let mut rows = Vec::new();
    let sink = |chunk| {
        rows.extend(chunk);
        Ok(())
    };
    let summary =
        place_formats::read_file(bytes.as_ref(), options, |record| record, sink).map_err(|error| error.to_string())?;
    rows.iter_mut().for_each(|row: &mut SourceRow<_>| row.layout_fields -= summary.absent_fields);
    Ok(rows)
}

fn read_rows(bytes: impl AsRef<[u8]>) -> Result<Vec<ParsedRow<Record>>, String> {
    read_rows_with_options(bytes, &ReadOptions::default())
}

/// Returns the messages about rejected rows and unreadable values.
fn read_messages(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let rows = read_source_rows(bytes, &ReadOptions::default()).unwrap();
    rows.iter().flat_map(|row| row.format_messages("file")).collect()
}

fn read_records(bytes: impl AsRef<[u8]>) -> Vec<Record> {
    let expect_record = |row| if let ParsedRow::Accepted(record) = row { record } else { panic!("{row:?}") };
    read_rows(bytes).unwrap().into_iter().map(expect_record).collect()
}
