//! What needs attention: incidents, then blocked changes, then paused tasks, then findings, worst first.

use crate::{
    components::level_tone,
    state::{Cluster, Fleet, PoolId},
    ui::{Ago, Tone},
};
use leptos::prelude::*;
use pooldeck_shared::{
    findings::Level,
    guard::BlockedState,
    tasks::TaskState,
    text::{count, group_by},
    time::Seconds,
};
use std::cmp::Reverse;

const LISTED: usize = 30;
/// As many as the list's height shows.
const IN_SIGHT: usize = 5;

/// In the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Incident(Reverse<Seconds>),
    MoreIncidents,
    Blocked(Reverse<Seconds>),
    PausedTask,
    Budget,
    Finding(Level),
}

#[derive(Clone, PartialEq)]
struct Item {
    kind: Kind,
    href: String,
    pool: String,
    text: String,
    remark: &'static str,
}

fn items_of(cluster: Cluster, names_cluster: bool) -> Vec<Item> {
    let info = cluster.info.read();
    let (mut items, mut budgets) = (Vec::new(), Vec::new());
    let mut add = |kind, href, pool: &str, text, remark| {
        let pool = if names_cluster { format!("{}/{pool}", cluster.name()) } else { pool.into() };
        items.push(Item { kind, href, pool, text, remark });
    };
    for incident in info.incidents.iter() {
        let kind = Kind::Incident(Reverse(incident.at));
        add(kind, cluster.link("/reliability"), &incident.pool, incident.title(), "Incident, ");
    }
    if let Some(more) = info.more_incidents {
        let text = count(more, "more open incident");
        add(Kind::MoreIncidents, cluster.link("/reliability"), "…", text, "");
    }
    // One `kubectl diff` can open many, so a pool gets one line.
    let blocked = info.blocked.iter().filter(|change| change.state == BlockedState::Blocked);
    for (pool, changes) in group_by(blocked, |change| &change.pool) {
        let (href, text) = match changes[..] {
            [only] => (cluster.blocked_link(&only.id), only.title()),
            _ => (cluster.link("/guard"), format!("{} changes wait for a release", changes.len())),
        };
        add(Kind::Blocked(Reverse(changes[0].at)), href, pool, text, "Blocked, ");
    }
    for task in info.tasks.iter().filter(|task| task.state == TaskState::Paused) {
        let pool = task.pools.first().map_or("", String::as_str);
        let text = format!("{}: {}", task.title, task.status.text);
        add(Kind::PausedTask, cluster.task_link(&task.id), pool, text, "Paused task");
    }
    for budget in &info.passed_budgets {
        let href = format!("{}/usage/statement", crate::glue::base());
        let (pool, text) = (budget.team.clone(), budget.title());
        budgets.push(Item { kind: Kind::Budget, href, pool, text, remark: "Budget" });
    }
    for row in cluster.pools.rows.read().values() {
        for finding in row.findings.iter().filter(|finding| finding.level != Level::Info) {
            let href = cluster.pool_link(&PoolId::of(&row.pool), "");
            let owner = finding.owner.word_at(finding.level);
            add(Kind::Finding(finding.level), href, &row.pool.name, finding.title.clone(), owner);
        }
    }
    [items, budgets].concat()
}

fn line(Item { kind, href, pool, text, remark }: Item) -> AnyView {
    let (tone, at) = match kind {
        Kind::Incident(Reverse(at)) => (Tone::Danger, Some(at)),
        Kind::MoreIncidents => (Tone::Danger, None),
        Kind::Blocked(Reverse(at)) => (Tone::Warning, Some(at)),
        Kind::PausedTask | Kind::Budget => (Tone::Warning, None),
        Kind::Finding(level) => (level_tone(level), None),
    };
    let title = text.clone();
    view! {
        <li class=tone.class()>
            <a href=href title=title>
                {tone.icon()}
                <code>{pool}</code>
                <span>{text}</span>
                <small>{remark} {at.is_some().then(|| view! { <Ago at /> })}</small>
            </a>
        </li>
    }
    .into_any()
}

/// Its height is fixed, so that news does not move the table under it.
#[component]
pub fn Attention(fleet: Fleet) -> impl IntoView {
    let items = Memo::new(move |_| {
        let of_cluster = |cluster| items_of(cluster, fleet.has_several());
        let mut items: Vec<Item> = fleet.clusters().into_iter().flat_map(of_cluster).collect();
        items.sort_by_key(|item| {
            (item.kind, (item.kind == Kind::Budget).then(|| item.pool.clone()))
        });
        // Each cluster has all budgets.
        items.dedup_by(|a, b| a.kind == Kind::Budget && a.pool == b.pool && b.kind == a.kind);
        let not_findings = items.partition_point(|item| item.kind <= Kind::Budget);
        items.truncate(not_findings + LISTED);
        items
    });
    let heading = move || match items.read().len() {
        ..=IN_SIGHT => "Needs attention".into(),
        all => format!("Needs attention: scroll for {} more", all - IN_SIGHT),
    };
    let calm = move || {
        let (tone, text) = match fleet.missing().is_empty() && fleet.stale().is_empty() {
            true => (Tone::Good, "Nothing needs attention."),
            false => (Tone::Unknown, "Nothing is known to need attention."),
        };
        view! { <p class=format!("calm {}", tone.class())>{tone.icon()} {text}</p> }
    };
    view! {
        <section class="attention" aria-label="Needs attention">
            <h2>{heading}</h2>
            <ul>
                <For
                    each=move || items.get()
                    key=|item| (
                        item.href.clone(),
                        item.pool.clone(),
                        item.text.clone(),
                        item.remark,
                    )
                    children=line
                />
            </ul>
            {move || items.read().is_empty().then(calm)}
        </section>
    }
}
