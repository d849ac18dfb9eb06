//! Each encoding and format variant of a file yields the same records, or an error that names the cause.

use std::io::Write;

use place_domain::rows::ParsedRow;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use unicode_normalization::UnicodeNormalization;

use crate::{LICENCES, read_records, read_rows};

fn parse_licence_table() -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(LICENCES.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

fn encode_csv(separator: u8, table: Vec<Vec<String>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    table.into_iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn build_workbook() -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "일반음식점 현황").unwrap();
    sheet.write_row_matrix(2, 0, parse_licence_table()).unwrap();
    let date = rust_xlsxwriter::ExcelDateTime::from_ymd(2019, 3, 14).unwrap();
    sheet.write_with_format(3, 2, &date, &rust_xlsxwriter::Format::new().set_num_format("m/d/yy")).unwrap();
    sheet.write(3, 8, 198_000.5).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[test]
fn encoding_and_format_variants_yield_same_records() {
    let utf16 =
        |bom: &str, bytes: fn(u16) -> [u8; 2]| format!("{bom}{LICENCES}").encode_utf16().flat_map(bytes).collect();
    let reversed = parse_licence_table().into_iter().map(|row| row.into_iter().rev().collect()).collect();
    let cases: [(&str, Vec<u8>); 18] = [
        ("CP949", encoding_rs::EUC_KR.encode(LICENCES).0.into()),
        ("UTF-8 with a mark", format!("\u{feff}{LICENCES}").into()),
        ("UTF-16 LE", utf16("\u{feff}", u16::to_le_bytes)),
        ("UTF-16 BE", utf16("\u{feff}", u16::to_be_bytes)),
        ("semicolons", encode_csv(b';', parse_licence_table())),
        ("tabs", encode_csv(b'\t', parse_licence_table())),
        ("other column order", encode_csv(b',', reversed)),
        ("CRLF", LICENCES.replace('\n', "\r\n").into()),
        ("no last line break", LICENCES.trim_end().into()),
        ("title", format!("[붙임] 일반음식점 현황\n\n{LICENCES}").into()),
        ("empty rows", LICENCES.replace('\n', "\n,,,,,,,,,,\n\n").into()),
        ("padded and cased header", LICENCES.replace("사업장명", " 사업장 명 ").replace("(X)", "（x）").into()),
        (
            "numbers from a data frame",
            LICENCES.replace("3000000,", "3000000.0,").replace("025550115", "025550115.0").into(),
        ),
        ("date spellings", LICENCES.replace("2019-03-14", "2019. 3. 14.").replace("2024-02-03", "20240203").into()),
        ("decimal commas", LICENCES.replace("198000.5", "\"198000,5\"").into()),
        ("decomposed Hangul", LICENCES.nfd().collect::<String>().into()),
        ("gzip", compress_gzip(LICENCES.as_bytes())),
        ("xlsx", build_workbook()),
    ];
    for (case, bytes) in cases {
        assert_eq!(read_rows(bytes), read_rows(LICENCES), "{case}");
    }
    assert_eq!(read_records(LICENCES)[0].name, "똠얌집");
}

#[test]
fn invalid_file_is_rejected_with_cause() {
    let truncate = |bytes: &[u8], byte_count: usize| bytes[..bytes.len() - byte_count].to_vec();
    let item = r#"{"source":"PET_TOUR","sourceId":"1","name":"park"}"#;
    let cases: [(Vec<u8>, &str); 11] = [
        (Vec::new(), "empty"),
        (LICENCES.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16 without a byte order mark"),
        (truncate(LICENCES.as_bytes(), 30), "cut off"),
        (truncate(&compress_gzip(LICENCES.as_bytes()), 12), "cannot be read"),
        (truncate(&build_workbook(), 40), "workbook"),
        (truncate(format!("{item}\n{item}").as_bytes(), 5), "cut off"),
        (truncate(format!("[{item},{item}]").as_bytes(), 5), "cut off"),
        (LICENCES.replace("2층\"", "2층").into(), "quote"),
        (
            LICENCES.replace("3000000-101-2019-00007", "3.22E+17").replace("3000000-101-2020-00012", "3.22E+17").into(),
            "damaged",
        ),
        (compress_gzip(format!("{LICENCES}{}", "a".repeat(5 << 20)).as_bytes()), "longer than 4 MiB"),
        (r#"{"a":"#.repeat(10_000).into(), "recursion"),
    ];
    for (bytes, cause) in cases {
        let error = read_rows(bytes).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

fn build_sample_files() -> Vec<Vec<u8>> {
    let item = r#"{"source":"PET_TOUR","sourceId":"1","name":"솔숲","lat":"37.5","lon":127,"modifiedAt":"2024-02-03 오후 1:05"}"#;
    let page = r#"{"items":{"item":[{"contentid":"8","title":"솔숲","mapx":127,"mapy":"37.5","modifiedtime":"20240203130500"}]}}"#;
    vec![LICENCES.into(), format!("{item}\n{item}\n").into(), page.into(), build_workbook()]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: Config::default().cases * 8, ..Config::default() })]

    /// `PROPTEST_CASES` makes it a longer fuzzing run.
    #[test]
    fn corrupted_files_yield_only_storable_records(
        mut bytes in select(build_sample_files()),
        edits in proptest::collection::vec((any::<Index>(), 0..12_usize, r#"\PC{0,3}|[\x00",\n{}\[\]\\]|NaN|1e999|-|9{1,25}|\\u0000|\\ud800"#), 1..5),
        byte_edit in proptest::option::weighted(0.2, any::<(Index, u8)>()),
    ) {
        for (index, length, text) in edits {
            let start = index.index(bytes.len());
            bytes.splice(start..(start + length).min(bytes.len()), text.into_bytes());
        }
        byte_edit.inspect(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
        for row in read_rows(bytes).unwrap_or_default() {
            let ParsedRow::Accepted(record) = row else { continue };
            let json = serde_json::to_string(&record).unwrap();
            prop_assert!(!record.name.is_empty() && !json.replace(r"\\", "").contains(r"\u0000"), "{}", json);
            prop_assert_eq!(serde_json::from_str::<place_domain::Record>(&json).unwrap(), record);
        }
    }
}
