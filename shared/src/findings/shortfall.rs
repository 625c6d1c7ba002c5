//! Why a pool has fewer Nodes than its target.

use super::{Cause, Deadline, Finding, Owner, Remedy, deadline::since};
use crate::{
    cks::NODES_PER_RACK,
    model::Scene,
    text::{count, count_verb},
    time::{DAY, MINUTE, Seconds},
};

const QUOTA_STEP: &str =
    "Lower the target, shrink another pool of this type first, or ask CoreWeave for more quota.";

pub fn find(scene: &Scene) -> Vec<Finding> {
    let status = &scene.pool.status;
    let target = scene.pool.spec.target();
    // What its racks lack has a finding of its own.
    let absent = scene.racks().map_or(0, |racks| racks.absent_nodes);
    if status.current + absent >= target {
        return Vec::new();
    }
    let unaccounted = target - status.current - absent - status.booting - status.queued;
    let booting = (status.booting > 0).then(|| booting(scene));
    let queued = (status.queued > 0).then(|| queued(scene));
    let rest = (unaccounted > 0).then(|| rest(scene, unaccounted)).flatten();
    [booting, queued, rest].into_iter().flatten().map(|finding| finding.counts(scene)).collect()
}

fn booting(scene: &Scene) -> Finding {
    let title = format!("{} booting", count_verb(scene.pool.status.booting, "Node", "is", "are"));
    let failures = scene.events.iter().take_while(|event| event.reason != "CWNodeRegistered");
    if failures
        .filter(|event| event.reason == "CWNodeDeliverFail")
        .map(|event| event.count.max(1))
        .sum::<i64>()
        > 1
    {
        return Finding::new(
            Cause::Booting,
            Owner::Coreweave,
            "Nodes keep failing to be delivered",
            format!("{title}."),
        )
        .events(scene, &["CWNodeDeliverFail"]);
    }
    let assigned = scene.last_event(&["CWNodeAssigned", "CWNodePoolScaledUp"]);
    let started = since(scene, "AtTarget").max(assigned.map_or(0, |event| event.at));
    let minutes = if scene.gpus_per_node() == Some(0) { 15 } else { 30 };
    let detail = format!(
        "Booting takes 5 to 15 minutes. Contact CoreWeave if it takes more than {minutes}."
    );
    Finding::patient(
        Cause::Booting,
        scene,
        Deadline::coreweaves(started + minutes * MINUTE),
        title,
        &detail,
    )
}

fn queued(scene: &Scene) -> Finding {
    let title = format!(
        "{} queued for capacity",
        count_verb(scene.pool.status.queued, "Node", "is", "are")
    );
    let has_quota = scene.pool.status.reason("Quota") == "Under";
    let owner = if has_quota { Owner::Coreweave } else { Owner::You };
    let deadline = Deadline { at: last_progress(scene) + DAY, owner };
    let detail = match scene.hardware().is_some_and(|hardware| hardware.rack) {
        true => {
            "The zone has no free racks of this type. CKS delivers them, a whole rack at a \
            time, as they become free."
        }
        false => "The zone has no free Nodes of this type. CKS delivers them as they become free.",
    };
    Finding::patient(Cause::Queued, scene, deadline, title, detail)
        .next_if(Owner::You, QUOTA_STEP, Some(Remedy::Scale))
        .conditions(scene, &["Capacity", "Quota"])
}

/// CoreWeave gives no figure for a wait that never moves. A day from this time is Pooldeck's.
fn last_progress(scene: &Scene) -> Seconds {
    let event = scene.last_event(&["CWNodeAssigned", "CWNodeRegistered"]).map(|event| event.at);
    let joined = scene.nodes().filter_map(|node| node.created);
    joined.chain(event).fold(since(scene, "Capacity"), Seconds::max)
}

/// Nodes that are neither present, booting nor queued.
fn rest(scene: &Scene, missing: i64) -> Option<Finding> {
    let status = &scene.pool.status;
    let nodes = match scene.racks() {
        Some(_) if missing % NODES_PER_RACK == 0 => count(missing / NODES_PER_RACK, "rack"),
        _ => count(missing, "Node"),
    };
    let was_queued = status.queued > 0
        || status.booting > 0
        || scene.last_event(&["CWNodeRequestQueued"]).is_some();
    // Events expire. Only while the request's own are there does a missing one prove anything.
    let request = scene.last_event(&["CWNodePoolScaledUp", "CWNodePoolCreated"]);
    let is_under_target = status.reason("AtTarget") == "UnderTarget";
    let finding = match (status.reason("Quota"), status.reason("Capacity")) {
        ("Over", _) => {
            let detail = "Quota counts your whole organisation for this instance type, compute class \
                 and zone.";
            Finding::new(Cause::OverQuota, Owner::You, format!("{nodes} over quota"), detail)
                .next(QUOTA_STEP, Some(Remedy::Scale))
        }
        ("NotSet", _) => {
            let detail =
                "Your organisation has no quota for this instance type, compute class and zone.";
            Finding::new(Cause::NoQuota, Owner::You, "No quota for this instance type", detail)
                .next("Ask CoreWeave for quota.", Some(Remedy::Ticket))
        }
        (_, "PartialNodeAffinity" | "NoneAvailableNodeAffinity") => {
            let title = format!("The pool's Node affinity rules out {nodes}");
            Finding::new(
                Cause::Affinity,
                Owner::You,
                title,
                "There are free Nodes, but they do not match it.",
            )
            .next("Loosen or remove the affinity.", Some(Remedy::Edit))
        }
        (_, "Partial" | "NoneAvailable") => {
            let reserved =
                !scene.pool.spec.spot && scene.hardware().is_some_and(|hardware| hardware.reserved);
            let title = format!("No capacity for {nodes}");
            let detail = "The zone has no free Nodes of this type, or only some on another \
                InfiniBand fabric. CKS keeps trying. If you have reserved them, CoreWeave has to \
                deliver them.";
            if reserved {
                Finding::new(Cause::NoCapacity, Owner::Coreweave, title, detail)
            } else {
                let deadline = Deadline::yours(last_progress(scene) + DAY);
                let step = "Ask CoreWeave when it expects capacity, or use another instance type.";
                Finding::patient(Cause::NoCapacity, scene, deadline, title, detail).next_if(
                    Owner::You,
                    step,
                    Some(Remedy::Ticket),
                )
            }
        }
        // While AtTarget still says TargetMet, CKS has not yet seen the new target.
        _ if status.reason("AtTarget") == "TargetMet" => unnoticed(scene, &nodes)?,
        ("Under", _) if was_queued => {
            let detail = "CKS delivers only as many Nodes as your organisation's quota still \
                allows, and reports no error for the rest. For rack types it rounds down to \
                whole racks.";
            Finding::new(
                Cause::QuotaCut,
                Owner::You,
                format!("{nodes} held back by your quota"),
                detail,
            )
            .next(QUOTA_STEP, Some(Remedy::Scale))
        }
        (_, "Sufficient") if is_under_target && !was_queued && request.is_some() => {
            let detail = "There is capacity, yet nothing is queued or booting. This is a fault on \
                 CoreWeave's side.";
            Finding::new(
                Cause::Stuck,
                Owner::Coreweave,
                format!("{nodes} missing without a cause"),
                detail,
            )
            .critical()
        }
        (_, "Sufficient") if is_under_target => unexplained(&nodes),
        _ => unnoticed(scene, &nodes)?,
    };
    Some(finding.conditions(scene, &["Quota", "Capacity"]))
}

/// CKS gets some minutes to answer a new target.
fn unnoticed(scene: &Scene, nodes: &str) -> Option<Finding> {
    (scene.now >= scene.unchanged_since + 10 * MINUTE).then(|| unexplained(nodes))
}

fn unexplained(nodes: &str) -> Finding {
    let title = format!("{nodes} missing, and the cause is not known");
    let detail = "Either your quota is used up, which CKS does not always report, or CKS has a \
        fault. The events that would tell have expired, or cannot be read.";
    Finding::new(Cause::Unexplained, Owner::Nobody, title, detail).next(
        "Compare your organisation's quota with all of its Nodes of this type. If there is room, \
         open a ticket.",
        Some(Remedy::Ticket),
    )
}
