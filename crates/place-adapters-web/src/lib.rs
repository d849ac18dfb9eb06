//! Clients of other services. ureq blocks, so requests run outside the async worker threads.

mod client;
mod data_portal;
mod discord;
mod eureka;
mod feed_reader;
mod ingest;
mod kakao;
mod seoul;
mod tour_detail;
mod tourism;
mod xml;

pub use data_portal::DataPortal;
pub use discord::Discord;
pub use eureka::{Eureka, EurekaSettings};
pub use feed_reader::FeedReader;
pub use ingest::{Ingest, IngestAddress};
pub use kakao::Kakao;
pub use seoul::SeoulRestaurants;
pub use tour_detail::TourDetail;
pub use tourism::TourismList;
