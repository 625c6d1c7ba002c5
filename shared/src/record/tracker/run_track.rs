//! Tells one run's attempts apart. An attempt begins when a Pod gets a Node or a container starts
//! again, with all Pods that the run has then. It ends with the first Pod that fails or is stopped.
//!
//! This is a stored format. Seeing the same again, or something older, changes nothing.

use super::{When, diff::Sighting};
use crate::{
    model::{Crash, Disruption, Outcome, Part, Pod},
    record::{Attempt, EndCause, FirstFailure, Outage, reason::PREEMPTED},
    time::{MINUTE, Seconds},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A Pod of the last attempt that crashes this soon after its end, or is deleted, still follows
/// from that end.
const CRASH_ECHOES_FOR: Seconds = 10;
const STOP_ECHOES_FOR: Seconds = MINUTE;
/// Pods that start later than this, beyond the size that the run had, are growth and no start-up.
const STARTS_WITHIN: Seconds = 10 * MINUTE;
/// An outage explains a failure that is at most this much earlier, or later.
const OUTAGE_FOLLOWS_WITHIN: Seconds = 5 * MINUTE;
const OUTAGE_KILLS_WITHIN: Seconds = 30 * MINUTE;
/// Longer than a new leader can replay.
const PAST_MEMBERS_KEPT: Seconds = 5 * MINUTE;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunTrack {
    /// By the Pod's name.
    members: BTreeMap<String, Member>,
    /// The last two, and any others that are not in the batch yet.
    attempts: Vec<Attempt>,
    /// When a Pod of the latest attempt last succeeded.
    succeeded_at: Option<Seconds>,
    /// The latest attempt's share of a Node in each pool.
    shares: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Member {
    created: Option<Seconds>,
    /// Its Node first.
    parts: Vec<Part>,
    pool: String,
    share: f64,
    gpus: i64,
    role: String,
    crashes: i64,
    is_up: bool,
    /// Its containers have run, or been down, since before the latest attempt.
    is_carried: bool,
    left: Option<Seconds>,
}

impl RunTrack {
    fn latest(&mut self) -> Option<&mut Attempt> {
        self.attempts.last_mut()
    }

    fn is_open(&self) -> bool {
        self.attempts.last().is_some_and(|attempt| attempt.ended.is_none())
    }

    fn previous(&self) -> Option<&Attempt> {
        self.attempts.iter().nth_back(1)
    }

    fn present(&self) -> impl Iterator<Item = &Member> + Clone {
        self.members.values().filter(|member| member.left.is_none())
    }

    /// Those of the latest attempt.
    pub fn pools(&self) -> Vec<String> {
        self.shares.keys().filter(|key| !key.is_empty()).cloned().collect()
    }

    pub fn knows(&self, pod: &Pod) -> bool {
        self.members.get(&*pod.name).is_some_and(|member| member.created == pod.created)
    }

    /// Says whether anything has changed, as the other methods do.
    pub fn see(&mut self, when: When, sighting: &Sighting) -> bool {
        let pod = &*sighting.pod;
        let is_new = !self.knows(pod);
        if is_new {
            let namesake = self.members.get(&*pod.name);
            if sighting.is_over() || namesake.is_some_and(|other| other.created > pod.created) {
                return false;
            }
            self.lose(when.at, EndCause::Unseen, |name, _| name == &*pod.name);
            self.join(when, sighting);
        }
        let member = &self.members[&*pod.name];
        if member.left.is_some() {
            return false;
        }
        let (known_crashes, was_up) = (member.crashes, member.is_up);
        let crash = pod.crash.as_deref().filter(|crash| crash.count > known_crashes);
        if sighting.is_leaving() || (crash.is_some() && pod.disruption.is_some()) {
            self.leave(when, pod);
            return true;
        }
        if let Some(crash) = crash {
            self.crash(when, pod, crash);
        }
        let is_stale = pod.crash.as_ref().map_or(0, |crash| crash.count) < known_crashes;
        let is_up = pod.running && !is_stale && pod.crash.as_ref().is_none_or(|it| !it.is_down);
        match pod.outcome {
            Some(Outcome::Succeeded) => self.succeed(when.at, &pod.name),
            Some(Outcome::Other) => self.leave(when, pod),
            None if is_up && (!was_up || crash.is_some()) => self.come_up(when, pod),
            None => return is_new || crash.is_some(),
        }
        true
    }

    fn member(&mut self, pod: &str, change: impl FnOnce(&mut Member)) {
        self.members.get_mut(pod).map(change);
    }

    fn join(&mut self, when: When, sighting: &Sighting) {
        let Sighting { pod, node, pool, team, .. } = sighting;
        let since = pod.started.filter(|_| when.unseen || pod.slurm).unwrap_or(when.at);
        if !self.is_open() {
            self.begin(since.min(when.at), &pod.workload(), team);
        }
        let share = |part: i64, whole: i64| (part as f64 / whole.max(1) as f64).min(1.0);
        let member = Member {
            created: pod.created,
            parts: Part::all_of(node).collect(),
            pool: pool.clone(),
            share: match node.allocatable.gpus {
                0 => share(pod.requests.milli_cpus, node.allocatable.milli_cpus),
                gpus => share(pod.requests.gpus, gpus),
            },
            gpus: pod.requests.gpus,
            role: pod.role().into(),
            // What happened before it was first seen cannot be placed.
            crashes: pod.crash.as_ref().filter(|_| when.unseen).map_or(0, |crash| crash.count),
            is_up: false,
            is_carried: false,
            left: None,
        };
        if let Some(attempt) = self.attempts.last_mut() {
            member.parts.iter().for_each(|part| attempt.add(part.clone()));
        }
        self.members.insert(pod.name.to_string(), member);
    }

    fn begin(&mut self, at: Seconds, run: &str, team: &str) {
        let last = self.attempts.last();
        self.attempts.push(Attempt {
            run: run.into(),
            team: team.into(),
            began: last.and_then(|last| last.ended).unwrap_or(at).max(at),
            number: last.map_or(0, |last| last.number + 1),
            ..Attempt::default()
        });
        self.succeeded_at = None;
        self.members.values_mut().for_each(|member| member.is_carried = true);
        self.seat_members();
    }

    /// The latest attempt has just begun, and has only the Nodes of those that are left.
    fn seat_members(&mut self) {
        let parts = Vec::from_iter(self.present().flat_map(|member| member.parts.clone()));
        let Some(attempt) = self.latest() else { return };
        (attempt.nodes, attempt.racks, attempt.leaf_groups) = Default::default();
        (attempt.pods, attempt.gpus) = (0, 0);
        parts.into_iter().for_each(|part| attempt.add(part));
    }

    fn begin_again(&mut self, at: Seconds) {
        if let Some(Attempt { run, team, .. }) = self.attempts.last().cloned() {
            self.begin(at, &run, &team);
        }
    }

    /// An attempt is as large as it has been at any one time.
    fn measure(&mut self) {
        let (pods, gpus) = (self.present().count(), self.present().map(|it| it.gpus).sum());
        let is_larger = |it: &Attempt| it.ended.is_none() && (gpus, pods) > (it.gpus, it.pods);
        if self.attempts.last().is_some_and(is_larger) {
            let mut shares = BTreeMap::new();
            self.present().for_each(|it| *shares.entry(it.pool.clone()).or_default() += it.share);
            self.shares = shares;
            self.latest().into_iter().for_each(|it| (it.pods, it.gpus) = (pods, gpus));
        }
    }

    fn come_up(&mut self, when: When, pod: &Pod) {
        let has_crashed = pod.crash.is_some();
        if !self.is_open() && has_crashed {
            self.begin_again(when.at);
        }
        self.member(&pod.name, |it| {
            (it.is_up, it.is_carried) = (true, it.is_carried && !has_crashed)
        });
        let is_regaining = self.previous().is_some_and(|it| self.present().nth(it.pods).is_none());
        let is_whole = self.succeeded_at.is_none();
        let Some(attempt) = self.latest().filter(|attempt| attempt.ended.is_none()) else { return };
        // A list does not say when a container started, and Slurm's jobs have by their start.
        let at = if when.unseen || pod.slurm { attempt.began } else { when.at.max(attempt.began) };
        if attempt.up.is_none()
            || (is_whole && (is_regaining || at - attempt.began <= STARTS_WITHIN))
        {
            attempt.up = attempt.up.max(Some(at));
        }
    }

    fn end(&mut self, at: Seconds, cause: EndCause, first: Option<FirstFailure>) {
        self.measure();
        if let Some(attempt) = self.latest().filter(|attempt| attempt.ended.is_none()) {
            let at = at.max(attempt.began);
            attempt.up = attempt.up.map(|up| up.min(at));
            (attempt.ended, attempt.cause, attempt.first) = (Some(at), Some(cause), first);
        }
    }

    fn is_echo(&self, pod: &str, at: Seconds, within: Seconds) -> bool {
        let ended = self.previous().and_then(|previous| previous.ended);
        self.members[pod].is_carried && ended.is_some_and(|ended| at - ended <= within)
    }

    fn failure_of(&self, pod: &str, at: Seconds) -> FirstFailure {
        let member = &self.members[pod];
        let is_launcher = member.gpus == 0 && self.present().any(|other| other.gpus > 0);
        // Pods that share a role can stand in for each other, so each is a role of its own.
        let is_alone = self.present().filter(|other| other.role == member.role).count() == 1;
        let role = if is_alone { &member.role } else { pod };
        FirstFailure {
            pod: pod.into(),
            node: member.parts[0].name.clone(),
            role: (!is_launcher).then(|| role.into()),
            at,
            ..FirstFailure::default()
        }
    }

    fn crash(&mut self, when: When, pod: &Pod, crash: &Crash) {
        let cause =
            if crash.is_out_of_memory() { EndCause::OutOfMemory } else { EndCause::Crashed };
        let failure = FirstFailure {
            code: crash.code,
            reason: crash.reason.clone(),
            message: crash.message.clone(),
            ..self.failure_of(&pod.name, crash.at.unwrap_or(when.at))
        };
        let at = if when.unseen { failure.at.min(when.at) } else { when.at };
        self.member(&pod.name, |member| (member.crashes, member.is_up) = (crash.count, false));
        // A container that never came up, such as an init container, was started again all the same.
        let is_again = self.attempts.last().and_then(|it| it.first.as_ref()).is_some_and(|first| {
            first.pod == failure.pod && failure.at - first.at >= CRASH_ECHOES_FOR
        });
        if !self.is_open() && is_again {
            self.begin_again(at);
        }
        let back = match self.is_open() {
            true if is_again || !self.is_echo(&pod.name, at, CRASH_ECHOES_FOR) => {
                return self.end(at, cause, Some(failure));
            }
            is_open => usize::from(is_open),
        };
        // Kubelets do not report in the order in which things happened.
        let Some(attempt) = self.attempts.iter_mut().nth_back(back) else { return };
        let may_be_first = attempt.has_crashed() && attempt.nodes.contains(&failure.node);
        let Some(first) = attempt.first.as_mut().filter(|_| may_be_first) else { return };
        let is_tied = failure.at == first.at && failure.node != first.node;
        if failure.at < first.at || (is_tied && cause == EndCause::OutOfMemory) {
            (*first, attempt.cause) = (failure, Some(cause));
        } else {
            first.is_tied |= is_tied;
        }
    }

    fn succeed(&mut self, at: Seconds, pod: &str) {
        self.measure();
        self.member(pod, |member| member.left = Some(at));
        self.succeeded_at = Some(at);
        let open = self.latest().filter(|attempt| attempt.ended.is_none());
        open.into_iter().for_each(|attempt| attempt.up = attempt.up.or(Some(attempt.began)));
        if self.present().next().is_none() {
            self.end(at, EndCause::Succeeded, None);
        }
    }

    /// It is deleted, or has ended other than by success.
    fn leave(&mut self, when: When, pod: &Pod) {
        let (at, name) = (when.at, &*pod.name);
        // An operator removes the workers once their leader is done. The Job controller does not.
        let is_done = !pod.owner.starts_with("Job/")
            && self.succeeded_at.is_some_and(|done| at - done <= STOP_ECHOES_FOR);
        let cause = match pod.disruption {
            Some(Disruption::Preempted) => EndCause::Preempted,
            Some(Disruption::Evicted) => EndCause::Evicted,
            Some(Disruption::Deadline) => EndCause::Stopped,
            None if when.unseen || (pod.outcome.is_some() && pod.terminates_at.is_none()) => {
                EndCause::Unseen
            }
            None if is_done => EndCause::Succeeded,
            None => EndCause::Stopped,
        };
        let first = Some(self.failure_of(name, at));
        let is_echo = self.is_open() && self.is_echo(name, at, STOP_ECHOES_FOR);
        if !is_echo {
            self.end(at, cause, first);
        }
        self.member(name, |member| member.left = Some(at));
        if is_echo && self.present().next().is_some() {
            self.seat_members();
        } else if is_echo {
            self.end(at, cause, None);
        }
        // A kubelet can report the container that it has killed before it says why.
        let is_its = |attempt: &&mut Attempt| {
            attempt.first.as_ref().is_some_and(|first| first.pod == name)
                && attempt.ended.is_some_and(|ended| at - ended <= STOP_ECHOES_FOR)
        };
        if let Some(attempt) = self.latest().filter(is_its).filter(|_| pod.disruption.is_some()) {
            attempt.cause = Some(cause);
        }
    }

    /// Some Pods are no longer there. `is_gone` is given each one's name and when it was made.
    pub fn lose(
        &mut self,
        at: Seconds,
        cause: EndCause,
        is_gone: impl Fn(&str, Option<Seconds>) -> bool,
    ) -> bool {
        let is_gone = |name: &str, it: &Member| it.left.is_none() && is_gone(name, it.created);
        if !self.members.iter().any(|(name, member)| is_gone(name, member)) {
            return false;
        }
        self.end(at, cause, None);
        for (_, member) in self.members.iter_mut().filter(|(name, member)| is_gone(name, member)) {
            member.left = Some(at);
        }
        true
    }

    /// How the latest attempt ended, if that was not seen.
    pub fn learn(&mut self, cause: EndCause) -> bool {
        let unseen = self.latest().filter(|attempt| attempt.cause == Some(EndCause::Unseen));
        unseen.map(|attempt| attempt.cause = Some(cause)).is_some()
    }

    pub fn forget_past_members(&mut self, before: Seconds) {
        self.members.retain(|_, member| member.left.is_none_or(|left| left >= before));
    }

    pub fn pass_time(&mut self, now: Seconds) -> bool {
        self.forget_past_members(now - PAST_MEMBERS_KEPT);
        // An elastic run goes on with the Pods that it has left.
        let is_cut = |it: &&Attempt| matches!(it.cause, Some(EndCause::Stopped | EndCause::Unseen));
        let ended = self.attempts.last().filter(is_cut).and_then(|attempt| attempt.ended);
        let Some(ended) = ended.filter(|ended| now - ended > STOP_ECHOES_FOR) else {
            return self.is_spent(now);
        };
        if !self.present().any(|member| member.is_up) {
            return self.is_spent(now);
        }
        self.begin_again(ended);
        self.latest().into_iter().for_each(|attempt| attempt.up = Some(attempt.began));
        true
    }

    /// Nothing can be added to its attempts any more.
    pub fn is_spent(&self, now: Seconds) -> bool {
        let is_awaited = |attempt: &Attempt| {
            let waits =
                if awaits_next(attempt) { Attempt::RESUMES_WITHIN } else { PAST_MEMBERS_KEPT };
            attempt.ended.is_none_or(|ended| now - ended <= waits)
        };
        self.members.is_empty() && !self.attempts.last().is_some_and(is_awaited)
    }

    pub fn may_have_lost_a_node(&self, now: Seconds, outages: &BTreeMap<String, Outage>) -> bool {
        let is_recent = |it: &&Attempt| it.ended.is_some_and(|at| now - at <= OUTAGE_KILLS_WITHIN);
        let mut recent = self.attempts.iter().filter(is_recent);
        recent.any(|attempt| outages.values().any(|outage| explains(outage, attempt)))
    }

    /// All that may have changed.
    pub fn take_attempts(
        &mut self,
        outages: &BTreeMap<String, Outage>,
        hourly: impl Fn(&str) -> Option<f64>,
    ) -> Vec<Attempt> {
        self.measure();
        let hourly: Option<f64> =
            self.shares.iter().map(|(pool, share)| Some(hourly(pool)? * share)).sum();
        let mut next: Option<(Seconds, Option<Seconds>)> = None;
        for attempt in self.attempts.iter_mut().rev() {
            if attempt.ended.is_none() || attempt.hourly.is_none() {
                attempt.hourly = hourly.or(attempt.hourly);
            }
            if let Some(outage) = outages.values().find(|outage| explains(outage, attempt)) {
                let is_spot = outage.reasons.iter().any(|reason| reason == PREEMPTED);
                attempt.cause =
                    Some(if is_spot { EndCause::Preempted } else { EndCause::LostNode });
            }
            let ended = attempt.ended.filter(|_| awaits_next(attempt));
            attempt.resumed = ended.zip(next).and_then(|(ended, (began, resumed))| {
                resumed.filter(|_| began - ended <= Attempt::RESUMES_WITHIN)
            });
            next = Some((attempt.began, attempt.up.or(attempt.ended)));
        }
        let all = self.attempts.clone();
        self.attempts.drain(..all.len().saturating_sub(2));
        all
    }
}

/// The next Job of a CronJob would have come anyway.
fn awaits_next(attempt: &Attempt) -> bool {
    attempt.cause.is_some_and(EndCause::interrupts) && !attempt.run.starts_with("CronJob/")
}

fn explains(outage: &Outage, attempt: &Attempt) -> bool {
    let Some(ended) = attempt.ended else { return false };
    let is_of_first = attempt.first.as_ref().is_some_and(|first| first.node == outage.node);
    // A run can go on for days on a Node that is cordoned for a fault.
    let is_near = ended - outage.left.unwrap_or(outage.at) <= OUTAGE_KILLS_WITHIN;
    let is_linked = match attempt.cause {
        Some(EndCause::Crashed) => is_of_first || is_near,
        Some(EndCause::Evicted) => is_of_first,
        // The Pods of a Node that is removed are simply deleted.
        Some(EndCause::Stopped) => is_of_first && is_near && outage.left.is_some(),
        _ => false,
    };
    is_linked
        && outage.at - ended <= OUTAGE_FOLLOWS_WITHIN
        && outage.ended.is_none_or(|over| over >= attempt.began)
        && attempt.nodes.contains(&outage.node)
}
