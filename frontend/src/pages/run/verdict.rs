//! Is it the code or a Node?

use crate::{
    calendar::date_and_time,
    components::suspects::{afterwards, suspect_step},
    state::Cluster,
    ui::{Notice, Tone, link},
};
use leptos::prelude::*;
use pooldeck_shared::{
    model::Hold,
    record::{AttemptOutcome, RunStory, Suspect, VerdictKind},
};

const SUSPECTS_SHOWN: usize = 3;

pub fn of(cluster: Cluster, story: &RunStory) -> AnyView {
    let verdict = story.verdict.clone();
    let is_sure = story.attempts.iter().all(|it| it.outcome != AttemptOutcome::Stopped);
    let tone = match verdict.kind {
        VerdictKind::LikelyHardware => Tone::Danger,
        VerdictKind::NoFailures if is_sure && story.losses.is_empty() => Tone::Good,
        VerdictKind::NoFailures | VerdictKind::NoAttempts => Tone::Info,
        VerdictKind::PossiblyHardware
        | VerdictKind::NoNode
        | VerdictKind::SameNodes
        | VerdictKind::CannotTell
        | VerdictKind::OutOfMemory
        | VerdictKind::LostNode => Tone::Warning,
    };
    let suspect = |(place, suspect): (usize, &Suspect)| {
        let evidence = (place > 0).then(|| view! { <p>{suspect.evidence.clone()}</p> });
        let step = suspect.has_work.filter(|_| suspect.likely || suspect.hold.is_some());
        let step =
            step.map(|has_work| suspect_step(&suspect.node, suspect.hold.is_some(), has_work));
        let state = match (&suspect.hold, suspect.has_work) {
            (Some(Hold { by, since: Some(since), .. }), _) => {
                Some(format!("{by} has held {} since {}.", suspect.node, date_and_time(*since)))
            }
            (Some(_), _) => Some(format!("{} is held.", suspect.node)),
            (None, None) => Some(format!("{} is no longer in the cluster.", suspect.node)),
            (None, Some(_)) => None,
        };
        let page =
            link("button", cluster.node_link(&suspect.node), &format!("Open {}", suspect.node));
        view! {
            {evidence}
            {afterwards(suspect.afterwards.as_ref())}
            {state.map(|text| view! { <p>{text}</p> })}
            <div class="row">{step} {page}</div>
        }
    };
    let suspects =
        story.suspects.iter().take(SUSPECTS_SHOWN).enumerate().map(suspect).collect_view();
    let has_failed = story.attempts.iter().any(|it| it.outcome == AttemptOutcome::Failed);
    let latest = story.attempts.last().filter(|_| has_failed).and_then(|latest| {
        let since = date_and_time(latest.ended.or(latest.up).unwrap_or(latest.began));
        match latest.outcome {
            AttemptOutcome::Running => {
                Some(format!("The run's latest attempt has run since {since}."))
            }
            AttemptOutcome::Succeeded => {
                Some(format!("The run's latest attempt succeeded on {since}."))
            }
            _ => None,
        }
    });
    view! {
        <article class="run-verdict" aria-label="Verdict">
            <Notice tone title=verdict.title>
                <p>{verdict.detail}</p>
                {latest.map(|text| view! { <p>{text}</p> })}
                {suspects}
            </Notice>
        </article>
    }
    .into_any()
}
