//! Events, queued saves, and the names of the exchange and the queues.

use std::collections::HashMap;

use lapin::ExchangeKind;
use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use place_test_support::test_app::TestApp;
use place_test_support::{broker, build_bulk_item, expect_string, pluck_field, require_env_var, wait_until};
use serde_json::Value;

use crate::fixtures::{
    read_expected_json, read_expected_json_lines, read_expected_text, restore_registry, sign_in_member,
};
use crate::json_subset::{ArrayMatch, assert_subset};

fn wait_for_queue(queue_name: &str) {
    wait_until(&format!("the queue {queue_name} is declared"), || {
        let options = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
        broker::with_channel(async |channel| {
            channel.queue_declare(queue_name.into(), options, FieldTable::default()).await
        })
        .is_ok()
    });
}

#[test]
fn events_left_unpublished_by_release_are_published_with_released_json() {
    let app = restore_registry().with_broker();
    let _server = app.start_server();
    let expected_events = read_expected_json_lines("events.jsonl.gz");
    let mut received_by_id: HashMap<String, Value> = HashMap::new();
    wait_until("all recorded events arrive", || {
        received_by_id
            .extend(broker::drain_queue(&app.name).into_iter().map(|event| (expect_string(&event["eventId"]), event)));
        expected_events.iter().all(|event| received_by_id.contains_key(&expect_string(&event["eventId"])))
    });
    for expected in &expected_events {
        assert_subset(expected, &received_by_id[&expect_string(&expected["eventId"])], ArrayMatch::ByIndex, "event");
    }
}

#[test]
fn save_queued_by_release_creates_pin() {
    let app = restore_registry().with_broker();
    let server = app.start_server();
    let (member, save) = (sign_in_member(&server), read_expected_json("save.json"));
    let queue_name = format!("{}.saves", app.name);
    wait_for_queue(&queue_name);
    broker::publish_message(&queue_name, &read_expected_text("save.json"));

    let pins_path = format!("/api/v1/pins?roomId={}", expect_string(&save["roomIds"][0]));
    wait_until("the room has the pin", || {
        pluck_field(&member.get_data(&pins_path), "/place/placeId").contains(&save["placeIds"][0])
    });
}

/// The only test that uses the default names on the shared broker.
#[test]
fn exchange_and_queues_default_to_released_names() {
    let app = TestApp::new()
        .with_env_var("AMQP_URL", require_env_var("TEST_AMQP_URL"))
        .with_env_var("PLACE_GUIDE__ENABLED", true);
    let server = app.start_server();
    let [place_id] = server.load_items([build_bulk_item("PET_TOUR", "1", "솔숲", 0)]);
    wait_until("the event arrives in the queue place.updated", || {
        broker::drain_queue("place.updated").iter().any(|event| event["aggregateId"] == place_id)
    });
    let options = ExchangeDeclareOptions { passive: true, ..ExchangeDeclareOptions::default() };
    broker::with_channel(async |channel| {
        channel.exchange_declare("place".into(), ExchangeKind::Topic, options, FieldTable::default()).await
    })
    .unwrap();
    wait_for_queue("place.saves");
    wait_for_queue("place.saves.dead");
}
