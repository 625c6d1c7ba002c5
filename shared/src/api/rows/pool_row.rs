//! A pool as the dashboard shows it.

use crate::{
    findings::{Cause, Finding, Level, Owner},
    fit::{Packing, WaitingGpus},
    model::{GpuUse, Host, Pool, Reporting, Reservation, Scene, mean_percent, rollout},
};

/// Worst first.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum Health {
    Failing,
    Attention,
    Unknown,
    Deleting,
    Waiting,
    Scaling,
    Pending,
    Healthy,
}

impl Health {
    pub fn needs_attention(self) -> bool {
        self <= Self::Unknown
    }

    pub fn is_changing(self) -> bool {
        (Self::Deleting..Self::Healthy).contains(&self)
    }

    pub fn word(self) -> &'static str {
        self.into()
    }

    fn of(pool: &Pool, findings: &[Finding]) -> Self {
        let status = &pool.status;
        let waits_for_capacity =
            Cause::Queued.is_among(findings) || Cause::NoCapacity.is_among(findings);
        match (status.reporting, findings.first().map(|finding| finding.level)) {
            _ if pool.deleting => Self::Deleting,
            (Reporting::Unreadable, _) => Self::Unknown,
            (_, Some(Level::Critical)) => Self::Failing,
            (_, Some(Level::Warning)) => Self::Attention,
            (Reporting::Silent, _) => Self::Pending,
            _ if waits_for_capacity => Self::Waiting,
            _ if !pool.is_at_target() => Self::Scaling,
            _ => Self::Healthy,
        }
    }
}

#[apply(wire!)]
pub struct Headline {
    pub level: Level,
    pub owner: Owner,
    pub title: String,
    /// It is an open incident's, and not a finding's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_incident: bool,
}

/// What the Nodes and Pods say. A field is absent while its source is unknown.
#[apply(wire!)]
#[derive(Default)]
pub struct Usage {
    /// Nodes that could take work, and have none.
    pub idle_nodes: Option<i64>,
    pub cordoned_nodes: Option<i64>,
    pub gpus_in_use: Option<i64>,
    /// Nodes that need a reconfigure reboot.
    pub outdated_nodes: Option<i64>,
    /// Of the Nodes that are in the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpus: Option<GpuUse>,
    /// Only where GPUs are stranded, and the work would fit on fewer Nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packing: Option<Packing>,
    /// How busy the GPUs are, averaged over the Nodes that are measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_percent: Option<u8>,
    /// Absent too if none wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_gpus: Option<WaitingGpus>,
}

#[apply(wire!)]
pub struct PoolRow {
    #[serde(flatten)]
    pub pool: Pool,
    pub health: Health,
    pub findings: Vec<Headline>,
    pub usage: Usage,
    pub gpus_per_node: Option<i64>,
    /// Dollars per Node-hour.
    pub price: Option<f64>,
    /// The reservation that the price is averaged with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Reservation>,
    /// The others, in the order in which they are filled after it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_reservations: Vec<Reservation>,
    pub protected: bool,
    pub substrate: bool,
    /// Nodes that the timeline has as lost within a day.
    pub lost_nodes: usize,
}

impl PoolRow {
    pub fn new(scene: &Scene, findings: &[Finding], lost_nodes: usize, protected: bool) -> Self {
        let nodes_where = |test: &dyn Fn(&Host) -> bool| {
            scene.hosts.iter().filter(|host| test(host)).count() as i64
        };
        let all_known = scene.nodes_known && scene.pods_known;
        let gpus = GpuUse::of_pool(scene);
        let active = scene.pool.status.active_revision();
        let headline = |finding: &Finding| Headline {
            level: finding.level,
            owner: finding.owner,
            title: finding.title.clone(),
            is_incident: false,
        };
        let reservations =
            || scene.prices.cover_of(scene.pool).into_iter().flat_map(|it| it.reservations());
        Self {
            pool: scene.pool.clone(),
            health: Health::of(scene.pool, findings),
            findings: findings.iter().map(headline).collect(),
            usage: Usage {
                idle_nodes: all_known.then(|| nodes_where(&Host::is_idle)),
                cordoned_nodes: scene.nodes_known.then(|| nodes_where(&|host| host.node.cordoned)),
                gpus_in_use: gpus.and_then(GpuUse::in_use),
                gpus,
                waiting_gpus: WaitingGpus::of(scene).filter(|_| scene.pods_known),
                gpu_percent: mean_percent(scene.hosts.iter().map(|host| host.gpu_percent)),
                packing: gpus.filter(|gpus| gpus.stranded > 0).and_then(|_| Packing::of(scene)),
                outdated_nodes: scene
                    .nodes_known
                    .then(|| nodes_where(&|h| rollout::is_outdated(&h.node, active) == Some(true))),
            },
            gpus_per_node: scene.gpus_per_node(),
            price: scene.price(),
            reservation: reservations().next().cloned(),
            more_reservations: reservations().skip(1).cloned().collect(),
            protected,
            lost_nodes,
            substrate: scene.hosts.iter().any(Host::runs_substrate),
        }
    }

    pub fn gpus(&self) -> Option<i64> {
        Some(self.gpus_per_node? * self.pool.status.current)
    }

    /// A prefill overlap is not billed twice.
    pub fn billed_nodes(&self) -> i64 {
        self.pool.status.current - self.pool.overlap(self.pool.status.current)
    }

    pub fn hourly(&self) -> Option<f64> {
        self.price
            .filter(|_| self.pool.status.reporting != Reporting::Unreadable)
            .map(|price| price * self.billed_nodes() as f64)
    }

    pub fn idle_hourly(&self) -> Option<f64> {
        Some(self.price? * self.usage.idle_nodes? as f64)
    }

    pub fn stranded_hourly(&self) -> Option<f64> {
        let gpus_per_node = self.gpus_per_node.filter(|gpus| *gpus > 0)?;
        Some(self.price? * self.usage.gpus?.stranded as f64 / gpus_per_node as f64)
    }

    pub fn has_update(&self) -> bool {
        self.pool.status.pending.is_some() || self.usage.outdated_nodes > Some(0)
    }
}
