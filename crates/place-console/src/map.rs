//! Map markers as a self-contained SVG, which MapLibre replaces if its script loads.

use place_http::{ApiError, ApiResult, input};
use std::time::Duration;

use actix_web::http::header::CACHE_CONTROL;
use actix_web::web::{Bytes, Data, Path, ReqData};
use actix_web::{HttpResponse, get};
use askama::Template;
use place_domain::Position;
use place_ports::Tile;

use crate::context::PageContext;

/// Tiles below this zoom level aggregate much of the country, and are cached for `TILE_CACHE_TTL`.
const MIN_UNCACHED_ZOOM: u8 = 13;
const TILE_CACHE_TTL: Duration = Duration::from_secs(60);

pub struct TileCache(moka::future::Cache<Tile, Bytes>);

impl Default for TileCache {
    fn default() -> Self {
        Self(moka::future::Cache::builder().max_capacity(512).time_to_live(TILE_CACHE_TTL).build())
    }
}

#[get("/tiles/{z}/{x}/{y}.mvt")]
pub async fn get_tile(
    path: Path<(String, String, String)>,
    context: ReqData<PageContext>,
    cache: Data<TileCache>,
) -> ApiResult {
    let (zoom, x, y) = path.into_inner();
    let coordinates = Tile {
        zoom: input::parse_parameter("z", &zoom)?,
        x: input::parse_parameter("x", &x)?,
        y: input::parse_parameter("y", &y)?,
    };
    if coordinates.zoom > 22 || coordinates.x.max(coordinates.y) >> coordinates.zoom > 0 {
        return Err(ApiError::ResourceNotFound);
    }
    let tile_future = async { context.services.search.render_tile(coordinates).await.map(Bytes::from) };
    let (bytes, max_age_seconds) = if coordinates.zoom < MIN_UNCACHED_ZOOM {
        let cached = cache.0.try_get_with(coordinates, tile_future).await;
        (cached.map_err(|error| ApiError::ServiceUnavailable.log_cause(error))?, TILE_CACHE_TTL.as_secs())
    } else {
        (tile_future.await?, 0)
    };
    let lifetime = (CACHE_CONTROL, format!("private, max-age={max_age_seconds}"));
    Ok(HttpResponse::Ok().content_type("application/vnd.mapbox-vector-tile").insert_header(lifetime).body(bytes))
}

pub struct Marker {
    pub position: Position,
    pub label: String,
    /// A class in `console.css`: `a`, `b` or `pin`.
    pub css_class: &'static str,
    pub link: Option<String>,
}

#[derive(Template)]
#[template(path = "map.html")]
pub struct Map<'a> {
    context: &'a PageContext,
    /// Each marker with its SVG coordinates. The centre of the SVG is (0, 0).
    markers: Vec<(Marker, [i32; 2])>,
    centre: [f64; 2],
    /// Degrees of latitude and of longitude per SVG unit.
    degrees_per_unit: [f64; 2],
    /// The length and label of the scale bar.
    scale: (i32, String),
}

/// The width and height that markers may occupy in the 400 by 300 SVG.
const PLOT_AREA: [f64; 2] = [320.0, 210.0];
const METRES_PER_DEGREE: f64 = 111_195.0;
const MIN_METRES_PER_UNIT: f64 = 0.4;
/// The horizontal offset, in SVG units, of a marker that would overlap another. Applies to maps of up to 8 markers.
const OVERLAP_OFFSET: i32 = 18;

impl<'a> Map<'a> {
    pub fn new(context: &'a PageContext, markers: Vec<Marker>) -> Self {
        let [(lat, height), (lon, width)] = [Position::lat, Position::lon].map(|get_coordinate| {
            let all = || markers.iter().map(|marker| get_coordinate(&marker.position));
            let (low, high) = (all().reduce(f64::min).unwrap_or_default(), all().reduce(f64::max).unwrap_or_default());
            (low.midpoint(high), (high - low) * METRES_PER_DEGREE)
        });
        let longitude_scale = lat.to_radians().cos();
        let metres_per_unit =
            (width * longitude_scale / PLOT_AREA[0]).max(height / PLOT_AREA[1]).max(MIN_METRES_PER_UNIT);
        let degrees_per_unit =
            [metres_per_unit / METRES_PER_DEGREE, metres_per_unit / METRES_PER_DEGREE / longitude_scale];

        let (has_few_markers, mut placed) = (markers.len() <= 8, Vec::<(Marker, [i32; 2])>::new());
        for marker in markers {
            let mut x = ((marker.position.lon() - lon) / degrees_per_unit[1]) as i32;
            let y = ((lat - marker.position.lat()) / degrees_per_unit[0]) as i32;
            while has_few_markers
                && placed.iter().any(|(_, coordinates)| {
                    (coordinates[0] - x).abs().max((coordinates[1] - y).abs()) < OVERLAP_OFFSET / 2
                })
            {
                x += OVERLAP_OFFSET;
            }
            placed.push((marker, [x, y]));
        }

        let scale_bar_metres = 10_f64.powf((metres_per_unit * 160.0).log10().floor());
        let label = if scale_bar_metres < 1000.0 {
            format!("{scale_bar_metres} m")
        } else {
            format!("{} km", scale_bar_metres / 1000.0)
        };
        Self {
            context,
            markers: placed,
            centre: [lat, lon],
            degrees_per_unit,
            scale: ((scale_bar_metres / metres_per_unit) as i32, label),
        }
    }
}
