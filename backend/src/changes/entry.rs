//! What the journal knows of one write: enough to tell afterwards, from the cluster alone, whether
//! it landed. This is a stored format: a field keeps its name in JSON, and
//! a new one needs a default.

use super::{
    Address, ChangeError, Outcome,
    audit::{Note, clip},
    operation::takes_out,
};
use crate::database::{HistoryRow, stored};
use pooldeck_shared::{
    api::{Change, CwicAnswer, NodeResult, Obstacle},
    manifest::{self, clean},
    model::{Condition, Cwic, Pool},
    record::SummaryKind,
    review::{Impact, maintenance::NodeAction},
    text::{at_most, group_by},
    time::Seconds,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How long after it was sent a write can still land. An API server gives up on a request after
/// one minute, and a gateway may have held it first.
pub const LATEST_LANDING: Seconds = 120;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Sorts by time.
    pub id: String,
    pub at: Seconds,
    /// Its last request left no later than this.
    pub sent_at: Seconds,
    pub revision: i64,
    /// The cluster was seen to show no trace of it while it could still land.
    pub was_looked_for: bool,
    pub note: Note,
    pub intent: Intent,
    /// `None` while it is open.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Intent {
    Pool(PoolIntent),
    Nodes(NodesIntent),
    Cwic(CwicIntent),
    /// An eviction, a label or a taint. It leaves no stamp, so if its answer is lost it stays unknown.
    Chore {
        targets: Vec<Target>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PoolIntent {
    pub address: Address,
    /// The pool that the write was planned against; `None` for a create.
    pub seen: Option<Snapshot>,
    /// `None` for a delete.
    pub after: Option<Value>,
    /// The uid of the pool that a create made, once that is known.
    pub made: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub uid: String,
    pub version: String,
    pub generation: i64,
    pub deleting: bool,
    pub manifest: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NodesIntent {
    #[serde(with = "stored")]
    pub action: NodeAction,
    /// The condition that the write leaves on each Node.
    #[serde(with = "stored")]
    pub stamp: Condition,
    pub targets: Vec<Target>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub name: String,
    pub pool: Option<Address>,
    pub pool_uid: Option<String>,
    /// The Node's condition of the stamp's type, before the write.
    #[serde(default, with = "stored")]
    pub before: Option<Condition>,
    pub state: NodeState,
    /// Why it was not done, or not all of it.
    pub why: Option<String>,
    pub in_history: bool,
    /// It takes a person to get past `why`.
    #[serde(skip)]
    pub is_barred: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum NodeState {
    #[default]
    Unsent,
    /// It may have been sent, and no answer is known.
    Sent,
    /// It was looked for after that and not found, and may still land.
    Untraced,
    Done,
    /// An earlier try of the same request did it.
    DoneBefore,
    /// An earlier try of the same request may have done it.
    PerhapsBefore,
    /// Pooldeck's own rules passed it over.
    LeftAlone,
    Refused,
    Failed,
    /// Nobody will ever know.
    Untellable,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CwicIntent {
    pub address: Address,
    pub uid: String,
    #[serde(with = "stored")]
    pub command: Cwic,
    /// The cluster has been seen to show its effect.
    pub visible: bool,
}

impl Snapshot {
    pub fn of(live: &Value) -> Self {
        let Pool { uid, generation, deleting, .. } = Pool::of(live);
        let version = live["metadata"]["resourceVersion"].as_str().unwrap_or_default().into();
        Self { uid, version, generation, deleting, manifest: clean(live) }
    }
}

impl Intent {
    pub fn pool_uid(&self) -> Option<String> {
        match self {
            Self::Pool(PoolIntent { seen: Some(seen), .. }) => Some(seen.uid.clone()),
            Self::Pool(intent) => intent.made.clone(),
            Self::Cwic(intent) => Some(intent.uid.clone()),
            Self::Nodes(_) | Self::Chore { .. } => None,
        }
    }

    pub fn targets(&mut self) -> &mut [Target] {
        match self {
            Self::Nodes(NodesIntent { targets, .. }) | Self::Chore { targets } => targets,
            Self::Pool(_) | Self::Cwic(_) => &mut [],
        }
    }

    /// Only a create does not know its pool's uid beforehand.
    pub fn landed_on(&mut self, uid: &str) {
        if let Self::Pool(intent @ PoolIntent { seen: None, .. }) = self {
            intent.made = Some(uid.into());
        }
    }
}

impl Target {
    pub fn end(&mut self, state: NodeState, why: impl ToString) {
        self.state = state;
        self.why = Some(why.to_string());
    }

    pub fn fail(&mut self, error: &ChangeError) {
        let state = match error.outcome() {
            Outcome::Unknown => NodeState::Sent,
            Outcome::Refused => NodeState::Refused,
            _ => NodeState::Failed,
        };
        self.is_barred = !error.may_pass();
        self.end(state, error);
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, NodeState::Unsent | NodeState::Sent | NodeState::Untraced)
    }

    fn is_in_doubt(&self) -> bool {
        matches!(self.state, NodeState::Sent | NodeState::Untraced | NodeState::Untellable)
    }

    pub fn result(&self) -> NodeResult {
        let is_unwritten =
            matches!(self.state, NodeState::LeftAlone | NodeState::Refused | NodeState::Failed);
        NodeResult {
            name: self.name.clone(),
            refusal: self.why.clone(),
            unknown: self.is_in_doubt() || self.state == NodeState::PerhapsBefore,
            obstacle: is_unwritten.then_some(if self.is_barred {
                Obstacle::Lasting
            } else {
                Obstacle::Passing
            }),
        }
    }
}

impl NodesIntent {
    pub fn is_open(&self) -> bool {
        self.targets.iter().any(Target::is_open)
    }

    pub fn outcome(&self) -> Outcome {
        let any = |state| self.targets.iter().any(|target| target.state == state);
        if self.targets.iter().any(Target::is_in_doubt) {
            Outcome::Unknown
        } else if any(NodeState::Done) {
            Outcome::Done
        } else if any(NodeState::Refused) {
            Outcome::Refused
        } else if any(NodeState::Failed) {
            Outcome::Failed
        } else {
            Outcome::Unchanged
        }
    }

    /// For the audit line.
    pub fn results(&self) -> Vec<String> {
        let line = |target: &Target| {
            let plain = match target.state {
                NodeState::Done => "done",
                NodeState::DoneBefore => "done by an earlier try",
                _ => "unknown",
            };
            format!("{}: {}", target.name, target.why.as_deref().unwrap_or(plain))
        };
        self.targets.iter().map(line).collect()
    }
}

impl CwicIntent {
    pub fn command_line(&self) -> String {
        self.command.command_line(&self.address.name)
    }

    pub fn answer(&self, impact: Impact, output: Option<String>) -> CwicAnswer {
        CwicAnswer { command: self.command_line(), impact, output, warnings: Vec::new() }
    }
}

impl Entry {
    /// Whether it is an action on Nodes that has left this one in any of these states.
    pub fn has_left(&self, node: &str, states: &[NodeState]) -> bool {
        let Intent::Nodes(intent) = &self.intent else { return false };
        intent.targets.iter().any(|target| target.name == node && states.contains(&target.state))
    }

    /// Empty unless it writes a pool's manifest.
    pub fn pool_key(&self) -> String {
        if let Intent::Pool(intent) = &self.intent { intent.address.key() } else { String::new() }
    }

    pub fn can_still_land(&self, now: Seconds) -> bool {
        now <= self.sent_at + LATEST_LANDING
    }

    /// Until when the Nodes that it takes out must be counted from here, and not from the cluster.
    pub fn claims_until(&self) -> Seconds {
        let claims = match &self.intent {
            Intent::Nodes(intent) => self.outcome.is_none() && takes_out(intent.action),
            // How soon the cluster shows what `cwic` has asked for is not documented.
            Intent::Cwic(CwicIntent { command: Cwic::Reconfigure { .. }, visible, .. }) => {
                !visible && self.outcome != Some(Outcome::Failed)
            }
            Intent::Cwic(_) | Intent::Pool(_) | Intent::Chore { .. } => false,
        };
        if claims { self.sent_at + LATEST_LANDING } else { 0 }
    }

    /// Takes over what someone else has stored of this entry, where that is known to be true.
    pub fn build_on(&mut self, stored: &Self) {
        self.revision = self.revision.max(stored.revision);
        let (Intent::Nodes(own), Intent::Nodes(theirs)) = (&mut self.intent, &stored.intent) else {
            self.outcome = self.outcome.or(stored.outcome);
            return;
        };
        for (own, theirs) in own.targets.iter_mut().zip(&theirs.targets) {
            if theirs.state == NodeState::Done && theirs.in_history {
                *own = theirs.clone();
            }
        }
        if !own.is_open() {
            self.outcome = Some(own.outcome());
        }
    }

    /// The rows for what has become known since the last call.
    pub fn take_history(&mut self) -> Vec<HistoryRow> {
        let (address, before, after) = match &self.intent {
            Intent::Nodes(_) | Intent::Chore { .. } => return self.take_history_of_nodes(),
            Intent::Cwic(intent) => (&intent.address, None, None),
            Intent::Pool(PoolIntent { address, seen, after, .. }) => {
                (address, seen.as_ref().map(|seen| &seen.manifest), after.as_ref())
            }
        };
        let Some(outcome @ (Outcome::Done | Outcome::Unknown)) = self.outcome else {
            return Vec::new();
        };
        let mut change = self.change(address, self.note.difference.clone());
        change.uid = self.intent.pool_uid();
        change.before = before.map(manifest::write);
        change.after = after.map(manifest::write);
        change.unknown = outcome == Outcome::Unknown;
        vec![HistoryRow { id: self.id.clone(), change }]
    }

    fn take_history_of_nodes(&mut self) -> Vec<HistoryRow> {
        let mut news = Vec::new();
        for (index, target) in self.intent.targets().iter_mut().enumerate() {
            let unknown = target.state == NodeState::Untellable;
            if let Some(pool) = &target.pool
                && (unknown || target.state == NodeState::Done)
                && !std::mem::replace(&mut target.in_history, true)
            {
                news.push((
                    (pool.clone(), target.pool_uid.clone(), unknown),
                    index,
                    target.name.clone(),
                ));
            }
        }
        let mut rows = Vec::new();
        for ((pool, uid, unknown), nodes) in group_by(news, |(group, ..)| group.clone()) {
            // No Node is in two rows of a kind, so the first one's index tells the rows apart.
            let id = format!("{}-{:03}{}", self.id, nodes[0].1, if unknown { "u" } else { "" });
            let mut change = self.change(&pool, nodes.into_iter().map(|(.., name)| name).collect());
            change.uid = uid;
            change.unknown = unknown;
            rows.push(HistoryRow { id, change });
        }
        rows
    }

    fn change(&self, address: &Address, summary: Vec<String>) -> Change {
        let user = self.note.user.clone().unwrap_or_default();
        let action = self.note.action.map_or("", |action| action.name());
        let summary_kind = match &self.intent {
            Intent::Pool(_) => SummaryKind::Text,
            Intent::Nodes(_) | Intent::Chore { .. } => SummaryKind::NodeNames,
            Intent::Cwic(intent) if intent.command.is_about_nodes() => SummaryKind::NodeCommand,
            Intent::Cwic(_) => SummaryKind::PoolCommand,
        };
        Change {
            summary_kind,
            namespace: address.namespace.clone(),
            reason: self.note.reason.as_deref().map(clip),
            summary: at_most(Change::LINES_IN_A_SUMMARY, summary),
            ..Change::new(self.at, user, action, address.name.clone())
        }
    }
}
