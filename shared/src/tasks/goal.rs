//! What a user asks a task to do. A pool is given by its name, or as `NAME/NAMESPACE`.

use crate::{
    model::without_kind,
    review::maintenance::confirm_word,
    text::count,
    time::{Seconds, parse_timestamp},
    withheld::WITHHELD,
};

#[apply(wire!)]
#[serde(tag = "kind")]
pub enum Goal {
    Drain(DrainGoal),
    Rollout(RolloutGoal),
    Move(MoveGoal),
    MakeRoom(RoomGoal),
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
    /// For a hold: when the task lifts it, in RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold_until: Option<String>,
}

impl DrainGoal {
    pub fn end_of_hold(&self) -> Option<Seconds> {
        parse_timestamp(self.hold_until.as_deref()?)
    }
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
    /// It keeps a taint, which outlasts a reboot.
    Hold,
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

#[apply(wire!)]
#[derive(Default)]
pub struct RoomGoal {
    /// One that waits, such as `Job/train in default`.
    pub run: String,
    /// Evict the Pods in its way, instead of waiting for them to end.
    #[serde(default)]
    pub evict: bool,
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
            Self::MakeRoom(_) => "makeRoom",
        }
    }

    /// The pool that it names.
    pub(super) fn pool(&self) -> Option<&str> {
        match self {
            Self::Rollout(RolloutGoal { pool, .. }) | Self::Move(MoveGoal { pool, .. }) => {
                Some(pool)
            }
            Self::Drain(_) | Self::MakeRoom(_) => None,
        }
    }

    /// Whether it keeps work off its Nodes by a hold, and not by a cordon.
    pub fn holds(&self) -> bool {
        matches!(self, Self::MakeRoom(_) | Self::Drain(DrainGoal { then: Afterwards::Hold, .. }))
    }

    pub fn title(&self) -> String {
        match self {
            Self::Drain(DrainGoal { nodes, .. }) => {
                let verb = if self.holds() { "Keep" } else { "Take" };
                match &nodes[..] {
                    [only] => format!("{verb} {only} out"),
                    several => format!("{verb} {} out", count(several.len(), "Node")),
                }
            }
            Self::MakeRoom(RoomGoal { run, .. }) if run == WITHHELD => "Make room for a run".into(),
            Self::MakeRoom(goal) => format!("Make room for {}", without_kind(&goal.run)),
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
            Self::MakeRoom(RoomGoal { run, .. }) => {
                let name = run.split_once('/').map_or(&**run, |(_, name)| name);
                name.rsplit_once(" in ").map_or(name, |(name, _)| name).into()
            }
            Self::Rollout(RolloutGoal { pool, .. }) | Self::Move(MoveGoal { pool, .. }) => {
                name_in(pool).into()
            }
        }
    }
}

pub(super) fn name_in(key: &str) -> &str {
    key.split_once('/').map_or(key, |(name, _)| name)
}
