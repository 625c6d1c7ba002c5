//! The incidents that wait for someone, and all the others.

use crate::{
    api,
    components::past::{local_time, node_link, pool_link, run_link},
    glue::{self, encode},
    pages::history::way_back,
    state::Cluster,
    ui::{Action, Ago, Notice, Section, Tone, evidence, link, loaded, problem_notice, table},
    url::{Query, with_query},
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    model::bare_name,
    record::{Acknowledgement, Incident, Incidents},
    text::count,
};
use std::cmp::Reverse;

const ON_A_PAGE: &str = "15";
/// More would bury the rest of the page.
const OPEN_AT_FIRST: usize = 3;

#[component]
pub fn Open() -> impl IntoView {
    let info = Cluster::get().info;
    let linked = Query::new("incident");
    let open = Memo::new(move |_| {
        let (mut open, linked) = (info.read().incidents.to_vec(), linked.get());
        open.sort_by_key(|incident| (incident.id != linked, Reverse(incident.reach())));
        open
    });
    let most = RwSignal::new(OPEN_AT_FIRST);
    let shown = move || Vec::from_iter(open.read().iter().take(most.get()).cloned());
    let more = move || match open.read().len().saturating_sub(most.get()) {
        0 => {
            let more = count(info.read().more_incidents?, "more open incident");
            Some(view! { <p>{more} " will show here as these are acknowledged."</p> }.into_any())
        }
        folded => {
            let label = format!("Show {}", count(folded, "more open incident"));
            let run = move |()| {
                glue::focus("#open-incidents");
                most.set(usize::MAX);
            };
            Some(
                view! {
                    <p>
                        <Action label run />
                    </p>
                }
                .into_any(),
            )
        }
    };
    view! {
        <section id="open-incidents" class="section" aria-label="Open incidents" tabindex="-1">
            <For each=shown key=api::json children=card />
            {more}
            <p class="note" hidden=move || !open.read().is_empty()>
                "Pooldeck knows of no open incident."
            </p>
        </section>
    }
}

fn card(incident: Incident) -> AnyView {
    let cluster = Cluster::get();
    let path = cluster.api(&format!("/incidents/{}/acknowledgement", encode(&incident.id)));
    let shown = Acknowledgement::of(&incident);
    let answer = RwSignal::new(None);
    let acknowledge = move |()| {
        let (path, shown) = (path.clone(), shown.clone());
        // The card is about to go, and must not take the focus with it.
        glue::focus("#open-incidents");
        spawn_local(async move {
            answer.try_set(Some(api::send::<Incident>(Method::POST, &path, &shown).await));
        });
    };
    let outcome = move || match answer.get()? {
        Ok(_) => Some(view! { <p role="status">"Acknowledged."</p> }.into_any()),
        Err(problem) => Some(problem_notice(&problem)),
    };
    let can_restart = |run: &String| {
        link("button", cluster.run_link(run), &format!("Can {} restart?", bare_name(run)))
    };
    let runs = incident.runs().take(3).map(can_restart).collect_view();
    let id = incident.id.clone();
    let may_acknowledge =
        Memo::new(move |_| !cluster.info.read().may_not_acknowledge.contains(&id));
    let acknowledge = Callback::new(acknowledge);
    let button = (!incident.is_hidden()).then_some(move || match may_acknowledge.get() {
        true => view! { <Action label="Acknowledge" run=acknowledge /> }.into_any(),
        false => {
            view! { <small>"Someone who may edit the pool can acknowledge it."</small> }.into_any()
        }
    });
    let (title, detail, blame) = (incident.title(), incident.detail(), incident.blame.word());
    let (at, pool, codes) =
        (incident.at, pool_link(cluster, &incident.pool), incident.reasons.join(", "));
    let edit = incident.change.as_ref().filter(|change| change.after.is_some());
    let fields = edit.map(|change| evidence(change.summary.clone()));
    let undo = incident.change.map(|change| way_back(cluster, *change));
    view! {
        <Notice tone=Tone::Danger title>
            <span class="tag">{blame}</span>
            <p>
                {local_time(at)} " (" <Ago at=Some(at) /> "), in " {pool} ". " {detail} " "
                <small>{codes}</small>
            </p>
            {fields}
            <div class="row incident">{undo} {runs} {button}</div>
            {outcome}
        </Notice>
    }
    .into_any()
}

#[component]
pub fn All() -> impl IntoView {
    let cluster = Cluster::get();
    let before = Query::new("before");
    let open = Memo::new(move |_| cluster.info.read().incidents.clone());
    let page = api::fetched_from::<Incidents>(move || {
        open.with(|_| ());
        with_query(cluster.api("/incidents"), &[("limit", ON_A_PAGE), ("before", &before.get())])
    });
    let list = move |Incidents { incidents, next, .. }| {
        if incidents.is_empty() && before.given().is_none() {
            let text = "While Pooldeck watched, no Node has failed under a run, and no \
                        change from outside has ended one.";
            return view! { <p class="note">{text}</p> }.into_any();
        }
        let turn = move |label: &'static str, page: String| {
            view! { <Action label run=move |()| before.set(page.clone()) /> }
        };
        let titles = ["When", "Runs", "Nodes", "Pool", "Cause", "Acknowledged"];
        let rows = incidents.into_iter().map(|incident| cells(cluster, incident));
        view! {
            {table("Incidents", &titles, rows)}
            <div class="row">
                {before.given().map(|_| turn("Newest incidents", String::new()))}
                {next.map(|next| turn("Older incidents", next))}
            </div>
        }
        .into_any()
    };
    view! { <Section title="All incidents">{loaded(page, list)}</Section> }
}

fn cells(cluster: Cluster, incident: Incident) -> Vec<AnyView> {
    let runs = incident.workloads.iter().map(|run| view! { <div>{run_link(cluster, run)}</div> });
    let nodes = match &incident.nodes[..] {
        [only] => node_link(cluster, only),
        _ if incident.change.is_some() => ().into_any(),
        _ => incident.nodes_in_words().into_any(),
    };
    let codes = match &incident.change {
        Some(change) => format!("{}, by {}", change.action, change.user),
        None => incident.reasons.join(", "),
    };
    vec![
        local_time(incident.at),
        runs.collect_view().into_any(),
        nodes,
        pool_link(cluster, &incident.pool),
        view! { {incident.blame.word()} <small>{codes}</small> }.into_any(),
        incident.acknowledged.map_or("Not yet".into(), |by| format!("By {}", by.user)).into_any(),
    ]
}
