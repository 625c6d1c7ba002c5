//! How far what a page shows can be trusted, and the frames that keep it current.

use crate::time::Seconds;

/// How far one kind of object can be trusted.
#[apply(wire!)]
#[derive(Default)]
#[serde(tag = "state")]
pub enum Source {
    #[default]
    Loading,
    Live,
    /// What is shown is the last that was seen.
    Stale {
        since: Seconds,
        trouble: Trouble,
    },
    /// There is nothing to show.
    Missing {
        trouble: Trouble,
    },
}

#[apply(wire!)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub title: String,
    /// The cause and the way out.
    pub detail: String,
}

#[apply(wire!)]
#[derive(Copy)]
pub enum TroubleKind {
    Credentials,
    /// The credential plugin is still running, perhaps because someone has to sign in.
    Waiting,
    Unreachable,
    Rejected,
    NoCrd,
    Forbidden,
    Overloaded,
}

impl Trouble {
    pub fn waiting_for(program: &str) -> Self {
        let title = "Waiting for the credential plugin".into();
        let detail = format!(
            "The program {program} is still running. If it has opened a sign-in page, or asks for \
             something in Pooldeck's terminal, answer it there."
        );
        Self { kind: TroubleKind::Waiting, title, detail }
    }

    pub fn is_waiting(&self) -> bool {
        self.kind == TroubleKind::Waiting
    }
}

impl Source {
    /// The first answer is still to come, and nothing has failed.
    pub fn is_pending(&self) -> bool {
        match self {
            Self::Loading => true,
            Self::Missing { trouble } => trouble.is_waiting(),
            Self::Live | Self::Stale { .. } => false,
        }
    }

    /// What it becomes when it meets this trouble.
    pub fn failing(&self, trouble: Trouble, now: Seconds) -> Self {
        match self {
            Self::Live => Self::Stale { since: now, trouble },
            Self::Stale { since, .. } => Self::Stale { since: *since, trouble },
            Self::Loading | Self::Missing { .. } => Self::Missing { trouble },
        }
    }

    pub fn is_live(&self) -> bool {
        *self == Self::Live
    }

    pub fn has_data(&self) -> bool {
        matches!(self, Self::Live | Self::Stale { .. })
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Stale { trouble, .. } | Self::Missing { trouble } => Some(trouble),
            _ => None,
        }
    }
}

#[apply(wire!)]
#[derive(Default)]
pub struct Sources {
    pub pools: Source,
    pub nodes: Source,
    pub pods: Source,
    pub events: Source,
    /// Fuzzball's.
    pub daemon_sets: Source,
    /// Kueue's Workloads. Where it is not installed there are none, and that is live.
    #[serde(default)]
    pub queues: Source,
}
