//! The trained model: a sum of small decision trees, and two thresholds.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::pair_features::{FEATURE_COUNT, list_pair_features};

/// The number of splits from the root of a tree to each leaf.
pub const TREE_DEPTH: usize = 4;
const LEAF_COUNT: usize = 1 << TREE_DEPTH;
/// Leaves hold integer thousandths of the log-odds, so that their sum is the same on every machine.
const LEAF_SCALE: f64 = 1000.0;

static BUILT_IN_MODEL: LazyLock<Model> =
    LazyLock::new(|| include_str!("../../data/model.txt").parse().expect("the built-in model is valid"));

/// Gradient-boosted trees that score a pair from its features. `Display` and `FromStr` give the format of
/// `data/model.txt`.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The lowest score, in thousandths, that gives the verdict *same*.
    pub same_threshold: u16,
    /// The lowest score, in thousandths, that gives the verdict *review*.
    pub review_threshold: u16,
    /// The trees, whose leaves are summed.
    pub trees: Vec<Tree>,
}

/// A complete binary tree. The children of split `i` are nodes `2i + 1` and `2i + 2`, and the leaves follow the splits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    /// The index of a feature, and the lowest value that selects the second child.
    pub splits: [(u8, f32); LEAF_COUNT - 1],
    /// Thousandths of the log-odds.
    pub leaves: [i16; LEAF_COUNT],
}

/// The error for a text that is not a model of the current features.
#[derive(Debug, thiserror::Error)]
#[error("line {line} of the model is not {expected}")]
pub struct InvalidModel {
    line: usize,
    expected: &'static str,
}

impl Model {
    /// Returns the model that this crate ships.
    pub fn get_built_in() -> &'static Self {
        &BUILT_IN_MODEL
    }

    /// Returns the estimated probability, in thousandths, that a pair with `feature_values` is one place.
    pub fn compute_score(&self, feature_values: &[f32; FEATURE_COUNT]) -> u16 {
        let get_leaf = |tree: &Tree| {
            let node = (0..TREE_DEPTH).fold(0, |node, _| {
                let (feature, threshold) = tree.splits[node];
                2 * node + 1 + usize::from(feature_values[usize::from(feature)] >= threshold)
            });
            i32::from(tree.leaves[node - tree.splits.len()])
        };
        let log_odds = f64::from(self.trees.iter().map(get_leaf).sum::<i32>()) / LEAF_SCALE;
        (1000.0 / (1.0 + (-log_odds).exp())).round() as u16
    }
}

/// A [`Model`] with a cache of its scores. Most matches are equal names at one address, whose feature values repeat.
pub struct Scorer<'m> {
    pub model: &'m Model,
    cached_scores: RefCell<FxHashMap<[u32; FEATURE_COUNT], u16>>,
}

impl<'m> Scorer<'m> {
    /// Bounds the cache at about 1.5 MB.
    const MAX_CACHED_SCORES: usize = 4096;

    pub fn new(model: &'m Model) -> Self {
        Self { model, cached_scores: RefCell::default() }
    }

    /// Returns the result of [`Model::compute_score`].
    pub fn compute_score(&self, feature_values: &[f32; FEATURE_COUNT]) -> u16 {
        let mut cached_scores = self.cached_scores.borrow_mut();
        if cached_scores.len() == Self::MAX_CACHED_SCORES {
            cached_scores.clear();
        }
        *cached_scores
            .entry(feature_values.map(f32::to_bits))
            .or_insert_with(|| self.model.compute_score(feature_values))
    }
}

fn format_feature_names() -> String {
    list_pair_features().map(|feature| feature.name).collect::<Vec<_>>().join(" ")
}

/// Writes the feature names, the two thresholds, and a line per tree with its splits and then its leaves.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{} {}", format_feature_names(), self.same_threshold, self.review_threshold)?;
        for tree in &self.trees {
            let splits = tree.splits.iter().map(|(feature, threshold)| format!("{feature}:{threshold}"));
            writeln!(f, "{}", splits.chain(tree.leaves.iter().map(i16::to_string)).collect::<Vec<_>>().join(" "))?;
        }
        Ok(())
    }
}

impl FromStr for Model {
    type Err = InvalidModel;

    fn from_str(text: &str) -> Result<Self, InvalidModel> {
        let mut lines = text.lines();
        if lines.next() != Some(&format_feature_names()) {
            return Err(InvalidModel { line: 1, expected: "the list of the current features" });
        }
        let (same_threshold, review_threshold) = (lines.next().and_then(parse_thresholds))
            .ok_or(InvalidModel { line: 2, expected: "two descending thresholds from 1 to 1000" })?;
        let trees =
            (3..).zip(lines).map(|(line, text)| parse_tree(text).ok_or(InvalidModel { line, expected: "a tree" }));
        Ok(Self { same_threshold, review_threshold, trees: trees.collect::<Result<_, _>>()? })
    }
}

fn parse_thresholds(line: &str) -> Option<(u16, u16)> {
    let (same, review) = line.split_once(' ')?;
    Some((same.parse().ok()?, review.parse().ok()?))
        .filter(|&(same, review)| 0 < review && review < same && same <= 1000)
}

fn parse_tree(line: &str) -> Option<Tree> {
    let (mut cells, mut tree) = (line.split(' '), Tree::default());
    for split in &mut tree.splits {
        let (feature, threshold) = cells.next()?.split_once(':')?;
        *split = (feature.parse().ok().filter(|index| usize::from(*index) < FEATURE_COUNT)?, threshold.parse().ok()?);
    }
    for leaf in &mut tree.leaves {
        *leaf = cells.next()?.parse().ok()?;
    }
    cells.next().is_none().then_some(tree)
}
