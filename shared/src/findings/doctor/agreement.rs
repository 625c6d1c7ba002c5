//! What Pooldeck works out, held against what CKS says of the same thing.

use super::{Check, Cwic, Survey, survey::Subject, tally::Tally};
use crate::model::{Host, Pod, Reporting, rollout::is_outdated};

/// The checks that can fail for a moment while the cluster changes.
pub const PASSING: [&str; 5] =
    ["node-pools", "observed-generation", "idle-test", "reconfigure-count", "node-counts"];

pub fn checks(survey: &Survey, subjects: &[Subject], hosts: &[&Host]) -> Vec<Check> {
    vec![
        generations(subjects),
        idleness(if survey.pods_known { hosts } else { &[] }),
        reconfigures(subjects),
        counts(subjects),
        cwic(&survey.cwic),
    ]
}

fn generations(subjects: &[Subject]) -> Check {
    let pools = subjects.iter().map(|subject| &subject.pool);
    let is_current =
        pools.filter_map(|pool| Some(pool.status.observed_generation? == pool.generation));
    Tally::of(is_current).check(
        "observed-generation",
        "Where a status has observedGeneration, it follows the pool's generation.",
        "observedGeneration",
        "After a change, Pooldeck may go on saying that CKS has not answered.",
    )
}

fn idleness(hosts: &[&Host]) -> Check {
    let agrees =
        |host: &&Host| Some(host.node.flag("CWActive")? == host.pods().any(Pod::keeps_active));
    Tally::of(hosts.iter().filter_map(agrees)).check(
        "idle-test",
        "Pooldeck's test of whether Pods keep a Node active agrees with CWActive.",
        "Node",
        "A Node counts as busy if either says so, but a review may name the wrong Pods.",
    )
}

fn reconfigures(subjects: &[Subject]) -> Check {
    let agrees = |subject: &Subject| {
        let status = &subject.pool.status;
        let active = status.active_revision()?;
        let hosts = subject.hosts.as_ref().filter(|hosts| !hosts.is_empty())?;
        let ours = hosts.iter().filter(|host| is_outdated(&host.node, Some(active)) == Some(true));
        let older = status.revisions.iter().filter(|revision| revision.profile != active.profile);
        Some(ours.count() as i64 == older.map(|revision| revision.active_nodes).sum::<i64>())
    };
    Tally::of(subjects.iter().filter_map(agrees)).check(
        "reconfigure-count",
        "The Nodes that Pooldeck would reconfigure are as many as run older revisions.",
        "pool",
        "A rollout may pass over a Node, or offer one again. Compare with cwic nodepool get.",
    )
}

fn counts(subjects: &[Subject]) -> Check {
    let agrees = |subject: &Subject| {
        let status = Some(&subject.pool.status).filter(|s| s.reporting == Reporting::Reported)?;
        let seen = subject.hosts.as_ref()?.len() as i64;
        // A Node that is booting may have registered already.
        Some((status.current..=status.current + status.booting).contains(&seen))
    };
    Tally::of(subjects.iter().filter_map(agrees)).check(
        "node-counts",
        "A pool has as many Nodes in the cluster as its status says.",
        "pool",
        "With fewer Nodes than CKS counts, a review takes every Node of the pool to be busy.",
    )
}

fn cwic(cwic: &Cwic) -> Check {
    let (tally, note) = match cwic {
        Cwic::Absent => {
            (Tally::default(), "Without it, Pooldeck shows the commands to run.".into())
        }
        Cwic::Failed => (Tally::of([false]), "cwic version ended with an error.".into()),
        Cwic::Printed(output) => match version_in(output) {
            Some(version) => (Tally::of([true]), format!("Its version is {version}.")),
            None => (Tally::of([false]), "It printed no version.".to_owned()),
        },
    };
    tally.with_note(Some(note)).check(
        "cwic",
        "cwic runs, and says its version.",
        "installation",
        "Staging, rollbacks and reconfigure reboots will fail. Install cwic again.",
    )
}

/// Three numbers. The rest of the output may name the user's account or paths.
fn version_in(output: &str) -> Option<&str> {
    let mut words = output.split(|each: char| !each.is_ascii_digit() && each != '.');
    words.find(|word| word.split('.').count() == 3 && word.split('.').all(|part| !part.is_empty()))
}
