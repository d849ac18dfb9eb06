use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use place_guide::restaurants::REGIONS;
use place_test_support::expect_string;
use place_test_support::http::ApiClient;
use place_test_support::mock_server::{MockServer, build_portal_page};
use place_test_support::test_app::TestApp;
use serde_json::json;

use crate::measure::{measure_latency, measure_medians, print_row, run_pgbench, run_wrk};
use crate::serving::build_detail_paths;

const GUIDE_ENABLED: (&str, &str) = ("PLACE_GUIDE__ENABLED", "true");

fn create_access_token(api: &ApiClient, username: &str) -> String {
    api.sign_up(username).send_request("POST /api/token").assert_status(200).text
}

/// Inserts a million reviews by 5,000 members, dated within the last year.
fn insert_reviews(app: &TestApp) {
    app.run_sql("INSERT INTO members SELECT gen_random_uuid(), now(), n FROM generate_series(1, 5000) n");
    let places = app.count_rows("places");
    for batch_index in 0..10 {
        app.run_sql(&format!(
            "INSERT INTO reviews (created_at, updated_at, member_id, place_id, canonical_place_id, rating, content) \
             SELECT now() - random() * interval '365 days', now(), m.id, p.id, p.id, 1 + floor(random() * 5), '맛있다' \
             FROM members m, generate_series({batch_index} * 20, {batch_index} * 20 + 19) n, places p \
             WHERE m.username IS NULL AND p.ordinal = 1 + (abs(uuid_hash(m.id)::bigint) + n * 1009) % {places}"
        ));
    }
    app.run_sql("VACUUM ANALYZE");
    app.run_sql("CHECKPOINT");
}

pub fn measure_restaurant_lists(app: &TestApp) {
    insert_reviews(app);
    let server = app.start_server_with_env(&[GUIDE_ENABLED]);
    let token = create_access_token(&server, "lists");
    let name = app.run_sql("SELECT left(search_text, 2) FROM places WHERE ordinal = 1000").remove(0);

    let point_variables = "\\set lat random(375200, 376000)\n\\set lon random(1269500, 1270600)\n";
    let point_expression = "geography(ST_Point(:lon / 1e4::float8, :lat / 1e4::float8, 4326))";
    let select = "SELECT p.id, name, coalesce(address_road, address_jibun), position, cuisine, mean, review_count FROM";
    let (open_condition, rating_join) = (
        "cuisine IS NOT NULL AND status = 'ACTIVE'",
        "r.place_id = p.id AND window_start = '-infinity' AND review_count > 0",
    );
    let radius_condition = format!("ST_DWithin(geography(position), {point_expression}, 500, false)");
    let name_condition = format!(
        "place_terms(search_text, place_type, cuisine, status, facilities, sido_code, district_code, district_name) \
         @> string_to_array('{name}', NULL) AND strpos(search_text, '{name}') > 0"
    );
    let build_nearest_query = |condition: &str| {
        format!(
            "{point_variables}{select} (SELECT * FROM places WHERE {open_condition} AND {condition} ORDER BY geography(position) <-> {point_expression} LIMIT 10) p LEFT JOIN ratings r ON {rating_join};"
        )
    };
    let build_top_rated_query = |condition: &str| {
        format!(
            "{select} ratings r JOIN places p ON r.place_id = p.id WHERE {open_condition} AND review_count > 0 AND {condition} ORDER BY mean DESC, place_id LIMIT 10;"
        )
    };
    let codes: Vec<u32> = REGIONS.iter().map(|region| region.district_code).collect();
    let district_condition = format!("window_start = '-infinity' AND r.district_code = (ARRAY{codes:?})[:n]");
    let cases = [
        ("Nearby list", "?range=500&".to_owned(), build_nearest_query(&radius_condition)),
        (
            "Rating list",
            "?range=500&sort=rating&".to_owned(),
            format!(
                "{point_variables}{select} places p LEFT JOIN ratings r ON {rating_join} WHERE {open_condition} AND {radius_condition} ORDER BY mean DESC NULLS LAST, p.id LIMIT 10;"
            ),
        ),
        (
            "Name list",
            format!("?search={}&", utf8_percent_encode(&name, NON_ALPHANUMERIC)),
            build_nearest_query(&name_condition),
        ),
        (
            "Region list",
            "/region/{region}?".to_owned(),
            format!("\\set n random(1, 25)\n{}", build_top_rated_query(&district_condition)),
        ),
        ("Popular list", "/popular?".to_owned(), build_top_rated_query("window_start = current_date - 7")),
    ];
    for (label, path, script) in cases {
        let path = |n: usize| {
            let path = path.replace("{region}", &REGIONS[n % 25].id.to_string());
            format!(
                "/api/restaurant{path}latitude={}&longitude={}",
                37.52 + fastrand::f64() * 0.08,
                126.95 + fastrand::f64() * 0.11
            )
        };
        let paths: Vec<String> = (0..20_000).map(path).collect();
        let [measured, baseline] =
            measure_medians(|| [run_wrk(app, &server, &token, &paths)[0], run_pgbench(app, &script)]);
        print_row(label, "/s", measured, Some(("pgbench", baseline)));
    }
}

pub fn measure_rooms(app: &TestApp) {
    let portal = MockServer::start_server(|_| {
        build_portal_page(&[json!({ "contenttypeid": 12, "title": "솔숲", "overview": "숲길 ".repeat(100) })], 1)
    });
    let server =
        app.start_server_with_env(&[GUIDE_ENABLED, ("PLACE_TOUR__URL", &portal.url), ("PLACE_TOUR__KEY", "key")]);
    let (details, pois) =
        (build_detail_paths(app), (0..100).map(|id| format!("/api/v1/pois/{id}")).collect::<Vec<_>>());
    let [measured, detail] = measure_medians(|| [&pois, &details].map(|paths| run_wrk(app, &server, "", paths)[0]));
    print_row("Live detail from the cache", "/s", measured, Some(("place detail", detail)));

    let [large, small] = [10_000, 1000].map(|count| {
        let member = server.sign_up(&format!("pins{count}"));
        let room = member.get_data("/api/v1/rooms")[0].take();
        let (room, owner) = (expect_string(&room["id"]), expect_string(&room["ownerId"]));
        app.run_sql(&format!(
            "WITH pinned AS (INSERT INTO pins (created_at, room_id, place_id) SELECT now(), '{room}', id FROM places LIMIT {count} RETURNING *) \
             INSERT INTO notifications (created_at, member_id, place_id, pin_id) SELECT now(), '{owner}', place_id, id FROM pinned"
        ));
        let paths = [
            ("All of 10,000 pins", format!("/api/v1/pins?roomId={room}")),
            ("A page of 10,000 pins", format!("/api/v1/pins?roomId={room}&page=0")),
            ("Room list with 10,000 pins", "/api/v1/rooms".to_owned()),
            ("A page of 10,000 notifications", "/api/v1/notifications".to_owned()),
        ];
        paths.map(|(label, path)| (label, measure_latency(&member, &path)))
    });
    for ((label, large), (_, small)) in large.into_iter().zip(small) {
        print_row(label, "ms", large, Some(("1,000", small)));
    }
}
