//! Plans a reboot or a cordon, against every Node of the cluster as it is now.

use super::{Plan, PlannedWrite, planned::NodesPlan, planner::Planner};
use crate::{
    auth::Actor,
    changes::{
        Address, ChangeError, Result,
        entry::{NodeState, Target},
    },
    cluster::{FreshNode, Occupancy, View},
};
use pooldeck_shared::{
    cks::label,
    model::{Condition, Node},
    review::{
        Impact, Loss, Machine,
        maintenance::{LONGEST_MESSAGE, NodeAction, confirm_word},
    },
};
use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

const MOST_NODES: usize = 500;
const PERHAPS_BEFORE: &str =
    "An earlier try may have reached it, so it was not sent again. Look at the Node.";

impl NodesPlan {
    /// A review may be asked for before the reason is typed.
    pub fn check_message(&self) -> Result<()> {
        if self.lacks_message { Err(bad_message()) } else { Ok(()) }
    }
}

fn bad_message() -> ChangeError {
    ChangeError::BadInput(format!(
        "Give a reason of 1 to {LONGEST_MESSAGE} characters, for whoever finds the Node next."
    ))
}

/// What an action would do to the chosen Nodes.
pub(super) struct Weighed {
    pub impact: Impact,
    pub harmed_pools: Vec<String>,
}

impl Planner<'_> {
    pub(super) async fn node_action(
        &self,
        action: NodeAction,
        names: &[String],
        message: &str,
    ) -> Result<Plan> {
        let names: Vec<String> = BTreeSet::from_iter(names).into_iter().cloned().collect();
        if !(1..=MOST_NODES).contains(&names.len()) {
            return Err(ChangeError::BadInput(format!("Choose 1 to {MOST_NODES} Nodes.")));
        }
        let message = message.trim();
        if message.chars().count() > LONGEST_MESSAGE {
            return Err(bad_message());
        }
        let patch =
            action.status_patch(&self.actor.identity.user, message, self.engine.clock.now());
        let stamp = Condition::of(&patch["status"]["conditions"][0]);
        let everyone = self.all_nodes().await?;
        let targets = self.targets(action, &names, &stamp, &everyone);
        let is_chosen = |target: &&Target| target.state == NodeState::Unsent;
        let chosen: Vec<String> =
            targets.iter().filter(is_chosen).map(|t| t.name.clone()).collect();
        let Weighed { impact, harmed_pools } = self.weigh(action, &chosen, &everyone).await?;

        let kubectl = action.kubectl(self.actor.cluster.name(), &chosen, &patch);
        let lacks_message = action == NodeAction::Cordon && message.is_empty();
        let nodes = NodesPlan { action, patch, stamp, targets, kubectl, lacks_message };
        let write = PlannedWrite::Nodes(nodes);
        Ok(Plan { impact, word: confirm_word(&names), harmed_pools, obstacle: None, write })
    }

    /// Limits count the whole cluster, whatever this actor sees of it.
    pub(super) async fn all_nodes(&self) -> Result<Vec<FreshNode>> {
        let uncountable = || {
            let why = "The Nodes may not be listed, so Pooldeck cannot check the limits on \
                reboots and racks.";
            ChangeError::Refused(why.into())
        };
        if !self.actor.visibility.nodes {
            return Err(uncountable());
        }
        match self.actor.cluster.fresh_nodes().await {
            Err(error) if error.code() == Some(403) => Err(uncountable()),
            nodes => Ok(nodes?),
        }
    }

    fn targets(
        &self,
        action: NodeAction,
        names: &[String],
        stamp: &Condition,
        everyone: &[FreshNode],
    ) -> Vec<Target> {
        let by_name: HashMap<&str, &Arc<Node>> =
            everyone.iter().map(|fresh| (&*fresh.node.name, &fresh.node)).collect();
        let view = self.actor.cluster.view();
        let mut targets = Vec::new();
        for name in names {
            let node = by_name.get(name.as_str());
            let mut target = target_for(name, node.map(|node| &***node), &view);
            let was = |states: &[_]| self.earlier.iter().any(|entry| entry.has_left(name, states));
            match node {
                None => target.end(NodeState::LeftAlone, "There is no such Node."),
                Some(_) if was(&[NodeState::Done]) => target.state = NodeState::DoneBefore,
                // A reboot can come and go without a trace, so such a Node is not tried again.
                Some(_) if was(&[NodeState::Sent, NodeState::Untellable]) => {
                    target.end(NodeState::PerhapsBefore, PERHAPS_BEFORE);
                }
                Some(node) => {
                    target.before = node.condition(&stamp.kind).map(without_message);
                    // A task's review comes before the cordon that its reboot will need.
                    let refusal = match self.is_review && action.reboots() {
                        true => action.refusal(&self.actor.visibility.node(Arc::clone(node))),
                        false => refusal_for(self.actor, action, node),
                    };
                    if let Some(refusal) = refusal {
                        target.end(NodeState::LeftAlone, refusal);
                    }
                }
            }
            targets.push(target);
        }
        targets
    }

    /// The impact on the chosen Nodes, unless a limit forbids it.
    pub(super) async fn weigh(
        &self,
        action: NodeAction,
        chosen: &[String],
        everyone: &[FreshNode],
    ) -> Result<Weighed> {
        let is_chosen = |fresh: &FreshNode| chosen.iter().any(|name| *fresh.node.name == **name);
        let mut cluster = Vec::new();
        for fresh in everyone {
            // A chosen Node counts as this action's, even if another claims it too.
            let node = &fresh.node;
            cluster.push(if is_chosen(fresh) { node.clone() } else { self.claims.overlay(node) });
        }
        let cluster = || cluster.iter().map(Arc::as_ref);

        let nodes = everyone.iter().filter(|fresh| is_chosen(fresh)).cloned().collect();
        let occupancy = if action.reboots() {
            self.occupancy(nodes).await
        } else {
            Occupancy::without_pods(nodes, &self.actor.visibility)
        };
        let machines: Vec<&Machine> = occupancy.machines.iter().collect();
        // A task paces its reboots, and each of its steps is counted when it is taken.
        if self.emptied.is_empty() {
            action.check_reboots(&machines, cluster()).map_err(ChangeError::Refused)?;
        }

        let view = self.actor.cluster.view();
        let may_come_in_racks = |node: &Node| {
            let mut pools = view.pools.values().map(|known| known.pool());
            let pool = pools.find(|pool| self.actor.cluster.is_member(node, pool));
            let hardware = pool.and_then(|pool| self.engine.catalog.get(&pool.spec.instance_type));
            hardware.is_none_or(|hardware| hardware.rack)
        };
        let review = |machines: &[&Machine]| {
            action.review_with_types(machines, cluster(), occupancy.pods_known, may_come_in_racks)
        };
        let pools: BTreeSet<&str> =
            machines.iter().filter_map(|machine| machine.node.label(label::POOL)).collect();
        let mut harmed_pools = Vec::new();
        for pool in pools {
            let mut of_pool = machines.clone();
            of_pool.retain(|machine| machine.node.label(label::POOL) == Some(pool));
            if review(&of_pool).harms() {
                harmed_pools.push(pool.into());
            }
        }
        let mut impact = review(&machines);
        if action.reboots() || action == NodeAction::Cordon {
            impact = self.with_starved(impact, |view, _| idle_among(chosen, view)).await;
        }
        Ok(Weighed { impact, harmed_pools })
    }
}

/// The room that is lost when these Nodes take no more work.
pub(super) fn idle_among(nodes: &[String], view: &View) -> Loss {
    let hosts = nodes.iter().filter_map(|name| Some(view.host(name)?.0));
    Loss::of_nodes(hosts.filter(|host| !host.has_work()))
}

pub fn refusal_for(actor: &Actor, action: NodeAction, node: &Arc<Node>) -> Option<String> {
    let shown = actor.visibility.node(node.clone());
    match &actor.mandate {
        Some(mandate) => mandate.refusal(action, node, &shown),
        None => action.refusal(&shown),
    }
}

pub(super) fn target_for(name: &str, node: Option<&Node>, view: &View) -> Target {
    let pool = node.and_then(|node| pool_of(node, view));
    let known = pool.as_ref().and_then(|pool| view.pools.get(&pool.key()));
    let pool_uid = known.map(|known| known.pool().uid.clone());
    Target { name: name.into(), pool, pool_uid, ..Target::default() }
}

/// Someone else's message may name Pods, and the time tells one condition from the next.
pub fn without_message(condition: &Condition) -> Condition {
    Condition { message: "".into(), ..condition.clone() }
}

/// The label has the name. Where pools are namespaced, the view knows which namespace.
fn pool_of(node: &Node, view: &View) -> Option<Address> {
    let name = node.label(label::POOL)?;
    let namesakes = || view.pools_named(name).map(|(_, known)| known.pool());
    let by_uid = namesakes().find(|pool| node.label(label::POOL_UID) == Some(&pool.uid));
    let known = by_uid.or(namesakes().next()).map(Address::of);
    known.or(Some(Address { name: name.into(), namespace: None }))
}
