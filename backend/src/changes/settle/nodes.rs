//! Settles an action on Nodes, each Node as soon as it can be.

use super::{
    Result, Settler, UNTELLABLE,
    trace::{Trace, trace_of_node},
};
use crate::changes::{
    entry::{Entry, Intent, NodeState, NodesIntent, Target},
    journal,
};

const NO_TRACE: &str = "The cluster shows no trace of it.";

impl Settler<'_> {
    pub(super) async fn nodes(&self, mut entry: Entry) -> Result<()> {
        let can_land = entry.can_still_land(self.engine.clock.now());
        let Intent::Nodes(intent) = &mut entry.intent else { return Ok(()) };
        let open = intent.targets.iter().filter(|target| target.is_open());
        let names: Vec<String> = open.map(|target| target.name.clone()).collect();
        let found = self.cluster.fresh_nodes_named(&names).await?;
        let later = self.node_actions_after(&entry.id).await?;
        let mut has_news = false;
        for target in intent.targets.iter_mut().filter(|target| target.is_open()) {
            let node = found.iter().find(|fresh| *fresh.node.name == *target.name);
            // CKS may replace a reboot's condition at once, and then only the watch has seen it.
            let trace = if self.cluster.has_seen(&target.name, &intent.stamp) {
                Trace::Landed
            } else {
                trace_of_node(target, &intent.stamp, node.map(|fresh| &*fresh.node), &later)
            };
            let was = target.state;
            judge(target, trace, can_land);
            has_news |= target.state != was;
        }
        let outcome = intent.outcome();
        if !intent.is_open() {
            entry.outcome = Some(outcome);
        }
        // The note has what was last logged, and after a crash that is nothing.
        let results = intent.results();
        let needs_a_line = results != entry.note.difference || entry.outcome.is_some();
        entry.note.difference = results;
        if has_news || needs_a_line {
            let _ = self.store(&mut entry, needs_a_line.then_some(outcome)).await?;
        }
        Ok(())
    }

    async fn node_actions_after(&self, id: &str) -> Result<Vec<NodesIntent>> {
        let since = self.engine.database.other_entries_since(&self.cluster_id, id).await?;
        let mut later = Vec::new();
        for entry in journal::parse(since) {
            if let Intent::Nodes(intent) = entry.intent
                && entry.id != id
            {
                later.push(intent);
            }
        }
        Ok(later)
    }
}

fn judge(target: &mut Target, trace: Trace, can_land: bool) {
    // A condition that came and went while nobody looked has left the Node as it was.
    let absence_tells = target.state == NodeState::Untraced || target.before.is_some();
    match trace {
        Trace::Landed => {
            target.state = NodeState::Done;
            target.why = None;
        }
        Trace::NotYet if can_land => target.state = NodeState::Untraced,
        Trace::NotYet if absence_tells => target.end(NodeState::Failed, NO_TRACE),
        Trace::Never => target.end(NodeState::Failed, NO_TRACE),
        Trace::NotYet | Trace::Untellable => target.end(NodeState::Untellable, UNTELLABLE),
    }
}
