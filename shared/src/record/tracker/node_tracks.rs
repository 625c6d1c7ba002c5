//! The Nodes' tracks, with indexes that spare a change a look at the whole fleet. The indexes are
//! not stored.

use super::tracks::NodeTrack;
use crate::record::Standing;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct NodeTracks {
    by_name: BTreeMap<String, NodeTrack>,
    by_pool: BTreeMap<String, BTreeSet<String>>,
    /// Those that have an `awaited_since`.
    awaited: BTreeSet<String>,
}

impl NodeTracks {
    pub fn new(stored: BTreeMap<String, NodeTrack>) -> Self {
        let mut tracks = Self::default();
        stored.into_iter().for_each(|(name, track)| tracks.insert(name, track));
        tracks
    }

    pub fn all(&self) -> &BTreeMap<String, NodeTrack> {
        &self.by_name
    }

    pub fn get(&self, name: &str) -> Option<&NodeTrack> {
        self.by_name.get(name)
    }

    pub fn members_of(&self, pool: &str) -> impl Iterator<Item = &Standing> + Clone {
        self.by_pool.get(pool).into_iter().flatten().map(|name| &self.by_name[name].standing)
    }

    pub fn awaited(&self) -> impl Iterator<Item = (&String, &NodeTrack)> {
        self.awaited.iter().map(|name| (name, &self.by_name[name]))
    }

    pub fn insert(&mut self, name: String, track: NodeTrack) {
        self.remove(&name);
        self.by_pool.entry(track.standing.pool.clone()).or_default().insert(name.clone());
        if track.awaited_since.is_some() {
            self.awaited.insert(name.clone());
        }
        self.by_name.insert(name, track);
    }

    pub fn remove(&mut self, name: &str) {
        let Some(track) = self.by_name.remove(name) else { return };
        self.awaited.remove(name);
        if let Some(members) = self.by_pool.get_mut(&track.standing.pool) {
            members.remove(name);
            if members.is_empty() {
                self.by_pool.remove(&track.standing.pool);
            }
        }
    }
}
