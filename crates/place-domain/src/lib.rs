//! Normalizes, matches and merges records of Korean places. Plain functions: no I/O, clock or randomness.
//!
//! A [`Record`] is what one source says about one place. [`resolve_places`] merges any number of records into places:
//!
//! ```
//! use place_domain::{Position, PositionOrigin, Record, Source, resolve_places};
//!
//! let catalogue = vec![Record {
//!     address_road: Some("대전 서구 둥지로 30".into()),
//!     position: Position::new(36.35, 127.38, PositionOrigin::Original),
//!     ..Record::new(Source::CULTURE_CSV, "c-1", "노을동물병원")
//! }];
//! let licences = vec![Record {
//!     address_road: Some("대전광역시 서구 둥지로 30, 1층 (둔산동)".into()),
//!     tel: Some("0425550100".into()),
//!     ..Record::new(Source::MOIS_VET, "v-1", "노을 동물의료센터")
//! }];
//!
//! let resolved = resolve_places(catalogue.into_iter().chain(licences));
//! assert_eq!(resolved.places.len(), 1);
//! let place = &resolved.places[0].values;
//! assert_eq!((place.name.as_str(), place.tel.as_deref()), ("노을동물병원", Some("042-555-0100")));
//! ```
//!
//! | Task | Items |
//! |---|---|
//! | Merge lists of records | [`resolve_places`] |
//! | Compare two records | [`place_matcher::compare`], [`Evidence`] |
//! | Normalize one value | [`name_key`], [`Address`], [`phone_numbers`], [`Position`], [`web_url`], [`Area`] |
//! | Keep ids and curators' decisions across runs | [`resolve`], [`curation`], [`place_merger::merge`] |
//! | Combine versions of one record | [`versioning`] |
//! | Report the rows of a file | [`rows`] |
//!
//! The `serde` feature implements `Serialize` and `Deserialize` for records, places and decisions.

#![warn(missing_docs)]

mod business_kind;
mod category;
mod code;
mod cuisine;
pub mod curation;
mod decision;
mod facility;
mod grouping;
mod kst;
mod limits;
mod link;
mod normalize;
mod place;
pub mod place_matcher;
pub mod place_merger;
mod place_type;
mod record;
mod record_key;
mod resolved_places;
pub mod rows;
mod source;
mod status;
pub mod versioning;

pub use code::{Code, UnknownCode};
pub use cuisine::Cuisine;
pub use facility::{Facilities, Facility};
pub use grouping::{Entry, Group, Member, Resolution, ReviewPair, resolve, resolve_with_model};
pub use kst::{convert_kst_to_utc, convert_utc_to_kst};
pub use limits::MAX_TEXT_CHARS;
pub use link::{Link, LinkReason};
pub use normalize::address::{Address, Spot};
pub use normalize::area::{Area, UnknownArea};
pub use normalize::district::District;
pub use normalize::name::{name_aliases, name_key};
pub use normalize::phone::phone_numbers;
pub use normalize::position::{Position, PositionOrigin};
pub use normalize::sido::Sido;
pub use normalize::text::{clean_text, decode_entities, normalize_spaces};
pub use normalize::urls::{extract_image_url, web_url};
pub use place::{FieldValue, Place, PlaceField, PlaceId};
pub use place_matcher::{Evidence, Rule, Verdict};
pub use place_type::{Category, PlaceType};
pub use record::{Details, Record};
pub use record_key::RecordKey;
pub use resolved_places::{
    PlaceReviewPair, ResolvedPlace, ResolvedPlaces, UnresolvedReason, UnresolvedRecord, resolve_places,
};
pub use source::{InvalidSource, Source};
pub use status::{BusinessStatus, StatusReason};
