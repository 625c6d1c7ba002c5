//! Whether a plan may be written: by the flags, or by what is typed on a terminal.

use crate::commands::{cli::Applying, files::is_piped, plan};
use pooldeck_shared::{api::PlanAction, repository::report::Report, text::count};
use std::io::{IsTerminal, stderr, stdin};

/// Gives the reason to record, or all that stands in the way. Every question is settled before the
/// first write.
pub fn obtain(report: &Report, flags: &Applying) -> Result<Option<String>, Vec<String>> {
    if !plan::passes(report) {
        return Err(Vec::new());
    }
    let plans = || report.changes().map(|entry| &entry.plan);
    if plans().next().is_none() {
        return Ok(None);
    }
    let reads_input =
        flags.planning.paths.iter().chain(&flags.planning.base).any(|path| is_piped(path));
    let can_ask = stdin().is_terminal() && stderr().is_terminal() && !reads_input;
    let mut reason = flags.reason.clone().filter(|reason| !reason.trim().is_empty());
    let need_of_reason = plans().find_map(|plan| plan.impact.needs_reason.as_ref());
    let need_of_reason = need_of_reason.filter(|_| reason.is_none());

    let mut objections = Vec::from_iter(report.over_cap_together());
    let mut names_to_type = Vec::new();
    for plan in plans() {
        let name = &plan.name;
        let lacks_name = plan.impact.asks_for_name() && !flags.confirm.contains(name);
        if let Some(obstacle) = plan.impact.obstacle() {
            objections.push(format!("{name}: {obstacle}"));
        } else if lacks_name && plan.action == PlanAction::Delete {
            objections.push(format!("{name} would be deleted. To do that, add --confirm {name}"));
        } else if lacks_name && can_ask {
            names_to_type.push(name);
        } else if lacks_name {
            objections.push(format!("{name} needs its name to confirm this. Add --confirm {name}"));
        }
    }
    if !can_ask {
        objections.extend(need_of_reason.map(|why| format!("{why} Add --reason.")));
        if !flags.yes {
            objections
                .push("There is no terminal to ask on. To write this plan, add --yes.".into());
        }
    }
    if !objections.is_empty() {
        return Err(objections);
    }

    if let Some(why) = need_of_reason {
        reason = Some(ask(&format!("{why}\nReason:"), |typed| !typed.is_empty())?);
    }
    for name in names_to_type {
        ask(&format!("Type {name} to confirm:"), |typed| typed == name)?;
    }
    if !flags.yes {
        let changes = count(plans().count(), "change");
        let question = format!("Make {changes} in the cluster {}? [y/N]", report.cluster);
        ask(&question, |typed| ["y", "yes"].contains(&typed.to_lowercase().as_str()))?;
    }
    Ok(reason)
}

fn ask(question: &str, is_enough: impl Fn(&str) -> bool) -> Result<String, Vec<String>> {
    eprint!("{question} ");
    let mut line = String::new();
    match stdin().read_line(&mut line) {
        Ok(_) if is_enough(line.trim()) => Ok(line.trim().into()),
        _ => Err(vec!["That did not confirm it.".into()]),
    }
}
