//! Gives each test its own database, queues and `place` process. `deploy/local/test` starts the servers.
#![allow(clippy::unwrap_used, reason = "a fixture reports a failure by panicking in the calling test")]

pub mod broker;
pub mod http;
pub mod mock_server;
pub mod proxy;
pub mod test_app;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

pub fn require_env_var(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; run the tests with deploy/local/test"))
}

/// Polls `condition` until it returns true. The timeout of 120 s only serves to end a failed test.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120), "timed out after 120 s waiting until: {description}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Builds a bulk item at `site_index`. Each site has its own address, and consecutive sites are 220 m apart.
pub fn build_bulk_item(source: &str, id: &str, name: &str, site_index: u32) -> Value {
    json!({
        "source": source,
        "sourceId": id,
        "name": name,
        "addressRoad": format!("서울특별시 종로구 감나무{site_index}길 4"),
        "lat": format!("{:.7}", 37.5 + f64::from(site_index % 400) * 0.002),
        "lon": format!("{:.7}", 127.0 + f64::from(site_index / 400) * 0.003),
    })
}

pub fn merge_json(mut item: Value, fields: Value) -> Value {
    item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    item
}

pub fn expect_string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("expected a JSON string, got {value}")).to_owned()
}

/// Returns the value at the JSON pointer `pointer` in each element of `list`, or null where it is absent.
pub fn pluck_field(list: &Value, pointer: &str) -> Vec<Value> {
    let items = list.as_array().unwrap_or_else(|| panic!("expected a JSON array, got {list}"));
    items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// Generates a random bulk item from so few ids, names and sites that most items overlap with another.
pub fn generate_overlapping_item(random: &mut fastrand::Rng, site_count: u32) -> Value {
    const NAMES: [&str; 7] =
        ["노을동물병원", "노을 동물의료센터", "새노을동물병원", "솔숲", "솔숲공원", "소담식당", "소담식당 느티점"];
    let source = ["PET_TOUR", "CULTURE_CSV", "MOIS_VET", "MOIS_RESTAURANT"][random.usize(..4)];
    let item = build_bulk_item(
        source,
        &random.u32(..site_count * 2).to_string(),
        NAMES[random.usize(..7)],
        random.u32(..site_count),
    );
    let fields = match random.u8(..10) {
        0 => json!({ "lat": null }),
        1 => json!({ "addressRoad": null }),
        2 => json!({ "status": "CLOSED" }),
        3 => json!({ "status": "ACTIVE" }),
        4..7 => json!({ "tel": format!("02-555-01{:02}", random.u32(..site_count.min(99))) }),
        _ => json!({ "overview": format!("소개 {}", random.u8(..3)) }),
    };
    merge_json(item, fields)
}

/// Applies the feed entries in `lines` in order, and returns the resulting documents by id.
pub fn replay_feed(lines: &str) -> std::collections::BTreeMap<String, Value> {
    let mut documents = std::collections::BTreeMap::new();
    for mut entry in lines.lines().map_while(|line| serde_json::from_str::<Value>(line).ok()) {
        match entry["op"].as_str() {
            Some("delete") => documents.remove(&expect_string(&entry["doc_id"])),
            _ => documents.insert(expect_string(&entry["doc_id"]), entry["document"].take()),
        };
    }
    documents
}
