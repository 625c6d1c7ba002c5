//! The conditions of a pool or a Node. Those that are fine are folded away.

use crate::ui::{Ago, table};
use leptos::prelude::*;
use pooldeck_shared::{model::Condition, text::count_verb};

pub fn conditions(all: &[Condition], is_fine: fn(&Condition) -> bool) -> AnyView {
    if all.is_empty() {
        return view! { <p class="note">"None is reported."</p> }.into_any();
    }
    let (fine, others): (Vec<_>, Vec<_>) = all.iter().partition(|condition| is_fine(condition));
    let summary = match others.is_empty() {
        true => format!("{} fine", count_verb(fine.len(), "condition", "is", "are")),
        false => format!("{} fine", count_verb(fine.len(), "other", "is", "are")),
    };
    let folded = (!fine.is_empty()).then(|| {
        view! {
            <details>
                <summary>{summary}</summary>
                {list("Conditions that are fine", &fine)}
            </details>
        }
    });
    ((!others.is_empty()).then(|| list("Conditions", &others)), folded).into_any()
}

fn list(label: &'static str, conditions: &[&Condition]) -> AnyView {
    let row = |condition: &&Condition| {
        let texts = [&condition.kind, &condition.status, &condition.reason, &condition.message]
            .map(|text| text.to_string().into_any());
        texts.into_iter().chain([view! { <Ago at=condition.since /> }.into_any()]).collect()
    };
    table(label, &["Type", "Status", "Reason", "Message", "#Changed"], conditions.iter().map(row))
}
