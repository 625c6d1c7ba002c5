//! The links to a cluster's pages.

use crate::{
    glue,
    state::Cluster,
    ui::{Menu, icon, icons},
};
use leptos::prelude::*;
use leptos_router::hooks::use_location;

/// A title, and a path within a cluster.
type Page = (&'static str, &'static str);

const FUZZBALL: Page = ("Fuzzball", "/fuzzball");

/// The most important first.
pub const MAIN_PAGES: [Page; 9] = [
    ("Node Pools", ""),
    ("Nodes", "/nodes"),
    ("Workloads", "/workloads"),
    ("Tasks", "/tasks"),
    ("Usage", "/usage"),
    ("Reliability", "/reliability"),
    ("Updates", "/updates"),
    ("History", "/history"),
    FUZZBALL,
];
pub const SIDE_PAGES: [Page; 5] = [
    ("Guard", "/guard"),
    ("Capacity", "/capacity"),
    ("Pod spec", "/run"),
    ("Troubleshoot", "/owners"),
    ("Doctor", "/doctor"),
];

#[component]
pub fn Navigation(cluster: Cluster) -> impl IntoView {
    let path = use_location().pathname;
    let is_here = move |(_, own): Page| section(&path.read()) == own.trim_start_matches('/');
    let fuzzball = Memo::new(move |_| cluster.pools.rows.read().values().any(|row| row.substrate));
    let link = move |page: Page, role: Option<&'static str>| {
        let here = Memo::new(move |_| is_here(page));
        let hidden = move || page == FUZZBALL && !fuzzball.get() && !here.get();
        view! {
            <a
                href=cluster.link(page.1)
                role=role
                hidden=hidden
                aria-current=move || here.get().then_some("page")
            >
                {page.0}
            </a>
        }
    };
    let face = view! {
        <span class:here=move || SIDE_PAGES.into_iter().any(is_here)>"More"</span>
        {icon(icons::LuChevronDown)}
    }
    .into_any();
    view! {
        <nav aria-label="Main">
            {MAIN_PAGES.into_iter().map(|page| link(page, None)).collect_view()}
            <Menu label="More pages" face>
                {SIDE_PAGES.into_iter().map(|page| link(page, Some("menuitem"))).collect_view()}
            </Menu>
        </nav>
    }
}

/// What follows `/c/CLUSTER/` in `path`. A pool's pages belong to the dashboard, whose is empty.
fn section(path: &str) -> &str {
    let within_app = path.strip_prefix(&glue::base()).unwrap_or_default();
    match within_app.split('/').nth(3) {
        None | Some("pools" | "new") => "",
        Some("blocked") => "guard",
        Some(section) => section,
    }
}
