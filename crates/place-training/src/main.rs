//! Trains the matcher's model from labelled pairs, and reports its quality on areas that it was not trained on.

mod boosting;
mod evaluation;
mod examples;
mod labelled_set;

use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;

use evaluation::Evaluation;
use labelled_set::{FOLD_COUNT, LabelledSet};

#[derive(Parser)]
struct Arguments {
    /// Directories with records.jsonl.gz, pairs.csv and optionally settings.toml
    #[arg(required = true)]
    sets: Vec<PathBuf>,
    /// A directory with further pairs to train on, in `<set's directory name>.csv`. They are not scored.
    #[arg(long)]
    extra_pairs: Option<PathBuf>,
    /// Write the model that is trained on all pairs to this file
    #[arg(long)]
    model: PathBuf,
    /// Write the cross-validated links, review pairs and errors to this CSV file
    #[arg(long)]
    report: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let read_set = |directory: &PathBuf| {
        LabelledSet::read_directory(directory, arguments.extra_pairs.as_deref())
            .with_context(|| format!("reading {} failed", directory.display()))
    };
    let sets: Vec<LabelledSet> = arguments.sets.iter().map(read_set).collect::<anyhow::Result<_>>()?;
    let examples: Vec<_> = sets.iter().flat_map(examples::build_examples).collect();

    let mut evaluations: Vec<Evaluation> = sets.iter().map(Evaluation::new).collect();
    for fold in 0..FOLD_COUNT {
        let model = boosting::train_model(examples.iter().filter(|example| example.fold != fold))?;
        evaluations.iter_mut().for_each(|evaluation| evaluation.add_fold(fold, &model));
    }
    evaluations.iter().for_each(|evaluation| println!("{evaluation}"));
    if let Some(path) = &arguments.report {
        let mut writer = csv::Writer::from_path(path)?;
        evaluations.iter().flat_map(|evaluation| &evaluation.report_rows).try_for_each(|row| writer.serialize(row))?;
        writer.flush()?;
    }
    std::fs::write(&arguments.model, boosting::train_model(examples.iter())?.to_string())
        .with_context(|| format!("writing {} failed", arguments.model.display()))
}
