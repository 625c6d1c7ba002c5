//! A pool's target by time, as its annotation gives it.

use super::Spec;
use crate::time::Seconds;
use serde_json::Value;

pub const SCHEDULE_KEY: &str = "pooldeck.dev/schedule";
/// Whom the history and the audit line name for a schedule's steps.
pub const SCHEDULE_USER: &str = "pooldeck:schedule";
pub(super) const CRON_ADVICE: &str = "cron takes five fields of numbers, * , - and /, the first of them one \
    minute, such as \"0 22 * * 1-5\"";

const LONGEST: usize = 4096;
const MOST_STEPS: usize = 28;
const MOST_NODES: i64 = 100_000;
const EXAMPLE: &str = "{timeZone: UTC, steps: [{cron: \"0 8 * * 1-5\", targetNodes: 8}]}";

#[apply(wire!)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub time_zone: String,
    pub steps: Vec<ScheduleStep>,
}

#[apply(wire!)]
#[serde(deny_unknown_fields)]
pub struct ScheduleStep {
    pub cron: String,
    pub target_nodes: i64,
}

/// One time that a step comes round. Its names are stored too.
#[apply(wire!)]
#[derive(Copy)]
pub struct Due {
    pub at: Seconds,
    pub target_nodes: i64,
}

impl Due {
    /// The one that counts then, of steps that are in order.
    pub fn at(steps: &[Self], time: Seconds) -> Option<Self> {
        steps[..steps.partition_point(|due| due.at <= time)].last().copied()
    }
}

/// Its names are stored too.
#[apply(wire!)]
#[derive(Copy, Default)]
pub enum ScheduleState {
    /// The settings do not turn schedules on.
    Off,
    #[default]
    Following,
    /// It has more Nodes to give up, or cannot take its step yet.
    Waiting,
    /// Someone's own target stands until the next step.
    Overridden,
    /// Something keeps undoing its step.
    Stopped,
    Refused,
}

#[apply(wire!)]
pub struct ScheduleStatus {
    pub state: ScheduleState,
    pub text: String,
    /// Absent unless it comes within a week.
    pub next: Option<Due>,
}

impl ScheduleState {
    /// Whether its next step will be taken.
    pub fn goes_on(self) -> bool {
        matches!(self, Self::Following | Self::Waiting | Self::Overridden)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Off => "Not running",
            Self::Following => "On schedule",
            Self::Waiting => "Waiting",
            Self::Overridden => "Overridden",
            Self::Stopped => "Stopped",
            Self::Refused => "Cannot run",
        }
    }
}

pub(super) fn is_cron(cron: &str) -> bool {
    let fields = Vec::from_iter(cron.split_whitespace());
    fields.len() == 5
        && fields[0].parse::<u8>().is_ok_and(|minute| minute < 60)
        && cron.chars().all(|each| each.is_ascii_alphanumeric() || " *,-/#".contains(each))
}

impl Schedule {
    pub fn text_in(manifest: &Value) -> Option<&str> {
        manifest["metadata"]["annotations"][SCHEDULE_KEY].as_str()
    }

    /// `None` too if it cannot be read.
    pub fn of(manifest: &Value) -> Option<Self> {
        Self::parse(Self::text_in(manifest)?).ok().filter(|it| it.fault_of_shape().is_none())
    }

    /// It may still have a `fault`.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("A schedule may have {LONGEST} characters. Shorten it."));
        }
        serde_yaml::from_str(text).map_err(|error| {
            let error = error.to_string().replace("i64", "a whole number");
            format!("The schedule cannot be read: {error}. Write it as {EXAMPLE}.")
        })
    }

    /// On one line, which every way of writing YAML keeps as it is.
    pub fn write(&self) -> String {
        let step = |step: &ScheduleStep| {
            format!("{{cron: {}, targetNodes: {}}}", Value::from(&*step.cron), step.target_nodes)
        };
        let steps = Vec::from_iter(self.steps.iter().map(step)).join(", ");
        let is_plain = self.time_zone.contains('/') && self.fault_of_shape().is_none();
        let quoted = Value::from(&*self.time_zone).to_string();
        let zone = if is_plain || self.time_zone == "UTC" { &self.time_zone } else { &quoted };
        format!("{{timeZone: {zone}, steps: [{steps}]}}")
    }

    fn fault_of_shape(&self) -> Option<String> {
        let is_zones = |each: char| each.is_ascii_alphanumeric() || "/_+-".contains(each);
        if self.time_zone.is_empty() || !self.time_zone.chars().all(is_zones) {
            return Some("timeZone takes a name such as Europe/Berlin or UTC.".into());
        }
        if !(1..=MOST_STEPS).contains(&self.steps.len()) {
            return Some(format!("A schedule has 1 to {MOST_STEPS} steps."));
        }
        self.steps.iter().zip(1..).find_map(|(step, number)| {
            if !is_cron(&step.cron) {
                return Some(format!("In step {number}, {CRON_ADVICE}."));
            }
            (!(0..=MOST_NODES).contains(&step.target_nodes))
                .then(|| format!("In step {number}, targetNodes goes from 0 to {MOST_NODES}."))
        })
    }

    /// It quotes nothing. The page knows no time zones, and leaves those to the server's review.
    pub fn fault(&self) -> Option<String> {
        let fault = self.fault_of_shape();
        #[cfg(not(target_arch = "wasm32"))]
        let fault = fault.or_else(|| {
            let of_zone = super::cron::Cron::new("0 0 * * *", &self.time_zone).err();
            of_zone.map(|why| format!("{why}.")).or_else(|| {
                self.steps.iter().zip(1..).find_map(|(step, number)| {
                    let why = super::cron::Cron::new(&step.cron, &self.time_zone).err()?;
                    Some(format!("In step {number}, {why}."))
                })
            })
        });
        fault
    }

    /// The smallest target that it sets, and the largest.
    pub fn range(&self) -> [i64; 2] {
        let targets = || self.steps.iter().map(|step| step.target_nodes);
        [targets().min().unwrap_or(0), targets().max().unwrap_or(0)]
    }

    /// Why a pool with this spec cannot have one.
    pub fn obstacle(spec: &Spec, comes_in_racks: bool) -> Option<&'static str> {
        if spec.autoscaling {
            Some("An autoscaled pool cannot have a schedule, since the autoscaler owns its target.")
        } else if comes_in_racks || spec.target_racks.is_some() {
            Some(
                "A pool of racks cannot have a schedule, since a rack that goes may not come back.",
            )
        } else {
            None
        }
    }
}

pub fn protected_from_schedules(pool: &str) -> String {
    format!("{pool} is protected in Pooldeck's settings, so it cannot have a schedule.")
}
