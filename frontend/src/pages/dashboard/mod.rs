//! The first screen: is anything wrong, how much do we have, what does it cost, what is changing.

mod attention;
mod pools;
mod proposed;
mod row;
mod selection;
mod totals;

pub use attention::Attention;
pub use pools::Pools;
pub use proposed::ProposedPools;
pub use selection::UPDATES;
pub use totals::Totals;

use crate::{
    components::{Feed, when_known},
    state::{Cluster, Fleet},
    ui::{Action, PageTitle, empty_state},
    url::go,
};
use leptos::prelude::*;

/// `proposed` is passed in, because it is loaded later than the rest.
#[component]
pub fn Dashboard(proposed: fn(Cluster) -> AnyView) -> impl IntoView {
    let cluster = Cluster::get();
    let fleet = Fleet::of(cluster);
    let go = go();
    let denial = Signal::derive(move || cluster.create_denial());
    let create = move |()| go.run(cluster.link("/new"));
    let none = move || {
        // Deleting the last pool must not make the page look calm.
        let has_incidents = move || !cluster.info.read().incidents.is_empty();
        let meaning = "A Node Pool is a set of Nodes of one instance type, kept at a target size.";
        view! {
            <Show when=has_incidents>
                <Attention fleet />
            </Show>
            {empty_state("No Node Pools yet", meaning)}
        }
    };
    let content = move || {
        view! {
            <Show when=move || !cluster.pools.rows.read().is_empty() fallback=none>
                <div class="glance">
                    <Totals fleet />
                    <Attention fleet />
                </div>
                <Pools fleet />
            </Show>
        }
    };
    view! {
        <PageTitle title="Node Pools">
            <Action label="New Node Pool" class="primary" run=create denial />
        </PageTitle>
        {when_known(cluster.pools, Feed::Pools, content)}
        {proposed(cluster)}
    }
}
