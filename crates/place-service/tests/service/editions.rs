//! Which version of a record wins, and what a complete load withdraws.

use std::io::Write;
use std::process::Stdio;

use place_test_support::mock_server::{MockServer, build_portal_page};
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, merge_json, pluck_field, wait_until};
use serde_json::{Value, json};

const HEADER: &str = "개방자치단체코드,관리번호,인허가일자,영업상태명,사업장명,도로명주소,전화번호,좌표정보(X),좌표정보(Y),데이터갱신시점\n";
const JEJU: &str = "제주특별자치도 제주시";
const SEOGWIPO: &str = "제주특별자치도 서귀포시";
const SEOUL: &str = "서울특별시 종로구";
const BUSAN: &str = "부산광역시 중구";

fn build_row(number: usize, district: &str, timestamp: &str) -> String {
    let easting = 150_000 + number * 300;
    format!(
        "3000000,30000000102019{number:03}1,2019-03-14,영업/정상,노을{number}동물병원,{district} 버들{number}길 12,02-555-0100,{easting},451000,{timestamp}\n"
    )
}

/// Returns a licence file with the given number of rows per district, numbered from 0.
fn build_register(districts: &[(&str, usize)], timestamp: &str) -> Vec<String> {
    let districts = districts.iter().flat_map(|(district, row_count)| std::iter::repeat_n(*district, *row_count));
    districts.enumerate().map(|(number, district)| build_row(number, district, timestamp)).collect()
}

#[track_caller]
fn import_rows(app: &TestApp, expected_status: i32, flags: &str, rows: &[String]) -> Value {
    app.write_file("vets.csv", HEADER.to_owned() + &rows.concat());
    let output = app.run_command(format!("--json import vets.csv {flags}").trim_end());
    assert_eq!(output.exit_code, expected_status, "{}", output.stderr);
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| output.stderr.into())
}

fn list_values(app: &TestApp, key: &str) -> Vec<Value> {
    app.export_places().values().map(|place| place[key].clone()).collect()
}

#[test]
fn complete_load_of_one_district_withdraws_nothing_in_another() {
    let app = TestApp::new();
    let rows = build_register(&[(JEJU, 30), (SEOGWIPO, 2)], "2026-02-01");
    import_rows(&app, 0, "", &rows);
    assert_eq!(import_rows(&app, 0, "--complete", &rows[1..30])["withdrawn"], 1);
}

#[test]
fn complete_load_of_two_provinces_withdraws_nothing_in_third_province() {
    let app = TestApp::new();
    let rows = build_register(&[(SEOUL, 30), (BUSAN, 30), (JEJU, 2)], "2026-02-01");
    import_rows(&app, 0, "", &rows);
    assert_eq!(import_rows(&app, 0, "--complete", &rows[1..60])["withdrawn"], 1);
}

#[test]
fn forced_load_of_two_provinces_withdraws_only_in_its_districts() {
    let app = TestApp::new();
    let rows = build_register(&[(SEOUL, 20), (JEJU, 20), (SEOGWIPO, 20), (BUSAN, 20)], "2026-02-01");
    import_rows(&app, 0, "", &rows);
    assert_eq!(import_rows(&app, 0, "--complete --force", &rows[1..40])["withdrawn"], 1);
}

#[test]
fn complete_load_of_file_truncated_after_row_is_rejected() {
    let app = TestApp::new();
    let rows = build_register(&[(SEOUL, 100), (BUSAN, 100)], "2026-02-01");
    import_rows(&app, 0, "", &rows);
    for row_count in [170, 190, 85] {
        assert!(expect_string(&import_rows(&app, 4, "--complete", &rows[..row_count])).contains("may be cut off"));
    }
}

#[test]
fn complete_load_with_renumbered_records_passes_unforced() {
    let app = TestApp::new();
    let mut rows = build_register(&[(SEOUL, 90), (BUSAN, 10)], "2026-02-01");
    import_rows(&app, 0, "--complete", &rows);
    rows[90..].iter_mut().for_each(|row| *row = row.replace("3000000", "3250000"));
    assert_eq!(import_rows(&app, 0, "--complete", &rows)["withdrawn"], 10);
}

#[test]
fn complete_load_of_api_pages_with_one_missing_is_rejected() {
    let app = TestApp::new();
    let camps: Vec<Value> =
        (0..101).map(|number| json!({ "contentId": number, "facltNm": format!("솔숲 {number}") })).collect();
    app.write_file("1.json", build_portal_page(&camps[..100], 101).1);
    app.write_file("2.json", build_portal_page(&camps[100..], 101).1);
    app.run_json_command("import --complete 1.json 2.json");
    let output = app.run_command("import --complete 1.json");
    assert!(output.exit_code == 4 && output.stderr.contains("a page is missing"), "{}", output.stderr);
}

#[test]
fn complete_load_with_unreadable_id_withdraws_nothing() {
    let app = TestApp::new();
    let mut rows = build_register(&[(SEOUL, 100)], "2026-02-01");
    import_rows(&app, 0, "", &rows);
    rows[..10].iter_mut().for_each(|row| *row = row.replace(",30000000102019", ",3.0E+"));
    for flags in ["--complete", "--complete --force"] {
        assert_eq!(import_rows(&app, 3, flags, &rows[..99])["withdrawn"], 0);
    }
}

#[test]
fn complete_load_keeps_concurrently_stored_records() {
    let app = TestApp::new();
    let rows = build_register(&[(SEOUL, 4000)], "2026-02-01");
    import_rows(&app, 0, "", &rows[..21]);
    let mut import = app.spawn_process(app.build_command("import --complete -").stdin(Stdio::piped()));
    let mut input = import.child.stdin.take().unwrap();
    // The input exceeds the pipe buffer, so the import has started when `write_all` returns.
    input.write_all((HEADER.to_owned() + &rows[1..].concat()).as_bytes()).unwrap();
    app.import_items(&[build_bulk_item("MOIS_VET", "other writer", "샛별동물병원", 0)]);
    drop(input);
    assert!(import.child.wait().unwrap().success(), "{}", import.read_log());
    assert_eq!(app.run_sql("SELECT name FROM records WHERE is_withdrawn"), ["노을0동물병원"]);
}

#[test]
fn older_edition_changes_nothing_that_newer_edition_stored_or_lacks() {
    let app = TestApp::new();
    let mut older = build_register(&[(SEOUL, 20)], "2020-01-01");
    let mut newer: Vec<String> = older[1..].iter().map(|row| row.replace("555-0100", "555-0199")).collect();
    older.push(build_row(20, SEOUL, "2026-02-01"));
    newer.push(build_row(20, SEOUL, "2026-08-01").replace("555-0100", "555-0199"));
    import_rows(&app, 0, "--complete", &newer);
    let summary = import_rows(&app, 0, "", &older);
    assert_eq!(["new", "changed", "outdated"].map(|key| summary[key].clone()), [1, 0, 20]);
    assert_eq!(
        app.run_sql("SELECT name FROM places WHERE status <> 'ACTIVE' OR tel <> '02-555-0199'"),
        ["노을0동물병원"]
    );
}

#[test]
fn unchanged_row_of_newer_edition_is_not_written_but_outranks_older_edition() {
    let app = TestApp::new();
    let build_edition =
        |phone: &str, edition| [build_row(0, SEOUL, "2020-01-01").replace("0100", phone), build_row(1, SEOUL, edition)];
    let get_row_version = || app.run_sql("SELECT xmin, tel FROM records WHERE name = '노을0동물병원'");
    import_rows(&app, 0, "", &build_edition("0100", "2026-02-01"));
    let before = get_row_version();
    import_rows(&app, 0, "", &build_edition("0100", "2026-08-01"));
    import_rows(&app, 0, "", &build_edition("0199", "2026-06-01"));
    assert_eq!(get_row_version(), before);
}

#[test]
fn forced_load_withdraws_missing_newest_row() {
    let app = TestApp::new();
    let mut rows = build_register(&[(SEOUL, 20)], "2020-01-01");
    rows.push(build_row(20, SEOUL, "2026-02-01"));
    import_rows(&app, 0, "--complete", &rows);
    import_rows(&app, 4, "--complete", &rows[..20]);
    assert_eq!(import_rows(&app, 0, "--complete --force", &rows[..20])["withdrawn"], 1);
}

#[test]
fn closure_applies_after_future_dated_row() {
    let app = TestApp::new();
    import_rows(&app, 0, "", &[build_row(0, SEOUL, "2025-01-01")]);
    import_rows(&app, 3, "", &[build_row(0, SEOUL, "2962-01-01"), build_row(1, SEOUL, "2025-01-01")]);
    import_rows(&app, 0, "", &[build_row(0, SEOUL, "2026-01-01").replace("영업/정상", "폐업")]);
    assert_eq!(app.run_sql("SELECT status FROM places ORDER BY name"), ["CLOSED", "ACTIVE"]);
}

#[test]
fn undated_bulk_item_neither_overwrites_dated_record_nor_relists_one() {
    let app = TestApp::new();
    let dated = merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), json!({ "modifiedAt": "2026-01-01" }));
    app.import_items(&[dated, build_bulk_item("TOUR_API", "2", "달빛", 9)]);
    app.run_json_command("withdraw TOUR_API");
    let before = app.export_places();
    let result = app
        .start_server()
        .post_bulk(&[build_bulk_item("PET_TOUR", "1", "옛 이름", 0), build_bulk_item("TOUR_API", "2", "달빛", 9)]);
    assert_eq!(
        (app.export_places(), pluck_field(&result["warnings"], "/sourceId")),
        (before, vec![json!("1"), json!("2")])
    );
}

#[test]
fn newer_edition_clears_pet_conditions_and_closing_date() {
    let app = TestApp::new();
    let mapping = "source = \"PARKS\"\n[columns]\nid = \"id\"\nname = \"name\"\nlat = \"lat\"\nlon = \"lon\"\nclosed_on = \"closed\"\npet_admission = \"pets\"";
    app.write_file("parks.toml", mapping);
    for (values, expected) in
        [(",가능", "ACTIVE|[pets] 가능"), ("2024-02-03,가능", "CLOSED|[pets] 가능"), (",", "ACTIVE|")]
    {
        app.write_file("parks.csv", format!("id,name,lat,lon,closed,pets\n1,솔숲,37.5,127,{values}\n"));
        app.run_json_command("import parks.csv --source parks.toml");
        assert_eq!(app.run_sql("SELECT p.status, details ->> 'petAdmission' FROM places p, records"), [expected]);
    }
}

#[test]
fn edition_without_status_relists_withdrawn_record() {
    let app = TestApp::new();
    app.import_items(&[merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), json!({ "status": "ACTIVE" }))]);
    app.write_items("other.jsonl", &[build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    assert_eq!(app.run_json_command("import other.jsonl --complete --force")["withdrawn"], 1);
    app.import_items(&[build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    assert_eq!(list_values(&app, "status"), ["ACTIVE", "ACTIVE"]);
}

#[test]
fn renamed_phone_column_erases_no_phone() {
    let app = TestApp::new();
    import_rows(&app, 0, "", &[build_row(0, SEOUL, "2025-01-01")]);
    app.write_file("next.csv", HEADER.replace("전화번호", "연락처") + &build_row(0, SEOUL, "2026-01-01"));
    assert_eq!(
        (app.run_json_command("import next.csv")["changed"].take(), list_values(&app, "tel")),
        (json!(1), vec![json!("02-555-0100")])
    );
}

#[test]
fn record_that_moves_without_point_is_approximate_until_it_is_geocoded() {
    let geocoder_body =
        json!({ "documents": [{ "address_type": "ROAD_ADDR", "x": "129.03", "y": "35.1" }] }).to_string();
    let kakao = MockServer::start_server(move |_| (200, geocoder_body.clone()));
    let app = TestApp::new().with_env_var("PLACE_KAKAO__URL", &kakao.url).with_env_var("PLACE_KAKAO__KEY", "key");
    app.import_items(&[build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let moved = json!({ "addressRoad": "부산광역시 중구 갈매기로 1", "lat": null, "lon": null });
    assert_eq!(app.import_items(&[merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), moved)])["unlocated"], 1);
    assert_eq!(list_values(&app, "coordSource"), ["APPROXIMATE"]);

    let (server, id) = (app.start_server(), app.get_place_id("1"));
    wait_until("the place is geocoded", || server.get_place(&id)["coordSource"] == "GEOCODED");
    assert_eq!(server.get_place(&id)["lat"], 35.1);
}

#[test]
fn withdrawn_source_leaves_no_status_value_or_link() {
    let app = TestApp::new();
    let build_clinic = |source, id, name, tel| merge_json(build_bulk_item(source, id, name, 0), json!({ "tel": tel }));
    app.import_items(&[
        build_bulk_item("CULTURE_CSV", "a", "노을동물병원", 0),
        build_clinic("PET_TOUR", "b", "샛별동물병원", "02-555-0100"),
    ]);
    let before = app.export_places();
    // Record `c` has the name of record `a` and the phone number of record `b`.
    app.import_items(&[merge_json(
        build_clinic("MOIS_VET", "c", "노을동물병원", "02-555-0100"),
        json!({ "status": "CLOSED" }),
    )]);
    assert_eq!(list_values(&app, "status"), ["CLOSED"]);
    app.run_json_command("withdraw MOIS_VET");
    assert_eq!(app.export_places(), before);
}

#[test]
fn withdrawing_source_without_records_fails_and_names_it() {
    let output = TestApp::new().run_command("withdraw MOIS_VETT");
    assert!(output.exit_code == 1 && output.stderr.contains("MOIS_VETT"), "{}", output.stderr);
}
