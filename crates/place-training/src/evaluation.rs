//! Scores a set fold by fold. Each fold resolves all records, so the figures include the effects of grouping.

use std::fmt;

use place_domain::place_matcher::Model;
use place_domain::{Code, Evidence, PlaceId, Record, RecordKey, resolve_with_model};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::labelled_set::{Label, LabelledSet, compute_fold};

pub struct Evaluation<'a> {
    set: &'a LabelledSet,
    weights: FxHashMap<Outcome, f64>,
    review_pair_count: usize,
    pub report_rows: Vec<ReportRow<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    /// A link, whether or not the pair is labelled.
    Link,
    /// A review pair, whether or not it is labelled.
    Review,
    TrueMerge,
    FalseMerge,
    /// A true pair in review.
    Reviewed,
    /// A true pair that is neither merged nor in review.
    Missed,
}

#[derive(Serialize)]
pub struct ReportRow<'a> {
    set: &'a str,
    outcome: Outcome,
    source_a: &'a str,
    source_id_a: &'a str,
    source_b: &'a str,
    source_id_b: &'a str,
    rule: &'static str,
    score: f64,
}

impl<'a> Evaluation<'a> {
    pub fn new(set: &'a LabelledSet) -> Self {
        Self { set, weights: FxHashMap::default(), review_pair_count: 0, report_rows: Vec::new() }
    }

    /// Adds the pairs of `fold`, on which `model` must not have been trained.
    pub fn add_fold(&mut self, fold: u64, model: &Model) {
        let set = self.set;
        let resolution = resolve_with_model(model, &set.entries, &[], PlaceId::derived_from);
        let mut members: FxHashMap<&RecordKey, (usize, &Record)> = FxHashMap::default();
        for (index, group) in resolution.groups.iter().enumerate() {
            members.extend(group.iter_entries().map(|entry| (entry.get_key(), (index, entry.get_record()))));
        }
        let is_in_fold = |records: [&Record; 2]| compute_fold(records) == fold;

        for member in resolution.groups.iter().flat_map(|group| &group.members) {
            let Some(link) = &member.link else { continue };
            let records = [member.entry.get_record(), members[&link.to].1];
            if let Some(evidence) = link.reason.get_evidence().filter(|_| is_in_fold(records)) {
                self.add_report_row(Outcome::Link, records, evidence);
            }
        }
        let mut reviewed_groups = FxHashSet::default();
        for pair in &resolution.review_pairs {
            let [a, b] = pair.group_indexes;
            reviewed_groups.extend([[a, b], [b, a]]);
            if let Some(evidence) = pair.reason.get_evidence().filter(|_| is_in_fold(pair.records)) {
                self.review_pair_count += 1;
                self.add_report_row(Outcome::Review, pair.records, evidence);
            }
        }
        for pair in set.pairs.iter().filter(|pair| is_in_fold(set.get_records(pair))) {
            let records = set.get_records(pair);
            let [a, b] = records.map(|record| members[&record.key].0);
            let is_merged = a == b && resolution.groups[a].get_live_id().is_some();
            let outcome = match pair.label {
                Label::Same if is_merged => Outcome::TrueMerge,
                Label::Same if reviewed_groups.contains(&[a, b]) => Outcome::Reviewed,
                Label::Same => Outcome::Missed,
                Label::Different if is_merged => Outcome::FalseMerge,
                _ => continue,
            };
            *self.weights.entry(outcome).or_default() += pair.weight;
            self.add_report_row(outcome, records, &model.compare_records(records[0], records[1]));
        }
    }

    fn add_report_row(&mut self, outcome: Outcome, [a, b]: [&'a Record; 2], evidence: &Evidence) {
        self.report_rows.push(ReportRow {
            set: &self.set.name,
            outcome,
            source_a: a.key.source.get_name(),
            source_id_a: &a.key.id,
            source_b: b.key.source.get_name(),
            source_id_b: &b.key.id,
            rule: evidence.rule.code(),
            score: evidence.get_score(),
        });
    }
}

impl fmt::Display for Evaluation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [merged, falsely_merged, reviewed, missed] =
            [Outcome::TrueMerge, Outcome::FalseMerge, Outcome::Reviewed, Outcome::Missed]
                .map(|outcome| self.weights.get(&outcome).copied().unwrap_or_default());
        let true_weight = merged + reviewed + missed;
        write!(
            f,
            "{}: precision {:.2} %, recall {:.2} %, with review {:.2} %, {} review pairs",
            self.set.name,
            100.0 * merged / (merged + falsely_merged),
            100.0 * merged / true_weight,
            100.0 * (merged + reviewed) / true_weight,
            self.review_pair_count
        )
    }
}
