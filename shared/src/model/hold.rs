//! A taint that keeps work off a Node. Unlike a cordon, it outlasts a reboot.

use crate::time::Seconds;

/// The key of the taint, and of the annotation that says who set it and why.
pub const HOLD_KEY: &str = "pooldeck.dev/hold";

/// It is stored on the Node, as JSON. All is empty for a taint that someone set by hand.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct Hold {
    /// The id of the task that set it.
    pub task: String,
    pub by: String,
    pub why: String,
    pub since: Option<Seconds>,
    /// When that task is to lift it.
    pub until: Option<Seconds>,
    /// Nothing is wrong with the Node: it is being cleared for a run.
    pub makes_room: bool,
}
