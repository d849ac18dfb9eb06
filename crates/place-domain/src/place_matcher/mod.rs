//! Decides whether two records describe one place, and gives the evidence.
//!
//! A pair becomes [features](list_pair_features), a trained [`Model`] turns them into a score, and two thresholds turn
//! the score into a [`Verdict`]. A few hard constraints limit the verdict, whatever the score.

pub(crate) mod blocking;
mod constraints;
mod evidence;
pub(crate) mod features;
pub(crate) mod model;
mod name_comparison;
mod name_parts;
pub(crate) mod pair_features;
mod scoring;
mod similarity;

pub use evidence::{Evidence, Rule, Verdict};
pub use model::{InvalidModel, Model, TREE_DEPTH, Tree};
pub use pair_features::{FEATURE_COUNT, Monotonicity, PairFeature, list_pair_features};

use crate::Record;
use features::{MatchFeatures, MatchSubject};
use pair_features::RecordPair;

/// Compares two records on their own. The result is the same in either order.
///
/// [`crate::resolve`] can still keep a *same* pair apart, if joining it would chain two distinct places.
///
/// ```
/// use place_domain::{Position, PositionOrigin, Record, Source, Verdict, place_matcher::compare};
/// let mut brand = Record::new(Source::PET_TOUR, "1", "별다방");
/// let mut branch = Record::new(Source::CULTURE_CSV, "2", "별다방 강남점");
/// brand.position = Position::new(37.5931, 127.0181, PositionOrigin::Original);
/// branch.position = brand.position;
/// let evidence = compare(&brand, &branch);
/// assert_eq!(evidence.verdict(), Verdict::Same);
/// assert!(evidence.get_score() > 0.8);
/// ```
pub fn compare(a: &Record, b: &Record) -> Evidence {
    Model::get_built_in().compare_records(a, b)
}

impl Model {
    /// Compares like [`compare`], but scores with this model.
    pub fn compare_records(&self, a: &Record, b: &Record) -> Evidence {
        inspect_pair([a, b], |pair| pair.build_evidence(&model::Scorer::new(self)))
    }
}

/// Returns the values that a [`Model`] scores, in the order of [`list_pair_features`].
pub fn compute_feature_values(a: &Record, b: &Record) -> [f32; FEATURE_COUNT] {
    inspect_pair([a, b], |pair| pair.compute_feature_values())
}

fn inspect_pair<T>(records: [&Record; 2], inspect: impl FnOnce(RecordPair) -> T) -> T {
    let features = records.map(MatchFeatures::from_record);
    inspect(RecordPair::new([0, 1].map(|side| MatchSubject { record: records[side], features: &features[side] })))
}
