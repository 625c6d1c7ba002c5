//! What a user asks a task to do. A pool is given by its name, or as `NAME/NAMESPACE`.

use crate::{review::maintenance::confirm_word, text::count};

#[apply(wire!)]
#[serde(tag = "kind")]
pub enum Goal {
    Drain(DrainGoal),
    Rollout(RolloutGoal),
    Move(MoveGoal),
}

#[apply(wire!)]
#[derive(Default)]
pub struct DrainGoal {
    pub nodes: Vec<String>,
    /// Evict the Pods, instead of waiting for them to end.
    #[serde(default)]
    pub evict: bool,
    #[serde(default)]
    pub then: Afterwards,
}

/// What becomes of a Node once it is empty.
#[apply(wire!)]
#[derive(Copy, Default)]
pub enum Afterwards {
    /// It stays cordoned.
    #[default]
    Leave,
    Reboot,
    /// Its pool's target is lowered.
    Shrink,
}

#[apply(wire!)]
#[serde(default)]
pub struct RolloutGoal {
    pub pool: String,
    /// Without it, a healthy and idle Node is chosen.
    pub canary: Option<String>,
    pub soak_minutes: u32,
    /// The most Nodes that the task has out of service at one time.
    pub at_once: u32,
    /// Healthy, idle Nodes that it leaves for work.
    pub spares: u32,
    /// Runs whose Nodes may be cordoned while they are busy, and rebooted when the run ends.
    pub cordon_runs: Vec<String>,
}

impl Default for RolloutGoal {
    fn default() -> Self {
        Self {
            pool: String::new(),
            canary: None,
            soak_minutes: 30,
            at_once: 4,
            spares: 0,
            cordon_runs: Vec::new(),
        }
    }
}

#[apply(wire!)]
#[derive(Default)]
pub struct MoveGoal {
    /// The pool that grows.
    pub pool: String,
    pub nodes: u32,
    /// Without any, the best donors are chosen.
    #[serde(default)]
    pub from: Vec<Share>,
    /// Healthy, idle Nodes that each donor keeps.
    #[serde(default)]
    pub spares: u32,
    /// A `schedulingPriority` for the pool that grows.
    pub priority: Option<i32>,
}

/// What one donor gives.
#[apply(wire!)]
pub struct Share {
    /// Without it, the task's own.
    pub cluster: Option<String>,
    pub pool: String,
    pub nodes: u32,
}

impl Goal {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Drain(_) => "drain",
            Self::Rollout(_) => "rollout",
            Self::Move(_) => "move",
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::Drain(DrainGoal { nodes, .. }) => match &nodes[..] {
                [only] => format!("Take {only} out"),
                several => format!("Take {} out", count(several.len(), "Node")),
            },
            Self::Rollout(goal) => format!("Update the Nodes of {}", name_in(&goal.pool)),
            Self::Move(goal) => {
                format!("Move {} to {}", count(goal.nodes, "Node"), name_in(&goal.pool))
            }
        }
    }

    /// What to type, if it can end work.
    pub fn confirm_word(&self) -> String {
        match self {
            Self::Drain(goal) => confirm_word(&goal.nodes),
            Self::Rollout(RolloutGoal { pool, .. }) | Self::Move(MoveGoal { pool, .. }) => {
                name_in(pool).into()
            }
        }
    }
}

fn name_in(key: &str) -> &str {
    key.split_once('/').map_or(key, |(name, _)| name)
}
