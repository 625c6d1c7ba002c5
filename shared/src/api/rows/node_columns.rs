//! The columns of the Node table, and of its CSV.

use super::{NodeRow, NodeStatus};
use crate::{cks::state, findings::cordon_in_brief, model::without_kind, text::csv};
use std::borrow::Cow;

pub struct Column {
    pub id: &'static str,
    pub title: &'static str,
    pub text: for<'a> fn(&'a NodeRow) -> Cow<'a, str>,
}

/// `title` and `text` are as `cwic` prints them, and as CSV has them. These are for people.
impl Column {
    pub fn heading(&self) -> &'static str {
        match self.id {
            "gpus" => "GPUs allocated",
            "work" => "Runs",
            "active" => "Active for CKS",
            "cordon" => "Cordon reason",
            _ => self.title,
        }
    }

    pub fn words<'a>(&self, row: &'a NodeRow) -> Cow<'a, str> {
        let text = (self.text)(row);
        match (self.id, &*text) {
            ("ready" | "active", "true") => "Yes".into(),
            ("active", "false") if row.status == NodeStatus::Busy => {
                "No. It has work, but CKS counts it as idle.".into()
            }
            ("ready" | "active", "false") => "No".into(),
            ("cordon", "true") => "None given".into(),
            ("reconfigure", "Required") => "Needed".into(),
            ("reconfigure", "NotRequired") | ("pending", state::NONE) => "".into(),
            _ => text,
        }
    }

    /// For a narrow cell: the meaning in place of a code, and no more than tells values apart.
    pub fn brief<'a>(&self, row: &'a NodeRow) -> Cow<'a, str> {
        match (self.id, &row.workloads, &row.cordon) {
            ("work", Some(runs), _) => {
                Vec::from_iter(runs.iter().map(|run| without_kind(run))).join(", ").into()
            }
            ("cordon", _, Some(reasons)) if !reasons.is_empty() => cordon_in_brief(reasons).into(),
            ("active", ..) => either(row.active, "Yes", "No"),
            // What follows the dash is the package's revision.
            ("driver", ..) => row.driver.split('-').next().unwrap_or_default().into(),
            _ => self.words(row),
        }
    }
}

fn either(flag: Option<bool>, yes: &'static str, no: &'static str) -> Cow<'static, str> {
    flag.map_or("unknown", |flag| if flag { yes } else { no }).into()
}

/// All that `cwic node get` prints, and more.
pub const COLUMNS: &[Column] = &[
    Column { id: "name", title: "Name", text: |row| row.name.as_str().into() },
    Column { id: "status", title: "Status", text: |row| row.status_word().into() },
    Column { id: "pool", title: "Node Pool", text: |row| row.pool.as_str().into() },
    Column { id: "type", title: "Type", text: |row| row.instance_type.as_str().into() },
    Column {
        id: "gpus",
        title: "GPUs in use",
        text: |row| match (row.gpus, row.gpus_in_use) {
            (0, _) => "".into(),
            (gpus, Some(used)) => format!("{used} of {gpus}").into(),
            (_, None) => "unknown".into(),
        },
    },
    Column {
        id: "work",
        title: "Workloads",
        text: |row| row.workloads.as_ref().map_or("unknown".into(), |all| all.join(", ").into()),
    },
    Column { id: "ready", title: "Ready", text: |row| either(row.ready, "true", "false") },
    Column { id: "active", title: "Active", text: |row| either(row.active, "true", "false") },
    Column {
        id: "cordon",
        title: "Cordon",
        text: |row| {
            row.cordon
                .as_deref()
                .map_or("", |reason| if reason.is_empty() { "true" } else { reason })
                .into()
        },
    },
    Column { id: "state", title: "State", text: |row| row.state.as_str().into() },
    Column { id: "pending", title: "Pending state", text: |row| row.pending_state.as_str().into() },
    Column {
        id: "reconfigure",
        title: "Reconfigure",
        text: |row| either(row.reconfigure, "Required", "NotRequired"),
    },
    Column { id: "driver", title: "Driver", text: |row| row.driver.as_str().into() },
    Column { id: "ncore", title: "NCore", text: |row| row.ncore.as_str().into() },
    Column { id: "version", title: "Version", text: |row| row.version.as_str().into() },
    Column { id: "prefill", title: "Prefill", text: |row| row.prefill.as_str().into() },
    Column { id: "ip", title: "IP", text: |row| row.ip.as_str().into() },
    Column { id: "reserved", title: "Reserved", text: |row| row.reserved.as_str().into() },
    Column { id: "slurm", title: "Slurm", text: |row| row.slurm.as_deref().unwrap_or("").into() },
    Column {
        id: "busy",
        title: "Measured use",
        text: |row| row.gpu_percent.map_or("".into(), |percent| format!("{percent}%").into()),
    },
];

pub fn to_csv<'a>(rows: impl IntoIterator<Item = &'a NodeRow>) -> String {
    let header = COLUMNS.iter().map(|column| column.title.into()).collect();
    let record = |row| COLUMNS.iter().map(|column| (column.text)(row).into()).collect();
    csv([header].into_iter().chain(rows.into_iter().map(record)))
}
