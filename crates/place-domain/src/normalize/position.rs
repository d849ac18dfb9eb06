use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use proj4rs::Proj;

/// How a position was obtained, from the most reliable to the least.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "SCREAMING_SNAKE_CASE"))]
pub enum PositionOrigin {
    /// Published in degrees.
    Original,
    /// Published in projected metres.
    Converted,
    /// Looked up from the address.
    Geocoded,
    /// A point that no record gives for the present address: that of a former site, or a rounded geocoded one.
    Approximate,
}

/// A point in South Korea: WGS84, to seven decimals.
///
/// ```
/// use place_domain::{Position, PositionOrigin};
/// let south = Position::new(37.5, 127.0, PositionOrigin::Original).unwrap();
/// let north = Position::new(37.501, 127.0, PositionOrigin::Original).unwrap();
/// assert_eq!(south.compute_distance_metres(&north).round(), 111.0);
/// assert_eq!(Position::new(0.0, 0.0, PositionOrigin::Original), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    #[cfg_attr(feature = "serde", serde(rename = "y"))]
    lat_e7: i32,
    #[cfg_attr(feature = "serde", serde(rename = "x"))]
    lon_e7: i32,
    /// How the position was obtained.
    pub origin: PositionOrigin,
    /// Whether the source had latitude and longitude swapped.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub repaired: bool,
}

const LATITUDE_RANGE: RangeInclusive<f64> = 33.0..=38.7;
const LONGITUDE_RANGE: RangeInclusive<f64> = 124.5..=132.0;
const FIXED_POINT_SCALE: f64 = 1e7;
const EARTH_RADIUS_METRES: f64 = 6_371_000.0;

/// The datum shift is position-vector Helmert, within 0.1 m of the official Molodensky-Badekas one.
const EPSG_5174: &str = "+proj=tmerc +lat_0=38 +lon_0=127.002890277778 +k=1 +x_0=200000 +y_0=500000 +ellps=bessel \
    +towgs84=-115.80,474.99,674.11,1.16,-2.31,-1.63,6.43 +units=m";

static PROJECTIONS: LazyLock<[Proj; 2]> = LazyLock::new(|| {
    [EPSG_5174, "+proj=longlat +datum=WGS84"].map(|text| Proj::from_proj_string(text).expect("a valid PROJ string"))
});

impl Position {
    /// Returns the position, or `None` outside South Korea, which excludes zeros and other placeholders.
    pub fn new(lat: f64, lon: f64, origin: PositionOrigin) -> Option<Self> {
        let is_in_korea = LATITUDE_RANGE.contains(&lat) && LONGITUDE_RANGE.contains(&lon);
        is_in_korea.then(|| Self { lat_e7: to_fixed_point(lat), lon_e7: to_fixed_point(lon), origin, repaired: false })
    }

    /// Returns the position with `lat` and `lon` clamped to the bounds of [`Self::new`].
    pub fn clamp_to_bounds(lat: f64, lon: f64) -> Self {
        let [lat_e7, lon_e7] = [(lat, LATITUDE_RANGE), (lon, LONGITUDE_RANGE)]
            .map(|(degrees, range)| to_fixed_point(degrees.clamp(*range.start(), *range.end())));
        Self { lat_e7, lon_e7, origin: PositionOrigin::Original, repaired: false }
    }

    /// Parses decimal degrees. Swaps `lat` and `lon` if only the swapped pair lies in South Korea.
    ///
    /// ```
    /// use place_domain::{Position, PositionOrigin};
    /// let point = Position::parse("127.3845", "36.3504", PositionOrigin::Original).unwrap();
    /// assert_eq!((point.lat(), point.lon(), point.repaired), (36.3504, 127.3845, true));
    /// ```
    pub fn parse(lat: &str, lon: &str, origin: PositionOrigin) -> Option<Self> {
        Self::from_either_order(lat.trim().parse().ok()?, lon.trim().parse().ok()?, origin)
    }

    /// Returns the position like [`Self::new`], but swaps `lat` and `lon` if only the swapped pair lies in South Korea.
    pub fn from_either_order(lat: f64, lon: f64, origin: PositionOrigin) -> Option<Self> {
        Self::new(lat, lon, origin).or_else(|| Some(Self { repaired: true, ..Self::new(lon, lat, origin)? }))
    }

    /// Converts EPSG:5174 metres, which the licence registers use. Negative values are valid.
    pub fn from_epsg_5174(easting: f64, northing: f64) -> Option<Self> {
        // (0, 0) means "unknown", but converts to a position off 제주 that is within the bounds.
        let is_plausible = easting != 0.0 && easting.abs() < 1e6 && northing.abs() < 1e6;
        let [from, to] = &*PROJECTIONS;
        let (lon, lat) = is_plausible.then(|| proj4rs::adaptors::transform_xy(from, to, easting, northing))?.ok()?;
        Self::new(lat.to_degrees(), lon.to_degrees(), PositionOrigin::Converted)
    }

    /// Returns the latitude in degrees.
    pub fn lat(&self) -> f64 {
        f64::from(self.lat_e7) / FIXED_POINT_SCALE
    }

    /// Returns the longitude in degrees.
    pub fn lon(&self) -> f64 {
        f64::from(self.lon_e7) / FIXED_POINT_SCALE
    }

    /// Returns the grid size in metres of latitude if both coordinates have at most three decimals, or else 0.
    ///
    /// ```
    /// use place_domain::{Position, PositionOrigin};
    /// assert_eq!(Position::new(37.57, 126.9, PositionOrigin::Original).unwrap().get_rounding_metres(), 1_110);
    /// ```
    pub fn get_rounding_metres(&self) -> u32 {
        [(1_000_000, 11_100), (100_000, 1_110), (10_000, 111)]
            .into_iter()
            .find(|&(step_e7, _)| self.lat_e7 % step_e7 == 0 && self.lon_e7 % step_e7 == 0)
            .map_or(0, |(_, metres)| metres)
    }

    /// Returns the great-circle (haversine) distance to `other`.
    pub fn compute_distance_metres(&self, other: &Self) -> f64 {
        self.compute_distance_metres_from(other.lat(), other.lon())
    }

    /// Returns the great-circle distance from `lat` and `lon`, which may lie outside South Korea.
    pub fn compute_distance_metres_from(&self, lat: f64, lon: f64) -> f64 {
        let haversine = |degrees: f64| (degrees.abs().to_radians() / 2.0).sin().powi(2);
        let cosine_product = self.lat().to_radians().cos() * lat.to_radians().cos();
        let angle = (haversine(self.lat() - lat) + cosine_product * haversine(self.lon() - lon)).min(1.0);
        2.0 * EARTH_RADIUS_METRES * angle.sqrt().asin()
    }

    /// Returns the position marked as approximate. A geocoded position, which may not be retained, is rounded to 0.01°.
    #[must_use]
    pub fn to_approximate(self) -> Self {
        if self.origin != PositionOrigin::Geocoded {
            return Self { origin: PositionOrigin::Approximate, ..self };
        }
        let round_to_grid = |e7: i32| (e7 + 50_000) / 100_000 * 100_000;
        let (lat_e7, lon_e7) = (round_to_grid(self.lat_e7), round_to_grid(self.lon_e7));
        Self { lat_e7, lon_e7, origin: PositionOrigin::Approximate, repaired: false }
    }
}

/// Converts `degrees` to units of 1e-7. The epsilon rounds a decimal half up even if its `f64` is just below it.
fn to_fixed_point(degrees: f64) -> i32 {
    (degrees * FIXED_POINT_SCALE + 1e-6).round() as i32
}
