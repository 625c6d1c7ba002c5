//! Moving capacity: donors give up Nodes as they fall idle, and the receiver asks for them once
//! they have left. An undo is the same move, backwards.

use super::{
    Facts, Goal, Message, MoveGoal, Step, Task,
    round::Next,
    side::{Side, Size, obstacle, obstacle_to_giving},
};
use crate::{
    text::count,
    time::{HOUR, Seconds, span},
};

const MOST_NODES: u32 = 10_000;
/// New Nodes boot within 15 minutes, once CKS has found them.
const LONGEST_DELIVERY: Seconds = HOUR;

impl Task {
    pub(super) fn plan_move(&mut self, mut goal: MoveGoal, facts: &Facts) -> Result<(), String> {
        let receiver = facts.pool_named(None, &goal.pool)?;
        let name = &receiver.pool.name;
        if !(1..=MOST_NODES).contains(&goal.nodes) {
            return Err(format!("Move 1 to {}.", count(MOST_NODES, "Node")));
        }
        if let Some(why) = obstacle(&receiver) {
            return Err(format!("{name} cannot be given Nodes. {why}"));
        }
        goal.from.retain(|share| share.nodes > 0);
        let given: u64 = goal.from.iter().map(|share| u64::from(share.nodes)).sum();
        if given != u64::from(goal.nodes) {
            return Err(format!(
                "The donors give {}, and {name} is to get {}.",
                count(given, "Node"),
                goal.nodes
            ));
        }
        let mut growing = Side::new(None, &receiver, goal.nodes.into());
        growing.priority = goal.priority;
        self.sides.push(growing);
        for share in &mut goal.from {
            let donor = facts.pool_named(share.cluster.as_deref(), &share.pool)?;
            let side = Side::new(share.cluster.as_deref(), &donor, -i64::from(share.nodes));
            let is_twice =
                self.sides.iter().any(|it| (&it.cluster, &it.uid) == (&side.cluster, &side.uid));
            let objection = if is_twice {
                Some("It is named twice.")
            } else if !donor.pool.spec.shares_quota(&receiver.pool.spec) {
                Some("It has another instance type or compute class.")
            } else if side.goal < 0 {
                Some("Its target is lower than that.")
            } else if i64::from(share.nodes) % Size::of(&donor).unit != 0 {
                Some("It can shrink only by whole racks, so give a multiple of 18.")
            } else {
                obstacle_to_giving(&donor)
            };
            if let Some(why) = objection {
                return Err(format!(
                    "{} cannot give {}. {why}",
                    side.place(),
                    count(share.nodes, "Node")
                ));
            }
            share.pool = side.pool.clone();
            self.sides.push(side);
        }
        goal.pool = receiver.pool.key();
        self.pools = vec![goal.pool.clone()];
        self.goal = Goal::Move(goal);
        Ok(())
    }

    /// The receiver's `schedulingPriority` before the task, for an undo.
    pub fn note_old_priority(&mut self, value: i32) {
        self.sides.iter_mut().filter(|side| !side.gives()).for_each(|it| it.old_priority = value);
    }

    pub(super) fn next_in_move(&self, spares: i64, facts: &Facts) -> Next {
        if self.sides.iter().any(Side::is_asked) {
            return Next::Follow(Message::new("Waiting for the cluster to show the new target."));
        }
        let sized =
            self.sides.iter().filter_map(|side| Some((side, Size::of(&side.scene(facts)?))));
        let (givers, takers): (Vec<_>, Vec<_>) = sized.partition(|(side, _)| side.gives());

        // Quota comes free only when a Node has left, so nothing is asked for before that.
        let unreleased = |(side, size): &(&Side, Size)| {
            size.present.clamp(side.target.min(side.start), side.start) - side.goal
        };
        let wanted: i64 = takers.iter().map(|(side, _)| side.goal - side.target).sum();
        let free = wanted - givers.iter().map(unreleased).sum::<i64>();
        for (side, size) in &takers {
            let more = size.whole(free.min(side.goal - side.target));
            if more > 0 {
                return Next::Take(Step::Resize(side.resize(side.target + more)));
            }
        }
        // Released Nodes are not held, so no more are given up while some are unaccounted for.
        let is_owed = |(side, size): &&(&Side, Size)| {
            side.target > side.start && size.present + size.booting < side.target - side.lacked
        };
        if let Some((side, _)) = takers.iter().find(is_owed).filter(|_| !self.is_undoing) {
            return awaited_delivery(side, facts);
        }
        for (side, size) in givers.iter().filter(|(side, size)| size.present <= side.target) {
            // An undo can withdraw a request that CKS has not met yet.
            let unmet = if self.is_undoing { side.target - size.present } else { 0 };
            let spare =
                if size.present < side.target && !self.is_undoing { 0 } else { size.idle - spares };
            let fewer = size.whole((unmet + spare).min(side.target - side.goal));
            if fewer > 0 {
                return Next::Take(Step::Resize(side.resize(side.target - fewer)));
            }
        }
        if let Some((side, size)) = givers.iter().find(|(side, size)| size.present > side.target) {
            let detail =
                format!("{} has {}, and a target of {}.", side.place(), size.present, side.target);
            return Next::Wait(
                Message::new("Waiting for CKS to remove Nodes, which frees their quota.")
                    .with(detail),
            );
        }
        let owing =
            givers.iter().filter(|(side, _)| side.target > side.goal).map(|(side, size)| {
                let (place, owed) = (side.place(), side.target - side.goal);
                format!("{place} has {owed} to give, {} idle, and keeps {spares} spare.", size.idle)
            });
        let owing: Vec<String> = owing.collect();
        if !owing.is_empty() {
            return Next::Wait(
                Message::new("Waiting for Nodes to fall idle.").with(owing.join(" ")),
            );
        }
        let is_booting = |(side, size): &&(&Side, Size)| size.present < side.target - side.lacked;
        match takers.iter().find(is_booting).filter(|_| !self.is_undoing) {
            Some((side, _)) => awaited_delivery(side, facts),
            None => Next::Finish(Message::new("The Nodes have moved.")),
        }
    }
}

fn awaited_delivery(side: &Side, facts: &Facts) -> Next {
    let detail = side.scene(facts).map(|scene| {
        let status = &scene.pool.status;
        let (present, booting, queued) = (status.current, status.booting, status.queued);
        let mut detail = format!(
            "It has {present} of {}, with {booting} booting and {queued} queued.",
            side.target
        );
        if status.reason("Quota") == "Over" {
            detail += " CKS says that it is over quota.";
        }
        detail
    });
    let detail = detail.unwrap_or_default();
    if facts.now - side.since <= LONGEST_DELIVERY {
        return Next::Wait(Message::new("Waiting for CKS to deliver the Nodes.").with(detail));
    }
    let text = format!(
        "CKS has not delivered the Nodes within {}. Another pool may have got them.",
        span(LONGEST_DELIVERY)
    );
    Next::Pause(Message::new(text).with(detail))
}
