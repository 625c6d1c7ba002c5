//! Stands in for what cannot be shown, because its kind of object is not known or not live.

use crate::{
    state::{Link, Live},
    ui::{Ago, Loading, Notice, Tone, plain_notice, problem_notice},
};
use leptos::prelude::*;
use pooldeck_shared::api::{Source, Sources};

/// A kind of object that the backend watches.
#[derive(Clone, Copy)]
pub enum Feed {
    Pools,
    Nodes,
    Pods,
    Events,
    DaemonSets,
}

impl Feed {
    fn name(self) -> &'static str {
        match self {
            Self::Pools => "Node Pools",
            Self::Nodes => "Nodes",
            Self::Pods => "Pods",
            Self::Events => "Events",
            Self::DaemonSets => "DaemonSets",
        }
    }

    fn source(self, sources: &Sources) -> &Source {
        match self {
            Self::Pools => &sources.pools,
            Self::Nodes => &sources.nodes,
            Self::Pods => &sources.pods,
            Self::Events => &sources.events,
            Self::DaemonSets => &sources.daemon_sets,
        }
    }

    pub fn is_stale(self, sources: &Sources) -> bool {
        matches!(self.source(sources), Source::Stale { .. })
    }
}

/// What is wrong with a feed; nothing if it is live.
pub fn source_notice(feed: Feed, sources: &Sources) -> AnyView {
    let name = feed.name();
    match feed.source(sources).clone() {
        Source::Live => ().into_any(),
        Source::Loading => {
            let title = format!("{name} are still loading");
            view! { <Notice tone=Tone::Waiting title /> }.into_any()
        }
        Source::Stale { since, trouble } => view! {
            <Notice tone=Tone::Warning title=format!("Stale: {}", trouble.title)>
                <p>
                    {name} " were last live " <Ago at=Some(since) /> ". " {trouble.detail}
                    " Pooldeck keeps trying."
                </p>
            </Notice>
        }
        .into_any(),
        Source::Missing { trouble } if trouble.is_waiting() => {
            plain_notice(Tone::Waiting, &trouble.title, &trouble.detail)
        }
        Source::Missing { trouble } => view! {
            <Notice tone=Tone::Warning title=trouble.title>
                <p>{name} " are unknown. " {trouble.detail} " Pooldeck keeps trying."</p>
            </Notice>
        }
        .into_any(),
    }
}

/// `content` once the feed has data, built once; until then its loading, forbidden or failed state.
pub fn when_known<T: Send + Sync, V: IntoView + 'static>(
    live: Live<T>,
    feed: Feed,
    content: impl Fn() -> V + Send + Sync + 'static,
) -> AnyView {
    let has_data = move || feed.source(&live.sources.read()).has_data();
    let stand_in = move || stand_in(live.link.get(), feed, &live.sources.read());
    let content = StoredValue::new(content);
    view! {
        <Show when=has_data fallback=move || stand_in>
            {untrack(|| content.read_value()())}
        </Show>
    }
    .into_any()
}

fn stand_in(link: Link, feed: Feed, sources: &Sources) -> AnyView {
    match link {
        Link::Lost(Some(problem)) => problem_notice(&problem),
        Link::Lost(None) => plain_notice(Tone::Danger, "Pooldeck does not answer", "Reconnecting…"),
        _ if *feed.source(sources) == Source::Loading => Loading().into_any(),
        _ => source_notice(feed, sources),
    }
}
