//! File imports: order independence, idempotence, complete loads and id stability.

use std::collections::{BTreeMap, BTreeSet};

use place_test_support::test_app::TestApp;
use place_test_support::{
    build_bulk_item, expect_string, generate_overlapping_item, merge_json, pluck_field, wait_until,
};
use serde_json::{Value, json};

/// Runs `command`, and returns the records and the values of each place, without place ids.
fn read_place_contents(app: &TestApp, command: &str) -> BTreeSet<(BTreeSet<String>, String)> {
    app.run_json_command(&format!("{command} --out places.jsonl --links links.csv --review review.csv"));
    let mut records: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for row in csv::Reader::from_reader(app.read_file("links.csv").as_bytes()).records().map(Result::unwrap) {
        records.entry(row[2].to_owned()).or_default().insert(format!("{} {} {}", &row[0], &row[1], &row[4]));
    }
    let parse_content = |line| {
        let mut place: Value = serde_json::from_str(line).unwrap();
        (records[&expect_string(&place["placeId"].take())].clone(), place.to_string())
    };
    app.read_file("places.jsonl").lines().map(parse_content).collect()
}

/// Writes overlapping items with distinct keys to `all.jsonl`, and returns them in another order.
fn write_overlapping_items(app: &TestApp) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(1);
    // Excludes closed records: a place created before its closed record arrives is never deleted, whereas `resolve`
    // does not create it.
    let generated_items =
        (0..900).map(|_| generate_overlapping_item(&mut random, 80)).filter(|item| item["status"] != "CLOSED");
    let distinct: BTreeMap<String, Value> =
        generated_items.map(|item| (format!("{}{}", item["source"], item["sourceId"]), item)).collect();
    let mut items: Vec<Value> = distinct.into_values().collect();
    app.write_items("all.jsonl", &items);
    random.shuffle(&mut items);
    items
}

#[test]
fn shuffled_batches_from_two_processes_equal_offline_resolution_and_resend_writes_nothing() {
    let app = TestApp::new();
    let items = write_overlapping_items(&app);
    let (server, (sent, imported)) = (app.start_server(), items.split_at(items.len() / 2));
    std::thread::scope(|scope| {
        scope.spawn(|| sent.chunks(7).for_each(|batch| drop(server.post_bulk(batch))));
        imported.chunks(41).for_each(|batch| drop(app.import_items(batch)));
    });
    let resolved = read_place_contents(&app, "resolve all.jsonl");
    assert!(resolved.iter().any(|(records, _)| records.len() > 2));
    assert_eq!(read_place_contents(&app, "export"), resolved);

    let before = app.get_row_versions();
    assert_eq!(app.run_json_command("import all.jsonl all.jsonl")["unchanged"], items.len());
    assert_eq!(server.post_bulk(sent)["created"], 0);
    assert_eq!(app.get_row_versions(), before);
}

#[test]
fn resolve_of_shuffled_input_writes_identical_output() {
    let app = TestApp::new();
    let items = write_overlapping_items(&app);
    app.run_json_command("resolve all.jsonl --out a.geojson");
    app.write_items("shuffled.jsonl", &items);
    app.run_json_command("resolve shuffled.jsonl --out b.geojson");
    assert_eq!(app.read_file("a.geojson"), app.read_file("b.geojson"));
}

/// Sends `step_count` random loads and decisions, and asserts after each that every id still resolves and that every
/// changed entry has a later `updatedAt`. Returns the names of the operations that succeeded at least once.
fn run_random_operations(app: &TestApp, step_count: usize) -> BTreeSet<&'static str> {
    let (server, mut random) = (app.start_server(), fastrand::Rng::with_seed(2));
    let mut successful_operations = BTreeSet::new();
    let (mut served_entries, mut decisions) = (BTreeMap::<String, Value>::new(), Vec::new());
    for step in 0..step_count {
        let ids: Vec<&String> = served_entries.keys().collect();
        let [a, b] = [(); 2].map(|()| random.choice(&ids).map_or("none", |id| id.as_str()));
        let place = format!("/api/v1/admin/places/{a}");
        let (operation, response) = match random.u8(..10) {
            0 => ("merge", server.send_json(&format!("POST {place}/merge"), json!({ "placeId": b }))),
            1 => ("edit", server.send_json(&format!("PATCH {place}"), json!({ "overview": format!("고침 {step}") }))),
            2 => {
                let link = &server.send_request(&format!("GET {place}")).json["data"]["records"][0]["sourceLinkId"];
                ("detach", server.send_request(&format!("DELETE {place}/sources/{}", link.as_str().unwrap_or("none"))))
            }
            3 => {
                let decision_id = decisions.pop().unwrap_or(a.to_owned());
                ("undo", server.send_request(&format!("POST /api/v1/admin/places/decisions/{decision_id}/undo")))
            }
            _ => {
                let items = [(); 2].map(|()| generate_overlapping_item(&mut random, 4));
                ("load", server.send_json("POST /internal/places/bulk", json!({ "items": items })))
            }
        };
        match response.status {
            200 | 204 => {
                successful_operations.insert(operation);
            }
            // A decision on random ids may be invalid, name nothing or conflict with the current state.
            400 | 404 | 409 if operation != "load" => {}
            status => panic!("step {step}: {operation} returned {status}: {}", response.text),
        }
        decisions.extend(response.headers.contains_key("x-decision-id").then(|| response.get_header("x-decision-id")));

        let issued_ids = app.run_sql("SELECT id FROM places UNION ALL SELECT id FROM retired_ids");
        assert!(served_entries.keys().all(|id| issued_ids.contains(id)), "step {step} lost an id");
        let entries = server.get_data(&format!("/internal/places/indexing?ids={}", issued_ids.join(",")));
        assert_eq!(pluck_field(&entries, "/placeId").len(), issued_ids.len());
        for entry in entries.as_array().unwrap() {
            let Some(before) =
                served_entries.insert(expect_string(&entry["placeId"]), entry.clone()).filter(|before| before != entry)
            else {
                continue;
            };
            assert!(
                expect_string(&before["updatedAt"]) < expect_string(&entry["updatedAt"]),
                "step {step}: {before} became {entry}"
            );
        }
    }
    successful_operations
}

#[test]
fn random_loads_and_decisions_lose_no_id_and_leave_no_difference() {
    let app = TestApp::new();
    assert_eq!(run_random_operations(&app, 250), BTreeSet::from(["detach", "edit", "load", "merge", "undo"]));
    assert!(app.count_rows("retired_ids") > 0);
    assert_eq!(app.run_json_command("verify")["differences"], json!({}));
}

#[test]
fn verify_detects_and_repairs_corrupted_places() {
    let app = TestApp::new();
    run_random_operations(&app, 60);
    app.run_sql("UPDATE places SET name = '틀림'; DELETE FROM blocking_keys");
    assert!(app.run_json_command_with_status(5, "verify")["differences"]["places"].as_u64() > Some(0));
    app.run_json_command("verify --repair");
    assert_eq!(app.run_json_command("verify")["differences"], json!({}));
    assert_eq!(app.count_rows("places WHERE name = '틀림'"), 0);
}

/// Returns an app with `partly.jsonl`, whose second row is invalid, and `cut.jsonl`, which is truncated.
fn create_app_with_invalid_files() -> TestApp {
    let app = TestApp::new();
    let valid_item = build_bulk_item("PET_TOUR", "1", "솔숲", 0);
    app.write_file("partly.jsonl", format!("{valid_item}\n{{\"source\":\"PET_TOUR\"}}\n"));
    app.write_file("cut.jsonl", format!("{valid_item}\n{{\"source\":\"PET_"));
    app
}

#[test]
fn import_with_truncated_file_exits_4_and_writes_nothing() {
    let app = create_app_with_invalid_files();
    // Migrates the database, so that `records` exists even if the import fails before it connects.
    app.export_places();
    let output = app.run_command("import partly.jsonl cut.jsonl");
    assert_eq!(output.exit_code, 4, "{}", output.stderr);
    assert!(output.stderr.contains("cut.jsonl: line 2"), "{}", output.stderr);
    assert_eq!(app.count_rows("records"), 0);
}

#[test]
fn import_with_invalid_row_exits_3_and_writes_valid_rows_unless_dry_run() {
    let app = create_app_with_invalid_files();
    assert_eq!(app.run_json_command_with_status(3, "import --dry-run partly.jsonl")["new"], 1);
    assert_eq!(app.count_rows("records"), 0);

    let output = app.run_command("import partly.jsonl");
    assert_eq!(output.exit_code, 3, "{}", output.stderr);
    assert!(output.stderr.contains("partly.jsonl:2: sourceId is missing"), "{}", output.stderr);
    assert_eq!(app.count_rows("places"), 1);
}

#[test]
fn resolve_with_input_as_output_exits_1_and_keeps_input() {
    let app = create_app_with_invalid_files();
    let expected_content = app.read_file("partly.jsonl");
    assert_eq!(app.run_command("resolve partly.jsonl --out partly.jsonl").exit_code, 1);
    assert_eq!(app.read_file("partly.jsonl"), expected_content);
}

#[test]
fn misspelled_setting_is_named_on_stderr() {
    let stderr = TestApp::new().with_env_var("PLACE_HTTP__LISTN", "x").run_command("export").stderr;
    assert!(stderr.contains("listn"), "{stderr}");
}

/// Blocks the transaction that inserts the 20,000th record, which ends an import's second batch of 10,000, until
/// `nextval('resume_signal')` is called. Sequences are not transactional, so the blocked transaction sees the call.
const PAUSE_TRIGGER: &str = "
    CREATE SEQUENCE inserted_record_count;
    CREATE SEQUENCE resume_signal;
    CREATE FUNCTION pause_import() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF nextval('inserted_record_count') = 20000 THEN
            WHILE NOT (SELECT is_called FROM resume_signal) LOOP
                PERFORM pg_sleep(0.05);
            END LOOP;
        END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER pause_import AFTER INSERT ON records FOR EACH ROW EXECUTE FUNCTION pause_import()";

#[test]
fn load_merges_across_batches_with_concurrent_writer() {
    let app = TestApp::new();
    let generate_duplicates = |source: &'static str| {
        (0..12_000).map(move |n| build_bulk_item(source, &n.to_string(), &format!("솔숲 {n}"), n))
    };
    app.write_items(
        "twins.jsonl",
        &generate_duplicates("PET_TOUR").chain(generate_duplicates("CULTURE_CSV")).collect::<Vec<_>>(),
    );
    app.export_places();
    app.run_sql(PAUSE_TRIGGER);
    let has_session = |condition: &str| {
        app.count_rows(&format!("pg_stat_activity WHERE datname = current_database() AND {condition}")) > 0
    };
    let mut import = app.spawn_process(&mut app.build_command("import twins.jsonl"));
    wait_until("the import pauses in its second batch", || has_session("wait_event = 'PgSleep'"));

    // The write lock is granted in FIFO order, so this writer commits before the last batch. Batches are sorted by
    // key, so the last one has a duplicate of the writer's record, 9999.
    let mut other_items = generate_duplicates("TOUR_API").rev().skip(2000);
    app.write_items("other.jsonl", &[other_items.next().unwrap()]);
    let mut writer = app.spawn_process(&mut app.build_command("import other.jsonl"));
    wait_until("the second writer waits for the write lock", || has_session("wait_event_type = 'Lock'"));
    app.run_sql("SELECT nextval('resume_signal')");
    assert!(writer.child.wait().unwrap().success(), "{}", writer.read_log());

    let mut other_record_count = 1;
    wait_until("the import ends", || {
        app.import_items(&[other_items.next().unwrap()]);
        other_record_count += 1;
        import.child.try_wait().unwrap().is_some()
    });
    assert!(import.child.wait().unwrap().success(), "{}", import.read_log());
    assert_eq!(app.count_rows("records WHERE source = 'TOUR_API'"), other_record_count);
    assert_eq!(app.count_rows("records WHERE source <> 'TOUR_API'"), 24_000);
    assert_eq!(app.count_rows("places"), 12_000);
    assert_eq!(app.count_rows("retired_ids"), 0);
}

#[test]
fn stale_planner_statistics_cause_no_full_source_scan() {
    let app = TestApp::new();
    let items: Vec<Value> =
        (0..2000).map(|n| build_bulk_item("PET_TOUR", &n.to_string(), &format!("솔숲 {n}"), n)).collect();
    app.import_items(&items[..100]);
    app.run_sql("ALTER TABLE records SET (autovacuum_enabled = false); ANALYZE");
    let server = app.start_server();
    items.chunks(50).for_each(|batch| drop(server.post_bulk(batch)));
    drop(server);
    let statistics = "FROM pg_stat_user_tables WHERE relname = 'records'";
    wait_until("the table statistics show 2000 inserts", || {
        app.run_sql(&format!("SELECT n_tup_ins {statistics}")) == ["2000"]
    });
    let rows_read: usize =
        app.run_sql(&format!("SELECT idx_tup_fetch + seq_tup_read {statistics}"))[0].parse().unwrap();
    assert!(rows_read < 3 * items.len(), "{rows_read}");
}

/// Builds a licence file of clinics 0 to 9 in 광주 and 10 to 19 in 서울. `row` may change or omit each row.
fn build_register(timestamp: &str, row: impl Fn(u32, String) -> Option<String>) -> String {
    let rows = (0..20).filter_map(|n| {
        let (authority, district) =
            if n < 10 { (3590000, "광주광역시 동구") } else { (3000000, "서울특별시 종로구") };
        let place = format!("노을{n}동물병원,{district} 버들{n}길 12,{},{}", 198_000 + n * 500, 451_000);
        row(n, format!("{authority},{authority}01020191{n:02}1,2019-03-14,영업/정상,{place},{timestamp}\n"))
    });
    "개방자치단체코드,관리번호,인허가일자,영업상태명,사업장명,도로명주소,좌표정보(X),좌표정보(Y),데이터갱신시점\n"
        .to_owned()
        + &rows.collect::<String>()
}

#[test]
fn complete_import_withdraws_only_covered_districts() {
    let app = TestApp::new();
    let import_file = |status, flags: &str, file: String| {
        app.write_file("vets.csv", file);
        let output = app.run_command(&format!("--json import vets.csv --complete{flags}"));
        assert_eq!(output.exit_code, status, "{}", output.stderr);
        serde_json::from_str::<Value>(&output.stdout).unwrap_or_default()["withdrawn"].clone()
    };
    import_file(0, "", build_register("2026-02-01", |_, row| Some(row)));
    import_file(4, "", build_register("2025-01-01", |_, row| Some(row)));
    import_file(4, "", build_register("2026-03-01", |n, row| (n % 2 == 0).then_some(row)));
    assert_eq!(import_file(0, "", build_register("2026-03-01", |n, row| (n >= 10).then_some(row))), 0);
    assert_eq!(import_file(0, "", build_register("2026-04-01", |n, row| (n != 3).then_some(row))), 1);
    assert_eq!((app.count_rows("places WHERE status = 'UNKNOWN'"), app.count_rows("places")), (1, 20));
    assert_eq!(import_file(0, " --force", build_register("2026-05-01", |n, row| (n % 2 == 0).then_some(row))), 9);

    assert_eq!(app.run_json_command("withdraw MOIS_VET")["withdrawn"], 10);
    assert_eq!(app.count_rows("places WHERE status = 'UNKNOWN'"), 20);
    import_file(0, "", build_register("2026-06-01", |_, row| Some(row)));
    assert_eq!(app.count_rows("places WHERE status = 'ACTIVE'"), 20);
}

#[test]
fn ids_and_decisions_survive_renumbering_and_address_change() {
    let app = TestApp::new();
    let build_listing = |n: u32| {
        let address = json!({ "addressRoad": format!("광주광역시 동구 버들{n}길 12"), "lat": null });
        merge_json(build_bulk_item("CULTURE_CSV", &format!("c{n}"), &format!("노을{n} 동물병원"), 0), address)
    };
    app.write_file("before.csv", build_register("2026-06-01", |_, row| Some(row)));
    app.run_json_command("import before.csv --complete");
    let build_located_listing = |n| {
        merge_json(
            build_listing(n),
            json!({ "lat": "37.5613", "lon": format!("{}", 126.9782 + f64::from(n) * 0.00566) }),
        )
    };
    app.import_items(&[build_located_listing(1), build_located_listing(2)]);
    let server = app.start_server();
    let (detached_from, moved_place_id) = (app.get_place_id("c1"), app.get_place_id("c2"));
    let link =
        expect_string(&server.get_data(&format!("/api/v1/admin/places/{detached_from}"))["records"][0]["sourceLinkId"]);
    server.send_request(&format!("DELETE /api/v1/admin/places/{detached_from}/sources/{link}")).assert_status(204);
    let before = app.export_places();

    let renumber_row = |row: String| row.replace("3590000", "5805000").replace("광주광역시", "전남광주통합특별시");
    app.write_file("after.csv", build_register("2026-08-01", |_, row| Some(renumber_row(row))));
    let summary = app.run_json_command("import after.csv --complete --force");
    assert_eq!((&summary["new"], &summary["withdrawn"]), (&json!(10), &json!(10)));
    let after = app.export_places();
    assert!(after.keys().eq(before.keys()) && after.values().all(|place| place["status"] == "ACTIVE"));
    assert_ne!(app.get_place_id("c1"), app.get_place_id("580500001020191011"));

    let move_row = |row| renumber_row(row).replace("버들2길 12,199000", "느티로 80,190000");
    app.write_file("moved.csv", build_register("2026-09-01", |_, row| Some(move_row(row))));
    app.run_json_command("import moved.csv --complete");
    assert!(expect_string(&server.get_place(&moved_place_id)["address"]).contains("느티로"));
    let remaining_place_id = app.get_place_id("c2");
    let review = server.get_data("/api/v1/admin/places/review");
    assert!(
        remaining_place_id != moved_place_id
            && [&remaining_place_id, &moved_place_id].iter().all(|id| review.to_string().contains(*id)),
        "{review}"
    );
}
