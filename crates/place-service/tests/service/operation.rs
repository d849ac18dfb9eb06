use std::process::Command;

use place_test_support::mock_server::MockServer;
use place_test_support::proxy::TcpProxy;
use place_test_support::test_app::TestApp;
use place_test_support::{broker, build_bulk_item, expect_string, pluck_field, require_env_var, wait_until};
use serde_json::json;

#[test]
fn concurrently_started_instances_migrate_once() {
    let app = TestApp::new();
    let processes: Vec<_> = (0..4).map(|_| app.spawn_process(&mut app.build_command("serve"))).collect();
    for process in processes {
        process.wait_until_listening().unwrap().send_request("GET /actuator/health").assert_status(200);
    }
    assert_eq!(app.count_rows("change_log_head"), 1);
}

#[test]
fn import_succeeds_for_database_owner_without_superuser() {
    let app = TestApp::new();
    let name = &app.name;
    app.run_sql(&format!("CREATE ROLE {name} LOGIN PASSWORD 'x'; ALTER DATABASE {name} OWNER TO {name}"));
    let mut url = url::Url::parse(&app.get_database_url()).unwrap();
    url.set_username(name).and(url.set_password(Some("x"))).unwrap();
    assert_eq!(
        app.with_env_var("DATABASE_URL", url).import_items(&[build_bulk_item("PET_TOUR", "1", "솔숲", 0)])["new"],
        1
    );
}

#[test]
fn server_returns_503_during_database_outage_and_recovers() {
    let app = TestApp::new();
    let database_proxy = TcpProxy::start_proxy(&app.get_database_url());
    let server = app.start_server_with_env(&[("DATABASE_URL", &database_proxy.url)]);
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    let detail_request = format!("GET /api/v1/places/{id}");

    database_proxy.set_down(true);
    for request_line in [
        detail_request.as_str(),
        "GET /api/v1/places",
        "GET /actuator/health/readiness",
        "GET /v1/places/r1/static/list.json",
        "GET /console",
    ] {
        server.send_request(request_line).assert_status(503);
    }
    server
        .send_json("POST /internal/places/bulk", json!({ "items": [build_bulk_item("PET_TOUR", "2", "달빛", 1)] }))
        .assert_error(503, "SERVICE_UNAVAILABLE");
    server.send_request("GET /actuator/health/liveness").assert_status(200);

    database_proxy.set_down(false);
    wait_until("the server recovers", || server.send_request(&detail_request).status == 200);
    server.load_items([build_bulk_item("PET_TOUR", "2", "달빛", 1)]);
}

#[test]
fn shutdown_finishes_requests_in_flight() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let receiver = std::sync::Mutex::new(receiver);
    let ingest = MockServer::start_server(move |_| receiver.lock().unwrap().recv().unwrap());
    let app = TestApp::new().with_env_var("PLACE_INGEST__URL", &ingest.url);
    let mut server = app.start_server();
    let [id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    std::thread::scope(|scope| {
        scope.spawn(|| server.get_data(&format!("/api/v1/places/{id}/documents")));
        wait_until("the request is in flight", || !ingest.get_requests("").is_empty());
        server.process.send_sigterm();
        wait_until("the shutdown has begun", || server.process.read_log().contains("finishing"));
        sender.send((200, r#"{"data":{"documents":[]}}"#.to_owned())).unwrap();
    });
    assert!(server.process.child.wait().unwrap().success());
}

#[test]
fn tls_to_database_and_broker_verifies_certificates() {
    let (app, ca_path) = (TestApp::new().with_broker(), format!("{}/tls/ca.crt", require_env_var("TEST_STATE")));
    let url =
        |options: &str| app.get_database_url().replace("127.0.0.1", "localhost").replace("sslmode=disable", options);
    let get_exit_code =
        |options| app.build_command("export").env("DATABASE_URL", url(options)).output().unwrap().status.code();
    assert_eq!((get_exit_code("sslmode=require"), get_exit_code("sslmode=verify-full")), (Some(0), Some(1)));

    let (database, amqps) =
        (url(&format!("sslmode=verify-full&sslrootcert={ca_path}")), require_env_var("TEST_AMQPS_URL"));
    app.start_server_with_env(&[("AMQP_URL", &amqps)]).send_request("GET /actuator/health").assert_status(503);
    let server =
        app.start_server_with_env(&[("DATABASE_URL", &database), ("AMQP_URL", &amqps), ("SSL_CERT_FILE", &ca_path)]);
    server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    assert!(
        app.count_rows("pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE ssl AND datname = current_database()") > 0
    );
    wait_until("the event arrives", || broker::drain_queue(&app.name).len() == 1);
}

/// Returns a new app with a copy of the database of `app`, made by the two commands in `docs/operations.md`.
pub fn restore_backup(app: &TestApp) -> TestApp {
    let (restored, dump) = (TestApp::new(), app.get_path("dump"));
    let run_program = |program: &str, options: &[&str]| {
        let mut command = Command::new(format!("{}/{program}", require_env_var("TEST_POSTGRES_BIN")));
        assert!(command.args(options).arg(&dump).status().unwrap().success());
    };
    run_program("pg_dump", &["--format=custom", "--dbname", &app.get_database_url(), "--file"]);
    run_program("pg_restore", &["--no-owner", "--exit-on-error", "--dbname", &restored.get_database_url()]);
    restored
}

#[test]
fn restored_backup_is_complete_and_accepts_writes() {
    let app = TestApp::new();
    let server = app.start_server();
    let [older_id, newer_id] =
        server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    let decision = server.merge_places(&older_id, &newer_id);
    let restored = restore_backup(&app);

    assert_eq!(
        (restored.export_places(), restored.run_json_command("verify")["differences"].clone()),
        (app.export_places(), json!({}))
    );
    let server = restored.start_server();
    server.undo_decision(&decision);
    assert_eq!(server.get_place(&newer_id)["name"], "달빛");
}

#[test]
fn republish_after_restore_supersedes_discarded_versions_of_all_ids() {
    let app = TestApp::new();
    let server = app.start_server();
    let [older_id, newer_id] =
        server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    let decision = server.merge_places(&older_id, &newer_id);
    let restored = restore_backup(&app);
    let expected_places = restored.export_places();
    server.undo_decision(&decision);

    assert_eq!(restored.run_json_command("republish")["republished"], 2);
    let restored_server = restored.start_server();
    let [discarded, republished] = [&server, &restored_server].map(|server| {
        let entries = server.get_data(&format!("/internal/places/indexing?ids={older_id},{newer_id}"));
        let times = pluck_field(&entries, "/updatedAt");
        times.iter().map(|time| expect_string(time).parse().unwrap()).collect::<Vec<chrono::NaiveDateTime>>()
    });
    assert!(republished[0] > discarded[0] && republished[1] > discarded[1]);
    assert_eq!(
        (restored.export_places(), restored.run_json_command("verify")["differences"].clone()),
        (expected_places, json!({}))
    );
}

#[test]
fn republish_sends_event_for_each_live_and_retired_id() {
    let app = TestApp::new().with_broker();
    let server = app.start_server();
    let ids =
        server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0), build_bulk_item("PET_TOUR", "2", "달빛", 9)]);
    server.merge_places(&ids[0], &ids[1]);
    let wait_for_events = || {
        wait_until("the relay has caught up", || {
            app.count_rows("outbox_cursor, change_log_head WHERE last_published_seq = last_seq") == 1
        });
        pluck_field(&broker::drain_queue(&app.name).into(), "/aggregateId")
    };
    wait_for_events();
    app.run_json_command("republish");
    assert_eq!(wait_for_events(), ids);
}
