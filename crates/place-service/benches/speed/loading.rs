use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use place_domain::{Address, Record, Source, name_key, phone_numbers, place_matcher};
use place_test_support::mock_server::{MockServer, build_seoul_page};
use place_test_support::test_app::TestApp;
use place_test_support::{build_bulk_item, merge_json};
use serde_json::{Value, json};

use crate::measure::{
    build_psql_command, measure_command, measure_medians, measure_seconds, parse_number_after, print_row,
    read_command_output,
};
use crate::synthetic_data::{self, DEFAULT_RECORD_COUNT, LICENCE_COLUMNS, generate_restaurants};

const TABLES: [&str; 6] = ["records", "blocking_keys", "places", "retired_ids", "review_pairs", "change_log"];

/// Two files with the same records: bulk items as JSON Lines, and licences as CSV.
pub struct InputFiles {
    pub items_path: String,
    pub licences_path: String,
    temp_directory: tempfile::TempDir,
}

impl InputFiles {
    fn generate_files(count: u32) -> Self {
        let temp_directory = tempfile::tempdir().unwrap();
        let [items_path, licences_path] =
            ["items.jsonl", "licences.csv"].map(|name| temp_directory.path().join(name).display().to_string());
        let (mut lines, mut table) =
            (BufWriter::new(File::create(&items_path).unwrap()), csv::Writer::from_path(&licences_path).unwrap());
        table.write_record(LICENCE_COLUMNS).unwrap();
        for restaurant in generate_restaurants(0..count, count) {
            writeln!(lines, "{}", restaurant.to_bulk_item()).unwrap();
            table.write_record(restaurant.to_licence_row()).unwrap();
        }
        Self { items_path, licences_path, temp_directory }
    }

    /// Generates files of `count` records. `BENCH_ITEMS` and `BENCH_LICENCES` override their paths.
    pub fn from_env_or_generated(count: u32) -> Self {
        let generated = Self::generate_files(count);
        let [items_path, licences_path] =
            [("BENCH_ITEMS", generated.items_path), ("BENCH_LICENCES", generated.licences_path)]
                .map(|(name, generated)| std::env::var(name).unwrap_or(generated));
        Self { items_path, licences_path, temp_directory: generated.temp_directory }
    }

    /// Imports the licences into a new database, and returns the app and the import's duration in seconds.
    pub fn import_licences(&self) -> (TestApp, f64) {
        let app = create_migrated_app();
        let [time, _] = measure_command(&mut app.build_command(&format!("import {}", self.licences_path)));
        app.run_sql("VACUUM ANALYZE");
        app.run_sql("CHECKPOINT");
        (app, time)
    }

    /// Copies the licence file with a longer name in every hundredth row, and returns the path of the copy.
    fn write_changed_licences(&self) -> String {
        let path = self.temp_directory.path().join("changed.csv");
        let (mut reader, mut writer) =
            (csv::Reader::from_path(&self.licences_path).unwrap(), csv::Writer::from_path(&path).unwrap());
        let header = reader.byte_headers().unwrap().clone();
        // The column's name, in UTF-8 and in CP949.
        let name = header
            .iter()
            .position(|cell| cell == "사업장명".as_bytes() || cell == b"\xbb\xe7\xbe\xf7\xc0\xe5\xb8\xed")
            .unwrap();
        writer.write_record(&header).unwrap();
        for (number, cells) in reader.byte_records().map(Result::unwrap).enumerate() {
            let cell = |(index, cell): (usize, &[u8])| {
                [cell, if index == name && number % 100 == 0 { b" plus" } else { b"" }].concat()
            };
            writer.write_record(cells.iter().enumerate().map(cell)).unwrap();
        }
        path.display().to_string()
    }
}

fn create_migrated_app() -> TestApp {
    let app = TestApp::new();
    app.export_places();
    app.run_sql("CHECKPOINT");
    app
}

pub fn measure_domain_functions() {
    let sample: Vec<_> = generate_restaurants(0..100_000, DEFAULT_RECORD_COUNT).collect();
    let record = |restaurant: &synthetic_data::Restaurant| Record {
        address_road: Some(restaurant.road_address.clone()),
        ..Record::new(Source::PET_TOUR, "1", &restaurant.name)
    };
    let records: Vec<Record> = sample.iter().map(record).collect();
    let calls: [(&str, &dyn Fn(usize) -> bool); 4] = [
        ("`name_key`", &|index| name_key(&sample[index].name).is_empty()),
        ("`Address::parse`", &|index| Address::parse(&sample[index].road_address, None).is_some()),
        ("`phone_numbers`", &|index| phone_numbers(&sample[index].tel, None).is_empty()),
        ("`compare`", &|index| place_matcher::compare(&records[index], &records[index / 2]).distance_metres.is_some()),
    ];
    for (name, call) in calls {
        let [time] = measure_medians(|| [measure_seconds(|| (0..sample.len()).filter(|index| call(*index)).count())]);
        print_row(name, "µs", time * 1e6 / sample.len() as f64, None);
    }
}

/// `BENCH_PEER` is a command that takes the items and a links file, and prints `read_match_write=SECONDS`.
pub fn measure_resolve(inputs: &InputFiles) {
    let (app, peer) = (TestApp::new(), std::env::var("BENCH_PEER").ok());
    let [measured, memory, peer_total_seconds, peer_trained_seconds] = measure_medians(|| {
        let [measured, memory] =
            measure_command(&mut app.build_command(&format!("resolve {} --links links.csv", inputs.items_path)));
        let Some(peer) = &peer else { return [measured, memory, 0.0, 0.0] };
        let (script, mut report) = (format!("{peer} {} peer.csv", inputs.items_path), String::new());
        let peer_total_seconds = measure_seconds(|| {
            report = read_command_output(Command::new("sh").args(["-c", &script]).current_dir(app.get_path("")))
        });
        [measured, memory, peer_total_seconds, parse_number_after(&report, "read_match_write=")]
    });
    print_row("`resolve`", "s", measured, peer.as_ref().map(|_| ("Splink, whole run", peer_total_seconds)));
    if peer.is_some() {
        print_row("`resolve`", "s", measured, Some(("Splink, once trained", peer_trained_seconds)));
    }
    print_row("`resolve`, memory", "MiB", memory, None);
}

pub fn measure_import(inputs: &InputFiles) {
    let changed_path = inputs.write_changed_licences();
    let [first_import_seconds, memory, copy, reimport_seconds, changed_import_seconds, bytes] = measure_medians(|| {
        let app = create_migrated_app();
        let import = |file: &str| measure_command(&mut app.build_command(&format!("import {file}")));
        let [first_import_seconds, memory] = import(&inputs.licences_path);
        let bytes =
            app.run_sql("SELECT pg_database_size(current_database()) / count(*) FROM records")[0].parse().unwrap();
        let build_copy_script = |direction| {
            TABLES.map(|table| format!("\\copy {table} {direction} '{}'\n", app.get_path(table).display())).concat()
        };
        read_command_output(&mut build_psql_command(&app, &build_copy_script("TO")));

        let before = app.get_row_versions();
        let [reimport_seconds, _] = import(&inputs.licences_path);
        assert_eq!(app.get_row_versions(), before);
        let [changed_import_seconds, _] = import(&changed_path);
        app.run_sql("TRUNCATE records, blocking_keys, places, change_log");
        let [copy, _] = measure_command(&mut build_psql_command(
            &create_migrated_app(),
            &format!("SET session_replication_role = replica;\n{}", build_copy_script("FROM")),
        ));
        [first_import_seconds, memory, copy, reimport_seconds, changed_import_seconds, bytes]
    });
    print_row("`import`, empty database", "s", first_import_seconds, Some(("COPY", copy)));
    print_row("`import`, the same file", "s", reimport_seconds, Some(("first import", first_import_seconds)));
    print_row("`import`, 1 % changed", "s", changed_import_seconds, Some(("first import", first_import_seconds)));
    print_row("`import`, memory", "MiB", memory, None);
    print_row("Database, per record", "B", bytes, None);
}

pub fn measure_sync() {
    let (inputs, rows) = (
        InputFiles::generate_files(DEFAULT_RECORD_COUNT),
        generate_restaurants(0..DEFAULT_RECORD_COUNT, DEFAULT_RECORD_COUNT)
            .map(|restaurant| restaurant.to_seoul_row())
            .collect::<Vec<_>>(),
    );
    let seoul = MockServer::start_server(move |request| build_seoul_page(&rows, request));
    let [measured, file] = measure_medians(|| {
        let time = |app: TestApp, arguments: &str| measure_command(&mut app.build_command(arguments))[0];
        let synced = time(
            create_migrated_app().with_env_var("PLACE_SEOUL__URL", &seoul.url).with_env_var("PLACE_SEOUL__KEY", "key"),
            "sync seoul-restaurants",
        );
        [synced, time(create_migrated_app(), &format!("import {}", inputs.licences_path))]
    });
    print_row("`sync seoul-restaurants`", "s", measured, Some(("file import", file)));
}

pub fn measure_oversized_blocks() {
    let name = |n: u32| synthetic_data::generate_word(&mut fastrand::Rng::with_seed(n.into()), 5);
    let build_named_item =
        |n: u32, name: &str, site_index| build_bulk_item("MOIS_RESTAURANT", &n.to_string(), name, site_index);
    type BlockCase<'a> = (&'a str, u32, bool, &'a dyn Fn(u32) -> Value);
    let cases: [BlockCase; 5] = [
        ("one name across the country", 20_000, false, &|n| {
            merge_json(
                build_named_item(n, "소담식당", n),
                json!({ "lat": 34.5 + f64::from(n % 160) * 0.02, "lon": 126.5 + f64::from(n / 160) * 0.02 }),
            )
        }),
        ("one address", 5000, false, &|n| build_named_item(n, &name(n), 0)),
        ("one point", 5000, false, &|n| {
            merge_json(build_named_item(n, &name(n), n), json!({ "lat": "37.5", "lon": "127" }))
        }),
        ("one phone", 5000, false, &|n| merge_json(build_named_item(n, &name(n), n), json!({ "tel": "02-555-0100" }))),
        ("copies of one place", 5000, true, &|n| build_named_item(n, "소담식당", 0)),
    ];
    for (kind, count, is_single_place, build_item) in cases {
        let time = |count: u32| {
            let app = create_migrated_app();
            app.write_items("crowd.jsonl", &(0..count).map(build_item).collect::<Vec<_>>());
            let [time, _] = measure_command(&mut app.build_command("import crowd.jsonl"));
            assert_eq!(app.count_rows("places"), if is_single_place { 1 } else { count as usize }, "{kind}");
            time * 1e6 / f64::from(count)
        };
        let [measured, tenth] = measure_medians(|| [time(count), time(count / 10)]);
        print_row(
            &format!("`import` of {count} records, {kind}, each"),
            "µs",
            measured,
            Some(("a tenth as many", tenth)),
        );
    }
}

/// Measures ten times `DEFAULT_RECORD_COUNT` records. Runs once, because a run takes minutes.
pub fn measure_tenfold_input(default_inputs: &InputFiles, default_import_seconds: f64) {
    let (inputs, app) = (InputFiles::generate_files(DEFAULT_RECORD_COUNT * 10), create_migrated_app());
    let resolve = |inputs: &InputFiles| {
        measure_command(&mut app.build_command(&format!("resolve {} --links links.csv", inputs.items_path)))[0]
    };
    let to_micros_per_record = |time: f64, scale: u32| time * 1e6 / f64::from(DEFAULT_RECORD_COUNT * scale);
    print_row(
        "`resolve` of ten times as many, each",
        "µs",
        to_micros_per_record(resolve(&inputs), 10),
        Some(("usual size", to_micros_per_record(resolve(default_inputs), 1))),
    );
    let [time, memory] = measure_command(&mut app.build_command(&format!("import {}", inputs.licences_path)));
    print_row(
        "`import` of ten times as many, each",
        "µs",
        to_micros_per_record(time, 10),
        Some(("usual size", to_micros_per_record(default_import_seconds, 1))),
    );
    print_row("`import` of ten times as many, memory", "MiB", memory, None);
    print_row(
        "`export` of ten times as many, memory",
        "MiB",
        measure_command(&mut app.build_command("export"))[1],
        None,
    );
}
