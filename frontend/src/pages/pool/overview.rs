//! Why the pool is as it is, and its vital figures.

use super::{Detail, finding::Card, schedule::Schedule};
use crate::{
    api,
    clock::Clock,
    components::{
        Feed, GitStatus, PoolDrift, Proposals, SizeBar, conditions, links, source_notice,
    },
    state::{Cluster, Fleet, session},
    ui::{Ago, Notice, Section, Tone, evidence, facts, link, number, or_unknown, table},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Health, PoolRow, Session},
    model::{Condition, Cover, Replacement},
    text::{count, dollars},
    time::{Seconds, span},
};
use std::sync::Arc;

#[component]
pub fn Overview(detail: Detail, row: Memo<Arc<PoolRow>>, git: GitStatus) -> impl IntoView {
    let cluster = Cluster::get();
    let sources = cluster.pools.sources;
    let incidents = Memo::new(move |_| {
        let (info, key) = (cluster.info.read(), row.read().pool.key());
        let latest = info.incidents.iter().find(|incident| incident.pool == key);
        (info.incidents_of(&key), latest.map(|incident| incident.at))
    });
    let session = session();
    let no_findings = move || {
        if !detail.read().findings.is_empty() || !incidents.read().0.is_empty() {
            return None;
        }
        let (tone, title) = if row.read().health != Health::Healthy {
            (Tone::Waiting, "CKS is working on it, and has reported no problem so far")
        } else if row.read().lost_nodes > 0 {
            (Tone::Info, "At its target again, after losing Nodes in the last day")
        } else if git.agrees() {
            (Tone::Good, "Healthy: at its target, with nothing to report")
        } else if git.is_loading() {
            (Tone::Busy, "At its target. Comparing it with its file in Git…")
        } else {
            (Tone::Info, "At its target, and CKS reports no problem")
        };
        Some(view! { <Notice tone title /> })
    };
    let blind_spots = move || {
        let feeds = [Feed::Nodes, Feed::Pods, Feed::Events];
        feeds.into_iter().map(|feed| source_notice(feed, &sources.read())).collect_view()
    };
    let replacements = Memo::new(move |_| detail.read().replacements.clone());
    let elsewhere = Memo::new(move |_| detail.read().links.clone());
    let prefill_section = move || {
        let all = replacements.get();
        (!all.is_empty()).then(|| view! { <Section title="Prefill">{prefill(all)}</Section> })
    };
    view! {
        <div class="columns">
            <div class="stack">
                <PoolDrift git />
                <Section title="Findings">
                    {move || incidents_notice(incidents.get())}
                    <For
                        each=move || detail.read().findings.clone()
                        key=|finding| api::json(finding)
                        children=move |finding| view! { <Card finding row /> }
                    /> {no_findings} {blind_spots}
                </Section>
                <Proposals git />
                {prefill_section}
                <Section title="Conditions">
                    {move || conditions(
                        &row.read().pool.status.conditions,
                        Condition::is_fine_for_pool,
                    )}
                </Section>
            </div>
            <div class="stack">
                <Section title="Size and cost">
                    <div class="card stack">
                        <SizeBar row />
                        {move || figures(&row.read(), &session)}
                    </div>
                </Section>
                <Schedule detail row />
                {move || links(elsewhere.get())}
            </div>
        </div>
    }
}

/// One for all of them, so that a storm does not bury the findings. `at` is the latest's time, if it
/// is listed.
fn incidents_notice((titles, at): (Vec<String>, Option<Seconds>)) -> Option<AnyView> {
    let (title, words, titles) = match &titles[..] {
        [] => return None,
        [only] => (only.clone(), ["It happened ", ", and nobody has acknowledged it. "], None),
        all => (
            format!("Nobody has acknowledged {}", count(all.len(), "incident")),
            ["The latest happened ", ". "],
            Some(evidence(titles)),
        ),
    };
    let when = at.map(|_| {
        view! {
            {words[0]}
            <Ago at />
            {words[1]}
        }
    });
    let href = Fleet::of(Cluster::get()).inbox_link();
    let notice = view! {
        <Notice tone=Tone::Danger title>
            {titles}
            <p>{when} <a href=href>"Open the inbox"</a></p>
        </Notice>
    };
    Some(notice.into_any())
}

fn figures(row: &PoolRow, session: &Session) -> AnyView {
    let spec = &row.pool.spec;
    let hourly = |cost| format!("{} an hour", dollars(cost));
    let hardware = session.catalog.get(&spec.instance_type).map(|known| known.hardware());
    let mut figures =
        vec![("Instance type", spec.instance_type.clone()), ("Hardware", or_unknown(hardware))];
    if row.gpus_per_node != Some(0) {
        let in_use = or_unknown(row.usage.gpus_in_use.map(number));
        let all = or_unknown(row.gpus().map(number));
        figures.push(("GPUs allocated", format!("{in_use} of {all}")));
        figures.extend(row.usage.gpu_percent.map(|busy| ("Measured use", format!("{busy}%"))));
        figures.extend(unused_gpus(row));
    }
    let mut idle = or_unknown(row.usage.idle_nodes);
    if let Some(cost) = row.idle_hourly().filter(|cost| *cost > 0.0) {
        idle += &format!(", {}", hourly(cost));
    }
    let prefill =
        row.pool.status.condition("PrefillEnabled").map(|prefill| match prefill.is_true() {
            true => "On".to_owned(),
            false => format!("Off ({})", prefill.reason),
        });
    figures.extend([
        ("Idle Nodes", idle),
        ("Estimated cost", or_unknown(row.hourly().map(hourly))),
        (
            "Price",
            match &row.reservation {
                Some(first) => {
                    Cover::new([std::slice::from_ref(first), &row.more_reservations].concat())
                        .origin()
                }
                None => session.prices.origin(&row.pool),
            },
        ),
        ("Scale-down", if spec.prefer_idle { "PreferIdle" } else { "IdleOnly" }.into()),
        ("Prefill", or_unknown(prefill)),
    ]);
    facts(figures)
}

fn unused_gpus(row: &PoolRow) -> Vec<(&'static str, String)> {
    let Some(gpus) = row.usage.gpus else { return vec![("Stranded GPUs", "unknown".into())] };
    let mut stranded = gpus.stranded.to_string();
    if gpus.stranded > 0 {
        stranded += ", free on Nodes that have other work";
    }
    let mut figures = vec![("Stranded GPUs", stranded)];
    if let Some(packing) = row.usage.packing {
        let nodes = count(packing.fits_on, "Node");
        let now = packing.nodes_with_work;
        figures
            .push(("The work would fit on", format!("{nodes} instead of {now}, by its requests")));
    }
    figures.push(("Idle GPUs", gpus.idle.to_string()));
    let rarer = [("Unavailable GPUs", gpus.unavailable), ("Shared or claimed GPUs", gpus.unknown)];
    let present = rarer.into_iter().filter(|(_, gpus)| *gpus > 0);
    figures.extend(present.map(|(name, gpus)| (name, gpus.to_string())));
    figures
}

fn prefill(replacements: Vec<Replacement>) -> AnyView {
    let cluster = Cluster::get();
    let clock = Clock::get();
    let row = |Replacement { node, stage, drains_at }| {
        let left = move || drains_at.map_or("not counting".into(), |at| span(at - clock.now()));
        vec![link("id", cluster.node_link(&node), &node), stage.into_any(), left.into_any()]
    };
    table(
        "Nodes being replaced",
        &["Node", "Stage", "#Drain starts in"],
        replacements.into_iter().map(row),
    )
}
