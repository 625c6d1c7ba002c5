//! What a Pod requests in all, as the scheduler counts it.

use crate::model::resources::Resources;

/// Takes a Pod's containers in the order in which they start.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// Of those that keep running.
    together: Resources,
    /// While an init container ran.
    peak: Resources,
}

impl Demand {
    /// It runs alone, but for the sidecars that started before it.
    pub fn add_init_container(&mut self, requests: Resources) {
        let meanwhile = self.together.combine(requests, i64::saturating_add);
        self.peak = self.peak.combine(meanwhile, i64::max);
    }

    /// A container, or a sidecar.
    pub fn add_lasting_container(&mut self, requests: Resources) {
        self.together = self.together.combine(requests, i64::saturating_add);
    }

    /// The CPUs and memory that are set for the whole Pod replace those of its containers.
    pub fn total(self, pod_level: Resources, overhead: Resources) -> Resources {
        let of_containers = self.together.combine(self.peak, i64::max);
        let if_set = |of_containers, of_pod| if of_pod > 0 { of_pod } else { of_containers };
        let pod_level = Resources { gpus: 0, ..pod_level };
        of_containers.combine(pod_level, if_set).combine(overhead, i64::saturating_add)
    }
}
