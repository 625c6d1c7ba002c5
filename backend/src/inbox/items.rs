//! Gathers the items that one actor sees now.

use super::Inbox;
use crate::{
    auth::Actor,
    cluster::{Cluster, View},
    digest::digest,
    settings::notifications::names_of,
};
use pooldeck_shared::{
    api::{Source, TroubleKind},
    inbox::InboxItem,
    record::Incident,
    tasks::TaskRow,
    time::{MINUTE, Seconds},
};

const ID_LENGTH: usize = 16;
/// An API server's restart is shorter.
const BLIND_AFTER: Seconds = MINUTE;

pub fn id_of(item: &InboxItem) -> String {
    digest(&item.id)[..ID_LENGTH].into()
}

pub(super) fn is_of(incident: &Incident, id: &str) -> bool {
    id_of(&InboxItem::of_incident("", incident)) == id
}

pub(super) fn with_teams(item: InboxItem, view: &View) -> InboxItem {
    let scene = item.pool.as_ref().and_then(|key| view.pools.get(key)).map(|pool| view.scene(pool));
    item.with_teams(scene.as_ref(), &view.context.teams)
}

pub(super) fn denial(actor: &Actor, item: &InboxItem) -> Option<String> {
    actor.may_acknowledge(item.pool.as_deref().unwrap_or_default()).err().map(|it| it.to_string())
}

/// Why its pools, Nodes or Pods are not live. Pooldeck may be meant to do without the last two.
fn blindness(view: &View) -> Option<&Source> {
    let sources = view.sources();
    let is_meant =
        |source: &&Source| source.trouble().is_some_and(|it| it.kind == TroubleKind::Forbidden);
    let others = [&sources.nodes, &sources.pods].into_iter().filter(|source| !is_meant(source));
    [&sources.pools].into_iter().chain(others).find(|source| !source.is_live())
}

impl Inbox {
    /// Whether an item that the cluster does not have now is known to be over.
    pub fn is_known(&self, cluster: &Cluster) -> bool {
        blindness(&cluster.view()).is_none()
    }

    /// Without their teams, which take a search of the Pods, and which a summary does not show.
    pub(super) fn of_cluster(&self, actor: &Actor, tasks: &[TaskRow]) -> Vec<InboxItem> {
        let (cluster, name, view) = (&actor.cluster, actor.cluster.name(), actor.view());
        let mut items = Vec::from_iter(self.of_blindness(cluster));
        let incidents = self.sources.record.open_incidents(cluster, &actor.visibility);
        items.extend(incidents.all.iter().map(|incident| InboxItem::of_incident(name, incident)));
        let blocked =
            self.sources.guard.iter().flat_map(|guard| guard.listed(cluster, &actor.visibility));
        items.extend(blocked.filter_map(|change| InboxItem::of_blocked(name, &change)));
        items.extend(tasks.iter().filter_map(|task| InboxItem::of_task(name, task)));
        for pool in view.pools.values().filter(|pool| !pool.findings.is_empty()) {
            items.extend(InboxItem::of_findings(name, &view.scene(pool), &pool.findings));
        }
        self.as_handled(items.into_iter(), actor)
    }

    pub(super) fn of_fleet(&self, actor: &Actor) -> Vec<InboxItem> {
        let (budgets, remembered) = (actor.cluster.budgets(), self.remembered());
        let passed =
            budgets.iter().filter(|_| actor.sees_all_work()).filter_map(InboxItem::of_budget);
        let failing =
            names_of(&self.sources.settings.notifications).into_iter().filter_map(|name| {
                let failing = remembered.failing.get(&name)?;
                Some(InboxItem::of_destination(&name, &failing.cause, failing.since))
            });
        self.as_handled(passed.chain(failing), actor)
    }

    fn of_blindness(&self, cluster: &Cluster) -> Option<InboxItem> {
        let (view, now) = (cluster.view(), self.sources.clock.now());
        let trouble = match blindness(&view)? {
            Source::Stale { since, trouble } => {
                Some(trouble).filter(|_| now - since >= BLIND_AFTER)?
            }
            Source::Missing { trouble } => Some(trouble).filter(|it| !it.is_waiting())?,
            Source::Loading | Source::Live => return None,
        };
        Some(InboxItem::of_blindness(
            cluster.name(),
            &format!("{}. {}", trouble.title, trouble.detail),
        ))
    }

    fn as_handled(&self, items: impl Iterator<Item = InboxItem>, actor: &Actor) -> Vec<InboxItem> {
        let (remembered, now) = (self.remembered(), self.sources.clock.now());
        let handled = |item: InboxItem| {
            let (id, record) = (id_of(&item), &remembered.record);
            let since = item.since.or(record.open.get(&id).map(|tracked| tracked.opened));
            let actions = record.actions.get(&id).map_or(&[][..], Vec::as_slice);
            InboxItem { id, since, ..item }.handled(actions, actor.visibility.hides_pods(), now)
        };
        items.map(handled).collect()
    }
}
