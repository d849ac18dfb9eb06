//! Compares JSON so that an added key passes, while a removed, renamed or changed one fails.

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum ArrayMatch {
    /// The arrays have equal lengths, and elements are compared by index.
    ByIndex,
    /// Each expected element matches some actual element.
    AnyElement,
}

/// Asserts that `expected` is a recursive subset of `actual`. `subject` prefixes the path of each difference.
#[track_caller]
pub fn assert_subset(expected: &Value, actual: &Value, array_match: ArrayMatch, subject: &str) {
    let differences = find_differences(expected, actual, array_match, &format!("{subject} #"));
    assert!(differences.is_empty(), "differences from the release:\n{}", differences.join("\n"));
}

fn find_differences(expected: &Value, actual: &Value, array_match: ArrayMatch, path: &str) -> Vec<String> {
    let mut differences = Vec::new();
    match (expected, actual) {
        (Value::Object(expected_members), Value::Object(actual_members)) => {
            for (key, expected_member) in expected_members {
                let path = format!("{path}/{key}");
                match actual_members.get(key) {
                    Some(member) => differences.extend(find_differences(expected_member, member, array_match, &path)),
                    None => differences.push(format!("{path}: missing")),
                }
            }
        }
        (Value::Array(expected_elements), Value::Array(actual_elements))
            if array_match == ArrayMatch::AnyElement || expected_elements.len() == actual_elements.len() =>
        {
            for (index, expected_element) in expected_elements.iter().enumerate() {
                let path = format!("{path}/{index}");
                let candidates = match array_match {
                    ArrayMatch::ByIndex => std::slice::from_ref(&actual_elements[index]),
                    ArrayMatch::AnyElement => actual_elements.as_slice(),
                };
                let fewest_differences = candidates
                    .iter()
                    .map(|candidate| find_differences(expected_element, candidate, array_match, &path))
                    .min_by_key(Vec::len);
                differences.extend(fewest_differences.unwrap_or_else(|| vec![format!("{path}: missing")]));
            }
        }
        _ if expected == actual => {}
        _ => differences.push(format!("{path}: expected {expected}, got {actual}")),
    }
    differences
}

#[test]
fn find_differences_accepts_additions_only() {
    let expected = json!({ "key": null, "list": [{ "id": 1 }] });
    let cases = [
        ("added key", json!({ "key": null, "list": [{ "id": 1, "new": 2 }], "new": 3 }), [true, true]),
        ("added element", json!({ "key": null, "list": [{ "id": 0 }, { "id": 1 }] }), [false, true]),
        ("removed key", json!({ "list": [{ "id": 1 }] }), [false, false]),
        ("removed element", json!({ "key": null, "list": [] }), [false, false]),
        ("changed value", json!({ "key": null, "list": [{ "id": "1" }] }), [false, false]),
    ];
    for (case, actual, expected_results) in cases {
        let results = [ArrayMatch::ByIndex, ArrayMatch::AnyElement]
            .map(|array_match| find_differences(&expected, &actual, array_match, "").is_empty());
        assert_eq!(results, expected_results, "{case}");
    }
}
