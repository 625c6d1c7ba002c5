//! Turns what the watches saw into what the record keeps.
//!
//! It compares each diff with its own track of the Node or the pool. The tracks are stored with
//! the events, so the next leader goes on from where this one stopped.

mod attempts;
mod causes;
mod diff;
mod node_tracks;
mod nodes;
mod outages;
mod pools;
mod run_track;
mod runs;
mod tracks;

pub(super) use diff::Subject;
pub use diff::{Diff, NodeDiff, PodDiff, PoolDiff, Sighting, Snapshot};

use super::{
    Attempt, Event, EventKind, Exposure, Harm, Outage, PoolState, RunRecord, SpecChange, Standing,
};
use crate::time::{HOUR, Seconds};
use attempts::RunTracks;
use diff::{Seen, Work};
use node_tracks::NodeTracks;
use std::collections::{BTreeMap, BTreeSet};
use tracks::{NodeTrack, PoolTrack};

/// After a longer gap, what ran on a Node before it says nothing of what ran when it failed.
const TENANTS_TRUSTED_FOR: Seconds = HOUR;
const NODE_TRACK: &str = "node/";
const CAUSE_TRACK: &str = "cause/";
const POOL_TRACK: &str = "pool/";
const RUN_TRACK: &str = "run/";

/// What the last leader left.
#[derive(Default)]
pub struct Memory {
    /// Until when it had heard of everything. `None` for a cluster that is new to the record.
    pub heard_until: Option<Seconds>,
    pub tracks: Vec<(String, String)>,
    /// Those that have not ended, or are recent.
    pub outages: Vec<Outage>,
    pub runs: Vec<RunRecord>,
}

impl Memory {
    /// How long something that has ended can still be added to.
    pub const RECENT: Seconds = HOUR;
}

/// What has yet to be stored. Storing it twice changes nothing.
#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    pub outages: BTreeMap<String, Outage>,
    pub changes: BTreeMap<String, SpecChange>,
    pub harms: BTreeMap<String, Harm>,
    pub runs: BTreeMap<String, RunRecord>,
    /// By run, start and number.
    pub attempts: BTreeMap<(String, Seconds, i64), Attempt>,
    /// As JSON, or `None` for one that is to be forgotten.
    pub tracks: BTreeMap<String, Option<String>>,
}

impl Batch {
    /// Whether someone may be waiting to see it.
    pub fn is_urgent(&self) -> bool {
        let has_changes = !(self.changes.is_empty() && self.harms.is_empty());
        has_changes || !(self.events.is_empty() && self.outages.is_empty())
    }
}

#[derive(Default)]
pub struct Tracker {
    /// The leader's, which keeps its ids apart from every other's.
    term: i64,
    serial: u64,
    nodes: NodeTracks,
    pools: BTreeMap<String, PoolTrack>,
    causes: BTreeMap<String, causes::Cause>,
    outages: BTreeMap<String, Outage>,
    runs: BTreeMap<String, RunRecord>,
    members: runs::Members,
    run_tracks: RunTracks,
    /// Until when it has heard of everything.
    heard_until: Seconds,
    pub batch: Batch,
}

impl Tracker {
    /// Compares the memory with the cluster. What differs and no diff explains happened unseen.
    pub fn take_over(term: i64, memory: Memory, mut snapshot: Snapshot) -> Self {
        let heard_until = memory.heard_until.unwrap_or(snapshot.at);
        let mut tracker = Self {
            term,
            nodes: NodeTracks::new(tracks_of(&memory.tracks, NODE_TRACK)),
            pools: tracks_of(&memory.tracks, POOL_TRACK),
            causes: tracks_of(&memory.tracks, CAUSE_TRACK),
            outages: memory.outages.into_iter().map(|each| (each.id.clone(), each)).collect(),
            members: runs::Members::after(&memory.runs),
            runs: memory.runs.into_iter().map(|run| (run.name.clone(), run)).collect(),
            run_tracks: RunTracks::new(tracks_of(&memory.tracks, RUN_TRACK), heard_until),
            heard_until,
            ..Self::default()
        };
        if let Some(heard_until) = memory.heard_until {
            snapshot.diffs.retain(|diff| diff.at >= heard_until);
            snapshot = tracker.without_repeats(snapshot);
        }
        let target = |(key, state): (&String, &PoolState)| (key.clone(), state.target());
        let targets: BTreeMap<String, i64> = snapshot.pools.iter().map(target).collect();
        let Snapshot { at, nodes, pools, diffs } = snapshot.rewound();
        if memory.heard_until.is_none() {
            // They were there before the record began.
            pools
                .into_iter()
                .for_each(|(key, state)| tracker.keep_pool(key, PoolTrack::new(state)));
            nodes.into_iter().for_each(|(name, now)| tracker.keep_node(name, NodeTrack::new(now)));
        } else {
            tracker.see_off_replaced_pools(at, &pools, &nodes);
            let of_pools = compared(&tracker.pools, pools)
                .map(|seen| Diff::of_pool(at, seen, Exposure::default()));
            let of_node = |seen| Diff::of_node(at, seen, Vec::new(), false);
            for diff in of_pools.chain(compared(tracker.nodes.all(), nodes).map(of_node)) {
                tracker.see(Diff { unseen: true, ..diff }, |_| None);
            }
        }
        for diff in diffs {
            tracker.see(diff, |key| Some(targets.get(key).copied().unwrap_or(0)));
        }
        tracker
    }

    /// A pool that was deleted and made again took its Nodes with it, so its successor has not lost
    /// them.
    fn see_off_replaced_pools(
        &mut self,
        at: Seconds,
        pools: &BTreeMap<String, PoolState>,
        nodes: &BTreeMap<String, Standing>,
    ) {
        for (key, state) in pools {
            if self.pools.get(key).is_none_or(|track| track.state.uid == state.uid) {
                continue;
            }
            let has_left = |(name, track): &(&String, &NodeTrack)| {
                track.standing.pool == *key && !nodes.contains_key(*name)
            };
            let of_node =
                |(name, _): (&String, _)| Diff::of_node(at, gone(name), Vec::new(), false);
            let mut diffs = vec![Diff::of_pool(at, gone(key), Exposure::default())];
            diffs.extend(self.nodes.all().iter().filter(has_left).map(of_node));
            diffs.into_iter().for_each(|diff| self.see(Diff { unseen: true, ..diff }, |_| None));
        }
    }

    /// This process may have seen late what the last leader has recorded. Then the track is as the
    /// cluster is now, and not as it was before the diffs.
    fn without_repeats(&self, mut now: Snapshot) -> Snapshot {
        let then = now.clone().rewound();
        let is_repeat = |diff: &Diff| match &diff.subject {
            Subject::Node(Seen { name, .. }, _) => {
                self.has_node_as(name, now.nodes.get(name))
                    && !self.has_node_as(name, then.nodes.get(name))
            }
            Subject::Pool(Seen { name, .. }, _) => {
                self.has_pool_as(name, now.pools.get(name))
                    && !self.has_pool_as(name, then.pools.get(name))
            }
            // A run's track can tell that by itself.
            Subject::Pods(_) => false,
        };
        now.diffs.retain(|diff| !is_repeat(diff));
        now
    }

    /// Diffs come in order. `later_target` gives a pool's target a moment afterwards, since the
    /// watches of pools and Nodes are not in step.
    pub fn see(&mut self, diff: Diff, later_target: impl Fn(&str) -> Option<i64>) {
        let Diff { at, micros, unseen, subject } = diff;
        let when = When { at, micros, unseen };
        match subject {
            Subject::Pool(seen, exposure) => self.see_pool(when, seen.name, seen.after, exposure),
            Subject::Pods(PodDiff::One(sighting)) => self.run_tracks.see(when, &sighting),
            Subject::Pods(PodDiff::All(all, broken_since)) => {
                let heard_until = self.heard_until.min(broken_since.unwrap_or(at));
                self.run_tracks.see_all(when, heard_until, &all);
            }
            Subject::Pods(PodDiff::Slurm(running, ended)) => {
                self.run_tracks.see_slurm(when, &running, &ended);
            }
            Subject::Node(seen, mut work) => {
                work.runs.extend(self.tenants_of(&seen.name));
                work.runs = Vec::from_iter(BTreeSet::from_iter(work.runs));
                if unseen && at - self.heard_until > TENANTS_TRUSTED_FOR {
                    work = Work::default();
                }
                self.see_node(when, seen, work, &later_target);
            }
        }
    }

    /// All diffs from before `now` have been seen. `is_current` says that the watches can have
    /// missed nothing until then.
    pub fn settle(&mut self, now: Seconds, is_current: bool) {
        if is_current {
            self.heard_until = now;
        }
        self.fail_overdue_reboots(now);
        self.end_unneeded_outages(now);
    }

    pub fn heard_until(&self) -> Seconds {
        self.heard_until
    }

    fn next_id(&mut self, at: Seconds) -> String {
        self.next_id_within(at, 0)
    }

    /// As the journal's ids, it begins with microseconds.
    fn next_id_within(&mut self, at: Seconds, micros: i64) -> String {
        self.serial += 1;
        format!("{at:010}{micros:06}-{:06}{:010}", self.term, self.serial)
    }

    fn event(&mut self, when: When, kind: EventKind, pool: &str, node: &str) -> Event {
        let event = Event::new(self.next_id(when.at), when.at, kind, pool, node);
        Event { unseen: when.unseen, ..event }
    }
}

#[derive(Clone, Copy)]
struct When {
    at: Seconds,
    /// How far into that second.
    micros: i64,
    unseen: bool,
}

fn tracks_of<T: serde::de::DeserializeOwned>(
    stored: &[(String, String)],
    prefix: &str,
) -> BTreeMap<String, T> {
    let read = |(key, json): &(String, String)| {
        Some((key.strip_prefix(prefix)?.to_owned(), serde_json::from_str(json).ok()?))
    };
    stored.iter().filter_map(read).collect()
}

/// Everything that has a track or is there. What has gone comes first.
fn compared<Track, T>(
    tracks: &BTreeMap<String, Track>,
    present: BTreeMap<String, T>,
) -> impl Iterator<Item = Seen<T>> + use<Track, T> {
    let gone = tracks.keys().filter(|name| !present.contains_key(*name));
    let gone: Vec<_> = gone.map(|name| (name.clone(), None)).collect();
    let present = present.into_iter().map(|(name, state)| (name, Some(state)));
    gone.into_iter().chain(present).map(|(name, after)| Seen { name, before: None, after })
}

fn gone<T>(name: &str) -> Seen<T> {
    Seen { name: name.into(), before: None, after: None }
}
