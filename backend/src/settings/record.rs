//! The settings of the record, and of what is measured.

use anyhow::{Result, ensure};
use pooldeck_shared::time::{HOUR, Seconds};
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Recording {
    pub retention_months: u16,
    pub team_label: String,
    pub teams_in_metrics: bool,
}

impl Default for Recording {
    fn default() -> Self {
        Self { retention_months: 13, team_label: "team".into(), teams_in_metrics: false }
    }
}

impl Recording {
    pub(super) fn check(&self) -> Result<()> {
        let months = self.retention_months;
        ensure!((1..=120).contains(&months), "record.retentionMonths must be from 1 to 120");
        Ok(())
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Prometheus {
    pub url: String,
    pub token_file: Option<PathBuf>,
    /// The cluster's own token goes to `url`.
    #[serde(default)]
    pub send_cluster_token: bool,
    pub ca_file: Option<PathBuf>,
    /// The value of the series' label `cluster`.
    pub cluster: Option<String>,
    #[serde(default = "usual_interval")]
    pub interval_seconds: u64,
    /// How long GPUs do nothing before that is a finding.
    #[serde(default = "an_hour")]
    pub unused_seconds: u32,
}

fn usual_interval() -> u64 {
    60
}

fn an_hour() -> u32 {
    HOUR as u32
}

/// A made-up past, for the demo and the benchmark.
#[derive(Clone, Copy)]
pub struct Simulation {
    pub days: Seconds,
    pub teams: usize,
    pub runs_a_day: usize,
}
