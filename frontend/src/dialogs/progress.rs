//! What a dialog shows of a write on its way: the name to type, and how the last try went.

use crate::{
    state::submit::{Progress, Reply, Write},
    ui::{Notice, TextField, Tone, problem_notice},
};
use leptos::{html, prelude::*};

pub const OVERDUE: &str =
    "It may still arrive. You can wait, or send it again: it is never made twice.";
pub const NOT_LIVE: &str = "This page is not live, so it cannot tell what has come of it.";
pub const EARLIER_TRY: &str = "An earlier try got no answer, and may have been made.";

#[component]
pub fn NameField(write: Write) -> impl IntoView {
    let is_asked = Memo::new(move |_| write.asks_for_name());
    let label = move || format!("Type {} to confirm", write.word());
    let field = move || view! { <TextField label=label() value=write.typed /> };
    move || is_asked.get().then(field)
}

#[component]
pub fn WriteProgress(write: Write) -> impl IntoView {
    let warning = |title: &String| view! { <Notice tone=Tone::Warning title=title.clone() /> };
    move || match write.progress.get() {
        Progress::Ready => ().into_any(),
        Progress::Sending => in_view(view! {
            <Notice tone=Tone::Busy title="Sending…">
                <p>"If you close this, the result is shown at the bottom of the page."</p>
            </Notice>
        }),
        Progress::Overdue => in_view(view! {
            <Notice tone=Tone::Warning title="No answer yet">
                <p>{OVERDUE}</p>
            </Notice>
        }),
        Progress::Unknown(problem) => in_view(view! {
            <Notice tone=Tone::Warning title=problem.title.clone()>
                <p class="lines">{problem.detail.clone()}</p>
            </Notice>
        }),
        Progress::Failed(problem) => {
            let doubt = write.had_doubt.get().then(|| warning(&EARLIER_TRY.into()));
            in_view(view! {
                {problem_notice(&problem)}
                {doubt}
            })
        }
        Progress::Done(reply) => {
            let accepted =
                || view! { <Notice tone=Tone::Good title="Accepted by the API server" /> };
            view! {
                {matches!(*reply, Reply::Pool(_)).then(accepted)}
                {super::git::outcome(write, &reply).map(in_view)}
                {reply.warnings().iter().map(warning).collect_view()}
            }
            .into_any()
        }
    }
}

/// A long dialog's buttons stay in sight while its end does not, so news could go unseen.
fn in_view(content: impl IntoView + 'static) -> AnyView {
    let element = NodeRef::<html::Div>::new();
    element.on_load(|element| {
        // A frame later, the new review above it has its height.
        request_animation_frame(move || element.scroll_into_view_with_bool(false));
    });
    view! {
        <div class="stack" node_ref=element aria-live="polite">
            {content}
        </div>
    }
    .into_any()
}
