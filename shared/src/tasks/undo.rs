//! Cancelling a task, and taking back what it did. An eviction or a reboot cannot be taken back.

use super::{
    Facts, Message, Stage, Step, Task, TaskState,
    member::{Member, is_marked_by},
    round::Next,
    side::Side,
    step::listed,
    task::Staged,
};
use crate::{cks::state, model::Cwic, review::maintenance::NodeAction, time::Seconds};

impl Task {
    /// It stops, and leaves all as it is.
    pub fn cancel(&mut self, user: &str, now: Seconds) {
        let mut text = format!("{user} cancelled it.");
        let held = self.names(|member| member.stage.is_in_hand());
        if !held.is_empty() {
            text += &format!(" Left as they were, cordoned or rebooting: {}.", listed(&held));
        }
        self.end(TaskState::Cancelled, Message::new(text), now);
    }

    /// From now on it works backwards, for `user` to review.
    pub fn undo(&mut self, user: &str, facts: &Facts) -> Result<(), String> {
        self.hand_over(user, facts)?;
        if self.sides.iter().any(Side::is_asked) {
            return Err("A new target is on its way. Try again when the cluster shows it.".into());
        }
        if !std::mem::replace(&mut self.is_undoing, true) {
            self.sides.iter_mut().for_each(|side| side.reverse(facts.now));
        }
        self.note(Message::new(format!("{user} cancelled it, with an undo.")), facts.now);
        Ok(())
    }

    /// What an undo would do, or still has to.
    pub(super) fn undo_in_words(&self, facts: &Facts) -> Vec<String> {
        let mut lines = Vec::new();
        let pending = self.pending_reboots(facts);
        if !pending.is_empty() {
            lines.push(format!("Cancel the reboot of {}, if it has not begun.", listed(&pending)));
        }
        let cordoned =
            self.names(|it| it.stage == Stage::Cordoning || self.is_to_release(it, facts));
        if !cordoned.is_empty() {
            lines.push(format!("Uncordon {}.", listed(&cordoned)));
        }
        let rebooting = self.names(|it| it.stage == Stage::Rebooting && it.was_rebooted());
        if !rebooting.is_empty() {
            lines.push(format!("Put {} back in service after the reboot.", listed(&rebooting)));
        }
        for side in &self.sides {
            let back = if self.is_undoing { side.goal } else { side.start };
            if side.target != back {
                let (place, target) = (side.place(), side.target);
                lines.push(format!("Set the target of {place} back from {target} to {back}."));
            }
        }
        lines
    }

    fn pending_reboots(&self, facts: &Facts) -> Vec<String> {
        self.names(|it| {
            it.stage == Stage::Rebooting && !it.was_rebooted() && {
                facts
                    .host(&it.name)
                    .is_some_and(|host| host.node.pending_state().is_some_and(state::is_reboot))
            }
        })
    }

    fn is_to_release(&self, member: &Member, facts: &Facts) -> bool {
        let Some(host) = facts.host(&member.name) else { return false };
        let is_at_rest = host.node.state() == state::PRODUCTION && member.stage != Stage::Releasing;
        is_at_rest && !member.was_cordoned && is_marked_by(&self.id, &host.node)
    }

    pub(super) fn next_to_undo(&self, facts: &Facts) -> Next {
        let asked = [Stage::Cordoning, Stage::RebootAsked, Stage::Withdrawing, Stage::Releasing];
        if self.members.iter().any(|member| asked.contains(&member.stage)) {
            return Next::Follow(Message::new("Waiting for the cluster to show the last step."));
        }
        let pending = self.pending_reboots(facts);
        match (pending.first().cloned(), self.staged.clone()) {
            (Some(node), Some(Staged { pool, uid, .. })) => {
                return Next::Take(Step::Cwic {
                    pool,
                    uid,
                    command: Cwic::CancelReconfigure { node },
                });
            }
            (Some(_), None) => return Next::Take(Step::Nodes(NodeAction::CancelReboot, pending)),
            (None, _) => {}
        }
        let cordoned = self.names(|member| self.is_to_release(member, facts));
        if !cordoned.is_empty() {
            return Next::Take(Step::Nodes(NodeAction::Uncordon, cordoned));
        }
        let rebooting = self.at(Stage::Rebooting);
        if !rebooting.is_empty() {
            let text = format!("Waiting for the reboot of {} to end.", listed(&rebooting));
            return Next::Follow(Message::new(text));
        }
        match self.next_in_move(0, facts) {
            Next::Finish(_) => Next::Finish(Message::new(self.what_stays())),
            next => next,
        }
    }

    fn what_stays(&self) -> String {
        let mut text = String::from("It was cancelled, and what could be undone is undone.");
        let rebooted = self.names(Member::was_rebooted);
        if !rebooted.is_empty() {
            text += &format!(" A reboot cannot be: {}.", listed(&rebooted));
        }
        let cordoned = self.names(|member| member.was_cordoned && member.stage.is_in_hand());
        if !cordoned.is_empty() {
            text += &format!(" Cordoned before the task, and still so: {}.", listed(&cordoned));
        }
        text
    }
}
