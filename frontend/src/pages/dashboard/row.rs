//! One pool in the table.

use crate::{
    components::{PoolMenu, SizeBar, StatusCard, marks},
    state::{Cluster, PoolId, session},
    ui::{Ago, number, or_unknown},
};
use leptos::prelude::*;
use pooldeck_shared::{api::PoolRow, text::whole_dollars};
use std::sync::Arc;

#[component]
pub fn Row(key: String, tab: Memo<&'static str>, names_cluster: bool) -> impl IntoView {
    let cluster = Cluster::get();
    let latest = cluster.pools.row(key);
    let first = latest.get_untracked()?;
    let pool = PoolId::of(&first.pool);
    let name = pool.name.clone();
    let session = session();
    let row: Memo<Arc<PoolRow>> = Memo::new(move |last| {
        latest
            .get()
            .map(|row| cluster.with_incidents(row))
            .or(last.cloned())
            .unwrap_or(first.clone())
    });
    let hardware = move || {
        session
            .catalog
            .get(&row.read().pool.spec.instance_type)
            .map_or("Not in the catalog".into(), |known| known.hardware())
    };
    let gpus = move || match (row.read().gpus(), row.read().usage.gpus_in_use) {
        (Some(0), _) => "–".into(),
        (Some(gpus), Some(used)) => format!("{} / {}", number(used), number(gpus)),
        (gpus, _) => gpus.map_or("unknown".into(), |gpus| format!("unknown / {}", number(gpus))),
    };
    let idle_cost = move || {
        row.read()
            .idle_hourly()
            .filter(|cost| *cost > 0.0)
            .map(|cost| format!("{}/h", whole_dollars(cost)))
    };
    let stranded = move || match row.read().gpus() {
        Some(0) => "–".into(),
        _ => or_unknown(row.read().usage.gpus.map(|gpus| gpus.stranded)),
    };
    let packing = move || {
        let packing = row.read().usage.packing?;
        Some(format!("fits on {} of {}", packing.fits_on, packing.nodes_with_work))
    };
    Some(view! {
        <tr>
            <td data-column="name">
                <a href=move || cluster.pool_link(&pool, tab.get())>{name}</a>
                <div class="tags">
                    {names_cluster
                        .then(|| view! { <span class="tag place">{cluster.name()}</span> })}
                    {move || marks(cluster, &row.read())}
                </div>
            </td>
            <td data-column="status">
                <StatusCard row />
            </td>
            <td data-column="type">
                <code>{move || row.read().pool.spec.instance_type.clone()}</code>
                <small>{hardware}</small>
            </td>
            <td data-column="nodes">
                <SizeBar row />
            </td>
            <td data-column="gpus" class="number">
                {gpus}
            </td>
            <td data-column="idle" class="number">
                {move || or_unknown(row.read().usage.idle_nodes)}
                <small>{idle_cost}</small>
            </td>
            <td data-column="stranded" class="number">
                {stranded}
                <small>{packing}</small>
            </td>
            <td data-column="cost" class="number">
                {move || or_unknown(row.read().hourly().map(whole_dollars))}
            </td>
            <td data-column="age" class="number">
                {move || view! { <Ago at=row.read().pool.created suffix="" /> }}
            </td>
            <td data-column="menu">
                <PoolMenu row />
            </td>
        </tr>
    })
}
