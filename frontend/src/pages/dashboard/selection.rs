//! Which pools the dashboard lists.

use pooldeck_shared::{api::PoolRow, model::Catalog, text::matches_words};

/// Within a cluster: the dashboard with only the pools that have an update.
pub const UPDATES: &str = "?show=update";

type Filter = fn(&PoolRow) -> bool;

/// Each filter, after its name in the URL and its caption.
const FILTERS: [(&str, &str, Filter); 10] = [
    ("", "All pools", |_| true),
    ("attention", "Needs attention", |row| row.health.needs_attention()),
    ("changing", "Changing", |row| row.health.is_changing()),
    ("idle", "Has idle Nodes", |row| row.usage.idle_nodes > Some(0)),
    ("stranded", "Has stranded GPUs", |row| row.usage.gpus.is_some_and(|gpus| gpus.stranded > 0)),
    ("update", "Has an update", PoolRow::has_update),
    ("gpu", "GPU", |row| row.gpus_per_node > Some(0)),
    ("cpu", "CPU", |row| row.gpus_per_node == Some(0)),
    ("spot", "Spot", |row| row.pool.spec.spot),
    ("autoscaled", "Autoscaled", |row| row.pool.spec.autoscaling),
];

/// An unknown name lets every pool pass.
pub fn filter_named(value: &str) -> Filter {
    FILTERS.iter().find(|(name, ..)| *name == value).unwrap_or(&FILTERS[0]).2
}

pub fn filter_options() -> Vec<(String, String)> {
    FILTERS.iter().map(|(name, caption, _)| (name.to_string(), caption.to_string())).collect()
}

pub fn matches(search: &str, row: &PoolRow, cluster: &str, catalog: &Catalog) -> bool {
    let pool = &row.pool;
    let namespace = pool.namespace.as_deref().unwrap_or_default();
    let instance_type = &pool.spec.instance_type;
    let gpu_model = catalog.get(instance_type).map_or("", |known| &known.gpu_model);
    let texts = [&pool.name, namespace, cluster, instance_type, gpu_model, row.health.word()];
    matches_words(search, &texts)
}
