//! `pooldeck check`: the editor's findings, for files.

use super::{cli::Check, files::gather};
use crate::settings::{Format, Settings};
use anyhow::Result;
use pooldeck_shared::{
    manifest::{schema::Schema, validate::Rules},
    repository::{Checked, check},
    text::count,
};
use std::{io::Write, process::ExitCode};

pub fn run(flags: &Check) -> Result<ExitCode> {
    let catalog = Settings::load(flags.settings.as_deref())?.catalog()?;
    let rules = Rules { schema: Schema::documented(), catalog: &catalog };
    let found = gather(&flags.paths)?;
    let checked = check(&found.files, rules);
    if checked.pools == 0
        && (!found.plans.is_empty() || found.programs.iter().any(|it| !it.is_above))
    {
        eprintln!("check reads no Terraform or Pulumi. Give that tool's plan to pooldeck plan.");
    }
    let mut out = std::io::stdout().lock();
    if flags.format == Format::Json {
        writeln!(out, "{}", serde_json::to_string_pretty(&checked)?)?;
    } else {
        for finding in &checked.findings {
            writeln!(out, "{}", finding.line())?;
        }
        writeln!(out, "{}", summary(&checked))?;
    }
    Ok(ExitCode::from(u8::from(checked.errors > 0)))
}

fn summary(checked: &Checked) -> String {
    let mut summary = format!("Checked {}", count(checked.pools, "pool"));
    if checked.fuzzball_files > 0 {
        summary += &format!(" and {}", count(checked.fuzzball_files, "Fuzzball file"));
    }
    let errors = count(checked.errors, "error");
    summary += &format!(": {errors}, {}.", count(checked.warnings, "warning"));
    if checked.findings.len() < checked.errors + checked.warnings {
        summary += &format!(" Only {} are shown.", checked.findings.len());
    }
    summary
}
