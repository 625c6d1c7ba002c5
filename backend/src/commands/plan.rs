//! `pooldeck plan`: the page's review, for the pools in a set of files.

use super::{
    cli::{PlanFormat, Planning},
    desk::{Answer, Desk, Purpose},
    files::{Gathered, gather, is_piped},
};
use crate::clock::Clock;
use anyhow::{Result, anyhow, bail, ensure};
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use pooldeck_shared::{
    api::{Plan, PlanAction, PoolSync, Problem},
    manifest::{Remark, Severity},
    repository::{
        Definition, Located, Pair, SourceFile, ToolPlan, ToolStep, Unplannable, definitions,
        pair_up,
        report::{Entry, Report},
        unplanned_program,
    },
    text::printable,
};
use std::{io::Write, process::ExitCode, time::Duration};

const POOLS_AT_ONCE: usize = 4;

pub fn run(flags: &Planning) -> Result<ExitCode> {
    super::block_on(async {
        let files = Files::read(flags)?;
        let desk = Desk::open(&flags.target, Purpose::Reading).await?;
        let report = plan(&desk, &files, flags).await?;
        print_report(&report, flags.format)?;
        Ok(ExitCode::from(u8::from(!passes(&report))))
    })
}

pub fn passes(report: &Report) -> bool {
    report.errors.is_empty() && report.tripped_limits().is_empty()
}

pub fn print_report(report: &Report, format: PlanFormat) -> Result<()> {
    print(&match format {
        PlanFormat::Text => report.text(),
        PlanFormat::Markdown => report.markdown(),
        PlanFormat::Json => format!("{:#}\n", report.json()),
    })
}

pub fn print(text: &str) -> Result<()> {
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

pub struct Files {
    now: Vec<SourceFile>,
    base: Vec<SourceFile>,
    pub plans: Vec<ToolPlan>,
}

impl Files {
    pub fn read(flags: &Planning) -> Result<Self> {
        ensure!(
            flags.paths.iter().chain(&flags.base).filter(|path| is_piped(path)).count() <= 1,
            "standard input can be read only once. Put the other manifests in a file"
        );
        let (Gathered { files: now, plans, programs, .. }, base) =
            (gather(&flags.paths)?, gather(&flags.base)?);
        ensure!(base.plans.is_empty(), "a tool's plan has its own past. Give it without --base");
        let planned = Vec::from_iter(plans.iter().map(|plan| plan.tool));
        let unplanned = unplanned_program(&programs, &now, &planned)
            .or_else(|| unplanned_program(&base.programs, &base.files, &planned));
        match unplanned {
            Some(advice) => bail!(advice),
            None => Ok(Self { now, base: base.files, plans }),
        }
    }
}

/// An invalid pool is part of the report. What keeps a pool from being judged at all is an error.
pub async fn plan(desk: &Desk, files: &Files, flags: &Planning) -> Result<Report> {
    let mut report = Report::new(desk.cluster(), Clock::default().now());
    report.limits.fails_on_ended_work = flags.fail_on.is_some();
    report.limits.most_monthly_increase = flags.max_monthly_increase;
    let now = match definitions(&files.now) {
        Err(Unplannable::Invalid(errors)) => {
            report.errors = errors.iter().map(Located::line).collect();
            return Ok(report);
        }
        now => now.map_err(in_words)?,
    };
    let base = definitions(&files.base).map_err(|why| in_words(why).context("in --base"))?;
    // As when the command before a pipe has failed.
    ensure!(
        !now.is_empty() || !base.is_empty() || !files.plans.is_empty(),
        "there is no Node Pool in these files"
    );

    let mut pairs = pair_up(now, base);
    // A tool's plan knows better than the file that the tool reads.
    let steps = Vec::from_iter(files.plans.iter().flat_map(|plan| &plan.steps));
    pairs.retain(|pair| {
        let mut sides = pair.now.iter().chain(&pair.base);
        !sides.any(|side| steps.iter().any(|step| step.pool == side.name()))
    });
    let progress = progress_bar(pairs.len());
    let plans = futures::stream::iter(&pairs).map(async |pair| {
        let answer = desk.plan(&sync_of(pair)).await;
        progress.inc(1);
        (pair, answer)
    });
    let answers: Vec<_> = plans.buffered(POOLS_AT_ONCE).collect().await;
    progress.finish_and_clear();
    for (pair, answer) in answers {
        add(&mut report, pair, answer)?;
    }
    for plan in &files.plans {
        add_tools_plan(&mut report, desk, plan).await?;
    }
    Ok(report)
}

async fn add_tools_plan(report: &mut Report, desk: &Desk, plan: &ToolPlan) -> Result<()> {
    report.unknown.extend(plan.unknown.clone());
    report.unchecked.extend(plan.unchecked.clone());
    let plans =
        futures::stream::iter(&plan.steps).map(async |step| (step, desk.plan(&step.sync).await));
    for (step, answer) in plans.buffered(POOLS_AT_ONCE).collect::<Vec<_>>().await {
        let ToolStep { address, pool, replaces, has_gaps, .. } = step;
        match answer {
            Ok(mut plan) => {
                if *has_gaps {
                    plan.diff.clear();
                }
                report
                    .pools
                    .push(Entry { replaces: *replaces, ..Entry::new(plan, address, Vec::new()) });
            }
            Err(problem) => {
                let errors = errors_in(pool, &problem)?.map(|remark| remark.message.as_str());
                let errors = errors.chain(problem.findings.is_empty().then_some(&*problem.detail));
                report
                    .errors
                    .extend(errors.map(|why| printable(&format!("{address}: error: {why}"))));
            }
        }
    }
    Ok(())
}

fn sync_of(pair: &Pair) -> PoolSync {
    let text = |side: &Option<Definition>| side.as_ref().map(|each| each.manifest.to_string());
    PoolSync { yaml: text(&pair.now), base: text(&pair.base), step: None }
}

fn add(report: &mut Report, pair: &Pair, answer: Answer<Plan>) -> Result<()> {
    let definition = pair.now.as_ref().or(pair.base.as_ref()).expect("a pair has a side");
    let plan = match answer {
        Ok(plan) => plan,
        Err(problem) => {
            report.errors.extend(errors_of(definition, &problem)?);
            return Ok(());
        }
    };
    // Where pools have no namespace, two that differ only in it are one.
    let is_same =
        |entry: &Entry| entry.plan.name == plan.name && entry.plan.namespace == plan.namespace;
    if report.pools.iter().any(is_same) {
        if plan.action != PlanAction::Delete && pair.now.is_some() {
            report.errors.extend(definition.named_twice().iter().map(Located::line));
        }
        return Ok(());
    }
    let warnings = pooldeck_shared::editor::change::remarks_to_show(&plan);
    let warnings = warnings.into_iter().map(|remark| definition.locate(remark)).collect();
    report.pools.push(Entry::new(plan, &definition.file.path, warnings));
    Ok(())
}

fn errors_of(definition: &Definition, problem: &Problem) -> Result<Vec<String>> {
    let (name, file) = (definition.name(), &definition.file.path);
    let errors = errors_in(name, problem)?;
    if problem.findings.is_empty() {
        return Ok(vec![format!("{file}: error: {name}: {}", problem.detail)]);
    }
    Ok(errors.map(|remark| definition.locate(remark).line()).collect())
}

/// It fails if the problem is not about the pool.
fn errors_in<'a>(
    pool: &str,
    problem: &'a Problem,
) -> Result<impl Iterator<Item = &'a Remark> + use<'a>> {
    let Problem { title, detail, status, kind, findings, .. } = problem;
    let is_about_the_pool = [400, 409, 413, 422].contains(status) || kind == "urn:pooldeck:policy";
    ensure!(is_about_the_pool, "cannot plan {pool}: {title}. {detail}");
    Ok(findings.iter().filter(|remark| remark.severity == Severity::Error))
}

fn in_words(why: Unplannable) -> anyhow::Error {
    match why {
        Unplannable::NotRendered(advice) => anyhow!(advice),
        Unplannable::Invalid(errors) => {
            anyhow!(errors.iter().map(Located::line).collect::<Vec<_>>().join("\n"))
        }
    }
}

/// It is drawn only on a terminal.
fn progress_bar(pools: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} Reading the cluster: {pos} of {len} pools");
    let bar = ProgressBar::new(pools as u64).with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
