//! Where a permission holds, and where in the cluster to ask about one.

use super::{Cluster, View};

use pooldeck_shared::{
    api::{Source, Sources},
    text::Text,
    time::Seconds,
};
use std::{collections::BTreeSet, sync::Arc, time::Duration};

/// How long after the start the first lists are waited for.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Everywhere,
    Only(Places),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Places {
    pub namespaces: BTreeSet<Text>,
    /// Single objects, each with its namespace if it has one.
    pub names: BTreeSet<(Option<Text>, Text)>,
}

impl Places {
    pub fn with(mut self, other: Self) -> Self {
        self.namespaces.extend(other.namespaces);
        self.names.extend(other.names);
        self
    }
}

impl Scope {
    /// Whether it holds for every object there.
    pub fn covers(&self, namespace: Option<&str>) -> bool {
        let Self::Only(places) = self else { return true };
        namespace.is_some_and(|namespace| places.namespaces.contains(namespace))
    }

    pub fn includes(&self, namespace: Option<&str>, name: &str) -> bool {
        self.covers(namespace) || self.names().any(|named| named == (namespace, name))
    }

    /// Leaves out every namespace but these, and single objects.
    pub fn narrowed_to(&self, namespaces: &BTreeSet<Text>) -> Self {
        let Self::Only(places) = self else { return Self::Everywhere };
        let namespaces = places.namespaces.intersection(namespaces).cloned().collect();
        Self::Only(Places { namespaces, names: BTreeSet::new() })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::Only(Places::default())
    }

    pub fn with(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(own), Self::Only(other)) => Self::Only(own.with(other.clone())),
            _ => Self::Everywhere,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let names = if let Self::Only(places) = self { Some(&places.names) } else { None };
        names.into_iter().flatten().map(|(namespace, name)| (namespace.as_deref(), &**name))
    }

    /// Those in which it holds for anything. `None` for everywhere.
    pub fn namespaces(&self) -> Option<BTreeSet<&str>> {
        let Self::Only(places) = self else { return None };
        let of_names = self.names().filter_map(|(namespace, _)| namespace);
        Some(places.namespaces.iter().map(|namespace| &**namespace).chain(of_names).collect())
    }
}

impl Cluster {
    pub fn now(&self) -> Seconds {
        self.clock.now()
    }

    pub async fn pod_namespaces(&self) -> BTreeSet<Text> {
        self.first_list(|sources| &sources.pods).await;
        self.store.lock().pod_namespaces()
    }

    /// Every namespace, with or without a pool; or only `None`, where pools have none.
    pub async fn places_for_pools(&self) -> Vec<Option<Text>> {
        self.first_list(|sources| &sources.pools).await;
        let view = self.view();
        let Some(home) = &view.home else { return vec![None] };
        // It waits for the Namespaces, which Pooldeck may not be allowed to list.
        self.uid().await;
        let mut namespaces = self.store.lock().namespaces.clone();
        let of_pools = view.pools.values().filter_map(|known| known.pool().namespace.as_deref());
        namespaces.extend(of_pools.chain([home.as_str()]).map(Text::from));
        namespaces.into_iter().map(Some).collect()
    }

    /// An answer that was worked out from no objects would be remembered as "nowhere".
    async fn first_list(&self, source: fn(&Sources) -> &Source) {
        let mut views = self.views.subscribe();
        let is_there = |view: &Arc<View>| *source(view.sources()) != Source::Loading;
        let deadline = self.started + TIMEOUT;
        let _ = tokio::time::timeout_at(deadline.into(), views.wait_for(is_there)).await;
    }
}
