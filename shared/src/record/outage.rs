//! A Node's time out of service, and the incident that it is if a run was on it.

use super::{
    Blame, Event, EventKind, Reader, listed, reason, shown_pool, shown_reasons, shown_runs,
};
use crate::{
    model::HIDDEN_WORKLOAD,
    record::ledger::HIDDEN_ROW,
    text::{count, group_by},
    time::Seconds,
};
use std::{cmp::Reverse, collections::BTreeSet};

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

/// One Node, or one rack, that failed under a run.
#[apply(wire!)]
pub struct Incident {
    pub id: String,
    pub at: Seconds,
    pub pool: String,
    /// Empty for someone who may not list Nodes.
    pub nodes: Vec<String>,
    pub node_count: usize,
    pub workloads: Vec<String>,
    pub rack: Option<String>,
    pub reasons: Vec<String>,
    pub blame: Blame,
    /// It began while nobody was recording, and `at` is when it was noticed.
    pub unseen: bool,
    /// Absent until each of its Nodes has been.
    pub acknowledged: Option<Acknowledged>,
    /// The id of its latest outage, for acknowledging no more than was shown.
    pub latest: String,
}

impl Incident {
    /// Newest first. Those in pools that the reader may not list become one.
    pub fn all(outages: Vec<Outage>, reader: &impl Reader) -> Vec<Self> {
        let shown = outages.into_iter().map(|outage| outage.seen_by(reader));
        let id = |outage: &Outage| match outage.pool.as_str() {
            HIDDEN_ROW => Some(HIDDEN_ROW.to_owned()),
            _ => outage.incident.clone(),
        };
        let groups = group_by(shown, id).into_iter();
        let mut all: Vec<Self> = groups.filter_map(|(id, group)| Self::of(id?, &group)).collect();
        all.sort_by_key(|incident| Reverse((incident.at, incident.id.clone())));
        all
    }

    /// Those that the attention list has room for. `open` is newest first, and so are they. Each
    /// pool's latest comes first, so that a storm in one hides nothing of another.
    pub fn listed(open: &[Self]) -> Vec<Self> {
        const MOST: usize = 30;
        let mut pools = BTreeSet::new();
        let (latest, others): (Vec<_>, Vec<_>) =
            (0..open.len()).partition(|place| pools.insert(&open[*place].pool));
        let mut places = Vec::from_iter(latest.into_iter().chain(others).take(MOST));
        places.sort();
        places.into_iter().map(|place| open[place].clone()).collect()
    }

    fn of(id: String, outages: &[Outage]) -> Option<Self> {
        let first = outages.iter().min_by_key(|outage| &outage.id)?;
        let last = outages.iter().max_by_key(|outage| &outage.id)?;
        let is_hidden = id == HIDDEN_ROW;
        let is_open = outages.iter().any(|outage| outage.acknowledged.is_none());
        let mut reasons: Vec<String> = first.reasons.clone();
        for reason in outages.iter().flat_map(|outage| &outage.reasons) {
            if !reasons.contains(reason) {
                reasons.push(reason.clone());
            }
        }
        let nodes: BTreeSet<&String> = outages.iter().map(|outage| &outage.node).collect();
        let nodes = nodes.into_iter().filter(|node| *node != HIDDEN_ROW && !is_hidden);
        let nodes: Vec<String> = nodes.cloned().collect();
        let runs: BTreeSet<&String> = outages.iter().flat_map(|each| &each.workloads).collect();
        Some(Self {
            at: if is_hidden { last.at } else { first.at },
            pool: first.pool.clone(),
            node_count: if nodes.is_empty() { outages.len() } else { nodes.len() },
            workloads: runs.into_iter().cloned().collect(),
            rack: first.rack.clone().filter(|_| !is_hidden),
            blame: Blame::of(&reasons),
            unseen: first.unseen,
            acknowledged: last.acknowledged.clone().filter(|_| !is_open),
            latest: last.id.clone(),
            id,
            nodes,
            reasons,
        })
    }

    pub fn is_hidden(&self) -> bool {
        self.id == HIDDEN_ROW
    }

    /// Those that have a page.
    pub fn runs(&self) -> impl Iterator<Item = &String> {
        self.workloads.iter().filter(|run| *run != HIDDEN_WORKLOAD)
    }

    pub fn nodes_in_words(&self) -> String {
        match (&self.nodes[..], &self.rack) {
            ([only], _) => format!("Node {only}"),
            ([_, ..], Some(rack)) => format!("{} in rack {rack}", count(self.node_count, "Node")),
            _ => count(self.node_count, "Node"),
        }
    }

    pub fn title(&self) -> String {
        let nodes = self.nodes_in_words();
        if self.is_hidden() {
            return format!("{nodes} failed in pools that you may not list");
        }
        format!("{} lost {nodes}", listed(&self.workloads))
    }

    pub fn detail(&self) -> String {
        let subject = if self.node_count == 1 { "It" } else { "The first" };
        let why = match reason::has_vanished(&self.reasons) {
            true => format!("{subject} vanished without a reason."),
            false => format!("{subject} failed after {}.", reason::in_words(&self.reasons)),
        };
        let when =
            if self.unseen { " Nobody was recording, so the time is not exact." } else { "" };
        why + when
    }
}

#[apply(wire!)]
pub struct Incidents {
    /// Newest first.
    pub incidents: Vec<Incident>,
    /// The `before` that gives older ones, if there may be any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Acknowledgement {
    /// The incident's `latest`, as it was shown. Nodes that failed since then keep it open.
    #[serde(default)]
    pub latest: Option<String>,
    /// Only check, and say what would happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Acknowledgement {
    pub fn of(incident: &Incident) -> Self {
        Self { latest: Some(incident.latest.clone()), dry_run: false }
    }
}
