//! The users whose writes always pass. The admission policy has the same rule in CEL.

use serde::{Deserialize, Serialize};

pub(super) const SERVICE_ACCOUNT: &str = "system:serviceaccount:";

/// These delete on behalf of whoever has deleted a pool's namespace, or its owner.
const CASCADING: [&str; 2] = [
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:generic-garbage-collector",
];

/// Each is a user's name, or the start of one and a `*`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Exemptions(pub Vec<String>);

/// CoreWeave does not say what its controllers are called.
impl Default for Exemptions {
    fn default() -> Self {
        let patterns =
            ["system:*", "system:serviceaccount:kube-system:*", "system:serviceaccount:cw-*"];
        Self(patterns.map(String::from).into())
    }
}

impl Exemptions {
    /// `system:*` does not take in ServiceAccounts, since Argo CD is one. No `*` takes in those that
    /// cascade.
    pub fn cover(&self, user: &str) -> bool {
        self.0.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => {
                user.starts_with(start)
                    && !CASCADING.contains(&user)
                    && user.starts_with(SERVICE_ACCOUNT) == start.starts_with(SERVICE_ACCOUNT)
            }
            None => user == pattern,
        })
    }

    /// A pattern that would match nobody, or nearly everybody.
    pub fn faulty(&self) -> Option<&str> {
        let is_faulty = |pattern: &&str| {
            let start = pattern.strip_suffix('*').unwrap_or(pattern);
            start.trim().is_empty() || start.contains('*') || start == "system:masters"
        };
        self.0.iter().map(String::as_str).find(is_faulty)
    }
}
