//! Where the user is, and the same place in another cluster.

use crate::{
    glue,
    state::{cluster_link, session},
    url::with_query,
};
use leptos::prelude::*;
use leptos_router::hooks::use_location;

#[derive(Clone, PartialEq)]
pub struct Place {
    /// `None` for the fleet.
    pub cluster: Option<String>,
    /// What follows the cluster in the path: empty, or from a slash on.
    page: String,
    search: String,
}

impl Place {
    /// `frame` is the cluster in whose frame the page is. The inbox names its own in the query.
    pub fn follow(frame: Option<String>) -> Memo<Self> {
        let (location, session) = (use_location(), session());
        Memo::new(move |_| {
            let path = location.pathname.get();
            let path = path.strip_prefix(&glue::base()).unwrap_or_default().trim_end_matches('/');
            let page = match path.strip_prefix("/c/") {
                Some(rest) => rest.find('/').map_or("", |slash| &rest[slash..]),
                None => path,
            };
            let mut query = location.query.get();
            let asked = query.get("cluster").filter(|name| session.clusters.contains(name));
            query.remove("cluster");
            let only = session.clusters.first().filter(|_| session.clusters.len() == 1);
            let cluster = frame.clone().or(asked).or(only.cloned());
            Self { cluster, page: page.into(), search: query.to_query_string() }
        })
    }

    /// The path of the list that the page belongs to. That of the pools is empty.
    pub fn section(&self) -> &str {
        let end = self.page.match_indices('/').nth(1).map_or(self.page.len(), |(end, _)| end);
        match &self.page[..end] {
            "/pools" | "/new" | "/review" => "",
            "/blocked" => "/guard",
            section => section,
        }
    }

    /// This page for another cluster, or for the fleet. What is about one pool, Node, run or task
    /// gives way to its list.
    pub fn in_other(&self, cluster: Option<&str>) -> String {
        let section = self.section();
        let page = match section {
            "/usage" => &self.page,
            "/tokens" => "",
            _ if cluster.is_none() && !is_in_fleet(section) => "",
            _ => section,
        };
        let search = if page == self.page { &self.search } else { "" };
        link_to(cluster, page, search)
    }
}

/// Whether there is such a page for all clusters at once.
pub fn is_in_fleet(section: &str) -> bool {
    ["", "/inbox", "/usage"].contains(&section)
}

/// `search` is empty, or starts with a question mark.
pub fn link_to(cluster: Option<&str>, page: &str, search: &str) -> String {
    let in_fleet = format!("{}{}{search}", glue::base(), if page.is_empty() { "/" } else { page });
    match cluster {
        Some(name) if page == "/inbox" => with_query(in_fleet, &[("cluster", name)]),
        Some(name) => cluster_link(name, page) + search,
        None => in_fleet,
    }
}
