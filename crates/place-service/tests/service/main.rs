//! End-to-end tests of `place` on real PostgreSQL, RabbitMQ, MariaDB and Chromium. All places are synthetic.
#![cfg(test)]

mod access;
mod accounting;
mod adoption;
mod browser;
mod capacity;
mod checkpoints;
mod console;
mod contract;
mod curation;
mod decisions;
mod editions;
mod events;
mod external_services;
mod feeds;
mod guide_input;
mod live_detail;
mod loading;
mod model;
mod operation;
mod outputs;
mod restaurants;
mod rooms;
mod schema;
mod search;
mod switch_over;
mod syncing;
mod unlocated_review;
