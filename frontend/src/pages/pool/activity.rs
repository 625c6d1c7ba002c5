//! One list of what happened to a pool: changes, its Nodes and findings, and Kubernetes' events.

use super::{Detail, activity_row::cells};
use crate::{
    api::{self, Answer, Fetched},
    components::{Feed, source_notice},
    pages::history::{about, missing_changes},
    state::{Cluster, Live, Modal, PoolId, TicketSubject},
    ui::{
        Action, Loading, Notice, Select, Tone, empty_state, link, options, problem_notice, table,
    },
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Activity, Change, History, Newest, TimelineKind},
    record::{Event, Events},
    text::count_verb,
};
use serde::de::DeserializeOwned;
use std::time::Duration;

/// The record has no stream.
const REFRESH: Duration = Duration::from_secs(10);
const FILTERS: [(&str, &str); 5] = [
    ("all", "Everything"),
    ("changes", "Changes"),
    ("own", "Changes made through Pooldeck"),
    ("nodes", "Nodes and findings"),
    ("events", "Kubernetes events"),
];

/// `usual` is the filter for as long as the address names none.
#[component]
pub fn ActivityList(detail: Detail, usual: &'static str) -> impl IntoView {
    let cluster = Cluster::get();
    let (show, depth) = (Query::new("show"), Query::new("pages"));
    let filter = Memo::new(move |_| show.given().unwrap_or(usual.into()));
    let pages = Memo::new(move |_| depth.get().parse().unwrap_or(1usize).max(1));
    let pool = PoolId::of(&detail.read_untracked().row.pool);
    let uid = detail.read_untracked().row.pool.uid.clone();
    let namesakes = about(cluster.link("/history"), &pool, None);
    let history =
        follow_history(cluster, about(cluster.api("/history"), &pool, Some(&uid)), filter, pages);
    let record = follow_record(about(cluster.api("/events"), &pool, None), pages);
    let wants = move |names: &[&str]| {
        let filter = filter.read();
        names.contains(&filter.as_str()) || FILTERS[1..].iter().all(|(name, _)| *name != *filter)
    };
    let list = Memo::new(move |_| {
        let changes = match wants(&["changes", "own"]) {
            true => changes_in(&history.get()?.unwrap_or_default()),
            false => Newest::default(),
        };
        let detail = detail.read();
        let (events, mut timeline) = match wants(&["nodes"]) {
            true => (events_in(&record.get()?.unwrap_or_default()), detail.timeline.clone()),
            false => Default::default(),
        };
        timeline.retain(|row| wants(&["changes"]) || row.kind != TimelineKind::Target);
        let kubernetes = if wants(&["events"]) { &detail.events[..] } else { &[] };
        let entries = Activity::merge(&changes, &events, &timeline, kubernetes);
        Some((entries, changes.has_older || events.has_older))
    });
    let warnings = move || match history.get().filter(|_| wants(&["changes", "own"]))? {
        Ok(pages) => missing_changes(pages.into_iter().next()?.warnings),
        Err(problem) => Some(problem_notice(&problem)),
    };
    // One dead database is one notice.
    let trouble = move || {
        warnings()
            .or_else(|| Some(problem_notice(&*record.get().filter(|_| wants(&["nodes"]))?.err()?)))
    };
    let content = move || match list.get() {
        None => Loading().into_any(),
        Some((entries, false)) if entries.is_empty() => trouble()
            .is_none()
            .then(|| empty_state("Nothing yet", "What happens while Pooldeck runs appears here."))
            .into_any(),
        Some((entries, _)) => {
            let rows = (0..entries.len()).map(|place| cells(cluster, &entries, place));
            table("Activity", &["When", "What", "#Undo"], rows)
        }
    };
    let has_older = move || list.read().as_ref().is_some_and(|(_, has_older)| *has_older);
    view! {
        <Losses detail />
        <div class="toolbar">
            <Select
                label="Show"
                options=options(&FILTERS)
                value=filter
                set=move |value| show.set_and_clear(value, depth)
            />
            {link("buttons", namesakes, "Include other pools of this name")}
        </div>
        {trouble}
        {move || {
            wants(&["events"]).then(|| source_notice(Feed::Events, &cluster.pools.sources.read()))
        }}
        <div class="activity">{content}</div>
        <p class="note">"Kubernetes keeps its own events for about an hour."</p>
        <div hidden=move || !has_older()>
            <Action label="Show older" run=move |()| depth.amend((pages.get() + 1).to_string()) />
        </div>
    }
}

fn follow_history(
    cluster: Cluster,
    path: String,
    filter: Memo<String>,
    pages: Memo<usize>,
) -> Fetched<Vec<History>> {
    let mark = Live::<String>::open(move || cluster.api("/stream?topic=history")).only();
    api::fetched(move || {
        cluster.writes.track();
        // A memo that is only tracked is never worked out, and so never changes.
        mark.with(|_| ());
        let outside = if *filter.read() == "own" { "" } else { "true" };
        let path = with_query(path.clone(), &[("outside", outside)]);
        first_pages(path, pages.get(), |page: &History| page.next.clone())
    })
}

fn follow_record(path: String, pages: Memo<usize>) -> Fetched<Vec<Events>> {
    let again = api::every(REFRESH);
    api::fetched(move || {
        again.track();
        first_pages(path.clone(), pages.get(), |page: &Events| page.next.clone())
    })
}

/// All are read again for any news, since that moves entries from each page to the next.
async fn first_pages<T: DeserializeOwned>(
    path: String,
    most: usize,
    next: fn(&T) -> Option<String>,
) -> Answer<Vec<T>> {
    let (mut pages, mut before) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = before.filter(|_| pages.len() < most) {
        let page = api::get(&with_query(path.clone(), &[("before", &cursor)])).await?;
        before = next(&page);
        pages.push(page);
    }
    Ok(pages)
}

fn changes_in(pages: &[History]) -> Newest<Change> {
    let items = pages.iter().flat_map(|page| page.changes.clone()).collect();
    Newest { items, has_older: pages.last().is_some_and(|page| page.next.is_some()) }
}

fn events_in(pages: &[Events]) -> Newest<Event> {
    let items = pages.iter().flat_map(|page| page.events.clone()).collect();
    Newest { items, has_older: pages.last().is_some_and(|page| page.next.is_some()) }
}

/// A pool can be healthy again long before someone asks what happened to their job.
#[component]
fn Losses(detail: Detail) -> impl IntoView {
    let cluster = Cluster::get();
    let lost = Memo::new(move |_| detail.read().row.lost_nodes);
    let run = move |()| {
        cluster.show(Modal::Ticket(PoolId::of(&detail.read().row.pool), TicketSubject::LostNodes));
    };
    move || {
        let title =
            format!("{} lost in the last day", count_verb(lost.get(), "Node", "was", "were"));
        (lost.get() > 0).then(|| {
            view! {
                <Notice tone=Tone::Warning title>
                    <p>
                        "CKS refills the pool by itself. Restart what ran there from its \
                         checkpoint. If it repeats, open a ticket."
                    </p>
                    <Action label="Prepare a ticket about the loss" run />
                </Notice>
            }
        })
    }
}
