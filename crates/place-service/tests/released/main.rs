//! Compatibility with the release at commit b662e18: its interfaces may grow, and what it stored must still open.
//!
//! The released binary wrote every file in `expected/`, from the synthetic records in `input/`, by the scripts in
//! `scripts/`. Never regenerate them with a later binary.
#![cfg(test)]

mod cli;
mod decision_defects;
mod feeds;
mod fixtures;
mod http;
mod identifiers;
mod json_subset;
mod messages;
mod readme;
mod regrouping;
mod settings;
mod stored_json;
mod upgrade;
