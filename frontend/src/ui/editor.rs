//! A YAML editor, with its remarks listed under it.

use super::{Tone, after_paint, problem_notice};
use crate::{api, glue};
use leptos::{html, prelude::*, task::spawn_local};
use pooldeck_shared::manifest::{Remark, Severity};
use std::{rc::Rc, time::Duration};
use wasm_bindgen::{JsCast, closure::Closure};

/// What a keystroke's frame is given to reach the screen, before slower work competes with it.
const PAINTING: Duration = Duration::from_millis(20);

/// Answers the editor's questions. Each is given the text before the cursor.
#[derive(Clone, Copy)]
pub struct Assistant {
    /// Gives the completions, as JSON.
    pub complete: Callback<String, String>,
    pub explain: Callback<String, String>,
}

/// Lets what is slow to draw wait until a keystroke and its remarks are on the screen.
#[derive(Clone, Copy, Default)]
pub struct Typing(RwSignal<bool>);

impl Typing {
    fn until_painted(self) {
        self.0.set(true);
        after_paint(PAINTING, move || _ = self.0.try_set(false));
    }

    fn is_being_painted(self) -> bool {
        self.0.get()
    }

    /// A copy of `source` that keeps its last value while a keystroke is being painted. A memo
    /// would wake everything behind it on each keystroke, to ask whether it has changed.
    pub fn then<T: PartialEq + Send + Sync + 'static>(
        self,
        source: impl Fn() -> T + 'static,
    ) -> RwSignal<T> {
        let copy = RwSignal::new(untrack(&source));
        Effect::new(move || {
            if self.is_being_painted() {
                return;
            }
            let latest = source();
            if latest != *copy.read_untracked() {
                copy.set(latest);
            }
        });
        copy
    }
}

/// What `glue/editor.ts` calls, by name, with a text.
fn hooks(text: RwSignal<String>, assistant: Option<Assistant>, typing: Typing) -> glue::Hooks {
    Closure::new(move |hook: String, given: String| match hook.as_str() {
        "changed" => {
            typing.until_painted();
            text.set(given);
            String::new()
        }
        "complete" => {
            let answer = assistant.and_then(|assistant| assistant.complete.try_run(given));
            answer.unwrap_or("[]".into())
        }
        _ => assistant.and_then(|assistant| assistant.explain.try_run(given)).unwrap_or_default(),
    })
}

#[component]
pub fn CodeEditor(
    label: &'static str,
    text: RwSignal<String>,
    #[prop(into)] remarks: Signal<Vec<Remark>>,
    #[prop(optional)] assistant: Option<Assistant>,
    /// Says whether the text has just been changed by someone else, which Undo then passes over.
    #[prop(optional)]
    is_received: Option<Callback<(), bool>>,
    #[prop(optional)] typing: Typing,
) -> impl IntoView {
    let parent = NodeRef::<html::Div>::new();
    let editor = RwSignal::new_local(None::<Result<glue::Editor, ()>>);
    let hooks = StoredValue::new_local(Rc::new(hooks(text, assistant, typing)));
    Effect::new(move || {
        let Some(parent) = parent.get() else { return };
        let hooks = hooks.get_value();
        spawn_local(async move {
            let created = glue::create_editor(&parent, label, &hooks).await;
            editor.set(Some(created.map(JsCast::unchecked_into).map_err(drop)));
        });
    });
    let ready = move || editor.try_get().flatten()?.ok();
    Effect::new(move || {
        if let Some(editor) = ready() {
            let can_be_undone = !is_received.is_some_and(|is_received| is_received.run(()));
            editor.show(&text.get(), can_be_undone);
            // The list of remarks comes with the keystroke, and their underlines just after it.
            if !typing.is_being_painted() {
                editor.mark(&api::json(&remarks.get()));
            }
        }
    });
    on_cleanup(move || {
        if let Some(editor) = untrack(ready) {
            editor.destroy();
        }
    });

    let line = move |remark: Remark| {
        let (tone, word) = if remark.severity == Severity::Error {
            (Tone::Danger, "Error")
        } else {
            (Tone::Warning, "Warning")
        };
        let json = StoredValue::new(api::json(&remark));
        let visit = move |apply_fix| {
            if let Some(editor) = ready() {
                editor.visit(&json.get_value(), apply_fix);
            }
        };
        let class = tone.class();
        let place = format!("{word} at {}:{}", remark.place.line, remark.place.column);
        let fix_button = |label| view! { <button on:click=move |_| visit(true)>{label}</button> };
        view! {
            <li class=class>
                {tone.icon()} <button class="bare" on:click=move |_| visit(false)>
                    {place}
                </button> <span>{remark.message}</span>
                {remark.fix.map(|fix| fix_button(fix.label))}
            </li>
        }
    };
    let failed = || {
        let advice = "Reload the page. Your draft is kept.";
        problem_notice(&api::problem("The editor did not load", advice))
    };
    view! {
        <div class="editor">
            <div node_ref=parent></div>
            {move || matches!(*editor.read(), Some(Err(()))).then(failed)}
            <ul class="remarks" aria-label=format!("Findings in {label}") aria-live="polite">
                {move || remarks.get().into_iter().map(line).collect_view()}
            </ul>
        </div>
    }
}
