//! Settles the creates, edits and deletes of one pool.

use super::{
    Result, Settler,
    trace::{Trace, could_have_been_undone, trace_of_pool},
};
use crate::{
    changes::{
        Address, Outcome,
        entry::{Entry, Intent, PoolIntent, Snapshot},
        journal,
    },
    database::Saved,
};
use pooldeck_shared::time::Seconds;

/// The pool at some time after a write was sent.
struct Witness {
    pool: Option<Snapshot>,
    /// A later write landed on it, so the earlier one no longer can.
    is_final: bool,
}

impl Settler<'_> {
    /// Goes from the newest entry to the oldest. A later write that landed saw the pool as the
    /// earlier ones had left it, so it is their witness. That is why a change that was tried twice
    /// is in the history once.
    pub(super) async fn pool(&self, address: &Address, open_ids: &[String]) -> Result<()> {
        // The pool first: any write that it shows has its intent in the journal by then.
        let live = self.cluster.fresh_pool(address.namespace.as_deref(), &address.name).await?;
        let database = &self.engine.database;
        let since = database.entries_since(&self.cluster_id, &address.key(), &open_ids[0]).await?;
        let mut witness = Witness { pool: live.as_ref().map(Snapshot::of), is_final: false };
        for mut entry in journal::parse(since) {
            let Intent::Pool(intent) = entry.intent.clone() else { continue };
            if entry.outcome.is_none() {
                // What the pool shows may be the work of a write that is not ours to judge.
                if !open_ids.contains(&entry.id) {
                    break;
                }
                let saved = match judge(&entry, &intent, &witness, self.engine.clock.now()) {
                    Some(outcome) => {
                        if let (Outcome::Done, Some(found)) = (outcome, &witness.pool) {
                            entry.intent.landed_on(&found.uid);
                        }
                        self.close(&mut entry, outcome).await?
                    }
                    None if entry.was_looked_for => continue,
                    None => {
                        entry.was_looked_for = true;
                        self.store(&mut entry, None).await?
                    }
                };
                if saved == Saved::Overtaken {
                    break;
                }
            }
            if entry.outcome == Some(Outcome::Done) {
                witness = Witness { pool: intent.seen, is_final: true };
            }
        }
        Ok(())
    }
}

/// `None` while it can still land.
fn judge(entry: &Entry, intent: &PoolIntent, witness: &Witness, now: Seconds) -> Option<Outcome> {
    let found = witness.pool.as_ref();
    let is_recent = entry.can_still_land(now);
    let absence_tells = is_recent || entry.was_looked_for || !could_have_been_undone(intent, found);
    match trace_of_pool(intent, found) {
        Trace::Landed => Some(Outcome::Done),
        Trace::NotYet if is_recent && !witness.is_final => None,
        Trace::NotYet | Trace::Never if absence_tells => Some(Outcome::Failed),
        Trace::NotYet | Trace::Never | Trace::Untellable => Some(Outcome::Unknown),
    }
}
