//! Turns labelled pairs into training examples.

use place_domain::Record;
use place_domain::place_matcher::{FEATURE_COUNT, compute_feature_values};

use crate::labelled_set::{Label, LabelledPair, LabelledSet, compute_fold};

/// The weight of a pair with a field removed, relative to the whole pair.
const REDUCED_PAIR_WEIGHT: f64 = 0.1;
/// The target and the relative weight of a pair that belongs in review.
const REVIEW_TARGET: f64 = 0.5;
const REVIEW_PAIR_WEIGHT: f64 = 0.3;

pub struct Example {
    pub feature_values: [f32; FEATURE_COUNT],
    /// The score that the pair should get.
    pub target: f64,
    pub weight: f64,
    pub fold: u64,
}

pub fn build_examples(set: &LabelledSet) -> Vec<Example> {
    set.pairs.iter().chain(&set.extra_pairs).flat_map(|pair| build_pair_examples(set, pair)).collect()
}

/// Returns an example for `pair`, and one for each field that a source could lack. Without these, the model would learn
/// which of the training sources omit which fields.
fn build_pair_examples(set: &LabelledSet, pair: &LabelledPair) -> Vec<Example> {
    let [a, b] = set.get_records(pair);
    let whole = compute_feature_values(a, b);
    let (target, label_weight) = match pair.label {
        Label::Same => (1.0, 1.0),
        Label::Different => (0.0, 1.0),
        Label::Moved | Label::Unsure => (REVIEW_TARGET, REVIEW_PAIR_WEIGHT),
    };
    // Full weights would let a few pairs of the largest strata dominate.
    let weight = label_weight * pair.weight.sqrt().sqrt();
    let fold = compute_fold([a, b]);
    let reductions = [
        Record { position: None, ..a.clone() },
        Record { tel: None, ..a.clone() },
        Record { address_road: None, address_jibun: None, ..a.clone() },
    ];
    let reduced = reductions.iter().filter(|reduced| *reduced != a).map(|reduced| compute_feature_values(reduced, b));
    let weighted = reduced.filter(|values| *values != whole).map(|values| (values, weight * REDUCED_PAIR_WEIGHT));
    weighted
        .chain([(whole, weight)])
        .map(|(feature_values, weight)| Example { feature_values, target, weight, fold })
        .collect()
}
