//! What has hit a run, and waits for a person to acknowledge it.

use super::{
    Acknowledged, Blame, Change, HarmfulChange, Outage, Reader, listed, reason, shown_runs,
    writer::SOMEONE,
};
use crate::{
    model::HIDDEN_WORKLOAD,
    record::ledger::HIDDEN_ROW,
    text::{count, group_by},
    time::Seconds,
    withheld::WITHHELD,
};
use std::{cmp::Reverse, collections::BTreeSet};

/// One Node or one rack that failed under a run, or a change from outside Pooldeck that ended work
/// or deleted a protected pool.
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
    /// How far it had come, for acknowledging no more than was shown.
    pub latest: String,
    /// The change, if it is one. It then has no Nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<Change>>,
}

impl Incident {
    /// Newest first. Those in pools that the reader may not list become one.
    pub fn all(
        outages: Vec<Outage>,
        changes: Vec<HarmfulChange>,
        reader: &impl Reader,
    ) -> Vec<Self> {
        let shown = outages.into_iter().map(|outage| outage.seen_by(reader));
        let id = |outage: &Outage| match outage.pool.as_str() {
            HIDDEN_ROW => Some(HIDDEN_ROW.to_owned()),
            _ => outage.incident.clone(),
        };
        let groups = group_by(shown, id).into_iter();
        let mut all: Vec<Self> = groups.filter_map(|(id, group)| Self::of(id?, &group)).collect();
        all.extend(changes.into_iter().filter_map(|change| Self::of_change(change, reader)));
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
            change: None,
            id,
            nodes,
            reasons,
        })
    }

    fn of_change(harmful: HarmfulChange, reader: &impl Reader) -> Option<Self> {
        let HarmfulChange { harm, change, acknowledged } = harmful;
        Some(Self {
            change: Some(change.seen_by(reader)?.into()),
            latest: harm.extent().to_string(),
            id: harm.id,
            at: harm.at,
            pool: harm.pool,
            nodes: Vec::new(),
            node_count: 0,
            workloads: shown_runs(harm.ended.into_iter().collect(), reader),
            rack: None,
            reasons: Vec::new(),
            blame: Blame::Change,
            unseen: harm.unseen,
            acknowledged,
        })
    }

    pub fn is_hidden(&self) -> bool {
        self.id == HIDDEN_ROW
    }

    /// Those that have a page.
    pub fn runs(&self) -> impl Iterator<Item = &String> {
        self.workloads.iter().filter(|run| *run != HIDDEN_WORKLOAD)
    }

    /// How many Nodes or runs it has hit, whichever are more.
    pub fn reach(&self) -> usize {
        self.node_count.max(self.workloads.len())
    }

    pub fn nodes_in_words(&self) -> String {
        match (&self.nodes[..], &self.rack) {
            ([only], _) => format!("Node {only}"),
            ([_, ..], Some(rack)) => format!("{} in rack {rack}", count(self.node_count, "Node")),
            _ => count(self.node_count, "Node"),
        }
    }

    pub fn title(&self) -> String {
        if let Some(change) = &self.change {
            let (pool, runs) = (&change.pool, listed(&self.workloads));
            return match (change.after.is_none(), runs.is_empty()) {
                (true, true) => format!("The protected pool {pool} was deleted"),
                (true, false) => format!("Deleting {pool} ended {runs}"),
                (false, _) => format!("A change of {pool} ended {runs}"),
            };
        }
        let nodes = self.nodes_in_words();
        if self.is_hidden() {
            return format!("{nodes} failed in pools that you may not list");
        }
        format!("{} lost {nodes}", listed(&self.workloads))
    }

    pub fn detail(&self) -> String {
        if let Some(change) = &self.change {
            let doubt = " Nobody was recording, so the time is not exact, and a run may have ended by itself.";
            return maker_of(change) + if self.unseen { doubt } else { "" };
        }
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

fn maker_of(change: &Change) -> String {
    let user = &change.user;
    if change.tool.is_some() || !change.proposals.is_empty() {
        let tool = change.known_tool().map(|tool| format!(", with {tool}")).unwrap_or_default();
        let reason = change
            .reason
            .as_ref()
            .map(|it| format!(" {}.", it.trim_end_matches('.')))
            .unwrap_or_default();
        return format!("{user} did it outside Pooldeck{tool}.{reason}");
    }
    let is_told = ![SOMEONE, WITHHELD].contains(&user.as_str());
    let tool = if is_told { format!(", with {user}") } else { String::new() };
    format!("It was done outside Pooldeck{tool}. No guard has said by whom.")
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
    /// The incident's `latest`, as it was shown. Nodes that failed or runs that ended since
    /// then keep it open.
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
