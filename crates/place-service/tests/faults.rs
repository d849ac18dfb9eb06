//! Two instances, a replica, a broker, a consumer and a collector, under load with injected faults.
//!
//! The test restarts the shared servers, so it is a separate binary. `FAULTS` sets the number of faults, and
//! `FAULT_SEED` the random seed.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use place_test_support::http::{ApiClient, ApiResponse};
use place_test_support::proxy::TcpProxy;
use place_test_support::test_app::{ChildProcess, TestApp, build_database_url, run_control_action, run_query};
use place_test_support::{
    broker, build_bulk_item, expect_string, generate_overlapping_item, merge_json, pluck_field, replay_feed,
    require_env_var, wait_until,
};
use serde_json::{Value, json};

const SITE_COUNT: u32 = 150;

/// The writes that the service has acknowledged, and the events that the consumer has received.
#[derive(Default)]
struct AcknowledgedWrites {
    place_ids: BTreeSet<String>,
    /// The overview by source id, for each record that exactly one request wrote.
    records: BTreeMap<String, String>,
    decision_ids: BTreeSet<String>,
    undone_decision_ids: BTreeSet<String>,
    import_rounds: Vec<usize>,
    received_event_ids: BTreeSet<String>,
}

struct FaultRun {
    app: TestApp,
    addresses: [String; 2],
    acknowledged: Mutex<AcknowledgedWrites>,
    import_process: Mutex<Option<ChildProcess>>,
    is_stopped: AtomicBool,
}

impl FaultRun {
    /// Returns the response if its status is 2xx.
    fn send_to_random_instance(
        &self,
        random: &mut fastrand::Rng,
        request_line: &str,
        body: &Value,
    ) -> Option<ApiResponse> {
        let response = ApiClient::new(&self.addresses[random.usize(..2)])
            .try_send_bytes(request_line, body.to_string().as_bytes())
            .ok()?;
        assert!(response.status < 500 || response.status == 503, "{request_line}: {}", response.text);
        Some(response).filter(|response| response.status < 300)
    }

    fn repeat_until_stopped(&self, seed: u64, mut action: impl FnMut(&mut fastrand::Rng, usize) -> Option<()>) {
        let mut random = fastrand::Rng::with_seed(seed);
        for round in (0..).take_while(|_| !self.is_stopped.load(SeqCst)) {
            action(&mut random, round);
            sleep(Duration::from_millis(60));
        }
    }

    fn load_items(&self, random: &mut fastrand::Rng, round: usize) -> Option<()> {
        let (id, overview) = (format!("once-{round}"), random.u64(..).to_string());
        let mut items: Vec<Value> = (0..5).map(|_| generate_overlapping_item(random, SITE_COUNT)).collect();
        items.push(merge_json(
            build_bulk_item("GOCAMPING", &id, &id, SITE_COUNT + round as u32),
            json!({ "overview": overview }),
        ));
        let response =
            self.send_to_random_instance(random, "POST /internal/places/bulk", &json!({ "items": items }))?;
        let mut acknowledged = self.acknowledged.lock().unwrap();
        acknowledged
            .place_ids
            .extend(pluck_field(&response.json["data"]["links"], "/placeId").iter().map(expect_string));
        acknowledged.records.insert(id, overview);
        Some(())
    }

    fn make_decision(&self, random: &mut fastrand::Rng, round: usize) -> Option<()> {
        let (a, b, decision) = {
            let acknowledged = self.acknowledged.lock().unwrap();
            (
                random.choice(&acknowledged.place_ids)?.clone(),
                random.choice(&acknowledged.place_ids)?.clone(),
                random.choice(&acknowledged.decision_ids).cloned(),
            )
        };
        let place_path = format!("/api/v1/admin/places/{a}");
        let response = match round % 4 {
            0 => self.send_to_random_instance(
                random,
                &format!("PATCH {place_path}"),
                &json!({ "overview": format!("고침 {round}") }),
            )?,
            1 => self.send_to_random_instance(random, &format!("POST {place_path}/merge"), &json!({ "placeId": b }))?,
            2 => {
                let link = expect_string(
                    &self.send_to_random_instance(random, &format!("GET {place_path}"), &Value::Null)?.json["data"]["records"]
                        [0]["sourceLinkId"],
                );
                self.send_to_random_instance(random, &format!("DELETE {place_path}/sources/{link}"), &Value::Null)?
            }
            _ => {
                self.send_to_random_instance(
                    random,
                    &format!("POST /api/v1/admin/places/decisions/{}/undo", decision.as_ref()?),
                    &Value::Null,
                )?;
                self.acknowledged.lock().unwrap().undone_decision_ids.extend(decision);
                return Some(());
            }
        };
        self.acknowledged.lock().unwrap().decision_ids.insert(response.get_header("x-decision-id"));
        Some(())
    }

    fn import_file(&self, random: &mut fastrand::Rng, round: usize) -> Option<()> {
        let mut items: Vec<Value> = (0..100).map(|_| generate_overlapping_item(random, SITE_COUNT)).collect();
        items.push(build_bulk_item(
            "TOUR_API",
            &format!("file-{round}"),
            &format!("파일 {round}"),
            100_000 + round as u32,
        ));
        self.app.write_items("next.jsonl", &items);
        *self.import_process.lock().unwrap() =
            Some(self.app.spawn_process(&mut self.app.build_command("import next.jsonl")));
        loop {
            sleep(Duration::from_millis(100));
            if let Some(status) = self.import_process.lock().unwrap().as_mut()?.child.try_wait().unwrap() {
                // Status 3 reports the items that repeat an id with other values.
                return matches!(status.code(), Some(0 | 3))
                    .then(|| self.acknowledged.lock().unwrap().import_rounds.push(round));
            }
        }
    }

    fn consume_events(&self) {
        let events = broker::drain_queue(&self.app.name);
        self.acknowledged
            .lock()
            .unwrap()
            .received_event_ids
            .extend(events.iter().map(|event| expect_string(&event["eventId"])));
    }

    /// Restarts the instance `instance_index` until it listens, as a process supervisor does.
    fn start_instance(&self, instance_index: usize) -> ChildProcess {
        loop {
            let process = self.app.spawn_process(
                self.app.build_command("serve").env("PLACE_HTTP__LISTEN", &self.addresses[instance_index]),
            );
            if let Ok(server) = process.wait_until_listening() {
                return server.process;
            }
        }
    }

    fn build_collect_arguments(&self) -> String {
        format!("collect http://{} http://{} --out copy.jsonl", self.addresses[0], self.addresses[1])
    }
}

/// Sets the workers' stop flag when dropped, so that they also stop after a panic.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

fn read_env_number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Returns addresses below the ephemeral port range, so that a restarted instance can bind its port again.
fn find_free_addresses() -> [String; 2] {
    let mut available_addresses = (18_084..)
        .map(|port| format!("127.0.0.1:{port}"))
        .filter(|address| std::net::TcpListener::bind(address).is_ok());
    [(); 2].map(|()| available_addresses.next().unwrap())
}

#[test]
fn acknowledged_writes_survive_injected_faults() {
    let (fault_count, seed, addresses) =
        (read_env_number("FAULTS", 18), read_env_number("FAULT_SEED", 1), find_free_addresses());
    let app = TestApp::new().with_broker();
    let replica = build_database_url(&run_control_action("start-replica"), &app.name);
    let proxies =
        [TcpProxy::start_proxy(&app.get_database_url()), TcpProxy::start_proxy(&require_env_var("TEST_AMQP_URL"))];
    let app = app.with_env_var("DATABASE_URL", &proxies[0].url).with_env_var("AMQP_URL", &proxies[1].url);
    let app = app.with_env_var("PLACE_DATABASE__REPLICA_URL", &replica);
    let app = app.with_env_var("PLACE_FEEDS__HOSTS", format!("http://{},http://{}", addresses[0], addresses[1]));
    let run = FaultRun {
        app,
        addresses,
        acknowledged: Mutex::default(),
        import_process: Mutex::default(),
        is_stopped: AtomicBool::new(false),
    };
    let mut instances = [0, 1].map(|instance_index| run.start_instance(instance_index));
    let mut collector = run.app.spawn_process(&mut run.app.build_command(&run.build_collect_arguments()));

    std::thread::scope(|scope| {
        let _stop_guard = StopOnDrop(&run.is_stopped);
        scope.spawn(|| run.repeat_until_stopped(seed + 1, |random, round| run.load_items(random, round)));
        scope.spawn(|| run.repeat_until_stopped(seed + 2, |random, round| run.make_decision(random, round)));
        scope.spawn(|| run.repeat_until_stopped(seed + 3, |random, round| run.import_file(random, round)));
        scope.spawn(|| run.repeat_until_stopped(seed + 4, |_, _| Some(()).inspect(|()| run.consume_events())));

        // Each fault kind occurs once in each round of nine faults.
        let (mut random, mut fault_kinds) = (fastrand::Rng::with_seed(seed), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
        for fault_index in 0..fault_count as usize {
            if fault_index % fault_kinds.len() == 0 {
                random.shuffle(&mut fault_kinds);
            }
            sleep(Duration::from_millis(random.u64(200..1500)));
            match fault_kinds[fault_index % fault_kinds.len()] {
                instance_index @ (0 | 1) => {
                    instances[instance_index].child.kill().unwrap();
                    instances[instance_index] = run.start_instance(instance_index);
                }
                2 => drop(run.import_process.lock().unwrap().take()),
                3 => drop(run_control_action(if random.bool() { "restart-postgres" } else { "crash-postgres" })),
                4 => {
                    run_control_action(if random.bool() { "stop-rabbitmq" } else { "kill-rabbitmq" });
                    run_control_action("start-rabbitmq");
                    wait_until("the broker accepts connections", || broker::with_channel(async |_| Ok(())).is_ok());
                }
                5 | 6 => proxies[0].close_connections(),
                7 => proxies[1].close_connections(),
                _ => {
                    drop(collector);
                    collector = run.app.spawn_process(&mut run.app.build_command(&run.build_collect_arguments()));
                }
            }
        }
        drop(collector);
    });

    assert_no_write_lost(&run);
    assert_only_anonymous_reads_lag(&run, &replica);
}

fn assert_no_write_lost(run: &FaultRun) {
    let (app, api) = (&run.app, ApiClient::new(&run.addresses[0]));
    wait_until("the service has recovered", || api.send_request("GET /actuator/health").status == 200);
    let logged_event_ids = app.run_sql("SELECT event_id FROM change_log");
    wait_until("the consumer has seen every change", || {
        run.consume_events();
        let acknowledged = run.acknowledged.lock().unwrap();
        logged_event_ids.iter().all(|event| acknowledged.received_event_ids.contains(event))
    });

    let acknowledged = run.acknowledged.lock().unwrap();
    let query_set = |statement: &str| BTreeSet::from_iter(app.run_sql(statement));
    let records = query_set("SELECT source_id, details ->> 'overview' FROM records");
    assert!(acknowledged.records.iter().all(|(id, overview)| records.contains(&format!("{id}|{overview}"))));
    assert!(acknowledged.import_rounds.iter().all(|round| records.contains(&format!("file-{round}|"))));
    assert!(acknowledged.decision_ids.is_subset(&query_set("SELECT id FROM decisions")));
    assert!(
        acknowledged.undone_decision_ids.is_subset(&query_set("SELECT id FROM decisions WHERE undone_at IS NOT NULL"))
    );
    acknowledged.place_ids.iter().for_each(|id| drop(api.without_credentials().get_place(id)));
    assert_eq!(app.run_json_command("verify")["differences"], json!({}));

    assert_eq!(app.run_command(&format!("{} --exit-when-caught-up", run.build_collect_arguments())).exit_code, 0);
    assert!(
        replay_feed(&app.read_file("copy.jsonl")) == app.export_places(),
        "copy.jsonl differs from the output of `place export`"
    );

    let counts = [
        acknowledged.records.len(),
        acknowledged.import_rounds.len(),
        acknowledged.decision_ids.len(),
        acknowledged.place_ids.len(),
        logged_event_ids.len(),
    ];
    println!("acknowledged requests, imports and decisions, then ids and events: {counts:?}");
    assert!(counts.iter().all(|count| *count > 0));
}

fn assert_only_anonymous_reads_lag(run: &FaultRun, replica: &str) {
    let api = ApiClient::new(&run.addresses[0]);
    let build_named_item = |name| build_bulk_item("PET_TOUR", "lagging", name, 150_000);
    let [id] = api.load_items([build_named_item("처음")]);
    wait_until("the replica has the place", || {
        run_query(replica, "SELECT 1 FROM places WHERE name = '처음'").is_ok_and(|rows| !rows.is_empty())
    });
    run_query(replica, "SELECT pg_wal_replay_pause()").unwrap();
    wait_until("the replica pauses", || {
        run_query(replica, "SELECT pg_get_wal_replay_pause_state()").unwrap() == ["paused"]
    });

    let [_, unreplicated_id] =
        api.load_items([build_named_item("나중"), build_bulk_item("PET_TOUR", "newest", "새 장소", 150_001)]);
    wait_until("the replica is read", || api.without_credentials().get_place(&id)["name"] == "처음");
    assert_eq!(api.get_data(&format!("/internal/places/indexing?ids={id}"))[0]["name"], "나중");
    assert_eq!(api.without_credentials().get_place(&unreplicated_id)["name"], "새 장소");
}
