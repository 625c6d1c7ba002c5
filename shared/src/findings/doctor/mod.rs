//! Holds a real cluster against what Pooldeck assumes about CKS.
//!
//! The report is meant to be shared. It has counts and CoreWeave's own names, and nothing that the
//! user named or wrote: a name from the cluster gets in only where a check knows it to be so.

mod agreement;
mod nodes;
mod permissions;
mod pools;
mod survey;
mod tally;

pub use permissions::{Need, PERMISSIONS, Permission};
pub use survey::{Cwic, Survey};
pub use tally::{Check, Verdict};

use crate::{model::Catalog, text::count};

#[apply(wire!)]
pub struct Report {
    /// Pooldeck's.
    pub version: String,
    /// Each is absent if it could not be read.
    pub pools: Option<usize>,
    pub nodes: Option<usize>,
    pub pods: Option<usize>,
    pub checks: Vec<Check>,
    /// Grants the reading that is not allowed now.
    pub missing_role: Option<String>,
    /// Grants the writing that is not allowed now. Without it Pooldeck can only look.
    pub missing_write_role: Option<String>,
    /// The controllers and ServiceAccounts whose writes the guard has seen lately, each with
    /// whether it is exempt. Unlike the rest, these can be names of yours.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writers: Vec<String>,
}

impl Report {
    pub fn of(survey: &Survey, catalog: &Catalog) -> Self {
        let subjects = survey.subjects();
        let hosts = survey.all_hosts();
        let mut checks = vec![permissions::check(&survey.permissions)];
        checks.extend(pools::checks(survey, &subjects, catalog));
        checks.extend(nodes::checks(survey, &hosts, catalog));
        checks.extend(agreement::checks(survey, &subjects, &hosts));
        let pods = hosts.iter().map(|host| host.pods.len()).sum();
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            pools: survey.pools.as_ref().map(Vec::len),
            nodes: survey.hosts.as_ref().map(Vec::len),
            pods: (survey.pods_known && survey.hosts.is_some()).then_some(pods),
            checks,
            missing_role: permissions::missing_role(&survey.permissions, false),
            missing_write_role: permissions::missing_role(&survey.permissions, true),
            writers: Vec::new(),
        }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|check| check.verdict == verdict).count()
    }

    /// Pools, Nodes and Pods are read moments apart, and CKS writes them moments apart, so such a
    /// disagreement counts only if a second look finds it too.
    pub fn needs_second_look(&self) -> bool {
        let may_pass = |check: &Check| agreement::PASSING.contains(&check.id.as_str());
        self.checks.iter().any(|check| check.verdict == Verdict::Contradicted && may_pass(check))
    }

    pub fn with_second_look(mut self, second: Self) -> Self {
        for (check, again) in self.checks.iter_mut().zip(second.checks) {
            if check.verdict == Verdict::Contradicted && again.verdict != Verdict::NotSeen {
                *check = again;
            }
        }
        self
    }

    pub fn summary(&self) -> String {
        let [contradicted, not_seen, confirmed] =
            [Verdict::Contradicted, Verdict::NotSeen, Verdict::Confirmed].map(|v| self.count(v));
        format!("{confirmed} confirmed, {contradicted} contradicted, {not_seen} not seen")
    }

    pub fn scope(&self) -> String {
        let read = |number: Option<usize>, noun: &str| match number {
            Some(number) => count(number, noun),
            None => format!("no {noun}s (they could not be read)"),
        };
        let [pools, nodes, pods] =
            [read(self.pools, "pool"), read(self.nodes, "Node"), read(self.pods, "Pod")];
        format!("Pooldeck {} read {pools}, {nodes} and {pods}.", self.version)
    }

    /// To follow the text, and not to be shared with it.
    pub fn writers_as_text(&self) -> String {
        let lead =
            "\nThe guard has seen these writers. Leave them out if you share the report:\n\n";
        let lines = self.writers.iter().map(|writer| format!("  {writer}\n"));
        if self.writers.is_empty() {
            String::new()
        } else {
            lead.to_owned() + &String::from_iter(lines)
        }
    }

    /// For a terminal, or for pasting into an issue.
    pub fn text(&self) -> String {
        let mut text = format!("{}\n\n", self.scope());
        for check in &self.checks {
            text += &format!("{:<14}{}\n", check.verdict.word(), check.assumption);
            for line in [&check.detail].into_iter().chain(&check.consequence) {
                text += &format!("{:<14}{line}\n", "");
            }
        }
        text += &format!("\n{}.\n", self.summary());
        let roles = [
            ("Ask a cluster administrator to bind this role to you", &self.missing_role),
            ("To make changes through Pooldeck, you would also need", &self.missing_write_role),
        ];
        for (lead, role) in roles {
            text.extend(role.iter().map(|role| format!("\n{lead}:\n\n{role}")));
        }
        text
    }
}
