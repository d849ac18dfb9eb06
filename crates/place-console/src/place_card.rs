//! The summary of a place.

use place_domain::Code;
use place_ports::StoredPlace;

use crate::language::Language;
use crate::navigation::build_place_path;

/// A place in a list or a heading.
pub struct PlaceCard {
    pub path: String,
    pub name: String,
    pub address: String,
    pub place_type: String,
    pub status: String,
    pub status_code: &'static str,
}

impl PlaceCard {
    pub fn new(StoredPlace { id, place, .. }: &StoredPlace, language: Language) -> Self {
        Self {
            path: build_place_path(*id),
            name: place.name.clone(),
            address: place.get_address().unwrap_or_default().to_owned(),
            place_type: language.get_place_type_label(place.place_type),
            status: language.get_status_label(place.status),
            status_code: place.status.code(),
        }
    }
}
