//! The verdicts, which cost too much for a list. An item's page and its notification have them.

use super::{Inbox, items::id_of};
use crate::auth::Actor;
use pooldeck_shared::{
    guard,
    inbox::{InboxItem, InboxKind},
    time::Seconds,
};

/// Each reads the database, and weighs the whole cluster.
const MOST_RUNS_JUDGED: usize = 12;
/// A review reads the cluster afresh, and an open page asks every few seconds.
const REVIEW_HOLDS_FOR: Seconds = 30;

impl Inbox {
    /// As `actor` finds, in words for `reader`, who may see less.
    pub async fn verdict(&self, actor: &Actor, reader: &Actor, item: &InboxItem) -> Option<String> {
        match item.kind {
            InboxKind::Incident => self.can_restart(actor, reader, item).await,
            InboxKind::Blocked => {
                let key = format!("{} {:?}", item.id, reader.visibility);
                let review = async {
                    self.review(reader, item).await.map(|it| (it, REVIEW_HOLDS_FOR)).ok_or(())
                };
                self.reviews.get(key, || self.sources.clock.now(), review).await.ok()
            }
            _ => None,
        }
    }

    async fn can_restart(&self, actor: &Actor, reader: &Actor, item: &InboxItem) -> Option<String> {
        let mut restarts = Vec::new();
        for run in item.runs.iter().take(MOST_RUNS_JUDGED) {
            let story = self.sources.record.run(actor, run, &[]).await;
            restarts.push(story.ok().and_then(|story| story.restart));
        }
        item.verdict_of(&restarts, reader.visibility == actor.visibility)
    }

    async fn review(&self, reader: &Actor, item: &InboxItem) -> Option<String> {
        let guard = self.sources.guard.as_ref()?;
        let change =
            guard.listed(&reader.cluster, &reader.visibility).into_iter().find(|change| {
                InboxItem::of_blocked("", change).is_some_and(|it| id_of(&it) == item.id)
            })?;
        let (impact, view) = (guard.review(reader, &change.id).await.ok()?.impact?, reader.view());
        let hosts = &view.pools.get(item.pool.as_ref()?)?.hosts;
        Some(guard::verdict(&impact, hosts, reader.cluster.now()).join(" "))
    }
}
