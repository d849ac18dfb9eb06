//! Commands, options, summaries and output files.

use std::collections::BTreeSet;

use place_test_support::expect_string;
use place_test_support::test_app::TestApp;
use serde_json::Value;

use crate::fixtures::{
    create_app_with_inputs, get_fixture_path, read_command_output, read_expected_json, read_expected_json_lines,
    read_expected_text, start_mock_server,
};
use crate::json_subset::{ArrayMatch, assert_subset};

/// clap indents a command, argument or option by at most this many spaces, and its description by more.
const MAX_ENTRY_INDENT: usize = 6;

/// Extracts the commands, arguments, options, value names, possible values and literal defaults of a help text.
fn parse_help(help: &str) -> BTreeSet<String> {
    let (mut elements, mut entry, mut argument_count) = (BTreeSet::new(), String::new(), 0);
    for indented_line in help.lines().filter(|line| line.starts_with(' ') && !line.trim().is_empty()) {
        let line = indented_line.trim_start();
        if indented_line.len() - line.len() <= MAX_ENTRY_INDENT {
            let syntax = line.split("  ").next().unwrap();
            if syntax.starts_with(['<', '[']) {
                // A required `<FILE>` may become an optional `[FILE]`.
                argument_count += 1;
                entry = format!("argument {argument_count} {}", syntax.replace(['<', '>', '[', ']'], ""));
            } else {
                for spelling in syntax.split(", ") {
                    spelling.clone_into(&mut entry);
                    elements.insert(entry.clone());
                }
            }
            elements.insert(entry.clone());
        } else if let Some(list_item) = line.strip_prefix("- ") {
            elements.insert(format!("{entry} accepts {}", list_item.split(':').next().unwrap()));
        }
        if let Some(values) = find_annotation(line, "[possible values: ") {
            elements.extend(values.split(", ").map(|value| format!("{entry} accepts {value}")));
        }
        // A default with a space is a description, such as "standard output".
        if let Some(value) = find_annotation(line, "[default: ").filter(|value| !value.contains(' ')) {
            elements.insert(format!("{entry} defaults to {value}"));
        }
    }
    elements
}

fn find_annotation<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    Some(line.split_once(prefix)?.1.split_once(']')?.0)
}

#[test]
fn parse_help_extracts_syntax_from_both_layouts() {
    let cases = [
        ("place", "purge-geocodes"),
        ("place", "-V"),
        ("import", "--source <NAME|FILE.toml>"),
        ("sync", "argument 1 SOURCE accepts pet-tour"),
        ("collect", "argument 1 URL..."),
        ("collect", "--mode <MODE> accepts static"),
        ("collect", "--timeout <SECONDS> defaults to 30"),
    ];
    for (command, element) in cases {
        let elements = parse_help(&read_expected_text(&format!("help/{command}.txt")));
        assert!(elements.contains(element), "{element:?} is not in {elements:?}");
    }
}

#[test]
fn help_keeps_released_commands_options_and_defaults() {
    let app = TestApp::new();
    for entry in std::fs::read_dir(get_fixture_path("expected/help")).unwrap() {
        let path = entry.unwrap().path();
        let arguments = match path.file_stem().unwrap().to_str().unwrap() {
            "place" => "--help".to_owned(),
            command => format!("{command} --help"),
        };
        let expected = parse_help(&std::fs::read_to_string(&path).unwrap());
        let actual = parse_help(&read_command_output(&mut app.build_command(&arguments)));
        let missing: Vec<&String> = expected.difference(&actual).collect();
        assert!(missing.is_empty(), "`place {arguments}` lacks {missing:?}");
    }
}

/// Returns `csv` without its last column. No value may contain a line break, nor a value of that column a comma.
fn remove_last_column(csv: &str) -> String {
    csv.lines().flat_map(|line| [line.rsplit_once(',').unwrap().0, "\n"]).collect()
}

/// Compares the outputs of `place resolve {inputs}` with the files in `expected/resolve/{case}`.
fn assert_resolve_outputs(case: &str, inputs: &str) {
    let app = create_app_with_inputs();
    let expected_summary = read_expected_json(&format!("resolve/{case}/summary.json"));
    for places_file in ["places.geojson", "places.csv", "places.jsonl"] {
        let summary = app
            .run_json_command(&format!("resolve {inputs} --out {places_file} --links links.csv --review review.csv"));
        assert_subset(&expected_summary, &summary, ArrayMatch::ByIndex, "summary");
        for file_name in [places_file, "links.csv", "review.csv"] {
            let mut actual = app.read_file(file_name);
            if file_name == "review.csv" {
                // The release has no `score` column.
                actual = remove_last_column(&actual);
            }
            assert_eq!(actual, read_expected_text(&format!("resolve/{case}/{file_name}")), "{file_name}");
        }
    }
}

#[test]
fn resolve_of_built_in_layouts_writes_released_bytes() {
    assert_resolve_outputs(
        "built_in",
        "culture.csv vets_2025_01.csv restaurant_licences.csv jeonju_restaurants.csv kto_campsites.csv \
         gocamping.json tour_api.json pet_tour_list.json",
    );
}

#[test]
fn resolve_with_mapping_file_writes_released_bytes() {
    assert_resolve_outputs("mapping", "parks.csv --source parks.toml");
}

/// Replaces each scalar with the name of its JSON type.
fn convert_to_types(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            Value::Object(members.iter().map(|(key, member)| (key.clone(), convert_to_types(member))).collect())
        }
        Value::Array(elements) => Value::Array(elements.iter().map(convert_to_types).collect()),
        Value::String(_) => "string".into(),
        Value::Number(_) => "number".into(),
        Value::Bool(_) => "boolean".into(),
        Value::Null => Value::Null,
    }
}

#[test]
fn summaries_keep_released_keys_types_and_exit_statuses() {
    let (reference, tour_api) = (TestApp::new(), start_mock_server());
    reference.run_sql(include_str!("../service/reference.sql"));
    let app =
        create_app_with_inputs().with_env_var("PLACE_TOUR__URL", &tour_api.url).with_env_var("PLACE_TOUR__KEY", "key");
    for recorded in read_expected_json_lines("summaries.jsonl") {
        let arguments = expect_string(&recorded["arguments"]);
        let expected_status = i32::try_from(recorded["status"].as_i64().unwrap()).unwrap();
        let summary = app.run_json_command_with_status(
            expected_status,
            &arguments.replace("REFERENCE_URL", &reference.get_database_url()),
        );
        let [expected, actual] = [&recorded["summary"], &summary].map(convert_to_types);
        assert_subset(&expected, &actual, ArrayMatch::AnyElement, &arguments);
    }
}
