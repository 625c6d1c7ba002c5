//! Runs that wait for this pool, and whether more Nodes would help them.

use super::{Cause, Deadline, Finding, Owner, Remedy};
use crate::{
    fit::{Capacity, Fit, Packing, Question, Reason, Verdict, could_use, waits_for},
    model::{Gate, Group, Scene, Waiting, without_kind},
    text::{count_verb, group_by},
    time::MINUTE,
};

const RUNS_LISTED: usize = 12;
/// So that a long queue does not slow every change of its pool. The Workloads page has all.
const RUNS_TRIED: usize = 3;
const HOLDERS_NAMED: usize = 3;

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
    let finding = |(gate, mut runs): (Option<Gate>, Vec<&Waiting>)| {
        runs.sort_by_key(|run| run.since);
        let pods = runs.iter().flat_map(|run| groups_here(scene, run)).map(|group| group.pods);
        let pods = pods.fold(0, i64::saturating_add);
        let finding = match gate {
            Some(gate) => gated(gate, pods),
            None => with_packing(unscheduled(scene, &runs, pods, others), scene),
        };
        let rest =
            runs.len().checked_sub(RUNS_LISTED + 1).map(|rest| format!("and {} more", rest + 1));
        finding.evidence(runs.iter().take(RUNS_LISTED).map(|run| run.line(scene.now)).chain(rest))
    };
    let runs = scene.waiting.iter().map(AsRef::as_ref);
    let runs = runs.filter(|run| waits_for(run, scene.pool, scene.hosts));
    group_by(runs, |run| run.gate).into_iter().map(finding).collect()
}

fn groups_here<'a>(scene: &Scene, run: &'a Waiting) -> impl Iterator<Item = &'a Group> {
    run.groups.iter().filter(|group| could_use(group, scene.pool, scene.hosts))
}

/// The oldest of the runs that does not fit this pool, and what it lacks here.
fn first_misfit<'a>(scene: &Scene, runs: &[&'a Waiting]) -> Option<(&'a Waiting, Fit)> {
    let capacity = Capacity::of(scene.hosts);
    let fit = |run: &&'a Waiting| {
        let groups = Vec::from_iter(groups_here(scene, run).cloned());
        (*run, capacity.fit(Question::now(&groups)))
    };
    runs.iter().take(RUNS_TRIED).map(fit).find(|(_, fit)| fit.verdict == Verdict::No)
}

/// "train in ml does not fit here. It needs 64 Nodes and 10 are free. The rest is held by …".
fn in_words(run: &Waiting, fit: &Fit) -> String {
    let name = if run.is_hidden() { "The oldest run" } else { without_kind(&run.name) };
    let others = fit.blockers.iter().filter(|other| **other != run.name || run.is_hidden());
    let holders = Vec::from_iter(others.map(|other| without_kind(other)));
    let holders = match holders.split_at_checked(HOLDERS_NAMED) {
        _ if holders.is_empty() => String::new(),
        Some((named, [_, ..])) => format!(" The rest is held by {} and others.", named.join(", ")),
        _ => format!(" The rest is held by {}.", holders.join(", ")),
    };
    format!("{name} does not fit here. {}{holders}", fit.why)
}

fn gated(gate: Gate, pods: i64) -> Finding {
    let held = count_verb(pods, "Pod", "is", "are");
    let (title, step) = match gate {
        Gate::Kueue => (
            format!("{held} held by Kueue"),
            "Kueue holds them for quota or for room. The Workloads page says which for each run.",
        ),
        Gate::Other => (
            format!("{held} held by a scheduling gate"),
            "Look at the controller that set the gate.",
        ),
    };
    let detail = "The scheduler does not see them yet, so more Nodes alone may not start them.";
    Finding::intended(Cause::GatedPods, title, detail).next(step, None)
}

fn unscheduled(scene: &Scene, runs: &[&Waiting], pods: i64, others: &[Finding]) -> Finding {
    let spec = &scene.pool.spec;
    let title = format!("{} for this pool", count_verb(pods, "Pending Pod", "waits", "wait"));
    let first_of = |causes: &[Cause]| {
        causes.iter().find_map(|cause| others.iter().find(|finding| cause.is_of(finding)))
    };
    let yours = |detail: &str| Finding::new(Cause::PendingPods, Owner::You, &title, detail);
    let patient = |detail: &str| {
        let made = runs.iter().filter_map(|run| run.since).min().unwrap_or(scene.unchanged_since);
        let deadline = Deadline::yours(made + 30 * MINUTE);
        let step = "The Workloads page has the scheduler's own message for each run.";
        Finding::patient(Cause::PendingPods, scene, deadline, title.clone(), detail).next_if(
            Owner::You,
            step,
            None,
        )
    };
    if let Some(rejection) = first_of(&SHORTFALLS[..2]) {
        let step = "Fix the pool first: no Node can be added until then.";
        return yours(&format!("{}.", rejection.title)).next(step, rejection.remedy);
    }
    if !(scene.nodes_known && scene.pods_known) {
        return patient("What they lack cannot be told while the Nodes or the Pods are unknown.");
    }
    let groups = || runs.iter().flat_map(|run| groups_here(scene, run));
    let misfit = first_misfit(scene, runs).filter(|_| !scene.hosts.is_empty());
    let (lack, fit) = match misfit {
        Some((run, fit)) => (in_words(run, &fit), fit),
        None if !scene.hosts.is_empty() => {
            return patient(
                "Nothing that Pooldeck models keeps them out, so more Nodes may not help.",
            );
        }
        None if groups()
            .all(|it| scene.gpus_per_node().is_some_and(|gpus| it.requests.gpus > gpus)) =>
        {
            let why = "Its Nodes would have too few GPUs for one of these Pods.";
            (why.into(), Fit { reason: Some(Reason::Constraint), ..Fit::default() })
        }
        None => ("The pool has no Nodes.".into(), Fit::default()),
    };
    let with = |more: &str| format!("{lack} {more}");
    let coming = (spec.target() - scene.pool.status.current).max(0);
    let is_enough = |nodes: i64| nodes > 0 && nodes >= fit.missing_nodes;
    let shortfall = first_of(&SHORTFALLS).filter(|_| is_enough(coming + fit.nodes_out));
    let outage = || first_of(&OUTAGES).filter(|_| is_enough(coming + fit.nodes_out));
    match fit.reason {
        Some(Reason::Constraint) => yours(&with("More Nodes would not help."))
            .next("Change what the Pods ask for, or send them to another pool.", None),
        Some(Reason::Starting | Reason::Preemption) => patient(&lack),
        _ if let Some(cause) = shortfall.or_else(outage) => because_of(cause, title.clone(), &lack),
        _ if is_enough(coming) => patient(&with("It can start when the missing Nodes arrive.")),
        _ if spec.autoscaling && spec.target() == 0 && spec.max_nodes > 0 => yours(
            "A pool that never had a Node may not scale up from zero.",
        )
        .next("If the autoscaler does not act, set the target to 1 once.", Some(Remedy::Scale)),
        _ if spec.autoscaling && is_enough(spec.max_nodes - scene.pool.status.current) => {
            patient(&with("The autoscaler has room to add Nodes."))
        }
        _ if spec.autoscaling => yours(&with("The autoscaler may not add enough."))
            .next("Raise maxNodes.", Some(Remedy::Edit)),
        _ => yours(&with("The pool will not grow by itself.")).next(
            "Grow the pool, or compare the ways out on the Workloads page.",
            Some(Remedy::Scale),
        ),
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
fn because_of(cause: &Finding, title: String, lack: &str) -> Finding {
    let detail = format!("{lack} The Nodes that would do are held up: {}.", cause.title);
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
