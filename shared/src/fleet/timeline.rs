//! What the backend has seen happen to a pool. A replaced Node is gone by the time someone asks why.

use crate::{node::Node, time::Seconds};

/// Moments kept for each pool.
pub const KEPT: usize = 200;

#[apply(wire!)]
#[derive(Copy)]
pub enum MomentKind {
    /// Nothing is known from before this.
    Start,
    /// Changes during a gap are dated at its end, and a Node that came and went within it is missed.
    Gap,
    Joined,
    Left,
    Cordoned,
    Target,
}

#[apply(wire!)]
pub struct Moment {
    pub at: Seconds,
    pub kind: MomentKind,
    pub text: String,
}

/// Adds a moment to a timeline that is kept newest first.
pub fn record(timeline: &mut Vec<Moment>, at: Seconds, kind: MomentKind, text: String) {
    timeline.insert(0, Moment { at, kind, text });
    if timeline.len() > KEPT {
        timeline.truncate(KEPT);
        let oldest = &mut timeline[KEPT - 1];
        (oldest.kind, oldest.text) = (MomentKind::Start, "Earlier entries were dropped".into());
    }
}

/// What is worth recording about a Node going from `before` to `after`.
pub fn node_moment(before: Option<&Node>, after: Option<&Node>) -> Option<(MomentKind, String)> {
    let why = |node: &Node| match &node.cordon_reason {
        Some(reason) => format!("cordoned for {reason}"),
        None if node.is_preempted() => "taken back as spot".into(),
        None if node.cordoned => "cordoned without a reason".into(),
        None => "not cordoned".into(),
    };
    match (before, after) {
        (None, Some(node)) => Some((MomentKind::Joined, format!("{} joined", node.name))),
        (Some(node), None) => {
            let state = Some(node.state()).filter(|state| !state.is_empty()).unwrap_or("unknown");
            Some((MomentKind::Left, format!("{} left: last in state {state}, {}", node.name, why(node))))
        }
        (Some(old), Some(node)) if node.cordoned && (!old.cordoned || old.cordon_reason != node.cordon_reason) => {
            Some((MomentKind::Cordoned, format!("{} was {}", node.name, why(node))))
        }
        _ => None,
    }
}
