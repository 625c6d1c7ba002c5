//! The answer to "is it my code or a Node?".

use super::{Attempt, EndCause, Lead, Strength};
use crate::{
    model::{Part, PartKind},
    text::{count, count_verb, group_by},
    time::Seconds,
};
use std::collections::BTreeSet;

/// Below this, no lead stands in the way of saying that no Node explains the failures.
const NEGLIGIBLE: f64 = 0.15;

#[apply(wire!)]
#[derive(Copy)]
pub enum VerdictKind {
    NoAttempts,
    NoFailures,
    /// A Node, a rack or a leaf group.
    LikelyHardware,
    PossiblyHardware,
    /// It fails wherever it runs.
    NoNode,
    SameNodes,
    CannotTell,
    OutOfMemory,
    LostNode,
}

#[apply(wire!)]
pub struct RunVerdict {
    pub kind: VerdictKind,
    pub title: String,
    pub detail: String,
}

fn verdict(kind: VerdictKind, title: impl Into<String>, detail: impl Into<String>) -> RunVerdict {
    RunVerdict { kind, title: title.into(), detail: detail.into() }
}

impl Lead {
    /// Whether it has a bearing on a run with these attempts.
    pub fn concerns(&self, attempts: &[&Attempt]) -> bool {
        let crashes = attempts.iter().filter(|it| it.has_crashed() && it.has(&self.part)).count();
        crashes >= if self.is_suspect() { 1 } else { 2 }
    }
}

impl RunVerdict {
    /// `leads` are those that concern the attempts, likeliest first.
    pub fn of(attempts: &[&Attempt], leads: &[&Lead], sees_nodes: bool, now: Seconds) -> Self {
        let crashes = Vec::from_iter(attempts.iter().copied().filter(|it| it.has_crashed()));
        let Some(first) = crashes.first() else { return Self::without_crashes(attempts) };
        let failed = format!("{} failed", count(crashes.len(), "attempt"));
        let best = leads.first();
        if !sees_nodes {
            let detail = "To see whether a Node is to blame, you need permission to list Nodes.";
            return verdict(VerdictKind::CannotTell, failed, detail);
        }
        if let Some(lead) = best.filter(|lead| lead.is_suspect()) {
            return Self::of_suspect(lead, lead.evidence_for(attempts, now), &crashes, leads);
        }
        if crashes.len() == 1 {
            let detail = "No Node of that attempt is a suspect. If it fails again on other Nodes, \
                the attempts begin to tell.";
            return verdict(
                VerdictKind::CannotTell,
                "One failure cannot tell code from a Node",
                detail,
            );
        }
        let is_everywhere = |node: &&String| crashes.iter().all(|it| it.nodes.contains(*node));
        let has_served = |node: &String| {
            attempts
                .iter()
                .any(|it| it.cause == Some(EndCause::Succeeded) && it.nodes.contains(node))
        };
        let common = first.nodes.iter().filter(is_everywhere).filter(|it| !has_served(it)).count();
        let ended = attempts.iter().filter(|attempt| attempt.ended.is_some());
        if ended.clone().all(|attempt| attempt.nodes == first.nodes) {
            let title = "These attempts all used the same Nodes, so they cannot tell";
            return verdict(VerdictKind::SameNodes, title, advice_on_same_nodes(&crashes));
        }
        if let Some(lead) = best.filter(|lead| lead.strength == Strength::OneOfSeveral) {
            let is_close = |other: &&&Lead| 4.0 * other.chance >= lead.chance;
            let close = leads.iter().filter(is_close).filter(|it| it.part.kind == PartKind::Node);
            let others = match close.count().saturating_sub(1) {
                0 => "Other Nodes look nearly as bad".into(),
                some => {
                    format!("{} much the same", count_verb(some, "other Node", "looks", "look"))
                }
            };
            let detail = format!("{} {others}. Run it on half of them.", lead.evidence());
            let title = "It may be a Node, but the attempts cannot tell which";
            return verdict(VerdictKind::CannotTell, title, detail);
        }
        if crashes.len() >= 3 && common == 0 && best.is_none_or(|lead| lead.chance < NEGLIGIBLE) {
            let nodes = BTreeSet::from_iter(crashes.iter().flat_map(|attempt| &attempt.nodes));
            let detail = format!(
                "{failed}, on {} in all, and no Node sets them apart. Look at the program, its \
                 data and its storage.",
                count(nodes.len(), "Node")
            );
            let title = "No Node explains this: it fails wherever it runs";
            return verdict(VerdictKind::NoNode, title, detail);
        }
        let detail = match best {
            Some(lead) => format!(
                "{} That is too little to accuse it. Run it again without that Node.",
                lead.evidence_for(attempts, now)
            ),
            None => format!("{failed}, and no Node stands out."),
        };
        verdict(VerdictKind::CannotTell, "The attempts cannot tell yet", detail)
    }

    fn of_suspect(lead: &Lead, mut detail: String, crashes: &[&Attempt], leads: &[&Lead]) -> Self {
        let suspects = leads.iter().filter(|other| other.strength == lead.strength);
        let parts: Vec<&Part> = suspects.map(|other| &other.part).collect();
        let others = crashes.iter().filter(|it| !parts.iter().any(|part| it.has(part))).count();
        if others > 0 {
            detail += &format!(" {} of this run had another cause.", count(others, "failure"));
        }
        let who = crate::record::listed(&Vec::from_iter(parts.iter().map(ToString::to_string)));
        let is = if parts.len() == 1 { "is" } else { "are" };
        match lead.strength {
            Strength::Likely => {
                verdict(VerdictKind::LikelyHardware, format!("{who} {is} likely to blame"), detail)
            }
            _ => {
                let detail = detail + " That is not yet enough to be sure.";
                verdict(VerdictKind::PossiblyHardware, format!("{who} may be to blame"), detail)
            }
        }
    }

    fn without_crashes(attempts: &[&Attempt]) -> Self {
        let with = |cause| attempts.iter().filter(|attempt| attempt.cause == Some(cause)).count();
        let causes = attempts.iter().rev().filter_map(|attempt| attempt.cause);
        let is_failure = |it: &EndCause| matches!(it, EndCause::OutOfMemory | EndCause::LostNode);
        match (causes.clone().find(is_failure), with(EndCause::Unseen)) {
            _ if attempts.is_empty() => {
                let detail = "Pooldeck records the attempts of work that ends, while it can watch \
                    Pods. A service has none.";
                verdict(VerdictKind::NoAttempts, "No attempt is recorded", detail)
            }
            (Some(cause @ EndCause::OutOfMemory), _) => {
                let detail = format!(
                    "In {}, a container was killed for using more memory than it may have. No \
                     Node is to blame for that.",
                    count(with(cause), "attempt")
                );
                verdict(VerdictKind::OutOfMemory, "It ran out of memory", detail)
            }
            (Some(cause), _) => {
                let ended = count(with(cause), "attempt");
                let detail = format!("{ended} ended when a Node went out of service.");
                verdict(VerdictKind::LostNode, "It failed because it lost a Node", detail)
            }
            (None, 0) => {
                let words = group_by(attempts, |it| it.cause.map_or("Running", EndCause::word));
                let words = words
                    .iter()
                    .map(|(word, all)| format!("{} {}", all.len(), word.to_lowercase()));
                let detail = format!("Its attempts: {}.", Vec::from_iter(words).join(", "));
                verdict(VerdictKind::NoFailures, "No attempt has failed", detail)
            }
            (None, unseen) => {
                let detail = format!(
                    "{} while nobody was recording.",
                    count_verb(unseen, "attempt", "ended", "ended")
                );
                verdict(VerdictKind::CannotTell, "No attempt was seen to fail", detail)
            }
        }
    }
}

fn advice_on_same_nodes(crashes: &[&Attempt]) -> String {
    let firsts = group_by(crashes.iter().filter_map(|attempt| attempt.first_node()), |node| *node);
    let usual = firsts.into_iter().map(|(node, times)| (times.len(), node)).max();
    match usual.filter(|(times, _)| *times >= 2 && 2 * times > crashes.len()) {
        Some((times, node)) => format!(
            "The Pod on {node} failed first in {times} of the {} that failed, but its rank may be \
             why. Run it without that Node.",
            crashes.len()
        ),
        None => {
            let nodes = crate::record::listed(&Vec::from_iter(crashes[0].nodes.iter().cloned()));
            format!("{} failed on {nodes}. Run it somewhere else.", count(crashes.len(), "attempt"))
        }
    }
}
