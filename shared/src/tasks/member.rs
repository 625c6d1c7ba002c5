//! One Node's way through a task. A stage moves on only when the cluster shows it.

use super::{Facts, LATEST_LANDING, MOST_TRIES, Message, Stage, kind::Turn};
use crate::{
    cks::{label, state},
    model::{Host, Node, Revision, rollout::is_outdated},
    review::maintenance::Cordon,
    time::{HOUR, MINUTE, Seconds},
};
use serde::{Deserialize, Serialize};

/// CoreWeave gives 10 minutes or more for a reboot, and an hour or more for a reconfigure reboot.
const LONGEST_REBOOT: Seconds = HOUR;
const LONGEST_RECONFIGURE: Seconds = 3 * HOUR;
/// Labels, cordon reasons and GPUs follow a Node's return in separate writes.
const SETTLING: Seconds = 10 * MINUTE;

/// When the Node's state and readiness last changed. After a reboot one of them differs.
type Transitions = [Option<Seconds>; 2];

fn transitions_of(node: &Node) -> Transitions {
    ["PhaseState", "Ready"].map(|kind| node.condition(kind)?.since)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reboot {
    asked: Seconds,
    mark: Transitions,
    has_begun: bool,
    /// Since when the Node has been up without being as it should.
    in_doubt_since: Option<Seconds>,
    took: Option<Seconds>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Member {
    pub name: String,
    /// Empty in what an earlier release stored.
    #[serde(default)]
    pub uid: String,
    pub stage: Stage,
    pub since: Seconds,
    /// Why it failed, in words that name no Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The cordon that it had before the task's, until that is put back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<Cordon>,
    /// What it ran when it was last seen.
    #[serde(default)]
    version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reboot: Option<Reboot>,
    /// What it was last asked to give back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    asked: Option<Owed>,
    /// Requests in a row that left no trace.
    #[serde(default)]
    misses: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Owed {
    Uncordon,
    Release,
    PutBack(Cordon),
}

/// What a kind of task expects of its Nodes.
#[derive(Clone, Copy, Default)]
pub(super) struct Lens<'a> {
    /// For a rollout: what they are to run.
    pub revision: Option<&'a Revision>,
    /// It keeps work off them by a hold, and not by a cordon.
    pub by_hold: bool,
    /// An empty one is out, and gets no reboot.
    pub stays_out: bool,
    /// It is no surprise if CKS takes one away.
    pub may_leave: bool,
}

/// The user's or CoreWeave's Pods that a drain waits for are gone.
pub(super) fn is_drained(host: &Host) -> bool {
    let runs_slurm_job = host.node.holding("SlurmRunning").is_some();
    !runs_slurm_job && host.pods().all(|pod| pod.is_fixture() || !pod.is_missed())
}

/// What is wrong with a Node that should be up.
fn ailment(node: &Node, lens: Lens, turn: &Turn) -> Option<&'static str> {
    if node.has_fault() {
        Some("with a fault")
    } else if !node.is_ready() {
        Some("not Ready")
    } else if is_outdated(node, lens.revision) == Some(true) {
        Some("without the new configuration")
    } else {
        turn.facts.lacks_gpus(node).then_some("with GPUs missing")
    }
}

/// It has only just come up, and offers its GPUs once their device plugin has started.
pub(super) fn is_starting(node: &Node, turn: &Turn) -> bool {
    let up_since = node.holding("Ready").and_then(|ready| ready.since);
    up_since.is_some_and(|since| turn.now - since < SETTLING)
        && node.allocatable.gpus == 0
        && turn.facts.lacks_gpus(node)
}

impl Member {
    pub fn new(node: &Node, now: Seconds) -> Self {
        Self {
            name: node.name.to_string(),
            uid: node.uid.to_string(),
            stage: Stage::Due,
            since: now,
            why: None,
            found: None,
            version: version_of(node),
            reboot: None,
            asked: None,
            misses: 0,
        }
    }

    /// Another Node can come under the same name.
    pub fn is(&self, node: &Node) -> bool {
        self.uid.is_empty() || node.uid.is_empty() || *node.uid == *self.uid
    }

    pub fn enter(&mut self, stage: Stage, now: Seconds) {
        self.stage = stage;
        self.since = now;
    }

    pub fn note_asked(&mut self, stage: Stage, node: &Node, turn: &Turn) {
        if stage == Stage::RebootAsked {
            let mark = transitions_of(node);
            self.reboot = Some(Reboot { asked: turn.now, mark, ..Reboot::default() });
        }
        self.asked = self.owed(node, turn).filter(|_| stage == Stage::Releasing);
        self.enter(stage, turn.now);
    }

    /// What an earlier release stored has no version, so the Node is asked.
    pub fn version_in(&self, facts: &Facts) -> String {
        let live = facts.own.host(&self.name).filter(|_| self.version.is_empty());
        live.map_or_else(|| self.version.clone(), |host| version_of(&host.node))
    }

    pub fn was_rebooted(&self) -> bool {
        self.reboot.as_ref().is_some_and(|reboot| reboot.has_begun)
    }

    /// It is back from its reboot, and not yet as it should be.
    pub fn is_in_doubt(&self) -> bool {
        self.stage == Stage::Rebooting
            && self.reboot.as_ref().is_some_and(|it| it.in_doubt_since.is_some())
    }

    /// From the request to its return.
    pub fn reboot_took(&self) -> Option<Seconds> {
        self.reboot.as_ref()?.took
    }

    /// For another configuration, which needs a reboot of its own.
    pub fn start_over(&mut self, now: Seconds) {
        let stage = if self.stage.is_in_hand() { self.stage } else { Stage::Due };
        (self.why, self.reboot, self.misses) = (None, None, 0);
        self.enter(if stage == Stage::Returned { Stage::Due } else { stage }, now);
    }

    /// The request that it waits for was never made.
    pub fn note_unsent(&mut self, now: Seconds) {
        self.reboot.take_if(|_| self.stage == Stage::RebootAsked);
        self.step_back(now);
    }

    fn step_back(&mut self, now: Seconds) {
        let stage = match self.stage {
            Stage::Cordoning => Stage::Due,
            Stage::Withdrawing => Stage::Rebooting,
            Stage::Releasing if self.why.is_some() => Stage::SetAside,
            Stage::Releasing => Stage::Returned,
            Stage::RebootAsked => Stage::Held,
            _ => return,
        };
        self.enter(stage, now);
    }

    /// After a failure: it goes on if it has recovered, and is set aside if not.
    pub fn reconsider(&mut self, host: Option<&Host>, lens: Lens, turn: &Turn) {
        let has_recovered = host.is_some_and(|Host { node, .. }| {
            let is_well = if self.was_rebooted() {
                ailment(node, lens, turn).is_none()
            } else {
                node.is_ready() && !node.has_fault()
            };
            is_well && node.state() == state::PRODUCTION && !node.is_rebooting()
        });
        if !has_recovered {
            return self.enter(Stage::SetAside, turn.now);
        }
        self.why = None;
        self.enter(if self.was_rebooted() { Stage::Returned } else { Stage::Due }, turn.now);
    }

    /// What comes next, so that the Node is as the task found it.
    pub fn owed(&self, node: &Node, turn: &Turn) -> Option<Owed> {
        if turn.mandate.has_hold_on(node) {
            return Some(Owed::Release);
        }
        let is_marked = turn.mandate.has_marked(node);
        let put_back = |cordon: &Cordon| Some(Owed::PutBack(cordon.clone()));
        match &self.found {
            _ if node.state() != state::PRODUCTION => None,
            Some(cordon @ Cordon::WithReason { .. }) if is_marked => put_back(cordon),
            _ if is_marked => Some(Owed::Uncordon),
            Some(cordon) if self.stage != Stage::Due && cordon.is_missing_from(node) => {
                put_back(cordon)
            }
            _ => None,
        }
    }

    /// Follows the cluster. What it gives is a reason to pause.
    pub fn follow(&mut self, host: Option<&Host>, lens: Lens, turn: &Turn) -> Option<Message> {
        let Some(host) = host else { return self.follow_departure(lens, turn.now) };
        let node = &host.node;
        self.version = version_of(node);
        if let Some(failure) = self.failure(node, lens, turn) {
            return Some(self.fail(&failure, node, turn.now));
        }
        let (stage, surprise) = match self.stage {
            Stage::Due | Stage::Cordoning | Stage::SetAside => {
                (self.before_cordon(node, lens, turn), None)
            }
            Stage::Held | Stage::Out => self.while_held(host, lens, turn),
            Stage::RebootAsked | Stage::Rebooting | Stage::Withdrawing => {
                self.while_rebooting(node, lens, turn)
            }
            Stage::Returned | Stage::Releasing => (self.while_returning(node, lens, turn), None),
            Stage::Done | Stage::Failed | Stage::Gone => return None,
        };
        if stage == Stage::Failed {
            return Some(self.fail(&surprise.unwrap_or_default(), node, turn.now));
        }
        if stage == self.stage {
            return self.give_up_waiting(turn.now);
        }
        self.misses = 0;
        self.enter(stage, turn.now);
        surprise.map(|what| Message::new(format!("{} {what}", self.name)))
    }

    fn follow_departure(&mut self, lens: Lens, now: Seconds) -> Option<Message> {
        let is_rollout = lens.revision.is_some();
        let is_missed = match self.stage {
            Stage::Gone => return None,
            Stage::Done if !is_rollout => return None,
            Stage::Done => self.was_rebooted(),
            Stage::Due => !is_rollout,
            stage => stage.is_in_hand(),
        };
        let when = if self.stage == Stage::Done { " after its update" } else { "" };
        let what = format!("{} has left the cluster{when}.", self.name);
        let is_surprise = is_missed && !lens.may_leave;
        if is_surprise {
            self.why = Some(what.clone());
        }
        self.enter(Stage::Gone, now);
        is_surprise.then(|| Message::new(what))
    }

    fn failure(&self, node: &Node, lens: Lens, turn: &Turn) -> Option<String> {
        let is_rollout = lens.revision.is_some();
        // It vouches for the update for as long as the rollout goes on.
        let is_being_given_back =
            matches!(self.stage, Stage::Returned | Stage::Releasing) && self.why.is_none();
        if is_rollout && (self.stage == Stage::Done || is_being_given_back) && self.was_rebooted() {
            let is_excused = !node.has_fault() && (node.is_rebooting() || is_starting(node, turn));
            let ailment = ailment(node, lens, turn).filter(|_| !is_excused)?;
            return Some(format!("failed after its update, and is now {ailment}."));
        }
        let is_watched = self.stage == Stage::Due || self.stage.is_in_hand();
        // A hold works in every state.
        if is_watched && !lens.by_hold && !state::DOCUMENTED.contains(&node.state()) {
            return Some("is in a state that Pooldeck does not know.".into());
        }
        // A rollout passes over a Node that fails before its turn.
        let is_ours = if self.stage == Stage::Due { !is_rollout } else { is_watched };
        let is_leaving_anyway = lens.may_leave && matches!(self.stage, Stage::Held | Stage::Out);
        match node.state() {
            _ if !is_ours || is_leaving_anyway || lens.by_hold => None,
            state::REBOOT_FAILED => Some("did not come back from its reboot.".into()),
            other => state::is_failure(other).then(|| "has been taken to triage by CKS.".into()),
        }
    }

    fn fail(&mut self, what: &str, node: &Node, now: Seconds) -> Message {
        self.enter(Stage::Failed, now);
        let why = format!("{} {what}", self.name);
        self.why = Some(why.clone());
        let mut detail = format!("Its state is {}.", node.state());
        detail.extend(node.cordon_reason.as_ref().map(|why| format!(" It is cordoned for {why}.")));
        Message::new(why).with(detail)
    }

    fn is_kept_out(node: &Node, lens: Lens, turn: &Turn) -> bool {
        match lens.by_hold {
            true => turn.mandate.has_hold_on(node),
            false => turn.mandate.holds(node) && node.cordoned,
        }
    }

    fn before_cordon(&self, node: &Node, lens: Lens, turn: &Turn) -> Stage {
        let is_rollout = lens.revision.is_some();
        let is_current = is_outdated(node, lens.revision) == Some(false) && !node.is_rebooting();
        match self.stage {
            Stage::SetAside if self.why.is_none() && !node.is_passed_over() => Stage::Due,
            Stage::SetAside => Stage::SetAside,
            _ if Self::is_kept_out(node, lens, turn) => Stage::Held,
            Stage::Due if is_current && turn.mandate.has_marked(node) => Stage::Returned,
            Stage::Due if is_current => Stage::Done,
            Stage::Due if is_rollout && node.is_passed_over() => Stage::SetAside,
            unchanged => unchanged,
        }
    }

    fn while_held(&mut self, host: &Host, lens: Lens, turn: &Turn) -> (Stage, Option<String>) {
        let node = &host.node;
        // A request that was given up on has arrived after all.
        let is_late = |reboot: &Reboot| node.is_rebooting() || transitions_of(node) != reboot.mark;
        if self.reboot.as_ref().is_some_and(is_late) {
            return (Stage::Rebooting, None);
        }
        if Self::is_kept_out(node, lens, turn) {
            return (
                if lens.stays_out && is_drained(host) { Stage::Out } else { Stage::Held },
                None,
            );
        }
        // Whoever did that has the last word on it.
        self.found = None;
        match (lens.by_hold, self.stage) {
            (true, Stage::Out) => (Stage::Done, None),
            (true, _) => (Stage::Due, Some("was released outside this task.".into())),
            (false, _) => (Stage::Due, Some("was uncordoned or rebooted by someone else.".into())),
        }
    }

    fn while_rebooting(&mut self, node: &Node, lens: Lens, turn: &Turn) -> (Stage, Option<String>) {
        let reboot = self.reboot.get_or_insert_default();
        reboot.has_begun |= state::is_reboot(node.state())
            || transitions_of(node) != reboot.mark
            || is_outdated(node, lens.revision) == Some(false);
        let limit = if lens.revision.is_some() { LONGEST_RECONFIGURE } else { LONGEST_REBOOT };
        if !reboot.has_begun && self.stage != Stage::Rebooting {
            return match (self.stage, node.is_rebooting()) {
                (Stage::RebootAsked, true) => (Stage::Rebooting, None),
                (Stage::Withdrawing, false) => (Stage::Held, None),
                (unchanged, _) => (unchanged, None),
            };
        }
        if node.is_rebooting() || !node.is_ready() {
            reboot.in_doubt_since = None;
            let what = if reboot.has_begun { "returned from" } else { "begun" };
            return match turn.now - reboot.asked > limit {
                true => (Stage::Failed, Some(format!("has not {what} its reboot in time."))),
                false => (Stage::Rebooting, None),
            };
        }
        let verdict = match ailment(node, lens, turn) {
            _ if !reboot.has_begun => {
                (Stage::Held, Some("was not rebooted: someone else cancelled that.".into()))
            }
            Some(ailment) => (Stage::Failed, Some(format!("came back from its reboot {ailment}."))),
            None => {
                reboot.took = Some(turn.now - reboot.asked);
                // An ended task's cordon was meant to last no longer than this.
                self.found.take_if(|cordon| cordon.is_of_a_task());
                return (Stage::Returned, None);
            }
        };
        let in_doubt_since = *reboot.in_doubt_since.get_or_insert(turn.now);
        if turn.now - in_doubt_since > SETTLING { verdict } else { (Stage::Rebooting, None) }
    }

    fn while_returning(&mut self, node: &Node, lens: Lens, turn: &Turn) -> Stage {
        if let Some(owed) = self.owed(node, turn) {
            // After the uncordon, an earlier cordon may be owed.
            return if Some(owed) == self.asked { self.stage } else { Stage::Returned };
        }
        // It counts as out until CKS has lifted its side of the cordon, unless that is another's.
        let is_lifting = node.holding("AdminTemporaryFailure").is_none()
            && node.cordon_reasons().any(|reason| reason == "AdminTemporaryFailure");
        let is_down = node.state() != state::PRODUCTION && turn.mandate.has_marked(node);
        if is_down || (is_lifting && !lens.by_hold && turn.now - self.since <= LATEST_LANDING) {
            return self.stage;
        }
        self.found = None;
        match self.why {
            Some(_) => Stage::SetAside,
            None if self.was_rebooted() || (lens.by_hold && !turn.is_undoing) => Stage::Done,
            None => Stage::Due,
        }
    }

    fn give_up_waiting(&mut self, now: Seconds) -> Option<Message> {
        if !self.stage.is_asked() || now - self.since <= LATEST_LANDING {
            return None;
        }
        self.step_back(now);
        self.misses = (self.misses + 1) % MOST_TRIES;
        let text = format!("{} has not reacted to {MOST_TRIES} requests in a row.", self.name);
        (self.misses == 0).then(|| Message::new(text))
    }
}

fn version_of(node: &Node) -> String {
    let parts = [("Driver", label::DRIVER), ("NCore", label::NCORE)];
    let part = |(name, key)| Some(format!("{name} {}", node.filled_label(key)?.split('-').next()?));
    Vec::from_iter(parts.into_iter().filter_map(part)).join(" · ")
}
