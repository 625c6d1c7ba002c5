//! Command lines: as argument lists to run, and quoted for a person to paste.

use crate::{cks, model::pool::Pool};

pub fn shell<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quote = |word: S| {
        shlex::try_quote(&word.as_ref().replace('\0', "")).unwrap_or_default().into_owned()
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// `kubectl VERB nodepools… NAME REST…` for this pool on this cluster.
pub fn kubectl(context: &str, verb: &str, pool: &Pool, rest: &[&str]) -> String {
    let namespace = pool.namespace.iter().flat_map(|namespace| ["--namespace", namespace]);
    let start = ["kubectl", "--context", context, verb, cks::RESOURCE, &pool.name];
    shell(start.into_iter().chain(namespace).chain(rest.iter().copied()))
}

/// What only `cwic` can do.
#[apply(wire!)]
#[serde(tag = "operation")]
pub enum Cwic {
    /// Stages the pending configuration, which must still be `profile`.
    Stage {
        profile: String,
    },
    Rollback {
        profile: String,
    },
    StartRollout,
    StopRollout,
    Reconfigure {
        nodes: Vec<String>,
    },
    /// Withdraws a reconfigure reboot that still waits. `cwic` asked for it, so it lacks Pooldeck's
    /// mark.
    CancelReconfigure {
        node: String,
    },
}

impl Cwic {
    pub fn arguments(&self, pool: &str) -> Vec<String> {
        let words = match self {
            Self::Stage { .. } => vec!["nodepool", "upgrade", pool],
            Self::Rollback { profile } => vec!["nodepool", "rollback", pool, profile],
            Self::StartRollout => vec!["nodepool", "rollout", "start", pool],
            Self::StopRollout => vec!["nodepool", "rollout", "stop", pool],
            Self::CancelReconfigure { node } => vec!["node", "reboot", "--unset", node],
            // Without --safe the reboot is immediate, and --yes means --force.
            Self::Reconfigure { nodes } => ["node", "reboot", "--safe", "--reconfigure"]
                .into_iter()
                .chain(nodes.iter().map(String::as_str))
                .collect(),
        };
        words.into_iter().map(String::from).collect()
    }

    pub fn command_line(&self, pool: &str) -> String {
        format!("cwic {}", shell(self.arguments(pool)))
    }

    /// What to type at the prompt.
    pub fn input(&self) -> Option<&'static str> {
        (!self.is_about_nodes()).then_some(crate::cks::unconfirmed::CWIC_CONFIRMATION)
    }

    pub fn is_about_nodes(&self) -> bool {
        matches!(self, Self::Reconfigure { .. } | Self::CancelReconfigure { .. })
    }
}
