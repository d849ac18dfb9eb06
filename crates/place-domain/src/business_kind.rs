use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::UnknownCode;

/// The kind of business, for matching. Finer than [`PlaceType`]: a pharmacy and a groomer are both `ETC`, but are
/// never one place.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case", parse_err_ty = UnknownCode, parse_err_fn = UnknownCode::new::<Self>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum BusinessKind {
    Clinic,
    Pharmacy,
    Grooming,
    Shop,
    Cafe,
    Restaurant,
    Stay,
    Camp,
    Sight,
    Museum,
    Hospital,
    Library,
    /// Any other small business or institution.
    Service,
    Parking,
    Toilet,
}

impl BusinessKind {
    /// Returns whether sources may list one place under both `self` and `other`.
    pub fn is_compatible_with(self, other: Self) -> bool {
        self.to_canonical() == other.to_canonical()
    }

    /// Returns one kind for cafés and restaurants, which sources do not tell apart.
    pub fn to_canonical(self) -> Self {
        if self == Self::Cafe { Self::Restaurant } else { self }
    }

    /// Returns whether a business of this kind is often named after the larger place that it is in.
    pub fn is_often_nested(self) -> bool {
        matches!(self, Self::Clinic | Self::Pharmacy | Self::Hospital | Self::Library)
    }

    /// Returns whether the kind is a facility that serves another place.
    pub fn is_facility(self) -> bool {
        matches!(self, Self::Parking | Self::Toilet)
    }
}
