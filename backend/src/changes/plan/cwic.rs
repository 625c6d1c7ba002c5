//! Plans what only `cwic` can do: staging, rolling back and rolling out a Node configuration.

use super::{Plan, PlannedWrite, planner::Planner};
use crate::{
    changes::{
        Address, ChangeError, Outcome, Result,
        entry::{CwicIntent, Intent, LATEST_LANDING},
        journal,
    },
    clock::MICROS_PER_SECOND,
};
use pooldeck_shared::{
    model::{Cwic, Node, Pool, rollout},
    review::{Impact, maintenance::NodeAction},
    time::Seconds,
};

const CLOCK_SKEW: Seconds = 5;

impl Planner<'_> {
    pub(super) async fn cwic(&self, address: &Address, uid: &str, command: &Cwic) -> Result<Plan> {
        let live = address.read(self.actor).await?;
        address.check_uid(&live, uid)?;
        let pool = Pool::of(&live);
        let cluster = &self.actor.cluster;
        let everyone = if command.is_about_nodes() { self.all_nodes().await? } else { Vec::new() };
        let members = everyone.iter().filter(|fresh| cluster.is_member(&fresh.node, &pool));
        let claimed = members.clone().map(|fresh| self.claims.overlay(&fresh.node));
        let progress = cluster.rollout_of(&pool, claimed);
        let objection = match (command, &self.actor.mandate) {
            (Cwic::Reconfigure { nodes }, Some(_)) => {
                self.check_cordons(nodes).await?;
                rollout::not_due(nodes, &progress)
            }
            _ => rollout::objection(command, &pool, &progress),
        };
        if let Some(mut objection) = objection {
            if members.clone().any(|fresh| self.claims.has(&fresh.node)) {
                objection += " This counts a reboot that someone has just asked for, which the \
                    cluster may not show yet. If it was not made, try again in two minutes.";
            }
            return Err(ChangeError::Refused(objection));
        }

        let impact = match command {
            Cwic::Reconfigure { nodes } => {
                self.weigh(NodeAction::SafeReboot, nodes, &everyone).await?.impact
            }
            Cwic::StartRollout => Impact::of_rollout(&self.fresh_scene(&pool).await),
            Cwic::CancelReconfigure { node } => {
                let node = everyone.iter().find(|fresh| fresh.node.name == node.as_str());
                match node {
                    Some(fresh) if self.has_asked_to_reconfigure(&fresh.node).await => {
                        Impact::default()
                    }
                    _ => Impact::of_cancelled_reconfigure(),
                }
            }
            Cwic::Stage { .. } | Cwic::Rollback { .. } | Cwic::StopRollout => Impact::default(),
        };
        let (address, command) = (address.clone(), command.clone());
        let cwic = CwicIntent { address, uid: uid.into(), command, visible: false };
        let obstacle = (!self.engine.runs_cwic(self.actor)).then(|| {
            let line = cwic.command_line();
            ChangeError::Refused(format!(
                "This Pooldeck does not run cwic. Run it yourself: {line}"
            ))
        });
        Ok(Plan { obstacle, ..Plan::for_pool(&pool.name, impact, PlannedWrite::Cwic(cwic)) })
    }

    /// The reboot carries no mark, so only the journal can tell that it was asked for here: by a
    /// run of `cwic` that was under way when the Node's request appeared.
    async fn has_asked_to_reconfigure(&self, node: &Node) -> bool {
        let pending = node.holding("PendingPhaseState");
        let Some(since) = pending.and_then(|pending| pending.since) else { return false };
        let first_id = format!("{:016}", (since - LATEST_LANDING) * MICROS_PER_SECOND);
        let cluster_id = self.engine.database.cluster_id(&self.actor.cluster).await;
        let entries = self.engine.database.other_entries_since(&cluster_id, &first_id).await;
        journal::parse(entries.unwrap_or_default()).iter().any(|entry| match &entry.intent {
            Intent::Cwic(CwicIntent { command: Cwic::Reconfigure { nodes }, .. }) => {
                let is_named = nodes.iter().any(|name| node.name == name.as_str());
                is_named && entry.at <= since + CLOCK_SKEW && entry.outcome == Some(Outcome::Done)
            }
            _ => false,
        })
    }
}
