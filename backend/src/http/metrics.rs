//! The metrics that are counted as things happen. All others are read at each scrape.

use prometheus_client::metrics::gauge::Gauge;

#[derive(Default)]
pub struct Metrics {
    pub streams: Gauge,
}

pub struct OpenStream(Gauge);

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn open_stream(&self) -> OpenStream {
        self.streams.inc();
        OpenStream(self.streams.clone())
    }
}
