//! A change that comes in a link, as from an agent. It leads to the usual review.

use crate::{
    api::{self, Answer},
    components::{Feed, when_known},
    state::{Ask, Cluster, Modal, PoolId, Proposal, Review, submit::Submission},
    ui::{Action, CodeBlock, PageTitle, Section, facts, link, problem_notice},
    url::Query,
};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{Manifest, PoolFile},
    editor::change::{new_pool, patch_spec},
    manifest,
};
use serde_json::{Value, json};

/// Without a `uid` it is a new pool, and without a `spec` a delete.
#[derive(Clone)]
struct Linked {
    pool: PoolId,
    uid: Option<String>,
    spec: Option<Value>,
}

#[component]
pub fn LinkedChange() -> impl IntoView {
    let cluster = Cluster::get();
    let [name, namespace, uid, spec, reason] = ["pool", "namespace", "uid", "spec", "reason"]
        .map(|name| untrack(|| Query::new(name).given()));
    let spec = spec.map(|text| serde_json::from_str(&text).ok().filter(Value::is_object));
    let is_whole = spec.as_ref().map_or(uid.is_some(), Option::is_some);
    let content = match name.filter(|_| is_whole) {
        Some(name) => {
            let linked = Linked { pool: PoolId { name, namespace }, uid, spec: spec.flatten() };
            when_known(cluster.pools, Feed::Pools, move || {
                body(cluster, linked.clone(), reason.clone())
            })
            .into_any()
        }
        None => problem_notice(&api::problem(
            "This link is not whole",
            "Ask for it again, and copy all of it.",
        )),
    };
    view! {
        <PageTitle title="Prepared change" />
        {content}
    }
}

fn body(cluster: Cluster, linked: Linked, reason: Option<String>) -> AnyView {
    let verb = match (&linked.uid, &linked.spec) {
        (None, _) => "Create",
        (_, None) => "Delete",
        _ => "Change",
    };
    let mut about = vec![("What", format!("{verb} the pool {}", linked.pool.key()))];
    about.extend(reason.clone().map(|reason| ("Reason given", reason)));
    let fields = linked.spec.as_ref().map(|spec| manifest::write(&json!({ "spec": spec })));
    let page = linked
        .uid
        .as_ref()
        .map(|_| link("button", cluster.pool_link(&linked.pool, ""), "Open the pool"));
    let problem = RwSignal::new(None);
    let owner = Owner::current().unwrap_or_default();
    let open = Callback::new(move |()| {
        let (linked, reason, owner) = (linked.clone(), reason.clone(), owner.clone());
        spawn_local(async move {
            let ask = ask_of(cluster, linked).await;
            // `None` says that the page is still there.
            if problem.try_set(ask.as_ref().err().cloned()).is_none()
                && let Ok(ask) = ask
            {
                let submission = owner.with(|| {
                    Submission::open(cluster.name(), cluster.info.get_untracked().namespace, ask)
                });
                submission.reason.set(reason.unwrap_or_default());
                cluster.show(Modal::Resume(submission));
            }
        });
    });
    untrack(|| open.run(()));
    view! {
        <p class="note">
            "Someone, or their agent, has put this change into a link. Opening the link changes nothing."
        </p>
        <Section title="What the link asks for">
            <div class="card stack">
                {facts(about)} {fields.map(|text| view! { <CodeBlock label="Fields" text /> })}
                {move || problem.get().map(|problem| problem_notice(&problem))} <div class="row">
                    <Action label="Review it" run=open />
                    {page}
                </div>
            </div>
        </Section>
    }
    .into_any()
}

async fn ask_of(cluster: Cluster, Linked { pool, uid, spec }: Linked) -> Answer<Ask> {
    let row =
        cluster.pools.rows.try_read_untracked().and_then(|rows| rows.get(&pool.key()).cloned());
    let ask = |proposal| {
        Ask::Pools(
            Review { title: "Review the change in this link", ..Review::of(proposal) }.into(),
        )
    };
    let outdated = |why: &str| api::problem("This link is out of date", why);
    let Some(uid) = uid else {
        let yaml = new_pool(&pool.name, pool.namespace.as_deref(), &spec.unwrap_or_default());
        return match row {
            None => Ok(ask(Proposal::File(PoolFile { yaml, opened: None }))),
            Some(_) => Err(outdated("A pool of this name exists by now.")),
        };
    };
    let row = row.filter(|row| row.pool.uid == uid);
    let row =
        row.ok_or_else(|| outdated("The pool that it is about is gone, or you may not see it."))?;
    let Some(spec) = spec else { return Ok(Ask::Delete(row)) };
    let Manifest { yaml, .. } = api::get(&cluster.pool_api(&pool, "/manifest")).await?;
    let edit = patch_spec(&yaml, &uid, &spec).map_err(|remark| outdated(&remark.message))?;
    Ok(ask(Proposal::Edit(pool, edit.into())))
}
