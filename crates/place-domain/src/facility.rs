use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;
use crate::{Code, Details};

/// An amenity or service that a place offers.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "SCREAMING_SNAKE_CASE"))]
pub enum Facility {
    /// Parking for visitors.
    Parking,
    /// A walking trail on site or nearby.
    WalkingTrail,
    /// A playground on site.
    Playground,
    /// Real-time online booking.
    Reservation,
}

/// A set of facilities. A facility that is not in the set is either unavailable or unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Vec<Facility>", into = "Vec<Facility>"))]
pub struct Facilities(u8);

impl Facilities {
    /// Returns the facilities stated in the parking text, amenity lists and reservation methods of `details`.
    ///
    /// ```
    /// use place_domain::{Details, Facilities};
    /// let details = Details { parking: Some("주차 가능 공간 없음".into()), ..Details::default() };
    /// assert_eq!(Facilities::of(&details), Facilities::default());
    /// ```
    pub fn of(details: &Details) -> Self {
        let contains_item = |list: &Option<String>, expected: &str| {
            list.as_deref().is_some_and(|list| list.split([',', '/']).any(|item| item.trim() == expected))
        };
        let has_facility = |facility: &Facility| match facility {
            Facility::Parking => details.parking.as_deref().is_some_and(is_parking_available),
            Facility::WalkingTrail => {
                contains_item(&details.amenities, "산책로") || contains_item(&details.nearby_facilities, "산책로")
            }
            Facility::Playground => contains_item(&details.amenities, "놀이터"),
            Facility::Reservation => contains_item(&details.reservation_methods, "온라인실시간예약"),
        };
        Facility::ALL.iter().copied().filter(has_facility).collect()
    }

    /// Returns the facilities in the order of [`Facility::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Facility> {
        Facility::ALL.iter().copied().filter(move |facility| self.0 & 1 << *facility as u8 != 0)
    }
}

/// Returns whether `text` says that parking is available. Only the first clause that states availability counts,
/// because later ones describe fees: `가능 (요금 없음)`.
fn is_parking_available(text: &str) -> bool {
    let contains_any = |text: &str, words: [&str; 2]| words.iter().any(|word| text.contains(word));
    let (positive_words, negative_words) = (["가능", "있음"], ["불가", "없"]);
    let clause = text
        .split(['(', '<', ',', '/', '\n'])
        .find(|clause| contains_any(clause, positive_words) || contains_any(clause, negative_words));
    text.trim().eq_ignore_ascii_case("Y") || clause.is_some_and(|clause| !contains_any(clause, negative_words))
}

impl FromIterator<Facility> for Facilities {
    fn from_iter<I: IntoIterator<Item = Facility>>(facilities: I) -> Self {
        Self(facilities.into_iter().fold(0, |bits, facility| bits | 1 << facility as u8))
    }
}

impl From<Vec<Facility>> for Facilities {
    fn from(facilities: Vec<Facility>) -> Self {
        facilities.into_iter().collect()
    }
}

impl From<Facilities> for Vec<Facility> {
    fn from(facilities: Facilities) -> Self {
        facilities.iter().collect()
    }
}
