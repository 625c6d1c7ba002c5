//! What the guard says in a terminal.

use super::Case;
use crate::{
    model::{Host, Level, Pod, bare_name, namespace_of},
    review::{AtStake, Code, Cost, Effect, Impact},
    text::{count, printable},
    time::{DAY, HOUR, MINUTE, Seconds},
};

/// In characters. Kubernetes may cut a longer one.
pub const LONGEST_WARNING: usize = 256;
const MOST_EFFECTS: usize = 3;

/// "Can end atlas-70b (48 Nodes, 9 days old)." and "Saves $575k a month." `hosts` are the pool's.
pub fn verdict(impact: &Impact, hosts: &[Host], now: Seconds) -> Vec<String> {
    let work = AtStake::of([impact]).headline(|run| described(run, hosts, now));
    let cost = Some(Cost::of([impact])).filter(|cost| !cost.is_nothing());
    let unjudged = impact.effects.iter().find(|effect| effect.code == Code::Unjudged);
    let sentences = [Some(work), unjudged.map(|it| it.title.clone()), cost.map(|it| it.headline())];
    sentences.into_iter().flatten().map(|sentence| printable(&sentence) + ".").collect()
}

/// How it can end work, or why that is unknown.
pub fn cause(impact: &Impact) -> Option<String> {
    let tells = |effect: &&Effect| match effect.code {
        Code::Unjudged => false,
        Code::UnknownPods | Code::UnknownField => true,
        _ => effect.level == Level::Critical,
    };
    Some(printable(&impact.effects.iter().find(tells)?.title) + ".")
}

/// For a write that passes. A harmless one gets none.
pub fn warnings(case: &Case, pool: &str, verdict: &[String]) -> Vec<String> {
    let impact = case.impact;
    if !impact.harms() && !impact.asks_for_name() {
        return Vec::new();
    }
    let mut lines = vec![verdict.join(" ")];
    if pool.len() + 2 + lines[0].chars().count() > LONGEST_WARNING {
        lines = verdict.to_vec();
    }
    let effects = impact.effects.iter().filter(|effect| {
        effect.level != Level::Info && effect.runs.is_empty() && effect.code != Code::Unjudged
    });
    lines.extend(effects.take(MOST_EFFECTS).map(|effect| format!("{}.", effect.title)));
    if impact.harms() {
        let unenforced = "It is protected in Pooldeck's settings, but the guard only warns.";
        lines.extend(case.is_protected.then(|| unenforced.into()));
        lines.extend(case.freeze.map(|freeze| freeze.notice()));
    }
    lines.iter().map(|line| fitted(printable(&format!("{pool}: {line}")))).collect()
}

fn fitted(line: String) -> String {
    if line.chars().count() <= LONGEST_WARNING {
        return line;
    }
    line.chars().take(LONGEST_WARNING - 1).chain(['…']).collect()
}

fn described(run: &str, hosts: &[Host], now: Seconds) -> String {
    // Hidden runs share one name, which has no namespace.
    let Some(namespace) = namespace_of(run) else { return run.into() };
    let name = bare_name(run);
    let is_its = |pod: &&Pod| *pod.namespace == *namespace && pod.workload() == run;
    let nodes = hosts.iter().filter(|host| host.pods().any(|pod| is_its(&pod))).count();
    let pods = hosts.iter().flat_map(Host::pods).filter(is_its);
    let age = pods.filter_map(|pod| pod.created).min().map(|started| now - started);
    let age = age.and_then(|age| {
        let units = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")];
        let (unit, noun) = units.into_iter().find(|(unit, _)| age >= *unit)?;
        Some(format!(", {} old", count(age / unit, noun)))
    });
    match nodes {
        0 => name.into(),
        _ => format!("{name} ({}{})", count(nodes, "Node"), age.unwrap_or_default()),
    }
}
