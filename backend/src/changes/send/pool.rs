//! Creates, edits and deletes pools.

use super::{Sender, from_policy};
use crate::{
    changes::{
        Address, ChangeError, Result,
        entry::{Intent, Snapshot},
        plan::{ManifestPlan, guarded_patch, without_message},
        settle::{Trace, trace_of_pool},
    },
    cluster::Visibility,
    k8s::{Call, CallError, Mode},
};
use pooldeck_shared::{
    api::{Deleted, Written},
    manifest::Remark,
    model::Pool,
    review::outcome::Receipt,
    time::Seconds,
};
use serde_json::Value;
use std::time::Duration;

/// Before each look for a write whose answer was lost. The journal goes on looking afterwards.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];

impl Sender<'_, '_> {
    pub(super) async fn create(&self, change: &ManifestPlan) -> Result<Written> {
        let call = change.address.collection().create(&change.body, Mode::Write);
        let mut written = self.write(call, change, &Value::Null).await?;
        // Whatever CKS has said about a new pool, it has said since the write.
        written.receipt.conditions.clear();
        Ok(written)
    }

    pub(super) async fn edit(&self, live: &Value, change: &ManifestPlan) -> Result<Written> {
        let call = guarded_patch(&change.address, &change.body, live, Mode::Write);
        self.write(call, change, &live["status"]).await
    }

    /// `status` is the pool's before the write.
    async fn write(&self, call: Call, change: &ManifestPlan, status: &Value) -> Result<Written> {
        let sent_at = self.sending.entry.at;
        let (pool, at, warnings) = match self.actor.call::<Value>(call).await {
            Ok(answer) => (answer.body, answer.at.unwrap_or(sent_at), answer.warnings),
            Err(error) if error.leaves_doubt() => {
                let mut found = self.find_landed(error).await?;
                // The receipt is of the moment of the write, and CKS may have answered since.
                found["status"] = status.clone();
                (found, sent_at, Vec::new())
            }
            Err(error) => return Err(ChangeError::of_manifest(error, &change.text)),
        };
        let answer = unchanged(&change.visibility, &pool, change.findings.clone(), at);
        Ok(Written { changed: true, warnings: from_policy(warnings), ..answer })
    }

    pub(super) async fn delete(&self, address: &Address, live: &Value) -> Result<Deleted> {
        let uid = Pool::of(live).uid;
        let call = address.collection().delete(&address.name, Some(&uid), Mode::Write);
        match self.actor.call::<Value>(call).await {
            Ok(answer) => Ok(Deleted { warnings: from_policy(answer.warnings) }),
            Err(error) if error.leaves_doubt() => {
                self.find_landed(error).await?;
                Ok(Deleted { warnings: Vec::new() })
            }
            Err(error) => Err(error.into()),
        }
    }

    /// After `lost`: the pool, or `Null` if there is none, once it shows that the write landed.
    async fn find_landed(&self, lost: CallError) -> Result<Value> {
        let Intent::Pool(intent) = &self.sending.entry.intent else {
            unreachable!("the entry was made from this plan")
        };
        let Address { name, namespace } = &intent.address;
        for pause in PAUSES {
            tokio::time::sleep(pause).await;
            let Ok(found) = self.actor.cluster.fresh_pool(namespace.as_deref(), name).await else {
                continue;
            };
            match trace_of_pool(intent, found.as_ref().map(Snapshot::of).as_ref()) {
                Trace::Landed => return Ok(found.unwrap_or_default()),
                Trace::Never => return Err(lost.into()),
                Trace::NotYet | Trace::Untellable => {}
            }
        }
        Err(ChangeError::OutcomeUnknown)
    }
}

/// The answer for a pool that was already as asked.
pub fn unchanged(
    visibility: &Visibility,
    live: &Value,
    findings: Vec<Remark>,
    at: Seconds,
) -> Written {
    let Pool { name, namespace, uid, generation, status, .. } = visibility.pool(Pool::of(live));
    let conditions = status.conditions.iter().map(without_message).collect();
    Written {
        name,
        namespace,
        changed: false,
        receipt: Receipt { uid, generation, at, conditions },
        findings,
        warnings: Vec::new(),
    }
}
