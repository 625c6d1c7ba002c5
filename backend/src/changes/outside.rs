//! What the engine does for the guard, about the writes that others send to the cluster.

use super::{
    Ending, Engine, Note, Outcome,
    claims::Claims,
    entry::{Entry, Intent, LATEST_LANDING, PoolIntent},
    plan::Planner,
};
use crate::{auth::Actor, database::DatabaseError};
use pooldeck_shared::{
    manifest::clean,
    model::{Pool, Schedule},
    review::Impact,
};
use serde_json::Value;

impl Engine {
    /// The review of giving the `live` pool the manifest `after`, or with `Null` of deleting it. It
    /// makes no dry run, which would come to the guard again.
    pub async fn review_outside(&self, actor: &Actor, live: &Value, after: &Value) -> Impact {
        let (claims, pool) = (Claims::default(), actor.visibility.pool(Pool::of(live)));
        let planner = Planner::for_review(self, actor, &claims);
        match after {
            Value::Null => planner.impact_of_delete(&pool).await,
            _ => planner.impact_of_edit(&pool, &clean(live), after).await,
        }
    }

    /// Whether this very write has passed the gate, in this process or in one that shares its
    /// journal, and is being sent. `live` is `Null` for a create.
    pub async fn is_sending(&self, cluster_id: &str, live: &Value, after: &Value) -> bool {
        let (pool, now) = (Pool::of(if live.is_null() { after } else { live }), self.clock.now());
        let is_it = |entry: &Entry| {
            let Intent::Pool(PoolIntent { address, seen, after: meant, .. }) = &entry.intent else {
                return false;
            };
            // An edit is sent for one version of the pool, and a delete for any.
            let is_its_pool = seen.as_ref().map_or(live.is_null(), |seen| {
                seen.uid == pool.uid
                    && (after.is_null() || live["metadata"]["resourceVersion"] == seen.version)
            });
            let meant = meant.as_ref().unwrap_or(&Value::Null);
            now - entry.sent_at <= LATEST_LANDING
                && (is_its_pool && address.key() == pool.key())
                && meant["spec"] == after["spec"]
                && Schedule::text_in(meant) == Schedule::text_in(after)
        };
        self.journal.has_open(cluster_id, is_it).await
    }

    /// Writes the audit lines of the admitted writes that the watch has shown.
    pub async fn log_outside_writes(&self, cluster_id: &str) -> Result<(), DatabaseError> {
        let line = |at, users, note: &str| {
            let note = Note { user: Some(users), ..serde_json::from_str(note).unwrap_or_default() };
            let status = (self.status_of)(note.action, None);
            note.line(at, &Ending { outcome: Outcome::Done, status, detail: None })
        };
        for owed in self.database.take_lines_of_admissions(cluster_id, line).await? {
            self.log(owed.line, Some(owed.id)).await;
        }
        Ok(())
    }

    /// It is no write of Pooldeck's, and does not count as one.
    pub async fn log_outside_refusal(&self, note: &Note, why: &str) {
        let ending = Ending { outcome: Outcome::Refused, status: 403, detail: Some(why.into()) };
        self.log(note.line(self.clock.now(), &ending), None).await;
    }
}
