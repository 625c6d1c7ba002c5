//! The top of the inbox, for the first screen.

use crate::{
    components::level_tone,
    glue,
    state::{Cluster, Fleet},
    ui::{Ago, Tone},
};
use leptos::prelude::*;
use pooldeck_shared::{
    inbox::{InboxKind, InboxLine, InboxSummary, Outline},
    text::count_verb,
};

fn line((place, line): (String, InboxLine)) -> AnyView {
    let InboxLine { kind, level, owner, title, since, path, .. } = line;
    let tone = level_tone(level);
    let remark = if kind == InboxKind::Finding { owner.word_at(level) } else { kind.word() };
    let at = since.filter(|_| kind == InboxKind::Incident);
    view! {
        <li class=tone.class()>
            <a href=glue::base() + &path title=title.clone()>
                {tone.icon()}
                <code>{place}</code>
                <span>{title.clone()}</span>
                <small>
                    {remark}
                    {at
                        .is_some()
                        .then(|| {
                            view! {
                                ", "
                                <Ago at />
                            }
                        })}
                </small>
            </a>
        </li>
    }
    .into_any()
}

/// Its height is fixed, so that news does not move the table under it.
#[component]
pub fn Attention(fleet: Fleet) -> impl IntoView {
    let lines = Memo::new(move |_| {
        let of_cluster = |cluster: Cluster| {
            let placed = move |line: InboxLine| {
                let place = match &line.pool {
                    Some(pool) if fleet.has_several() => format!("{}/{pool}", cluster.name()),
                    pool => pool.clone().unwrap_or_default(),
                };
                (place, line)
            };
            cluster.info.read().inbox.first.clone().into_iter().map(placed)
        };
        let mut lines = Vec::from_iter(fleet.clusters().into_iter().flat_map(of_cluster));
        lines.sort_by_cached_key(|(_, line)| Outline::of_line(line));
        lines.dedup_by(|a, b| a.1.id == b.1.id);
        lines.truncate(InboxSummary::LINES);
        lines
    });
    let total = Memo::new(move |_| fleet.open_items());
    let inbox = fleet.inbox_link();
    let calm = move || {
        // A cluster's first rows come before its summary.
        let is_told = fleet.clusters().iter().all(|it| it.info.read().keeps_history);
        let (tone, text) = match is_told && fleet.missing().is_empty() && fleet.stale().is_empty() {
            true => (Tone::Good, "Nothing needs attention."),
            false => (Tone::Unknown, "Nothing is known to need attention."),
        };
        view! { <p class=format!("calm {}", tone.class())>{tone.icon()} {text}</p> }
    };
    view! {
        <section class="attention" aria-label="Needs attention">
            <h2>{move || count_verb(total.get(), "thing", "needs", "need")} " attention"</h2>
            <ul>
                <For
                    each=move || lines.get()
                    key=|(_, line)| (line.id.clone(), line.title.clone(), line.level as u8)
                    children=line
                />
            </ul>
            <Show when=move || { total.get() > 0 } fallback=calm>
                <a class="all" href=inbox.clone()>
                    "Open the inbox"
                </a>
            </Show>
        </section>
    }
}
