//! Runs `cwic`.

use super::Sender;
use crate::{
    changes::{
        Outcome, Result,
        entry::{CwicIntent, Intent},
        plan::Plan,
        settle::{Trace, trace_of_cwic},
    },
    cwic::{Call, CwicError},
};
use pooldeck_shared::{api::CwicAnswer, model::Cwic, time::DAY};
use std::time::Duration;

const LOOKS: usize = 3;
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

impl Sender<'_, '_> {
    pub(super) async fn cwic(&mut self, plan: &Plan, cwic: &CwicIntent) -> Result<CwicAnswer> {
        let call = Call {
            arguments: &cwic.command.arguments(&cwic.address.name),
            input: cwic.command.input(),
            connection: &self.actor.cluster.connection,
            namespace: cwic.address.namespace.as_deref(),
        };
        let time_limit = self.engine.settings.cwic_timeout_seconds.try_into().unwrap_or(DAY);
        self.sending.save_progress(self.engine.clock.now() + time_limit.min(DAY)).await;
        self.guard.check().await?;
        let output = self.engine.cwic.run(call).await;
        self.sending.entry.sent_at = self.engine.clock.now();
        match &output {
            Ok(_) if matches!(cwic.command, Cwic::Reconfigure { .. }) => _ = self.look().await,
            // It may have done some or all of its work before it failed.
            Err(CwicError::Failed { .. }) => {
                self.sending.entry.outcome = self.look().await.map(|trace| match trace {
                    Trace::Landed => Outcome::Done,
                    Trace::NotYet | Trace::Never => Outcome::Failed,
                    Trace::Untellable => Outcome::Unknown,
                });
            }
            _ => {}
        }
        Ok(cwic.answer(plan.impact.clone(), Some(output?)))
    }

    /// What the cluster shows of the run, if it can be read. Once it shows all of it, the journal
    /// need not claim its Nodes any longer.
    async fn look(&mut self) -> Option<Trace> {
        let Intent::Cwic(intent) = &mut self.sending.entry.intent else {
            unreachable!("the entry was made from this plan")
        };
        let mut trace = None;
        for _ in 0..LOOKS {
            trace = trace_of_cwic(&self.actor.cluster, intent).await.ok();
            if trace == Some(Trace::Landed) {
                intent.visible = true;
                break;
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
        trace
    }
}
