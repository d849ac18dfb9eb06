//! Tests positions against a convex outline of each district.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::position::Position;
use super::text::iter_data_rows;

/// The weights of x and y for each pair of bounds in `district_outlines.csv`.
const AXES: [(f64, f64); 8] =
    [(1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, -1.0), (2.0, 1.0), (2.0, -1.0), (1.0, 2.0), (1.0, -2.0)];
const ORIGIN_LONGITUDE: f64 = 124.0;
const ORIGIN_LATITUDE: f64 = 33.0;
const UNITS_PER_DEGREE: f64 = 1000.0;

/// The minimum and maximum along each of `AXES`.
type Outline = [[f64; 2]; 8];

static OUTLINES: LazyLock<FxHashMap<u32, Outline>> = LazyLock::new(|| {
    iter_data_rows(include_str!("../../data/district_outlines.csv")).filter_map(|cells| parse_row(&cells)).collect()
});

fn parse_row(cells: &[&str]) -> Option<(u32, Outline)> {
    let (code, bounds) = cells.split_first()?;
    let bounds = bounds.iter().map(|bound| bound.parse::<f64>().ok()).collect::<Option<Vec<f64>>>()?;
    Some((code.parse().ok()?, Outline::try_from(bounds.as_chunks::<2>().0).ok()?))
}

/// Returns whether `position` is certainly outside the district with `canonical_district_code`. The outline is convex
/// and has a margin of 500 m, so `false` does not imply inside. An unknown code gives `false`.
pub(crate) fn is_outside_district(position: Position, canonical_district_code: u32) -> bool {
    let Some(outline) = OUTLINES.get(&canonical_district_code) else { return false };
    let x = (position.lon() - ORIGIN_LONGITUDE) * UNITS_PER_DEGREE;
    let y = (position.lat() - ORIGIN_LATITUDE) * UNITS_PER_DEGREE;
    AXES.iter()
        .zip(outline)
        .any(|(&(x_weight, y_weight), &[min, max])| !(min..=max).contains(&(x_weight * x + y_weight * y)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PositionOrigin;
    use crate::normalize::district::list_districts;

    #[test]
    fn every_district_has_outline() {
        for district in list_districts() {
            assert!(OUTLINES.contains_key(&district.canonical_code.unwrap()), "{}", district.name);
        }
    }

    #[test]
    fn position_is_outside_only_beyond_outline() {
        let cases = [
            ("종로구", 37.5731, 126.9791, 11110, false),
            ("another borough", 37.5731, 126.9791, 11680, true),
            ("독도", 37.2417, 131.8669, 47940, false),
            ("마라도", 33.118, 126.267, 50130, false),
            ("세종", 37.5731, 126.9791, 36110, true),
            ("unknown code", 37.5731, 126.9791, 99999, false),
        ];
        for (case, lat, lon, code, expected) in cases {
            let position = Position::new(lat, lon, PositionOrigin::Original).unwrap();
            assert_eq!(is_outside_district(position, code), expected, "{case}");
        }
    }
}
