//! Takes, snoozes, acknowledges and reopens items.

use super::{Inbox, InboxError, Result, items::id_of};
use crate::auth::Actor;
use pooldeck_shared::{
    inbox::{Handling, InboxItem, InboxKind, InboxVerb},
    record::{Acknowledgement, Incident},
};

const INCIDENTS_AT_ONCE: usize = 200;

fn is_of(incident: &Incident, id: &str) -> bool {
    id_of(&InboxItem::of_incident("", incident)) == id
}

impl Inbox {
    /// It writes to no cluster, so read-only is no obstacle.
    pub async fn handle(
        &self,
        actors: &[Actor],
        id: &str,
        handling: &Handling,
    ) -> Result<InboxItem> {
        if handling.action == InboxVerb::Reopen
            && let Some((incident, actor)) = self.acknowledged_incident(actors, id).await?
        {
            let (item, now) =
                (InboxItem::of_incident(actor.cluster.name(), &incident), self.sources.clock.now());
            actor.may_acknowledge(&incident.pool)?;
            handling.action_on(&item, &actor.identity.user, now).map_err(InboxError::BadInput)?;
            if handling.dry_run {
                return Ok(InboxItem { id: id.into(), ..item });
            }
            self.sources.record.reopen(actor, &incident).await?;
        }
        let Some((item, actor)) = self.with_actors(actors).await.remove(id) else {
            self.item(actors, id).await?;
            return Err(InboxError::BadInput(
                "It is no longer open, so there is nothing to do.".into(),
            ));
        };
        actor.may_acknowledge(item.pool.as_deref().unwrap_or_default())?;
        let own = [self.sources.access.own_actor(&actor.cluster)];
        let whole = self.with_actors(&own).await.remove(id).map(|(whole, _)| whole);
        let (whole, now) = (whole.ok_or(InboxError::NotFound)?, self.sources.clock.now());
        let action =
            handling.action_on(&whole, &actor.identity.user, now).map_err(InboxError::BadInput)?;
        if handling.dry_run {
            return Ok(item);
        }
        let (database, scope) =
            (&self.sources.database, self.scope_of(&whole, &actor.cluster).await);
        database.open_items(&[(&scope, &whole)], now).await.map_err(self.failure())?;
        if let Some(incident) =
            self.open_incident(actor, id).filter(|_| action.action == InboxVerb::Acknowledge)
        {
            self.sources
                .record
                .acknowledge(actor, &incident.id, &Acknowledgement::of(&incident))
                .await?;
        }
        database.add_inbox_action(id, &action).await.map_err(self.failure())?;
        self.refresh().await.map_err(self.failure())?;
        self.summaries.lock().clear();
        match self.item(actors, id).await {
            Err(InboxError::NotFound) => Ok(InboxItem { resolved: Some(now), ..item }),
            handled => handled,
        }
    }

    fn open_incident(&self, actor: &Actor, id: &str) -> Option<Incident> {
        let incidents = self.sources.record.open_incidents(&actor.cluster, &actor.visibility);
        incidents.all.iter().find(|incident| is_of(incident, id)).cloned()
    }

    /// With an actor who sees it.
    async fn acknowledged_incident<'a>(
        &self,
        actors: &'a [Actor],
        id: &str,
    ) -> Result<Option<(Incident, &'a Actor)>> {
        let past = self.sources.database.past_item(id).await.map_err(self.failure())?;
        let Some((item, _)) = past.filter(|(item, _)| item.kind == InboxKind::Incident) else {
            return Ok(None);
        };
        let is_in = |actor: &&Actor| item.cluster.as_deref() == Some(actor.cluster.name());
        let Some(actor) = actors.iter().find(is_in) else { return Ok(None) };
        let mut before = None;
        loop {
            let page =
                self.sources.record.incidents(actor, before.as_deref(), INCIDENTS_AT_ONCE).await?;
            let found = page.incidents.into_iter().find(|it| is_of(it, id) && !it.is_hidden());
            if found.is_some() || page.next.is_none() {
                return Ok(found.filter(|it| it.acknowledged.is_some()).map(|it| (it, actor)));
            }
            before = page.next;
        }
    }
}
