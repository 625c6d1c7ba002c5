//! The Nodes of one pool, each with its row.

use super::{context::Generation, item::Item};
use pooldeck_shared::model::Host;
use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

/// Sorted by name.
#[derive(Clone, Default)]
pub struct Hosts {
    hosts: Arc<[Host]>,
    rows: Arc<[Arc<Row>]>,
    pub rebooting: usize,
}

/// It passes from view to view until its Node changes, and is serialised when it is first read.
pub(super) struct Row {
    pub generation: Generation,
    pub item: OnceLock<Item>,
}

fn new_row(generation: Generation) -> Arc<Row> {
    Arc::new(Row { generation, item: OnceLock::new() })
}

impl Hosts {
    /// A Node that is the same in `last` keeps its row.
    pub(super) fn new(hosts: Vec<Host>, last: Option<&Self>, generation: Generation) -> Self {
        Self::of(hosts.into_iter().map(|host| {
            let known = last.and_then(|last| last.named(&host.node.name));
            let same = known.filter(|(known, _)| known.is_same(&host));
            (host, same.map_or_else(|| new_row(generation), |(_, row)| row.clone()))
        }))
    }

    /// What `show` makes of each. `last` is what it made of an earlier or later state.
    pub(super) fn shown(&self, last: Option<&Self>, show: impl Fn(&Host) -> Host) -> Self {
        Self::of(self.with_rows().map(|(host, row)| {
            match last.and_then(|last| last.named(&host.node.name)) {
                Some((shown, kept)) if kept.generation == row.generation => {
                    (shown.clone(), kept.clone())
                }
                _ => (show(host), new_row(row.generation)),
            }
        }))
    }

    fn of(pairs: impl Iterator<Item = (Host, Arc<Row>)>) -> Self {
        let (hosts, rows): (Vec<_>, Vec<_>) = pairs.unzip();
        let rebooting = hosts.iter().filter(|host| host.node.is_rebooting()).count();
        Self { hosts: hosts.into(), rows: rows.into(), rebooting }
    }

    pub(super) fn with_rows(&self) -> impl Iterator<Item = (&Host, &Arc<Row>)> {
        self.hosts.iter().zip(&*self.rows)
    }

    pub(super) fn named(&self, name: &str) -> Option<(&Host, &Arc<Row>)> {
        let place = self.hosts.binary_search_by(|host| (*host.node.name).cmp(name)).ok()?;
        Some((&self.hosts[place], &self.rows[place]))
    }
}

impl Deref for Hosts {
    type Target = [Host];

    fn deref(&self) -> &[Host] {
        &self.hosts
    }
}

/// By identity.
impl PartialEq for Hosts {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.rows, &other.rows)
    }
}
