//! What the colour of a cell of the Node map means.

use super::tone;
use crate::ui::Tone;
use leptos::prelude::*;
use pooldeck_shared::{
    api::{NodeRow, NodeStatus},
    text::group_by,
};
use std::cmp::Reverse;

/// Each name has a colour and a letter, so that the map can be read without seeing colours.
const LETTERS: [&str; 8] = ["A", "B", "C", "D", "E", "F", "G", "H"];

#[derive(Clone, PartialEq)]
pub enum Look {
    Status(Tone, &'static str),
    /// A run, team or version, with its place in the legend. The rare ones have none.
    Named(Option<usize>, String),
}

const ALL_ALLOCATED: Look = Look::Status(Tone::Good, "All GPUs allocated");
const SOME_ALLOCATED: Look = Look::Status(Tone::Waiting, "Some allocated");
const NONE_ALLOCATED: Look = Look::Status(Tone::Warning, "None allocated");
const NO_GPUS: Look = Look::Status(Tone::Unknown, "No GPUs, or unknown");

const UP_TO_DATE: Look = Look::Status(Tone::Good, "Up to date");
const OUTDATED: Look = Look::Status(Tone::Warning, "Needs a reconfigure");
const UNKNOWN: Look = Look::Status(Tone::Unknown, "Unknown");
const NO_WORK: Look = Look::Status(Tone::Resting, "No work");

const BUSY: Look = Look::Status(Tone::Good, "50% busy or more");
const SLOW: Look = Look::Status(Tone::Waiting, "5 to 49% busy");
const UNUSED: Look = Look::Status(Tone::Warning, "Under 5% busy");
const UNMEASURED: Look = Look::Status(Tone::Unknown, "Not measured");

impl Look {
    pub fn word(&self) -> &str {
        match self {
            Self::Status(_, word) => word,
            Self::Named(_, name) => name,
        }
    }

    pub fn class(&self) -> String {
        match self {
            Self::Status(tone, _) => format!("cell {}", tone.class()),
            Self::Named(Some(place), _) => format!("cell named series-{place}"),
            Self::Named(None, _) => "cell neutral".into(),
        }
    }

    pub fn mark(&self) -> AnyView {
        match self {
            Self::Status(tone, _) => tone.icon().into_any(),
            Self::Named(place, _) => place.map_or("+", |place| LETTERS[place]).into_any(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Colouring {
    State,
    Run,
    Team,
    Driver,
    Configuration,
    Allocation,
    MeasuredUse,
}

/// Each colouring, with its name in the URL and its caption.
const COLOURINGS: [(Colouring, &str, &str); 7] = [
    (Colouring::State, "", "State"),
    (Colouring::Run, "run", "Run"),
    (Colouring::Team, "team", "Team"),
    (Colouring::Driver, "driver", "Driver version"),
    (Colouring::Configuration, "configuration", "Configuration"),
    (Colouring::Allocation, "gpus", "GPUs allocated"),
    (Colouring::MeasuredUse, "measured", "Measured use"),
];

impl Colouring {
    pub fn from_url(value: &str) -> Self {
        COLOURINGS.iter().find(|(_, name, _)| *name == value).map_or(Self::State, |(it, ..)| *it)
    }

    pub fn options() -> Vec<(String, String)> {
        COLOURINGS
            .iter()
            .map(|(_, name, caption)| (name.to_string(), caption.to_string()))
            .collect()
    }

    fn name(self, row: &NodeRow) -> Option<&str> {
        match self {
            Self::Run => row.runs.iter().max_by_key(|run| run.gpus).map(|run| run.name.as_str()),
            Self::Team => row.team.as_deref(),
            Self::Driver => Some(row.driver.as_str()).filter(|driver| !driver.is_empty()),
            _ => None,
        }
    }

    /// The names that get a colour of their own: those on the most Nodes.
    pub fn commonest<'a>(self, rows: impl Iterator<Item = &'a NodeRow>) -> Vec<String> {
        let mut names = Vec::from_iter(group_by(rows.filter_map(|row| self.name(row)), |it| *it));
        names.sort_by_key(|(_, nodes)| Reverse(nodes.len()));
        names.into_iter().take(LETTERS.len()).map(|(name, _)| name.into()).collect()
    }

    pub fn look(self, row: &NodeRow, commonest: &[String]) -> Look {
        if let Some(name) = self.name(row) {
            return Look::Named(commonest.iter().position(|known| known == name), name.into());
        }
        match self {
            Self::State => Look::Status(tone(row.status), row.status.word()),
            Self::Run | Self::Team if row.workloads.is_some() => NO_WORK,
            Self::Run | Self::Team => UNKNOWN,
            Self::Driver => NO_GPUS,
            Self::Configuration => match row.reconfigure {
                Some(false) => UP_TO_DATE,
                Some(true) => OUTDATED,
                None => UNKNOWN,
            },
            Self::Allocation => match row.gpus_in_use.filter(|_| row.gpus > 0) {
                None => NO_GPUS,
                Some(used) if used >= row.gpus => ALL_ALLOCATED,
                Some(used) if used > 0 => SOME_ALLOCATED,
                Some(_) => NONE_ALLOCATED,
            },
            Self::MeasuredUse => match row.gpu_percent {
                None => UNMEASURED,
                Some(..5) => UNUSED,
                Some(5..50) => SLOW,
                Some(_) => BUSY,
            },
        }
    }

    pub fn legend(self, commonest: &[String]) -> Vec<Look> {
        let named = |(place, name): (usize, &String)| Look::Named(Some(place), name.clone());
        let mut legend: Vec<Look> = commonest.iter().enumerate().map(named).collect();
        if legend.len() == LETTERS.len() {
            legend.push(Look::Named(None, "Others".into()));
        }
        legend.extend(match self {
            Self::State => NodeStatus::ALL.map(|it| Look::Status(tone(it), it.word())).into(),
            Self::Run | Self::Team => vec![NO_WORK, UNKNOWN],
            Self::Driver => vec![NO_GPUS],
            Self::Configuration => vec![UP_TO_DATE, OUTDATED, UNKNOWN],
            Self::Allocation => vec![ALL_ALLOCATED, SOME_ALLOCATED, NONE_ALLOCATED, NO_GPUS],
            Self::MeasuredUse => vec![BUSY, SLOW, UNUSED, UNMEASURED],
        });
        legend
    }
}
