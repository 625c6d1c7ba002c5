//! The pool's schedule: how it stands, what comes next, and its week.

use super::{Detail, edit_denial};
use crate::{
    api,
    calendar::date_and_time,
    components::week::week,
    state::{Cluster, PoolId},
    ui::{Action, Badge, Section, Tone, problem_notice},
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::PoolRow,
    model::{ScheduleState, ScheduleStatus},
    text::count,
};
use std::sync::Arc;

#[component]
pub fn Schedule(detail: Detail, row: Memo<Arc<PoolRow>>) -> impl IntoView {
    let status = Memo::new(move |_| detail.read().schedule.clone());
    let schedule = Memo::new(move |_| row.read().pool.spec.schedule.clone());
    let (cluster, denial, failure) = (Cluster::get(), edit_denial(row), RwSignal::new(None));
    let resume = move |()| {
        let path = cluster.pool_api(&PoolId::of(&row.read_untracked().pool), "/schedule/resume");
        spawn_local(async move {
            failure.try_set(
                api::send::<PoolRow>(Method::POST, &path, &serde_json::json!({})).await.err(),
            );
        });
    };
    let standing = move |ScheduleStatus { state, text, next }| {
        let tone = match state {
            ScheduleState::Following => Tone::Good,
            ScheduleState::Waiting => Tone::Waiting,
            ScheduleState::Off | ScheduleState::Overridden => Tone::Info,
            ScheduleState::Stopped | ScheduleState::Refused => Tone::Warning,
        };
        let next = next.filter(|_| state.goes_on()).map(|due| {
            format!(
                " Its next step sets {} on {}, by your clock.",
                count(due.target_nodes, "Node"),
                date_and_time(due.at)
            )
        });
        let can_resume = matches!(state, ScheduleState::Stopped | ScheduleState::Overridden);
        let button =
            can_resume.then(|| view! { <Action label="Resume the schedule" run=resume denial /> });
        view! {
            <div class="row">
                <Badge tone text=state.word() />
                {button}
            </div>
            <p>{text} {next}</p>
        }
    };
    let picture = move || {
        let schedule = schedule.get()?;
        Some((
            week(&schedule),
            view! { <small>"Target Nodes, by the clock in " {schedule.time_zone}</small> },
        ))
    };
    view! {
        <Show when=move || status.read().is_some()>
            <Section title="Schedule">
                <div class="card stack">
                    {move || status.get().map(standing)}
                    {move || failure.get().map(|problem| problem_notice(&problem))} {picture}
                </div>
            </Section>
        </Show>
    }
}
