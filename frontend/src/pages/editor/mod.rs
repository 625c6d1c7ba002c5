//! Creating and editing: a form and YAML, side by side, over one text.

mod draft;
mod draft_store;
mod fields;
mod form;
mod live;
mod metadata;
mod review;
mod schedule;
mod tabs;

use crate::{
    api::{self, Answer},
    state::{Cluster, PoolId, Proposal, Review, session},
    ui::{
        Action, Assistant, ChosenFile, CodeEditor, OpenFile, PageTitle, Tone, Typing, loaded,
        plain_notice, problem_notice, read_file,
    },
    url::{Query, go},
};
use draft::Draft;
use draft_store::{DraftStore, Record};
use leptos::{ev::DragEvent, prelude::*};
use live::{Comparison, NameTaken, PoolGone};
use pooldeck_shared::{
    api::{ClusterInfo, Edit, Manifest, PoolFile, Problem},
    editor::{
        change,
        draft::{Version, value_of},
    },
    manifest::{self, assist, schema::Schema, validate::Rules},
    model::Ability,
};
use review::review_of;
use tabs::{DraftEnded, OtherDrafts};

/// Edits `pool`, or makes a new one: from scratch, or as a copy of `?from=`.
pub fn editor_page(pool: Option<PoolId>) -> AnyView {
    if pool.is_some() {
        return page_from(pool.clone(), pool);
    }
    // From one copy to the next only the query changes, and the router keeps the page.
    let from = Query::new("from");
    let namespace = Query::new("namespace");
    let source =
        Memo::new(move |_| Some(PoolId { name: from.given()?, namespace: namespace.given() }));
    let page = |source| page_from(source, None);
    view! { <For each=move || [source.get()] key=Clone::clone children=page /> }.into_any()
}

/// Keeps a change from History as this tab's draft, and gives the address of the editor that opens it.
pub fn as_draft(user: &str, cluster: Cluster, proposal: &Proposal) -> Option<String> {
    let (pool, version) = match proposal {
        Proposal::Edit(pool, edit) => {
            let base = Manifest { yaml: edit.base.clone(), uid: edit.uid.clone() };
            (Some(pool), Version::new(&edit.yaml, base))
        }
        Proposal::File(file) => {
            let starter = manifest::starter(cluster.info.read_untracked().namespace.as_deref());
            let base = Manifest { yaml: manifest::write(&starter), uid: String::new() };
            (None, Version::new(&file.yaml, base))
        }
        Proposal::Set { .. } | Proposal::Adopt(..) => return None,
    };
    let mut record = Record::typed(version, None);
    record.is_from_history = true;
    DraftStore::new(user, &cluster.name(), pool.is_none(), pool).save(record);
    Some(pool.map_or(cluster.link("/new"), |pool| cluster.pool_link(pool, "/edit")))
}

fn page_from(source: Option<PoolId>, pool: Option<PoolId>) -> AnyView {
    let cluster = Cluster::get();
    let is_new = pool.is_none();
    let title = pool.as_ref().map_or("New Node Pool".into(), |pool| format!("Edit {}", pool.name));
    let draft_store = DraftStore::new(&session().user, &cluster.name(), is_new, source.as_ref());
    let stored = draft_store.restore().map(|record| record.version().base);
    let retry = Trigger::new();
    let start = api::fetched(move || {
        retry.track();
        let fetching = fetch_start(cluster, source.clone(), is_new);
        let stored = stored.clone();
        // With a draft in hand, the editor opens even if the cluster is down or the pool is gone.
        async move { fetching.await.or_else(|problem| stored.ok_or(problem)) }
    });
    let is_connected = Memo::new(move |_| cluster.pools.has_live_pools());
    Effect::new(move || {
        if is_connected.get() && matches!(*start.read_untracked(), Some(Err(_))) {
            retry.notify();
        }
    });
    let editor = move |start| {
        let draft = Draft::open(draft_store.clone(), start);
        view! { <Editor pool=pool.clone() draft /> }
    };
    view! {
        <PageTitle title />
        {loaded(start, editor)}
    }
    .into_any()
}

async fn fetch_start(cluster: Cluster, source: Option<PoolId>, is_new: bool) -> Answer<Manifest> {
    let fresh = match source {
        Some(pool) => {
            let live: Manifest = api::get(&cluster.pool_api(&pool, "/manifest")).await?;
            if !is_new {
                return Ok(live);
            }
            manifest::duplicate(&value_of(&live.yaml).unwrap_or_default())
        }
        None => {
            let info: ClusterInfo = api::get(&cluster.api("")).await?;
            manifest::starter(info.namespace.as_deref())
        }
    };
    Ok(Manifest { yaml: manifest::write(&fresh), uid: String::new() })
}

#[component]
fn Editor(pool: Option<PoolId>, draft: Draft) -> impl IntoView {
    let cluster = Cluster::get();
    let go = go();
    let is_new = pool.is_none();
    let pool = StoredValue::new(pool);
    let text = draft.text;
    let standing = pool.get_value().map(|pool| live::watch(&pool, draft));

    let session = session();
    let fetched_schema = api::fetched_from::<Schema>(move || cluster.api("/schema"));
    let schema = Memo::new(move |_| {
        fetched_schema.get().and_then(Result::ok).unwrap_or_else(|| Schema::documented().clone())
    });
    let base = Memo::new(move |_| value_of(&draft.base.read().yaml).unwrap_or_default());
    let checked = Memo::new(move |_| {
        let rules = Rules { schema: &schema.read(), catalog: &session.catalog };
        change::check_draft(&text.read(), (!is_new).then_some(&*base.read()), rules)
    });

    // What the cluster refused stays marked until the user changes the text that it refused.
    let last_refusal = RwSignal::new(None::<(String, Box<Problem>)>);
    let refusal = Memo::new(move |_| {
        let (refused_text, problem) = last_refusal.get()?;
        (refused_text == *text.read() || draft.is_received()).then_some(problem)
    });
    Effect::new(move || {
        draft.edits.track();
        last_refusal.set(None);
    });
    let typing = Typing::default();
    let fields = fields::Fields::over(text, base, typing);
    let remarks = Memo::new(move |_| match refusal.get() {
        Some(problem) if !problem.findings.is_empty() => problem.findings,
        _ => checked.get().remarks,
    });

    let on_refusal =
        Callback::new(move |problem| last_refusal.set(Some((text.get_untracked(), problem))));
    let review = Callback::new(move |()| {
        let proposal = proposal(pool.get_value(), draft, checked.read_untracked().is_file);
        let review = review_of(cluster, proposal, draft, go);
        cluster.show(Review { on_refusal: Some(on_refusal), ..review }.into());
    });
    let denied = match pool.get_value() {
        Some(pool) => cluster.pool_denial(Ability::Edit, &pool),
        None => cluster.denial(Ability::Create),
    };
    let taken = Memo::new(move |_| {
        live::namesake(cluster, &fields.shown.read()).filter(|_| is_new && fields.is_readable())
    });
    let obstacle = Signal::derive(move || {
        if taken.read().is_some() {
            return Some("Choose another name first.".to_owned());
        }
        if fields.holds_keys() {
            return Some("Two rows of the form have the same key. Change or remove one.".into());
        }
        (!checked.read().can_be_reviewed()).then(|| "Fix the errors first.".into())
    });
    let marks = typing.then(move || {
        remarks
            .get()
            .into_iter()
            .chain(taken.read().as_ref().map(|_| live::name_is_taken()))
            .collect()
    });
    let is_file = Memo::new(move |_| checked.read().is_file);
    let nothing_to_discard = Signal::derive(move || {
        (!draft.is_changed() && !fields.holds_keys()).then(|| "Nothing has changed.".to_owned())
    });
    let discard = move |()| {
        fields.forget_keys();
        draft.discard();
    };

    let file_problem = RwSignal::new(None);
    let file_opened = Callback::new(move |file: Answer<ChosenFile>| {
        let file = file.and_then(ChosenFile::text);
        fields.forget_keys();
        file_problem.set(file.map(|file| text.set(file)).err())
    });
    let dropped = move |event: DragEvent| {
        event.prevent_default();
        read_file(event.data_transfer().and_then(|data| data.files()), file_opened);
    };
    let assistant = assistant(text, schema);
    let is_received = Callback::new(move |()| draft.is_received());
    view! {
        <div class="workbench" on:dragover=|event| event.prevent_default() on:drop=dropped>
            <Show when=move || !is_file.get() fallback=form::NoForm>
                <form::Form fields=fields.marked_by(marks.into()) is_new />
            </Show>
            <div class="stack sticky">
                <div class="row">
                    <OpenFile label="Open a file" opened=file_opened />
                    <Action label="Discard draft" run=discard denial=nothing_to_discard />
                    <span class="note grow draft-state">{move || draft.state()}</span>
                    <Action label="Review" class="primary" run=review denial=obstacle />
                </div>
                {move || denied.get().map(only_a_preview)}
                {move || taken.get().map(|pool| view! { <NameTaken pool /> })}
                {standing.map(|standing| view! { <PoolGone draft standing /> })}
                <DraftEnded draft />
                <CodeEditor label="Manifest" text remarks assistant is_received typing />
                {move || file_problem.get().map(|problem| problem_notice(&problem))}
                {standing.map(|standing| view! { <Comparison draft standing fields /> })}
                <OtherDrafts draft />
            </div>
        </div>
    }
}

fn only_a_preview(title: String) -> impl IntoView {
    plain_notice(
        Tone::Info,
        &title,
        "You can still see what a change would cost and end, with Review.",
    )
}

fn assistant(text: RwSignal<String>, schema: Memo<Schema>) -> Assistant {
    let session = session();
    let complete = move |before: String| {
        api::json(&assist::complete(&before, &schema.read(), &session.catalog))
    };
    let explain = move |before: String| {
        // The editor counts a line break as one character.
        let text = text.read().replace("\r\n", "\n");
        assist::explain(&text, before.len(), &schema.read()).unwrap_or_default()
    };
    Assistant { complete: Callback::new(complete), explain: Callback::new(explain) }
}

fn proposal(pool: Option<PoolId>, draft: Draft, is_file: bool) -> Proposal {
    let yaml = draft.text.get_untracked();
    let opened = draft.base.get_untracked();
    match pool {
        Some(pool) if !is_file => {
            Proposal::Edit(pool, Edit::new(opened.yaml, yaml, opened.uid).into())
        }
        Some(_) => Proposal::File(PoolFile { yaml, opened: Some(opened) }),
        None => Proposal::File(PoolFile { yaml, opened: None }),
    }
}
