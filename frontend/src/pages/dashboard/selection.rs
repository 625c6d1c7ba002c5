//! Which pools the dashboard lists.

use pooldeck_shared::{api::PoolRow, model::Catalog, text::matches_words};

#[derive(Clone, Copy)]
pub enum Filter {
    All,
    NeedsAttention,
    Changing,
    HasIdleNodes,
    HasStrandedGpus,
    HasUpdate,
    Gpu,
    Cpu,
    Spot,
    Autoscaled,
}

/// Each filter, with its name in the URL and its caption.
const FILTERS: [(Filter, &str, &str); 10] = [
    (Filter::All, "", "All pools"),
    (Filter::NeedsAttention, "attention", "Needs attention"),
    (Filter::Changing, "changing", "Changing"),
    (Filter::HasIdleNodes, "idle", "Has idle Nodes"),
    (Filter::HasStrandedGpus, "stranded", "Has stranded GPUs"),
    (Filter::HasUpdate, "update", "Has an update"),
    (Filter::Gpu, "gpu", "GPU"),
    (Filter::Cpu, "cpu", "CPU"),
    (Filter::Spot, "spot", "Spot"),
    (Filter::Autoscaled, "autoscaled", "Autoscaled"),
];

impl Filter {
    pub fn from_url(value: &str) -> Self {
        FILTERS.iter().find(|(_, name, _)| *name == value).map_or(Self::All, |(filter, ..)| *filter)
    }

    pub fn options() -> Vec<(String, String)> {
        FILTERS.iter().map(|(_, name, caption)| (name.to_string(), caption.to_string())).collect()
    }

    pub fn passes(self, row: &PoolRow) -> bool {
        match self {
            Self::All => true,
            Self::NeedsAttention => row.health.needs_attention(),
            Self::Changing => row.health.is_changing(),
            Self::HasIdleNodes => row.usage.idle_nodes > Some(0),
            Self::HasStrandedGpus => row.usage.gpus.is_some_and(|gpus| gpus.stranded > 0),
            Self::HasUpdate => row.has_update(),
            Self::Gpu => row.gpus_per_node > Some(0),
            Self::Cpu => row.gpus_per_node == Some(0),
            Self::Spot => row.pool.spec.spot,
            Self::Autoscaled => row.pool.spec.autoscaling,
        }
    }
}

pub fn matches(search: &str, row: &PoolRow, cluster: &str, catalog: &Catalog) -> bool {
    let pool = &row.pool;
    let namespace = pool.namespace.as_deref().unwrap_or_default();
    let instance_type = &pool.spec.instance_type;
    let gpu_model = catalog.get(instance_type).map_or("", |known| &known.gpu_model);
    let texts = [&pool.name, namespace, cluster, instance_type, gpu_model, row.health.word()];
    matches_words(search, &texts)
}
