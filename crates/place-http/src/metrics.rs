//! Prometheus metrics. Requests are counted under Spring's names, so that existing dashboards keep working.

use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
pub struct RequestLabels {
    pub method: &'static str,
    /// The route pattern, never the client-supplied path.
    pub uri: String,
    pub status: u16,
}

pub struct Metrics {
    requests: Family<RequestLabels, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { requests: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0005, 3.0, 10))) }
    }
}

impl Metrics {
    pub fn observe_request(&self, labels: &RequestLabels, duration: Duration) {
        self.requests.get_or_create(labels).observe(duration.as_secs_f64());
    }

    /// Returns all metrics as OpenMetrics text. Each item of `gauges` is a name, a help text and a value.
    pub fn render_metrics(&self, gauges: &[(&str, &str, u64)]) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::default();
        registry.register("http_server_requests_seconds", "Time to answer", self.requests.clone());
        for (name, help, value) in gauges {
            let gauge: Gauge = Gauge::default();
            gauge.set(value.cast_signed());
            registry.register(*name, *help, gauge);
        }
        let mut output = String::new();
        text::encode(&mut output, &registry).map(|()| output)
    }
}
