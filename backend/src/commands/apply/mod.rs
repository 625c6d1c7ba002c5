//! `pooldeck apply`: plans, asks as the page does, writes through the engine, and follows the
//! outcome.

mod consent;
mod follow;

use super::{
    cli::{Applying, PlanFormat},
    desk::{Desk, Purpose},
    plan::{self, Files},
};
use anyhow::{Result, bail};
use pooldeck_shared::{
    api::{Edit, Plan, PlanAction},
    repository::report::Report,
    text::printable,
};
use serde_json::json;
use std::process::ExitCode;

/// What became of one pool.
#[derive(serde::Serialize)]
struct Ending {
    name: String,
    namespace: Option<String>,
    /// `None` where nobody knows.
    written: Option<bool>,
    detail: String,
    #[serde(skip)]
    exit_code: u8,
}

impl Ending {
    fn new(plan: &Plan, written: Option<bool>, exit_code: u8, detail: impl Into<String>) -> Self {
        let Plan { name, namespace, .. } = plan.clone();
        Self { name, namespace, written, detail: detail.into(), exit_code }
    }
}

pub fn run(flags: &Applying) -> Result<ExitCode> {
    super::block_on(async {
        let files = Files::read(&flags.planning)?;
        if let Some(plan) = files.plans.first() {
            bail!(
                "only its own tool can apply this plan, or that tool's state would be wrong. Review it \
                 with pooldeck plan, and then run: {}",
                plan.tool.applying()
            );
        }
        let purpose = Purpose::Writing { data_dir: flags.data_dir.clone() };
        let desk = Desk::open(&flags.planning.target, purpose).await?;
        let exit_code = apply(&desk, &files, flags).await;
        desk.close().await;
        exit_code.map(ExitCode::from)
    })
}

async fn apply(desk: &Desk, files: &Files, flags: &Applying) -> Result<u8> {
    let format = flags.planning.format;
    let mut report = plan::plan(desk, files, &flags.planning).await?;
    report.is_direct = true;
    report.pools.iter_mut().for_each(|entry| entry.plan.impact.leave_out_harm_of_reset());
    // Whoever is asked has to see the plan, also when standard output is for a program.
    match format {
        PlanFormat::Json => eprint!("{}", report.text()),
        _ => plan::print_report(&report, format)?,
    }
    let mut endings = Vec::new();
    let exit_code = match consent::obtain(&report, flags) {
        Ok(reason) => {
            endings = write_all(desk, &report, reason, flags).await;
            endings.iter().map(|ending| ending.exit_code).max().unwrap_or(0)
        }
        Err(objections) => {
            objections.iter().for_each(|objection| eprintln!("{}", printable(objection)));
            eprintln!("Nothing was written.");
            1
        }
    };
    if format == PlanFormat::Json {
        let mut answer = report.json();
        answer["results"] = json!(endings);
        plan::print(&format!("{answer:#}\n"))?;
    } else {
        for Ending { name, detail, .. } in &endings {
            plan::print(&format!("{name}: {}\n", printable(detail)))?;
        }
    }
    Ok(exit_code)
}

async fn write_all(
    desk: &Desk,
    report: &Report,
    reason: Option<String>,
    flags: &Applying,
) -> Vec<Ending> {
    let mut plans: Vec<&Plan> = report.changes().map(|entry| &entry.plan).collect();
    // Shrinks free quota for the growths. Deletes cannot be undone, so they wait for all the rest.
    plans.sort_by_key(|plan| (plan.action == PlanAction::Delete, !plan.impact.removes_nodes));
    let mut made = Vec::new();
    let mut not_made = Vec::new();
    for plan in plans {
        if !not_made.is_empty() {
            not_made.push(Ending::new(plan, Some(false), 1, "Not tried, after that failure."));
            continue;
        }
        let edit = Edit {
            confirm: plan.impact.asks_for_name().then(|| plan.name.clone()),
            reviewed: Some(plan.impact.outline()),
            reason: reason.clone(),
            ..plan.edit.clone()
        };
        match desk.write(plan, edit).await {
            Ok(done) => {
                done.warnings.iter().for_each(|warning| eprintln!("{}", printable(warning)));
                eprintln!("{}: accepted by the API server.", plan.name);
                made.push((plan, done));
            }
            Err(problem) => {
                let is_unknown = problem.status == 0 || problem.status == 504;
                let (written, verdict) = if is_unknown {
                    (None, "It is unknown whether it was written")
                } else {
                    (Some(false), "Not written")
                };
                let exit_code = if (400..500).contains(&problem.status) { 1 } else { 2 };
                let detail =
                    format!("{verdict}. {} Plan again to see how it stands.", problem.detail);
                not_made.push(Ending::new(plan, written, exit_code, detail));
            }
        }
    }
    let following = made.iter().map(|(plan, done)| follow::follow(desk, plan, done, flags.wait));
    let mut endings = futures::future::join_all(following).await;
    endings.extend(not_made);
    endings
}
