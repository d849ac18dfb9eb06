use std::time::Duration;

use futures_util::future::try_join_all;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, QueuePurgeOptions};
use place_domain::PlaceId;
use place_ports::Event;
use place_test_support::test_app::TestApp;
use place_test_support::{broker, require_env_var, wait_until};
use serde_json::json;

use crate::loading::InputFiles;
use crate::measure::{
    build_psql_command, compute_median, measure_command, measure_latency, measure_medians, measure_seconds, print_row,
    run_pgbench, run_wrk,
};
use crate::synthetic_data::{DEFAULT_RECORD_COUNT, generate_restaurants};

const EVENT_COUNT: usize = 100_000;

pub fn sample_place_ids(app: &TestApp, count: usize) -> Vec<String> {
    app.run_sql(&format!("SELECT id FROM places ORDER BY uuid_hash(id) LIMIT {count}"))
}

pub fn build_detail_paths(app: &TestApp) -> Vec<String> {
    sample_place_ids(app, 100_000).iter().map(|id| format!("/api/v1/places/{id}")).collect()
}

fn create_small_app() -> TestApp {
    let app = TestApp::new();
    app.import_items(
        &generate_restaurants(0..116, 116).map(|restaurant| restaurant.to_bulk_item()).collect::<Vec<_>>(),
    );
    app
}

pub fn measure_reads(app: &TestApp) {
    let (server, paths) = (app.start_server(), build_detail_paths(app));
    // pgbench cannot generate a random place id, so it selects by `ordinal`, which also has a unique index.
    let script = format!("\\set n random(1, {})\nSELECT * FROM places WHERE ordinal = :n;", app.count_rows("places"));
    let [measured, baseline] = measure_medians(|| [run_wrk(app, &server, "", &paths)[0], run_pgbench(app, &script)]);
    print_row("Detail by random id", "/s", measured, Some(("pgbench", baseline)));

    let small_app = create_small_app();
    let [large_latency, small_latency] = [app, &small_app].map(|app| {
        let (server, ids) = (app.start_server(), sample_place_ids(app, 100));
        let paths = [
            ("100 summaries", format!("/internal/places?ids={}", ids.join(","))),
            ("Indexing page of 100", "/internal/places/indexing?size=100".to_owned()),
            ("Search, nearest 20", "/api/v1/places?lat=37.56&lon=126.98".to_owned()),
            ("Search by name", "/api/v1/places?name=떡볶이".to_owned()),
            ("Admin view", format!("/api/v1/admin/places/{}", ids[0])),
            ("Review queue", "/api/v1/admin/places/review".to_owned()),
            ("Pending list", "/api/v1/admin/places/pending".to_owned()),
            ("Console overview", "/console".to_owned()),
            ("Console review", "/console/review".to_owned()),
            ("Console search by address", "/console/find?q=종로구 없는길 1".to_owned()),
            ("Map tile, zoom 14", "/console/tiles/14/13971/6344.mvt".to_owned()),
        ];
        paths.map(|(label, path)| (label, measure_latency(&server, &path)))
    });
    for ((label, large_latency), (_, small_latency)) in large_latency.into_iter().zip(small_latency) {
        print_row(label, "ms", large_latency, Some(("100 places", small_latency)));
    }

    let copy = || measure_command(&mut build_psql_command(app, "\\copy places TO 'copy.txt'"))[0];
    for output in ["--out places.jsonl", "--out places.csv", "--out places.geojson", "--links links.csv"] {
        let [time, memory, copy] = measure_medians(|| {
            let [time, memory] = measure_command(&mut app.build_command(&format!("export {output}")));
            [time, memory, copy()]
        });
        print_row(&format!("`export {output}`, in {memory:.0} MiB"), "s", time, Some(("COPY of the places", copy)));
    }
}

pub fn measure_feeds(app: &TestApp) {
    let server = app.start_server();
    let [measured, copy] = measure_medians(|| {
        let collect_measurement =
            measure_command(&mut app.build_command(&format!("collect {} --mode static", server.base_url)));
        [collect_measurement[0], measure_command(&mut build_psql_command(app, "\\copy places TO 'copy.txt'"))[0]]
    });
    print_row("`collect` of the static feed", "s", measured, Some(("COPY of the places", copy)));
}

pub fn measure_relay(app: &TestApp) {
    let name = app.name.as_str();
    app.run_sql("UPDATE outbox_cursor SET last_published_seq = (SELECT last_seq FROM change_log_head)");
    let server = app.start_server_with_env(&[
        ("AMQP_URL", &require_env_var("TEST_AMQP_URL")),
        ("PLACE_EVENTS__EXCHANGE", name),
        ("PLACE_EVENTS__QUEUE", name),
    ]);
    wait_until("the queue is declared", || server.send_request("GET /actuator/health").status == 200);
    let event =
        |_| Event { id: uuid::Uuid::new_v4(), place: PlaceId(uuid::Uuid::new_v4()), occurred_at: chrono::Utc::now() };
    let events: Vec<Event> = (0..EVENT_COUNT).map(event).collect();
    let purge_queue = || {
        broker::with_channel(async |channel| channel.queue_purge(name.into(), QueuePurgeOptions::default()).await)
            .unwrap();
        std::thread::sleep(Duration::from_secs(2));
    };

    let [measured, baseline] = measure_medians(|| {
        purge_queue();
        let measured = measure_seconds(|| {
            app.run_sql(&format!("UPDATE outbox_cursor SET last_published_seq = last_published_seq - {EVENT_COUNT}"));
            while app.count_rows("outbox_cursor, change_log_head WHERE last_published_seq < last_seq") > 0 {
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        purge_queue();
        let publish = async |channel: &lapin::Channel| {
            channel.confirm_select(ConfirmSelectOptions::default()).await?;
            let bodies: Vec<String> = events.iter().map(place_adapters_amqp::serialize_event).collect();
            let sends = events.iter().zip(&bodies).map(|(event, body)| {
                let properties = lapin::BasicProperties::default()
                    .with_delivery_mode(2)
                    .with_message_id(event.id.to_string().into());
                let options = BasicPublishOptions { mandatory: true, ..Default::default() };
                channel.basic_publish(
                    name.into(),
                    "place.updated".into(),
                    options,
                    body.as_bytes(),
                    properties.with_content_type("application/json".into()),
                )
            });
            for confirm in try_join_all(sends).await? {
                assert!(confirm.await?.is_ack());
            }
            Ok(())
        };
        [measured, measure_seconds(|| broker::with_channel(publish).unwrap())].map(|time| EVENT_COUNT as f64 / time)
    });
    purge_queue();
    print_row("Relay of 100,000 events", "/s", measured, Some(("bare lapin", baseline)));
}

pub fn measure_bulk_endpoint(app: &TestApp, import_seconds: f64) {
    let server = app.start_server();
    let items: Vec<_> = generate_restaurants(DEFAULT_RECORD_COUNT..DEFAULT_RECORD_COUNT + 60_000, DEFAULT_RECORD_COUNT)
        .map(|restaurant| restaurant.to_bulk_item())
        .collect();
    let bodies: Vec<String> = items.chunks(1000).map(|items| json!({ "items": items }).to_string()).collect();
    let send_body = |body: &String| {
        server.try_send_bytes("POST /internal/places/bulk", body.as_bytes()).unwrap().assert_status(200)
    };
    let rate = compute_median(
        bodies
            .chunks(20)
            .map(|bodies| 20_000.0 / measure_seconds(|| bodies.iter().for_each(|body| drop(send_body(body)))))
            .collect(),
    );
    print_row(
        "Bulk endpoint, records",
        "/s",
        rate,
        Some(("`import`", f64::from(DEFAULT_RECORD_COUNT) / import_seconds)),
    );
}

pub fn measure_latency_during_import(inputs: &InputFiles) {
    let app = create_small_app();
    let (server, paths, id) = (app.start_server(), build_detail_paths(&app), sample_place_ids(&app, 1).remove(0));
    let measure_paced_p99 = || {
        let measure_read = |path: &String| {
            std::thread::sleep(Duration::from_millis(2));
            1000.0 * measure_seconds(|| server.send_request(&format!("GET {path}")).assert_status(200))
        };
        let mut times: Vec<f64> = paths.iter().cycle().take(2000).map(measure_read).collect();
        times.sort_by(f64::total_cmp);
        times[1980]
    };
    let measure_p99 = || [measure_paced_p99(), run_wrk(&app, &server, "", &paths)[1]];
    let idle = measure_p99();
    let mut import = app.spawn_process(&mut app.build_command(&format!("import {}", inputs.licences_path)));
    wait_until("the import writes", || app.count_rows("change_log_head WHERE last_seq > 1000") == 1);
    for ((readers, busy), idle) in ["one reader", "wrk at full rate"].into_iter().zip(measure_p99()).zip(idle) {
        print_row(&format!("Detail during an import, p99, {readers}"), "ms", busy, Some(("idle", idle)));
    }

    let mut max_edit_seconds: f64 = 0.0;
    while import.child.try_wait().unwrap().is_none() {
        let edit_place = || {
            server
                .send_json(
                    &format!("PATCH /api/v1/admin/places/{id}"),
                    json!({ "overview": max_edit_seconds.to_string() }),
                )
                .assert_status(200)
        };
        max_edit_seconds = max_edit_seconds.max(measure_seconds(edit_place));
        std::thread::sleep(Duration::from_millis(200));
    }
    print_row("Slowest edit during an import", "s", max_edit_seconds, None);
}
