//! Cordoned Nodes, grouped by what comes next for them, and faults of the fabric.

use super::{
    Cause, Deadline, Finding, Level, Owner, Remedy,
    cordon::{ADVICE_FOR_KEPT, Course},
    deadline::{CKS_TIMEOUT, out_since},
    reboots,
};
use crate::{
    cks::state,
    model::{Host, Node, Scene, by_workload},
    review::maintenance::NodeAction,
    text::{count, count_verb, group_by},
    time::{DAY, MINUTE, Seconds},
};

/// This many link faults on one fabric point at the fabric, not at the Nodes.
const FABRIC_FAULT: usize = 3;
/// CKS waits for work without a limit. After this long, someone should know of the Node.
const WORK_TIMEOUT: Seconds = DAY;
const PREEMPTION_TIMEOUT: Seconds = 15 * MINUTE;

/// Nodes with the same kind share a finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    course: Course,
    reason: String,
    words: String,
    /// Whose it has become, by lasting too long.
    overdue: Option<Owner>,
    can_be_undone: bool,
}

pub fn find(scene: &Scene) -> Vec<Finding> {
    let kind_of = |host: &&Host| {
        let node = &*host.node;
        let course = Course::of(node).filter(|_| faulty_fabric(scene, node).is_none())?;
        let course = course.in_pool(scene.pool);
        // A Node that is rebooting, or failed to, has a finding for that.
        if state::is_reboot(node.state()) || node.state() == state::REBOOT_FAILED {
            return None;
        }
        let deadline = deadline(scene, host, course);
        let is_overdue = course.owner() == Owner::Nobody && scene.now >= deadline.at;
        Some(Kind {
            course,
            reason: course.reason(node),
            words: course.in_words(node),
            overdue: is_overdue.then_some(deadline.owner),
            can_be_undone: undo(course).is_some_and(|action| action.refusal(node).is_none()),
        })
    };
    let cordoned = scene.hosts.iter().filter(|host| host.node.cordoned);
    let groups = group_by(cordoned, kind_of).into_iter();
    let of_cordons = groups.filter_map(|(kind, hosts)| Some(finding(scene, &kind?, &hosts)));
    of_cordons.chain(fabrics(scene)).collect()
}

fn undo(course: Course) -> Option<NodeAction> {
    match course {
        Course::OwnCordon => Some(NodeAction::Uncordon),
        Course::OwnReboot => Some(NodeAction::CancelReboot),
        _ => None,
    }
}

fn deadline(scene: &Scene, host: &Host, course: Course) -> Deadline {
    let node = &host.node;
    let since = out_since(scene, host);
    if course == Course::Preemption {
        return Deadline::coreweaves(host.seen_out_since.unwrap_or(since) + PREEMPTION_TIMEOUT);
    }
    if !course.waits_for_work() || !node.is_ready() {
        return Deadline::coreweaves(since + CKS_TIMEOUT);
    }
    if reboots::is_awaited(scene, host) {
        return Deadline::yours(since + WORK_TIMEOUT);
    }
    // CKS's turn began when the last of the work ended.
    let emptied = node.condition("CWActive").and_then(|active| active.since).unwrap_or(since);
    Deadline::coreweaves(since.max(emptied) + CKS_TIMEOUT)
}

fn finding(scene: &Scene, kind: &Kind, hosts: &[&Host]) -> Finding {
    let nodes = || hosts.iter().map(|host| &*host.node);
    let course = kind.course;
    let cause = if course == Course::Preemption { Cause::Preempted } else { Cause::Cordoned };
    let title = title(kind, hosts);
    let detail = format!(
        "{} Cordoned Nodes count toward the pool's size, but take no new Pods.",
        kind.words
    );
    let finding = match course.owner() {
        Owner::You if course == Course::Kept => {
            Finding::new(cause, Owner::You, title, detail).next(ADVICE_FOR_KEPT, Some(Remedy::Edit))
        }
        Owner::You => yours(Finding::intended(cause, title, &detail), kind, hosts),
        Owner::Coreweave => Finding::new(cause, Owner::Coreweave, title, detail),
        Owner::Nobody if hosts.iter().any(|host| is_drained_with_work(host)) => {
            let detail =
                format!("The fault is CoreWeave's, but only you can save the work. {detail}");
            Finding::new(cause, Owner::You, title, detail).next(
                "Save a checkpoint, and move the work to the replacement Node. CKS drains the \
                 faulty Node when the prefill timeout ends.",
                Some(Remedy::Ticket),
            )
        }
        Owner::Nobody => {
            let deadlines = hosts.iter().map(|host| deadline(scene, host, course));
            let first = deadlines.min().expect("a group has a Node");
            Finding::patient(cause, scene, first, title, &detail)
                .next_if(Owner::Nobody, advice(course), ticket_unless_spot(course))
                .next_if(
                    Owner::You,
                    "CKS is waiting for the work on these Nodes. Checkpoint it, and move it.",
                    Some(Remedy::Workloads),
                )
        }
    };
    let work = hosts.iter().flat_map(|host| host.pods()).filter(|pod| pod.is_work());
    let work = by_workload(work, Some(scene.now));
    finding
        .evidence(nodes().map(sign))
        .evidence(work.iter().map(|line| format!("Runs there: {line}")))
        .on(nodes())
}

fn title(kind: &Kind, hosts: &[&Host]) -> String {
    let who = kind.course.requester(&hosts[0].node);
    let nodes = count(hosts.len(), "Node");
    let cordoned = format!("{} cordoned", count_verb(hosts.len(), "Node", "is", "are"));
    match kind.course {
        Course::Preemption => {
            format!("{} being taken back", count_verb(hosts.len(), "spot Node", "is", "are"))
        }
        Course::OwnCordon => format!("{who} cordoned {nodes}"),
        Course::OwnReboot | Course::OwnRebootAtOnce => format!("{who} asked to reboot {nodes}"),
        Course::Rollout => format!("{nodes} will reboot for your rollout when the work ends"),
        Course::Kubectl => format!("{cordoned} with kubectl"),
        Course::Removal => format!("{cordoned} to be removed"),
        course => format!("{cordoned} {} ({})", purpose(course), kind.reason),
    }
}

/// To follow "is cordoned", where CKS has given a reason.
fn purpose(course: Course) -> &'static str {
    match course {
        Course::TriageAtOnce | Course::DrainAndTriage | Course::Triage => "for inspection",
        Course::Kept => "after a fault, and will not be replaced",
        Course::RebootAtOnce => "for an immediate reboot",
        Course::DrainAndReboot => "after a fault, to reboot when the work ends",
        Course::RebootWhenIdle => "to reboot when the work ends",
        Course::Transition => "to reboot or update when the work ends",
        Course::FaultHold => "until a network fault clears",
        Course::AdminHold => "by an administrator",
        Course::SomeonesCordon => "by a person",
        _ => "for an unknown reason",
    }
}

/// The way to undo it.
fn yours(finding: Finding, kind: &Kind, hosts: &[&Host]) -> Finding {
    let undo = undo(kind.course).filter(|_| kind.can_be_undone);
    let step = match (kind.course, undo) {
        (Course::OwnCordon, Some(_)) => "Uncordon the Nodes when the cordon is no longer needed.",
        (Course::OwnReboot, Some(_)) => "Let it happen, or cancel the reboot.",
        (Course::OwnCordon | Course::OwnReboot, None) => {
            "You can undo it once the Node is back in service (the state \"production\")."
        }
        (Course::Rollout, _) => {
            "Let it happen, or cancel a Node's reboot on the pool's Configuration tab."
        }
        (Course::Kubectl, _) => "Find out who needs the cordon. If nobody does, uncordon.",
        (Course::SomeonesCordon, _) => "Ask your team whose cordon it is, and then CoreWeave.",
        _ => "It cannot be cancelled.",
    };
    let remedy = (undo == Some(NodeAction::Uncordon)).then_some(Remedy::Uncordon);
    let names = hosts.iter().map(|host| host.node.name.to_string());
    let uncordon = ["uncordon".to_owned()].into_iter().chain(names);
    let kubectl = (kind.course == Course::Kubectl).then(|| uncordon.collect());
    Finding { undo, kubectl, level: Level::Info, ..finding.next(step, remedy) }
}

/// Waiting would end the work, so this is not for waiting out.
fn is_drained_with_work(host: &Host) -> bool {
    host.has_work() && host.node.holding("Prefill").is_some()
}

fn advice(course: Course) -> &'static str {
    if course == Course::Preemption {
        "Checkpoint now, and wait."
    } else if course.waits_for_work() {
        "Wait: CKS goes on by itself once no work runs there."
    } else {
        "Wait while CKS deals with the Node. Restart any job that was running on it."
    }
}

fn ticket_unless_spot(course: Course) -> Option<Remedy> {
    (course != Course::Preemption).then_some(Remedy::Ticket)
}

fn sign(node: &Node) -> String {
    let mut kinds = node.cordon_reasons().chain(["PendingPhaseState"]);
    match kinds.find_map(|kind| node.holding(kind)) {
        Some(condition) => format!("{}: {condition}", node.name),
        None => format!("{}: cordoned, state {}", node.name, node.state()),
    }
}

fn faulty_fabric<'a>(scene: &Scene, node: &'a Node) -> Option<&'a str> {
    node.fabric().filter(|fabric| {
        node.has_link_fault() && scene.link_faults.get(*fabric) >= Some(&FABRIC_FAULT)
    })
}

fn fabrics(scene: &Scene) -> Vec<Finding> {
    let faulty = scene.nodes().filter(|node| node.has_link_fault());
    let finding = |(fabric, nodes): (Option<&str>, Vec<&Node>)| {
        let fabric = fabric?;
        let all = count(*scene.link_faults.get(fabric)?, "InfiniBandLinkFault");
        let title = format!("InfiniBand fabric {fabric} is faulty");
        let detail = "Many Nodes have link faults at once, so the cause is probably the network \
            between them. If the links keep dropping, CKS may evict their Pods.";
        let finding = Finding::new(Cause::Fabric, Owner::Coreweave, title, detail)
            .evidence([format!("{all} in the cluster, {} in this pool", nodes.len())])
            .evidence(nodes.iter().filter_map(|node| {
                Some(format!("{}: {}", node.name, Course::of(node)?.reason(node)))
            }));
        Some(finding.on(nodes).critical())
    };
    group_by(faulty, |node| faulty_fabric(scene, node)).into_iter().filter_map(finding).collect()
}
