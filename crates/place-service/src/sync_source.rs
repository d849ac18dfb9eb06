//! The sources that can be pulled from an API, as arguments and settings name them.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum SyncSource {
    SeoulRestaurants,
    Gocamping,
    PetTour,
}

impl std::str::FromStr for SyncSource {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        ValueEnum::from_str(name, true).map_err(|_| "expected seoul-restaurants, gocamping or pet-tour")
    }
}
