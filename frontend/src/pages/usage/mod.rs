//! Where the GPU hours and the money went, in the fleet or in one cluster.

mod billed;
mod overview;
mod renewal;
mod reservations;
mod rows;
mod statement;
mod waste;

use crate::{
    glue,
    state::{Cluster, cluster_link},
    ui::{Badge, PageTitle, Tone, icon, icons},
    url::with_query,
};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use pooldeck_shared::{record::ledger::TeamAhead, text::rounded_dollars};

const TABS: [(&str, &str); 3] =
    [("", "Overview"), ("/statement", "Statement"), ("/reservations", "Reservations")];

/// What a page is about: the cluster whose frame it is in, or else all.
#[derive(Clone, Copy)]
struct Scope(Option<Cluster>);

impl Scope {
    fn name(self) -> String {
        self.0.map(|cluster| cluster.name()).unwrap_or_default()
    }

    fn api(self, route: &str) -> String {
        with_query(format!("api/v1/fleet{route}"), &[("cluster", &self.name())])
    }

    fn link(self, tab: &str) -> String {
        link_in(&self.name(), tab)
    }
}

fn link_in(cluster: &str, tab: &str) -> String {
    match cluster {
        "" => format!("{}/usage{tab}", glue::base()),
        cluster => cluster_link(cluster, &format!("/usage{tab}")),
    }
}

fn csv_button(path: impl Fn() -> String + Send + Sync + 'static) -> AnyView {
    let href = move || format!("{}/{}", glue::base(), with_query(path(), &[("format", "csv")]));
    view! {
        <a class="button" href=href rel="external" download>
            {icon(icons::LuDownload)}
            "Download CSV"
        </a>
    }
    .into_any()
}

fn notes(texts: Vec<String>) -> AnyView {
    texts.into_iter().map(|text| view! { <p class="note">{text}</p> }).collect_view().into_any()
}

/// A team's budget, against where its month is heading.
fn budget(team: &TeamAhead) -> AnyView {
    let Some(budget) = team.budget else { return "–".into_any() };
    let (is_over, budget) = (team.expected > budget, rounded_dollars(budget));
    match is_over {
        true => {
            let text = format!("Heading for {}, over its {budget}", rounded_dollars(team.expected));
            view! { <Badge tone=Tone::Warning text /> }.into_any()
        }
        false => format!("Heading for {} of {budget}", rounded_dollars(team.expected)).into_any(),
    }
}

#[component]
pub fn Usage() -> impl IntoView {
    let (scope, params) = (Scope(use_context()), use_params_map());
    let tab = Memo::new(move |_| {
        let given = params.read().get("tab").unwrap_or_default();
        TABS.into_iter().map(|(path, _)| path).find(|it| it.get(1..) == Some(&given)).unwrap_or("")
    });
    let tabs = TABS.map(|(path, title)| {
        view! {
            <a href=scope.link(path) aria-current=move || (tab.get() == path).then_some("page")>
                {title}
            </a>
        }
    });
    let content = move || {
        let page = match tab.get() {
            "/statement" => statement::page,
            "/reservations" => reservations::page,
            _ => overview::page,
        };
        untrack(|| page(scope))
    };
    view! {
        <PageTitle title="Usage" />
        <nav class="tabs" aria-label="Usage">
            {tabs.into_iter().collect_view()}
        </nav>
        {content}
    }
}
