//! Normalizes source values so that they can be compared and served.

pub mod address;
pub mod area;
pub mod district;
mod floor;
pub mod hangul;
mod locality;
pub mod name;
mod number;
pub mod outline;
pub mod phone;
pub mod position;
pub mod sido;
pub mod text;
pub mod urls;
pub mod words;
