//! So many requests a minute for each key.

use parking_lot::Mutex;
use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

pub struct RateLimit {
    per_minute: u32,
    /// All keys start afresh together, which also bounds the map.
    window: Mutex<(Instant, HashMap<String, u32>)>,
}

impl RateLimit {
    pub fn new(per_minute: u32) -> Self {
        Self { per_minute, window: Mutex::new((Instant::now(), HashMap::new())) }
    }

    /// Counts a request, and says how many of this minute's were over the limit.
    pub fn excess(&self, key: &str) -> u32 {
        let mut window = self.window.lock();
        if window.0.elapsed() >= Duration::from_secs(60) {
            *window = (Instant::now(), HashMap::new());
        }
        let used = window.1.entry(key.into()).or_default();
        *used = used.saturating_add(1);
        used.saturating_sub(self.per_minute)
    }
}
