//! Short, stable names for longer texts.

use ring::digest::SHA256;

/// SHA-256, cut to 40 hex digits so that it fits a Kubernetes name or label.
pub fn digest(text: &str) -> String {
    let hash = ring::digest::digest(&SHA256, text.as_bytes());
    hex::encode(&hash.as_ref()[..20])
}
