//! Stores when each item begins and ends. Every replica does, since both writes can be made twice.

use super::{Inbox, items::Draft};
use crate::{
    background::{Driver, Loop, Stage},
    cluster::Cluster,
    database::DatabaseError,
};
use pooldeck_shared::{
    inbox::{InboxItem, InboxKind},
    time::{DAY, Seconds},
};
use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
    time::Duration,
};

const ROUND: Duration = Duration::from_secs(2);
/// What goes and comes back sooner has never ended. It also covers a replica that lags or starts.
const ENDS_AFTER: Seconds = 15;
const KEPT_FOR: Seconds = 90 * DAY;

/// What the rounds remember, by the item's id.
#[derive(Default)]
struct Tracker {
    missed_since: BTreeMap<String, Seconds>,
    stored_titles: BTreeMap<String, String>,
}

/// For the item that says a cluster cannot be seen: one that has never answered has no id.
fn scope_by_name(cluster: &Cluster) -> String {
    format!("named {}", cluster.name())
}

impl Inbox {
    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        let tracking = Loop::new(
            "Keeping the inbox",
            (self.clone(), Tracker::default()),
            |mut state| async move {
                let (inbox, tracker) = &mut *state;
                // The database keeps its own trouble, and the pages show it.
                let _ = inbox.track(tracker).await;
                Some(ROUND)
            },
        );
        driver.add(Stage::Inbox, tracking);
    }

    fn scope_of_fleet(&self) -> String {
        format!("fleet of {}", self.sources.clusters[0].name())
    }

    pub(super) async fn scope_of(&self, item: &InboxItem, cluster: &Cluster) -> String {
        match item.kind {
            InboxKind::Budget | InboxKind::Destination => self.scope_of_fleet(),
            InboxKind::Cluster => scope_by_name(cluster),
            _ => self.sources.database.cluster_id(cluster).await,
        }
    }

    /// Those in which an item that is missing is known to be over.
    async fn known_scopes(&self) -> Vec<String> {
        let (clusters, mut scopes) = (&self.sources.clusters, Vec::new());
        for cluster in clusters.iter().filter(|cluster| self.is_known(cluster)) {
            scopes
                .extend([self.sources.database.cluster_id(cluster).await, scope_by_name(cluster)]);
        }
        let are_projected = clusters[0].budgets().iter().all(|budget| budget.outlook.is_some());
        scopes.extend(are_projected.then(|| self.scope_of_fleet()));
        scopes
    }

    async fn track(&self, tracker: &mut Tracker) -> Result<(), DatabaseError> {
        let Tracker { missed_since, stored_titles } = tracker;
        let (database, remembered) = (&self.sources.database, self.refresh().await?);
        let open = &remembered.record.open;
        let (scopes, now) = (self.known_scopes().await, self.sources.clock.now());

        // Titles by id. Every cluster has the fleet's items, and the first counts.
        let (mut live, mut new) = (BTreeMap::new(), Vec::new());
        for actor in self.own_actors() {
            let is_new = |draft: &Draft| {
                let Entry::Vacant(entry) = live.entry(draft.outline.id.clone()) else {
                    return false;
                };
                let (id, title) = (&draft.outline.id, entry.insert(draft.title()));
                !open.contains_key(id) || stored_titles.get(id) != Some(title)
            };
            for item in self.whole_items(&actor, is_new).await {
                new.push((self.scope_of(&item, &actor.cluster).await, item));
            }
        }
        if !new.is_empty() {
            let new = Vec::from_iter(new.iter().map(|(scope, item)| (scope.as_str(), item)));
            database.open_items(&new, now).await?;
        }
        *stored_titles = live;

        let missed = open
            .iter()
            .filter(|(id, it)| !stored_titles.contains_key(*id) && scopes.contains(&it.scope));
        let since = |id: &String| missed_since.get(id).map_or(now, |since| now.min(*since));
        *missed_since = missed.map(|(id, _)| (id.clone(), since(id))).collect();
        let over = missed_since.iter().filter(|(_, since)| now - **since >= ENDS_AFTER);
        let over = Vec::from_iter(over.map(|(id, _)| id.as_str()));
        if !over.is_empty() {
            database.end_items(&over, now, now - KEPT_FOR).await?;
        }
        if !over.is_empty() || new.iter().any(|(_, item)| !open.contains_key(&item.id)) {
            self.refresh().await?;
        }
        Ok(())
    }
}
