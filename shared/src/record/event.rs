//! One event of the flight recorder.

use super::{Reader, listed, reason, shown_pool, shown_reasons, shown_runs, without_free_text};
use crate::time::Seconds;

#[apply(wire!)]
#[derive(Copy)]
pub enum EventKind {
    Joined,
    Cordoned,
    Rebooting,
    Failed,
    BackInService,
    /// It left as planned.
    Removed,
    ScaledDown,
    /// It left while nobody was recording, perhaps in a scale-down.
    Left,
    Lost,
    FindingOpened,
    FindingClosed,
}

impl EventKind {
    pub fn is_departure(self) -> bool {
        matches!(self, Self::Removed | Self::ScaledDown | Self::Left | Self::Lost)
    }
}

#[apply(wire!)]
pub struct Event {
    /// Sorts by time.
    pub id: String,
    pub at: Seconds,
    pub kind: EventKind,
    pub pool: String,
    /// Empty for a finding.
    pub node: String,
    /// For a finding, its code.
    pub reasons: Vec<String>,
    /// The runs that were on the Node, or had only just left it.
    pub workloads: Vec<String>,
    /// A finding's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// It happened while nobody was recording, and `at` is when it was noticed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unseen: bool,
}

impl Event {
    pub fn new(id: String, at: Seconds, kind: EventKind, pool: &str, node: &str) -> Self {
        Self {
            id,
            at,
            kind,
            pool: pool.into(),
            node: node.into(),
            reasons: Vec::new(),
            workloads: Vec::new(),
            title: None,
            unseen: false,
        }
    }

    pub fn sentence(&self) -> String {
        let node = &self.node;
        let why = reason::in_words(&self.reasons);
        let finding = self.title.as_ref().or(self.reasons.first()).cloned().unwrap_or_default();
        let what = match self.kind {
            EventKind::Joined => format!("{node} joined"),
            EventKind::Cordoned => format!("{node} was cordoned"),
            EventKind::Rebooting => format!("{node} began to reboot"),
            EventKind::Failed => format!("{node} went out of service after {why}"),
            EventKind::BackInService => format!("{node} came back into service"),
            EventKind::Removed => format!("{node} was removed by CKS"),
            EventKind::ScaledDown => format!("{node} left in a scale-down"),
            EventKind::Left => format!("{node} left, perhaps in a scale-down"),
            EventKind::Lost if reason::has_vanished(&self.reasons) => {
                format!("{node} vanished without a reason")
            }
            EventKind::Lost => format!("{node} was lost after {why}"),
            EventKind::FindingOpened => format!("Began: {finding}"),
            EventKind::FindingClosed => format!("Ended: {finding}"),
        };
        match listed(&self.workloads) {
            runs if runs.is_empty() => what,
            runs => format!("{what}, while running {runs}"),
        }
    }

    pub(super) fn hide_pods(&mut self) {
        self.reasons = without_free_text(&self.reasons);
        self.workloads.clear();
    }

    pub fn seen_by(self, reader: &impl Reader) -> Option<Self> {
        if self.node.is_empty() {
            // A finding was judged from all Nodes and Pods, and its title may name any.
            let title = self.title.filter(|_| reader.sees_pods(None) && reader.sees_nodes());
            return reader.sees_pool_key(&self.pool).then_some(Self { title, ..self });
        }
        reader.sees_nodes().then(|| Self {
            pool: shown_pool(self.pool, reader),
            reasons: shown_reasons(self.reasons, reader),
            workloads: shown_runs(self.workloads, reader),
            ..self
        })
    }
}

#[apply(wire!)]
pub struct Events {
    /// Newest first.
    pub events: Vec<Event>,
    /// The `before` that gives older ones, if there may be any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
