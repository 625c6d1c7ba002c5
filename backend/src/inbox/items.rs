//! Gathers the items that one actor sees now.

use super::Inbox;
use crate::{
    auth::Actor,
    cluster::{Cluster, PoolView, View},
    digest::digest,
    settings::notifications::names_of,
};
use pooldeck_shared::{
    api::{Source, TroubleKind},
    findings::Finding,
    inbox::{InboxItem, Outline},
    record::Incident,
    tasks::TaskRow,
    time::{MINUTE, Seconds},
};

const ID_LENGTH: usize = 16;
/// An API server's restart is shorter.
const BLIND_AFTER: Seconds = MINUTE;

fn id_from(key: &str) -> String {
    digest(key)[..ID_LENGTH].into()
}

pub fn id_of(item: &InboxItem) -> String {
    id_from(&item.id)
}

/// An item that is not yet put into words.
pub(super) struct Draft<'a> {
    pub outline: Outline,
    about: About<'a>,
}

enum About<'a> {
    Incident(&'a Incident),
    Findings(&'a PoolView, Vec<&'a Finding>),
    /// There are few of the other kinds, so they are made at once.
    Other(Box<InboxItem>),
}

impl Draft<'_> {
    pub fn title(&self) -> String {
        match &self.about {
            About::Incident(incident) => incident.title(),
            About::Findings(_, alike) => alike[0].title.clone(),
            About::Other(item) => item.title.clone(),
        }
    }
}

pub(super) fn is_of(incident: &Incident, id: &str) -> bool {
    id_from(&Outline::of_incident(incident).id) == id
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

    /// Those of the actor's cluster and of the fleet, as far as `choose` leaves them. They are
    /// without their teams, which take a search of the Pods. `tasks` are the open ones.
    pub(super) fn items(
        &self,
        actor: &Actor,
        tasks: &[TaskRow],
        choose: impl FnOnce(&mut Vec<Draft>),
    ) -> Vec<InboxItem> {
        let (cluster, name, view) = (&actor.cluster, actor.cluster.name(), actor.view());
        let (remembered, now) = (self.remembered(), self.sources.clock.now());
        let draft = |outline: Outline, about| {
            let id = id_from(&outline.id);
            let since = outline.since.or_else(|| Some(remembered.record.open.get(&id)?.opened));
            Draft { outline: Outline { id, since, ..outline }, about }
        };

        let incidents = self.sources.record.open_incidents(cluster, &actor.visibility);
        let of_incident = |it| draft(Outline::of_incident(it), About::Incident(it));
        let mut drafts = Vec::from_iter(incidents.all.iter().map(of_incident));
        for pool in view.pools.values() {
            drafts.extend(Outline::alike(&pool.findings).map(|alike| {
                draft(Outline::of_finding(pool.pool(), alike[0]), About::Findings(pool, alike))
            }));
        }
        let blocked =
            self.sources.guard.iter().flat_map(|guard| guard.listed(cluster, &actor.visibility));
        let others = blocked
            .filter_map(|change| InboxItem::of_blocked(name, &change))
            .chain(tasks.iter().filter_map(|task| InboxItem::of_task(name, task)))
            .chain(self.of_blindness(cluster))
            .chain(self.of_fleet(actor));
        drafts.extend(others.map(|item| draft(Outline::of(&item), About::Other(item.into()))));

        choose(&mut drafts);
        let item = |Draft { outline: Outline { id, since, .. }, about }| {
            let item = match about {
                About::Incident(incident) => InboxItem::of_incident(name, incident),
                About::Findings(pool, alike) => {
                    InboxItem::of_findings(name, &view.scene(pool), &alike)
                }
                About::Other(item) => *item,
            };
            let actions = remembered.record.actions.get(&id).map_or(&[][..], Vec::as_slice);
            InboxItem { id, since, ..item }.handled(actions, actor.visibility.hides_pods(), now)
        };
        drafts.into_iter().map(item).collect()
    }

    /// As `items`, but whole.
    pub(super) async fn whole_items(
        &self,
        actor: &Actor,
        mut is_wanted: impl FnMut(&Draft) -> bool,
    ) -> Vec<InboxItem> {
        let (tasks, view) = (self.sources.tasks.open_rows(actor).await, actor.view());
        let whole = |item: InboxItem| {
            let item = if item.cluster.is_some() { with_teams(item, &view) } else { item };
            InboxItem { denial: denial(actor, &item), ..item }
        };
        let items = self.items(actor, &tasks, |drafts| drafts.retain(|it| is_wanted(it)));
        items.into_iter().map(whole).collect()
    }

    fn of_fleet(&self, actor: &Actor) -> Vec<InboxItem> {
        let (budgets, remembered) = (actor.cluster.budgets(), self.remembered());
        let passed =
            budgets.iter().filter(|_| actor.sees_all_work()).filter_map(InboxItem::of_budget);
        let failing =
            names_of(&self.sources.settings.notifications).into_iter().filter_map(|name| {
                let failing = remembered.failing.get(&name)?;
                Some(InboxItem::of_destination(&name, &failing.cause, failing.since))
            });
        passed.chain(failing).collect()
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
}
