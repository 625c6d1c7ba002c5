//! One Node's way through a task. A stage moves on only when the cluster shows it.

use super::{LATEST_LANDING, MOST_TRIES, Message};
use crate::{
    cks::state,
    model::{Host, Node, Revision, TASK_LABEL, rollout::is_outdated},
    review::maintenance::task_of,
    time::{HOUR, MINUTE, Seconds, span},
};
use serde::{Deserialize, Serialize};

/// CoreWeave gives 10 minutes or more for a reboot, and an hour or more for a reconfigure reboot.
const LONGEST_REBOOT: Seconds = HOUR;
const LONGEST_RECONFIGURE: Seconds = 3 * HOUR;
/// Labels and cordon reasons follow a Node's return in separate writes.
const SETTLING: Seconds = 5 * MINUTE;

#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The task has not taken it yet.
    Due,
    Cordoning,
    /// It has the task's cordon.
    Held,
    /// It is empty, and stays cordoned.
    Out,
    RebootAsked,
    Rebooting,
    /// Its reboot is being cancelled.
    Withdrawing,
    Returned,
    Releasing,
    Done,
    Failed,
    SetAside,
    Gone,
}

impl Stage {
    /// The task has it out of service, or is about to.
    pub(super) fn is_in_hand(self) -> bool {
        (Self::Cordoning..=Self::Releasing).contains(&self)
    }

    /// Nothing more is to be done to it.
    pub(super) fn is_through(self) -> bool {
        matches!(self, Self::Out | Self::Done | Self::SetAside | Self::Gone)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Due => "To do",
            Self::Cordoning => "Being cordoned",
            Self::Held => "Cordoned",
            Self::Out => "Out and empty",
            Self::RebootAsked | Self::Rebooting => "Rebooting",
            Self::Withdrawing => "Reboot being cancelled",
            Self::Returned | Self::Releasing => "Returning",
            Self::Done => "Done",
            Self::Failed => "Failed",
            Self::SetAside => "Set aside",
            Self::Gone => "Gone",
        }
    }
}

/// When the Node's state and readiness last changed. After a reboot one of them differs.
type Mark = [Option<Seconds>; 2];

fn mark_of(node: &Node) -> Mark {
    ["PhaseState", "Ready"].map(|kind| node.condition(kind)?.since)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reboot {
    asked: Seconds,
    mark: Mark,
    has_begun: bool,
    /// Since when the Node has been up without being as it should.
    in_doubt_since: Option<Seconds>,
    took: Option<Seconds>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Member {
    pub name: String,
    pub stage: Stage,
    pub since: Seconds,
    /// Why it failed, in words that name no Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// Someone had cordoned it before the task, so an undo leaves it cordoned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_cordoned: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reboot: Option<Reboot>,
    /// Requests in a row that left no trace.
    #[serde(default)]
    misses: u8,
}

/// What a member is judged by.
pub(super) struct Lens<'a> {
    pub task: &'a str,
    pub now: Seconds,
    /// For a rollout: what its Nodes are to run.
    pub revision: Option<&'a Revision>,
    /// How long after its return a fault counts against the rollout.
    pub probation: Seconds,
    /// The Node is not meant to return.
    pub stays_out: bool,
    /// It is no surprise if CKS takes the Node away.
    pub may_leave: bool,
}

/// The user's or CoreWeave's Pods that a drain waits for are gone.
pub(super) fn is_drained(host: &Host) -> bool {
    let runs_slurm_job = host.node.holding("SlurmRunning").is_some();
    !runs_slurm_job && host.pods().all(|pod| pod.is_fixture() || !pod.is_missed())
}

pub(super) fn is_marked_by(task: &str, node: &Node) -> bool {
    let is_cordoned_by_another = node.holding("AdminTemporaryFailure").is_some();
    task_of(node) == Some(task) || (node.label(TASK_LABEL) == Some(task) && !is_cordoned_by_another)
}

impl Member {
    pub fn new(name: &str, now: Seconds) -> Self {
        Self {
            name: name.into(),
            stage: Stage::Due,
            since: now,
            why: None,
            was_cordoned: false,
            reboot: None,
            misses: 0,
        }
    }

    pub fn enter(&mut self, stage: Stage, now: Seconds) {
        self.stage = stage;
        self.since = now;
    }

    pub fn note_reboot(&mut self, node: &Node, now: Seconds) {
        self.enter(Stage::RebootAsked, now);
        self.reboot = Some(Reboot { asked: now, mark: mark_of(node), ..Reboot::default() });
    }

    pub fn was_rebooted(&self) -> bool {
        self.reboot.as_ref().is_some_and(|reboot| reboot.has_begun)
    }

    /// From the request to its return.
    pub fn reboot_took(&self) -> Option<Seconds> {
        self.reboot.as_ref()?.took
    }

    /// For another configuration, which needs a reboot of its own.
    pub fn start_over(&mut self, now: Seconds) {
        let stage = if self.stage.is_in_hand() { self.stage } else { Stage::Due };
        *self = Self { stage, ..Self::new(&self.name, now) };
    }

    /// Back to where it was before the request that it waits for.
    pub fn step_back(&mut self, now: Seconds) {
        let stage = match self.stage {
            Stage::Cordoning => Stage::Due,
            Stage::Withdrawing => Stage::Rebooting,
            Stage::Releasing if self.was_rebooted() => Stage::Returned,
            Stage::RebootAsked | Stage::Releasing => Stage::Held,
            _ => return,
        };
        self.enter(stage, now);
    }

    /// After a failure: it goes on if it has recovered, and is set aside if not.
    pub fn reconsider(&mut self, host: Option<&Host>, revision: Option<&Revision>, now: Seconds) {
        let has_recovered = host.is_some_and(|Host { node, .. }| {
            let lacks_update = self.was_rebooted() && is_outdated(node, revision) == Some(true);
            node.state() == state::PRODUCTION
                && node.is_ready()
                && !node.has_fault()
                && !node.is_rebooting()
                && !lacks_update
        });
        if !has_recovered {
            return self.enter(Stage::SetAside, now);
        }
        self.why = None;
        self.enter(if self.was_rebooted() { Stage::Returned } else { Stage::Due }, now);
    }

    /// Follows the cluster. What it gives is a reason to pause.
    pub fn follow(&mut self, host: Option<&Host>, lens: &Lens) -> Option<Message> {
        let Some(host) = host else { return self.follow_departure(lens) };
        if let Some(failure) = self.failure(&host.node, lens) {
            return Some(self.fail(&failure, &host.node, lens.now));
        }
        let (stage, surprise) = match self.stage {
            Stage::Due | Stage::Cordoning | Stage::SetAside => self.before_cordon(&host.node, lens),
            Stage::Held | Stage::Out => self.while_held(host, lens),
            Stage::RebootAsked | Stage::Rebooting | Stage::Withdrawing => {
                self.while_rebooting(&host.node, lens)
            }
            Stage::Returned | Stage::Releasing => (self.while_returning(&host.node, lens), None),
            Stage::Done | Stage::Failed | Stage::Gone => return None,
        };
        if stage == Stage::Failed {
            return Some(self.fail(surprise.unwrap_or_default(), &host.node, lens.now));
        }
        if stage == self.stage {
            return self.give_up_waiting(lens.now);
        }
        self.misses = 0;
        self.enter(stage, lens.now);
        surprise.map(|what| Message::new(format!("{} {what}", self.name)))
    }

    fn follow_departure(&mut self, lens: &Lens) -> Option<Message> {
        if matches!(self.stage, Stage::Done | Stage::Gone) {
            return None;
        }
        let is_needed =
            self.stage.is_in_hand() || (self.stage == Stage::Due && lens.revision.is_none());
        self.enter(Stage::Gone, lens.now);
        (is_needed && !lens.may_leave)
            .then(|| Message::new(format!("{} has left the cluster.", self.name)))
    }

    fn failure(&self, node: &Node, lens: &Lens) -> Option<String> {
        let is_on_probation = self.stage == Stage::Done
            && self.was_rebooted()
            && lens.now - self.since < lens.probation;
        if is_on_probation && (node.has_fault() || !node.is_ready()) {
            return Some(format!("failed {} after its update.", span(lens.now - self.since)));
        }
        let is_watched = self.stage == Stage::Due || self.stage.is_in_hand();
        if is_watched && !state::DOCUMENTED.contains(&node.state()) {
            return Some("is in a state that Pooldeck does not know.".into());
        }
        // A rollout passes over a Node that fails before its turn.
        let is_ours = if self.stage == Stage::Due { lens.revision.is_none() } else { is_watched };
        let is_leaving_anyway = lens.may_leave && matches!(self.stage, Stage::Held | Stage::Out);
        match node.state() {
            failed if !is_ours || is_leaving_anyway || !state::is_failure(failed) => None,
            state::REBOOT_FAILED => Some("did not come back from its reboot.".into()),
            _ => Some("has been taken to triage by CKS.".into()),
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

    fn before_cordon(&self, node: &Node, lens: &Lens) -> (Stage, Option<&'static str>) {
        let is_rollout = lens.revision.is_some();
        let is_current = is_outdated(node, lens.revision) == Some(false);
        let stage = match self.stage {
            Stage::SetAside if self.why.is_none() && !node.is_set_aside() => Stage::Due,
            Stage::SetAside => Stage::SetAside,
            _ if task_of(node) == Some(lens.task) && node.cordoned => Stage::Held,
            Stage::Due if is_current && is_marked_by(lens.task, node) => Stage::Returned,
            Stage::Due if is_current => Stage::Done,
            Stage::Due if is_rollout && node.is_set_aside() => Stage::SetAside,
            unchanged => unchanged,
        };
        (stage, None)
    }

    fn while_held(&mut self, host: &Host, lens: &Lens) -> (Stage, Option<&'static str>) {
        let node = &host.node;
        // A request that was given up on has arrived after all.
        let is_late = |reboot: &Reboot| node.is_rebooting() || mark_of(node) != reboot.mark;
        if self.reboot.as_ref().is_some_and(is_late) {
            return (Stage::Rebooting, None);
        }
        if task_of(node) != Some(lens.task) || !node.cordoned {
            return (Stage::Due, Some("was uncordoned or rebooted by someone else."));
        }
        (if lens.stays_out && is_drained(host) { Stage::Out } else { Stage::Held }, None)
    }

    fn while_rebooting(&mut self, node: &Node, lens: &Lens) -> (Stage, Option<&'static str>) {
        let outdated = is_outdated(node, lens.revision);
        let reboot = self.reboot.get_or_insert_default();
        reboot.has_begun |= state::is_reboot(node.state())
            || mark_of(node) != reboot.mark
            || outdated == Some(false);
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
            return match lens.now - reboot.asked > limit {
                true if !reboot.has_begun => {
                    (Stage::Failed, Some("has not begun its reboot in time."))
                }
                true => (Stage::Failed, Some("has not returned from its reboot in time.")),
                false => (Stage::Rebooting, None),
            };
        }
        let verdict = if !reboot.has_begun {
            (Stage::Held, Some("was not rebooted: someone else cancelled that."))
        } else if node.has_fault() {
            (Stage::Failed, Some("came back from its reboot with a fault."))
        } else if outdated == Some(true) {
            (Stage::Failed, Some("came back without the new configuration."))
        } else {
            reboot.took = Some(lens.now - reboot.asked);
            return (Stage::Returned, None);
        };
        let in_doubt_since = *reboot.in_doubt_since.get_or_insert(lens.now);
        if lens.now - in_doubt_since > SETTLING { verdict } else { (Stage::Rebooting, None) }
    }

    fn while_returning(&self, node: &Node, lens: &Lens) -> Stage {
        // It counts as out until CKS has lifted its side of the cordon, unless that is another's.
        let is_back = !node.cordoned || lens.now - self.since > LATEST_LANDING;
        match is_back && !is_marked_by(lens.task, node) {
            true if self.was_rebooted() => Stage::Done,
            true => Stage::Due,
            false => self.stage,
        }
    }

    fn give_up_waiting(&mut self, now: Seconds) -> Option<Message> {
        let is_asked = matches!(
            self.stage,
            Stage::Cordoning | Stage::RebootAsked | Stage::Withdrawing | Stage::Releasing
        );
        if !is_asked || now - self.since <= LATEST_LANDING {
            return None;
        }
        self.step_back(now);
        self.misses = (self.misses + 1) % MOST_TRIES;
        let text = format!("{} has not reacted to {MOST_TRIES} requests in a row.", self.name);
        (self.misses == 0).then(|| Message::new(text))
    }
}
