//! Seeded sequences of loads, editions, withdrawals, decisions and undos, compared with a model after every step.

mod registry;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Days, NaiveDate};
use fastrand::Rng;
use place_test_support::test_app::{Server, TestApp};
use place_test_support::{build_bulk_item, expect_string, merge_json};
use serde_json::{Value, json};

use registry::{IdOwner, Key, LinkDecision, Load, PlaceView, RegistryModel, Row, SOURCES};

const STEP_COUNT: usize = 120;
const SITE_COUNT: usize = 2;
/// The businesses in each building, with the name that each source gives them. The clinics' names differ between sources,
/// and the last three businesses go to review.
const NAMES: [[&str; 3]; 5] = [
    ["노을동물병원", "노을 동물의료센터", "노을동물메디컬센터"],
    ["샛별동물병원", "샛별 동물병원", "샛별동물의료센터"],
    ["별다방", "별 다방", "별다방"],
    ["별다방 약국", "별다방약국", "별다방 약국"],
    ["별다방 도서관", "별다방 도서관", "별다방도서관"],
];
/// Every file has a row of this business, whose timestamp is the file's edition.
const EDITION_MARKER_BUSINESS: usize = SITE_COUNT * NAMES.len();
const ADMIN_PATH: &str = "/api/v1/admin/places";

struct Simulation {
    app: TestApp,
    server: Server,
    random: Rng,
    model: RegistryModel,
    /// The places that the service returned after the last step, by id.
    places: BTreeMap<String, PlaceView>,
}

fn format_source_id(key: Key) -> String {
    format!("{:02}", key.business)
}

fn parse_key(source: &str, source_id: &str) -> Key {
    Key { source_index: SOURCES.iter().position(|name| *name == source).unwrap(), business: source_id.parse().unwrap() }
}

fn build_item(row: &Row) -> Value {
    let (site, name_index) = (row.key.business / NAMES.len(), row.key.business % NAMES.len());
    let first_day = NaiveDate::from_ymd_opt(2020, 1, 1).unwrap();
    let fields = json!({
        "overview": row.overview,
        "modifiedAt": row.timestamp.map(|day| (first_day + Days::new(day.into())).to_string()),
        "tel": (name_index < 2).then(|| format!("02-555-01{:02}", row.key.business)),
    });
    merge_json(
        build_bulk_item(SOURCES[row.key.source_index], &format_source_id(row.key), &row.name, site as u32 * 40),
        fields,
    )
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let app = TestApp::new();
        let server = app.start_server();
        Self { app, server, random: Rng::with_seed(seed), model: RegistryModel::default(), places: BTreeMap::new() }
    }

    fn generate_row(&mut self, key: Key, timestamp: Option<u32>) -> Row {
        let overview = self.random.choice([None, Some("첫 소개"), Some("둘째 소개")]).flatten().map(str::to_owned);
        Row { key, timestamp, name: NAMES[key.business % NAMES.len()][key.source_index].to_owned(), overview }
    }

    /// Returns the keys that a source may send. The side that a new record takes after a decision is not specified.
    fn list_loadable_keys(&self, source_index: usize) -> Vec<Key> {
        let (stored, keys) =
            (self.model.list_keys(), (0..EDITION_MARKER_BUSINESS).map(|business| Key { source_index, business }));
        keys.filter(|key| stored.contains(key) || !self.model.is_decided(key.business)).collect()
    }

    fn import_edition(&mut self) -> String {
        let source_index = self.random.usize(..SOURCES.len());
        let editions = self.model.loads.iter().filter(|load| load.source_index == source_index);
        let editions: Vec<u32> = editions.filter_map(|load| load.edition).collect();
        let newest = editions.iter().copied().max().unwrap_or(1000);
        let is_newest = self.random.bool();
        let range = if is_newest { newest + 1..newest + 30 } else { newest - 60..newest };
        let edition =
            std::iter::repeat_with(|| self.random.u32(range.clone())).find(|day| !editions.contains(day)).unwrap();
        let is_complete = is_newest && self.random.bool();

        let mut rows = vec![self.generate_row(Key { source_index, business: EDITION_MARKER_BUSINESS }, Some(edition))];
        for key in self.list_loadable_keys(source_index) {
            // Few timestamps, so that editions often disagree under one of them.
            let timestamp = Some(if self.random.u8(..8) == 0 { edition / 20 } else { 0 });
            if self.random.u8(..4) > 0 {
                rows.push(self.generate_row(key, timestamp));
            }
        }
        self.app.write_items("edition.jsonl", &rows.iter().map(build_item).collect::<Vec<_>>());
        self.app.run_json_command(if is_complete {
            "import edition.jsonl --complete --force"
        } else {
            "import edition.jsonl"
        });
        self.model.loads.push(Load { source_index, edition: Some(edition), is_complete, rows });
        format!("import edition {edition} of {}, complete: {is_complete}", SOURCES[source_index])
    }

    fn send_undated_item(&mut self) -> Option<String> {
        let source_index = self.random.usize(..SOURCES.len());
        let keys = self.list_loadable_keys(source_index);
        let key = self.random.choice(keys)?;
        let row = self.generate_row(key, None);
        self.server.post_bulk(&[build_item(&row)]);
        self.model.loads.push(Load { source_index, edition: None, is_complete: false, rows: vec![row] });
        Some(format!("send {key:?}"))
    }

    fn choose_place(&mut self) -> Option<PlaceView> {
        self.random.choice(self.places.values()).cloned()
    }

    fn add_link_decision(&mut self, id: String, decision: LinkDecision) -> Option<String> {
        self.model.link_decisions.push((id, decision.clone()));
        Some(format!("{decision:?}"))
    }

    fn merge_places(&mut self) -> Option<String> {
        let (a, b) = (self.choose_place()?, self.choose_place()?);
        let id = (a.live_id != b.live_id).then(|| self.server.merge_places(&a.live_id, &b.live_id))?;
        self.add_link_decision(id, LinkDecision::Merge(*a.members.first()?, *b.members.first()?))
    }

    fn answer_review_pair(&mut self) -> Option<String> {
        let queue = self.server.get_data(&format!("{ADMIN_PATH}/review?size=100"));
        let (pair, is_same) = (self.random.choice(queue["content"].as_array()?)?, self.random.bool());
        let [a, b] = ["a", "b"]
            .map(|side| parse_key(&expect_string(&pair[side]["source"]), &expect_string(&pair[side]["sourceId"])));
        let request = format!(
            "POST {ADMIN_PATH}/review/{}/{}",
            expect_string(&pair["reviewId"]),
            if is_same { "same" } else { "different" }
        );
        let id = self.server.send_request(&request).assert_status(200).get_header("x-decision-id");
        self.add_link_decision(id, if is_same { LinkDecision::Merge(a, b) } else { LinkDecision::Separate(a, b) })
    }

    fn detach_record(&mut self) -> Option<String> {
        let path = format!("{ADMIN_PATH}/{}", self.choose_place().filter(|place| place.members.len() > 1)?.live_id);
        let view = self.server.get_data(&path);
        let record = self.random.choice(view["records"].as_array()?)?;
        let id = self
            .server
            .send_request(&format!("DELETE {path}/sources/{}", expect_string(&record["sourceLinkId"])))
            .assert_status(204)
            .get_header("x-decision-id");
        self.add_link_decision(
            id,
            LinkDecision::Detach(parse_key(&expect_string(&record["source"]), &expect_string(&record["sourceId"]))),
        )
    }

    fn edit_overview(&mut self) -> Option<String> {
        let (place_id, overview) = (self.choose_place()?.live_id, format!("고침 {}", self.random.u16(..)));
        let response = self
            .server
            .send_json(&format!("PATCH {ADMIN_PATH}/{place_id}"), json!({ "overview": overview }))
            .assert_status(200);
        self.model.edits.push((response.get_header("x-decision-id"), place_id.clone(), overview));
        Some(format!("edit {place_id}"))
    }

    fn undo_edit(&mut self) -> Option<String> {
        let (id, place_id, _) = self.model.edits.remove(self.random.choice(0..self.model.edits.len())?);
        self.server.undo_decision(&id);
        Some(format!("undo an edit of {place_id}"))
    }

    fn undo_link_decision(&mut self) -> Option<String> {
        let (id, decision) = self.model.link_decisions.pop()?;
        self.server.undo_decision(&id);
        Some(format!("undo {decision:?}"))
    }

    /// Returns the place that each id resolves to. Adds new ids to the model, which cannot predict their values.
    fn read_served_places(&mut self) -> BTreeMap<String, PlaceView> {
        let mut members: BTreeMap<String, BTreeSet<Key>> = BTreeMap::new();
        for row in self.app.run_sql("SELECT place_id, source, source_id FROM records") {
            let [place_id, source, source_id] = row.split('|').collect::<Vec<_>>()[..] else { panic!("{row}") };
            members.entry(place_id.to_owned()).or_default().insert(parse_key(source, source_id));
        }
        for (id, keys) in &members {
            let key = *keys.first().unwrap();
            let has_id = self
                .model
                .ids
                .values()
                .any(|owner| matches!(owner, IdOwner::Business(business) if *business == key.business));
            let is_detached = matches!(self.model.link_decisions.last(), Some((_, LinkDecision::Detach(detached))) if *detached == key);
            if !self.model.ids.contains_key(id) && (!has_id || is_detached) {
                self.model.ids.insert(
                    id.clone(),
                    if has_id { IdOwner::DetachedRecord(key) } else { IdOwner::Business(key.business) },
                );
            }
        }
        let ids: BTreeSet<&str> = self.model.ids.keys().chain(members.keys()).map(String::as_str).collect();
        let entries = self.server.get_data(&format!("/internal/places/indexing?ids={}", Vec::from_iter(ids).join(",")));
        let entries: BTreeMap<String, &Value> =
            entries.as_array().unwrap().iter().map(|entry| (expect_string(&entry["placeId"]), entry)).collect();
        let build_view = |id: &String| {
            let live_id = entries[id]["mergedInto"].as_str().unwrap_or(id).to_owned();
            let live = entries[&live_id];
            let (name, overview, status) = (
                expect_string(&live["name"]),
                live["overview"].as_str().map(str::to_owned),
                expect_string(&live["status"]),
            );
            (id.clone(), PlaceView { members: members[&live_id].clone(), live_id, name, overview, status })
        };
        entries.keys().map(build_view).collect()
    }

    #[track_caller]
    fn compare_with_model(&mut self, steps: &[String]) {
        self.places = self.read_served_places();
        let expected = self.model.compute_places();
        for id in expected.keys().chain(self.places.keys()) {
            assert_eq!(self.places.get(id), expected.get(id), "id {id} after the steps {steps:#?}");
        }
    }
}

/// Runs `STEP_COUNT` random steps. `weights` has the relative frequency of each element of `actions`.
fn run_simulation(seed: u64, weights: [usize; 8]) {
    let mut simulation = Simulation::new(seed);
    let actions: [fn(&mut Simulation) -> Option<String>; 8] = [
        |simulation| Some(simulation.import_edition()),
        Simulation::send_undated_item,
        Simulation::merge_places,
        Simulation::answer_review_pair,
        Simulation::detach_record,
        Simulation::edit_overview,
        Simulation::undo_edit,
        Simulation::undo_link_decision,
    ];
    let weighted: Vec<_> = actions.into_iter().zip(weights).flat_map(|(action, weight)| vec![action; weight]).collect();
    let mut steps = vec![format!("seed {seed}")];
    while steps.len() < STEP_COUNT {
        // Decisions need places of several records.
        let action = if steps.len() < 7 {
            actions[usize::from(weights[0] == 0)]
        } else {
            *simulation.random.choice(&weighted).unwrap()
        };
        steps.extend(action(&mut simulation));
        simulation.compare_with_model(&steps);
    }
    while let Some(step) = simulation.undo_link_decision() {
        steps.push(step);
        simulation.compare_with_model(&steps);
    }
    assert_eq!(simulation.app.run_json_command("verify")["differences"], json!({}));
}

/// Returns one seed per sequence. `MODEL_SEEDS` sets their number, for a longer run.
fn list_seeds() -> std::ops::Range<u64> {
    0..std::env::var("MODEL_SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn editions_in_any_order_match_model() {
    list_seeds().for_each(|seed| run_simulation(seed, [2, 1, 0, 0, 0, 0, 0, 0]));
}

#[test]
fn decisions_and_undos_match_model() {
    list_seeds().for_each(|seed| run_simulation(seed, [0, 6, 2, 2, 4, 1, 1, 6]));
}

#[test]
fn decisions_between_editions_match_model() {
    list_seeds().for_each(|seed| run_simulation(seed, [2, 1, 2, 2, 4, 1, 1, 4]));
}
