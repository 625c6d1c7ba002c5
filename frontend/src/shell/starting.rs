//! The page's first request, which nothing else can do without.

use crate::{
    api::{self, Fetched},
    ui::{PageTitle, problem_notice},
};
use leptos::prelude::*;
use pooldeck_shared::api::{Problem, Session};
use std::time::Duration;

const PAUSE: Duration = Duration::from_secs(2);

/// Pooldeck did not answer, or something that it needs did not.
fn may_pass(problem: &Problem) -> bool {
    matches!(problem.status, 0 | 429 | 500..)
}

/// Asks until there is an answer that waiting would not change.
pub fn fetch_session() -> Fetched<Session> {
    let again = Trigger::new();
    let session = api::fetched_from::<Session>(move || {
        again.track();
        "api/v1/session".into()
    });
    Effect::new(move || {
        if matches!(&*session.read(), Some(Err(problem)) if may_pass(problem)) {
            set_timeout(move || again.notify(), PAUSE);
        }
    });
    session
}

pub fn not_started(problem: &Problem) -> AnyView {
    let promise = may_pass(problem)
        .then(|| view! { <p class="note">"This page keeps trying, and opens by itself."</p> });
    view! {
        <main class="narrow">
            <PageTitle title="Pooldeck" />
            {problem_notice(problem)}
            {promise}
        </main>
    }
    .into_any()
}
