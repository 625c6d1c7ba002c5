//! What other tabs have done with this pool's drafts.

use super::{
    draft::{Draft, Ending},
    draft_store::Record,
};
use crate::ui::{Action, Ago, Notice, Tone, evidence};
use leptos::prelude::*;
use pooldeck_shared::{
    editor::draft::value_of,
    manifest::{changed_fields, clean},
    text::at_most,
};

/// Enough to tell one draft from another.
const CHANGES_SHOWN: usize = 3;

#[component]
pub fn DraftEnded(draft: Draft) -> impl IntoView {
    let is_changed = Memo::new(move |_| draft.is_changed());
    let notice = move || {
        let (ending, version) = draft.ended.get().filter(|_| !is_changed.get())?;
        let title = match ending {
            Ending::InAnotherTab => "Your draft was submitted or discarded in another tab",
            Ending::AlreadyWritten => "The live pool already has every change of your draft",
        };
        let run = move |()| draft.bring_back(version.clone());
        Some(view! {
            <Notice tone=Tone::Info title>
                <p>"The editor has started anew."</p>
                <Action label="Bring the draft back" run />
            </Notice>
        })
    };
    view! { <div role="status">{notice}</div> }
}

#[component]
pub fn OtherDrafts(draft: Draft) -> impl IntoView {
    let notice = move |record: Record| {
        let version = record.version();
        let sides = value_of(&version.base.yaml).zip(value_of(&version.text));
        let changes = sides.map(|(base, mine)| changed_fields(&base, &clean(&mine)));
        let typed_at = record.typed_at;
        let when = typed_at.map(|_| view! { <p>"It was last edited " <Ago at=typed_at /> "."</p> });
        let run = move |()| draft.switch_to(record.clone());
        view! {
            <Notice tone=Tone::Info title="This browser has another draft">
                {when}
                {evidence(at_most(CHANGES_SHOWN, changes.unwrap_or_default()))}
                <Action label="Switch to that draft" run />
            </Notice>
        }
    };
    move || draft.others.get().into_iter().map(notice).collect_view()
}
