//! What is wrong with Pooldeck itself, rather than with the cluster.

use crate::{state::Cluster, ui::Tone};
use leptos::prelude::*;
use pooldeck_shared::api;

/// Above the page and in its flow, because it can stay for days and must cover nothing.
#[component]
pub fn Banner() -> impl IntoView {
    let info = Cluster::get().info;
    let line = |notice: &api::Notice| {
        let api::Notice { title, detail, .. } = notice.clone();
        view! {
            <li class="warning">
                {Tone::Warning.icon()} <p>
                    <strong>{title}</strong>
                    <span>{detail}</span>
                </p>
            </li>
        }
    };
    move || {
        let notices = &info.read().notices;
        if notices.is_empty() {
            return None;
        }
        let lines = notices.iter().map(line).collect_view();
        Some(view! {
            <ul class="banner" aria-label="Notices about Pooldeck">
                {lines}
            </ul>
        })
    }
}
