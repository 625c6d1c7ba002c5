//! Pods that wait for this pool, and whether more Nodes would help them.

use super::{Cause, Deadline, Finding, Owner, Remedy};
use crate::{
    cks::{label, unconfirmed},
    model::{Gate, Host, Packing, Pod, Pool, Scene, WaitingGpus, by_workload},
    text::{Text, count_verb, group_by},
    time::MINUTE,
};

/// Why Nodes do not come. A pool that is rejected explains the most.
const SHORTFALLS: [Cause; 13] = [
    Cause::Invalid,
    Cause::NoConfiguration,
    Cause::Disabled,
    Cause::Silent,
    Cause::Booting,
    Cause::OverQuota,
    Cause::NoQuota,
    Cause::QuotaCut,
    Cause::Affinity,
    Cause::Queued,
    Cause::NoCapacity,
    Cause::Stuck,
    Cause::Unexplained,
];
const OUTAGES: [Cause; 7] = [
    Cause::Fabric,
    Cause::Cordoned,
    Cause::Rebooting,
    Cause::RebootFailed,
    Cause::NotReady,
    Cause::Preempted,
    Cause::ShortRacks,
];

/// `others` are the pool's other findings, which say what the Pods are waiting for.
pub fn find(scene: &Scene, others: &[Finding]) -> Vec<Finding> {
    let finding = |(gate, pods): (Option<Gate>, Vec<&Pod>)| {
        let finding = match gate {
            Some(gate) => gated(gate, pods.len()),
            None => with_packing(unscheduled(scene, &pods, others), scene),
        };
        finding.evidence(by_workload(pods, Some(scene.now)))
    };
    group_by(waiting_pods(scene), |pod| pod.gate).into_iter().map(finding).collect()
}

/// The GPUs that the Pods ask for which wait for this pool.
pub fn waiting_gpus(scene: &Scene) -> WaitingGpus {
    let mut waiting = WaitingGpus::default();
    for pod in waiting_pods(scene) {
        let names_only_this_pool = |(key, values): &(Text, Vec<Text>)| {
            *key == label::POOL && values.iter().all(|name| *name == scene.pool.name.as_str())
        };
        if pod.wants.iter().all(|term| term.iter().any(names_only_this_pool)) {
            waiting.own += pod.requests.gpus;
        } else {
            waiting.shared += pod.requests.gpus;
        }
    }
    waiting
}

fn gated(gate: Gate, pods: usize) -> Finding {
    let held = count_verb(pods, "Pod", "is", "are");
    let (title, step) = match gate {
        Gate::Kueue => (
            format!("{held} held by Kueue"),
            "They wait for Kueue's quota. The Workloads page shows its queues.",
        ),
        Gate::Other => (
            format!("{held} held by a scheduling gate"),
            "Look at the controller that set the gate.",
        ),
    };
    let detail = "The scheduler does not see them yet, so more Nodes would not start them.";
    Finding::intended(Cause::GatedPods, title, detail).next(step, None)
}

fn unscheduled(scene: &Scene, pods: &[&Pod], others: &[Finding]) -> Finding {
    let spec = &scene.pool.spec;
    let title = format!("{} for this pool", count_verb(pods.len(), "Pending Pod", "waits", "wait"));
    let yours = |detail: &str| Finding::new(Cause::PendingPods, Owner::You, &title, detail);
    let first_of = |causes: &[Cause]| {
        causes.iter().find_map(|cause| others.iter().find(|finding| cause.is_of(finding)))
    };
    let made = pods.iter().filter_map(|pod| pod.created).min().unwrap_or(scene.unchanged_since);
    let patient = |detail: &str| {
        let deadline = Deadline::yours(made + 30 * MINUTE);
        Finding::patient(Cause::PendingPods, scene, deadline, title.clone(), detail)
    };
    let check_pods = "Read the Pods' events, and check their requests, tolerations and affinity.";

    let is_too_big = |pod: &&Pod| {
        let fits = |host: &Host| host.node.allocatable.holds(pod.requests);
        let lacks_gpus = scene.gpus_per_node().is_some_and(|gpus| pod.requests.gpus > gpus);
        lacks_gpus || (!scene.hosts.is_empty() && !scene.hosts.iter().any(fits))
    };
    let idle = scene.hosts.iter().filter(|host| scene.pods_known && host.is_idle()).count();
    if let Some(rejection) = first_of(&SHORTFALLS[..2]) {
        let step = "Fix the pool first: no Node can be added until then.";
        yours(&format!("{}.", rejection.title)).next(step, rejection.remedy)
    } else if pods.iter().all(is_too_big) {
        yours("They ask for more than a Node here has, so more Nodes would not help.")
            .next("Lower their requests, or send them to another pool.", None)
    } else if idle >= pods.len() {
        let idle = count_verb(idle, "Node", "is", "are");
        patient(&format!("{idle} idle, so more Nodes would not help.")).next_if(
            Owner::You,
            check_pods,
            None,
        )
    } else if let Some(cause) = first_of(&SHORTFALLS).or(first_of(&OUTAGES)) {
        because_of(cause, title.clone())
    } else if scene.pool.status.current < spec.target() {
        patient("They can start when the missing Nodes arrive.").next_if(
            Owner::You,
            check_pods,
            None,
        )
    } else if spec.autoscaling && spec.target() == 0 && spec.max_nodes > 0 {
        yours("A pool that never had a Node may not scale up from zero.")
            .next("If the autoscaler does not act, set the target to 1 once.", Some(Remedy::Scale))
    } else if spec.autoscaling && spec.target() < spec.max_nodes {
        patient("The autoscaler has room to add Nodes.").next_if(Owner::You, check_pods, None)
    } else if spec.autoscaling {
        yours("No Node here has room for them, and the autoscaler is at its maximum.")
            .next("Raise maxNodes.", Some(Remedy::Edit))
    } else {
        yours("No Node here has room for them, and the pool will not grow by itself.").next(
            "Grow the pool, or check the Pods' requests and tolerations.",
            Some(Remedy::Scale),
        )
    }
}

/// Nodes that are paid for already may be the quickest to get.
fn with_packing(mut finding: Finding, scene: &Scene) -> Finding {
    if let Some(Packing { nodes_with_work, fits_on }) = Packing::of(scene) {
        finding.detail += &format!(
            " The running work would fit on {fits_on} of its {nodes_with_work} Nodes, so moving \
             small Pods together could free {}.",
            nodes_with_work - fits_on
        );
    }
    finding
}

/// The Pods' wait has the owner and the deadline of what they wait for.
fn because_of(cause: &Finding, title: String) -> Finding {
    let detail = format!("No Node is free, and new ones are held up: {}.", cause.title);
    let finding = Finding::new(Cause::PendingPods, cause.owner, title, detail);
    let deadline = cause.deadline();
    Finding {
        level: if deadline.is_some() { cause.level } else { finding.level },
        wait_until: deadline.map(|deadline| deadline.at),
        later_owner: deadline.map(|deadline| deadline.owner),
        ..finding
            .next("Deal with the missing Nodes first, as their finding on this page says.", None)
    }
}

fn waiting_pods<'a>(scene: &Scene<'a>) -> impl Iterator<Item = &'a Pod> {
    let pods = scene.unscheduled.iter().map(AsRef::as_ref);
    pods.filter(|pod| waits_for(pod, scene.pool, scene.hosts))
}

/// Whether `waits_for` says the same of every Pod, for two states of a pool.
pub fn is_wanted_alike(one: (&Pool, &[Host]), other: (&Pool, &[Host])) -> bool {
    let [one, other] = [one, other].map(|(pool, hosts)| {
        (&pool.name, &pool.spec.instance_type, hosts.first().map(|host| &host.node.labels))
    });
    one == other
}

/// Whether the Pod asks for labels that this pool's Nodes have, or would have.
pub fn waits_for(pod: &Pod, pool: &Pool, hosts: &[Host]) -> bool {
    let has = |key: &str| match key {
        label::POOL => Some(pool.name.as_str()),
        label::TYPE | label::KUBERNETES_TYPE | unconfirmed::INSTANCE_TYPE_LABEL => {
            Some(&*pool.spec.instance_type)
        }
        _ => hosts.first()?.node.label(key),
    };
    let is_met = |(key, values): &(Text, Vec<Text>)| {
        has(key).is_some_and(|value| values.iter().any(|wanted| *wanted == value))
    };
    let is_users = !pod.is_verification();
    is_users
        && pod.wants.iter().any(|term| {
            let is_specific = term.iter().any(|(key, _)| !key.starts_with("kubernetes.io/"));
            is_specific && term.iter().all(is_met)
        })
}
