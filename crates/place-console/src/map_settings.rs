//! The addresses of the map's script, style and tiles, and the content security policy that allows them.

use serde::Deserialize;
use url::Url;

/// The `[console]` settings.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapSettings {
    pub(crate) script_url: String,
    pub(crate) script_integrity: String,
    pub(crate) style_url: String,
    pub(crate) style_integrity: String,
    /// The raster tile URL template, with `{z}`, `{x}` and `{y}`.
    pub(crate) base_map_url: String,
    pub(crate) base_map_credit: String,
    pub(crate) base_map_credit_url: String,
}

impl Default for MapSettings {
    fn default() -> Self {
        Self {
            script_url: "https://unpkg.com/maplibre-gl@5.24.2/dist/maplibre-gl.js".into(),
            script_integrity: "sha384-X6kbdejl82fAIaiA17OIV7LfhWyT6rQvwuUjE6h1+vcrMM+DMjVkzy6lgHDrNksF".into(),
            style_url: "https://unpkg.com/maplibre-gl@5.24.2/dist/maplibre-gl.css".into(),
            style_integrity: "sha384-uTttxo/aOKbdE5RlD/SPzSDoDmNvGlUYPjONi2MN/b7c9HPSvW07OIuyP7uL6jxK".into(),
            base_map_url: "https://tile.openstreetmap.org/{z}/{x}/{y}.png".into(),
            base_map_credit: "© OpenStreetMap contributors".into(),
            base_map_credit_url: "https://www.openstreetmap.org/copyright".into(),
        }
    }
}

impl MapSettings {
    pub(crate) fn build_content_security_policy(&self) -> String {
        // Allows exact file URLs, because a public CDN also serves third-party code. 'self' covers a relative URL.
        let parsed = |address: &str| Url::parse(address).ok();
        let file =
            |address| parsed(address).map(|url| url.origin().ascii_serialization() + url.path()).unwrap_or_default();
        let (script, style) = (file(&self.script_url), file(&self.style_url));
        let tiles = parsed(&self.base_map_url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        format!(
            "default-src 'none'; script-src 'self' {script}; style-src 'self' {style}; img-src 'self' data: blob: {tiles}; \
             connect-src 'self' {tiles}; worker-src blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
    }
}
