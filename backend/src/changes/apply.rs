//! The one road that every write takes: permission, queue, plan, gate, intent, write, outcome,
//! audit line.

use super::{
    Action, Applied, ChangeError, Engine, Operation, Outcome, Result, Submission,
    audit::{Ending, Note},
    claims::Claims,
    entry::{Intent, NodeState},
    gate,
    journal::Sending,
    plan::{PlannedWrite, Planner},
    retry::while_raced,
    send,
};
use crate::auth::Actor;
use parking_lot::Mutex;
use pooldeck_shared::{
    api::Deleted,
    model::{Condition, Pool},
};
use std::sync::Arc;
use tokio::sync::OwnedMutexGuard;

/// An attempt that came through the gate.
enum Attempt<'a> {
    /// It was already as asked, or an earlier try has done it.
    Needless(Applied),
    Sent(Box<Sending<'a>>, Result<Applied>),
}

impl Engine {
    /// The write runs in a task of its own, so it is finished and logged even if whoever asked
    /// goes away.
    pub async fn apply(self: &Arc<Self>, actor: Actor, submission: Submission) -> Result<Applied> {
        let engine = self.clone();
        let task = self.writes.spawn(async move { engine.carry_out(&actor, &submission).await });
        task.await.unwrap_or(Err(ChangeError::OutcomeUnknown))
    }

    async fn carry_out(
        self: &Arc<Self>,
        actor: &Actor,
        submission: &Submission,
    ) -> Result<Applied> {
        // Each attempt adds what its plan found, also one that is then refused.
        let note = Mutex::new(Note::of(actor, submission));
        let request_id = note.lock().request_id.clone();
        // A second try waits for the first, and then finds its outcome.
        let _only_try = match request_id {
            Some(id) => Some(self.queues.wait_in(format!("request {id}")).await),
            None => None,
        };
        let my_turn = self.wait_for_pool(actor, &submission.operation).await;
        let attempt = while_raced(|| self.attempt(actor, submission, &note)).await;
        drop(my_turn);
        let (outcome, result) = match attempt {
            Ok(Attempt::Sent(sending, result)) => {
                return self.conclude(actor, *sending, result).await;
            }
            Ok(Attempt::Needless(applied)) => (Outcome::Unchanged, Ok(applied)),
            Err(error) => (error.outcome(), Err(error)),
        };
        let note = note.lock().clone();
        self.log_unsent(&note, &self.ending(&note, outcome, &result)).await;
        result
    }

    /// Writes to one pool take turns, so that they do not lose races to each other. So do holds,
    /// which are counted.
    async fn wait_for_pool(
        &self,
        actor: &Actor,
        operation: &Operation,
    ) -> Option<OwnedMutexGuard<()>> {
        let subject = match operation {
            Operation::Edit { address, .. } | Operation::Delete { address, .. } => {
                format!("pool {}", address.key())
            }
            _ if operation.action() == Action::Hold => "holds".into(),
            _ => return None,
        };
        Some(self.queues.wait_in(format!("{subject} {}", actor.cluster.name())).await)
    }

    async fn attempt(
        self: &Arc<Self>,
        actor: &Actor,
        submission: &Submission,
        note: &Mutex<Note>,
    ) -> Result<Attempt<'_>> {
        let operation = &submission.operation;
        actor.require(operation.action().ability())?;
        self.check_that_it_can_be_audited()?;
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        if matches!(operation, Operation::Nodes { .. }) {
            // This write could cover the trace of an earlier one.
            self.settle_briefly(&actor.cluster).await;
        }

        // From counting until the intent is stored, and no longer. Between processes, the
        // journal's turns do the same.
        let mut counting = None;
        let mut claims = Claims::default();
        let may_add_cost = matches!(operation, Operation::Create { .. } | Operation::Edit { .. });
        if operation.takes_nodes_out() || (may_add_cost && actor.monthly_cap().is_some()) {
            counting = Some(self.queues.wait_in(format!("limits {cluster_id}")).await);
            claims = self.journal.claims(&cluster_id).await;
        }
        let request_id = note.lock().request_id.clone();
        let earlier = self.earlier_tries(actor, &cluster_id, request_id.as_deref()).await;
        let planner = Planner {
            engine: self,
            actor,
            prices: actor.cluster.prices(),
            claims: &claims,
            earlier: &earlier,
            emptied: &[],
            is_review: false,
        };
        if let Some(answer) = planner.answer_from_journal().await? {
            return Ok(Attempt::Needless(answer));
        }
        let plan = match planner.plan(operation).await {
            Err(refusal) if request_id.is_some() => {
                let answer = planner.answer_from_cluster(operation, refusal).await?;
                return Ok(Attempt::Needless(answer));
            }
            plan => plan?,
        };
        plan.write.describe_in(&mut note.lock());
        match &plan.write {
            PlannedWrite::Edit { live, change } if change.before == change.after => {
                let findings = change.findings.clone();
                let written = send::unchanged(&actor.visibility, live, findings, self.clock.now());
                return Ok(Attempt::Needless(Applied::Manifest(written)));
            }
            PlannedWrite::Nodes(nodes) => nodes.check_message()?,
            _ => {}
        }
        let cleared = gate::pass(self, actor, plan, submission).await?;
        if let PlannedWrite::Delete { live, .. } = &cleared.plan().write
            && Pool::of(live).deleting
        {
            return Ok(Attempt::Needless(Applied::Deletion(Deleted::default())));
        }
        let intent = cleared.plan().write.intent();
        let note = note.lock().clone();
        let mut sending = self.journal.begin(&cluster_id, note, intent, claims.turn).await?;
        drop(counting);

        // Dropping the send also kills `cwic`, and removes its copy of the credentials.
        let send = send::send(self, actor, cleared, submission.fence.as_ref(), &mut sending);
        let result = self.give_up.run_until_cancelled(send).await;
        let result = result.unwrap_or(Err(ChangeError::OutcomeUnknown));
        if matches!(result, Err(ChangeError::Raced)) {
            // The next attempt has an entry of its own, and the audit line.
            sending.entry.outcome = Some(Outcome::Refused);
            let _ = sending.finish(None).await;
            return Err(ChangeError::Raced);
        }
        Ok(Attempt::Sent(sending.into(), result))
    }

    /// A line that cannot be written now is safe only in a database that outlasts this process.
    fn check_that_it_can_be_audited(&self) -> Result<()> {
        let can_keep_it = self.database.outlasts_the_process() && self.database.trouble().is_none();
        if self.audit.is_full() || (self.audit.is_stuck() && !can_keep_it) {
            return Err(ChangeError::AuditBlocked);
        }
        Ok(())
    }

    async fn conclude(
        self: &Arc<Self>,
        actor: &Actor,
        mut sending: Sending<'_>,
        mut result: Result<Applied>,
    ) -> Result<Applied> {
        let entry = &mut sending.entry;
        if let Ok(Applied::Manifest(written)) = &result {
            entry.intent.landed_on(&written.receipt.uid);
        }
        let outcome = match (&entry.intent, &result) {
            (Intent::Nodes(intent), _) => {
                entry.note.difference = intent.results();
                intent.outcome()
            }
            (_, Ok(_)) => Outcome::Done,
            (_, Err(error)) => entry.outcome.unwrap_or(error.outcome()),
        };
        let is_open = match &entry.intent {
            Intent::Nodes(intent) => intent.is_open(),
            _ => outcome == Outcome::Unknown && entry.outcome.is_none(),
        };
        entry.outcome = (!is_open).then_some(outcome);
        let last_node = last_node_done(&entry.intent);
        let line = entry.note.line(self.clock.now(), &self.ending(&entry.note, outcome, &result));
        let stored = sending.finish(Some(&line)).await;
        self.audit.count(outcome);
        self.log(line, stored.as_ref().ok().cloned().flatten()).await;

        if let Some((node, stamp)) = last_node {
            actor.cluster.catch_up_with(&node, &stamp).await;
        }
        if let Ok(applied) = &mut result
            && matches!(outcome, Outcome::Done | Outcome::Unknown)
        {
            let warning = stored.err().map(|error| {
                format!(
                    "Only the audit line has this change. {} It goes into the history if the \
                     database works again before this Pooldeck stops.",
                    self.database.explain(&error)
                )
            });
            applied.warn(warning);
        }
        result
    }

    fn ending(&self, note: &Note, outcome: Outcome, result: &Result<Applied>) -> Ending {
        let error = result.as_ref().err();
        let status = (self.status_of)(note.action, error);
        Ending { outcome, status, detail: error.map(ToString::to_string) }
    }
}

fn last_node_done(intent: &Intent) -> Option<(String, Condition)> {
    let Intent::Nodes(intent) = intent else { return None };
    let last = intent.targets.iter().rfind(|target| target.state == NodeState::Done)?;
    Some((last.name.clone(), intent.stamp.clone()))
}
