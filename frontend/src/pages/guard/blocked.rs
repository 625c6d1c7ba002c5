//! One blocked change: what it would do now, and its release.

use super::state_badge;
use crate::{
    api, calendar,
    components::consequences,
    glue::encode,
    state::{Cluster, PoolId},
    ui::{
        Action, Diff, Loading, Notice, PageTitle, Section, TextField, Tone, facts, link,
        plain_notice, problem_notice,
    },
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{DryRun, Problem},
    guard::{BlockedChange, BlockedReview, BlockedState, ReleaseRequest},
    review::Impact,
};

const NEXT_TRY: &str = "Nothing has been changed yet: they have to send it again. Flux does that by \
                        itself. Argo CD needs a new sync.";

/// What outlasts a new review.
#[derive(Clone, Copy)]
struct Form {
    path: StoredValue<String>,
    name: RwSignal<String>,
    reason: RwSignal<String>,
    is_sending: RwSignal<bool>,
    problem: RwSignal<Option<Box<Problem>>>,
    again: Trigger,
}

#[component]
pub fn BlockedPage(id: String) -> impl IntoView {
    let cluster = Cluster::get();
    let form = Form {
        path: StoredValue::new(cluster.api(&format!("/blocked/{}", encode(&id)))),
        name: RwSignal::default(),
        reason: RwSignal::default(),
        is_sending: RwSignal::default(),
        problem: RwSignal::default(),
        again: Trigger::new(),
    };
    // Not its tries, which Flux adds while someone types.
    let state = Memo::new(move |_| {
        cluster.info.read().blocked.iter().find(|change| change.id == id).map(|it| it.state)
    });
    let answer = api::fetched_from::<BlockedReview>(move || {
        state.with(|_| form.again.track());
        form.path.get_value()
    });
    let answer = Memo::new(move |_| answer.get());
    let badge = move || Some(state_badge(answer.get()?.ok()?.change.state));
    let dismiss = move |()| {
        let path = form.path.get_value();
        spawn_local(async move {
            let answer =
                api::send::<BlockedChange>(Method::DELETE, &path, &DryRun::default()).await;
            form.problem.try_set(answer.err());
            form.again.notify();
        });
    };
    let dismissal = move || {
        let review = answer.get()?.ok()?;
        let is_released = review.change.state == BlockedState::Released;
        let label = if is_released { "Withdraw the release" } else { "Dismiss" };
        Some(view! { <Action label run=dismiss denial=review.impact?.denial /> })
    };
    let content = move || match answer.get() {
        None => Loading().into_any(),
        Some(Err(problem)) => problem_notice(&problem),
        Some(Ok(review)) => body(cluster, review, form),
    };
    view! {
        <PageTitle title="Blocked change">
            {badge}
            <div class="buttons">
                {dismissal} <Action label="Review again" run=move |()| form.again.notify() />
            </div>
        </PageTitle>
        {move || form.problem.get().map(|problem| problem_notice(&problem))}
        {content}
    }
}

fn body(cluster: Cluster, review: BlockedReview, form: Form) -> AnyView {
    let BlockedReview { change, diff, impact } = review;
    let pool = PoolId::new(&change.pool, &change.namespace);
    let history = pool.within(cluster.link(&format!("/history?pool={}", encode(&pool.name))));
    let review = match &impact {
        None => view! {
            <Notice tone=Tone::Info title="There is nothing left to release">
                <p>
                    "The pool has been given that spec, or is gone, or an admin has dismissed the change. "
                    {link("", history, "See its history")} "."
                </p>
            </Notice>
        }
        .into_any(),
        Some(impact) => {
            let (effects, diff) = (consequences(impact), Some(diff).filter(|it| !it.is_empty()));
            view! {
                <Section title="What it would do now">
                    {effects} {diff.map(|text| view! { <Diff text /> })}
                </Section>
            }
            .into_any()
        }
    };
    let (title, about) = (change.title(), about(&change));
    let release = impact.map(|impact| release(&change, impact, form));
    view! {
        <p class="verdict">{title}</p>
        <div class="columns">
            <div class="stack">{review}</div>
            <div class="stack">
                {release.map(|release| view! { <Section title="Release">{release}</Section> })}
                <Section title="Last try">
                    <div class="card">{about}</div>
                </Section>
            </div>
        </div>
    }
    .into_any()
}

fn about(change: &BlockedChange) -> AnyView {
    facts(vec![
        ("By", change.user.clone()),
        ("When", calendar::date_and_time(change.at)),
        ("Sent as", if change.is_dry_run { "Dry runs only" } else { "A write" }.into()),
        ("Refused because", change.objection.in_words().into()),
        ("Tries so far", change.tries.to_string()),
    ])
}

fn release(change: &BlockedChange, impact: Impact, form: Form) -> AnyView {
    if let Some(released) =
        change.released.as_ref().filter(|_| change.state == BlockedState::Released)
    {
        let until = calendar::date_and_time(released.until);
        let title = format!("{} has released it until {until}", released.by);
        return view! { <div role="status">{plain_notice(Tone::Good, &title, NEXT_TRY)}</div> }
            .into_any();
    }
    if let Some(why) = impact.obstacle() {
        return plain_notice(Tone::Warning, "You cannot release this", why);
    }
    let (pool, need) = (change.pool.clone(), impact.needs_reason.clone());
    let name_label = format!("Type {pool} to confirm");
    let needs_reason = need.is_some();
    let denial = Signal::derive(move || match () {
        _ if form.is_sending.get() => Some("Sending…".into()),
        _ if form.name.read().trim() != pool => Some(format!("Type {pool} first.")),
        _ => {
            (needs_reason && form.reason.read().trim().is_empty()).then(|| "Give a reason.".into())
        }
    });
    let run = move |()| {
        let request = ReleaseRequest {
            confirm: Some(form.name.read().trim().into()),
            reviewed: Some(impact.clone()),
            reason: Some(form.reason.get()).filter(|reason| !reason.trim().is_empty()),
            dry_run: false,
        };
        let path = form.path.get_value() + "/release";
        form.is_sending.set(true);
        spawn_local(async move {
            let answer = api::send::<BlockedReview>(Method::POST, &path, &request).await;
            form.problem.try_set(answer.err());
            form.name.try_set(String::new());
            form.is_sending.try_set(false);
            form.again.notify();
        });
    };
    let earlier = change.released.as_ref().map(|released| {
        let text = format!("{}'s release has run out, or the change has outgrown it.", released.by);
        view! { <p class="note">{text}</p> }
    });
    let scope = format!(
        "A release lets {} make this very change once, within an hour, unless it would by then end \
         more than this review shows.",
        change.user
    );
    view! {
        <div class="card stack">
            <p>{scope}</p>
            {earlier}
            <TextField
                label=if needs_reason { "Reason" } else { "Reason, for the audit log (optional)" }
                value=form.reason
            />
            {need.map(|why| view! { <p class="note">{why}</p> })}
            <TextField label=name_label value=form.name />
            <div class="buttons">
                <Action label="Release" class="danger" run denial />
            </div>
        </div>
    }
    .into_any()
}
