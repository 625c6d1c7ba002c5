//! A plan, and the write that it would make.

use super::withheld;
use crate::{
    changes::{
        Address, ChangeError, Note,
        entry::{CwicIntent, Intent, NodesIntent, PoolIntent, Snapshot, Target},
    },
    cluster::Visibility,
};
use pooldeck_shared::{
    api::{self, CwicAnswer, Edit, NodeActionAnswer, PlanAction},
    manifest::{self, Remark, clean},
    model::Condition,
    review::{
        Impact,
        maintenance::{Evictee, Mark, NodeAction},
    },
    tasks::Evicted,
};
use serde_json::Value;

pub struct Plan {
    pub impact: Impact,
    /// What to type to confirm it.
    pub word: String,
    /// The pools that would refuse it if they were protected.
    pub harmed_pools: Vec<String>,
    /// What stops the write, but not its review.
    pub obstacle: Option<ChangeError>,
    pub write: PlannedWrite,
}

pub enum PlannedWrite {
    Create(ManifestPlan),
    Edit { live: Value, change: ManifestPlan },
    Delete { address: Address, live: Value },
    Nodes(NodesPlan),
    Cwic(CwicIntent),
    Evict(EvictionPlan),
    Mark { mark: Mark, targets: Vec<Target> },
    SetAside { target: Target, aside: bool },
}

/// A plan as it is shown.
#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Review {
    Manifest(Box<api::Plan>),
    Impact(Impact),
    Nodes(NodeActionAnswer),
    Cwic(CwicAnswer),
    Eviction { impact: Impact, is_ready: bool, newcomers: Vec<String>, untried: Evicted },
}

impl Review {
    pub fn into_impact(self) -> Impact {
        match self {
            Self::Manifest(plan) => plan.impact,
            Self::Nodes(answer) => answer.impact,
            Self::Cwic(answer) => answer.impact,
            Self::Impact(impact) | Self::Eviction { impact, .. } => impact,
        }
    }
}

impl Plan {
    pub(super) fn for_pool(name: &str, impact: Impact, write: PlannedWrite) -> Self {
        let harmed_pools = if impact.harms() { vec![name.into()] } else { Vec::new() };
        Self { impact, word: name.into(), harmed_pools, obstacle: None, write }
    }

    /// For a change of Nodes. `targets` are its own, as far as they have come.
    pub fn answer(&self, targets: &[Target]) -> NodeActionAnswer {
        NodeActionAnswer {
            nodes: targets.iter().map(Target::result).collect(),
            impact: self.impact.clone(),
            confirm_word: self.word.clone(),
            kubectl: if let PlannedWrite::Nodes(nodes) = &self.write {
                nodes.kubectl.clone()
            } else {
                String::new()
            },
            warnings: Vec::new(),
        }
    }

    pub fn into_review(self) -> Review {
        match self.write {
            PlannedWrite::Create(change) | PlannedWrite::Edit { change, .. } => {
                Review::Manifest(change.into_review(self.impact).into())
            }
            PlannedWrite::Delete { .. } | PlannedWrite::SetAside { .. } => {
                Review::Impact(self.impact)
            }
            PlannedWrite::Evict(EvictionPlan { ready, newcomers, untried, .. }) => {
                let newcomers = newcomers.iter().map(|it| it.tenant.pod.describe()).collect();
                Review::Eviction {
                    impact: self.impact,
                    is_ready: !ready.is_empty(),
                    newcomers,
                    untried,
                }
            }
            PlannedWrite::Mark { ref targets, .. } => Review::Nodes(self.answer(targets)),
            PlannedWrite::Nodes(ref nodes) => Review::Nodes(self.answer(&nodes.targets)),
            PlannedWrite::Cwic(cwic) => Review::Cwic(cwic.answer(self.impact, None)),
        }
    }
}

/// A create or an edit.
pub struct ManifestPlan {
    pub address: Address,
    /// The object to create, or the merge patch.
    pub body: Value,
    /// `Null` for a new pool.
    pub before: Value,
    pub after: Value,
    /// The text in which the API server's objections are marked.
    pub text: String,
    pub findings: Vec<Remark>,
    /// `before` and `after` are whole, and this decides what is shown of them.
    pub visibility: Visibility,
    /// What the user wrote.
    pub(super) own: Value,
    pub(super) request: Edit,
    pub(super) kubectl: String,
}

impl ManifestPlan {
    pub(super) fn into_review(self, impact: Impact) -> api::Plan {
        let Address { name, namespace } = self.address;
        let mut review = api::Plan::new(name, namespace, self.request, impact);
        let [before, after] =
            withheld::sides(&self.visibility, &self.before, &self.after, &self.own);
        review.result = manifest::write(&after);
        if self.before != self.after {
            review.action = if before.is_null() { PlanAction::Create } else { PlanAction::Update };
            let old = if before.is_null() { "".into() } else { manifest::write(&before) };
            review.diff = manifest::unified_diff(&review.name, &old, &review.result);
        }
        review.findings = self.findings;
        review.kubectl = self.kubectl;
        review
    }
}

pub struct NodesPlan {
    pub action: NodeAction,
    /// For `nodes/status`. It holds the user and the time, so it can be recognised afterwards.
    pub patch: Value,
    /// The condition that the patch leaves on a Node.
    pub stamp: Condition,
    pub targets: Vec<Target>,
    pub kubectl: String,
    pub(super) lacks_message: bool,
}

pub struct EvictionPlan {
    /// The Nodes of the Pods that are ready.
    pub targets: Vec<Target>,
    /// Those that the API server would evict now.
    pub ready: Vec<Evictee>,
    /// Those that have come since the task began to evict.
    pub newcomers: Vec<Evictee>,
    /// How things stand before any is evicted.
    pub untried: Evicted,
}

impl PlannedWrite {
    /// What the journal keeps of it.
    pub fn intent(&self) -> Intent {
        let pool = |address: &Address, live: Option<&Value>, after: Option<&Value>| {
            let seen = live.map(Snapshot::of);
            Intent::Pool(PoolIntent {
                address: address.clone(),
                seen,
                after: after.cloned(),
                made: None,
            })
        };
        match self {
            Self::Create(change) => pool(&change.address, None, Some(&change.after)),
            Self::Edit { live, change } => pool(&change.address, Some(live), Some(&change.after)),
            Self::Delete { address, live } => pool(address, Some(live), None),
            Self::Nodes(plan) => Intent::Nodes(NodesIntent {
                action: plan.action,
                stamp: plan.stamp.clone(),
                targets: plan.targets.clone(),
            }),
            Self::Cwic(intent) => Intent::Cwic(intent.clone()),
            Self::Evict(EvictionPlan { targets, .. }) | Self::Mark { targets, .. } => {
                Intent::Chore { targets: targets.clone() }
            }
            Self::SetAside { target, .. } => Intent::Chore { targets: vec![target.clone()] },
        }
    }

    /// Notes what it would really change.
    pub fn describe_in(&self, note: &mut Note) {
        match self {
            Self::Create(change) | Self::Edit { change, .. } => {
                note.describe_manifests(&change.before, &change.after);
            }
            Self::Delete { live, .. } => note.describe_manifests(&clean(live), &Value::Null),
            Self::Evict(plan) => {
                note.difference = plan.ready.iter().map(|it| it.tenant.pod.describe()).collect();
            }
            Self::Nodes(_) | Self::Cwic(_) | Self::Mark { .. } | Self::SetAside { .. } => {}
        }
    }
}
