//! What the earlier tries of one request have done.

use super::{
    Outcome,
    entry::{Entry, Intent, NodeState},
};

/// What the journal has of the earlier tries of one request.
#[derive(Default)]
pub struct EarlierTries(pub Vec<Entry>);

pub static NO_EARLIER_TRIES: EarlierTries = EarlierTries(Vec::new());

impl EarlierTries {
    pub fn done(&self) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.outcome == Some(Outcome::Done))
    }

    fn has_state(&self, node: &str, states: &[NodeState]) -> bool {
        self.0.iter().any(|entry| {
            let Intent::Nodes(intent) = &entry.intent else { return false };
            let mut targets = intent.targets.iter();
            targets.any(|target| target.name == node && states.contains(&target.state))
        })
    }

    pub fn reached(&self, node: &str) -> bool {
        self.has_state(node, &[NodeState::Done])
    }

    /// A reboot can come and go without a trace, so such a Node is not tried again.
    pub fn may_have_reached(&self, node: &str) -> bool {
        self.has_state(node, &[NodeState::Sent, NodeState::Untellable])
    }
}
