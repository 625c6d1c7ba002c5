//! Where measured use comes from. Every replica asks for itself, and none stores it.

use super::simulated;
use crate::{
    cluster::Cluster,
    prometheus::{Prometheus, Reading},
};
use parking_lot::Mutex;
use pooldeck_shared::{
    api::Notice,
    cks::label,
    model::Measured,
    record::ledger::{Billed, Period},
    time::MINUTE,
};
use std::time::Duration;

const MOST_POINTS: i64 = 200;
const SIMULATED_INTERVAL: Duration = Duration::from_secs(15);
const NOT_CONFIGURED: &str = "Billed Nodes come from Prometheus, and the settings name none. Set \
    prometheus.url to see them, also from before Pooldeck was installed.";

const MISSING: &str = "Measured GPU use is missing";
const PARTIAL: &str = "Prometheus says that its answer may be incomplete, as when a part of its \
    storage is down. Figures may be missing or wrong, so no run is called unused for now.";

pub enum MetricsSource {
    None,
    Simulated,
    Prometheus { client: Box<Prometheus>, trouble: Mutex<Option<Notice>> },
}

impl MetricsSource {
    pub fn of(client: Prometheus) -> Self {
        Self::Prometheus { client: client.into(), trouble: Mutex::default() }
    }

    /// Gives the pause before the next.
    pub(super) async fn round(&self, cluster: &Cluster) -> Option<Duration> {
        // The Nodes say what the cluster is called.
        let mut views = cluster.views.subscribe();
        let _ = views.wait_for(|view| view.sources().nodes.has_data()).await;
        match self {
            Self::None => None,
            Self::Simulated => {
                let _ = views.wait_for(|view| view.pods_known()).await;
                cluster.set_measured(simulated::measured(&cluster.view()));
                cluster.record_slurm_jobs();
                Some(SIMULATED_INTERVAL)
            }
            Self::Prometheus { client, trouble } => {
                let why = measure(client, cluster).await;
                let before = std::mem::replace(&mut *trouble.lock(), why.clone());
                if let Some(why) = why.filter(|why| Some(why) != before.as_ref()) {
                    tracing::warn!(cluster = cluster.name(), "{}", why.detail);
                }
                Some(Duration::from_secs(client.settings.interval_seconds))
            }
        }
    }

    pub(super) fn notice(&self) -> Option<Notice> {
        let Self::Prometheus { trouble, .. } = self else { return None };
        trouble.lock().clone()
    }

    /// Of the pool with this name, or of all.
    pub(super) async fn billed(
        &self,
        cluster: &Cluster,
        period: Period,
        pool: Option<&str>,
    ) -> Billed {
        let mut billed =
            Billed { step: (period.seconds() / MOST_POINTS).max(MINUTE), ..Billed::default() };
        let Self::Prometheus { client, .. } = self else {
            billed.missing = Some(NOT_CONFIGURED.into());
            return billed;
        };
        let name = name_in_series(client, cluster);
        match client.billed_nodes(&cluster.connection, &name, pool, period, billed.step).await {
            Ok(Reading { value: points, is_partial }) => {
                let why = match is_partial {
                    true => {
                        "Prometheus gave no billed Nodes, but says that its answer may be incomplete."
                    }
                    false => "Prometheus has no billed Nodes for this time.",
                };
                billed.missing = points.is_empty().then(|| why.into());
                billed.points = points;
                billed.partial = is_partial;
            }
            Err(error) => billed.missing = Some(format!("Prometheus cannot be used. {error}")),
        }
        billed
    }
}

/// Gives what is missing, if anything is.
async fn measure(client: &Prometheus, cluster: &Cluster) -> Option<Notice> {
    let name = name_in_series(client, cluster);
    match client.measure(&cluster.connection, &name, cluster.now()).await {
        Ok(Reading { value: mut measured, is_partial }) => {
            let view = cluster.view();
            measured.forget_ambiguous_jobs(view.hosts().flat_map(|(host, _)| host.pods()));
            let mut nodes = view.hosts().map(|(host, _)| &host.node);
            let has_gpus = nodes.clone().any(|node| node.allocatable.gpus > 0);
            let is_measured = nodes.any(|node| measured.nodes.contains_key(&*node.name));
            cluster.set_measured(measured);
            if is_partial {
                return Some(Notice::new("Measured GPU use may be incomplete", PARTIAL));
            }
            cluster.record_slurm_jobs();
            (has_gpus && !is_measured).then(|| {
                let why = format!(
                    "Prometheus has no DCGM_FI_DEV_GPU_UTIL for these Nodes in the cluster \
                     \"{name}\". If it calls the cluster otherwise, set prometheus.cluster."
                );
                Notice::new(MISSING, why)
            })
        }
        Err(error) => {
            // Old figures would pass for current ones.
            cluster.set_measured(Measured::default());
            let why =
                format!("Prometheus cannot be used, so Slurm's jobs have no names either. {error}");
            Some(Notice::new(MISSING, why))
        }
    }
}

fn name_in_series(client: &Prometheus, cluster: &Cluster) -> String {
    let view = cluster.view();
    let labelled = view.hosts().find_map(|(host, _)| host.node.filled_label(label::CLUSTER));
    client.settings.cluster.as_deref().or(labelled).unwrap_or(cluster.name()).into()
}
