//! Every row and key of the input is stored or reported.

use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, merge_json, pluck_field};
use serde_json::{Value, json};

const MARKETS: [&str; 3] =
    ["솔숲시장,서울 종로구 느티로 5,37.5", "달빛시장,서울 중구 버들로 7,37.6", "별빛시장,서울 강서구 솔골로 9,37.7"];

/// Writes `file_name` with rows that all have one id, and the mapping `markets.toml`.
fn write_markets(app: &TestApp, file_name: &str, rows: &[&str]) {
    let mapping = "source = \"MARKETS\"\n[columns]\nid = \"id\"\nname = \"name\"\naddress_road = \"address\"\nlat = \"lat\"\nlon = \"lon\"";
    app.write_file("markets.toml", mapping);
    app.write_file(
        file_name,
        rows.iter().fold("id,lon,name,address,lat\n".to_owned(), |file, row| format!("{file}B1,127,{row}\n")),
    );
}

#[track_caller]
fn import_markets(app: &TestApp, flags: &str, rows: &[&str]) -> Value {
    write_markets(app, "markets.csv", rows);
    app.run_json_command(&format!("import markets.csv --source markets.toml{flags}"))
}

#[track_caller]
fn assert_counts(summary: &Value, expected: Value) {
    let keys = ["outOfScope", "rejected", "repeated", "new", "changed", "unchanged"];
    let counts = keys.into_iter().filter(|key| summary[key] != 0).map(|key| (key.to_owned(), summary[key].clone()));
    assert_eq!(Value::Object(counts.collect()), expected);
    assert_eq!(summary["read"], keys.iter().map(|key| summary[key].as_u64().unwrap()).sum::<u64>());
}

#[test]
fn distinct_rows_with_one_id_become_records_that_reload_matches() {
    let app = TestApp::new();
    let [a, b, c] = MARKETS;
    assert_counts(&import_markets(&app, "", &[a, b, c, a]), json!({ "repeated": 1, "new": 3 }));
    assert_counts(
        &app.run_json_command("resolve markets.csv --source markets.toml --out places.csv"),
        json!({ "repeated": 1, "new": 3 }),
    );
    assert_counts(&import_markets(&app, " --complete", &[c, a, b]), json!({ "unchanged": 3 }));
    assert_counts(
        &import_markets(&app, "", &[&b.replace("37.6", "37.61"), a]),
        json!({ "changed": 1, "unchanged": 1 }),
    );
}

#[test]
fn record_with_shared_id_is_never_reassigned_to_another_business() {
    let app = TestApp::new();
    let [a, b, c] = MARKETS;
    let list_records = || app.run_sql("SELECT source_id, name, place_id FROM records ORDER BY name");
    import_markets(&app, "", &[a]);
    let first = list_records();
    import_markets(&app, "", &[b, a]);
    let both = list_records();
    assert!(both.contains(&first[0]), "{both:?}");
    assert_eq!(import_markets(&app, " --complete --force", &[b])["new"], 0);
    assert_eq!(import_markets(&app, "", &[c])["new"], 1);
    assert!(both.iter().all(|record| list_records().contains(record)));
}

#[test]
fn two_files_of_one_load_with_one_id_for_two_businesses_give_two_records() {
    let app = TestApp::new();
    write_markets(&app, "a.csv", &MARKETS[..1]);
    write_markets(&app, "b.csv", &MARKETS[1..2]);
    assert_counts(&app.run_json_command("import a.csv b.csv --source markets.toml"), json!({ "new": 2 }));
}

#[test]
fn equal_id_and_name_in_two_provinces_give_two_records() {
    let app = TestApp::new();
    write_markets(&app, "a.csv", &["중앙시장,서울 종로구 느티로 5,37.5"]);
    write_markets(&app, "b.csv", &["중앙시장,부산 중구 갈매기로 1,35.1"]);
    app.run_json_command("import a.csv --source markets.toml");
    assert_counts(
        &app.run_json_command("import b.csv a.csv --source markets.toml"),
        json!({ "new": 1, "unchanged": 1 }),
    );
    assert_eq!(app.run_sql("SELECT address_road FROM records WHERE source_id = 'B1'"), ["서울 종로구 느티로 5"]);
}

#[test]
fn rows_with_shared_id_are_found_again_without_road_address_column() {
    let app = TestApp::new();
    let rows = ["0100", "0101"]
        .map(|phone| format!("솔숲,동물병원,서울 종로구 느티로 5,서울 종로구 솔골동 1,02-555-{phone}\n"));
    for road_column in ["도로명주소", "새주소"] {
        app.write_file("culture.csv", format!("시설명,카테고리3,{road_column},지번주소,전화번호\n{}", rows.concat()));
        app.run_json_command("import culture.csv");
        assert_eq!(app.count_rows("records"), 2, "{road_column}");
    }
}

#[test]
fn id_reused_in_another_district_overwrites_nothing() {
    let app = TestApp::new();
    write_markets(&app, "a.csv", &MARKETS[..1]);
    write_markets(&app, "b.csv", &MARKETS[1..2]);
    app.run_json_command("import a.csv --source markets.toml");
    assert_counts(&app.run_json_command("import b.csv --source markets.toml"), json!({ "new": 1 }));
    assert_counts(&app.run_json_command("import b.csv a.csv --source markets.toml"), json!({ "unchanged": 2 }));
    assert_eq!(app.run_sql("SELECT name FROM records WHERE source_id = 'B1'"), ["솔숲시장"]);
}

#[test]
fn record_keeps_its_id_after_renaming_and_move_within_its_district() {
    let app = TestApp::new();
    import_markets(&app, "", &MARKETS[..1]);
    assert_counts(&import_markets(&app, "", &["새솔숲시장,서울 종로구 버들로 9,37.51"]), json!({ "changed": 1 }));
}

#[test]
fn stored_id_with_no_break_space_is_found_by_its_row() {
    let app = TestApp::new();
    write_markets(&app, "markets.csv", &[&MARKETS[0].replace("느티로 ", "느티로\u{a0}")]);
    app.write_file("markets.toml", app.read_file("markets.toml").replace("id = \"id\"\n", ""));
    app.run_json_command("import markets.csv --source markets.toml");
    // Format version 1 kept the no-break space.
    app.run_sql("UPDATE records SET source_id = replace(source_id, ' 5', chr(160) || '5'), fingerprint = 0");
    assert_eq!(app.run_json_command("import markets.csv --source markets.toml")["new"], 0);
    assert_eq!(app.run_sql("SELECT source_id FROM records"), ["솔숲시장|서울 종로구 느티로\u{a0}5"]);
}

#[test]
fn item_replaced_by_later_item_is_reported_with_its_line() {
    let app = TestApp::new();
    app.write_items(
        "items.jsonl",
        &[build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "1", "달빛", 9)],
    );
    for command in ["import items.jsonl", "resolve items.jsonl --out places.csv"] {
        assert_counts(&app.run_json_command_with_status(3, command), json!({ "rejected": 1, "new": 1 }));
        assert!(app.run_command(command).stderr.contains("items.jsonl:1: line 2 has the same id"));
    }
}

#[test]
fn load_larger_than_memory_merges_versions_across_its_temporary_files() {
    let app = TestApp::new();
    let build_items = |text: &str| -> Vec<Value> {
        let overview = json!({ "overview": text.repeat(45_000), "lat": null, "lon": null });
        (0..400)
            .map(|number| {
                merge_json(build_bulk_item("PET_TOUR", &number.to_string(), "솔숲", number), overview.clone())
            })
            .collect()
    };
    app.write_items("old.jsonl", &build_items("o"));
    app.write_items("new.jsonl", &build_items("n"));
    assert_counts(&app.run_json_command("import old.jsonl new.jsonl"), json!({ "new": 400, "unchanged": 400 }));
    assert_eq!(app.count_rows("records WHERE details ->> 'overview' LIKE 'n%'"), 400);
}

#[test]
fn unreadable_value_is_reported_with_its_line_and_its_row_is_stored() {
    let app = TestApp::new();
    write_markets(&app, "markets.csv", &[&MARKETS[0].replace("37.5", "3.75")]);
    let output = app.run_command("--json import markets.csv --source markets.toml");
    assert!(output.exit_code == 0 && output.stderr.contains("markets.csv:2: the coordinates"), "{}", output.stderr);
    assert_eq!(
        (serde_json::from_str::<Value>(&output.stdout).unwrap()["warnings"].take(), app.count_rows("records")),
        (json!(1), 1)
    );
}

#[test]
fn unknown_parameter_or_body_key_returns_400_and_writes_nothing() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let (before, items) = (app.get_row_versions(), [build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    let cases = [
        ("POST /internal/places/bulk?dryRun=true".to_owned(), json!({ "items": items }), "dryRun"),
        ("POST /internal/places/bulk".to_owned(), json!({ "items": items, "dryRun": true }), "dryRun"),
        (
            format!("PATCH /api/v1/admin/places/{id}"),
            json!({ "overview": "고침", "telephone": "02-555-0100" }),
            "telephone",
        ),
        (format!("PATCH /api/v1/admin/places/{id}?saw=2026-01-01T00:00:00"), json!({ "overview": "고침" }), "saw"),
        (format!("GET /internal/places/indexing?afterId={id}"), Value::Null, "afterId"),
    ];
    for (request, body, name) in cases {
        assert_eq!(
            pluck_field(
                &server.send_json(&request, body).assert_error(400, "VALIDATION_FAILED").json["data"],
                "/field"
            ),
            [name]
        );
    }
    assert_eq!(app.get_row_versions(), before);
}

#[test]
fn bulk_item_with_unknown_keys_erases_nothing_and_is_warned_about() {
    let app = TestApp::new();
    let server = app.start_server();
    let [id] =
        server.load_items([merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), json!({ "tel": "02-555-0100" }))]);
    let before = server.get_place(&id);
    let misspelt =
        json!({ "source": "PET_TOUR", "sourceId": "1", "name": "솔숲", "address": "서울", "phone": "02-555-0199" });
    let warnings = pluck_field(&server.post_bulk(&[misspelt])["warnings"], "/message");
    assert_eq!(warnings, ["the key \"address\" is not known", "the key \"phone\" is not known"]);
    assert_eq!(server.get_place(&id), before);
}

#[test]
fn invalid_bulk_item_is_named_by_its_index() {
    let app = TestApp::new();
    let server = app.start_server();
    let cases = [
        (json!({ "modifiedAt": "어제" }), "items[1].modifiedAt"),
        (json!({ "source": "PET_TUOR" }), "items[1].source"),
        (json!({ "status": "OPEN" }), "items[1]"),
    ];
    for (fields, expected) in cases {
        let items = [
            build_bulk_item("PET_TOUR", "1", "솔숲", 0),
            merge_json(build_bulk_item("PET_TOUR", "2", "달빛", 9), fields),
        ];
        let response = server
            .send_json("POST /internal/places/bulk", json!({ "items": items }))
            .assert_error(400, "VALIDATION_FAILED");
        assert_eq!(pluck_field(&response.json["data"], "/field"), [expected]);
    }
    let skips =
        server.post_bulk(&[merge_json(
            build_bulk_item("PET_TOUR", "2", "달빛", 9),
            json!({ "modifiedAt": "2962-01-01" }),
        )])["skips"]
            .take();
    assert!(skips[0]["reason"] == "INVALID" && expect_string(&skips[0]["detail"]).contains("in the future"), "{skips}");
}
