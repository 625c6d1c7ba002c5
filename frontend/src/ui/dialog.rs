//! The platform's modal dialog.

use super::{icon, icons};
use leptos::{html, prelude::*};

/// Open for as long as it is rendered. `context` says where the action will happen.
#[component]
pub fn Dialog(
    #[prop(into)] title: String,
    #[prop(optional, into)] context: String,
    #[prop(into)] close: Callback<()>,
    children: Children,
) -> impl IntoView {
    let element = NodeRef::<html::Dialog>::new();
    Effect::new(move || _ = element.get().map(|dialog| dialog.show_modal()));
    on_cleanup(crate::glue::restore_focus);
    // Back leads to another page, which the dialog is not about.
    let listener = window_event_listener_untyped("popstate", move |_| _ = close.try_run(()));
    on_cleanup(move || listener.remove());
    view! {
        <dialog node_ref=element aria-label=title.clone() on:close=move |_| _ = close.try_run(())>
            <div class="dialog-title">
                <div>
                    <h2>{title.clone()}</h2>
                    <p>{context}</p>
                </div>
                <button class="quiet" aria-label="Close" on:click=move |_| close.run(())>
                    {icon(icons::LuX)}
                </button>
            </div>
            {children()}
        </dialog>
    }
}
