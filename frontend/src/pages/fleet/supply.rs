//! GPUs by model and zone.

use crate::{
    state::{Fleet, session},
    ui::{Empty, number, or_unknown, table},
};
use leptos::prelude::*;
use pooldeck_shared::api::{Placed, Supply};

pub fn by_model(fleet: Fleet) -> AnyView {
    let session = session();
    let supply = Memo::new(move |_| {
        let clusters = fleet.clusters().into_iter();
        let clusters = Vec::from_iter(clusters.map(|each| {
            let knows_queues = each.pools.sources.read().queues.has_data();
            (each.name(), each.info.read().zone.clone(), knows_queues, each.pools.rows.read())
        }));
        let pools = clusters.iter().flat_map(|(cluster, zone, knows_queues, rows)| {
            let (zone, knows_queues) = (zone.as_deref(), *knows_queues);
            rows.values().map(move |row| Placed { cluster, zone, row, knows_queues })
        });
        Supply::all(pools, &session.catalog)
    });
    let list = move || {
        let supply = supply.read();
        if supply.is_empty() {
            return view! { <Empty title="No GPUs are known" /> }.into_any();
        }
        let titles = ["Model", "Zone", "#Owned", "#Allocated", "#Free", "#Waiting"];
        table("GPUs", &titles, supply.iter().map(cells))
    };
    list.into_any()
}

fn cells(supply: &Supply) -> Vec<AnyView> {
    let figure = |gpus: Option<i64>| or_unknown(gpus.map(number));
    let uncounted = supply.gpus.map(|gpus| gpus.unknown).filter(|gpus| *gpus > 0);
    let uncounted = uncounted.map(|gpus| view! { <small>{number(gpus)} " unknown"</small> });
    let waiting = match supply.waiting {
        Some(0) if supply.may_be_more_waiting => figure(None),
        Some(gpus) if supply.may_be_more_waiting => format!("at least {}", number(gpus)),
        gpus => figure(gpus),
    };
    vec![
        view! { <strong>{supply.model.clone()}</strong> }.into_any(),
        supply.zone.clone().into_any(),
        (number(supply.owned), uncounted).into_any(),
        figure(supply.gpus.map(|gpus| gpus.allocated)).into_any(),
        figure(supply.gpus.map(|gpus| gpus.idle + gpus.stranded)).into_any(),
        waiting.into_any(),
    ]
}
