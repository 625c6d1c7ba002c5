//! `pooldeck doctor`: holds a cluster against Pooldeck's assumptions, and only reads.

use super::cli::Doctor;
use crate::{
    clock::Clock,
    cluster::{Cluster, Visibility},
    cwic::{self, Program},
    guard,
    k8s::Connection,
    settings::{ClusterEntry, Format, Settings},
};
use anyhow::{Result, anyhow};
use pooldeck_shared::findings::doctor::{PERMISSIONS, Report, Verdict};
use std::{io::Write, process::ExitCode, sync::Arc};

pub fn run(flags: Doctor) -> Result<ExitCode> {
    let report = super::block_on(examine(&flags))?;
    let text = match flags.format {
        Format::Text => report.text() + &report.writers_as_text(),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::from(u8::from(report.count(Verdict::Contradicted) > 0)))
}

async fn examine(flags: &Doctor) -> Result<Report> {
    let mut settings = Settings::load(flags.settings.as_deref())?;
    settings.cwic = flags.cwic.clone().or(settings.cwic);
    let program = Program::new(&settings)?;
    let mut connection = Connection::configured(&ClusterEntry {
        kubeconfig: flags.kubeconfig.clone(),
        context: flags.context.clone(),
        ..ClusterEntry::default()
    })?;
    connection.name = settings.name_of_context(&connection.name).into();
    connection.await_credential(|waiting| eprintln!("{}.", waiting.trouble().title)).await;
    let catalog = Arc::new(settings.catalog()?);
    let settings = Arc::new(settings);
    let cluster = Cluster::start(connection, &settings, &catalog, &Clock::default());
    let cwic = cwic::examine(&program, &cluster.connection).await;
    let report = cluster.examine(&Visibility::FULL, &PERMISSIONS, cwic).await;
    let mut report = report.map_err(|error| {
        let trouble = error.trouble();
        anyhow!("{}. {}", trouble.title, trouble.detail)
    })?;
    if let Some(own) = &settings.guard {
        let (status, writers) = guard::examine(&cluster, &settings, own, true).await;
        report.checks.extend(status.checks());
        report.writers = writers;
    }
    Ok(report)
}
