//! Asks how Nodes are to be taken out.

use super::{Moment, timing_and_review};
use crate::{
    dialogs::frame::Framed,
    ui::{Select, options},
};
use leptos::prelude::*;
use pooldeck_shared::tasks::{Afterwards, DrainGoal, Goal};

#[component]
pub fn DrainForm(nodes: Vec<String>) -> impl IntoView {
    let work = RwSignal::new("wait".to_owned());
    let then = RwSignal::new("leave".to_owned());
    let (until, holds) =
        (Moment::new("Lift the hold at (optional)"), move || *then.read() == "hold");
    let goal = move || {
        let goal = DrainGoal {
            nodes: nodes.clone(),
            evict: *work.read() == "evict",
            then: match then.read().as_str() {
                "reboot" => Afterwards::Reboot,
                "shrink" => Afterwards::Shrink,
                "hold" => Afterwards::Hold,
                _ => Afterwards::Leave,
            },
            hold_until: until.get().filter(|_| holds()),
        };
        Goal::Drain(goal)
    };
    let title = untrack(&goal).title();
    let ways = options(&[("wait", "Wait for its runs to end"), ("evict", "Evict its Pods")]);
    let ends = options(&[
        ("leave", "Leave it out, cordoned"),
        ("hold", "Hold it out, across reboots too"),
        ("reboot", "Reboot it, and put it back in service"),
        ("shrink", "Lower its pool's target"),
    ]);
    view! {
        <Framed title>
            <p>"A task closes each Node to new work, and goes on by itself from there."</p>
            <Select label="The work on it" options=ways value=work set=move |new| work.set(new) />
            <Select label="When it is empty" options=ends value=then set=move |new| then.set(new) />
            {move || holds().then(|| until.field())}
            {timing_and_review(move || Ok(goal()))}
        </Framed>
    }
}
