//! What the backend has seen happen to a pool. A replaced Node is gone by the time someone asks
//! why.

use crate::{
    model::node::Node,
    record,
    record::Outage,
    text::at_most,
    time::{DAY, MINUTE, Seconds},
};

/// Moments kept for each pool.
pub const KEPT: usize = 200;
pub const WORKLOADS_NAMED: usize = 8;
/// By how much two replicas can differ about when a Node left.
const SAME_DEPARTURE: Seconds = 2 * MINUTE;

#[apply(wire!)]
#[derive(Copy)]
pub enum MomentKind {
    /// Nothing is known from before this.
    Start,
    /// Changes during a gap are dated at its end, and a Node that came and went within it is
    /// missed.
    Gap,
    Joined,
    Left,
    /// It left after a fault, or was taken back.
    Lost,
    Cordoned,
    Target,
}

#[apply(wire!)]
pub struct Moment {
    pub at: Seconds,
    pub kind: MomentKind,
    pub text: String,
    /// What ran on the Node.
    pub workloads: Vec<String>,
}

impl Moment {
    pub fn new(at: Seconds, kind: MomentKind, text: String) -> Self {
        Self { at, kind, text, workloads: Vec::new() }
    }

    /// Recent enough that someone may still be asking about it.
    pub fn is_recent_loss(&self, now: Seconds) -> bool {
        self.kind == MomentKind::Lost && now - self.at < DAY
    }
}

/// Adds a Node that the record has as lost, to a timeline that may have seen it leave.
pub fn add_loss(timeline: &mut Vec<Moment>, outage: &Outage) {
    let Some(at) = outage.left else { return };
    let left = format!("{} left", outage.node);
    let is_this = |moment: &&mut Moment| {
        (moment.at - at).abs() <= SAME_DEPARTURE && moment.text.starts_with(&left)
    };
    if let Some(seen) = timeline.iter_mut().find(is_this) {
        seen.kind = MomentKind::Lost;
        return;
    }
    let text = match record::has_vanished(&outage.reasons) {
        true => format!("{left} without a reason"),
        false => format!("{left} after {}", record::in_words(&outage.reasons)),
    };
    let workloads = at_most(WORKLOADS_NAMED, outage.workloads.iter().cloned());
    let place = timeline.partition_point(|moment| moment.at >= at);
    timeline.insert(place, Moment { at, kind: MomentKind::Lost, text, workloads });
}

/// Adds a moment to a timeline that is kept newest first.
pub fn record(timeline: &mut Vec<Moment>, moment: Moment) {
    timeline.insert(0, moment);
    if timeline.len() > KEPT {
        timeline.truncate(KEPT);
        timeline[KEPT - 1] = Moment::new(
            timeline[KEPT - 1].at,
            MomentKind::Start,
            "Earlier entries were dropped".into(),
        );
    }
}

/// What is worth recording about a Node going from `before` to `after`.
pub fn node_moment(
    before: Option<&Node>,
    after: Option<&Node>,
    above_target: bool,
) -> Option<(MomentKind, String)> {
    let why = |node: &Node| match &node.cordon_reason {
        Some(reason) => format!("cordoned for {reason}"),
        None if node.is_preempted() => "taken back as spot".into(),
        None if node.cordoned => "cordoned without a reason".into(),
        None if node.has_fault() => "faulty".into(),
        None => "not cordoned".into(),
    };
    match (before, after) {
        (None, Some(node)) => Some((MomentKind::Joined, format!("{} joined", node.name))),
        (Some(node), None) => {
            let kind = if node.has_fault() || node.is_preempted() {
                MomentKind::Lost
            } else {
                MomentKind::Left
            };
            let occasion = match &node.cordon_reason {
                Some(reasons) if node.has_fault() => {
                    let each: Vec<String> = reasons.split(',').map(String::from).collect();
                    format!(" after {} ({reasons})", record::in_words(&each))
                }
                _ if kind == MomentKind::Lost => format!(" while it was {}", why(node)),
                _ if above_target => " in a scale-down".into(),
                _ => format!(". It was {}", why(node)),
            };
            Some((kind, format!("{} left{occasion}", node.name)))
        }
        (Some(old), Some(node))
            if node.cordoned && (!old.cordoned || old.cordon_reason != node.cordon_reason) =>
        {
            Some((MomentKind::Cordoned, format!("{} was {}", node.name, why(node))))
        }
        _ => None,
    }
}
