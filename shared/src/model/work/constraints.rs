//! What a Pod asks of its place, beside CPUs, memory and GPUs.

use super::requirement::{PodTerm, Terms};
use crate::{
    model::{hold::HOLD_KEY, node::Taint},
    text::Text,
};

#[apply(stored!)]
#[derive(Default)]
#[serde(default)]
pub struct Constraints {
    /// Such as `rdma/ib`, by name.
    pub other_resources: Vec<(Text, i64)>,
    pub nodes: Terms,
    pub tolerations: Vec<Toleration>,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    pub shape: Shape,
    pub priority: i32,
    pub never_preempts: bool,
    /// How many Pods its run says that it has, or 0.
    pub run_size: i64,
    /// Something else that it asks for, and that `fit` does not model.
    pub doubt: Option<Doubt>,
}

impl Constraints {
    /// Whether the scheduler lets it past.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        taint.effect == "PreferNoSchedule" || self.toleration_of(taint).is_some()
    }

    pub fn tolerates_cordon(&self) -> bool {
        self.tolerates_key("node.kubernetes.io/unschedulable", "")
    }

    pub fn tolerates_hold(&self) -> bool {
        self.tolerates_key(HOLD_KEY, "true")
    }

    fn tolerates_key(&self, key: &str, value: &str) -> bool {
        self.tolerates(&Taint { key: key.into(), value: value.into(), effect: "NoSchedule".into() })
    }

    pub(super) fn toleration_of(&self, taint: &Taint) -> Option<&Toleration> {
        self.tolerations.iter().find(|toleration| {
            (toleration.key.is_empty() || toleration.key == taint.key)
                && (toleration.effect.is_empty() || toleration.effect == taint.effect)
                && toleration.value.as_ref().is_none_or(|value| *value == taint.value)
        })
    }

    /// Whether this label of a Node has a say in its place.
    pub fn minds_label(&self, key: &str) -> bool {
        let Shape { within, slices, .. } = &self.shape;
        self.nodes.mention(key)
            || within.iter().chain(slices.iter().map(|(_, it)| it)).any(|it| **it == *key)
            || self.affinity.iter().chain(&self.anti_affinity).any(|term| term.key == key)
    }

    /// Whether it minds where other Pods are, its own run's too.
    pub fn minds_neighbours(&self) -> bool {
        !(self.affinity.is_empty() && self.anti_affinity.is_empty() && self.shape.is_free())
    }
}

#[apply(stored!)]
#[derive(Default)]
pub struct Toleration {
    pub key: Text,
    /// `None` is the operator `Exists`.
    pub value: Option<Text>,
    pub effect: Text,
    /// It has `tolerationSeconds`, so it only delays an eviction.
    pub temporary: bool,
}

/// How a run's Pods have to stand together.
#[apply(stored!)]
#[derive(Default)]
#[serde(default)]
pub struct Shape {
    /// A label of which all their Nodes have the same value.
    pub within: Option<Text>,
    /// Groups that have the same name here share that value.
    pub set: Text,
    /// They come in slices of so many, each on Nodes that have one value of this label.
    pub slices: Option<(i64, Text)>,
    /// The Pods do not ask for it. It is how they ran.
    pub is_assumed: bool,
}

impl Shape {
    pub fn is_free(&self) -> bool {
        self.within.is_none() && self.slices.is_none()
    }
}

/// Why `fit` cannot say yes. `docs/fit.md` lists the same.
#[apply(stored!)]
#[derive(Copy)]
pub enum Doubt {
    Volume,
    Claim,
    GpuShare,
    HostPort,
    Spread,
    RuntimeClass,
    Affinity,
    Exclusive,
    Slices,
    Slurm,
    Cordon,
    TooManyWays,
}

impl Doubt {
    /// To follow "but".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Volume => "its Pods claim a volume, which may be tied to some Nodes",
            Self::Claim => "its Pods claim devices through DRA, which Pooldeck cannot count",
            Self::GpuShare => "its Pods ask for a part of a GPU, which Pooldeck cannot count",
            Self::HostPort => "its Pods need host ports, which may be taken",
            Self::Spread => "its Pods have a spread constraint, which Pooldeck does not model",
            Self::RuntimeClass => "its runtime class may add a selector or an overhead",
            Self::Affinity => "a Pod affinity applies that Pooldeck does not model",
            Self::Exclusive => "it wants a domain to itself, which Pooldeck does not model",
            Self::Slices => {
                "its slices are nested, uneven or of no stated size, which Pooldeck does not model"
            }
            Self::Slurm => "Slurm places its jobs by rules that Pooldeck cannot read",
            Self::Cordon => "only with cordoned Nodes, whose cordon its Pods tolerate",
            Self::TooManyWays => "its kinds of Pod can be mixed in too many ways to try them all",
        }
    }
}
