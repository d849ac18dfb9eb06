use std::process::{Command, Stdio};

use place_test_support::http::ApiClient;
use place_test_support::mock_server::MockServer;
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, expect_string, pluck_field, replay_feed, wait_until};
use serde_json::{Value, json};

const NAME_WITH_SPECIAL_CHARACTERS: &str = "별'); DROP TABLE places;-- \\' \"달\" <b>&x;\r\n]]> 😀\\";

pub fn create_app_with_places(place_count: u32) -> TestApp {
    let app = TestApp::new();
    app.import_items(
        &(0..place_count)
            .map(|n| build_bulk_item("PET_TOUR", &n.to_string(), &format!("솔숲 {n}"), n))
            .collect::<Vec<_>>(),
    );
    app
}

pub fn get_page(api: &ApiClient, url: &str) -> Value {
    api.send_request(&format!("GET {url}")).assert_status(200).json
}

#[test]
fn static_feed_lists_each_place_once_and_dynamic_feed_reports_merges() {
    let app = create_app_with_places(25);
    let server = app.start_server();
    let changes_url = expect_string(&get_page(&server, "/v1/places/current/dynamic/list.json")["next_urls"][0]);
    assert!(changes_url.starts_with(&format!("{}/v1/places/r1/", server.base_url)));

    let (mut next, mut ids) = (json!("/v1/places/current/static/list.json?count=10"), Vec::new());
    while let Some(url) = next.as_str() {
        let mut page = get_page(&server, url);
        ids.extend(pluck_field(&page["data"], "/document/placeId").iter().map(expect_string));
        next = page["next_urls"][0].take();
    }
    assert_eq!(ids, Vec::from_iter(app.export_places().into_keys()));

    let decision = std::thread::scope(|scope| {
        let long_poll = scope.spawn(|| get_page(&server, &format!("{changes_url}&wait=60")));
        let decision = server.merge_places(&ids[0], &ids[1]);
        let long_poll_page = long_poll.join().unwrap();
        assert_eq!(
            long_poll_page["data"][0],
            json!({ "sid": 26, "op": "delete", "doc_id": ids[1], "document": null, "successor": ids[0] })
        );
        decision
    });
    server.undo_decision(&decision);
    let lines: String =
        get_page(&server, &changes_url)["data"].as_array().unwrap().iter().map(|entry| format!("{entry}\n")).collect();
    assert_eq!(replay_feed(&lines)[&ids[1]], server.get_place(&ids[1]));
    assert_eq!(
        pluck_field(
            &get_page(&server, &format!("/v1/places/r1/static/each.json?docid={},x", ids[3]))["data"],
            "/doc_id"
        ),
        [ids[3].as_str()]
    );

    for (status, path) in
        [(404, "r9/static/list.json"), (400, "r1/static/list.json?count=0"), (410, "r1/dynamic/list.json?from=999")]
    {
        server.send_request(&format!("GET /v1/places/{path}")).assert_status(status);
    }
    let server_with_hosts =
        app.start_server_with_env(&[("PLACE_FEEDS__HOSTS", "https://a.example,https://b.example/")]);
    assert_eq!(pluck_field(&get_page(&server_with_hosts, "/v1/places/r1/static/list.json")["next_urls"], "").len(), 2);
}

#[test]
fn special_characters_round_trip_through_xml_and_mysql_feeds() {
    let app = TestApp::new();
    let server = app.start_server();
    let [older_id, newer_id] = server.load_items([
        build_bulk_item("PET_TOUR", "1", NAME_WITH_SPECIAL_CHARACTERS, 0),
        build_bulk_item("PET_TOUR", "2", "달빛", 9),
    ]);
    let get_feed_text = |path: &str| server.send_request(&format!("GET /v1/places/r1/{path}")).assert_status(200).text;

    let xml = get_feed_text("static/list.xml?from=1");
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(
        document.descendants().find(|node| node.has_tag_name("name")).unwrap().text(),
        Some(NAME_WITH_SPECIAL_CHARACTERS)
    );

    let manual = include_str!("../../../../docs/events.md");
    let table = manual.split("```sql").nth(1).unwrap().split("```").next().unwrap();
    let copy = get_feed_text("static/list.mysql?from=1");
    server.merge_places(&older_id, &newer_id);
    let script = format!(
        "CREATE DATABASE copy; USE copy; {table}\n{copy}{}SELECT doc_id, HEX(name) FROM places;",
        get_feed_text("dynamic/list.mysql?from=3")
    );
    let name: String = NAME_WITH_SPECIAL_CHARACTERS.bytes().map(|byte| format!("{byte:02X}")).collect();
    assert_eq!(run_mariadb_script(&app, &script), format!("{older_id}\t{name}\n"));
}

fn run_mariadb_script(app: &TestApp, script: &str) -> String {
    let [data, socket] = [("--datadir", "mariadb"), ("--socket", "socket")]
        .map(|(option, name)| format!("{option}={}", app.get_path(name).display()));
    std::fs::create_dir(app.get_path("mariadb")).unwrap();
    let mut server = Command::new("mariadbd");
    server.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    // mariadbd requires `--user` when it runs as root, and ignores the option otherwise.
    let _server = app.spawn_process(server.args([
        "--no-defaults",
        &data,
        &socket,
        "--user=root",
        "--skip-networking",
        "--skip-grant-tables",
    ]));
    let run_client = |script: &str| {
        app.write_file("script.sql", script);
        let input = Stdio::from(std::fs::File::open(app.get_path("script.sql")).unwrap());
        Command::new("mariadb")
            .args(["--no-defaults", &socket, "-N", "--default-character-set=utf8mb4"])
            .stdin(input)
            .output()
            .unwrap()
    };
    wait_until("MariaDB starts", || run_client("SELECT 1").status.success());
    let output = run_client(script);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn repeatedly_killed_collector_produces_exact_copy() {
    let app = create_app_with_places(300);
    let (server, mut random) = (app.start_server(), fastrand::Rng::with_seed(3));
    let collect_arguments =
        format!("collect {}/v1/places/current/static/list.json?count=3 --out copy.jsonl", server.base_url);
    let ids = Vec::from_iter(app.export_places().into_keys());
    for round in 0..12 {
        let _collector = app.spawn_process(&mut app.build_command(&collect_arguments));
        server.merge_places(&ids[random.usize(..100)], &ids[299 - round]);
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..600)));
    }
    assert_eq!(app.run_command(&format!("{collect_arguments} --exit-when-caught-up")).exit_code, 0);
    assert_eq!(replay_feed(&app.read_file("copy.jsonl")), app.export_places());
}

#[test]
fn collector_fails_over_and_sends_token_only_to_allowed_hosts() {
    let (app, unlisted_host, unavailable_host) = (
        create_app_with_places(3),
        MockServer::start_server(|_| (200, String::new())),
        MockServer::start_server(|_| (503, String::new())),
    );
    let server = app.start_server();
    let hosts = format!("{},{},{}", unlisted_host.url, unavailable_host.url, server.base_url);
    let initial_server = app.start_server_with_env(&[("PLACE_FEEDS__HOSTS", &hosts)]);
    let collect_arguments = format!("collect {} --mode static", initial_server.base_url);
    assert!(app.run_command(&collect_arguments).stderr.contains("--allow-host"));

    let output = app.run_command(&format!(
        "{collect_arguments} --allow-host {} --allow-host {}",
        unavailable_host.url, server.base_url
    ));
    assert_eq!(
        (replay_feed(&output.stdout), unlisted_host.get_requests("").len(), unavailable_host.get_requests("").len()),
        (app.export_places(), 0, 1)
    );
}

fn get_next_url(api: &ApiClient) -> String {
    expect_string(&get_page(api, "/v1/places/r1/static/list.json")["next_urls"][0])
}

#[test]
fn next_urls_on_wildcard_address_use_request_host() {
    let app = create_app_with_places(3);
    let server = app.start_server_with_env(&[("PLACE_HTTP__LISTEN", "0.0.0.0:0")]);
    let reader = ApiClient::new(&server.base_url.replace("http://0.0.0.0", "localhost"));
    assert!(get_next_url(&reader).starts_with(&format!("{}/v1/", reader.base_url)));
    assert_eq!(
        replay_feed(&app.run_command(&format!("collect {} --mode static", reader.base_url)).stdout),
        app.export_places()
    );
}

#[test]
fn next_urls_behind_proxy_use_forwarded_host() {
    let app = TestApp::new();
    let server = app.start_server();
    let reader = server.with_header("X-Forwarded-For", "203.0.113.7").with_header("X-Forwarded-Host", "places.example");
    assert!(get_next_url(&reader.with_header("X-Forwarded-Proto", "https")).starts_with("https://places.example/v1/"));
}
