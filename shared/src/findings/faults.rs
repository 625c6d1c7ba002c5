//! Pools that CKS has rejected, and faults of the platform itself.

use super::{Cause, Deadline, Finding, Owner, Remedy};
use crate::{
    cks::POOL_CONDITIONS,
    model::{Condition, Reporting, Scene},
    time::{HOUR, MINUTE},
};

/// An unknown reason of one of these may be why the pool is not at its target.
const SIZING_CONDITIONS: [&str; 4] = ["Validated", "Quota", "AtTarget", "Capacity"];

pub fn find(scene: &Scene) -> Vec<Finding> {
    let status = &scene.pool.status;
    let mut findings: Vec<_> =
        status.conditions.iter().filter_map(|condition| from_condition(scene, condition)).collect();
    if status.reporting == Reporting::Unreadable {
        let detail = "CKS wrote the status in a form that Pooldeck does not know, so the number of Nodes \
             is unknown.";
        let finding =
            Finding::new(Cause::Unreadable, Owner::You, "The status cannot be read", detail);
        findings.push(finding.next("Read the status with kubectl.", None));
    }
    findings.extend(silence(scene));
    findings.extend(slow_deletion(scene));
    let disabled = scene.last_event(&["CWNodePoolDisabled"]);
    let revived = scene.last_event(&["CWNodeAssigned", "CWNodeRegistered"]);
    if disabled.is_some_and(|disabled| revived.is_none_or(|revived| revived.at <= disabled.at)) {
        let finding = Finding::new(
            Cause::Disabled,
            Owner::Coreweave,
            "CKS has disabled this pool",
            "This is a fault on CoreWeave's side.",
        );
        findings.push(finding.events(scene, &["CWNodePoolDisabled"]).critical());
    }
    // An old revision that no Node runs and that is not staged does no harm.
    let in_use = status
        .revisions
        .iter()
        .filter(|r| r.active_nodes > 0 || status.profile.as_ref().is_none_or(|p| *p == r.profile));
    let disabled: Vec<String> = in_use
        .filter(|r| r.disabled)
        .map(|r| format!("Revision {} is disabled", r.profile))
        .collect();
    if !disabled.is_empty() {
        let title = "A Node configuration in use is disabled";
        findings.push(
            Finding::new(
                Cause::DisabledRevision,
                Owner::Coreweave,
                title,
                "This is a fault on CoreWeave's side.",
            )
            .evidence(disabled),
        );
    }
    findings
}

fn silence(scene: &Scene) -> Option<Finding> {
    let pool = scene.pool;
    let is_late = scene.now >= pool.created.unwrap_or(scene.unchanged_since) + 10 * MINUTE;
    (pool.status.reporting == Reporting::Silent && is_late).then(|| {
        let detail = "CKS should give every pool a status, and has given this one none for more \
            than 10 minutes.";
        Finding::new(Cause::Silent, Owner::Coreweave, "CKS has not answered this pool", detail)
    })
}

fn slow_deletion(scene: &Scene) -> Option<Finding> {
    let removal = scene.pool.status.condition("NodesRemoved").and_then(|removal| removal.since);
    let is_late = scene.now >= removal.unwrap_or(scene.unchanged_since) + HOUR;
    (scene.pool.deleting && is_late).then(|| {
        let title = "The deletion has taken more than an hour";
        let detail = "CKS deletes a pool without waiting for its workloads, so they are not the \
            cause. Check whether the pool has a finalizer of your own.";
        Finding::new(Cause::SlowDeletion, Owner::Coreweave, title, detail)
            .conditions(scene, &["NodesRemoved"])
    })
}

fn from_condition(scene: &Scene, condition: &Condition) -> Option<Finding> {
    let finding = match (&*condition.kind, &*condition.reason) {
        ("Validated", "Invalid") => {
            let detail = "Most often the zone does not offer this instance type, or a Node affinity is wrong.";
            let wrong_type = ["CWInstanceTypeNotInZone", "CWInvalidInstanceType"];
            let finding =
                Finding::new(Cause::Invalid, Owner::You, "CKS rejected this pool", detail)
                    .critical();
            match scene.last_event(&wrong_type) {
                Some(_) => finding.next(
                    "A pool's instance type cannot be changed. Duplicate the pool with another \
                     type, and delete this one.",
                    Some(Remedy::Duplicate),
                ),
                None => finding.next(
                    "Correct the manifest. To change the type, make a new pool.",
                    Some(Remedy::Edit),
                ),
            }
            .events(scene, &[wrong_type[0], wrong_type[1], "CWNodePoolInvalidNodeAffinity"])
        }
        ("Validated", "InternalError")
            if condition.message.to_lowercase().contains("unable to create configuration") =>
        {
            let detail = "Often gpu.version names a driver that does not exist.";
            Finding::new(
                Cause::NoConfiguration,
                Owner::You,
                "CKS cannot build the Node configuration",
                detail,
            )
            .next("Check gpu.version. If it is right, open a ticket.", Some(Remedy::Edit))
            .critical()
        }
        (kind, "InternalError") => {
            let deadline = Deadline::coreweaves(
                condition.since.unwrap_or(scene.unchanged_since) + 10 * MINUTE,
            );
            let title = format!("CKS reports an internal error in {kind}");
            Finding::patient(
                Cause::InternalError,
                scene,
                deadline,
                title,
                "CKS tries again by itself. If the error lasts, it is CoreWeave's to fix.",
            )
        }
        ("PrefillEnabled", "InvalidTimeout") => Finding::new(
            Cause::PrefillTimeout,
            Owner::You,
            "Prefill is off",
            "CKS does not accept this prefill.timeout.",
        )
        .next("Set it to 24h or less.", Some(Remedy::Edit)),
        (kind, reason) => {
            let (_, known) = POOL_CONDITIONS.iter().find(|(known, _)| *known == kind)?;
            SIZING_CONDITIONS.contains(&kind).then_some(())?;
            (!known.contains(&reason) && !condition.is_true()).then_some(())?;
            let detail = "Pooldeck does not know this reason, and shows it as CKS gave it.";
            Finding::new(
                Cause::UnknownReason,
                Owner::Coreweave,
                format!("{kind}: {reason}"),
                detail,
            )
            .next(
                "Read the message. If it does not say what to do, ask CoreWeave.",
                Some(Remedy::Ticket),
            )
        }
    };
    Some(finding.evidence([condition.to_string()]))
}
