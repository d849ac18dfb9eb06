//! A curator's edit of a place, and its validation.

use place_domain::{
    BusinessStatus, Facilities, FieldValue, MAX_TEXT_CHARS, PlaceField, PlaceType, Position, PositionOrigin, clean_text,
};

const MAX_NAME_CHARS: usize = 200;
const MAX_ADDRESS_CHARS: usize = 300;
const MAX_PHONE_CHARS: usize = 30;
const MAX_BUSINESS_HOURS_CHARS: usize = 600;
const MAX_CLOSED_DAYS_CHARS: usize = 200;

/// `None` leaves a field unchanged, `Some(None)` clears it, and a value replaces it.
pub type Patch<T> = Option<Option<T>>;

/// The requested changes to a place. Blank text clears its field.
#[derive(Debug, Default)]
pub struct PlaceEdit {
    pub name: Patch<String>,
    /// Both addresses must be edited, or neither.
    pub address_road: Patch<String>,
    pub address_jibun: Patch<String>,
    pub tel: Patch<String>,
    pub homepage: Patch<String>,
    pub reservation_url: Patch<String>,
    pub image_url: Patch<String>,
    pub overview: Patch<String>,
    pub business_hours: Patch<String>,
    pub closed_days: Patch<String>,
    pub status: Patch<BusinessStatus>,
    pub place_type: Patch<PlaceType>,
    /// Both `lat` and `lon` must be edited, or neither.
    pub lat: Patch<f64>,
    pub lon: Patch<f64>,
    pub facilities: Patch<Facilities>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditViolation {
    TooLong {
        field: PlaceField,
        max_chars: usize,
    },
    /// The URL's scheme can run a script.
    ScriptUrl(PlaceField),
    NameCleared,
    /// Only one of the two addresses is edited.
    AddressPairIncomplete,
    AddressesCleared,
    StatusCleared,
    PlaceTypeCleared,
    /// A coordinate is missing, or the position is outside South Korea.
    InvalidPosition,
    /// The edit changes no field.
    NoField,
}

#[derive(Debug, thiserror::Error)]
#[error("the place edit is invalid: {violations:?}")]
pub struct InvalidEdit {
    pub violations: Vec<EditViolation>,
}

impl PlaceEdit {
    /// Returns the new value of each edited field, or an error with every violation.
    pub fn into_values(self) -> Result<Vec<(PlaceField, FieldValue)>, InvalidEdit> {
        let mut validator = EditValidator::default();
        let name = validator.add_text(PlaceField::Name, self.name, MAX_NAME_CHARS);
        validator.check_condition(name != Some(false), EditViolation::NameCleared);
        let road = validator.add_text(PlaceField::AddressRoad, self.address_road, MAX_ADDRESS_CHARS);
        let lot = validator.add_text(PlaceField::AddressJibun, self.address_jibun, MAX_ADDRESS_CHARS);
        validator.check_condition(road.is_some() == lot.is_some(), EditViolation::AddressPairIncomplete);
        validator.check_condition((road, lot) != (Some(false), Some(false)), EditViolation::AddressesCleared);
        validator.add_text(PlaceField::Tel, self.tel, MAX_PHONE_CHARS);
        validator.add_url(PlaceField::Homepage, self.homepage);
        validator.add_url(PlaceField::ReservationUrl, self.reservation_url);
        validator.add_url(PlaceField::ImageUrl, self.image_url);
        validator.add_text(PlaceField::Overview, self.overview, MAX_TEXT_CHARS);
        validator.add_text(PlaceField::BusinessHours, self.business_hours, MAX_BUSINESS_HOURS_CHARS);
        validator.add_text(PlaceField::ClosedDays, self.closed_days, MAX_CLOSED_DAYS_CHARS);
        validator.check_condition(self.status != Some(None), EditViolation::StatusCleared);
        validator.add_value(PlaceField::Status, self.status.flatten().map(FieldValue::Status));
        validator.check_condition(self.place_type != Some(None), EditViolation::PlaceTypeCleared);
        validator.add_value(PlaceField::PlaceType, self.place_type.flatten().map(FieldValue::PlaceType));
        let facilities = self.facilities.map(Option::unwrap_or_default);
        validator.add_value(PlaceField::Facilities, facilities.map(FieldValue::Facilities));
        if self.lat.is_some() || self.lon.is_some() {
            let coordinates = self.lat.flatten().zip(self.lon.flatten());
            let position = coordinates.and_then(|(lat, lon)| Position::new(lat, lon, PositionOrigin::Original));
            validator.check_condition(position.is_some(), EditViolation::InvalidPosition);
            validator.add_value(PlaceField::Position, position.map(FieldValue::Position));
        }
        let EditValidator { values, mut violations } = validator;
        if values.is_empty() && violations.is_empty() {
            violations.push(EditViolation::NoField);
        }
        if violations.is_empty() { Ok(values) } else { Err(InvalidEdit { violations }) }
    }
}

#[derive(Default)]
struct EditValidator {
    values: Vec<(PlaceField, FieldValue)>,
    violations: Vec<EditViolation>,
}

impl EditValidator {
    fn check_condition(&mut self, condition: bool, violation: EditViolation) {
        if !condition {
            self.violations.push(violation);
        }
    }

    fn add_value(&mut self, field: PlaceField, value: Option<FieldValue>) {
        self.values.extend(value.map(|value| (field, value)));
    }

    /// Validates and adds `patch`. Returns `None` if it leaves `field` unchanged, and `Some(false)` if it clears it.
    fn add_text(&mut self, field: PlaceField, patch: Patch<String>, max_chars: usize) -> Option<bool> {
        let text = patch?.as_deref().and_then(clean_text).map(String::from);
        let is_within_limit = text.as_ref().is_none_or(|text| text.chars().count() <= max_chars);
        self.check_condition(is_within_limit, EditViolation::TooLong { field, max_chars });
        let has_value = text.is_some();
        self.values.push((field, FieldValue::Text(text)));
        Some(has_value)
    }

    /// Validates and adds a URL. Rejects schemes that can run a script, because apps render the value as a link.
    fn add_url(&mut self, field: PlaceField, patch: Patch<String>) {
        let url = patch.iter().flatten().find_map(|text| url::Url::parse(&clean_text(text)?).ok());
        let is_safe = url.is_none_or(|url| !matches!(url.scheme(), "javascript" | "data" | "vbscript"));
        self.check_condition(is_safe, EditViolation::ScriptUrl(field));
        self.add_text(field, patch, MAX_TEXT_CHARS);
    }
}
