//! Evidence for CoreWeave Support.

use super::frame::Framed;
use crate::{
    api,
    glue::encode,
    state::{Cluster, PoolId, TicketSubject},
    ui::{CodeBlock, loaded},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::api::Document;

pub fn for_pool(pool: &PoolId, subject: &TicketSubject) -> AnyView {
    let query = match subject {
        TicketSubject::Finding { code, node } => {
            vec![("finding", code.as_str()), ("node", node.as_deref().unwrap_or_default())]
        }
        TicketSubject::LostNodes => vec![("finding", "lost")],
        TicketSubject::Image(version) => vec![("image", version.as_str())],
    };
    dialog(with_query(Cluster::get().pool_api(pool, "/ticket"), &query), &pool.name)
}

pub fn for_node(node: &str) -> AnyView {
    dialog(Cluster::get().api(&format!("/nodes/{}/ticket", encode(node))), node)
}

fn dialog(path: String, subject: &str) -> AnyView {
    let ticket = api::fetched_from::<Document>(move || path.clone());
    let file = format!("{subject}-ticket.md");
    let markdown = move |ticket: Document| {
        let file = file.clone();
        view! { <CodeBlock label="Markdown" text=ticket.text file /> }
    };
    view! {
        <Framed title="Ticket for CoreWeave Support">
            <p>
                "Paste this into your ticket. It holds no credentials and nothing from Pod \
                 environments."
            </p>
            {loaded(ticket, markdown)}
        </Framed>
    }
    .into_any()
}
