//! Enums that are written as fixed codes on the wire and in storage.

use strum::VariantArray;

/// An enum with one stable code per variant. `Display`, `FromStr` and serde use the same codes.
///
/// ```
/// use place_domain::{Code, PlaceType};
/// assert_eq!(PlaceType::Vet.code(), "VET");
/// assert_eq!("VET".parse::<PlaceType>()?, PlaceType::Vet);
/// # Ok::<(), place_domain::UnknownCode>(())
/// ```
pub trait Code: Copy + Into<&'static str> + VariantArray {
    /// Every variant, in declaration order.
    const ALL: &'static [Self] = Self::VARIANTS;

    /// Returns the code that is used on the wire and in storage.
    fn code(self) -> &'static str {
        self.into()
    }
}

impl<T: Copy + Into<&'static str> + VariantArray> Code for T {}

/// The error for a string that is not one of an enum's codes.
#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not one of {}", .codes.join(", "))]
pub struct UnknownCode {
    text: String,
    codes: Vec<&'static str>,
}

impl UnknownCode {
    /// Returns the error for `text`, which is not a code of `T`.
    pub fn new<T: Code>(text: &str) -> Self {
        Self { text: text.to_owned(), codes: T::ALL.iter().map(|variant| variant.code()).collect() }
    }
}
