//! Incidents that have been acknowledged. They are no longer live, so they come from the record.

use super::{Inbox, Result, items};
use crate::auth::Actor;
use pooldeck_shared::{inbox::InboxItem, record::Incident, time::DAY};

/// Of each cluster, so many of the latest incidents are looked through.
const LATEST: usize = 100;
const LISTED_FOR: i64 = 7 * DAY;

/// `None` for one that is open, or hidden.
pub(super) fn item_of(incident: &Incident, actor: &Actor) -> Option<InboxItem> {
    let by = incident.acknowledged.as_ref().filter(|_| !incident.is_hidden())?;
    let item = InboxItem::of_incident(actor.cluster.name(), incident);
    let item = items::with_teams(item, &actor.view());
    Some(InboxItem {
        id: items::id_of(&item),
        acknowledged_by: Some(by.user.clone()),
        resolved: Some(by.at),
        denial: items::denial(actor, &item),
        ..item
    })
}

impl Inbox {
    /// Those of the last week.
    pub async fn acknowledged(&self, actors: &[Actor]) -> Result<Vec<InboxItem>> {
        let (since, mut all) = (self.sources.clock.now() - LISTED_FOR, Vec::new());
        for actor in actors {
            let latest = self.sources.record.incidents(actor, None, LATEST).await?.incidents;
            let items = latest.iter().filter_map(|incident| item_of(incident, actor));
            all.extend(items.filter(|item| item.resolved >= Some(since)));
        }
        Ok(all)
    }

    /// With an actor who sees it. `cluster` is the one that is known to have it, however far back.
    pub(super) async fn acknowledged_incident<'a>(
        &self,
        actors: &'a [Actor],
        id: &str,
        cluster: Option<&str>,
    ) -> Result<Option<(Incident, &'a Actor)>> {
        let may_have_it = |actor: &&Actor| cluster.is_none_or(|name| name == actor.cluster.name());
        for actor in actors.iter().filter(may_have_it) {
            let mut before = None;
            loop {
                let page = self.sources.record.incidents(actor, before.as_deref(), LATEST).await?;
                if let Some(found) = page.incidents.into_iter().find(|it| items::is_of(it, id)) {
                    return Ok(item_of(&found, actor).map(|_| (found, actor)));
                }
                before = page.next.filter(|_| cluster.is_some());
                if before.is_none() {
                    break;
                }
            }
        }
        Ok(None)
    }
}
