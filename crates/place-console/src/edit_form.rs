//! The place edit form. Each input is submitted with its initial value, so that only changed fields are locked.

use askama::Template;
use place_app::edit::{Patch, PlaceEdit};
use place_domain::{BusinessStatus, Code, Facility, Place, PlaceField, PlaceId, PlaceType};
use place_http::ApiResult;
use place_http::input::{self, Query};
use place_ports::StoredPlace;

use crate::context::PageContext;
use crate::extractors::Form;
use crate::formatting::format_updated_at;
use crate::navigation::build_place_path;

#[derive(Template)]
#[template(path = "edit_form.html")]
pub struct EditForm<'a> {
    context: &'a PageContext,
    path: String,
    expected_updated_at: String,
    is_open: bool,
    inputs: Vec<Input>,
}

struct Input {
    field: PlaceField,
    label: String,
    initial_value: String,
    value: String,
    /// Each option's code, its label, and whether it is selected.
    choices: Vec<(&'static str, String, bool)>,
}

fn get_field_text(place: &Place, field: PlaceField) -> String {
    place.get_field(field).to_text().unwrap_or_default()
}

/// Returns the submitted value of `field` if it differs from the initial value. Normalizes line breaks, because
/// browsers submit them as CRLF.
fn get_changed_value(fields: &Query, field: PlaceField) -> Option<String> {
    let text = |name: &str| match field {
        PlaceField::Facilities => fields.get_list(&[name]).collect::<Vec<_>>().join(","),
        _ => fields.get_text(name).unwrap_or_default().trim().replace("\r\n", "\n"),
    };
    let (initial, value) = (format!("was_{field}"), text(field.code()));
    (fields.has_parameter(&initial) && value != text(&initial)).then_some(value)
}

impl<'a> EditForm<'a> {
    pub fn new(context: &'a PageContext, stored: &StoredPlace, submitted_fields: Option<&Query<'_>>) -> Self {
        let language = context.language;
        let input = |field: &PlaceField| {
            let initial = get_field_text(&stored.place, *field);
            let value = submitted_fields
                .and_then(|submitted_fields| get_changed_value(submitted_fields, *field))
                .unwrap_or_else(|| initial.clone());
            let choice = |code: &'static str, label| (code, label, value.split(',').any(|chosen| chosen == code));
            let choices = match field {
                PlaceField::Status => {
                    BusinessStatus::ALL.iter().map(|it| choice(it.code(), language.get_status_label(*it))).collect()
                }
                PlaceField::PlaceType => {
                    PlaceType::ALL.iter().map(|it| choice(it.code(), language.get_place_type_label(*it))).collect()
                }
                PlaceField::Facilities => {
                    Facility::ALL.iter().map(|it| choice(it.code(), language.get_facility_label(*it))).collect()
                }
                _ => Vec::new(),
            };
            Input { field: *field, label: language.get_field_label(*field), initial_value: initial, value, choices }
        };
        let inputs = PlaceField::ALL.iter().map(input).collect();
        Self {
            context,
            path: build_place_path(stored.id),
            expected_updated_at: format_updated_at(stored.updated_at),
            is_open: submitted_fields.is_some(),
            inputs,
        }
    }
}

impl Input {
    /// Returns whether the input needs a `<textarea>`. An `<input>` drops line breaks, which would count as a change.
    fn is_multiline(&self) -> bool {
        matches!(self.field, PlaceField::Overview | PlaceField::BusinessHours)
            || self.initial_value.contains(['\r', '\n'])
    }
}

fn parse_edit_request(fields: &Query) -> ApiResult<PlaceEdit> {
    let text = |field| get_changed_value(fields, field).map(Some);
    fn parse_code<T: std::str::FromStr>(fields: &Query, field: PlaceField) -> ApiResult<Patch<T>> {
        get_changed_value(fields, field).map(|code| input::parse_parameter(field.code(), &code).map(Some)).transpose()
    }
    let is_address_changed =
        [PlaceField::AddressRoad, PlaceField::AddressJibun].into_iter().any(|field| text(field).is_some());
    let address = |field: PlaceField| is_address_changed.then(|| fields.get_text(field.code()).map(str::to_owned));
    let point = get_changed_value(fields, PlaceField::Position);
    let parse_coordinate = |index: usize| point.as_ref().map(|text| text.split(',').nth(index)?.trim().parse().ok());
    let facilities =
        text(PlaceField::Facilities).map(|_| fields.parse_codes(PlaceField::Facilities.code())).transpose()?;
    Ok(PlaceEdit {
        name: text(PlaceField::Name),
        address_road: address(PlaceField::AddressRoad),
        address_jibun: address(PlaceField::AddressJibun),
        tel: text(PlaceField::Tel),
        homepage: text(PlaceField::Homepage),
        reservation_url: text(PlaceField::ReservationUrl),
        image_url: text(PlaceField::ImageUrl),
        overview: text(PlaceField::Overview),
        business_hours: text(PlaceField::BusinessHours),
        closed_days: text(PlaceField::ClosedDays),
        status: parse_code(fields, PlaceField::Status)?,
        place_type: parse_code(fields, PlaceField::PlaceType)?,
        lat: parse_coordinate(0),
        lon: parse_coordinate(1),
        facilities: facilities.map(|chosen: Vec<Facility>| Some(chosen.into())),
    })
}

/// Applies the changed fields of `form` to the place `id`. Returns the id of the decision.
pub async fn save_edit(form: &Form, id: PlaceId) -> ApiResult<uuid::Uuid> {
    let values = parse_edit_request(&form.parse_fields())?.into_values()?;
    Ok(form.create_curation_service()?.edit_place(id, values).await?)
}
