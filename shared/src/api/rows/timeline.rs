//! A pool's timeline, in words.

use crate::{
    record::{Event, EventKind, Timeline, TimelineEntry, reason},
    text::at_most,
    time::{Seconds, span},
};

const WORKLOADS_NAMED: usize = 8;

#[apply(wire!)]
#[derive(Copy)]
pub enum TimelineKind {
    /// Nothing is known from before this.
    Start,
    /// Changes during a gap are dated at its end.
    Gap,
    Joined,
    Left,
    /// It left after a fault, or was taken back.
    Lost,
    Cordoned,
    Target,
}

#[apply(wire!)]
pub struct TimelineRow {
    pub at: Seconds,
    pub kind: TimelineKind,
    pub text: String,
    /// What ran on the Node.
    pub workloads: Vec<String>,
}

impl TimelineRow {
    /// Newest first.
    pub fn all(timeline: &Timeline) -> Vec<Self> {
        timeline.entries().into_iter().map(Self::of).collect()
    }

    fn of(entry: TimelineEntry) -> Self {
        let at = entry.at();
        let mut workloads = Vec::new();
        let (kind, text) = match entry {
            TimelineEntry::Event(event) => {
                workloads = at_most(WORKLOADS_NAMED, event.workloads.iter().cloned());
                in_words(&event)
            }
            TimelineEntry::Target { from, to, .. } => {
                (TimelineKind::Target, format!("Target changed from {from} to {to}"))
            }
            TimelineEntry::Gap { since, is_of_nodes, .. } => {
                let what = if is_of_nodes { "Nodes" } else { "Pools" };
                (TimelineKind::Gap, format!("{what} were not seen for {}", span(at - since)))
            }
            TimelineEntry::Start { is_cut: true, .. } => {
                (TimelineKind::Start, "Earlier entries were dropped".into())
            }
            TimelineEntry::Start { is_cut: false, .. } => {
                (TimelineKind::Start, "Pooldeck began watching this pool".into())
            }
        };
        Self { at, kind, text, workloads }
    }

    pub fn is_recent_loss(&self, now: Seconds) -> bool {
        self.kind == TimelineKind::Lost && now - self.at < Timeline::RECENT
    }
}

fn in_words(Event { kind, node, reasons, unseen, .. }: &Event) -> (TimelineKind, String) {
    let cordon = reason::of_cordon(reasons).join(",");
    let fault = reason::in_words(reasons);
    let (kind, what) = match kind {
        EventKind::Joined => (TimelineKind::Joined, "joined".into()),
        EventKind::ScaledDown => (TimelineKind::Left, "left in a scale-down".into()),
        EventKind::Removed | EventKind::Left if cordon.is_empty() => {
            (TimelineKind::Left, "left".into())
        }
        EventKind::Removed | EventKind::Left => {
            (TimelineKind::Left, format!("left. It was cordoned for {cordon}"))
        }
        EventKind::Lost if reason::has_vanished(reasons) => {
            (TimelineKind::Lost, "left without a reason".into())
        }
        EventKind::Lost if cordon.is_empty() => (TimelineKind::Lost, format!("left after {fault}")),
        EventKind::Lost => (TimelineKind::Lost, format!("left after {fault} ({cordon})")),
        // A timeline has the other kinds only where they came with a cordon.
        _ if !cordon.is_empty() => (TimelineKind::Cordoned, format!("was cordoned for {cordon}")),
        _ if reasons.iter().any(|each| each == reason::PREEMPTED) => {
            (TimelineKind::Cordoned, "was taken back as spot".into())
        }
        _ => (TimelineKind::Cordoned, "was cordoned without a reason".into()),
    };
    let is_undated = *unseen && kind == TimelineKind::Lost;
    let when = if is_undated { ", at some time before, while nobody watched" } else { "" };
    (kind, format!("{node} {what}{when}"))
}
