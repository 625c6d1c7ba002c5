//! As much of a Node as the record follows. It is a part of a track, and so a stored format.

use super::reason::{NOT_READY, PREEMPTED, REBOOT_FAILED, TRIAGE};
use crate::{cks::state, model::Node, time::Seconds};
use serde::{Deserialize, Serialize};

/// They have the prefixes of planned steps, and are none.
const ABRUPT_REASONS: [&str; 2] = ["NLCCImmediateReboot", "AdminPermanentFailure"];
const LONGEST_REASON: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Phase {
    /// It has joined, and has not been Ready yet.
    Arriving,
    InService,
    Cordoned,
    Rebooting,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub(super) phase: Phase,
    pub(super) reasons: Vec<String>,
    pub(super) is_cordoned: bool,
    /// CKS has said that it is removing it.
    pub(super) is_leaving: bool,
    pub(super) created: Option<Seconds>,
    pub(super) pool: String,
    pub(super) rack: Option<String>,
    /// Its rack is one NVLink domain, which fails as a whole.
    pub(super) is_nvl: bool,
    pub(super) gpus: i64,
}

impl Standing {
    /// `pool` is the key of its pool, or empty.
    pub fn of(node: &Node, pool: &str) -> Self {
        let faults = faults_of(node);
        let (phase, reasons) = if !faults.is_empty() {
            (Phase::Failed, faults)
        } else if state::is_reboot(node.state()) {
            (Phase::Rebooting, cordon_reasons(node).collect())
        } else if !node.is_ready() {
            (Phase::Failed, vec![NOT_READY.into()])
        } else if node.cordoned {
            (Phase::Cordoned, cordon_reasons(node).collect())
        } else {
            (Phase::InService, Vec::new())
        };
        Self {
            phase,
            reasons,
            is_cordoned: node.cordoned,
            is_leaving: node.holding("CWNodeRemoval").is_some(),
            created: node.created,
            pool: pool.into(),
            rack: node.rack().map(String::from),
            is_nvl: node.nvlink_domain().is_some(),
            gpus: node.allocatable.gpus,
        }
    }

    /// That is also how a Node looks while it boots or shuts down.
    pub(super) fn is_only_unready(&self) -> bool {
        self.phase == Phase::Failed && self.reasons == [NOT_READY]
    }
}

fn cordon_reasons(node: &Node) -> impl Iterator<Item = String> {
    let reasons = node.cordon_reasons().filter(|_| node.cordoned);
    reasons.map(|reason| reason.chars().take(LONGEST_REASON).collect())
}

fn faults_of(node: &Node) -> Vec<String> {
    let is_planned = |reason: &String| {
        let has_prefix = reason.starts_with("Admin") || reason.starts_with("NLCC");
        has_prefix && !ABRUPT_REASONS.contains(&reason.as_str())
    };
    let mut faults = Vec::from_iter(node.is_preempted().then(|| PREEMPTED.to_owned()));
    faults.extend(cordon_reasons(node).filter(|reason| !is_planned(reason)));
    if node.state() == state::REBOOT_FAILED {
        faults.push(REBOOT_FAILED.into());
    } else if state::is_failure(node.state()) {
        faults.push(TRIAGE.into());
    }
    faults
}
