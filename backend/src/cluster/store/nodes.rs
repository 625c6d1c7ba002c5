//! The Nodes.

use super::{Change, Feed, Store, pool_of};
use crate::cluster::objects::StoredPool;
use pooldeck_shared::{
    cks::label,
    model::{Condition, Host, Node},
    review::maintenance::is_ours,
    text::Text,
};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

const STAMPS_KEPT: usize = 8;

impl Store {
    pub fn nodes(&mut self, change: Change<Node>) -> bool {
        match change {
            Change::Put(node) => self.set_node(node.name.clone(), Some(node)),
            Change::Delete(node) => {
                // The last word on a Node may come with its deletion.
                if let Some(old) = self.nodes.get(&node.name).cloned() {
                    self.diff_node(&node.name, Some(&old), Some(&node));
                    self.file_node(&node.name, Some(node.clone().into()));
                }
                self.set_node(node.name, None)
            }
            Change::All(all) => {
                let names: HashSet<&Text> = all.iter().map(|node| &node.name).collect();
                let gone: Vec<Text> =
                    self.nodes.keys().filter(|name| !names.contains(name)).cloned().collect();
                self.diffs.is_listing = true;
                gone.into_iter().for_each(|name| _ = self.set_node(name, None));
                all.into_iter().for_each(|node| _ = self.set_node(node.name.clone(), Some(node)));
                self.diffs.is_listing = false;
                true
            }
        }
    }

    fn set_node(&mut self, name: Text, new: Option<Node>) -> bool {
        let old = self.nodes.get(&name).cloned();
        if old.as_deref() == new.as_ref() {
            return false;
        }
        // The first list is no change.
        if self.source(Feed::Nodes).has_data() {
            self.diff_node(&name, old.as_ref(), new.as_ref());
        }
        if new.as_ref().is_some_and(Node::is_out_of_service) {
            self.out_since.entry(name.clone()).or_insert(self.clock.now());
        } else {
            self.out_since.remove(&name);
        }
        self.keep_stamps(&name, new.as_ref());
        self.file_node(&name, new.map(Arc::new));
        true
    }

    /// Keeps the Node and the indexes in step, and marks the pools concerned.
    fn file_node(&mut self, name: &Text, new: Option<Arc<Node>>) {
        let old = match new.clone() {
            Some(node) => self.nodes.insert(name.clone(), node),
            None => self.nodes.remove(name),
        };
        self.note_absence(name);
        let sides = [old.as_deref(), new.as_deref()];
        let pools = sides.map(|node| node.map(|node| pool_of(node).to_owned()));
        refile(&mut self.members, name, &pools);
        self.dirty.pools.extend(pools.into_iter().flatten());

        let fabrics =
            sides.map(|node| Some(node.filter(|it| it.has_link_fault())?.fabric()?.into()));
        if refile(&mut self.link_faults, name, &fabrics) {
            // Their pools' findings count this Node.
            let others = fabrics.iter().flatten().filter_map(|it| self.link_faults.get(it));
            self.dirty.pools.extend(others.flatten().map(|it| pool_of(&self.nodes[it]).into()));
        }
    }

    fn keep_stamps(&mut self, name: &Text, node: Option<&Node>) {
        let Some(node) = node else {
            self.stamps.remove(name);
            return;
        };
        for condition in node.conditions.iter().filter(|condition| is_ours(condition)) {
            let stamps = self.stamps.entry(name.clone()).or_default();
            if !stamps.contains(condition) {
                stamps.insert(0, condition.clone());
                stamps.truncate(STAMPS_KEPT);
            }
        }
    }

    pub fn has_seen(&self, node: &str, stamp: &Condition) -> bool {
        self.stamps.get(node).is_some_and(|stamps| stamps.contains(stamp))
    }

    /// Among namesakes the uid decides.
    pub fn owner_of(&self, node: &Node) -> Option<&Arc<StoredPool>> {
        self.pools.get(pool_of(node)).or_else(|| {
            let mut namesakes = self.pools_named(pool_of(node)).map(|(_, stored)| stored);
            namesakes
                .clone()
                .find(|stored| node.label(label::POOL_UID) == Some(&stored.pool.uid))
                .or(namesakes.next())
        })
    }

    pub fn host(&self, node: &Arc<Node>) -> Host {
        let pods = self.placed.get(&node.name).cloned().unwrap_or_default();
        let mut host = Host {
            seen_out_since: self.out_since.get(&node.name).copied(),
            ..Host::new(node.clone(), pods)
        };
        (host.suspicion, host.back_from_fault) = self.reputations.of(node);
        self.measured.annotate(&mut host);
        host
    }
}

/// Moves a name from one entry of an index to another, and says whether those differ.
fn refile<K: Clone + Eq + Hash>(
    index: &mut HashMap<K, BTreeSet<Text>>,
    name: &Text,
    [from, to]: &[Option<K>; 2],
) -> bool {
    if from == to {
        return false;
    }
    if let Some(from) = from
        && index.get_mut(from).is_some_and(|names| names.remove(name) && names.is_empty())
    {
        index.remove(from);
    }
    if let Some(to) = to {
        index.entry(to.clone()).or_default().insert(name.clone());
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        clock::Clock,
        cluster::objects::{Object, RawNode},
    };
    use pooldeck_shared::time::Seconds;
    use serde_json::json;

    fn node(pool: &str, created: &str) -> Node {
        let labels = json!({ label::POOL: pool });
        let metadata = json!({ "name": "n", "labels": labels, "creationTimestamp": created });
        serde_json::from_value::<RawNode>(json!({ "metadata": metadata })).unwrap().slim()
    }

    #[test]
    fn a_node_that_is_deleted_under_another_label_touches_the_pool_that_had_it() {
        let mut store = Store::new(&Clock::default());
        store.nodes(Change::Put(node("a", "2026-01-01T00:00:00Z")));
        store.dirty = Default::default();
        store.nodes(Change::Delete(node("b", "2026-01-01T00:00:00Z")));
        assert!(store.dirty.pools.contains("a"));
    }

    #[test]
    fn another_node_under_the_same_name_is_an_arrival() {
        let mut store = Store::new(&Clock::default());
        store.nodes(Change::All(vec![node("a", "2026-01-01T00:00:00Z")]));
        store.report(Feed::Nodes, None);
        store.nodes(Change::Put(node("b", "2026-01-01T00:00:00Z")));
        store.nodes(Change::All(vec![node("b", "2026-02-02T00:00:00Z")]));
        let diffs = store.take_diffs(Seconds::MAX);
        assert_eq!(Vec::from_iter(diffs.iter().map(|seen| seen.is_arrival())), [false, true]);
    }
}
