//! Checks the message catalogues against each other, the sources and the domain's codes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use place_domain::{BusinessStatus, Code, Facility, PlaceField, PlaceType, Rule};

use super::Language;

const ENGLISH_ONLY_TABLES: [&str; 2] = ["error", "field_error"];
const KOREAN_ONLY_TABLES: [&str; 4] = ["rule", "evidence", "link", "status_reason"];
const FILE_EXTENSIONS: [&str; 4] = ["html", "css", "js", "svg"];

/// The messages of one language, by table and name.
type Catalogue = BTreeMap<String, BTreeMap<String, String>>;

fn read_catalogue(language: Language) -> Catalogue {
    let path = format!("{}/locales/{}.toml", env!("CARGO_MANIFEST_DIR"), language.get_tag());
    toml::from_str(&fs::read_to_string(path).expect("the catalogue is readable")).expect("the catalogue is valid TOML")
}

/// Returns the placeholder names of each key of `language` that is not in `excluded_tables`.
fn collect_placeholders(language: Language, excluded_tables: &[&str]) -> BTreeMap<String, BTreeSet<String>> {
    let mut placeholders = BTreeMap::new();
    for (table, messages) in read_catalogue(language) {
        if excluded_tables.contains(&table.as_str()) {
            continue;
        }
        for (name, message) in messages {
            let names = message.split("%{").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.to_owned()));
            placeholders.insert(format!("{table}.{name}"), names.collect());
        }
    }
    placeholders
}

/// Returns the table and name of each string literal in `source` that has the form of a message key.
fn find_keys(source: &str) -> Vec<(&str, &str)> {
    let is_identifier = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let candidates = source.split('"').filter_map(|literal| literal.split_once('.'));
    candidates
        .filter(|&(table, name)| is_identifier(table) && is_identifier(name) && !FILE_EXTENSIONS.contains(&name))
        .collect()
}

#[test]
fn catalogues_have_same_keys_and_placeholders() {
    assert_eq!(
        collect_placeholders(Language::English, &ENGLISH_ONLY_TABLES),
        collect_placeholders(Language::Korean, &KOREAN_ONLY_TABLES)
    );
}

#[test]
fn every_key_in_sources_and_templates_has_message() {
    for directory in ["src", "templates"] {
        let mut key_count = 0;
        let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(directory));
        let paths = entries.expect("the directory is readable").flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.is_file()) {
            let source = fs::read_to_string(&path).expect("the file is readable");
            for (table, name) in find_keys(&source) {
                let language = if KOREAN_ONLY_TABLES.contains(&table) { Language::Korean } else { Language::English };
                assert!(language.find_message(table, name).is_some(), "{}: {table}.{name}", path.display());
                key_count += 1;
            }
        }
        assert!(key_count > 0, "no key was found in {directory}");
    }
}

#[test]
fn coded_tables_have_exactly_the_domain_codes() {
    let cases: [(&str, BTreeSet<&str>); 5] = [
        ("field", PlaceField::ALL.iter().map(|field| field.code()).collect()),
        ("status", BusinessStatus::ALL.iter().map(|status| status.code()).collect()),
        ("place_type", PlaceType::ALL.iter().map(|place_type| place_type.code()).collect()),
        ("facility", Facility::ALL.iter().map(|facility| facility.code()).collect()),
        ("rule", Rule::ALL.iter().map(|rule| rule.code()).collect()),
    ];
    let catalogue = read_catalogue(Language::Korean);
    for (table, expected) in cases {
        assert_eq!(catalogue[table].keys().map(String::as_str).collect::<BTreeSet<_>>(), expected, "{table}");
    }
}

#[test]
fn korean_place_type_labels_equal_domain_labels() {
    for place_type in PlaceType::ALL {
        assert_eq!(Language::Korean.get_place_type_label(*place_type), place_type.get_label());
    }
}
