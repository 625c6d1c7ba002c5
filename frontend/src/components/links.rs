//! Pages elsewhere about the same pool or Node.

use crate::ui::{Section, icon, icons};
use leptos::prelude::*;
use pooldeck_shared::api::links::Link;

pub fn links(links: Vec<Link>) -> AnyView {
    let button = |link: Link| {
        view! {
            <a class="button" href=link.url target="_blank" rel="noopener noreferrer">
                {link.title}
                {icon(icons::LuExternalLink)}
            </a>
        }
    };
    view! {
        <Section title="Links">
            <div class="row">{links.into_iter().map(button).collect_view()}</div>
        </Section>
    }
    .into_any()
}
