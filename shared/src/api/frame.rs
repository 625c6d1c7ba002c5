//! What a stream sends to keep a page current.

use super::{ClusterInfo, sources::Sources};
use crate::time::Seconds;

/// One message of a stream. The first ones carry everything, the rest what changed; an empty one is
/// a heartbeat.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Frame<T> {
    /// The backend's clock.
    pub now: Seconds,
    /// Only in the first frame. A page from another build should offer a reload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Sources>,
    /// On a stream that asked for it: once it is known, and whenever it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub info: Option<ClusterInfo>,
    pub put: Vec<T>,
    /// Keys.
    pub remove: Vec<String>,
    /// This change goes on in the next frame.
    pub more: bool,
}

/// The longest that a healthy stream stays silent.
pub const HEARTBEAT: Seconds = 5;
