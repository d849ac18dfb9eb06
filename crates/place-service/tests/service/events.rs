use place_test_support::broker::BusyConsumer;
use place_test_support::proxy::TcpProxy;
use place_test_support::test_app::{Server, TestApp};
use place_test_support::{
    broker, build_bulk_item, expect_string, merge_json, pluck_field, require_env_var, wait_until,
};
use serde_json::{Value, json};

fn generate_record_versions(count: u32) -> impl Iterator<Item = Value> {
    (0..count).map(|n| merge_json(build_bulk_item("PET_TOUR", "1", "솔숲", 0), json!({ "overview": n })))
}

/// Starts another server, and waits until the pruning job that it runs at startup has ended.
fn run_pruning_job(app: &TestApp) {
    // The job deletes expired sessions after it has pruned the change log, so this row marks its end.
    app.run_sql(
        "INSERT INTO console_sessions (id, expires_at) VALUES (gen_random_uuid(), now() - interval '1 day'); \
         DELETE FROM leases",
    );
    let _server = app.start_server();
    wait_until("the pruning job ends", || app.count_rows("console_sessions") == 0);
}

/// Starts a server whose broker is unreachable, and commits 30 changes. The retention period is zero.
fn commit_changes_during_broker_outage() -> (TcpProxy, TestApp, Server) {
    let broker_proxy = TcpProxy::start_proxy(&require_env_var("TEST_AMQP_URL"));
    let app = TestApp::new()
        .with_broker()
        .with_env_var("AMQP_URL", &broker_proxy.url)
        .with_env_var("PLACE_EVENTS__RETENTION_DAYS", 0);
    broker_proxy.set_down(true);
    let server = app.start_server();
    generate_record_versions(30).for_each(|version| drop(server.post_bulk(&[version])));
    (broker_proxy, app, server)
}

#[test]
fn broker_outage_is_reported_while_server_stays_ready() {
    let (_broker_proxy, _app, server) = commit_changes_during_broker_outage();
    let health = server.send_request("GET /actuator/health").assert_status(503).json;
    assert_eq!(health["components"]["rabbit"]["status"], "DOWN");
    server.send_request("GET /actuator/health/readiness").assert_status(200);
    assert!(server.send_request("GET /actuator/prometheus").text.contains("place_events_waiting 30"));
}

#[test]
fn events_committed_during_broker_outage_arrive_in_order_through_two_instances() {
    let (broker_proxy, app, _first_server) = commit_changes_during_broker_outage();
    let expected_event_ids = app.run_sql("SELECT event_id FROM change_log ORDER BY seq");
    assert_eq!(expected_event_ids.len(), 30);
    let _second_server = app.start_server();

    broker_proxy.set_down(false);
    assert_eq!(pluck_field(&receive_events(&app.name, 30).into(), "/eventId"), expected_event_ids);
    assert_eq!(app.count_rows("outbox_retries"), 0);
}

#[test]
fn expired_changes_are_pruned_only_after_publication() {
    let (broker_proxy, app, server) = commit_changes_during_broker_outage();
    run_pruning_job(&app);
    assert_eq!(app.count_rows("change_log"), 30);

    broker_proxy.set_down(false);
    wait_until("the outbox cursor reaches 30", || app.count_rows("outbox_cursor WHERE last_published_seq = 30") == 1);
    run_pruning_job(&app);
    assert_eq!(app.count_rows("change_log"), 0);
    server.send_request("GET /v1/places/r1/dynamic/list.json?from=1").assert_error(410, "POSITION_GONE");
}

#[test]
fn unroutable_event_is_listed_in_outbox_and_blocks_no_later_event() {
    let app = TestApp::new()
        .with_broker()
        .with_env_var("PLACE_EVENTS__DECLARE_QUEUE", false)
        .with_env_var("PLACE_EVENTS__FIRST_RETRY_MILLIS", 1);
    let (server, mut versions) = (app.start_server(), generate_record_versions(2));
    server.post_bulk(&[versions.next().unwrap()]);
    let list_failed_events = || server.get_data("/api/v1/admin/places/outbox")["content"].take();
    wait_until("the outbox lists the event", || list_failed_events()[0]["retryCount"] == 10);
    let event = list_failed_events()[0].take();
    assert!(
        server
            .send_request("GET /console")
            .text
            .contains(&format!("/console/events/{}/retry", expect_string(&event["id"])))
    );

    broker::bind_queue(&app.name);
    server.post_bulk(&[versions.next().unwrap()]);
    wait_until("the later event arrives", || broker::drain_queue(&app.name).len() == 1);
    server.send_request(&format!("POST /console/events/{}/retry", expect_string(&event["id"]))).assert_status(303);
    assert_eq!(
        (pluck_field(&broker::drain_queue(&app.name).into(), "/eventId"), list_failed_events()),
        (vec![event["eventId"].clone()], json!([]))
    );
}

fn build_backlog(event_count: u32) -> Vec<Value> {
    (0..event_count).map(|number| json!({ "eventId": number })).collect()
}

fn has_upgraded_queue(server: &Server) -> bool {
    server.process.read_log().contains(r#""has_dead_lettering":true"#)
}

fn wait_for_queue_upgrade(server: &Server) {
    wait_until("the queue is upgraded", || has_upgraded_queue(server));
}

fn receive_events(queue: &str, event_count: usize) -> Vec<Value> {
    let mut events = Vec::new();
    wait_until("the events arrive", || {
        events.extend(broker::drain_queue(queue));
        events.len() >= event_count
    });
    events
}

#[test]
fn event_is_dead_lettered_after_repeated_consumer_crashes() {
    let app = TestApp::new().with_broker();
    let server = app.start_server();
    server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    wait_until("the event is queued", || broker::count_ready_messages(&app.name) == Some(1));
    wait_until("the event is dead-lettered", || {
        BusyConsumer::connect(&app.name).close_connection();
        broker::count_ready_messages(&format!("{}.dead", app.name)) == Some(1)
    });
    wait_until("place_events_dead is 1", || {
        server.send_request("GET /actuator/prometheus").text.contains("place_events_dead 1")
    });
}

#[test]
fn dead_event_can_be_listed_and_replayed() {
    let app = TestApp::new().with_broker();
    let server = app.start_server();
    let [place_id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    wait_until("the event is rejected", || broker::reject_message(&app.name));
    wait_until("the dead event is listed", || {
        server.get_data("/api/v1/admin/events/dead")["events"][0]["aggregateId"] == place_id
    });
    wait_until("the dead event is replayed", || {
        server.send_request("POST /api/v1/admin/events/dead/replay").json["data"]["replayed"] == 1
    });
    assert_eq!(receive_events(&app.name, 1)[0]["aggregateId"], place_id);
}

#[test]
fn queue_upgrade_keeps_backlog_in_order_before_new_events() {
    let (app, backlog) = (TestApp::new().with_broker(), build_backlog(20));
    broker::declare_plain_quorum_queue(&app.name, &app.name, &backlog);
    let servers = [app.start_server(), app.start_server()];
    wait_until("one instance upgrades the queue", || servers.iter().any(has_upgraded_queue));
    let [place_id] = servers[0].load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);

    let mut events = receive_events(&app.name, backlog.len() + 1);
    assert_eq!(events.pop().unwrap()["aggregateId"], place_id);
    assert_eq!(events, backlog);
    assert_eq!(broker::count_ready_messages(&format!("{}.upgrade", app.name)), None);
}

#[test]
fn upgraded_queue_dead_letters_rejected_event() {
    let (app, backlog) = (TestApp::new().with_broker(), build_backlog(1));
    broker::declare_plain_quorum_queue(&app.name, &app.name, &backlog);
    let server = app.start_server();
    wait_for_queue_upgrade(&server);
    wait_until("the event is rejected", || broker::reject_message(&app.name));
    assert_eq!(receive_events(&format!("{}.dead", app.name), 1), backlog);
}

#[test]
fn queue_upgrade_waits_for_consumer_with_unacknowledged_event() {
    let (app, backlog) = (TestApp::new().with_broker(), build_backlog(1));
    broker::declare_plain_quorum_queue(&app.name, &app.name, &backlog);
    let consumer = BusyConsumer::connect(&app.name);
    let server = app.start_server();
    wait_until("the upgrade waits", || server.process.read_log().contains("once it has no consumer"));
    server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    wait_until("the old queue receives new events", || broker::count_ready_messages(&app.name) == Some(1));

    consumer.close_connection();
    wait_for_queue_upgrade(&server);
    assert_eq!(receive_events(&app.name, 2)[0], backlog[0]);
}

#[test]
fn queue_upgrade_that_was_interrupted_after_deletion_resumes() {
    let (app, backlog) = (TestApp::new().with_broker(), build_backlog(3));
    broker::declare_plain_quorum_queue(&format!("{}.upgrade", app.name), &app.name, &backlog);
    let server = app.start_server();
    wait_for_queue_upgrade(&server);
    assert_eq!(receive_events(&app.name, backlog.len()), backlog);
}
