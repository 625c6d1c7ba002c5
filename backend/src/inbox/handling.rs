//! Takes, snoozes, acknowledges and reopens items.

use super::{Inbox, InboxError, Result, items::is_of};
use crate::auth::Actor;
use pooldeck_shared::{
    inbox::{Handling, InboxItem, InboxKind, InboxVerb},
    record::{Acknowledgement, Incident},
};

impl Inbox {
    /// It writes to no cluster, so read-only is no obstacle.
    pub async fn handle(
        &self,
        actors: &[Actor],
        id: &str,
        handling: &Handling,
    ) -> Result<InboxItem> {
        if handling.action == InboxVerb::Reopen && self.live_item(actors, id).await.is_none() {
            let past = self.item(actors, id).await?;
            let cluster = past.cluster.as_deref().filter(|_| past.kind == InboxKind::Incident);
            if let Some((incident, actor)) = self.acknowledged_incident(actors, id, cluster).await?
            {
                let (user, now) = (&actor.identity.user, self.sources.clock.now());
                actor.may_acknowledge(&incident.pool)?;
                handling.action_on(&past, user, now).map_err(InboxError::BadInput)?;
                if handling.dry_run {
                    return Ok(past);
                }
                self.sources.record.reopen(actor, &incident).await?;
                self.sources.database.revive_item(id).await.map_err(self.failure())?;
            }
        }
        let Some((item, actor)) = self.live_item(actors, id).await else {
            self.item(actors, id).await?;
            return Err(InboxError::BadInput(
                "It is no longer open, so there is nothing to do.".into(),
            ));
        };
        actor.may_acknowledge(item.pool.as_deref().unwrap_or_default())?;
        let own = [self.sources.access.own_actor(&actor.cluster)];
        let whole = self.live_item(&own, id).await.map(|(whole, _)| whole);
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
}
