//! The flight recorder's rules: what is worth remembering, what is an incident, and what the past
//! says about a run or a fleet.

mod attempts;
mod change;
mod event;
mod harm;
mod incident;
pub mod ledger;
mod outage;
mod own_write;
mod pool_state;
pub(crate) mod reason;
mod reliability;
mod run;
mod spec_change;
mod standing;
mod timeline;
mod tracker;
pub(crate) mod writer;

pub use attempts::*;
pub use change::{Change, ProposalLink, SummaryKind};
pub use event::{Event, EventKind, Events};
pub use harm::{Exposure, Harm, HarmfulChange};
pub use incident::{Acknowledgement, Incident, Incidents};
pub use outage::{Acknowledged, Ending, Outage};
pub use own_write::OwnWrite;
pub use pool_state::PoolState;
pub use reason::Blame;
pub use reliability::{FailureRate, Fleet, Reliability, RepeatFailure};
pub use run::{Found, FoundNode, Risk, RunRecord, RunStory, Weighed};
pub use spec_change::{SpecChange, fingerprint};
pub use standing::Standing;
pub use timeline::{Timeline, TimelineEntry, Timelines};
pub use tracker::{Batch, Diff, Memory, NodeDiff, PodDiff, PoolDiff, Sighting, Snapshot, Tracker};

use crate::{
    model::{HIDDEN_WORKLOAD, namespace_of},
    record::ledger::HIDDEN_ROW,
};

/// What someone may list. The record holds everything, and is cut down for each reader.
pub trait Reader {
    fn sees_pool(&self, namespace: Option<&str>, name: &str) -> bool;
    /// `None` asks about every namespace.
    fn sees_pods(&self, namespace: Option<&str>) -> bool;
    fn sees_nodes(&self) -> bool;

    /// Nodes of no pool have an empty key, or one in brackets.
    fn sees_pool_key(&self, key: &str) -> bool {
        match key.split_once('/') {
            Some((name, namespace)) => self.sees_pool(Some(namespace), name),
            None => self.sees_pool(None, key),
        }
    }

    fn sees_run(&self, run: &str) -> bool {
        self.sees_pods(namespace_of(run))
    }
}

fn shown_pool(key: String, reader: &impl Reader) -> String {
    if reader.sees_pool_key(&key) { key } else { HIDDEN_ROW.into() }
}

/// All that are hidden become one.
fn shown_runs(runs: Vec<String>, reader: &impl Reader) -> Vec<String> {
    let (mut shown, hidden): (Vec<_>, Vec<_>) = runs.into_iter().partition(|r| reader.sees_run(r));
    if !hidden.is_empty() {
        shown.push(HIDDEN_WORKLOAD.into());
    }
    shown
}

fn shown_reasons(reasons: Vec<String>, reader: &impl Reader) -> Vec<String> {
    if reader.sees_pods(None) { reasons } else { without_free_text(&reasons) }
}

fn without_free_text(reasons: &[String]) -> Vec<String> {
    let mut shown: Vec<String> =
        reasons.iter().map(|reason| crate::withheld::code(reason).into()).collect();
    shown.dedup();
    shown
}

/// A few names for a sentence: "a, b and 3 more".
fn listed(names: &[String]) -> String {
    match names {
        [] => String::new(),
        [only] => only.clone(),
        [first, second] => format!("{first} and {second}"),
        [first, second, rest @ ..] => format!("{first}, {second} and {} more", rest.len()),
    }
}
