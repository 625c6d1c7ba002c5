//! Hands what is seen of Pods and of Slurm's jobs to the track of each run.

use super::{RUN_TRACK, Tracker, When, diff::Sighting, run_track::RunTrack};
use crate::{
    record::{Attempt, EndCause, RunRecord},
    time::{HOUR, Seconds},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const BRIEF: Seconds = 60;
const SWEEP_EVERY: Seconds = 10;
/// Without word from Prometheus for this long, nobody knows whether Slurm's jobs still run.
const SLURM_TRUSTED_FOR: Seconds = HOUR;
const SLURM_KIND: &str = "SlurmJob/";

#[derive(Default)]
pub(super) struct RunTracks {
    by_run: BTreeMap<String, RunTrack>,
    changed: BTreeSet<String>,
    swept_at: Seconds,
    slurm_heard_at: Seconds,
}

impl RunTracks {
    pub fn new(by_run: BTreeMap<String, RunTrack>, heard_until: Seconds) -> Self {
        Self { by_run, slurm_heard_at: heard_until, ..Self::default() }
    }

    fn amend(&mut self, run: &str, change: impl FnOnce(&mut RunTrack) -> bool) {
        if self.by_run.get_mut(run).is_some_and(change) {
            self.changed.insert(run.into());
        }
    }

    pub fn see(&mut self, when: When, sighting: &Sighting) {
        let run = sighting.pod.workload();
        if !sighting.is_over() {
            self.by_run.entry(run.clone()).or_default();
        }
        self.amend(&run, |track| track.see(when, sighting));
    }

    /// All Pods that have a Node, and have not finished. `heard_until` is when those that are gone were last known of.
    pub fn see_all(&mut self, when: When, heard_until: Seconds, all: &[Sighting]) {
        let ending = |sighting: &Sighting| sighting.pod.crash.as_ref().and_then(|crash| crash.at);
        let mut sightings = Vec::from_iter(all);
        // In the order in which they probably happened: a crash, what it took along, the new Pods.
        sightings.sort_by_key(|it| (ending(it).is_none(), ending(it), it.pod.created));
        let (known, new): (Vec<_>, Vec<_>) = sightings.into_iter().partition(|it| {
            self.by_run.get(&it.pod.workload()).is_some_and(|track| track.knows(&it.pod))
        });
        let when = When { unseen: true, ..when };
        let (crashed, others): (Vec<_>, Vec<_>) =
            known.into_iter().partition(|it| ending(it).is_some() && !it.is_leaving());
        crashed.into_iter().for_each(|sighting| self.see(when, sighting));
        let present = BTreeSet::from_iter(
            all.iter().map(|it| (it.pod.workload(), &*it.pod.name, it.pod.created)),
        );
        for run in Vec::from_iter(self.by_run.keys().filter(|run| !is_slurms(run)).cloned()) {
            let is_gone = |pod: &str, created: Option<Seconds>| {
                // The last leader may have known more than an old list does.
                created < Some(when.at) && !present.contains(&(run.clone(), pod, created))
            };
            self.amend(&run, |track| track.lose(heard_until, EndCause::Unseen, is_gone));
        }
        others.into_iter().chain(new).for_each(|sighting| self.see(when, sighting));
    }

    /// One sighting for each job on each Node, and the states of the jobs that have ended.
    pub fn see_slurm(&mut self, when: When, running: &[Sighting], ended: &HashMap<String, String>) {
        let cause = |run: &str| {
            let (job, _) = run.rsplit_once(" in ")?;
            ended.get(job).map(|state| EndCause::of_slurm_state(state))
        };
        let running =
            Vec::from_iter(running.iter().filter(|it| cause(&it.pod.workload()).is_none()));
        let present =
            BTreeSet::from_iter(running.iter().map(|it| (it.pod.workload(), &*it.pod.name)));
        let last_heard = std::mem::replace(&mut self.slurm_heard_at, when.at).min(when.at);
        for run in self.slurm_runs() {
            let at = if cause(&run).is_some() { when.at } else { last_heard };
            let is_gone = |pod: &str, _| !present.contains(&(run.clone(), pod));
            self.amend(&run, |track| {
                let has_lost = track.lose(at, cause(&run).unwrap_or(EndCause::Unseen), is_gone);
                // A job can be requeued at once, and its state can come a scrape after it has gone.
                track.forget_past_members(Seconds::MAX);
                cause(&run).is_some_and(|cause| track.learn(cause)) || has_lost
            });
        }
        running.into_iter().for_each(|sighting| self.see(when, sighting));
    }

    fn slurm_runs(&self) -> Vec<String> {
        let from_first = self.by_run.range(SLURM_KIND.to_owned()..).map(|(run, _)| run);
        from_first.take_while(|run| is_slurms(run)).cloned().collect()
    }
}

fn is_slurms(run: &str) -> bool {
    run.starts_with(SLURM_KIND)
}

/// An attempt can be over before any view has shown all of its Pods. `None` if the record knows it.
fn with_attempt(
    known: Option<&RunRecord>,
    attempt: &Attempt,
    pools: Vec<String>,
) -> Option<RunRecord> {
    let (ended, nodes) = (attempt.ended?, attempt.nodes.len().min(attempt.pods) as i64);
    let new = || RunRecord { ended: Some(ended), ..RunRecord::new(&attempt.run, attempt.began) };
    let mut run = known.cloned().unwrap_or_else(new);
    if run.nodes >= nodes || ended - attempt.began > BRIEF {
        return None;
    }
    if let [only] = &mut run.groups[..] {
        only.pods = attempt.pods as i64;
    }
    Some(RunRecord { nodes, gpus: attempt.gpus, pools, ..run })
}

impl Tracker {
    /// Puts the attempts that have changed in the batch. `hourly` is what a Node of a pool costs.
    pub fn count_attempts(&mut self, now: Seconds, hourly: impl Fn(&str) -> Option<f64>) {
        let tracks = &mut self.run_tracks;
        if (now - tracks.swept_at).abs() >= SWEEP_EVERY || !self.batch.outages.is_empty() {
            tracks.swept_at = now;
            if now - tracks.slurm_heard_at > SLURM_TRUSTED_FOR {
                let at = tracks.slurm_heard_at;
                for run in tracks.slurm_runs() {
                    tracks.amend(&run, |track| track.lose(at, EndCause::Unseen, |_, _| true));
                }
            }
            for (run, track) in &mut tracks.by_run {
                if track.pass_time(now) || track.may_have_lost_a_node(now, &self.batch.outages) {
                    tracks.changed.insert(run.clone());
                }
            }
        }
        for run in std::mem::take(&mut tracks.changed) {
            let Some(track) = tracks.by_run.get_mut(&run) else { continue };
            for attempt in track.take_attempts(&self.outages, &hourly) {
                let Attempt { began, number, .. } = attempt;
                if let Some(record) = with_attempt(self.runs.get(&run), &attempt, track.pools()) {
                    self.batch.runs.insert(run.clone(), record.clone());
                    self.runs.insert(run.clone(), record);
                }
                self.batch.attempts.insert((run.clone(), began, number), attempt);
            }
            let json = (!track.is_spent(now)).then(|| serde_json::to_string(track).ok()).flatten();
            if json.is_none() {
                tracks.by_run.remove(&run);
            }
            self.batch.tracks.insert(format!("{RUN_TRACK}{run}"), json);
        }
    }
}
