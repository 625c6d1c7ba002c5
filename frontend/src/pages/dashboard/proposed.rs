//! The pools that exist only in a pull request so far.

use crate::{
    api,
    components::request_link,
    state::Cluster,
    ui::{Ago, Section, table},
};
use leptos::prelude::*;
use pooldeck_shared::api::{ClusterInfo, ProposedPool};
use std::time::Duration;

const REFRESH: Duration = Duration::from_secs(30);

#[component]
pub fn ProposedPools(cluster: Cluster) -> impl IntoView {
    let answer = api::polled::<ClusterInfo>(REFRESH, move || {
        cluster.writes.track();
        cluster.api("?proposed=true")
    });
    let cells = |ProposedPool { name, request }| {
        let opened = view! { <Ago at=request.opened_at /> };
        vec![name.into_any(), request_link(&request), opened.into_any()]
    };
    move || match answer.get()? {
        Err(problem) => {
            let (name, why) = (cluster.name(), &problem.detail);
            let text = format!("Whether a new pool is proposed for {name} is unknown. {why}");
            Some(view! { <p class="note">{text}</p> }.into_any())
        }
        Ok(info) if info.proposed_pools.is_empty() => None,
        Ok(info) => {
            let rows = info.proposed_pools.into_iter().map(cells);
            let list = table("Proposed pools", &["Name", "Pull request", "#Opened"], rows);
            let title = format!("Proposed for {}, and not merged yet", cluster.name());
            Some(view! { <Section title>{list}</Section> }.into_any())
        }
    }
}
