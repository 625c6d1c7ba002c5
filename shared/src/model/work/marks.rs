//! What Kueue, JobSet, LeaderWorkerSet and KAI write on a Pod about its place.

use super::{Constraints, Doubt, Shape};
use crate::{cks::label, model::tier::Tier};

const KUEUE: &str = "kueue.x-k8s.io/";
const REQUIRED: &str = "podset-required-topology";
const SLICE_LEVEL: &str = "podset-slice-required-topology";
const SLICE_SIZE: &str = "podset-slice-size";
const NESTED_SLICES: &str = "podset-slice-required-topology-constraints";
/// With any of these, Kueue chooses the Pod's domain and adds it to its `nodeSelector`.
const PLACED_BY_KUEUE: [&str; 5] = [
    REQUIRED,
    SLICE_LEVEL,
    NESTED_SLICES,
    "podset-preferred-topology",
    "podset-unconstrained-topology",
];
/// Each names a label. The first Pod of a Job or a group takes a domain, and the rest select it.
pub const EXCLUSIVE: [&str; 3] = [
    "alpha.jobset.sigs.k8s.io/exclusive-topology",
    "leaderworkerset.sigs.k8s.io/exclusive-topology",
    "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology",
];
/// The labels that tell the Pod sets of one run apart.
const POD_SETS: [&str; 3] =
    ["jobset.sigs.k8s.io/replicatedjob-name", "training.kubeflow.org/replica-type", "ray.io/group"];

/// Reads a Pod's labels and annotations.
#[derive(Clone, Copy)]
pub struct Marks<'a> {
    pub label: &'a dyn Fn(&str) -> Option<&'a str>,
    pub annotation: &'a dyn Fn(&str) -> Option<&'a str>,
}

impl<'a> Marks<'a> {
    fn of_kueue(self, name: &str) -> Option<&'a str> {
        (self.annotation)(&format!("{KUEUE}{name}"))
    }

    /// Those keys of its `nodeSelector` that are a choice made for it, which would be made anew at a
    /// restart. Where Kueue's lowest level is the Node, it adds only that.
    pub fn chosen<'k>(self, keys: &[&'k str]) -> Vec<&'k str> {
        let is_placed = PLACED_BY_KUEUE.iter().any(|name| self.of_kueue(name).is_some());
        if is_placed && keys.contains(&label::HOSTNAME) {
            return vec![label::HOSTNAME];
        }
        let is_chosen = |key: &&str| {
            let is_asked =
                [REQUIRED, SLICE_LEVEL].iter().any(|name| self.of_kueue(name) == Some(key));
            let is_exclusive = EXCLUSIVE.iter().any(|name| (self.annotation)(name) == Some(key));
            is_asked || is_exclusive || (is_placed && Tier::of_key(key).is_some())
        };
        keys.iter().copied().filter(is_chosen).collect()
    }

    /// KAI's scheduler shares GPUs by annotations, and the Pod requests none.
    pub fn shares_a_gpu(self) -> bool {
        ["gpu-fraction", "gpu-memory"].iter().any(|name| (self.annotation)(name).is_some())
    }

    /// Such a Pod holds a whole GPU for those that share it.
    pub fn reserves_gpus(self) -> bool {
        (self.label)("app") == Some("kai-resource-reservation")
    }

    pub fn add_to(self, constraints: &mut Constraints) {
        let number = |name| self.of_kueue(name)?.parse::<i64>().ok().filter(|number| *number > 0);
        let slices = number(SLICE_SIZE).zip(self.of_kueue(SLICE_LEVEL).map(Into::into));
        let is_unsized = slices.is_none() && self.of_kueue(SLICE_LEVEL).is_some();
        let within = self.of_kueue(REQUIRED);
        let set = within.map(|_| self.set()).unwrap_or_default();
        constraints.shape = Shape {
            within: within.map(Into::into),
            set: set.as_str().into(),
            slices,
            is_assumed: false,
        };
        constraints.run_size = number("pod-group-total-count").unwrap_or(0);
        let doubts = [
            (EXCLUSIVE.iter().any(|name| (self.annotation)(name).is_some()), Doubt::Exclusive),
            (is_unsized || self.of_kueue(NESTED_SLICES).is_some(), Doubt::Slices),
            (self.shares_a_gpu(), Doubt::GpuShare),
        ];
        let doubt = doubts.into_iter().find_map(|(applies, doubt)| applies.then_some(doubt));
        constraints.doubt = doubt.or(constraints.doubt);
    }

    /// Kueue gives each Pod set a domain of its own, unless two have a group name. Each group of a
    /// LeaderWorkerSet is a Workload of its own.
    fn set(self) -> String {
        let of_framework = || POD_SETS.iter().find_map(|key| (self.label)(key));
        let set =
            self.of_kueue("podset-group-name").or_else(of_framework).or(self.of_kueue("role-hash"));
        let replica = (self.label)("leaderworkerset.sigs.k8s.io/group-index");
        format!("{}/{}", replica.unwrap_or_default(), set.unwrap_or_default())
    }
}
