//! Nodes that come, fail, return and go.

use super::{NODE_TRACK, NodeDiff, Tracker, When, Work, tracks::NodeTrack};
use crate::{
    cks::NODES_PER_RACK,
    record::{Ending, Event, EventKind, Standing, reason::VANISHED, standing::Phase},
    time::{MINUTE, Seconds},
};
use std::collections::BTreeSet;

/// A Node that is not Ready this long after its reboot has failed.
const READY_AFTER_REBOOT: Seconds = 30 * MINUTE;

type LaterTarget<'a> = &'a dyn Fn(&str) -> Option<i64>;

impl Tracker {
    pub(super) fn keep_node(&mut self, name: String, track: NodeTrack) {
        if self.nodes.get(&name) != Some(&track) {
            let json = serde_json::to_string(&track).ok();
            self.batch.tracks.insert(format!("{NODE_TRACK}{name}"), json);
            self.nodes.insert(name, track);
        }
    }

    pub(super) fn tenants_of(&self, node: &str) -> Vec<String> {
        self.nodes.get(node).into_iter().flat_map(|track| track.tenants.keys()).cloned().collect()
    }

    pub(super) fn has_node_as(&self, name: &str, standing: Option<&Standing>) -> bool {
        let essence = |standing: &Standing| (standing.created, standing.reasons.clone());
        self.nodes.get(name).map(|track| essence(&track.standing)) == standing.map(essence)
    }

    /// No run is blamed on it, since the reboot was meant.
    pub(super) fn fail_overdue_reboots(&mut self, now: Seconds) {
        let is_overdue = |(_, track): &(&String, &NodeTrack)| {
            track.awaited_since.is_some_and(|since| now - since > READY_AFTER_REBOOT)
        };
        let overdue = self.nodes.awaited().filter(is_overdue);
        for (name, mut track) in Vec::from_iter(overdue.map(|(a, b)| (a.clone(), b.clone()))) {
            let failed = Standing { phase: Phase::Failed, ..track.standing.clone() };
            track.standing.phase = Phase::InService;
            let when = When { at: now, micros: 0, unseen: false };
            self.change(when, name, track, failed, Vec::new(), &|_| None);
        }
    }

    pub(super) fn see_node(
        &mut self,
        when: When,
        seen: NodeDiff,
        work: Work,
        later_target: LaterTarget,
    ) {
        let NodeDiff { name, after, .. } = seen;
        let is_same = |track: &NodeTrack| {
            after.as_ref().is_some_and(|after| after.created == track.standing.created)
        };
        let track = self.nodes.get(&name).cloned();
        match (track.clone().filter(is_same), after) {
            (Some(track), Some(after)) => {
                self.change(when, name, track, after, work.runs, later_target);
            }
            (_, after) => {
                if let Some(track) = track {
                    self.depart(when, &name, track, work, later_target);
                }
                if let Some(after) = after {
                    self.join(when, name, after, later_target);
                }
            }
        }
    }

    fn join(&mut self, when: When, name: String, standing: Standing, later_target: LaterTarget) {
        let joined = self.event(when, EventKind::Joined, &standing.pool, &name);
        self.batch.events.push(joined);
        let arriving = Standing { phase: Phase::Arriving, ..standing.clone() };
        let track = NodeTrack::new(arriving);
        self.change(when, name, track, standing, Vec::new(), later_target);
    }

    fn change(
        &mut self,
        when: When,
        name: String,
        mut track: NodeTrack,
        mut new: Standing,
        workloads: Vec<String>,
        later_target: LaterTarget,
    ) {
        let old = track.standing.clone();
        // A Node whose GPUs have failed offers fewer than it has.
        new.gpus = new.gpus.max(old.gpus);
        let is_awaited = new.is_only_unready() && old.phase == Phase::Rebooting;
        track.awaited_since = is_awaited.then(|| track.awaited_since.unwrap_or(when.at));
        if new.is_only_unready() {
            let is_shutting_down = || {
                let is_removed = new.is_cordoned || self.is_pool_gone(&new.pool);
                new.is_leaving || (is_removed && self.is_surplus(&new, later_target))
            };
            match old.phase {
                Phase::Arriving | Phase::Rebooting => new.phase = old.phase,
                Phase::InService | Phase::Cordoned if is_shutting_down() => {
                    new.phase = Phase::Cordoned;
                }
                _ => {}
            }
        }
        let has_changed = new.phase != old.phase
            || (new.reasons != old.reasons && matches!(new.phase, Phase::Failed | Phase::Cordoned));
        let kind = match new.phase {
            _ if !has_changed => None,
            Phase::InService if old.phase != Phase::Arriving => Some(EventKind::BackInService),
            Phase::Arriving | Phase::InService => None,
            Phase::Cordoned => Some(EventKind::Cordoned),
            Phase::Rebooting => Some(EventKind::Rebooting),
            Phase::Failed => Some(EventKind::Failed),
        };
        if let Some(kind) = kind {
            let event = self.event(when, kind, &new.pool, &name);
            let (reasons, workloads) = (new.reasons.clone(), workloads.clone());
            self.batch.events.push(Event { reasons, workloads, ..event });
        }
        match (new.phase, &track.outage) {
            (Phase::Failed, Some(id)) => self.add_reasons(id, &new.reasons),
            (Phase::Failed, None) if old.phase != Phase::Failed => {
                track.outage = Some(self.begin_outage(when, &name, &new, workloads));
            }
            (Phase::InService, Some(id)) => {
                self.end_outage(id, when.at, Ending::Returned);
                track.outage = None;
            }
            (Phase::InService, None) if old.phase == Phase::Arriving => {
                self.replace_one_in(&new.pool, when.at);
            }
            _ => {}
        }
        self.keep_node(name, NodeTrack { standing: new, ..track });
    }

    fn depart(
        &mut self,
        when: When,
        name: &str,
        track: NodeTrack,
        work: Work,
        later_target: LaterTarget,
    ) {
        let kind = self.kind_of_departure(when, &track, &work, later_target);
        track.tenants.keys().for_each(|run| self.members.remove(run, name));
        let mut last = track.standing;
        let mut workloads = work.runs;
        if kind == EventKind::Lost {
            if last.phase != Phase::Failed {
                last.reasons = vec![VANISHED.into()];
            }
            let begin = || self.begin_outage(when, name, &last, workloads.clone());
            let id = track.outage.unwrap_or_else(begin);
            if let Some(outage) = self.note_departure(&id, when.at) {
                (last.reasons, workloads) = (outage.reasons, outage.workloads);
            }
        }
        if kind == EventKind::ScaledDown {
            self.blame_removal(&last.pool, &workloads);
        }
        let event = self.event(when, kind, &last.pool, name);
        self.batch.events.push(Event { reasons: last.reasons, workloads, ..event });
        self.nodes.remove(name);
        self.batch.tracks.insert(format!("{NODE_TRACK}{name}"), None);
    }

    fn kind_of_departure(
        &self,
        when: When,
        track: &NodeTrack,
        work: &Work,
        later_target: LaterTarget,
    ) -> EventKind {
        let last = &track.standing;
        let has_fault = last.phase == Phase::Failed && !last.is_only_unready();
        let is_taken = last.is_cordoned || last.is_leaving;
        let would_stay = work.is_active && !is_taken && self.keeps_busy_nodes(&last.pool, when.at);
        let never_served = last.phase == Phase::Arriving && work.runs.is_empty();
        if track.outage.is_some() || has_fault {
            EventKind::Lost
        } else if !would_stay && self.is_surplus(last, later_target) {
            EventKind::ScaledDown
        } else if last.phase == Phase::Failed {
            EventKind::Lost
        } else if last.is_leaving || never_served {
            EventKind::Removed
        } else if when.unseen && self.is_autoscaled(&last.pool) {
            // The pool may have shrunk and grown again in the gap.
            EventKind::Left
        } else {
            EventKind::Lost
        }
    }

    /// Whether its pool has more Nodes than it wants, counting this one.
    fn is_surplus(&self, standing: &Standing, later_target: LaterTarget) -> bool {
        let key = &standing.pool;
        let Some(target) = self.target_of(key) else { return self.is_pool_gone(key) };
        let target = later_target(key).map_or(target, |later| later.min(target));
        let members = self.nodes.members_of(key);
        // Racks come short, so a rack pool can have too many of them and still few Nodes.
        let racks = members.clone().filter(|member| member.is_nvl).map(|member| &member.rack);
        let racks = BTreeSet::from_iter(racks).len() as i64;
        // A failed Node's replacement may be there before it leaves.
        let is_counted = |member: &&Standing| {
            member.phase != Phase::Failed || standing.is_cordoned || standing.is_leaving
        };
        let is_over = members.filter(is_counted).count() as i64 > target;
        is_over || racks > (target + NODES_PER_RACK - 1) / NODES_PER_RACK
    }
}
