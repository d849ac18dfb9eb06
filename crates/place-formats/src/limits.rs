//! Size limits of input. All are far above the sizes in real data.

use place_domain::{MAX_TEXT_CHARS, Record};

/// Maximum size of a CSV row, a line of JSON Lines, or an item of a JSON document.
pub const MAX_ROW_BYTES: usize = 4 << 20;
/// Maximum size of a file, after decompression.
pub const MAX_FILE_BYTES: u64 = 64 << 30;
/// Maximum size of an `.xlsx` file, which is held in memory.
pub const MAX_WORKBOOK_BYTES: u64 = 128 << 20;
pub const MAX_ID_CHARS: usize = 200;
pub const MAX_NAME_CHARS: usize = 500;
pub const MAX_ADDRESS_CHARS: usize = 1_000;

/// Checks that `record` can be stored. The error names the first invalid field.
pub fn check_record(record: &Record) -> Result<(), String> {
    let details = record.get_details();
    let check_length = |field: &str, text: &str, limit: usize| {
        let is_within_limit = text.len() <= limit || text.chars().count() <= limit;
        if is_within_limit { Ok(()) } else { Err(format!("{field} is longer than {limit} characters")) }
    };
    if record.key.id.contains('\0') {
        return Err("the id holds a NUL character".to_owned());
    }
    check_length("the id", &record.key.id, MAX_ID_CHARS)?;
    check_length("the name", &record.name, MAX_NAME_CHARS)?;
    let optional_fields = [
        ("the road address", &record.address_road, MAX_ADDRESS_CHARS),
        ("the lot address", &record.address_jibun, MAX_ADDRESS_CHARS),
        ("the province", &record.sido_name, MAX_ADDRESS_CHARS),
        ("the category", &record.lcls1, MAX_ADDRESS_CHARS),
        ("the category", &record.lcls2, MAX_ADDRESS_CHARS),
        ("the category", &record.lcls3, MAX_ADDRESS_CHARS),
        ("the phone", &record.tel, MAX_TEXT_CHARS),
        ("the homepage", &details.homepage, MAX_TEXT_CHARS),
        ("the reservation address", &details.reservation_url, MAX_TEXT_CHARS),
        ("the image address", &details.image_url, MAX_TEXT_CHARS),
        ("the image licence", &details.image_licence, MAX_ADDRESS_CHARS),
        ("the overview", &details.overview, MAX_TEXT_CHARS),
        ("the opening hours", &details.business_hours, MAX_TEXT_CHARS),
        ("the closed days", &details.closed_days, MAX_TEXT_CHARS),
        ("the parking text", &details.parking, MAX_TEXT_CHARS),
        ("the amenity list", &details.amenities, MAX_TEXT_CHARS),
        ("the amenity list", &details.nearby_facilities, MAX_TEXT_CHARS),
        ("the reservation methods", &details.reservation_methods, MAX_TEXT_CHARS),
        ("the pet admission text", &details.pet_admission, MAX_TEXT_CHARS),
    ];
    optional_fields
        .into_iter()
        .try_for_each(|(field, text, limit)| check_length(field, text.as_deref().unwrap_or_default(), limit))
}
