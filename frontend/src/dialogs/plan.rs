//! What writing one pool would do.

use super::git;
use crate::{
    components::{ENDS_NO_WORK, particulars, verdict},
    state::{Cluster, submit::Write},
    ui::{Command, Diff, Notice, Tone},
};
use leptos::prelude::*;
use pooldeck_shared::{api::Plan, editor::change, review::Code, text::count};
use std::sync::Arc;

#[component]
pub fn PlanBody(plan: Arc<Plan>, write: Write) -> impl IntoView {
    let remarks = change::remarks_to_show(&plan)
        .into_iter()
        .map(|remark| view! { <Notice tone=Tone::Warning title=remark.message.clone() /> })
        .collect_view();
    let cluster = Cluster::get();
    // No sync undoes what Git has too.
    let impact = move || match write.impact.get() {
        impact if git::is_left_to_sync(write, cluster) => impact.without_direct_effects(),
        impact => impact,
    };
    let review = move || {
        let impact = impact();
        // Whatever is unknown is an effect too, so this is said only when all is known.
        let is_harmless = impact.effects.iter().all(|effect| effect.code == Code::Unchecked)
            && !impact.asks_for_name();
        let if_safe =
            if is_harmless { "No Node is removed, and no work ends" } else { ENDS_NO_WORK };
        (verdict(&impact, if_safe), particulars(&impact))
    };
    view! {
        {review}
        <div class="effects">{remarks}</div>
        <Diff text=plan.diff.clone() />
        <Command text=plan.kubectl.clone() />
    }
}

/// Submit's label for these writes, and whether it is destructive.
pub fn button(writes: &[Write]) -> (String, bool) {
    let ends_work = writes.iter().any(|write| write.impact.read().needs_confirm);
    let [only] = writes else { return (format!("Submit {} pools", writes.len()), ends_work) };
    let impact = only.impact.read();
    let leaving = impact.nodes_now - impact.nodes_after;
    if impact.removes_nodes && leaving > 0 {
        return (format!("Submit: remove {}", count(leaving, "Node")), true);
    }
    ("Submit".into(), ends_work)
}
