//! Whether the guard is at work in a cluster, as far as the cluster itself shows.

use super::{Exemptions, GuardMode};
use crate::{
    findings::doctor::{Check, Verdict},
    text::count,
};

#[apply(wire!)]
pub struct GuardStatus {
    /// That of the guard which answered, and otherwise the settings'.
    pub mode: GuardMode,
    /// Whether it answered a dry run that was sent through the API server. Absent if none could be.
    pub answers: Option<bool>,
    /// Why none could be sent.
    pub doubt: Option<String>,
    /// Whether the cluster's admission policy has the settings' pools and exemptions. Absent if it
    /// cannot be read.
    pub is_policy_current: Option<bool>,
    /// The pools that it covers.
    pub in_policy: Vec<String>,
}

/// The lists in the admission policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Sorted.
    pub pools: Vec<String>,
    pub exempt: Exemptions,
}

impl Policy {
    pub fn acts_like(&self, other: &Self) -> bool {
        self.pools == other.pools && (self.pools.is_empty() || self.exempt == other.exempt)
    }
}

const PUT_RIGHT: &str = "Upgrade the chart, or apply what \"pooldeck guard\" prints again.";

impl GuardStatus {
    /// Whether a protected pool is protected from kubectl too. `None` if that is unknown.
    pub fn binds(&self, pool: &str) -> Option<bool> {
        let by_policy = self.is_policy_current.map(|_| self.in_policy.iter().any(|it| it == pool));
        let refuses = self.mode >= GuardMode::Protect && pool != crate::cks::CONTROL_PLANE_POOL;
        match (refuses, self.answers, by_policy) {
            (true, Some(true), _) | (_, _, Some(true)) => Some(true),
            (true, None, _) | (true, _, None) => None,
            _ => Some(false),
        }
    }

    /// They name nothing of the user's.
    pub fn checks(&self) -> [Check; 2] {
        let answers = match self.answers {
            Some(true) => format!("It answered a dry run, in {} mode.", self.mode),
            Some(false) => "The API server took a dry run without an answer from the guard.".into(),
            None => format!("No dry run could be sent. {}", self.doubt.as_deref().unwrap_or("")),
        };
        let policy = match self.is_policy_current {
            Some(true) if self.mode == GuardMode::Warn => {
                "In warn mode it is to cover none.".into()
            }
            Some(true) => format!("It covers {}.", count(self.in_policy.len(), "pool")),
            Some(false) => format!(
                "It covers {}, and the settings have other pools or other exemptions.",
                count(self.in_policy.len(), "pool")
            ),
            None => "Pooldeck cannot read the admission policy and its binding.".into(),
        };
        let check = |id: &str, holds, assumption: &str, detail, consequence: String| Check {
            id: id.into(),
            assumption: assumption.into(),
            verdict: match holds {
                Some(true) => Verdict::Confirmed,
                Some(false) => Verdict::Contradicted,
                None => Verdict::NotSeen,
            },
            detail,
            consequence: (holds == Some(false)).then_some(consequence),
        };
        [
            check(
                "guard-answers",
                self.answers,
                "The API server asks the guard about each change of a pool",
                answers,
                String::from(
                    "Changes from outside Pooldeck pass unreviewed. Check that the webhook is \
                     installed, that the API server can reach the guard's port, and that it trusts \
                     the guard's certificate.",
                ),
            ),
            check(
                "guard-policy",
                self.is_policy_current,
                "The admission policy covers the pools that the settings protect",
                policy,
                format!(
                    "While Pooldeck is down, only the pools that the policy covers are safe. {PUT_RIGHT}"
                ),
            ),
        ]
    }
}
