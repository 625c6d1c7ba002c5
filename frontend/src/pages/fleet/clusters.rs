//! A card for each cluster, which says why it is missing from the totals if it is.

use crate::{
    components::{Feed, source_notice, when_known},
    state::{Cluster, Fleet, Link, session},
    ui::{Notice, Tone},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::Summary,
    text::{count, thousands, whole_dollars},
};

#[component]
pub fn Clusters(fleet: Fleet) -> impl IntoView {
    view! { <div class="clusters">{fleet.clusters().into_iter().map(card).collect_view()}</div> }
}

fn card(cluster: Cluster) -> AnyView {
    let pools = cluster.pools;
    let session = session();
    let summary =
        Memo::new(move |_| Summary::of(cluster.rows().iter().map(AsRef::as_ref), &session.catalog));
    let stale = move || match pools.link.get() {
        Link::Lost(problem) => {
            let why = problem.map_or("no updates are arriving".into(), |problem| problem.title);
            let title = format!("Stale: {why}");
            view! { <Notice tone=Tone::Warning title /> }.into_any()
        }
        _ => source_notice(Feed::Pools, &pools.sources.read()),
    };
    let figures = move || {
        let Summary { pools, needing_attention, nodes, gpus, hourly, .. } = *summary.read();
        let health = match needing_attention {
            0 => " No pool needs attention".into(),
            1 => format!(" 1 of {} needs attention", count(pools, "pool")),
            some => format!(" {some} of {} need attention", count(pools, "pool")),
        };
        let (tone, health) = match (cluster.info.read().open_incidents(), needing_attention) {
            (0, 0) => (Tone::Good, health),
            (0, _) => (Tone::Warning, health),
            (open, _) => (Tone::Danger, format!(" {} ·{health}", count(open, "incident"))),
        };
        let size = format!(
            "{} · {} GPUs · {} an hour",
            count(nodes, "Node"),
            thousands(gpus as u64),
            whole_dollars(hourly)
        );
        let Summary { uncounted, unpriced_nodes, .. } = *summary.read();
        let unread =
            (uncounted > 0).then(|| format!(" · {} not counted", count(uncounted, "pool")));
        let unpriced = (unpriced_nodes > 0)
            .then(|| format!(" · {} without a price", count(unpriced_nodes, "Node")));
        view! {
            <p class=tone.class()>{tone.icon()} {health}</p>
            <p class="note">{size} {unread} {unpriced}</p>
        }
    };
    let unguarded = move || {
        let is_silent = cluster.info.read().guard.as_ref()?.answers == Some(false);
        is_silent.then(|| view! { <Notice tone=Tone::Warning title="The guard does not answer" /> })
    };
    let content = move || {
        view! {
            {stale}
            {unguarded}
            {figures}
        }
    };
    view! {
        <section class="card" aria-label=cluster.name()>
            <h2>
                <a href=cluster.link("")>{cluster.name()}</a>
            </h2>
            <small>{move || cluster.info.read().zone.clone()}</small>
            {when_known(pools, Feed::Pools, content)}
        </section>
    }
    .into_any()
}
