//! Extractors and parsers of path parameters, query parameters and bodies. They return the API contract's errors.
//!
//! actix-web polls a handler's extractors in argument order and responds with the first error, so a synchronous
//! extractor fails before an earlier one that is still pending. A handler that needs another precedence, or another
//! error format, takes `ApiResult<Extractor>` and applies `?` itself.

mod body;
mod parameter;
mod path;
mod query;

pub(crate) use body::extract_body;
pub use body::{JsonBody, MAX_BODY_BYTES, parse_json, read_body};
pub use parameter::{Parameter, parse_parameter, parse_point};
pub use path::{PathParameter, PlacePath, parse_path_parameter, parse_place_id};
pub use query::{Paging, Query, QueryParameters};
