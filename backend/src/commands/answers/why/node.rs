//! Why a Node is as it is, or when it left.

use super::unless_absent;
use crate::{
    commands::answers::{Asker, Reply, age, in_words, or_unknown, pool_route},
    k8s::path_segment,
};
use anyhow::Result;
use pooldeck_shared::{
    api::{NodeDetail, PoolDetail},
    findings::{Finding, Level, Owner},
    model::Reputations,
    record::NodeAttempts,
    text::count,
};

impl Asker {
    pub(super) async fn why_node(&self, name: &str, as_ticket: bool) -> Result<Option<Reply>> {
        let route = format!("/nodes/{}", path_segment(name));
        if as_ticket {
            return self.ticket(&(route + "/ticket")).await;
        }
        let Some((json, NodeDetail { row, cordon, .. })) = unless_absent(self.fetch(&route).await)?
        else {
            return self.node_that_left(name).await;
        };
        let mut reply = Reply::of(json);
        let gpus = format!("{} of {}", or_unknown(row.gpus_in_use), count(row.gpus, "GPU"));
        let place =
            if row.pool.is_empty() { "no pool".into() } else { format!("the pool {}", row.pool) };
        reply.say(format!("Node {name}: {}, in {place}, with {gpus} in use.", row.status_word()));
        reply.field("State", format!("{}, Ready: {}", row.state, or_unknown(row.ready)));
        reply.fields("Runs", row.workloads.clone().unwrap_or(vec!["<unknown>".into()]));
        reply.fields("Slurm", row.slurm.clone());
        // A pool that is hidden or gone has no findings.
        let pool = self.desk.get(&pool_route(&row.pool, row.namespace.as_deref(), "")).await;
        let said = reply.lines.len();
        if let Ok(PoolDetail { row: of_pool, findings, .. }) = pool {
            for finding in
                findings.into_iter().filter(|it| it.nodes.iter().any(|node| node == name))
            {
                self.finding(&mut reply, &Finding { nodes: Vec::new(), ..finding }, &of_pool.pool);
            }
        }
        // A finding says the same, and knows more.
        if let Some(cordon) = cordon.filter(|_| reply.lines.len() == said) {
            reply.heading("This Node is cordoned");
            reply.field("Whose", cordon.owner.word_at(Level::Info));
            reply.fields("Evidence", Some(cordon.reason).filter(|reason| !reason.is_empty()));
            reply.field("Next", cordon.next);
            let ticket = || self.pooldeck(&["why", "--ticket", name]);
            reply.fields("Command", (cordon.owner == Owner::Coreweave).then(ticket));
        }
        if let Some(hold) = &row.hold {
            reply.heading(format!("This Node is held by {}: {}", hold.by, hold.why));
        }
        if self.desk.has_record() && (row.hold.is_some() || row.suspicion.is_some()) {
            let past: NodeAttempts =
                self.desk.get(&format!("{route}/attempts")).await.map_err(in_words)?;
            reply.fields("Since", past.afterwards.map(|afterwards| afterwards.text));
            reply.field("Ticket", self.pooldeck(&["why", "--ticket", name]));
        }
        if let Some(back) = row.back_from_fault {
            reply.heading(format!("It came back from a fault {} ago", age(Some(back))));
            reply.say(format!("  {}", Reputations::WHY_SHAKY));
        }
        reply.heading(format!("To act on it: {}", self.desk.link(&route)));
        Ok(Some(reply))
    }

    async fn node_that_left(&self, name: &str) -> Result<Option<Reply>> {
        let Some((json, found)) = self.search(name).await? else { return Ok(None) };
        Ok(found.nodes.into_iter().find(|node| node.name == name).map(|node| {
            let mut reply = Reply::of(json);
            reply.say(format!("Node {name} is no longer in the cluster."));
            reply.field(
                "Last",
                format!("{} ago: {}", age(Some(node.last.at)), node.last.sentence()),
            );
            reply.field("Page", self.desk.link(&format!("/nodes/{}", path_segment(name))));
            reply
        }))
    }
}
