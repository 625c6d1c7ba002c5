//! A pool's pull requests, what became of them, and where the pool has drifted from its file.

use super::consequences::headline;
use crate::{
    api::{self, Answer},
    state::{Cluster, PoolId, Proposal, Review},
    ui::{Action, Ago, Badge, Notice, Section, Tone, evidence, plain_notice, table},
};
use leptos::prelude::*;
use pooldeck_shared::api::{
    Drift, DriftedField, NextSync, PullRequest, PullRequests, RequestState,
};
use serde_json::Value;
use std::time::Duration;

const REFRESH: Duration = Duration::from_secs(12);

pub fn request_link(request: &PullRequest) -> AnyView {
    let text = format!("#{} {}", request.number, request.title);
    view! {
        <a href=request.url.clone() target="_blank" rel="external noopener noreferrer">
            {text}
        </a>
    }
    .into_any()
}

/// What the repository says of a pool, for as long as its page is open.
#[derive(Clone, Copy)]
pub struct GitStatus {
    pool: StoredValue<PoolId>,
    /// `None` until the first has come. Without a repository it is empty.
    answer: RwSignal<Option<Answer<PullRequests>>>,
}

impl GitStatus {
    pub fn follow(pool: PoolId) -> Self {
        let cluster = Cluster::get();
        let has_repository = Memo::new(move |_| cluster.info.read().repository.is_some());
        let nothing = || Some(Ok(PullRequests::default()));
        let first = if has_repository.get_untracked() { None } else { nothing() };
        let (pool, answer) = (StoredValue::new(pool), RwSignal::new(first));
        Effect::new(move || {
            if !has_repository.get() {
                return answer.set(nothing());
            }
            let polled = api::polled::<PullRequests>(REFRESH, move || {
                cluster.writes.track();
                cluster.pool_api(&pool.read_value(), "/proposals")
            });
            Effect::new(move || answer.set(polled.get()));
        });
        Self { pool, answer }
    }

    pub fn is_loading(self) -> bool {
        self.answer.read().is_none()
    }

    /// Whether no sync is known to change the pool, and none may.
    pub fn agrees(self) -> bool {
        matches!(
            *self.answer.read(),
            Some(Ok(PullRequests { drift: None, drift_unknown: None, .. }))
        )
    }

    pub fn open_requests(self) -> Vec<PullRequest> {
        let all = self.answer.get().and_then(Result::ok).unwrap_or_default().requests;
        all.into_iter().filter(|request| request.state == RequestState::Open).collect()
    }

    /// How bad the drift is, if there is any.
    pub fn drift_tone(self) -> Option<Tone> {
        self.answer.read().as_ref()?.as_ref().ok()?.drift.as_ref().map(tone_of)
    }
}

/// Nothing, unless the pool has had a proposal.
#[component]
pub fn Proposals(git: GitStatus) -> impl IntoView {
    move || {
        let requests = git.answer.get()?.ok()?.requests;
        (!requests.is_empty()).then(|| {
            let titles = ["Pull request", "State", "#Opened"];
            let content = table("Pull requests", &titles, requests.iter().map(row));
            view! { <Section title="Proposals">{content}</Section> }
        })
    }
}

/// Nothing, unless the pool has drifted, or may have.
#[component]
pub fn PoolDrift(git: GitStatus) -> impl IntoView {
    move || {
        let content = match git.answer.get()? {
            Ok(PullRequests { drift: Some(drift), .. }) => {
                drift_notice(git.pool.get_value(), drift)
            }
            Ok(PullRequests { drift_unknown, .. }) => {
                let title = "Whether Git differs from the cluster is unknown";
                plain_notice(Tone::Unknown, title, &drift_unknown?)
            }
            Err(problem) => {
                let title = "Whether Git differs, or a proposal is open, is unknown";
                plain_notice(Tone::Unknown, title, &problem.detail)
            }
        };
        Some(view! { <Section title="In Git">{content}</Section> })
    }
}

fn tone_of(drift: &Drift) -> Tone {
    let can_end_work = drift.next_sync.as_ref().is_some_and(|sync| sync.can_end_work);
    if can_end_work { Tone::Danger } else { Tone::Warning }
}

fn drift_notice(pool: PoolId, drift: Drift) -> AnyView {
    let cluster = Cluster::get();
    let (tone, advice) = (tone_of(&drift), drift.advice());
    let Drift { fields, edit, next_sync, .. } = drift;
    let code = |text: String| view! { <code>{text}</code> }.into_any();
    let value = |value: Value| match value {
        Value::Null => "Not set".into_any(),
        value => code(value.to_string()),
    };
    let row = |DriftedField { field, in_git, in_cluster }| {
        vec![code(field), value(in_git), value(in_cluster)]
    };
    let rows =
        table("Drift", &["Field", ":In Git", ":In the cluster"], fields.into_iter().map(row));
    let propose = move |()| {
        let review = Review::of(Proposal::Adopt(pool.clone(), edit.clone().into()));
        cluster.show(Review { title: "Propose the cluster's values", ..review }.into());
    };
    let review = next_sync.map(|NextSync { verdict, can_end_work, at_stake }| {
        (headline(format!("The next sync: {verdict}"), !can_end_work), evidence(at_stake))
    });
    view! {
        <Notice tone title="Git differs from the cluster">
            {review}
            <p>{advice}</p>
        </Notice>
        {rows}
        <div>
            <Action label="Propose the cluster's values" run=propose />
        </div>
    }
    .into_any()
}

fn row(request: &PullRequest) -> Vec<AnyView> {
    let (tone, text, note) = match request.state {
        RequestState::Open if request.outdated => {
            (Tone::Warning, "Outdated", Some("The pool or its work has changed since its review"))
        }
        RequestState::Open => (Tone::Waiting, "Open", None),
        RequestState::Arrived => (Tone::Good, "Merged", Some("The cluster has it")),
        RequestState::Merged => (Tone::Info, "Merged", Some("Not synced yet, or changed since")),
        RequestState::Closed => (Tone::Unknown, "Closed", Some("It was not merged")),
    };
    let state = view! {
        <Badge tone text />
        {note.map(|note| view! { <small>{note}</small> })}
    };
    vec![request_link(request), state.into_any(), view! { <Ago at=request.opened_at /> }.into_any()]
}
