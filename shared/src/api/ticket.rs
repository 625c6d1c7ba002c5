//! Markdown for CoreWeave Support. Of Pods it has only the names of their runs.

use crate::{
    api::rows::{TimelineKind, TimelineRow},
    cks::label,
    findings::Finding,
    model::{Condition, Host, KubeEvent, Node, Reporting, Scene},
    record::{AttemptRow, NodeAttempts, RunStory},
    text::{count, count_verb},
    time::{Seconds, timestamp},
};
use std::collections::BTreeSet;

const LISTED: usize = 50;

/// The zone in a CKS endpoint, `ORG-HASH.k8s.ZONE.coreweave.com`.
pub fn zone_of_host(host: &str) -> Option<String> {
    Some(host.strip_suffix(".coreweave.com")?.rsplit_once(".k8s.")?.1.to_uppercase())
}

pub struct Ticket<'a> {
    pub cluster: &'a str,
    pub zone: Option<&'a str>,
    pub scene: Scene<'a>,
}

impl<'a> Ticket<'a> {
    pub fn new(cluster: &'a str, zone: Option<&'a str>, scene: Scene<'a>) -> Self {
        Self { cluster, zone, scene }
    }

    /// The first finding is its subject. Without any, that is the Nodes that were lost.
    pub fn for_findings(&self, findings: &[Finding], timeline: &[TimelineRow]) -> String {
        let scene = &self.scene;
        let lost = || timeline.iter().filter(|row| row.is_recent_loss(scene.now));
        let mut text = match (findings.first(), lost().count()) {
            (Some(finding), _) => self.header(&finding.title),
            (None, 0) => self.header("Question"),
            (None, nodes) => {
                self.header(&format!("{} lost", count_verb(nodes, "Node", "was", "were")))
                    + &departures("Lost Nodes", lost())
            }
        };
        for finding in findings {
            text += &format!("\n## {}\n\n{}\n\n", escape(&finding.title), escape(&finding.detail));
            text.extend(finding.evidence.iter().map(|line| format!("- {}\n", escape(line))));
        }
        text += &conditions_table(&scene.pool.status.conditions);
        let named = |node: &&Node| {
            findings
                .iter()
                .any(|finding| finding.nodes.iter().any(|name| node.name == name.as_str()))
        };
        let any_named = scene.nodes().any(|node| named(&node));
        let nodes =
            scene.nodes().filter(|node| !any_named || named(node)).take(LISTED).map(|node| {
                let cells = [
                    &node.name,
                    node.state(),
                    node.cordon_reason.as_deref().unwrap_or_default(),
                    node.fabric().unwrap_or_default(),
                ];
                cells.map(String::from).into()
            });
        text += &table("Nodes", &["Name", "State", "Cordon reason", "Fabric"], nodes);
        let left = timeline.iter().filter(|row| {
            let is_said = findings.is_empty() && row.is_recent_loss(scene.now);
            matches!(row.kind, TimelineKind::Left | TimelineKind::Lost) && !is_said
        });
        text += &departures("Nodes that left", left);
        text + &events_table(scene.events)
    }

    /// About one Node: what the cluster says of it now, and the runs that have failed on it.
    pub fn for_node(&self, host: &Host, events: &[KubeEvent], past: &NodeAttempts) -> String {
        let node = &host.node;
        let label = |key| node.filled_label(key).unwrap_or("unknown");
        let runs =
            if self.scene.pods_known { host.workloads().join(", ") } else { "unknown".into() };
        let facts = facts(&[
            ("State", node.state()),
            ("Cordon reason", node.cordon_reason.as_deref().unwrap_or("none")),
            ("Rack", label(label::RACK)),
            ("Fabric", node.fabric().unwrap_or("unknown")),
            ("ncore image", label(label::NCORE)),
            ("Driver", label(label::DRIVER)),
            ("Runs on it", if runs.is_empty() { "none" } else { &runs }),
        ]);
        let hold = node.hold.as_ref().filter(|_| node.is_kept_out()).map(|hold| {
            let since = hold.since.map_or("unknown".into(), timestamp);
            let facts = self::facts(&[("Kept out since", &since), ("Because", &hold.why)]);
            format!("\nWe keep work off it with a taint, and are billed for it.\n\n{facts}")
        });
        let evidence = past.suspect.as_ref().map(|suspect| &suspect.evidence);
        let evidence = evidence.or(host.suspicion.as_ref().map(|suspicion| &suspicion.evidence));
        let afterwards = past.afterwards.as_ref().map(|afterwards| &afterwards.text);
        let is_blamed = evidence.is_some() || hold.is_some();
        let evidence = evidence.into_iter().chain(afterwards.filter(|_| is_blamed));
        let evidence = String::from_iter(evidence.map(|text| format!("\n{}\n", escape(text))))
            + &attempts_table(if is_blamed { &past.attempts } else { &[] }, Some(&node.name));
        let wish = if hold.is_some() || host.suspicion.is_some() { "replace" } else { "look at" };
        self.header(&format!("Please {wish} the Node {}", node.name))
            + &hold.unwrap_or_default()
            + &evidence
            + &format!("\n## {}\n\n{facts}", escape(&node.name))
            + &conditions_table(&node.conditions)
            + &events_table(events)
    }

    pub fn for_image(&self, wanted: &str) -> String {
        let nodes = self.scene.nodes().map(|node| {
            let labels = [label::NCORE, label::NCORE_TYPE, label::DRIVER]
                .map(|key| node.filled_label(key).unwrap_or("unknown"));
            [&*node.name].into_iter().chain(labels).map(String::from).collect()
        });
        self.header(&format!("Please change the ncore image to {wanted}"))
            + &table("Present images", &["Node", "ncore image", "Image type", "Driver"], nodes)
    }

    fn header(&self, subject: &str) -> String {
        let pool = self.scene.pool;
        let status = &self.scene.pool.status;
        let target = pool.spec.target();
        let nodes = match status.reporting {
            Reporting::Reported => format!(
                "target {target}, current {}, booting {}, queued {}",
                status.current, status.booting, status.queued
            ),
            _ => format!("target {target}, current unknown"),
        };
        let facts = facts(&[
            ("Cluster", self.cluster),
            ("Zone", self.zone.unwrap_or("unknown")),
            ("Node Pool", &pool.name),
            ("Instance type", &pool.spec.instance_type),
            ("Nodes", &nodes),
            ("Collected", &timestamp(self.scene.now)),
        ]);
        format!("# {}: {}\n\n{facts}", escape(&pool.name), escape(subject))
    }
}

/// About the Nodes that a run lost, and those that it may lose.
pub fn ticket_for_run(cluster: &str, zone: Option<&str>, story: &RunStory, now: Seconds) -> String {
    let run = &story.run;
    let facts = facts(&[
        ("Cluster", cluster),
        ("Zone", zone.unwrap_or("unknown")),
        ("Node Pools", &run.pools.join(", ")),
        ("Size", &format!("{}, {}", count(run.nodes, "Node"), count(run.gpus, "GPU"))),
        ("Collected", &timestamp(now)),
    ]);
    let losses = story.losses.iter().take(LISTED).map(|loss| {
        let rack = loss.rack.clone().unwrap_or_default();
        let sequel = loss.sequel().into();
        let when = if loss.unseen { "Unknown, before " } else { "" };
        vec![
            format!("{when}{}", timestamp(loss.at)),
            loss.node.clone(),
            rack,
            loss.reasons.join(", "),
            sequel,
        ]
    });
    let risks = story.at_risk.iter().take(LISTED);
    let risks = risks.map(|risk| vec![risk.node.clone(), risk.why.clone()]);
    let lost = BTreeSet::from_iter(story.losses.iter().map(|loss| &loss.node)).len();
    let suspect = story.suspects.first();
    let evidence = story.suspects.iter().map(|suspect| &suspect.evidence);
    let evidence = evidence.chain(story.suspect_groups.iter().map(|group| &group.evidence));
    let evidence = String::from_iter(evidence.map(|text| format!("\n{}\n", escape(text))));
    let subject = match (lost, story.losses.len(), story.at_risk.len()) {
        _ if !evidence.is_empty() => format!(": {}", escape(&story.verdict.title)),
        (0, _, 0) => ": a question".into(),
        (0, _, at_risk) => format!(" has {} at risk", count(at_risk, "Node")),
        (lost, failures, _) if failures > lost => {
            format!(" lost {}, in {failures} failures", count(lost, "Node"))
        }
        (lost, ..) => format!(" lost {}", count(lost, "Node")),
    };
    format!("# {}{subject}\n\n{facts}", escape(&run.name))
        + &evidence
        + &attempts_table(&story.attempts, suspect.map(|suspect| suspect.node.as_str()))
        + &table("Lost Nodes", &["Time", "Node", "Rack", "Reasons", "Now"], losses)
        + &table("Nodes at risk", &["Node", "Why"], risks)
}

fn facts(facts: &[(&str, &str)]) -> String {
    facts.iter().map(|(name, value)| format!("- {name}: {}\n", escape(value))).collect()
}

/// A termination message can hold anything, so it stays out.
fn attempts_table(attempts: &[AttemptRow], node: Option<&str>) -> String {
    let row = |attempt: &AttemptRow| {
        let first = attempt.failed_first.as_ref();
        let mut cells = vec![
            timestamp(attempt.began),
            attempt.ended.map(timestamp).unwrap_or_default(),
            attempt.run.clone(),
            attempt.node_count.to_string(),
            attempt.word().into(),
            first.filter(|first| !first.tied).map(|first| first.node.clone()).unwrap_or_default(),
            first.map(|first| first.exit()).unwrap_or_default(),
        ];
        cells.extend(node.map(|node| if attempt.has(node) { "yes" } else { "no" }.into()));
        cells
    };
    let with = node.map(|node| format!("With {}", escape(node)));
    let columns = ["Began", "Ended", "Run", "Nodes", "Outcome", "Failed first on", "Exit"];
    let columns = Vec::from_iter(columns.into_iter().chain(with.as_deref()));
    table("Attempts", &columns, attempts[attempts.len().saturating_sub(LISTED)..].iter().map(row))
}

fn conditions_table(conditions: &[Condition]) -> String {
    let row = |condition: &Condition| {
        let Condition { kind, status, reason, message, since } = condition;
        let mut cells = Vec::from([kind, status, reason, message].map(ToString::to_string));
        cells.push(since.map(timestamp).unwrap_or_default());
        cells
    };
    let columns = ["Type", "Status", "Reason", "Message", "Since"];
    table("Conditions", &columns, conditions.iter().map(row))
}

fn events_table(events: &[KubeEvent]) -> String {
    let row =
        |event: &KubeEvent| vec![timestamp(event.at), event.reason.clone(), event.message.clone()];
    table("Recent events", &["Time", "Reason", "Message"], events.iter().take(LISTED).map(row))
}

fn departures<'a>(title: &str, rows: impl Iterator<Item = &'a TimelineRow>) -> String {
    let cells =
        |row: &TimelineRow| vec![timestamp(row.at), row.text.clone(), row.workloads.join(", ")];
    table(title, &["Time", "What", "It ran"], rows.take(LISTED).map(cells))
}

fn table(title: &str, columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rows: String = rows.map(line).collect();
    if rows.is_empty() {
        return rows;
    }
    format!(
        "\n## {title}\n\n| {} |\n{}|\n{rows}",
        columns.join(" | "),
        "|---".repeat(columns.len())
    )
}

fn escape(text: &str) -> String {
    text.chars().fold(String::new(), |mut escaped, c| {
        if "\\`*[]<>|&".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
        escaped
    })
}
