//! Which change in the history a merged proposal became, and who is to be named for it.

use super::has_arrived;
use crate::{
    manifest::{clean, value_of},
    record::{Change, ProposalLink},
    time::Seconds,
};
use serde_json::Value;

/// By how much the forge's clock may be ahead of ours.
const CLOCK_SKEW: Seconds = 30;

pub struct Merged {
    pub link: ProposalLink,
    pub at: Seconds,
    pub wish: Value,
    pub user: String,
    pub reason: Option<String>,
}

impl Merged {
    /// The place of the first change since the merge that made the pool as it asks. `changes` are
    /// the pool's, oldest first.
    pub fn arrival_in(&self, changes: &[&Change]) -> Option<usize> {
        let is_as_asked = |side: &Option<String>| match side {
            Some(text) => value_of(text).is_some_and(|pool| has_arrived(&self.wish, &clean(&pool))),
            None => self.wish.is_null(),
        };
        for (place, change) in changes.iter().enumerate() {
            if change.at < self.at - CLOCK_SKEW || !change.has_manifest() || change.unknown {
                continue;
            }
            // The cluster had it already, and whatever restores it later is another's doing.
            if is_as_asked(&change.before) {
                return None;
            }
            if is_as_asked(&change.after) {
                return (change.outside && change.folded.is_none()).then_some(place);
            }
        }
        None
    }

    /// Names it in the change, beside any that came with the same sync. `false` if it is there.
    pub fn credit(&self, change: &mut Change) -> bool {
        if change.proposals.iter().any(|known| known.number == self.link.number) {
            return false;
        }
        if change.proposals.is_empty() {
            change.user = self.user.clone();
        } else if change.user.split(", ").all(|named| named != self.user) {
            change.user += &format!(", {}", self.user);
        }
        let reasons: Vec<String> =
            change.reason.take().into_iter().chain(self.reason.clone()).collect();
        change.reason = (!reasons.is_empty()).then(|| reasons.join("; "));
        // It was asked for, and is not a sync that fought a direct write.
        change.undoes = false;
        change.proposals.push(self.link.clone());
        true
    }
}
