//! What this process has seen happen to each pool. A replaced Node is gone by the time someone asks
//! why.
//!
//! Every replica has a tracker of its own for it, so it needs neither the lead nor the database.

use super::{
    Batch, Diff, Event, EventKind, Memory, PoolDiff, PoolState, Snapshot, Tracker,
    reason::has_vanished, tracker::Subject,
};
use crate::{
    model::Spec,
    time::{DAY, MINUTE, Seconds},
};
use std::{collections::BTreeMap, sync::Arc};

/// By how much two replicas can differ about when a Node left.
const SAME_DEPARTURE: Seconds = 2 * MINUTE;

#[derive(Clone, Debug, PartialEq)]
pub enum TimelineEntry {
    /// A Node joined, was cordoned, or left.
    Event(Event),
    Target {
        at: Seconds,
        from: i64,
        to: i64,
    },
    /// Changes during a gap are dated at its end, and a Node that came and went within it is
    /// missed.
    Gap {
        at: Seconds,
        since: Seconds,
        is_of_nodes: bool,
    },
    /// Nothing is known from before this.
    Start {
        at: Seconds,
        is_cut: bool,
    },
}

impl TimelineEntry {
    pub fn at(&self) -> Seconds {
        match self {
            Self::Event(Event { at, .. })
            | Self::Target { at, .. }
            | Self::Gap { at, .. }
            | Self::Start { at, .. } => *at,
        }
    }
}

/// One pool's. A clone costs nothing.
#[derive(Clone, Default)]
pub struct Timeline {
    /// Newest first.
    seen: Arc<Vec<TimelineEntry>>,
    /// The record's, which may be from before this process began.
    losses: Arc<Vec<Event>>,
    hides_pods: bool,
}

impl Timeline {
    pub const KEPT: usize = 200;
    /// For this long someone may still be asking about a lost Node.
    pub const RECENT: Seconds = DAY;

    pub fn add(&mut self, entry: TimelineEntry) {
        let seen = Arc::make_mut(&mut self.seen);
        seen.insert(0, entry);
        if seen.len() > Self::KEPT {
            seen.truncate(Self::KEPT);
            let last = &mut seen[Self::KEPT - 1];
            *last = TimelineEntry::Start { at: last.at(), is_cut: true };
        }
    }

    /// The same for someone who may not list Pods.
    pub fn without_pods(&self) -> Self {
        Self { hides_pods: true, ..self.clone() }
    }

    /// Newest first.
    pub fn entries(&self) -> Vec<TimelineEntry> {
        let mut entries = Vec::from_iter(self.unrecorded().cloned());
        for loss in self.losses.iter() {
            let place = entries.partition_point(|entry| entry.at() >= loss.at);
            entries.insert(place, TimelineEntry::Event(loss.clone()));
        }
        for entry in entries.iter_mut().filter(|_| self.hides_pods) {
            if let TimelineEntry::Event(event) = entry {
                event.hide_pods();
            }
        }
        entries
    }

    pub fn recent_losses(&self, now: Seconds) -> usize {
        let seen = self.unrecorded().filter_map(|entry| match entry {
            TimelineEntry::Event(event) if event.kind == EventKind::Lost => Some(event),
            _ => None,
        });
        seen.chain(self.losses.iter()).filter(|loss| now - loss.at < Self::RECENT).count()
    }

    /// What was seen, less the departures that the record has as losses.
    fn unrecorded(&self) -> impl Iterator<Item = &TimelineEntry> {
        self.seen.iter().filter(|entry| {
            let TimelineEntry::Event(event) = entry else { return true };
            let is_same = |loss: &Event| {
                (loss.at - event.at).abs() <= SAME_DEPARTURE && loss.node == event.node
            };
            !(event.kind.is_departure() && self.losses.iter().any(is_same))
        })
    }
}

#[derive(Default)]
pub struct Timelines {
    tracker: Tracker,
    /// By pool key.
    pools: BTreeMap<String, Timeline>,
}

impl Timelines {
    pub fn of(&self, pool: &str) -> Timeline {
        self.pools.get(pool).cloned().unwrap_or_default()
    }

    /// After a first list, which is no change.
    pub fn start_from(&mut self, snapshot: Snapshot) {
        for key in snapshot.pools.keys() {
            self.pools.entry(key.clone()).or_insert_with(|| begun(snapshot.at));
        }
        self.tracker = Tracker::take_over(0, Memory::default(), snapshot);
        self.tracker.batch = Batch::default();
    }

    pub fn see(&mut self, diff: &Diff) {
        let is_new_cordon = match &diff.subject {
            Subject::Node(seen, _) => seen.is_new_cordon(),
            Subject::Pool(seen, _) => {
                self.see_pool(diff.at, seen);
                false
            }
            Subject::Pods(_) => return,
        };
        self.tracker.see(diff.clone(), |_| None);
        for mut event in std::mem::take(&mut self.tracker.batch).events {
            // The watch of pools may be about to show a scale-down. Only the record waits for it.
            if event.kind == EventKind::Lost && has_vanished(&event.reasons) {
                event.kind = EventKind::Left;
            }
            let is_listed =
                event.kind == EventKind::Joined || event.kind.is_departure() || is_new_cordon;
            if let Some(timeline) = self.pools.get_mut(&event.pool).filter(|_| is_listed) {
                timeline.add(TimelineEntry::Event(event));
            }
        }
    }

    fn see_pool(&mut self, at: Seconds, PoolDiff { name, before, after }: &PoolDiff) {
        let target = |state: &PoolState| Spec::of(&state.manifest).target();
        match (before, after) {
            (_, None) => _ = self.pools.remove(name),
            (Some(before), Some(after)) if before.uid == after.uid => {
                let (from, to) = (target(before), target(after));
                if let Some(timeline) = self.pools.get_mut(name).filter(|_| from != to) {
                    timeline.add(TimelineEntry::Target { at, from, to });
                }
            }
            (_, Some(_)) => _ = self.pools.insert(name.clone(), begun(at)),
        }
    }

    /// See `Tracker::settle`.
    pub fn settle(&mut self, now: Seconds, is_current: bool) {
        self.tracker.settle(now, is_current);
        self.tracker.batch = Batch::default();
    }

    pub fn add_to_all(&mut self, entry: &TimelineEntry) {
        self.pools.values_mut().for_each(|timeline| timeline.add(entry.clone()));
    }

    /// Says whether they differ from the last.
    pub fn set_losses(&mut self, pool: &str, losses: Vec<Event>) -> bool {
        let changed = self.pools.get_mut(pool).filter(|timeline| *timeline.losses != losses);
        changed.map(|timeline| timeline.losses = losses.into()).is_some()
    }
}

fn begun(at: Seconds) -> Timeline {
    Timeline {
        seen: vec![TimelineEntry::Start { at, is_cut: false }].into(),
        ..Timeline::default()
    }
}
