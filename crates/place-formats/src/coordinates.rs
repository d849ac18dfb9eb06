//! Parses the coordinate formats that agencies and spreadsheets write.

use std::borrow::Cow;

use place_domain::{Position, PositionOrigin};
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

/// A coordinate reference system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Crs {
    #[default]
    #[serde(rename = "EPSG:4326", alias = "WGS84")]
    Degrees,
    #[serde(rename = "EPSG:5174")]
    Metres,
}

/// Parses a latitude or northing and a longitude or easting. Returns `None` if both are blank or zero.
pub fn parse_position(texts: [Option<&str>; 2], crs: Crs, origin: PositionOrigin) -> Result<Option<Position>, String> {
    let texts = texts.map(|text| text.unwrap_or_default().trim());
    if !texts.iter().any(|text| text.contains(|c: char| c.is_numeric() && c != '0')) {
        return Ok(None);
    }
    let build_error = |cause| {
        let [y, x] = texts.map(|text| text.chars().take(40).collect::<String>());
        format!("the coordinates {y:?}, {x:?} {cause}")
    };
    let [Some(y), Some(x)] = texts.map(|text| parse_number(text, crs)) else {
        return Err(build_error("are not two numbers"));
    };
    let position = match crs {
        Crs::Degrees => Position::from_either_order(y, x, origin),
        Crs::Metres => Position::from_epsg_5174(x, y),
    };
    position.map(Some).ok_or_else(|| build_error("lie outside South Korea"))
}

fn parse_number(text: &str, crs: Crs) -> Option<f64> {
    let text: Cow<str> = if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() };
    remove_separators(&text, crs).parse().ok().or_else(|| parse_sexagesimal(&text).filter(|_| crs == Crs::Degrees))
}

/// Converts a decimal comma and removes thousands separators. Degrees are below 1,000, so neither is ambiguous.
fn remove_separators(text: &str, crs: Crs) -> Cow<'_, str> {
    let Some((prefix, suffix)) = text.rsplit_once(',') else { return text.into() };
    let is_thousands =
        suffix.contains('.') || (crs == Crs::Metres && suffix.len() == 3 && prefix.trim_start_matches('-').len() <= 3);
    if is_thousands { text.replace(',', "") } else { format!("{}.{suffix}", prefix.replace(['.', ' '], "")) }.into()
}

/// Parses degrees, minutes and seconds, such as `37°30'10"N`. Only the last number may have a fraction.
fn parse_sexagesimal(text: &str) -> Option<f64> {
    let (degrees, rest) = text.trim_matches(['N', 'E', ' ']).split_once(['°', '도'])?;
    let (minutes, seconds) = rest.split_once(['\'', '′', '’', '분']).unwrap_or((rest, ""));
    let parts = [degrees, minutes, seconds.trim_end_matches(['"', '\'', '′', '”', '초'])].map(str::trim);
    let parts = &parts[..parts.iter().rposition(|part| !part.is_empty())? + 1];
    let mut total = 0.0;
    for (index, part) in parts.iter().enumerate() {
        let number: f64 = part.parse().ok()?;
        if (index > 0 && !(0.0..60.0).contains(&number)) || (index + 1 < parts.len() && number.fract() != 0.0) {
            return None;
        }
        total += number / 60_f64.powi(index as i32);
    }
    Some(total)
}
