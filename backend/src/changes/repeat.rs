//! A request that is sent again because its answer was lost. It is recognised by its key, and what
//! an earlier try did is not done again.

use super::{
    Address, Applied, ChangeError, Engine, Operation, Outcome, Result,
    entry::{Entry, Intent},
    plan::Planner,
    send,
};
use crate::auth::Actor;
use pooldeck_shared::{
    api::Deleted,
    manifest::{self, clean, merge::applied},
    review::Impact,
};
use serde_json::Value;
use std::sync::Arc;

impl Engine {
    pub(super) async fn earlier_tries(
        self: &Arc<Self>,
        actor: &Actor,
        cluster_id: &str,
        request_id: Option<&str>,
    ) -> Vec<Entry> {
        let Some(request_id) = request_id else { return Vec::new() };
        let mut tries = self.journal.tries_of(cluster_id, request_id).await;
        if tries.iter().any(|entry| entry.outcome.is_none()) {
            self.settle_briefly(&actor.cluster).await;
            tries = self.journal.tries_of(cluster_id, request_id).await;
        }
        tries
    }
}

impl Planner<'_> {
    /// The answer, if an earlier try did it all. An action on Nodes is planned Node by Node.
    pub(super) async fn answer_from_journal(&self) -> Result<Option<Applied>> {
        let done = self.earlier.iter().find(|entry| entry.outcome == Some(Outcome::Done));
        let Some(entry) = done else { return Ok(None) };
        let intent = match &entry.intent {
            Intent::Nodes(_) | Intent::Chore { .. } => return Ok(None),
            Intent::Cwic(intent) => {
                return Ok(Some(Applied::Cwic(intent.answer(Impact::default(), None))));
            }
            Intent::Pool(intent) => intent,
        };
        let Some(after) = &intent.after else {
            return Ok(Some(Applied::Deletion(Deleted::default())));
        };
        let live = match intent.address.read(self.actor).await {
            Err(error) if error.is_not_found() => {
                let why = "An earlier try made this change, and the pool has been deleted since.";
                return Err(ChangeError::Refused(why.into()));
            }
            live => live?,
        };
        // The receipt is of that try, so that what has happened since can be told from it.
        let mut written = send::unchanged(&self.actor.visibility, &live, Vec::new(), entry.at);
        written.receipt.generation = 1;
        if let Some(seen) = &intent.seen {
            let changed_spec = seen.manifest["spec"] != after["spec"];
            written.receipt.generation = seen.generation + i64::from(changed_spec);
        }
        if let Some(uid) = entry.intent.pool_uid() {
            written.receipt.uid = uid;
        }
        Ok(Some(Applied::Manifest(written)))
    }

    /// The answer, if `refusal` only means that the cluster is as the operation wants it. This
    /// serves where the journal has no earlier try: it was another replica's, or kept in memory.
    pub(super) async fn answer_from_cluster(
        &self,
        operation: &Operation,
        refusal: ChangeError,
    ) -> Result<Applied> {
        match (operation, &refusal) {
            (Operation::Delete { .. }, ChangeError::NotFound(_)) => {
                Ok(Applied::Deletion(Deleted::default()))
            }
            (Operation::Create { yaml, namespace }, ChangeError::Rejected(_)) => {
                let live = self.pool_that_is_as(yaml, namespace.as_deref()).await.ok_or(refusal)?;
                let now = self.engine.clock.now();
                Ok(Applied::Manifest(send::unchanged(
                    &self.actor.visibility,
                    &live,
                    Vec::new(),
                    now,
                )))
            }
            _ => Err(refusal),
        }
    }

    async fn pool_that_is_as(&self, yaml: &str, namespace: Option<&str>) -> Option<Value> {
        let wanted = manifest::read_one(yaml).ok()?.value();
        let address = Address::for_manifest(self.actor, &wanted, namespace).await.ok()?;
        let live = address.read(self.actor).await.ok()?;
        let is_going = live["metadata"]["deletionTimestamp"].is_string();
        (!is_going && applied(&wanted, &live) == clean(&live)).then_some(live)
    }
}
