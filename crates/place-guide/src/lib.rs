//! Features for the users of an app, on top of the registry. The registry never depends on them.
//!
//! Each module holds one feature's rules, its use cases and the ports that it needs.

pub mod digest;
mod error;
pub mod live;
pub mod members;
pub mod restaurants;
pub mod reviews;
pub mod rooms;
pub mod saves;
mod subscription;

pub use error::{GuideError, GuideResult};
