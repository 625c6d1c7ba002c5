//! Across the fleet: which pools have an update waiting, or run mixed versions.

use crate::{
    components::{Feed, source_notice, when_known},
    state::{Cluster, PoolId},
    ui::{Empty, PageTitle, or_unknown, table},
};
use leptos::prelude::*;
use pooldeck_shared::api::PoolRow;

#[component]
pub fn Updates() -> impl IntoView {
    let cluster = Cluster::get();
    let list = move || {
        let pools = cluster.pools.rows.read();
        let with_updates = pools.values().filter(|row| row.has_update());
        let rows: Vec<_> = with_updates.map(|row| cells(cluster, row)).collect();
        let list = if rows.is_empty() {
            view! { <Empty title="No update is waiting" /> }.into_any()
        } else {
            let titles = ["Pool", ":Pending configuration", ":Strategy", "#Nodes to reconfigure"];
            table("Pools with updates", &titles, rows)
        };
        view! {
            {source_notice(Feed::Nodes, &cluster.pools.sources.read())}
            {list}
        }
    };
    view! {
        <PageTitle title="Updates" />
        <p class="note">
            "Pools with a driver or image waiting to be staged, or with Nodes that are not \
             yet on the staged one."
        </p>
        {when_known(cluster.pools, Feed::Pools, move || list)}
    }
}

fn cells(cluster: Cluster, row: &PoolRow) -> Vec<AnyView> {
    let pool = &row.pool;
    let status = &pool.status;
    let href = cluster.pool_link(&PoolId::of(pool), "/configuration");
    let pending = match &status.pending {
        Some(pending) => pending.changes_from(status.active_revision()).join(" · "),
        None => "None".into(),
    };
    vec![
        view! { <a href=href>{pool.key()}</a> }.into_any(),
        pending.into_any(),
        pool.spec.update_strategy.clone().into_any(),
        format!("{} of {}", or_unknown(row.usage.outdated_nodes), status.current).into_any(),
    ]
}
