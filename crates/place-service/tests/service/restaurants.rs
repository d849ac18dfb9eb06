use std::sync::{Mutex, mpsc};

use place_test_support::http::ApiClient;
use place_test_support::mock_server::{MockServer, build_seoul_page};
use place_test_support::test_app::{FakeClock, TestApp};
use place_test_support::{build_bulk_item, expect_string, pluck_field, wait_until};
use serde_json::{Value, json};

use crate::syncing::build_licence_row;

const POSITION_QUERY: &str = "latitude=37.56128&longitude=126.97815";

fn post_review(member: &ApiClient, place: &str, rating: u8) -> Value {
    member
        .send_json(&format!("POST /api/restaurant/{place}/review"), json!({ "rate": rating, "content": "맛있다" }))
        .assert_status(201)
        .json
}

fn subscribe_to_digest(member: &ApiClient, webhook: u32) {
    let url = format!("https://discord.com/api/webhooks/{webhook}/secret");
    member
        .send_json("PUT /api/user/lunch", json!({ "webHookUrl": url, "latitude": 37.56128, "longitude": 126.97815 }))
        .assert_status(204);
}

#[test]
fn nightly_sync_updates_lists_and_lunch_digest() {
    let rows = |first_name: &str, second_status: &str| {
        let rows = vec![
            build_licence_row(1, first_name, "한식", "영업/정상", 10),
            build_licence_row(2, "@everyone **초밥**", "일식", second_status, 200),
            build_licence_row(3, "느티 호프", "호프/통닭", "영업/정상", 30),
            build_licence_row(4, "달빛 포차", "정종/대포집/소주방", "영업/정상", 40),
            build_licence_row(5, "먼 국밥", "한식", "영업/정상", 900),
        ];
        move |request: &_| build_seoul_page(&rows, request)
    };
    let (seoul, discord, clock) = (
        MockServer::start_server(rows("소담식당", "영업/정상")),
        MockServer::start_server(|_| (204, String::new())),
        FakeClock::from_kst_hour(2),
    );
    let app = TestApp::new()
        .with_env_var("PLACE_GUIDE__ENABLED", true)
        .with_env_var("PLACE_GUIDE__DISCORD_URL", &discord.url);
    let app = app.with_env_var("PLACE_SEOUL__URL", &seoul.url).with_env_var("PLACE_SEOUL__KEY", "key");
    let ((api, _first), (other, _second)) = (app.start_server_with_clock(&clock), app.start_server_with_clock(&clock));
    clock.advance_minutes(60);
    wait_until("the sync runs", || app.count_rows("places") == 5);

    let member = api.sign_up("lunch");
    let list_restaurants = |member: &ApiClient, path: &str| {
        member.send_request(&format!("GET /api/restaurant{path}{POSITION_QUERY}")).assert_status(200).json
    };
    let list_names = |member: &ApiClient, path: &str| {
        pluck_field(&list_restaurants(member, path), "/name").iter().map(expect_string).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(list_names(&member, "?range=500&"), "소담식당, 느티 호프, 달빛 포차, @everyone **초밥**");
    assert_eq!(list_names(&member, "?type=KOREAN&size=1&page=1&"), "먼 국밥");
    let [sodam, sushi] =
        ["소담", "초 밥"].map(|name| expect_string(&list_restaurants(&member, &format!("?search={name}&"))[0]["id"]));
    post_review(&member, &sodam, 3);
    assert_eq!(list_names(&member, "/popular?"), "소담식당");
    post_review(&member, &sushi, 5);
    for path in ["?sort=rating&size=2&", "/popular?", "/region/3000000?size=2&"] {
        assert_eq!(list_names(&member, path), "@everyone **초밥**, 소담식당", "{path}");
    }
    subscribe_to_digest(&member, 1);

    clock.advance_minutes(8 * 60 + 30);
    wait_until("the digest arrives", || !discord.get_requests("/api/webhooks/1/secret").is_empty());
    let message: Value = serde_json::from_str(&discord.get_requests("")[0].body).unwrap();
    let content = expect_string(&message["content"]);
    assert_eq!(message["allowed_mentions"], json!({ "parse": [] }));
    assert!(content.find(r"\*\*초밥").unwrap() < content.find("소담식당").unwrap(), "{content}");
    assert!(["@everyone", "포차", "먼 국밥"].iter().all(|absent| !content.contains(absent)), "{content}");

    seoul.set_responder(rows("새소담식당", "폐업"));
    clock.advance_minutes(16 * 60);
    wait_until("the second sync runs", || api.get_place(&sodam)["name"] == "새소담식당");
    member.send_request("GET /api/user").assert_status(401);
    let login =
        other.send_json("POST /api/login", json!({ "username": "lunch", "password": "secret-1!" })).assert_status(200);
    let member = other.with_bearer_token(&expect_string(&login.json["accessToken"]));
    assert_eq!(list_names(&member, "/popular?"), "새소담식당");
    assert_eq!(
        (api.get_place(&sushi)["status"].clone(), seoul.get_requests("").len(), discord.get_requests("").len()),
        (json!("CLOSED"), 2, 1)
    );
}

#[test]
fn failing_or_rate_limited_webhook_blocks_no_other_digest() {
    let (clock, discord) = (
        FakeClock::from_kst_hour(11),
        MockServer::start_server(|request| match request.path.split('/').nth(3).unwrap() {
            "1" => loop {
                std::thread::park();
            },
            "2" => (429, r#"{"retry_after":120,"global":false}"#.to_owned()),
            "3" => (404, r#"{"code":10015}"#.to_owned()),
            _ => (204, String::new()),
        }),
    );
    let app = TestApp::new()
        .with_env_var("PLACE_GUIDE__ENABLED", true)
        .with_env_var("PLACE_GUIDE__DISCORD_URL", &discord.url);
    let (api, _instance) = app.start_server_with_clock(&clock);
    let members = [1, 2, 3, 4, 5].map(|n| api.sign_up(&format!("member{n}")));
    (1..).zip(&members).for_each(|(webhook, member)| subscribe_to_digest(member, webhook));
    members[4].send_request("DELETE /api/user/lunch").assert_status(204);
    members[4]
        .send_json("PUT /api/user/lunch", json!({ "webHookUrl": discord.url, "latitude": 37, "longitude": 127 }))
        .assert_status(400);

    let count_calls = || [1, 2, 3, 4, 5].map(|n| discord.get_requests(&format!("/{n}/")).len());
    clock.advance_minutes(30);
    wait_until("each subscribed webhook is called", || count_calls() == [1, 1, 1, 1, 0]);
    let later_today = "members WHERE digest_due < (SELECT max(digest_due) FROM members)";
    wait_until("the delivery outcomes are stored", || {
        app.count_rows("members WHERE webhook_url IS NULL") == 2 && app.count_rows(later_today) == 1
    });
    clock.advance_minutes(2);
    wait_until("the rate-limited webhook is retried", || count_calls() == [1, 2, 1, 1, 0]);
}

#[test]
fn rejected_digest_unsubscribes_only_on_discord_error_codes() {
    // The status and body, and then whether the member is still subscribed and the digest is retried today.
    const CASES: [(u16, &str, &str); 5] = [
        (404, r#"{"message":"Unknown Webhook","code":10015}"#, "f|f"),
        (401, r#"{"message":"Invalid Webhook Token","code":50027}"#, "f|f"),
        (404, "<html>no route</html>", "t|t"),
        (401, r#"{"code":401}"#, "t|t"),
        (404, r#"{"message":"404: Not Found","code":0}"#, "t|f"),
    ];
    let discord = MockServer::start_server(|request| {
        let index: usize = request.path.split('/').nth(3).unwrap().parse().unwrap();
        (CASES[index].0, CASES[index].1.to_owned())
    });
    let app = TestApp::new()
        .with_env_var("PLACE_GUIDE__ENABLED", true)
        .with_env_var("PLACE_GUIDE__DISCORD_URL", &discord.url);
    let clock = FakeClock::from_kst_hour(11);
    let (api, _instance) = app.start_server_with_clock(&clock);
    for webhook in 0..5 {
        subscribe_to_digest(&api.sign_up(&format!("member{webhook}")), webhook);
    }
    let first_due = app.run_sql("SELECT min(digest_due) FROM members").remove(0);
    let statement = format!(
        "SELECT webhook_url IS NOT NULL, (digest_due - '{first_due}' BETWEEN '1 s' AND '1 h') IS TRUE \
         FROM members ORDER BY username"
    );
    clock.advance_minutes(30);
    wait_until("each outcome is stored", || {
        discord.get_requests("").len() == CASES.len() && app.run_sql(&statement) == CASES.map(|case| case.2)
    });
}

#[test]
fn digest_in_flight_at_sigterm_is_finished_before_exit() {
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let discord = MockServer::start_server(move |_| receiver.lock().unwrap().recv().unwrap());
    let an_hour_ago = place_domain::convert_utc_to_kst(chrono::Utc::now()) - chrono::TimeDelta::hours(1);
    let app = TestApp::new()
        .with_env_var("PLACE_GUIDE__ENABLED", true)
        .with_env_var("PLACE_GUIDE__DISCORD_URL", &discord.url);
    let app = app.with_env_var("PLACE_GUIDE__DIGEST_AT", an_hour_ago.format("%H:%M"));
    let mut server = app.start_server();
    subscribe_to_digest(&server.sign_up("member"), 1);
    app.run_sql("UPDATE members SET digest_due = now()");
    wait_until("the digest is in flight", || !discord.get_requests("").is_empty());

    server.process.send_sigterm();
    wait_until("the shutdown has begun", || server.process.read_log().contains("finishing"));
    sender.send((429, r#"{"retry_after":600}"#.to_owned())).unwrap();
    assert!(server.process.child.wait().unwrap().success());
    assert_eq!(app.count_rows("members WHERE digest_due < now() + interval '1 hour'"), 1);
}

#[test]
fn accounts_enforce_validation_token_expiry_and_login_limit() {
    let (app, clock) = (TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true), FakeClock::from_kst_hour(9));
    let (api, _instance) = app.start_server_with_clock(&clock);
    let (member, anonymous_client) = (api.sign_up("member"), api.without_credentials());
    assert!(app.run_sql("SELECT password_hash FROM members")[0].starts_with("$argon2id$"));
    let build_account =
        |username: &str, password: &str| json!({ "username": username, "password": password, "name": "이름" });
    anonymous_client.send_json("POST /api/user", build_account("MEMBER", "secret-1!")).assert_status(409);
    anonymous_client.send_json("POST /api/user", build_account("other", "password")).assert_status(400);
    anonymous_client.send_request("GET /api/user/username?username=member").assert_status(409);
    assert_eq!(
        member.send_json("PUT /api/user", json!({ "name": "새 이름" })).assert_status(200).json["name"],
        "새 이름"
    );

    clock.advance_minutes(16);
    member.send_request("GET /api/user").assert_status(401);
    let refreshed = api.with_bearer_token(&member.send_request("POST /api/token").assert_status(200).text);
    assert_eq!(pluck_field(&refreshed.send_request("GET /api/region").assert_status(200).json, "/name").len(), 25);
    member.send_request("POST /api/logout").assert_status(204);
    member.send_request("POST /api/token").assert_status(401);

    let credentials = json!({ "username": "member", "password": "wrong" });
    let statuses: Vec<u16> =
        (0..11).map(|_| anonymous_client.send_json("POST /api/login", credentials.clone()).status).collect();
    assert_eq!((statuses[9], statuses[10]), (401, 429));
    let deleted_member = api.sign_up("leaving");
    deleted_member.send_request("DELETE /api/user").assert_status(204);
    deleted_member.send_request("GET /api/user").assert_status(401);
}

#[test]
fn ratings_stay_consistent_through_concurrent_writes_and_merge() {
    let app = TestApp::new().with_env_var("PLACE_GUIDE__ENABLED", true).with_env_var("PLACE_AUTH__MODE", "gateway");
    let server = app.start_server();
    let [older_id, newer_id] = server.load_items([
        build_bulk_item("MOIS_RESTAURANT", "1", "소담식당", 0),
        build_bulk_item("MOIS_RESTAURANT", "2", "달빛국수", 9),
    ]);
    let members: Vec<ApiClient> =
        (0..12).map(|n| server.with_identity_headers(&uuid::Uuid::from_u128(n).to_string(), "USER")).collect();
    let get_rating = |id: &str| {
        let restaurant = members[0].send_request(&format!("GET /api/restaurant/{id}")).assert_status(200).json;
        json!([restaurant["rate"], restaurant["reviewCount"]])
    };
    let first = post_review(&members[0], &older_id, 1);
    post_review(&members[0], &newer_id, 4);
    members[0].send_json(&format!("POST /api/restaurant/{older_id}/review"), json!({ "rate": 5 })).assert_status(409);
    members[1].send_request(&format!("DELETE /api/review/{}", first["reviewId"])).assert_status(403);

    let decision = std::thread::scope(|scope| {
        for member in &members[1..] {
            scope.spawn(|| {
                let created_review = post_review(member, &newer_id, 2);
                member
                    .send_json(&format!("PUT /api/review/{}", created_review["reviewId"]), json!({ "rate": 4 }))
                    .assert_status(200);
            });
        }
        server.merge_places(&older_id, &newer_id)
    });
    assert_eq!([get_rating(&older_id), get_rating(&newer_id)], [json!([4.0, 12]), json!([4.0, 12])]);
    assert_eq!(
        pluck_field(&members[0].send_request("GET /api/user/review").json, "/restaurantId"),
        [older_id.as_str()]
    );

    server.undo_decision(&decision);
    assert_eq!([get_rating(&older_id), get_rating(&newer_id)], [json!([1.0, 1]), json!([4.0, 12])]);
    members[1].send_request("DELETE /api/user").assert_status(204);
    members[0].send_request(&format!("DELETE /api/review/{}", first["reviewId"])).assert_status(204);
    assert_eq!([get_rating(&older_id), get_rating(&newer_id)], [json!([null, 0]), json!([4.0, 11])]);
    assert_eq!(
        pluck_field(&members[0].send_request(&format!("GET /api/restaurant/{newer_id}/review?size=50")).json, "/rate")
            .len(),
        11
    );
}
