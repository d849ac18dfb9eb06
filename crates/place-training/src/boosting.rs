//! Fits gradient-boosted trees, and converts them to the domain's model.

use forust_ml::constraints::Constraint;
use forust_ml::sampler::SampleMethod;
use forust_ml::{GradientBooster, Matrix};
use place_domain::place_matcher::{FEATURE_COUNT, Model, Monotonicity, TREE_DEPTH, Tree, list_pair_features};

use crate::examples::Example;

const SEED: u64 = 1;
const TREE_COUNT: usize = 400;
/// Most training pairs were chosen for their difficulty, so a score understates the share of true pairs in real data.
/// The thresholds are chosen from the cross-validated precision and the size of the review queue.
const SAME_THRESHOLD: u16 = 600;
const REVIEW_THRESHOLD: u16 = 70;

pub fn train_model<'a>(examples: impl Iterator<Item = &'a Example>) -> anyhow::Result<Model> {
    let examples: Vec<&Example> = examples.collect();
    let columns: Vec<f64> = (0..FEATURE_COUNT)
        .flat_map(|feature| examples.iter().map(move |example| example.feature_values[feature].into()))
        .collect();
    let (targets, weights): (Vec<f64>, Vec<f64>) =
        examples.iter().map(|example| (example.target, example.weight)).unzip();
    let constraints = list_pair_features().map(|feature| match feature.monotonicity {
        Monotonicity::Increasing => Constraint::Positive,
        Monotonicity::Decreasing => Constraint::Negative,
        Monotonicity::Unconstrained => Constraint::Unconstrained,
    });
    let mut booster = GradientBooster::default()
        .set_iterations(TREE_COUNT)
        .set_max_depth(TREE_DEPTH)
        .set_learning_rate(0.07)
        .set_l2(1.0)
        .set_min_leaf_weight(0.3)
        .set_sample_method(SampleMethod::Random)
        .set_subsample(0.8)
        .set_colsample_bytree(0.5)
        .set_monotone_constraints(Some(constraints.enumerate().collect()))
        .set_allow_missing_splits(false)
        .set_base_score(0.0)
        .set_initialize_base_score(false)
        .set_parallel(false)
        .set_seed(SEED);
    booster.fit(&Matrix::new(&columns, examples.len(), FEATURE_COUNT), &targets, &weights, None)?;
    let trees = booster.trees.iter().map(convert_tree).collect();
    Ok(Model { same_threshold: SAME_THRESHOLD, review_threshold: REVIEW_THRESHOLD, trees })
}

/// Returns `source` as a complete tree. A leaf above the full depth is repeated in both children.
fn convert_tree(source: &forust_ml::tree::Tree) -> Tree {
    let mut tree = Tree::default();
    let mut nodes = vec![&source.nodes[0]];
    for (index, split) in tree.splits.iter_mut().enumerate() {
        let node = nodes[index];
        if node.is_leaf {
            nodes.extend([node, node]);
        } else {
            *split = (node.split_feature as u8, node.split_value as f32);
            nodes.extend([&source.nodes[node.left_child], &source.nodes[node.right_child]]);
        }
    }
    tree.leaves = std::array::from_fn(|leaf| (nodes[tree.splits.len() + leaf].weight_value * 1000.0).round() as i16);
    tree
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns an example whose label depends on two increasing features.
    fn build_example(index: u32) -> Example {
        let mut feature_values = [0.0; FEATURE_COUNT];
        (feature_values[1], feature_values[3]) = ((index % 10) as f32 / 10.0, (index / 10 % 10) as f32 / 10.0);
        let target = f64::from(feature_values[1] > 0.45 && feature_values[3] > 0.25);
        Example { feature_values, target, weight: 1.0, fold: 0 }
    }

    #[test]
    fn trained_model_separates_examples_and_is_reproducible_through_its_file() {
        let examples: Vec<Example> = (0..1000).map(build_example).collect();
        let model = train_model(examples.iter()).unwrap();
        assert_eq!(train_model(examples.iter()).unwrap().to_string().parse::<Model>().unwrap(), model);
        for Example { feature_values, target, .. } in &examples {
            let score = f64::from(model.compute_score(feature_values)) / 1000.0;
            assert!((score - target).abs() < 0.1, "{score} for {:?}", &feature_values[..4]);
        }
    }
}
