//! Prints each benchmark with a baseline from the same run, as the rows of `docs/performance.md`. Run `just bench`.
#![allow(clippy::unwrap_used, reason = "a failed benchmark has no caller to return an error to")]

mod guide;
mod loading;
mod measure;
mod serving;
mod synthetic_data;

use std::cell::LazyCell;

use loading::InputFiles;

fn main() {
    let selected: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let inputs = LazyCell::new(|| InputFiles::from_env_or_generated(synthetic_data::DEFAULT_RECORD_COUNT));
    let imported = LazyCell::new(|| inputs.import_licences());
    let benchmarks: [(&str, &dyn Fn()); 13] = [
        ("domain", &loading::measure_domain_functions),
        ("resolve", &|| loading::measure_resolve(&inputs)),
        ("import", &|| loading::measure_import(&inputs)),
        ("sync", &loading::measure_sync),
        ("crowds", &loading::measure_oversized_blocks),
        ("reads", &|| serving::measure_reads(&imported.0)),
        ("feeds", &|| serving::measure_feeds(&imported.0)),
        ("relay", &|| serving::measure_relay(&imported.0)),
        ("guide", &|| guide::measure_restaurant_lists(&imported.0)),
        ("rooms", &|| guide::measure_rooms(&imported.0)),
        ("bulk", &|| serving::measure_bulk_endpoint(&imported.0, imported.1)),
        ("busy", &|| serving::measure_latency_during_import(&inputs)),
        ("tenfold", &|| loading::measure_tenfold_input(&inputs, imported.1)),
    ];
    println!("| Work | Ours | Baseline | Ratio |\n|---|---|---|---|");
    for (name, run) in benchmarks {
        if selected.is_empty() || selected.iter().any(|selected| selected == name) {
            run();
        }
    }
}
