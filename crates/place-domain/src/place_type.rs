use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;

/// The type of a place, as apps filter by it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "SCREAMING_SNAKE_CASE"))]
pub enum PlaceType {
    /// A park, a natural site or another outdoor destination.
    Park,
    /// A campsite.
    Camping,
    /// A café or bakery.
    Cafe,
    /// A hotel, pension or other accommodation.
    Stay,
    /// A museum, gallery, arts centre or historic site.
    Culture,
    /// A sports or activity venue.
    Leisure,
    /// A restaurant.
    Restaurant,
    /// A veterinary clinic.
    Vet,
    /// Any other type, such as a shop or pharmacy, or an unknown type.
    Etc,
}

impl PlaceType {
    /// Returns the Korean display name.
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Park => "공원·여행지",
            Self::Camping => "캠핑장",
            Self::Cafe => "카페",
            Self::Stay => "숙박",
            Self::Culture => "문화시설",
            Self::Leisure => "레저",
            Self::Restaurant => "음식점",
            Self::Vet => "동물병원",
            Self::Etc => "기타",
        }
    }
}

/// The classification derived from a source's category codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "camelCase"))]
pub struct Category {
    /// The type that the codes map to.
    pub place_type: PlaceType,
    /// Whether the place is a shop that sells supplies for a trip.
    pub supply_point: bool,
}
