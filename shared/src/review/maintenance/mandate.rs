//! What a task may do to a Node. Its cordon carries its id, and it acts only where it finds that.
//!
//! A reboot clears the cordon, so a request that is sent again cannot reboot a Node twice.

use super::{LONGEST_MESSAGE, NodeAction, action::CORDON, is_ours};
use crate::model::{Node, TASK_LABEL};

/// The task in whose name a change is made.
#[derive(Clone, Debug, PartialEq)]
pub struct Mandate {
    pub task: String,
    /// Tasks that have ended, whose cordons it may take over.
    pub succeeds: Vec<String>,
}

/// The task whose cordon the Node has, whichever Pooldeck runs it.
pub fn task_of(node: &Node) -> Option<&str> {
    task_in(&node.holding(CORDON).filter(|cordon| is_ours(cordon))?.reason)
}

pub(super) fn task_in(reason: &str) -> Option<&str> {
    let (id, _) = reason.strip_prefix("Task ")?.split_once(": ")?;
    let is_id = id.len() == Mandate::ID_LENGTH && id.bytes().all(|each| each.is_ascii_hexdigit());
    is_id.then_some(id)
}

impl Mandate {
    pub const ID_LENGTH: usize = 10;

    pub fn new(task: String, succeeds: Vec<String>) -> Self {
        Self { task, succeeds }
    }

    /// The reason that is left on a Node, and in the history.
    pub fn reason(&self, why: &str) -> String {
        format!("Task {}: {why}", self.task).chars().take(LONGEST_MESSAGE).collect()
    }

    pub fn holds(&self, node: &Node) -> bool {
        task_of(node) == Some(&self.task)
    }

    /// The Node has the cordon of a task that this one succeeds.
    pub fn inherits(&self, node: &Node) -> bool {
        task_of(node).is_some_and(|task| self.succeeds.iter().any(|it| it == task))
    }

    /// It has this task's cordon, or the label that is left of one after a reboot.
    pub fn has_marked(&self, node: &Node) -> bool {
        let is_own = |task: &str| task == self.task || self.succeeds.iter().any(|it| it == task);
        self.holds(node)
            || (node.label(TASK_LABEL).is_some_and(is_own) && node.holding(CORDON).is_none())
    }

    pub fn has_hold_on(&self, node: &Node) -> bool {
        node.hold.as_ref().is_some_and(|hold| hold.task == self.task)
    }

    /// `shown` is the Node as the task's actor may see it, and all that a refusal may quote.
    pub fn refusal(&self, action: NodeAction, node: &Node, shown: &Node) -> Option<String> {
        let is_anothers =
            |task: &&str| *task != self.task && !self.succeeds.contains(&(*task).into());
        if let Some(other) = task_of(node).filter(is_anothers) {
            return Some(format!(
                "The task {other} has cordoned it, and may be another Pooldeck's. If that task is \
                 over, uncordon the Node first."
            ));
        }
        if action == NodeAction::Cordon {
            let mut without_ours = shown.clone();
            without_ours.conditions.retain(|each| each.kind != CORDON || !is_ours(each));
            return action.refusal(&without_ours);
        }
        let is_mere_mark = action == NodeAction::Uncordon && node.holding(CORDON).is_none();
        if !self.holds(node) && !is_mere_mark {
            return Some("It no longer has this task's cordon.".into());
        }
        action.refusal(shown)
    }
}
