//! `pooldeck guard`: prints the objects that put the guard into a cluster.

use super::cli::Guard;
use crate::{
    clock::Clock,
    guard::{self, Keys},
    k8s::Connection,
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use pooldeck_shared::manifest;
use std::{io::Write, process::ExitCode};

pub fn run(flags: &Guard) -> Result<ExitCode> {
    let settings = Settings::load(Some(&flags.settings))?;
    let own = settings.guard.as_ref().context("the settings have no guard. See docs/guard.md")?;
    let cluster = flags.cluster.as_deref();
    check_cluster(&settings, cluster)?;
    let keys = super::block_on(async {
        // Only keys that Pooldeck makes itself are in a cluster.
        let first = settings.clusters.first().cloned().unwrap_or_default();
        let home = own.service.as_ref().map(|_| Connection::configured(&first)).transpose()?;
        Keys::load(own, home.as_ref().zip(settings.namespace.as_deref()), Clock::default().now())
            .await
    })?;
    if keys.authority.is_none() {
        eprintln!(
            "The settings have no guard.caFile, so the API server must already trust the guard's certificate."
        );
    }
    let objects = guard::objects(&settings, own, cluster, &keys)?;
    std::io::stdout()
        .write_all(objects.each_ref().map(manifest::write).join("---\n").as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// An entry without a name has that of its kubeconfig's current context, which need not be here.
fn check_cluster(settings: &Settings, cluster: Option<&str>) -> Result<()> {
    let names = settings.clusters.iter().map(|it| it.name.as_deref().or(it.context.as_deref()));
    let names = Vec::from_iter(names);
    let known = Vec::from_iter(names.iter().flatten().copied()).join(", ");
    match cluster {
        None => {
            ensure!(names.len() <= 1, "the settings have several clusters. Add --cluster: {known}")
        }
        Some(name) => ensure!(
            names.is_empty() || names.iter().any(|own| own.is_none_or(|own| own == name)),
            "the settings have no cluster {name}, only {known}"
        ),
    }
    Ok(())
}
