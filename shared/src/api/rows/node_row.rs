//! A Node as tables, the map and CSV show it.

use crate::{
    cks::{label, state},
    findings::cordon_in_brief,
    model::{
        Catalog, GpuUse, Hold, Host, Node, Pod, Pool, SlurmHold, Suspicion, Tier, mean_percent,
        rollout,
    },
    record::ledger::Rater,
    text::{group_by, matches_words},
    time::Seconds,
};

/// Worst first.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum NodeStatus {
    Faulty,
    Cordoned,
    Rebooting,
    Unknown,
    Idle,
    Busy,
}

impl NodeStatus {
    pub const ALL: [Self; 6] =
        [Self::Busy, Self::Idle, Self::Rebooting, Self::Cordoned, Self::Faulty, Self::Unknown];

    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn of_host(host: &Host, pods_known: bool) -> Self {
        let node = &host.node;
        let in_slurm = node.slurm_hold().map(|(hold, _)| hold);
        match node.flag("CWActive") {
            _ if state::is_reboot(node.state()) => Self::Rebooting,
            _ if node.has_fault() || !node.is_ready() => Self::Faulty,
            _ if node.cordoned => Self::Cordoned,
            _ if in_slurm == Some(SlurmHold::NotResponding) => Self::Faulty,
            _ if in_slurm.is_some() => Self::Cordoned,
            _ if node.is_out_of_service() && !host.has_work() => Self::Cordoned,
            _ if !host.is_idle() => Self::Busy,
            Some(_) if pods_known => Self::Idle,
            _ => Self::Unknown,
        }
    }
}

/// The part of one run that is on one Node.
#[apply(wire!)]
pub struct RunOnNode {
    pub name: String,
    /// Absent if they cannot be counted.
    pub gpus: Option<i64>,
    /// When its oldest Pod here was made.
    pub since: Option<Seconds>,
    /// How busy its GPUs here are, where that is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_percent: Option<u8>,
}

impl RunOnNode {
    fn all(host: &Host, can_count: bool) -> Vec<Self> {
        let run = |(name, pods): (String, Vec<&Pod>)| {
            let requested: i64 = pods.iter().map(|pod| pod.gpus_in_use()).sum();
            let has_none = requested == 0 && !pods.iter().any(|pod| pod.has_uncounted_gpus);
            let since = pods.iter().filter_map(|pod| pod.created).min();
            let gpu_percent = mean_percent(pods.iter().map(|pod| Some(pod.activity?.percent)));
            let gpus = (can_count || has_none).then_some(requested);
            Self { name, gpus, since, gpu_percent }
        };
        let work = host.pods().filter(|pod| pod.is_work());
        group_by(work, |pod| pod.workload()).into_iter().map(run).collect()
    }
}

#[apply(wire!)]
pub struct NodeRow {
    pub name: String,
    pub status: NodeStatus,
    pub ip: String,
    pub instance_type: String,
    pub reserved: String,
    pub pool: String,
    pub namespace: Option<String>,
    pub ready: Option<bool>,
    pub active: Option<bool>,
    /// The reason, which may be empty, if it is cordoned.
    pub cordon: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Box<Hold>>,
    pub reconfigure: Option<bool>,
    pub version: String,
    pub state: String,
    pub pending_state: String,
    pub gpus: i64,
    pub gpus_in_use: Option<i64>,
    /// The user's, by owner.
    pub workloads: Option<Vec<String>>,
    pub driver: String,
    pub ncore: String,
    pub prefill: String,
    pub rack: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaf_group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fabric: Option<String>,
    /// What each of `workloads` requests here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<RunOnNode>,
    /// Its state in Slurm, with Slurm's reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slurm: Option<String>,
    /// How busy its GPUs are, where that is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_percent: Option<u8>,
    /// Of the Pod that has most of its GPUs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// It, its rack or its leaf group is likely to be killing runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspicion: Option<Box<Suspicion>>,
    /// When it came back from a fault, if that was in the last week.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub back_from_fault: Option<Seconds>,
}

fn slurm_state(node: &Node) -> Option<String> {
    let Some((hold, condition)) = node.slurm_hold() else {
        return Some(if node.flag("SlurmRunning")? { "running a job" } else { "idle" }.into());
    };
    let separator = if condition.message.is_empty() { "" } else { ": " };
    Some(format!("{}{separator}{}", hold.word(), condition.message))
}

impl NodeRow {
    pub fn new(host: &Host, pool: Option<&Pool>, pods_known: bool, catalog: &Catalog) -> Self {
        let node = &host.node;
        let gpus = GpuUse::of_host(host, catalog);
        let labelled = |key| node.label(key).unwrap_or_default().to_owned();
        Self {
            name: node.name.to_string(),
            status: NodeStatus::of_host(host, pods_known),
            ip: node.ip.to_string(),
            instance_type: node.instance_type().into(),
            reserved: labelled(label::RESERVED),
            pool: labelled(label::POOL),
            namespace: pool.and_then(|pool| pool.namespace.clone()),
            ready: node.flag("Ready"),
            active: node.flag("CWActive"),
            cordon: node.cordoned.then(|| node.cordon_reason.as_deref().unwrap_or_default().into()),
            hold: node.hold.clone(),
            reconfigure: rollout::is_outdated(
                node,
                pool.and_then(|pool| pool.status.active_revision()),
            ),
            version: node.label(label::VERSION).unwrap_or(&node.kubelet).into(),
            state: node.state().into(),
            pending_state: node.pending_state().unwrap_or(state::NONE).into(),
            gpus: gpus.total(),
            gpus_in_use: gpus.in_use().filter(|_| pods_known),
            workloads: pods_known.then(|| host.workloads()),
            driver: labelled(label::DRIVER),
            ncore: labelled(label::NCORE),
            prefill: node
                .holding("Prefill")
                .map(|prefill| prefill.reason.to_string())
                .unwrap_or_default(),
            rack: node.nvlink_domain().map(String::from),
            leaf_group: node.domain(Tier::LeafGroup).map(String::from),
            fabric: node.fabric().map(String::from),
            runs: if pods_known { RunOnNode::all(host, gpus.unknown == 0) } else { Vec::new() },
            slurm: slurm_state(node),
            gpu_percent: host.gpu_percent,
            team: None,
            suspicion: host.suspicion.as_deref().cloned().map(Box::new),
            back_from_fault: host.back_from_fault,
        }
    }

    pub fn with_team(self, host: &Host, rater: &Rater) -> Self {
        let work = host.pods().filter(|pod| pod.is_work() && self.workloads.is_some());
        let largest = work.max_by_key(|pod| pod.gpus_in_use());
        Self { team: largest.map(|pod| rater.team_of(pod).into()), ..self }
    }

    /// Whether each word of `search` is in one of its texts.
    pub fn matches(&self, search: &str) -> bool {
        search.split_whitespace().all(|word| self.has_word(word))
    }

    fn has_word(&self, word: &str) -> bool {
        let is_in = |text: &String| matches_words(word, &[text]);
        let Self { name, pool, instance_type, ip, state, driver, ncore, .. } = self;
        let mut texts = [name, pool, instance_type, ip, state, driver, ncore]
            .into_iter()
            .chain(&self.cordon)
            .chain(&self.slurm)
            .chain(self.workloads.iter().flatten());
        texts.any(is_in)
            || self.mark().is_some_and(|mark| matches_words(word, &[mark]))
            || self.cordon.as_deref().is_some_and(|codes| is_in(&cordon_in_brief(codes)))
    }

    /// What the record holds against it.
    pub fn mark(&self) -> Option<&'static str> {
        let suspect = self.suspicion.as_ref().map(|_| "Suspect");
        suspect.or(self.back_from_fault.map(|_| "Back from a fault"))
    }

    /// A Node that only Slurm or a hold keeps out is not cordoned.
    pub fn status_word(&self) -> &'static str {
        let is_held_otherwise = self.status == NodeStatus::Cordoned && self.cordon.is_none();
        match self.hold {
            Some(_) if is_held_otherwise => "Held",
            None if is_held_otherwise => "Unavailable",
            _ => self.status.word(),
        }
    }
}
