//! Who changed what, and the way back.

use super::editor::as_draft;
use crate::{
    api,
    state::{Cluster, Live, PoolId, Proposal, Review, session},
    ui::{
        Action, Ago, Badge, Check, Loading, Notice, Tone, empty_state, evidence, problem_notice,
        table,
    },
    url::{Query, go, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Change, History as Changes},
    editor::change::{bring_back, revert},
    model::Ability,
    record::ProposalLink,
};

const CHANGES_ON_A_PAGE: &str = "50";
const HIDDEN_VALUES: &str = "It changed a value that is hidden from you, so you cannot undo it.";

/// The changes to the pools that have had one name. Without a pool, the URL chooses.
#[component]
pub fn History(pool: Option<PoolId>) -> impl IntoView {
    let cluster = Cluster::get();
    let [name, namespace, asked_uid, before] =
        ["pool", "namespace", "uid", "before"].map(Query::new);
    let only = Query::new("only");
    let subject = Memo::new(move |_| match &pool {
        Some(pool) => (Some(pool.clone()), None),
        None => {
            let pool = name.given().map(|name| PoolId { name, namespace: namespace.given() });
            (pool, asked_uid.given())
        }
    });
    let mark = Live::<String>::open(move || cluster.api("/stream?topic=history")).only();
    let answer = api::fetched_from::<Changes>(move || {
        cluster.writes.track();
        // A memo that is only tracked is never worked out, and so never changes.
        mark.with(|_| ());
        let (pool, uid) = subject.get();
        let path = about(cluster.api("/history"), &pool.unwrap_or_default(), uid.as_deref());
        let outside = if only.given().is_none() { "true" } else { "" };
        let page = [("limit", CHANGES_ON_A_PAGE), ("before", &before.get()), ("outside", outside)];
        with_query(path, &page)
    });
    // An answer that is the same as the last must not take the focus off a button.
    let answer = Memo::new(move |_| answer.get());
    let content = move || match answer.get() {
        None => Loading().into_any(),
        Some(Err(problem)) => problem_notice(&problem),
        Some(Ok(history)) => list(cluster, history, before),
    };
    view! {
        {move || {
            let (pool, uid) = subject.get();
            Some(subject_note(cluster, &pool?, uid.is_some()))
        }}
        <Check
            label="Only changes made through Pooldeck"
            value=Signal::derive(move || only.given().is_some())
            set=move |is_on| only.set_and_clear(if is_on { "own" } else { "" }.into(), before)
        />
        {content}
    }
}

pub(super) fn about(path: String, pool: &PoolId, uid: Option<&str>) -> String {
    pool.within(with_query(path, &[("pool", &pool.name), ("uid", uid.unwrap_or_default())]))
}

fn subject_note(cluster: Cluster, pool: &PoolId, is_one: bool) -> AnyView {
    let name = pool.key();
    let text = match is_one {
        true => format!("Changes to one pool that had the name {name}."),
        false => format!("Changes to every pool that has had the name {name}."),
    };
    let all = cluster.link("/history");
    let (href, wider) = match is_one {
        true => (about(all, pool, None), "Include other pools of this name"),
        false => (all, "Show the changes to all pools"),
    };
    view! { <p class="note">{text} " " <a href=href>{wider}</a></p> }.into_any()
}

fn list(cluster: Cluster, history: Changes, before: Query) -> AnyView {
    let is_complete = history.warnings.is_empty();
    let is_newest = before.given().is_none();
    if history.changes.is_empty() && is_complete && is_newest && history.next.is_none() {
        return empty_state(
            "No changes yet",
            "Changes to pools appear here, whoever makes them, while Pooldeck runs.",
        );
    }
    let warnings = missing_changes(history.warnings);
    let changes = (!history.changes.is_empty()).then(|| {
        let all = &history.changes;
        let row =
            |place: usize| cells(cluster, all[place].clone(), all[place].undone_by(&all[..place]));
        let rows = (0..all.len()).map(row);
        let table = table("Changes", &["When", "Who", "Pool", "What", "#Undo"], rows);
        view! { <div class="history">{table}</div> }
    });
    let pager = (!is_newest || history.next.is_some()).then(|| pager(history.next, before));
    (warnings, changes, pager).into_any()
}

pub(super) fn missing_changes(causes: Vec<String>) -> Option<AnyView> {
    let lines = Vec::from_iter(causes.into_iter().map(|cause| view! { <p>{cause}</p> }));
    let title = "Changes may be missing from this history";
    (!lines.is_empty()).then(|| {
        view! {
            <Notice tone=Tone::Warning title>
                {lines}
            </Notice>
        }
        .into_any()
    })
}

fn pager(next: Option<String>, before: Query) -> AnyView {
    let turn = move |label: &'static str, page: String| {
        let run = move |()| {
            before.set(page.clone());
            window().scroll_to_with_x_and_y(0.0, 0.0);
        };
        view! { <Action label run /> }
    };
    let newest = before.given().map(|_| turn("Newest changes", String::new()));
    let older = match next {
        Some(next) => turn("Older changes", next).into_any(),
        None => view! { <span class="note">"There are no older changes."</span> }.into_any(),
    };
    view! {
        <nav class="row" aria-label="Pages of the history">
            {newest}
            {older}
        </nav>
    }
    .into_any()
}

fn cells(cluster: Cluster, change: Change, undone_by: Option<&str>) -> Vec<AnyView> {
    let pool = PoolId::new(&change.pool, &change.namespace);
    vec![
        view! { <Ago at=Some(change.at) /> }.into_any(),
        view! {
            {change.user.clone()}
            {origin(&change)}
        }
        .into_any(),
        pool_link(cluster, pool, change.clone()),
        description(&change, undone_by),
        way_back(cluster, change),
    ]
}

pub(super) fn origin(change: &Change) -> AnyView {
    if change.proposals.is_empty() {
        let tool = change.known_tool().map(|tool| format!(", with {tool}"));
        return change
            .outside
            .then(|| view! { <small>"Outside Pooldeck" {tool}</small> })
            .into_any();
    }
    let link = |proposal: &ProposalLink| {
        view! {
            " "
            <a href=proposal.url.clone() target="_blank" rel="external noopener noreferrer">
                {format!("#{}", proposal.number)}
            </a>
        }
    };
    let links = change.proposals.iter().map(link).collect_view();
    view! { <small>"Proposed in" {links}</small> }.into_any()
}

/// A pool that is gone has no page, and one that has taken its name is another pool.
fn pool_link(cluster: Cluster, pool: PoolId, change: Change) -> AnyView {
    let row = cluster.pools.row(pool.key());
    let own_history = about(cluster.link("/history"), &pool, change.uid.as_deref());
    let fate = Memo::new(move |_| match &*row.read() {
        _ if !cluster.pools.sources.read().pools.has_data() => None,
        Some(row) if change.is_about(&row.pool) => None,
        Some(_) => Some("An earlier pool of this name"),
        None => Some("Deleted"),
    });
    let name = pool.key();
    let href = move || match fate.get() {
        None => cluster.pool_link(&pool, "/history"),
        Some(_) => own_history.clone(),
    };
    view! {
        <a href=href>{name}</a>
        {move || fate.get().map(|fate| view! { <small>{fate}</small> })}
    }
    .into_any()
}

pub(super) fn description(change: &Change, undone_by: Option<&str>) -> AnyView {
    // Creating or deleting a pool changes every field, so a list of them says nothing.
    let is_whole_pool = change.before.is_some() != change.after.is_some();
    let doubt = change.unknown.then(|| {
        view! {
            <p class="doubt">
                <Badge tone=Tone::Warning text="Outcome unknown" />
                " It was sent, and no answer came. Look at the pool to see whether it was made."
            </p>
        }
    });
    let undone = undone_by.map(|tool| {
        view! {
            " "
            <Badge tone=Tone::Warning text=format!("Undone by {tool}") />
        }
    });
    view! {
        <strong>{change.action.clone()}</strong>
        {change.folded.map(|changes| format!(": {changes} changes of the target since then"))}
        {change.undoes.then_some(": it put back the change before")}
        {undone}
        {change.reason.as_ref().map(|reason| format!(": {reason}"))}
        {(!is_whole_pool).then(|| evidence(change.summary.clone()))}
        {doubt}
    }
    .into_any()
}

pub(super) fn way_back(cluster: Cluster, change: Change) -> AnyView {
    let pool = PoolId::new(&change.pool, &change.namespace);
    let row = cluster.pools.row(pool.key());
    let live = Memo::new(move |_| row.read().as_ref().map(|row| row.pool.clone()));
    let ways = Memo::new({
        let change = change.clone();
        move |_| {
            let live = live.read();
            let file = bring_back(&change, live.as_ref());
            (revert(&change, live.as_ref()), file)
        }
    });
    let hidden = change.hides_values.then_some(HIDDEN_VALUES);
    let go = go();
    let button = move |label: &'static str, ability: Ability, pool: PoolId, proposal: Proposal| {
        // An old manifest may no longer be valid, and only the editor can mend it.
        let (session, refused) = (session(), proposal.clone());
        let on_refusal = Some(Callback::new(move |_| {
            if let Some(editor) = as_draft(&session.user, cluster, &refused) {
                go.run(editor);
            }
        }));
        let run =
            move |()| cluster.show(Review { on_refusal, ..Review::of(proposal.clone()) }.into());
        let denial = Signal::derive(move || {
            cluster.review_denial(ability, &pool).or(hidden.map(String::from))
        });
        view! { <Action label run denial /> }
    };
    let offer = move || {
        let (edit, file) = ways.get();
        if let Some(edit) = edit {
            return Some(button(
                "Revert",
                Ability::Edit,
                pool.clone(),
                Proposal::Edit(pool.clone(), edit.into()),
            ));
        }
        Some(button("Bring back", Ability::Create, pool.clone(), Proposal::File(file?)))
    };
    offer.into_any()
}
