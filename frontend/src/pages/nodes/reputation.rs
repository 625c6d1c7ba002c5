//! What the record holds against one Node.

use crate::{
    api,
    calendar::date_and_time,
    components::suspects::{afterwards, attempts_table, grid, suspect_step},
    glue::encode,
    state::Cluster,
    ui::{Notice, Section, Tone, plain_notice},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{NodeRow, NodeStatus},
    model::Reputations,
    record::NodeAttempts,
};
use std::time::Duration;

const REFRESH: Duration = Duration::from_secs(10);

/// Whether it is accused, and then its notice has the page's primary button; the notices for the top
/// of its page; and the evidence for further down. `row` is `None` for a Node that is gone.
pub fn reputation(
    node: &str,
    row: impl Fn() -> Option<NodeRow> + Send + Sync + 'static,
) -> (Memo<bool>, [AnyView; 2]) {
    let cluster = Cluster::get();
    let path = cluster.api(&format!("/nodes/{}/attempts", encode(node)));
    let answer = api::polled::<NodeAttempts>(REFRESH, move || path.clone());
    let past = Memo::new(move |_| answer.get().and_then(Result::ok).unwrap_or_default());
    let row = Memo::new(move |_| row());
    let has_work = Memo::new(move |_| Some(row.read().as_ref()?.status == NodeStatus::Busy));
    let standing = Memo::new(move |_| {
        row.get().map(|it| (it.suspicion, it.hold.is_some(), it.back_from_fault))
    });
    let node = StoredValue::new(node.to_owned());
    let notices = move || {
        let (suspicion, is_held, back) = standing.get().unwrap_or_default();
        let NodeAttempts { suspect, afterwards: since, .. } = past.get();
        let accusation = match (suspicion, suspect) {
            (Some(it), _) => Some((Tone::Danger, it.title(), it.evidence)),
            (None, Some(it)) => {
                Some((Tone::Warning, format!("{} may be killing runs", it.node), it.evidence))
            }
            (None, None) => None,
        };
        let is_open = !is_held && standing.read().is_some();
        let notice = match accusation {
            Some((tone, title, evidence)) => {
                let step = has_work.get().map(|it| suspect_step(&node.get_value(), is_held, it));
                view! {
                    <Notice tone title>
                        <p>{evidence}</p>
                        {afterwards(since.as_ref())}
                        <div class="row">{step}</div>
                    </Notice>
                }
                .into_any()
            }
            None => since
                .filter(|_| !is_open)
                .map(|it| plain_notice(Tone::Info, "Since runs last failed on it", &it.text))
                .into_any(),
        };
        let back = back.map(|at| {
            let title = format!("It came back from a fault on {}", date_and_time(at));
            plain_notice(Tone::Info, &title, Reputations::WHY_SHAKY)
        });
        (notice, back)
    };
    let evidence = move || {
        let NodeAttempts { suspect, attempts, .. } = past.get();
        let is_held = standing.read().as_ref().is_some_and(|(_, is_held, _)| *is_held);
        let own = [node.get_value()];
        (!attempts.is_empty() && (suspect.is_some() || is_held)).then(|| {
            let grid = grid(cluster, &attempts, &own, &own);
            let table = attempts_table(cluster, &attempts, Some(&own[0]));
            view! { <Section title="The runs that failed on it, there and elsewhere">{grid} {table}</Section> }
        })
    };
    let is_accused = Memo::new(move |_| {
        past.read().suspect.is_some() || standing.read().as_ref().is_some_and(|it| it.0.is_some())
    });
    (is_accused, [notices.into_any(), evidence.into_any()])
}
