//! Why a pool is as it is.

use super::unless_absent;
use crate::commands::answers::{Asker, Reply, in_words, or_unknown, pool_name, pool_route};
use anyhow::Result;
use pooldeck_shared::{
    api::{Diagnosis, PoolDetail},
    cks,
    findings::{Finding, Level, Owner, Remedy},
    model::{Pool, Reporting},
    text::count,
    time,
};

impl Asker {
    pub(super) async fn why_pool(
        &self,
        name: &str,
        namespace: Option<&str>,
        as_ticket: bool,
    ) -> Result<Option<Reply>> {
        if as_ticket {
            return self.ticket(&pool_route(name, namespace, "/ticket")).await;
        }
        let detail = unless_absent(self.fetch(&pool_route(name, namespace, "")).await)?;
        let Some((json, PoolDetail { row, findings, .. })) = detail else { return Ok(None) };
        let diagnosis = self.desk.get(&pool_route(name, namespace, "/diagnosis")).await;
        let (Diagnosis { sources, .. }, pool) = (diagnosis.map_err(in_words)?, &row.pool);
        let mut reply = Reply::of(json);
        reply.note_sources(&sources);
        let current = (pool.status.reporting == Reporting::Reported).then_some(pool.status.current);
        let (health, kind) = (row.health.word(), &pool.spec.instance_type);
        let (nodes, target) = (or_unknown(current.map(|it| count(it, "Node"))), pool.spec.target());
        let name = pool_name(name, &pool.namespace);
        reply.say(format!(
            "Pool {name}: {health}, with {nodes} of {kind}, and a target of {target}."
        ));
        let incidents = Vec::from_iter(row.findings.iter().filter(|line| line.is_incident));
        for incident in &incidents {
            reply.heading(format!("Incident: {}", incident.title));
            reply.field("Next", "See that the run has restarted, and acknowledge it in the inbox.");
        }
        if findings.is_empty() && incidents.is_empty() {
            reply.say(match (reply.caveats.is_empty(), self.desk.has_record()) {
                (true, true) => "Nothing is wrong with it.",
                (true, false) => {
                    "Nothing is wrong with it now. Its incidents are unknown without --server."
                }
                (false, _) => "Nothing that can be seen is wrong with it.",
            });
        }
        findings.iter().for_each(|finding| self.finding(&mut reply, finding, pool));
        Ok(Some(reply))
    }

    pub(super) fn finding(&self, reply: &mut Reply, finding: &Finding, pool: &Pool) {
        let Finding { level, owner, title, detail, evidence, next, .. } = finding;
        let mark = match level {
            Level::Critical => "Critical",
            Level::Warning => "Warning",
            Level::Info => "Note",
        };
        reply.heading(format!("{mark}: {title}"));
        reply.say(format!("  {detail}"));
        reply.field("Whose", owner.word_at(*level));
        reply.fields("Evidence", evidence.clone());
        let later = match finding.later_owner {
            Some(Owner::You) => "It is yours to act on",
            _ => "Contact CoreWeave",
        };
        let wait = finding
            .wait_until
            .map(|until| format!(" {later} if it still lasts on {}.", time::in_words(until)));
        reply.field("Next", format!("{next}{}", wait.unwrap_or_default()));
        reply.fields("Command", self.command_for(finding, pool));
    }

    /// What the finding's button does in the page. A cordon is lifted only there.
    fn command_for(&self, finding: &Finding, pool: &Pool) -> Option<String> {
        if let Some(words) = &finding.kubectl {
            return Some(self.kubectl(&Vec::from_iter(words.iter().map(String::as_str))));
        }
        let place = Vec::from_iter(pool.namespace.iter().flat_map(|it| ["--namespace", it]));
        let here = |words: &[&'static str], name| [words, &[name], &place[..]].concat();
        Some(match (finding.remedy, finding.nodes.first()) {
            (Some(Remedy::Scale | Remedy::Edit), _) => {
                self.kubectl(&here(&["edit", cks::RESOURCE], &pool.name))
            }
            (Some(Remedy::Duplicate), _) => {
                self.kubectl(&here(&["get", "-o", "yaml", cks::RESOURCE], &pool.name))
            }
            (Some(Remedy::Ticket), _) => self.pooldeck(&here(&["why", "--ticket"], &pool.name)),
            (Some(Remedy::Workloads), _) => {
                self.pooldeck(&here(&["get", "runs", "--pool"], &pool.name))
            }
            (Some(Remedy::Uncordon | Remedy::Hold) | None, Some(node)) => {
                self.pooldeck(&["why", node])
            }
            (Some(Remedy::Uncordon | Remedy::Hold) | None, None) => return None,
        })
    }
}
