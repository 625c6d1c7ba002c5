//! GPUs by model and zone.

use crate::{
    state::{Fleet, session},
    ui::{Empty, or_unknown, table},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Placed, Supply},
    text::thousands,
};

pub fn by_model(fleet: Fleet) -> AnyView {
    let session = session();
    let supply = Memo::new(move |_| {
        let clusters = fleet.clusters().into_iter();
        let clusters = Vec::from_iter(
            clusters
                .map(|each| (each.name(), each.info.read().zone.clone(), each.pools.rows.read())),
        );
        let pools = clusters.iter().flat_map(|(cluster, zone, rows)| {
            rows.values().map(move |row| Placed { cluster, zone: zone.as_deref(), row })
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
    let figure = |gpus: Option<i64>| or_unknown(gpus.map(|gpus| thousands(gpus as u64))).into_any();
    vec![
        view! { <strong>{supply.model.clone()}</strong> }.into_any(),
        supply.zone.clone().into_any(),
        figure(Some(supply.owned)),
        figure(supply.gpus.and_then(|gpus| gpus.in_use())),
        figure(supply.gpus.filter(|gpus| gpus.unknown == 0).map(|gpus| gpus.idle + gpus.stranded)),
        figure(supply.waiting),
    ]
}
