//! Sends the inbox's items to Slack, webhooks and Alertmanager. Each destination has an outbox in the
//! database and a loop of its own, so one that hangs holds up no other. A message is stored before it
//! is sent, and only a lost answer repeats it.

mod destination;
mod outbox;

use crate::{
    auth::Actor,
    background::{Driver, Loop, Stage},
    clock::Clock,
    cluster::{Places, Scope},
    database::{Database, DatabaseError, Duty, Failing},
    inbox::{Inbox, Remembered, id_of},
    settings::notifications::{Route, names_of},
};
use destination::{Destination, Undelivered};
use outbox::Outbox;
use pooldeck_shared::{
    inbox::{DestinationRow, InboxItem, InboxKind, InboxVerb, Message, Notification},
    time::{MINUTE, Seconds},
};
use std::{sync::Arc, time::Duration};

const ROUND: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Seconds = MINUTE;
/// Each reads the database, and a message shows no more than this.
const MOST_VERDICTS: usize = 10;

pub struct Notifier {
    destinations: Vec<Destination>,
    inbox: Arc<Inbox>,
    database: Arc<Database>,
    clock: Clock,
    /// Pooldeck's own address.
    site: String,
}

impl Notifier {
    pub fn new(
        routes: &[Route],
        inbox: &Arc<Inbox>,
        database: &Arc<Database>,
        clock: &Clock,
        site: String,
    ) -> anyhow::Result<Self> {
        let routes = names_of(routes).into_iter().zip(routes);
        let destinations =
            routes.map(|(name, route)| Destination::new(name, route)).collect::<Result<_, _>>()?;
        Ok(Self {
            destinations,
            inbox: inbox.clone(),
            database: database.clone(),
            clock: clock.clone(),
            site,
        })
    }

    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        for (place, destination) in self.destinations.iter().enumerate() {
            let name = format!("Notifying {}", destination.name);
            let notifying = Loop::new(name, (self.clone(), None), move |mut state| async move {
                let (notifier, delivered) = &mut *state;
                // The database keeps its own trouble, and the pages show it.
                let _ = notifier.round(&notifier.destinations[place], delivered).await;
                Some(ROUND)
            });
            driver.add(Stage::Notifying, notifying);
        }
    }

    pub fn rows(&self) -> Vec<DestinationRow> {
        let remembered = self.inbox.remembered();
        let row = |it: &Destination| DestinationRow {
            name: it.name.clone(),
            kind: it.route.kind().into(),
            failure: remembered.failing.get(&it.name).map(|failing| failing.cause.clone()),
        };
        self.destinations.iter().map(row).collect()
    }

    /// `None` if no destination has that name.
    pub async fn send_test(&self, name: &str, user: &str) -> Option<DestinationRow> {
        let destination = self.destinations.iter().find(|it| it.name == name)?;
        let test = Notification::test(user, &self.site, self.clock.now());
        let message = Message { id: &test.id, notifications: vec![&test], site: &self.site };
        let failure = self.deliver(destination, &message, None).await.err();
        let _ = self.inbox.refresh().await;
        Some(DestinationRow { name: name.into(), kind: destination.route.kind().into(), failure })
    }

    /// The error is the cause.
    async fn deliver(
        &self,
        to: &Destination,
        message: &Message<'_>,
        failing: Option<&Failing>,
    ) -> Result<(), String> {
        let result = to.send(message, self.clock.now()).await;
        let now = self.clock.now();
        let failure = result.err().map(|Undelivered { cause, wait }| {
            let since = failing.map_or(now, |failing| failing.since);
            Failing {
                since,
                retry_at: now + wait.unwrap_or((now - since).clamp(1, LONGEST_PAUSE)),
                cause,
            }
        });
        // Without the database the next round stops before it sends anything.
        let _ = self.database.note_delivery(&to.name, failure.as_ref()).await;
        failure.map_or(Ok(()), |failure| Err(failure.cause))
    }

    /// `delivered` is the last message that this process got through, whether or not that is stored.
    async fn round(
        &self,
        to: &Destination,
        delivered: &mut Option<String>,
    ) -> Result<(), DatabaseError> {
        let stored = Outbox(self.database.outbox(&to.name).await?);
        // After the outbox, so that it knows every item that has a letter.
        let remembered = self.inbox.refresh().await?;
        let mut outbox = stored.clone();
        self.fill(&mut outbox, to, &remembered).await;
        let (now, failing) = (self.clock.now(), remembered.failing.get(&to.name));
        let new_id = format!("{:032x}", fastrand::u128(..));
        let may_send = failing.is_none_or(|failing| now >= failing.retry_at);
        let id = may_send.then(|| outbox.seal(to.is_alertmanager(), &new_id, now)).flatten();
        if outbox == stored && id.is_none() {
            return Ok(());
        }
        let Some(leadership) = self.database.try_to_lead(Duty::Notifications, &to.name).await?
        else {
            return Ok(());
        };
        // The last leader may have saved since this round began.
        if self.database.outbox(&to.name).await? != stored.0
            || !self.database.save_outbox(&leadership, &stored.0, &outbox.0).await?
        {
            return Ok(());
        }
        let Some(id) = id else { return Ok(()) };
        let message = Message { id: &id, notifications: outbox.sealed(), site: &self.site };
        if delivered.as_ref() == Some(&id) || self.deliver(to, &message, failing).await.is_ok() {
            *delivered = Some(id);
            let mut after = outbox.clone();
            after.note_delivered(now);
            self.database.save_outbox(&leadership, &outbox.0, &after.0).await?;
        }
        Ok(())
    }

    async fn fill(&self, outbox: &mut Outbox, to: &Destination, remembered: &Remembered) {
        let (actors, now) = (self.inbox.own_actors(), self.clock.now());
        let (live, open) = (self.inbox.own_items().await, &remembered.record.open);
        // An incident is gone as soon as it is acknowledged.
        let acknowledger = |id: &str| match live.get(id) {
            Some((item, _)) => item.acknowledged_by.as_deref(),
            None => {
                let last = remembered.record.actions.get(id)?.last()?;
                (last.action == InboxVerb::Acknowledge).then_some(&*last.user)
            }
        };
        let ending = |id: &str| {
            (!open.contains_key(id) || acknowledger(id).is_some()).then(|| acknowledger(id))
        };
        outbox.resolve(ending, now);
        outbox.drop_fleeting(|id| live.contains_key(id), now);

        let own_failure = id_of(&InboxItem::of_destination(&to.name, "", 0));
        let is_news = |(item, _): &&(InboxItem, Actor)| {
            let is_own = item.id == own_failure;
            open.contains_key(&item.id) && to.route.takes(item) && !is_own && outbox.lacks(item)
        };
        let news = Vec::from_iter(live.values().filter(is_news));
        let readers = Vec::from_iter(
            actors.iter().filter(|_| to.route.hide_runs && !news.is_empty()).map(without_runs),
        );
        let (bare, mut verdicts) = (self.inbox.with_actors(&readers).await, 0);
        for (whole, actor) in news {
            let (mut shown, reader) = match bare.get(&whole.id) {
                Some((item, reader)) => (item.clone(), *reader),
                None if to.route.hide_runs => (whole.clone().without_words(), actor),
                None => (whole.clone(), actor),
            };
            let has_verdict = [InboxKind::Incident, InboxKind::Blocked].contains(&whole.kind)
                && (!to.route.hide_runs || bare.contains_key(&whole.id));
            if has_verdict && verdicts < MOST_VERDICTS {
                verdicts += 1;
                shown.verdict = self.inbox.verdict(actor, reader, whole).await;
            }
            outbox.write(
                Notification::of(&InboxItem { level: whole.level, ..shown }, &self.site, now),
                now,
            );
        }
    }
}

fn without_runs(actor: &Actor) -> Actor {
    let mut reader = actor.clone();
    reader.visibility.pods = Scope::Only(Places::default());
    reader.visibility.workloads = Scope::Only(Places::default());
    reader
}
