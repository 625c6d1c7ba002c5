//! What the page of one pool, or of one Node, shows.

use super::{NodeRow, PoolRow, TimelineRow};
use crate::{
    api::links::Link,
    findings::{CordonStory, Finding, explain_cordon},
    model::{Blocking, Host, KubeEvent, Node, Pod, Pool, Replacement, Scene, rollout::Rollout},
    tasks::lineup::Lineup,
    text::group_by,
    time::Seconds,
};
use std::collections::BTreeSet;

#[apply(wire!)]
pub struct PoolDetail {
    pub row: PoolRow,
    pub manifest: String,
    pub findings: Vec<Finding>,
    pub workloads: Vec<Workload>,
    pub replacements: Vec<Replacement>,
    pub rollout: Rollout,
    #[serde(default)]
    pub lineup: Lineup,
    pub events: Vec<KubeEvent>,
    pub timeline: Vec<TimelineRow>,
    #[serde(default)]
    pub links: Vec<Link>,
    /// How its schedule stands, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<crate::model::ScheduleStatus>,
}

impl PoolDetail {
    /// Without links.
    pub fn new(
        scene: &Scene,
        row: PoolRow,
        manifest: String,
        findings: Vec<Finding>,
        timeline: Vec<TimelineRow>,
    ) -> Self {
        let replacement = |node| Replacement::of(node, scene.pool.spec.prefill_timeout);
        Self {
            row,
            manifest,
            findings,
            workloads: Workload::all(scene),
            replacements: scene.nodes().filter_map(replacement).collect(),
            rollout: Rollout::of_scene(scene),
            lineup: Lineup::of(scene),
            events: scene.events.to_vec(),
            timeline,
            links: Vec::new(),
            schedule: scene.schedule.cloned(),
        }
    }
}

#[apply(wire!)]
pub struct Workload {
    pub name: String,
    pub pods: usize,
    pub nodes: usize,
    pub gpus: i64,
    pub keeps_active: bool,
    pub crash_looping: usize,
    /// It is the user's work, and not an agent or something of CoreWeave's.
    #[serde(default)]
    pub is_work: bool,
    /// It also has GPUs that `gpus` cannot count.
    #[serde(default)]
    pub has_uncounted_gpus: bool,
    /// When its oldest Pod was made.
    #[serde(default)]
    pub since: Option<Seconds>,
}

impl Workload {
    /// Most GPUs first.
    pub fn all(scene: &Scene) -> Vec<Self> {
        let workload = |(name, pods): (String, Vec<&Pod>)| Self {
            name,
            pods: pods.len(),
            nodes: pods.iter().map(|pod| &pod.node).collect::<BTreeSet<_>>().len(),
            gpus: pods.iter().map(|pod| pod.gpus_in_use()).sum(),
            keeps_active: pods.iter().any(|pod| pod.keeps_active()),
            crash_looping: pods.iter().filter(|pod| pod.crash_looping).count(),
            is_work: pods.iter().any(|pod| pod.is_work()),
            has_uncounted_gpus: pods.iter().any(|pod| pod.has_uncounted_gpus),
            since: pods.iter().filter_map(|pod| pod.created).min(),
        };
        let mut all: Vec<Self> =
            group_by(scene.pods(), |pod| pod.workload()).into_iter().map(workload).collect();
        all.sort_by_key(|workload| (!workload.is_work, -workload.gpus, !workload.keeps_active));
        all
    }
}

#[apply(wire!)]
pub struct PodRow {
    pub name: String,
    pub namespace: String,
    pub owner: String,
    pub phase: String,
    pub gpus: i64,
    pub keeps_active: bool,
    pub blocks_reboot: Blocking,
}

#[apply(wire!)]
pub struct NodeDetail {
    pub row: NodeRow,
    pub node: Node,
    pub cordon: Option<CordonStory>,
    pub pods: Vec<PodRow>,
    pub events: Vec<KubeEvent>,
    #[serde(default)]
    pub links: Vec<Link>,
}

impl NodeDetail {
    pub fn new(
        row: NodeRow,
        host: &Host,
        pool: Option<&Pool>,
        events: Vec<KubeEvent>,
        now: Seconds,
    ) -> Self {
        let pod_row = |pod: &Pod| PodRow {
            name: pod.name.to_string(),
            namespace: pod.namespace.to_string(),
            owner: pod.owner.to_string(),
            phase: match pod {
                _ if pod.is_overdue(now) => "Stuck terminating",
                Pod { terminates_at: Some(_), .. } => "Terminating",
                Pod { crash_looping: true, .. } => "CrashLoopBackOff",
                Pod { running: true, .. } => "Running",
                _ => "Pending",
            }
            .into(),
            gpus: pod.gpus_in_use(),
            keeps_active: pod.keeps_active(),
            blocks_reboot: pod.blocks_reboot(),
        };
        let mut pods: Vec<PodRow> = host.pods().map(pod_row).collect();
        pods.sort_by_key(|pod| !pod.keeps_active);
        let cordon = explain_cordon(&host.node, pool);
        Self { row, node: (*host.node).clone(), cordon, pods, events, links: Vec::new() }
    }
}
