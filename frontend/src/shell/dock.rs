//! The strip at the bottom of every page: reports of changes, their warnings, and staleness. It
//! has room of its own below the page, so it covers nothing that cannot be scrolled clear.

use super::later::{Screen, later};
use crate::{
    glue,
    state::submit::{Submissions, Warning},
    ui::{Notice, Tone},
};
use leptos::{html, prelude::*};
use pooldeck_shared::text::at_most;

#[component]
pub fn Dock(#[prop(optional)] children: Option<Children>) -> impl IntoView {
    let dock = NodeRef::<html::Aside>::new();
    Effect::new(move || {
        if let Some(dock) = dock.get() {
            glue::keep_clear_of(&dock);
        }
    });
    view! {
        <aside class="dock" aria-label="Live status" node_ref=dock>
            {children.map(|children| children())}
            <Warnings />
            <div aria-live="polite">
                <Reports />
            </div>
        </aside>
    }
}

/// The newest comes first, where a full dock still shows it.
#[component]
fn Reports() -> impl IntoView {
    let sent = Submissions::get().sent;
    let reported = move || {
        let mut reported = Vec::new();
        for submission in sent.get().into_iter().rev().filter(|sent| !sent.is_in_dialog.get()) {
            let parts = submission.parts.get().into_iter().filter(|part| part.is_reported.get());
            reported.extend(parts.map(|part| (submission, part)));
        }
        reported
    };
    view! {
        <For
            each=reported
            key=|(_, part)| *part
            children=|(submission, part)| later(Screen::Report(submission, part))
        />
    }
}

#[component]
fn Warnings() -> impl IntoView {
    let warnings = Submissions::get().warnings;
    let notice = move |Warning { text, subjects }| {
        let title = format!("A warning about your change to {}", at_most(3, subjects).join(", "));
        let own = text.clone();
        let dismiss = move |_| warnings.update(|all| all.retain(|other| other.text != own));
        view! {
            <div role="alert">
                <Notice tone=Tone::Warning title>
                    <p>{text}</p>
                    <button on:click=dismiss>"Understood"</button>
                </Notice>
            </div>
        }
    };
    move || warnings.get().into_iter().map(notice).collect_view()
}
