//! Turns a row's cells into a record.

use std::borrow::Cow;

use chrono::{NaiveDate, NaiveDateTime};
use place_domain::rows::SourceRow;
use place_domain::versioning::RecordFields;
use place_domain::{BusinessStatus, Category, PositionOrigin, Record, RecordKey, Source, clean_text, normalize_spaces};

use super::binding::Binding;
use super::layout::Column;
use super::{ParsedRow, RowError, RowResult};
use crate::coordinates::parse_position;
use crate::dates::{self, DateError};

/// The columns without which a row cannot be identified or put in scope.
const IDENTIFYING_COLUMNS: [Column; 8] = [
    Column::Id,
    Column::Authority,
    Column::Register,
    Column::Name,
    Column::AddressRoad,
    Column::AddressJibun,
    Column::Lcls1,
    Column::Lcls2,
];

/// Converts the row whose cells `get_cell` gives by index.
pub fn convert_row<'c>(binding: &Binding, get_cell: impl Fn(usize) -> &'c str) -> RowResult {
    let (layout, options) = (binding.layout, binding.options);
    let mut row = RowConverter { binding, get_cell, fields: binding.fields, warnings: Vec::new() };
    if let Some(name) = IDENTIFYING_COLUMNS.into_iter().find_map(|column| row.find_undecodable(column)) {
        return Err(format!("{name} holds bytes that are not text in the file's encoding").into());
    }
    let name = row.get_owned_text(Column::Name);
    let key = row.build_key(name.as_deref())?;
    let category = row.get_text(Column::Lcls2).or_else(|| row.get_text(Column::Lcls1)).unwrap_or_default();
    let (scope, contains_category) = (&layout.scope, |values: &[String]| values.iter().any(|value| *value == category));
    if !options.all_rows
        && (contains_category(&scope.except) || !(scope.only.is_empty() || contains_category(&scope.only)))
    {
        return Ok(SourceRow::new(0, ParsedRow::OutOfScope(key)));
    }
    let Some(name) = name else { return Err(RowError::InvalidRow("the name is empty".to_owned(), Some(key))) };
    let mut record = Record::new(key.source, key.id, name);
    if let Err(cause) = row.populate_record(&mut record) {
        return Err(RowError::InvalidRow(cause, Some(record.key)));
    }
    let has_unique_id = options.layout.is_none() && layout.columns.contains_key(&Column::Id);
    Ok(SourceRow {
        line: 0,
        content: ParsedRow::Accepted(record),
        layout_fields: row.fields,
        has_unique_id,
        warnings: row.warnings,
    })
}

struct RowConverter<'a, F> {
    binding: &'a Binding<'a>,
    get_cell: F,
    /// The fields that the header supplies, except those whose value cannot be parsed.
    fields: RecordFields,
    warnings: Vec<String>,
}

impl<'a, 'c, F: Fn(usize) -> &'c str> RowConverter<'a, F> {
    /// Returns the non-empty cells of `column`, with their header names.
    fn iter_non_empty_cells(&self, column: Column) -> impl Iterator<Item = (&'a str, Cow<'c, str>)> {
        let is_code =
            matches!(column, Column::Id | Column::Authority | Column::Tel | Column::TelParts | Column::Status);
        let read_cell = move |(index, name): &(usize, &'a str)| {
            let cell = (self.get_cell)(*index);
            // Data frames write whole numbers as `27449098.0`.
            let integer_text =
                cell.strip_suffix(".0").filter(|digits| is_code && digits.bytes().all(|byte| byte.is_ascii_digit()));
            Some((*name, clean_text(integer_text.unwrap_or(cell)).filter(|text| text != "null")?))
        };
        self.binding.cells[column as usize].iter().filter_map(read_cell)
    }

    fn get_text(&self, column: Column) -> Option<Cow<'c, str>> {
        self.iter_non_empty_cells(column).next().map(|(_, text)| text)
    }

    fn get_owned_text(&self, column: Column) -> Option<String> {
        self.get_text(column).map(Cow::into_owned)
    }

    /// Returns the header name of a cell of `column` that holds a replacement character.
    fn find_undecodable(&self, column: Column) -> Option<&'a str> {
        let mut cells = self.binding.cells[column as usize].iter();
        cells.find(|(index, _)| is_undecodable((self.get_cell)(*index))).map(|(_, name)| *name)
    }

    /// Reports a value that cannot be read. The stored value of its field stays.
    fn add_warning(&mut self, column: Column, message: String) {
        self.fields -= self.binding.layout.get_fields(column);
        self.warnings.push(message);
    }

    fn check_encoding(&mut self, column: Column) -> Option<()> {
        let Some(name) = self.find_undecodable(column) else { return Some(()) };
        self.add_warning(column, format!("{name} holds bytes that are not text in the file's encoding"));
        None
    }

    fn read_text(&mut self, column: Column) -> Option<String> {
        self.check_encoding(column).and_then(|()| self.get_owned_text(column))
    }

    /// Returns an address with plain spaces, since it can be part of the record's id.
    fn read_address(&self, column: Column) -> Option<String> {
        Some(normalize_spaces(&self.get_text(column)?).into_owned())
    }

    fn build_key(&self, name: Option<&str>) -> Result<RecordKey, RowError> {
        let layout = self.binding.layout;
        if !layout.columns.contains_key(&Column::Id) {
            let name: String = name.ok_or("the name is empty".to_owned())?.split_whitespace().collect();
            let address = self.read_address(Column::AddressJibun).or_else(|| self.read_address(Column::AddressRoad));
            if address.is_none()
                && let Some(names) = layout.columns.get(&Column::AddressRoad)
                && !self.binding.has_column(Column::AddressRoad)
            {
                let names = names.as_slice();
                return Err(format!("the row has no lot address, so its id needs the missing column {names:?}").into());
            }
            let id = format!("{name}|{}", address.unwrap_or_default());
            return Ok(RecordKey { source: self.resolve_source(&id)?, id });
        }
        let id = self.get_text(Column::Id).ok_or("the id is empty".to_owned())?;
        if is_rounded_number(&id) {
            return Err(RowError::DamagedId(id.into_owned()));
        }
        let source = self.resolve_source(&id)?;
        // `MOIS_VET` ids are unique without the authority code, and other systems already store them without it.
        if !layout.columns.contains_key(&Column::Authority) || source == Source::MOIS_VET {
            return Ok(RecordKey { source, id: id.into_owned() });
        }
        let authority = self.get_text(Column::Authority).ok_or("the issuing authority's code is empty".to_owned())?;
        Ok(RecordKey { source, id: [&authority, ":", &id].concat() })
    }

    fn resolve_source(&self, id: &str) -> Result<Source, RowError> {
        let (layout, requested) = (self.binding.layout, self.binding.options.source.as_ref());
        let register_name = self.get_text(Column::Register);
        let matches_row = |pattern: &String| {
            register_name.as_ref().map_or_else(|| matches_prefix_pattern(id, pattern), |name| name == pattern)
        };
        let register =
            layout.registers.iter().find(|(_, patterns)| patterns.iter().any(matches_row)).map(|(source, _)| source);
        let source = match (layout.source.as_ref().or(register), requested) {
            (Some(detected), Some(requested)) if detected != requested && !layout.other_sources.contains(requested) => {
                return Err(RowError::InvalidFile(format!(
                    "the row is of the source {detected}, but --source names {requested}"
                )));
            }
            (None, Some(requested)) if !requested.is_licence_register() => None,
            (detected, requested) => requested.or(detected),
        };
        source.cloned().ok_or_else(|| {
            let description = register_name.map_or_else(|| format!("the number {id:?}"), |name| format!("{name:?}"));
            RowError::InvalidFile(format!(
                "{description} is of no known licence register; name one, like --source MOIS_BATHHOUSE"
            ))
        })
    }

    fn populate_record(&mut self, record: &mut Record) -> Result<(), String> {
        let layout = self.binding.layout;
        record.address_road = self.read_address(Column::AddressRoad);
        record.address_jibun = self.read_address(Column::AddressJibun);
        record.sido_name = self.read_text(Column::Province);
        let coordinates = [Column::Lat, Column::Lon].map(|column| self.get_text(column));
        match parse_position(coordinates.each_ref().map(Option::as_deref), layout.crs, PositionOrigin::Original) {
            Ok(position) => record.position = position,
            Err(message) => self.add_warning(Column::Lat, message),
        }
        [record.lcls1, record.lcls2, record.lcls3] =
            [Column::Lcls1, Column::Lcls2, Column::Lcls3].map(|column| self.read_text(column));
        record.tel = self
            .read_text(Column::Tel)
            .or_else(|| self.check_encoding(Column::TelParts).and_then(|()| self.join_tel_parts()));
        record.modified_at = self.read_timestamp(Column::ModifiedAt)?;
        record.permitted_on = self.read_date(Column::PermittedOn)?;
        self.populate_status(record)?;
        let data_base_date = self.read_timestamp(Column::DataBaseDate)?.map(|time| time.date());
        let type_name = self.read_text(Column::Type).unwrap_or_default();
        let place_type = layout
            .types
            .iter()
            .find(|(_, names)| contains_ignore_case(names, &type_name))
            .map(|(place_type, _)| *place_type);
        let admission: Vec<_> =
            self.iter_non_empty_cells(Column::PetAdmission).map(|(name, text)| format!("[{name}] {text}")).collect();
        record.edit_details(|details| {
            details.homepage = self.read_text(Column::Homepage);
            details.reservation_url = self.read_text(Column::ReservationUrl);
            details.image_url = self.read_text(Column::ImageUrl);
            details.image_licence = self.read_text(Column::ImageLicence);
            details.overview = self.read_text(Column::Overview);
            details.business_hours = self.read_text(Column::BusinessHours);
            details.closed_days = self.read_text(Column::ClosedDays);
            details.data_base_date = data_base_date;
            details.parking = self.read_text(Column::Parking);
            details.amenities = self.read_text(Column::Amenities);
            details.nearby_facilities = self.read_text(Column::NearbyFacilities);
            details.reservation_methods = self.read_text(Column::ReservationMethods);
            details.pet_admission = self
                .check_encoding(Column::PetAdmission)
                .filter(|()| !admission.is_empty())
                .map(|()| admission.join("\n"));
            details.category =
                place_type.or(layout.place_type).map(|place_type| Category { place_type, supply_point: false });
            details.precedence = layout.precedence;
        });
        Ok(())
    }

    fn populate_status(&mut self, record: &mut Record) -> Result<(), String> {
        let values = &self.binding.layout.status;
        if let Some(name) = self.find_undecodable(Column::Listing) {
            return Err(format!("{name} holds bytes that are not text in the file's encoding"));
        }
        record.withdrawn =
            self.get_text(Column::Listing).is_some_and(|flag| contains_ignore_case(&values.withdrawn, &flag));
        let status_cell = self.iter_non_empty_cells(Column::Status).next();
        if let Some((name, text)) = status_cell {
            let status_mapping = [
                (&values.open, BusinessStatus::Active),
                (&values.closed, BusinessStatus::Closed),
                (&values.suspended, BusinessStatus::Unknown),
            ];
            record.status = status_mapping
                .into_iter()
                .find(|(values, _)| contains_ignore_case(values, &text))
                .map(|(_, status)| status);
            if record.status.is_none() {
                if !contains_ignore_case(&values.withdrawn, &text) {
                    return Err(format!("{name} {text:?} is not a known status"));
                }
                record.withdrawn = true;
                self.fields = self.fields - RecordFields::STATUS - RecordFields::CLOSED_ON;
            } else if !record.is_closed() {
                self.fields |= RecordFields::CLOSED_ON;
                return Ok(());
            }
        }

        let Some((name, text)) = self.find_date(Column::ClosedOn) else { return Ok(()) };
        match dates::parse_past_timestamp(&text) {
            Ok(time) => record.closed_on = Some(time.date()),
            Err(error @ DateError::Ambiguous(_)) => return Err(format!("{name}: {error}")),
            // Sources write a far-future date, such as 9999-12-31, for a place that has not closed.
            Err(DateError::Future(_)) if record.status.is_none() => return Ok(()),
            Err(error) => self.add_warning(Column::ClosedOn, format!("{name}: {error}")),
        }
        record.status = Some(BusinessStatus::Closed);
        Ok(())
    }

    /// Returns the first cell of `column` that has a digit other than zero.
    fn find_date(&self, column: Column) -> Option<(&'a str, Cow<'c, str>)> {
        self.iter_non_empty_cells(column).find(|(_, text)| text.contains(|c: char| c.is_numeric() && c != '0'))
    }

    /// Parses the timestamp in `column`. An invalid one rejects the row, because timestamps order record versions.
    fn read_timestamp(&self, column: Column) -> Result<Option<NaiveDateTime>, String> {
        let parse = |(name, text): (&str, Cow<str>)| {
            dates::parse_past_timestamp(&text).map_err(|error| format!("{name}: {error}"))
        };
        self.find_date(column).map(parse).transpose()
    }

    fn read_date(&mut self, column: Column) -> Result<Option<NaiveDate>, String> {
        let Some((name, text)) = self.find_date(column) else { return Ok(None) };
        match dates::parse_timestamp(&text) {
            Ok(time) => return Ok(Some(time.date())),
            Err(error @ DateError::Ambiguous(_)) => return Err(format!("{name}: {error}")),
            Err(error) => self.add_warning(column, format!("{name}: {error}")),
        }
        Ok(None)
    }

    /// Joins the parts of a phone number, restoring the leading zeros that numeric cells have lost.
    fn join_tel_parts(&self) -> Option<String> {
        match &self.iter_non_empty_cells(Column::TelParts).map(|(_, part)| part).collect::<Vec<_>>()[..] {
            [area, exchange, line] => Some(format!("0{}-{exchange:0>3}-{line:0>4}", area.trim_start_matches('0'))),
            [exchange, line] => Some(format!("{exchange}-{line:0>4}")),
            _ => None,
        }
    }
}

fn contains_ignore_case(values: &[String], text: &str) -> bool {
    values.iter().any(|value| value.eq_ignore_ascii_case(text))
}

/// Returns whether decoding has replaced bytes of `text`.
pub fn is_undecodable(text: &str) -> bool {
    // Fast path: 0xef is the first UTF-8 byte of U+FFFD, and is rare in other text.
    text.as_bytes().contains(&0xef) && text.contains(char::REPLACEMENT_CHARACTER)
}

/// Returns whether a spreadsheet has rounded `id`: `3.22E+17`, or that number written with trailing zeros.
fn is_rounded_number(id: &str) -> bool {
    let is_scientific = id.split_once(['E', 'e']).is_some_and(|(mantissa, exponent)| {
        (exponent.starts_with('+') || mantissa.contains(['.', ','])) && id.replace(',', ".").parse::<f64>().is_ok()
    });
    is_scientific || (id.len() > 17 && id.ends_with("000") && id.bytes().all(|byte| byte.is_ascii_digit()))
}

fn matches_prefix_pattern(id: &str, pattern: &str) -> bool {
    let matches_byte =
        |(byte, expected): (u8, u8)| if expected == b'#' { byte.is_ascii_digit() } else { byte == expected };
    id.len() >= pattern.len() && id.bytes().zip(pattern.bytes()).all(matches_byte)
}
