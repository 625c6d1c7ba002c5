//! An attempt as the API shows it.

use super::{Attempt, EndCause};
use crate::{model::HIDDEN_WORKLOAD, record::Reader, time::Seconds};

#[apply(wire!)]
#[derive(Copy)]
pub enum AttemptOutcome {
    Running,
    Succeeded,
    Failed,
    Stopped,
    Unknown,
}

#[apply(wire!)]
pub struct AttemptRow {
    pub run: String,
    /// Empty for someone who may not list Nodes.
    pub nodes: Vec<String>,
    pub node_count: usize,
    pub gpus: i64,
    pub outcome: AttemptOutcome,
    /// Absent while it runs.
    pub cause: Option<EndCause>,
    /// When its first Pod got a Node.
    pub began: Seconds,
    /// When its Pods had started.
    pub up: Option<Seconds>,
    /// For an ending that was not seen, when the attempt was last known to run.
    pub ended: Option<Seconds>,
    /// After an interruption, when the next attempt was up.
    pub resumed: Option<Seconds>,
    pub failed_first: Option<FailedPod>,
}

#[apply(wire!)]
pub struct FailedPod {
    /// Empty for someone who may not list it, as are `reason` and `message`.
    pub pod: String,
    /// Empty for someone who may not list Nodes.
    pub node: String,
    pub exit_code: Option<i64>,
    pub reason: String,
    /// The last 200 characters of its termination message.
    pub message: String,
    /// A Pod on another Node failed in the same second.
    pub tied: bool,
}

impl AttemptRow {
    pub fn new(attempt: &Attempt, reader: &impl Reader) -> Self {
        let (sees_run, sees_nodes) = (reader.sees_run(&attempt.run), reader.sees_nodes());
        let only_if =
            |is_shown: bool, text: &str| if is_shown { text.into() } else { String::new() };
        let first =
            attempt.first.as_ref().filter(|_| attempt.cause.is_some_and(EndCause::interrupts));
        Self {
            run: if sees_run { &attempt.run } else { HIDDEN_WORKLOAD }.into(),
            nodes: attempt.nodes.iter().filter(|_| sees_nodes).cloned().collect(),
            node_count: attempt.nodes.len(),
            gpus: attempt.gpus,
            outcome: attempt.cause.map_or(AttemptOutcome::Running, EndCause::outcome),
            cause: attempt.cause,
            began: attempt.began,
            up: attempt.up,
            ended: attempt.ended,
            resumed: attempt.resumed,
            failed_first: first.map(|first| FailedPod {
                pod: only_if(sees_run, &first.pod),
                node: only_if(sees_nodes, &first.node),
                exit_code: first.code.filter(|_| sees_run),
                reason: only_if(sees_run, &first.reason),
                message: only_if(sees_run, &first.message),
                tied: first.is_tied,
            }),
        }
    }

    pub fn word(&self) -> &'static str {
        self.cause.map_or("Running", EndCause::word)
    }

    pub fn has(&self, node: &str) -> bool {
        self.nodes.binary_search_by(|own| own.as_str().cmp(node)).is_ok()
    }

    /// Whether this Node's Pod failed before all others.
    pub fn failed_first_on(&self, node: &str) -> bool {
        self.node_count > 1
            && self.failed_first.as_ref().is_some_and(|first| first.node == node && !first.tied)
    }
}

impl FailedPod {
    /// "exit code 1 (Error)".
    pub fn exit(&self) -> String {
        match (self.exit_code, self.reason.as_str()) {
            (Some(code), "" | "Error") => format!("exit code {code}"),
            (Some(code), reason) => format!("exit code {code} ({reason})"),
            (None, reason) => reason.into(),
        }
    }
}
