//! Kubernetes events, of a Node.

use super::{Feed, source_notice};
use crate::ui::{Ago, Badge, Tone, table};
use leptos::prelude::*;
use pooldeck_shared::{api::Sources, model::KubeEvent};

pub fn events_table(events: &[KubeEvent], sources: &Sources) -> AnyView {
    let list = if !events.is_empty() {
        table("Events", &["When", "Reason", "Message", "#Count"], events.iter().map(cells))
    } else if sources.events.is_live() {
        view! { <p class="note">"There are none. Kubernetes keeps events for about an hour."</p> }
            .into_any()
    } else {
        ().into_any()
    };
    (source_notice(Feed::Events, sources), list).into_any()
}

fn cells(event: &KubeEvent) -> Vec<AnyView> {
    let tone = if event.warning { Tone::Warning } else { Tone::Info };
    vec![
        view! { <Ago at=Some(event.at) /> }.into_any(),
        view! { <Badge tone text=event.reason.clone() /> }.into_any(),
        event.message.clone().into_any(),
        event.count.into_any(),
    ]
}
