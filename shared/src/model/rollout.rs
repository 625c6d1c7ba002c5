//! Where a pool stands in taking up its staged configuration. All of it is read from the cluster.

use crate::{
    cks::{INACTIVE_REVISIONS_KEPT, label, state, unconfirmed::same_version},
    model::{
        command::Cwic,
        node::Node,
        pool::{Pool, Revision, Status},
        scene::{Host, Scene},
    },
    text::count_verb,
    time::MINUTE,
};

/// Whether the Node needs a reconfigure reboot; `None` when there is nothing to compare.
pub fn is_outdated(node: &Node, active: Option<&Revision>) -> Option<bool> {
    let kubelet = Some(&*node.kubelet).filter(|version| !version.is_empty());
    let pairs = [
        ("NCore", node.filled_label(label::NCORE)),
        ("GPU Driver", node.filled_label(label::DRIVER)),
        ("K8s", kubelet),
    ];
    let differs = |(name, on_node): (&str, Option<&str>)| {
        Some(!same_version(on_node?, active?.version(name)?))
    };
    pairs.into_iter().filter_map(differs).max()
}

/// In the order that the page lists them.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum RolloutStage {
    Failed,
    Rebooting,
    /// The reboot is requested, and waits for the Node's work.
    Waiting,
    Outdated,
    /// It is set aside or out of service, or CKS or a person has another hold on it.
    Held,
    Unknown,
    Done,
}

#[apply(wire!)]
pub struct RolloutNode {
    pub name: String,
    pub step: RolloutStage,
    pub busy: bool,
    pub ncore: String,
    pub driver: String,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Rollout {
    /// By step, idle Nodes first.
    pub nodes: Vec<RolloutNode>,
    /// CKS says `AllNodesUpToDate`, and the Nodes' labels agree.
    pub complete: bool,
}

impl Rollout {
    pub fn of_scene(scene: &Scene) -> Self {
        let status = &scene.pool.status;
        let entry = |host: &Host| RolloutNode {
            name: host.node.name.to_string(),
            step: step(&host.node, status),
            busy: !scene.pods_known || !host.is_unused(),
            ncore: host.node.label(label::NCORE).unwrap_or_default().into(),
            driver: host.node.label(label::DRIVER).unwrap_or_default().into(),
        };
        let mut nodes: Vec<RolloutNode> = scene.hosts.iter().map(entry).collect();
        nodes.sort_by_key(|node| (node.step, node.busy));
        let agreed = scene.nodes_known && nodes.iter().all(|node| node.step == RolloutStage::Done);
        Self {
            nodes,
            complete: agreed && status.reason("NodeReconfigurationRequired") == "AllNodesUpToDate",
        }
    }

    pub fn at(&self, step: RolloutStage) -> usize {
        self.nodes.iter().filter(|node| node.step == step).count()
    }

    pub fn step_of(&self, name: &str) -> Option<RolloutStage> {
        self.nodes.iter().find(|node| node.name == name).map(|node| node.step)
    }

    /// Until one Node has come back on the new configuration, a batch is that one Node.
    pub fn needs_canary(&self) -> bool {
        self.at(RolloutStage::Done) == 0
    }

    /// Why no batch may start now.
    pub fn obstacle(&self) -> Option<String> {
        let nodes = |step, one, many| count_verb(self.at(step), "Node", one, many);
        // An idle Node has no work to wait for: its reboot is about to begin.
        let is_leaving = |node: &&RolloutNode| node.step == RolloutStage::Waiting && !node.busy;
        let away = self.at(RolloutStage::Rebooting) + self.nodes.iter().filter(is_leaving).count();
        if self.at(RolloutStage::Failed) > 0 {
            let failed = nodes(RolloutStage::Failed, "has", "have");
            Some(format!("{failed} failed. Find out why, and set it aside or roll back."))
        } else if away > 0 {
            Some(format!("{} not returned yet.", count_verb(away, "Node", "has", "have")))
        } else if self.at(RolloutStage::Waiting) > 0 {
            let waiting = nodes(RolloutStage::Waiting, "waits", "wait");
            Some(format!("{waiting} for work to end, and will reboot then."))
        } else {
            None
        }
    }
}

pub(crate) fn step(node: &Node, status: &Status) -> RolloutStage {
    let active = status.active_revision();
    let outdated = is_outdated(node, active);
    // It failed on its way to a newer revision, which must not keep the others from returning.
    let failed_before_rollback = outdated == Some(false) && active != status.revisions.last();
    let failed = if node.is_set_aside() || failed_before_rollback {
        RolloutStage::Held
    } else {
        RolloutStage::Failed
    };
    match outdated {
        _ if node.state() == state::REBOOT_FAILED => failed,
        _ if state::is_reboot(node.state()) => RolloutStage::Rebooting,
        _ if node.pending_state().is_some_and(|pending| pending.contains("reconfigure")) => {
            RolloutStage::Waiting
        }
        // Whether the new configuration is to blame cannot be told, so it stops the rollout either
        // way.
        Some(_) if state::is_failure(node.state()) => failed,
        Some(false) if node.is_ready() => RolloutStage::Done,
        Some(false) if is_returning(node) && !node.is_set_aside() => RolloutStage::Rebooting,
        Some(false) => RolloutStage::Held,
        Some(true) if node.state() != state::PRODUCTION || node.pending_state().is_some() => {
            RolloutStage::Held
        }
        Some(true) if node.is_set_aside() => RolloutStage::Held,
        Some(true) => RolloutStage::Outdated,
        None => RolloutStage::Unknown,
    }
}

/// It has not been Ready since before CKS put it back into production, and it is not new.
fn is_returning(node: &Node) -> bool {
    let since = |kind| node.condition(kind).and_then(|condition| condition.since);
    let Some((unready, in_production)) = since("Ready").zip(since("PhaseState")) else {
        return false;
    };
    unready <= in_production && node.created.is_none_or(|created| unready > created + MINUTE)
}

/// The inactive revision that CKS will drop when the next one becomes inactive.
pub fn forgotten_next(status: &Status) -> Option<&Revision> {
    let mut inactive = status
        .revisions
        .iter()
        .filter(|r| r.active_nodes == 0 && Some(&r.profile) != status.profile.as_ref());
    inactive.next().filter(|_| inactive.count() + 1 >= INACTIVE_REVISIONS_KEPT)
}

/// Whether what is pending has been staged before, and was left by a rollback.
pub fn was_rolled_back(status: &Status) -> bool {
    status
        .pending
        .as_ref()
        .is_some_and(|pending| status.revisions.iter().any(|old| old.profile == pending.profile))
}

/// The active driver's major version, if the spec asks for another.
pub fn driver_behind_spec(pool: &Pool) -> Option<&str> {
    let active = pool.status.active_revision()?.version("GPU Driver")?.split('.').next()?;
    pool.spec.driver.as_ref().is_some_and(|wanted| wanted != active).then_some(active)
}

pub fn strategy_in_words(strategy: &str) -> &'static str {
    match strategy {
        "Always" => "Your changes and CoreWeave's releases are both staged at once.",
        "OnSpecUpdate" => {
            "Your changes are staged at once, together with whatever was pending. \
             CoreWeave's releases wait for you."
        }
        "Manual" => "Nothing is staged until you stage it.",
        crate::cks::unconfirmed::ROLLOUT_ON_COMMAND => {
            "CKS rolls an update out once you start it, until you stop it."
        }
        _ => "Pooldeck does not know this strategy.",
    }
}

/// Why `operation` must not run on the pool as it is now.
pub fn objection(operation: &Cwic, pool: &Pool, rollout: &Rollout) -> Option<String> {
    let status = &pool.status;
    let objection = match operation {
        Cwic::Stage { profile } => match &status.pending {
            None => "Nothing is pending any more.",
            Some(pending) if pending.profile != *profile => {
                "The pending configuration has changed since you reviewed it. Review it again."
            }
            Some(_) => return None,
        },
        Cwic::Rollback { profile } => {
            match status.revisions.iter().find(|revision| revision.profile == *profile) {
                None => "The pool has no such revision. Choose one from its list.",
                Some(revision) if revision.disabled => {
                    "CoreWeave has disabled that revision. Choose another."
                }
                _ if status.profile.as_ref() == Some(profile) => {
                    "That revision is already the active one."
                }
                _ if pool.spec.update_strategy != "Manual" => {
                    "Set the update strategy to Manual first, or CKS may stage the newer revision \
                     again."
                }
                _ => return None,
            }
        }
        Cwic::StartRollout | Cwic::StopRollout if pool.spec.rolls_out_on_command() => return None,
        Cwic::StartRollout | Cwic::StopRollout => {
            "Only a RolloutOnCommand pool can be started and stopped."
        }
        Cwic::CancelReconfigure { node }
            if rollout.step_of(node) == Some(RolloutStage::Waiting) =>
        {
            return None;
        }
        Cwic::CancelReconfigure { .. } => "That Node is not waiting for a reconfigure reboot.",
        Cwic::Reconfigure { nodes } => match rollout.obstacle().or(not_due(nodes, rollout)) {
            None if nodes.len() > 1 && rollout.needs_canary() => {
                "Start with one Node, as a canary."
            }
            objection => return objection,
        },
    };
    Some(objection.into())
}

/// Why these Nodes cannot take a reconfigure reboot. A task asks only this: it has its own canary,
/// and does not wait for whole batches.
pub fn not_due(nodes: &[String], rollout: &Rollout) -> Option<String> {
    if nodes.is_empty() {
        return Some("Choose at least one Node.".into());
    }
    let name = nodes.iter().find(|name| rollout.step_of(name) != Some(RolloutStage::Outdated))?;
    Some(format!("{name} is not a Node of this pool that is due for a reconfigure reboot."))
}

/// Whether the cluster shows that `operation` has happened; `None` where nothing public would show
/// it.
pub fn has_happened(operation: &Cwic, pool: &Pool, rollout: &Rollout) -> Option<bool> {
    let started =
        |name: &String| rollout.step_of(name).is_some_and(|step| step != RolloutStage::Outdated);
    match operation {
        Cwic::Stage { profile } | Cwic::Rollback { profile } => {
            Some(pool.status.profile.as_ref() == Some(profile))
        }
        Cwic::Reconfigure { nodes } => Some(nodes.iter().all(started)),
        Cwic::StartRollout => {
            Some(rollout.at(RolloutStage::Rebooting) + rollout.at(RolloutStage::Waiting) > 0)
        }
        Cwic::CancelReconfigure { node } => {
            Some(matches!(rollout.step_of(node), Some(RolloutStage::Outdated | RolloutStage::Held)))
        }
        Cwic::StopRollout => None,
    }
}
