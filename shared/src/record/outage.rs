//! A Node's time out of service.

use super::{Blame, Event, EventKind, Reader, reason, shown_pool, shown_reasons, shown_runs};
use crate::{record::ledger::HIDDEN_ROW, time::Seconds};

#[apply(wire!)]
#[derive(Copy)]
pub enum Ending {
    Returned,
    Replaced,
    /// The pool has all the Nodes that it wants without it.
    NotNeeded,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Outage {
    pub id: String,
    pub at: Seconds,
    pub node: String,
    pub pool: String,
    pub rack: Option<String>,
    pub gpus: i64,
    /// The first is the one that it began with.
    pub reasons: Vec<String>,
    pub workloads: Vec<String>,
    /// The incident's id, if a run was on it.
    pub incident: Option<String>,
    /// When it left the cluster.
    pub left: Option<Seconds>,
    /// When the pool stopped missing it.
    pub ended: Option<Seconds>,
    pub ending: Option<Ending>,
    /// It began while nobody was recording, and `at` is when it was noticed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unseen: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<Acknowledged>,
}

#[apply(wire!)]
pub struct Acknowledged {
    pub at: Seconds,
    pub user: String,
}

impl Outage {
    pub fn blame(&self) -> Blame {
        Blame::of(&self.reasons)
    }

    /// `None` unless its Node has left the cluster.
    pub fn into_loss(self) -> Option<Event> {
        let loss = Event::new(self.id, self.left?, EventKind::Lost, &self.pool, &self.node);
        let unseen = self.unseen && loss.at == self.at;
        Some(Event { reasons: self.reasons, workloads: self.workloads, unseen, ..loss })
    }

    /// When its Node came back into service.
    pub fn return_time(&self) -> Option<Seconds> {
        self.ended.filter(|_| self.ending == Some(Ending::Returned))
    }

    /// "After a GPU fault".
    pub fn cause(&self) -> String {
        match reason::has_vanished(&self.reasons) {
            true => "It vanished without a reason".into(),
            false => format!("After {}", reason::in_words(&self.reasons)),
        }
    }

    /// Where it stands now.
    pub fn sequel(&self) -> &'static str {
        match (self.ending, self.left) {
            (Some(Ending::Returned), _) => "Back in service",
            (Some(Ending::Replaced), _) => "Replaced",
            (Some(Ending::NotNeeded), _) => "Gone",
            (None, Some(_)) => "Gone, and not yet replaced",
            (None, None) => "Still out of service",
        }
    }

    pub fn seen_by(self, reader: &impl Reader) -> Self {
        Self {
            node: if reader.sees_nodes() { self.node } else { HIDDEN_ROW.into() },
            rack: self.rack.filter(|_| reader.sees_nodes()),
            pool: shown_pool(self.pool, reader),
            reasons: shown_reasons(self.reasons, reader),
            workloads: shown_runs(self.workloads, reader),
            ..self
        }
    }
}
