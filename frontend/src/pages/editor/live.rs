//! What the cluster has to say about a draft.

use super::{
    Draft,
    draft_store::{DraftStore, Hold, Record},
    fields::Fields,
};
use crate::{
    state::{Cluster, Link, PoolId, session},
    ui::{Action, Notice, Tone, evidence},
    url::go,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Manifest, Source},
    editor::draft::{self, Cause, Difference, Version, value_of},
    manifest::{self, Remark},
    text::at_most,
};
use serde_json::Value;

/// A pasted file can differ in hundreds of fields, and the review shows them all.
const FIELDS_SHOWN: usize = 12;

/// The live pool that a single manifest names.
pub fn namesake(cluster: Cluster, manifest: &Value) -> Option<PoolId> {
    let metadata = &manifest["metadata"];
    let home = cluster.info.get().namespace;
    let namespace = home.map(|home| metadata["namespace"].as_str().map_or(home, String::from));
    let pool = PoolId { name: metadata["name"].as_str()?.into(), namespace };
    cluster.pools.rows.read().contains_key(&pool.key()).then_some(pool)
}

pub fn name_is_taken() -> Remark {
    let remark = Remark::error("name", "Another pool has this name.", "", 0..0);
    Remark { field: "metadata.name".into(), ..remark }
}

#[component]
pub fn NameTaken(pool: PoolId) -> impl IntoView {
    let edit = Cluster::get().pool_link(&pool, "/edit");
    view! {
        <Notice tone=Tone::Danger title=format!("A pool named {} exists already", pool.name)>
            <p>"Choose another name, or " <a href=edit>"edit that pool"</a> "."</p>
        </Notice>
    }
}

/// What is known of the pool that is being edited.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Live,
    /// It may have changed unseen.
    Stale,
    Deleting,
    Deleted,
    MadeAgain,
}

/// Keeps `draft.live` current, but only from a stream that is.
pub fn watch(pool: &PoolId, draft: Draft) -> Memo<Standing> {
    let stream = Cluster::get().watch_pool(pool);
    let detail = stream.only();
    let is_current = Memo::new(move |_| stream.has_live_pools());
    let latest = Memo::new(move |_| {
        let detail = detail.get().filter(|_| is_current.get())?;
        Some(Manifest { yaml: detail.manifest.clone(), uid: detail.row.pool.uid.clone() })
    });
    Effect::new(move || {
        if let Some(latest) = latest.get() {
            draft.live.set(latest);
        }
    });
    Memo::new(move |_| {
        // The manifest has only just been fetched.
        let is_starting = stream.link.get() == Link::Opening
            || (stream.link.get() == Link::Open && stream.sources.read().pools == Source::Loading);
        match detail.get() {
            _ if !is_current.get() && !is_starting => Standing::Stale,
            None if is_current.get() => Standing::Deleted,
            Some(detail) if detail.row.pool.deleting => Standing::Deleting,
            _ if draft.live.read().uid != draft.base.read().uid => Standing::MadeAgain,
            _ => Standing::Live,
        }
    })
}

/// Says so if the pool that was opened is gone, and offers a way on.
#[component]
pub fn PoolGone(draft: Draft, standing: Memo<Standing>) -> impl IntoView {
    let notice = move || match standing.get() {
        Standing::Live | Standing::Stale => None,
        Standing::Deleting => Some(deleted(draft, "This pool is being deleted")),
        Standing::Deleted => Some(deleted(draft, "This pool has been deleted")),
        Standing::MadeAgain => Some(made_again(draft)),
    };
    view! { <div role="status">{notice}</div> }
}

fn deleted(draft: Draft, title: &'static str) -> AnyView {
    let cluster = Cluster::get();
    let go = go();
    let draft_store = DraftStore::new(&session().user, &cluster.name(), true, None);
    let failure = RwSignal::new(None);
    let run = move |()| {
        let no_pool = Manifest { yaml: String::new(), uid: String::new() };
        let version = Version::new(draft.text.get_untracked(), no_pool);
        if draft_store.save(Record::typed(version, None)).hold == Hold::Unshared {
            return failure.set(Some("This browser cannot keep the draft. Copy the YAML by hand."));
        }
        draft.discard();
        go.run(cluster.link("/new"));
    };
    view! {
        <Notice tone=Tone::Danger title>
            <p>"It cannot be edited any more. Your draft is still here. " {failure}</p>
            <Action label="Make a new pool from this draft" run />
        </Notice>
    }
    .into_any()
}

fn made_again(draft: Draft) -> AnyView {
    let failure = RwSignal::new(None);
    let run = move |()| {
        if !draft.move_to_new_pool() {
            failure.set(Some("Fix the YAML first, or discard the draft."));
        }
    };
    view! {
        <Notice tone=Tone::Danger title="This pool was deleted and made again">
            <p>
                "Your draft is of the old pool. Carry your own changes over to the new one, or \
                 discard the draft. " {failure}
            </p>
            <Action label="Use my draft for the new pool" run />
        </Notice>
    }
    .into_any()
}

/// Where the draft differs from the live pool, and what has moved there.
#[component]
pub fn Comparison(draft: Draft, standing: Memo<Standing>, fields: Fields) -> impl IntoView {
    let meaning = |manifest: RwSignal<Manifest>| {
        Memo::new(move |_| value_of(&manifest.read().yaml).unwrap_or_default())
    };
    let [opened, base, live] = [draft.opened, draft.base, draft.live].map(meaning);
    let differences = Memo::new(move |_| {
        // The form has read the text already, unless it is a file.
        let mine = match &*fields.parsed.read() {
            Some(only) => manifest::clean(only),
            None => draft::pool_in(&draft.text.read(), &base.read())?,
        };
        Some(draft::differences(&opened.read(), &base.read(), &mine, &live.read()))
    });
    let moved = Memo::new(move |_| manifest::changed_fields(&opened.read(), &live.read()));
    let is_successor = Memo::new(move |_| draft.opened.read().uid != draft.live.read().uid);
    let has_pool = Memo::new(move |_| matches!(standing.get(), Standing::Live | Standing::Stale));
    let is_stale = move || standing.get() == Standing::Stale;
    view! {
        <Show when=move || has_pool.get()>
            <section class="differences" aria-label="Differences from the live pool">
                {move || listed(differences.get(), is_stale())}
            </section>
            {move || moved_notice(moved.get(), is_successor.get())}
        </Show>
    }
}

fn listed(differences: Option<Vec<Difference>>, is_stale: bool) -> AnyView {
    let pool = if is_stale { "the pool as it was last seen" } else { "the live pool" };
    let title = match differences.as_deref() {
        None => format!("The YAML cannot be compared with {pool}"),
        Some([]) => format!("No difference from {pool}"),
        Some(_) => format!("Differs from {pool}"),
    };
    let unreadable = differences.is_none().then(|| {
        view! { <p class="note">"It has an error, or it does not hold this pool exactly once."</p> }
    });
    let doubt = is_stale.then(|| {
        let note = "Changes to the pool are not arriving now. The review reads it afresh.";
        view! { <p class="note">{note}</p> }
    });
    let differences = differences.unwrap_or_default();
    let hidden = differences.len().saturating_sub(FIELDS_SHOWN);
    let lines = differences.into_iter().take(FIELDS_SHOWN).map(line).collect_view();
    let more = (hidden > 0).then(|| view! { <li class="note">{format!("and {hidden} more")}</li> });
    view! {
        <strong>{title}</strong>
        {unreadable}
        {doubt}
        <ul>{lines} {more}</ul>
    }
    .into_any()
}

fn line(difference: Difference) -> AnyView {
    let caution = match difference.cause {
        Cause::Contested => {
            Some("Someone else changed this too. The review asks which value stays.")
        }
        Cause::Undoes => Some("This undoes a change that was made since you opened the pool."),
        Cause::Behind => Some("You have not changed this, so the live value stays."),
        _ => None,
    };
    let caution = caution
        .map(|caution| view! { <p class="mark warning">{Tone::Warning.icon()} {caution}</p> });
    view! {
        <li>
            <code>{difference.change}</code>
            {caution}
        </li>
    }
    .into_any()
}

fn moved_notice(changes: Vec<String>, is_successor: bool) -> Option<AnyView> {
    let title = match (is_successor, changes.is_empty()) {
        (true, _) => "This is a new pool with the name of the one that you opened",
        (false, false) => "Changed in the cluster since you opened it",
        (false, true) => return None,
    };
    let notice = view! {
        <Notice tone=Tone::Info title>
            {evidence(at_most(FIELDS_SHOWN, changes))}
            <p>"Fields that you have not changed follow the cluster."</p>
        </Notice>
    };
    Some(notice.into_any())
}
