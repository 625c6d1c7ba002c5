//! Fields that someone else changed too, for the user to settle.

use crate::{
    state::submit::{Clash, Part, Submission},
    ui::{Action, Notice, Tone, table},
};
use leptos::prelude::*;
use pooldeck_shared::manifest::merge::Conflict;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Mine,
    Theirs,
}

fn shown(value: &Value) -> String {
    if value.is_null() { "(not set)".into() } else { value.to_string() }
}

#[component]
pub fn Conflicts(submission: Submission, part: Part, clash: Arc<Clash>) -> impl IntoView {
    let choices = RwSignal::new(BTreeMap::<String, Side>::new());
    let row = |Conflict { field, base, mine, theirs }: &Conflict| {
        let choice = |side, caption, value| {
            let label = format!("{caption} for {field}: {}", shown(value));
            let group = format!("{} {field}", part.subject());
            let field = StoredValue::new(field.clone());
            let choose = move |_| _ = choices.write().insert(field.get_value(), side);
            // From the choices, since a reused input would stay ticked for a new conflict.
            let is_chosen = move || choices.read().get(&*field.read_value()) == Some(&side);
            view! {
                <label class="check">
                    <input
                        type="radio"
                        name=group
                        aria-label=label
                        prop:checked=is_chosen
                        on:change=choose
                    />
                    <code>{shown(value)}</code>
                </label>
            }
            .into_any()
        };
        vec![
            view! { <code>{field.clone()}</code> }.into_any(),
            view! { <code>{shown(base)}</code> }.into_any(),
            choice(Side::Mine, "Mine", mine),
            choice(Side::Theirs, "Theirs", theirs),
        ]
    };
    let headings = ["Field", ":Before", ":Mine", ":Theirs"];
    let list = table("Conflicts", &headings, clash.conflicts.iter().map(row));
    let title = if clash.is_repeat {
        "Someone changed these fields again while you were choosing"
    } else {
        "Someone else changed the same fields"
    };
    let total = clash.conflicts.len();
    let unsettled = Signal::derive(move || {
        (choices.read().len() < total).then(|| "Choose a value for each field first.".to_owned())
    });
    let settle = move |()| {
        let mine = choices.get().into_iter().filter(|(_, side)| *side == Side::Mine);
        submission.settle(part, clash.clone(), mine.map(|(field, _)| field).collect());
    };
    view! {
        <div role="alert">
            <Notice tone=Tone::Warning title>
                <p>"Choose which value stays. You then review the change once more."</p>
            </Notice>
        </div>
        <div class="conflicts">{list}</div>
        <div>
            <Action label="Keep these and review" class="primary" run=settle denial=unsettled />
        </div>
    }
}
