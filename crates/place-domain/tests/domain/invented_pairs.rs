//! Matching quality on invented pairs, which the model was not trained on. The labels are model-labelled.

use place_domain::Verdict;
use place_domain::place_matcher::compare;

use crate::build_record;

/// Returns each pair with `label` that gets one of `verdicts`, and the number of pairs with `label`.
fn find_pairs(label: &str, verdicts: &[Verdict]) -> (Vec<String>, usize) {
    let lines =
        include_str!("invented_pairs.txt").lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(" | "));
    let format_if_selected = |line: &str| {
        let (a, b) = line.split_once(" | ").unwrap();
        let evidence = compare(&build_record("1", a), &build_record("2", b));
        verdicts.contains(&evidence.verdict()).then(|| format!("{} {line}", evidence.get_score()))
    };
    (lines.clone().filter_map(format_if_selected).collect(), lines.count())
}

fn assert_share_at_most(label: &str, verdicts: &[Verdict], max_percent: usize) {
    let (pairs, total) = find_pairs(label, verdicts);
    assert!(
        total > 100 && pairs.len() * 100 <= total * max_percent,
        "{} of {total}:\n{}",
        pairs.len(),
        pairs.join("\n")
    );
}

#[test]
fn different_pairs_are_not_merged() {
    assert_share_at_most("different", &[Verdict::Same], 0);
}

#[test]
fn most_different_pairs_skip_review() {
    assert_share_at_most("different", &[Verdict::Review], 35);
}

#[test]
fn most_same_pairs_are_merged() {
    assert_share_at_most("same", &[Verdict::Review, Verdict::Different], 6);
}

#[test]
fn nearly_all_same_pairs_reach_review() {
    assert_share_at_most("same", &[Verdict::Different], 1);
}
