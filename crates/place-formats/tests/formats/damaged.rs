//! Damaged or unusual input is read, reported with its line, or refused. Nothing is lost silently.

use place_domain::BusinessStatus;
use place_domain::rows::ParsedRow;
use place_domain::versioning::RecordFields;
use place_formats::{Layout, ReadOptions};

use crate::{LICENCES, read_messages, read_records, read_rows, read_rows_with_options, read_source_rows};

const PARKS: &str = "공원명,주소,위도,경도,폐쇄일,비고\n솔숲,서울 종로구 느티로 5,37.5,127,,\n달빛,서울 종로구 느티로 7,37.6,127,,\n별빛,서울 종로구 느티로 9,37.7,127,,\n";

fn build_park_options() -> ReadOptions {
    let mapping = "source = \"CITY_PARKS\"\n[columns]\nname = \"공원명\"\naddress_road = \"주소\"\nlat = \"위도\"\nlon = \"경도\"\nclosed_on = \"폐쇄일\"";
    ReadOptions { layout: Some(Layout::from_toml(mapping).unwrap()), ..ReadOptions::default() }
}

/// Returns the first record of `PARKS` after a replacement, with its warnings.
fn read_first_park(from: &str, to: &str) -> (place_domain::Record, Vec<String>) {
    let row = read_source_rows(PARKS.replacen(from, to, 1), &build_park_options()).unwrap().remove(0);
    let ParsedRow::Accepted(record) = row.content else { panic!("{:?}", row.content) };
    (record, row.warnings)
}

#[test]
fn unclosed_quote_in_last_cell_rejects_file_with_line_number() {
    let unclosed = PARKS.replace("37.5,127,,", "37.5,127,,\"메모");
    let closed_by_later_cell = unclosed.replace("37.7,127,,", "37.7,127,,\"끝\"");
    for file in [unclosed, closed_by_later_cell] {
        let error = read_rows_with_options(file, &build_park_options()).unwrap_err();
        assert!(error.contains("line 2: a quote is not closed"), "{error}");
    }
}

#[test]
fn rows_between_two_stray_quotes_are_reported() {
    let file = PARKS.replace("37.5,127,,", "37.5,127,,\"메모").replace("37.6,127,,", "37.6,127,,5\"");
    let rows = read_rows_with_options(file, &build_park_options()).unwrap();
    assert!(
        matches!(&rows[..], [ParsedRow::Rejected(rejection), ParsedRow::Accepted(_)] if rejection.cause.contains("quote")),
        "{rows:?}"
    );
}

#[test]
fn stray_quotes_in_different_columns_reject_the_combined_row() {
    // The unnamed last column lets a row be one cell short.
    let file = PARKS.replace('\n', ",\n").replace("37.5,127,", "37.5,127,\"").replace("37.6,127,,", "37.6,127,,\"");
    let rows = read_rows_with_options(file, &build_park_options()).unwrap();
    assert!(
        matches!(&rows[..], [ParsedRow::Rejected(rejection), ParsedRow::Accepted(_)] if rejection.cause.contains("quote")),
        "{rows:?}"
    );
}

#[test]
fn stray_quotes_on_adjacent_rows_reject_the_combined_row() {
    let file = PARKS.replace("솔숲,", "솔숲,\"").replace("느티로 7,", "느티로 7\",");
    let rows = read_rows_with_options(file, &build_park_options()).unwrap();
    assert!(
        matches!(&rows[..], [ParsedRow::Rejected(rejection), ParsedRow::Accepted(_)] if rejection.cause.contains("quote")),
        "{rows:?}"
    );
}

#[test]
fn layout_without_ids_refuses_a_renamed_address_column() {
    let file = "식당명,도로명주소,지번주소,식당위도,식당경도,식당상태\n솔숲,서울 종로구 느티로 5,,37.5,127,운영중\n";
    assert_eq!(read_records(file).len(), 1);
    for (name, cause) in [("도로명주소", "missing column"), ("지번주소", "no known layout fits")] {
        assert!(read_rows(file.replace(name, "새주소")).unwrap_err().contains(cause), "{name}");
    }
}

#[test]
fn suggested_mapping_prefers_addresses_to_their_codes() {
    let error =
        read_rows("건물관리번호,점포관리번호,상호명,지번코드,지번주소,도로명코드,도로명,도로명주소\n").unwrap_err();
    for line in ["id = \"점포관리번호\"", "address_road = \"도로명주소\"", "address_jibun = \"지번주소\""]
    {
        assert!(error.contains(line), "{error}");
    }
}

#[test]
fn multiline_quoted_cell_parses_as_one_value() {
    let file = PARKS.replace("37.5,127,,", "37.5,127,,\"첫 줄, \"\"인용\"\"\n둘째 줄\"");
    assert_eq!(
        read_rows_with_options(file, &build_park_options()),
        read_rows_with_options(PARKS, &build_park_options())
    );
}

#[test]
fn invalid_byte_rejects_only_its_row_in_both_encodings() {
    for encoding in [encoding_rs::UTF_8, encoding_rs::EUC_KR] {
        let (mut bytes, name) = (encoding.encode(LICENCES).0.into_owned(), encoding.encode("얌집").0);
        let index = bytes.windows(name.len()).position(|window| *window == *name).unwrap();
        bytes[index] = 0xff;
        let [ParsedRow::Rejected(_), ParsedRow::Accepted(second)] = &read_rows(&bytes).unwrap()[..] else {
            panic!("{encoding:?}")
        };
        assert_eq!(*second, read_records(LICENCES)[1]);
        assert!(read_messages(bytes)[0].starts_with("file:2: 사업장명 holds bytes"));
    }
}

#[test]
fn undecodable_phone_warns_and_keeps_stored_phone() {
    let row =
        read_source_rows(LICENCES.replace("025550115", "02555\u{fffd}"), &ReadOptions::default()).unwrap().remove(0);
    assert!(!row.layout_fields.contains(RecordFields::TEL) && row.warnings[0].contains("전화번호"), "{row:?}");
}

#[test]
fn missing_column_or_key_keeps_stored_value() {
    let camp = r#"{"items":[{"contentId":7,"facltNm":"솔숲","intro":""},{"contentId":8,"facltNm":"달빛"}]}"#;
    for (file, present, absent) in [
        (LICENCES.replace("전화번호", "연락처"), RecordFields::ADDRESS_ROAD, RecordFields::TEL),
        (camp.to_owned(), RecordFields::OVERVIEW, RecordFields::STATUS),
    ] {
        let fields = read_source_rows(file, &ReadOptions::default()).unwrap()[1].layout_fields;
        assert!(fields.contains(present) && !fields.contains(absent), "{fields:?}");
    }
}

#[test]
fn mapping_key_absent_from_all_items_rejects_file() {
    let file = r#"[{"공원명":"솔숲","주소":"서울 종로구 느티로 5","위도":37.5,"경도":127,"폐쇄일자":"2024-02-03"}]"#;
    assert!(read_rows_with_options(file, &build_park_options()).unwrap_err().contains("\"폐쇄일\""));
}

#[test]
fn full_width_and_sexagesimal_coordinates_are_read() {
    for (text, expected) in [("３７.５", 37.5), ("\"37°30'10\"\"\"", 37.502_777_8), ("37도 30.5분", 37.508_333_3)]
    {
        let (record, warnings) = read_first_park("37.5", text);
        assert_eq!((record.position.map(|position| position.lat()), warnings), (Some(expected), Vec::new()), "{text}");
    }
}

#[test]
fn unusable_coordinates_are_reported() {
    for text in ["북쪽 3", "19.69", "37°70'", ""] {
        let (record, warnings) = read_first_park("37.5", text);
        assert!(record.position.is_none() && warnings[0].contains("coordinates"), "{text}: {warnings:?}");
    }
}

#[test]
fn closing_date_sets_closed_status_unless_in_future() {
    let cases = [
        ("20240203 1305", Some(BusinessStatus::Closed), Some("2024-02-03"), 0),
        ("2024.02", Some(BusinessStatus::Closed), None, 1),
        ("9999-12-31", None, None, 0),
        ("99999999", None, None, 0),
        ("9999-99-99", None, None, 0),
    ];
    for (text, status, date, warning_count) in cases {
        let (record, warnings) = read_first_park("127,,", &format!("127,{text},"));
        let closed_on = record.closed_on.map(|date| date.to_string());
        assert_eq!((record.status, closed_on.as_deref(), warnings.len()), (status, date, warning_count), "{text}");
    }
}

#[test]
fn no_break_space_in_address_yields_same_record() {
    assert_eq!(read_first_park("느티로 5", "느티로\u{a0}5"), read_first_park("", ""));
}

#[test]
fn future_timestamp_rejects_row() {
    let item = r#"{"source":"PET_TOUR","sourceId":"1","name":"솔숲"}"#;
    let items = format!("{item}\n{}\n", item.replace('}', r#","modifiedAt":"2962-06-19"}"#));
    for file in [LICENCES.replace("2026-06-19", "2962-06-19"), items] {
        assert!(read_messages(&file)[0].ends_with("\"2962-06-19\" is in the future"));
        assert_eq!(read_rows(file).unwrap().iter().filter(|row| matches!(row, ParsedRow::Rejected(_))).count(), 1);
    }
}

#[test]
fn second_sheet_is_loaded_or_reported() {
    let cases = [
        (LICENCES.replace("사업장명", "상호"), 2, "sheet \"Sheet2\" has no known header"),
        (LICENCES.split_once('\n').unwrap().1.to_owned(), 2, "sheet \"Sheet2\" has no known header"),
        (LICENCES.replace("전화번호", "연락처"), 4, "sheet \"Sheet2\": the header lacks the column"),
    ];
    for (second_sheet, kept_count, expected) in cases {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        for text in [LICENCES, &second_sheet] {
            let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
            let table: Vec<Vec<String>> = reader.into_deserialize().map(Result::unwrap).collect();
            workbook.add_worksheet().write_row_matrix(0, 0, table).unwrap();
        }
        let bytes = workbook.save_to_buffer().unwrap();
        assert_eq!(
            read_rows(&bytes).unwrap().iter().filter(|row| matches!(row, ParsedRow::Accepted(_))).count(),
            kept_count
        );
        assert!(read_messages(&bytes)[0].contains(expected), "{:?}", read_messages(&bytes));
    }
}

#[test]
fn source_option_conflicting_with_content_rejects_file() {
    let tour_page = r#"{"items":[{"contentid":"8","title":"솔숲"}]}"#;
    let item = r#"{"source":"PET_TOUR","sourceId":"1","name":"솔숲"}"#;
    for (file, source) in [(tour_page, "PET_TUOR"), (item, "PET_TUOR"), (LICENCES, "MOIS_CAFE")] {
        let options = ReadOptions { source: source.parse().ok(), ..ReadOptions::default() }.with_own_source_declared();
        assert!(
            read_rows_with_options(file, &options).unwrap_err().contains(&format!("--source names {source}")),
            "{file}"
        );
    }
    assert!(read_rows_with_options(LICENCES, &build_park_options()).unwrap_err().contains("the mapping needs"));
}

#[test]
fn suggested_mapping_does_not_use_publisher_code_as_id() {
    let error = read_rows("시장명,소재지도로명주소,제공기관코드\n솔숲시장,서울 종로구 느티로 5,B553000\n").unwrap_err();
    assert!(error.contains("# id = \"\""), "{error}");
}
