//! Asks how Nodes are to be taken out.

use super::review_button;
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
    let goal = move || {
        let goal = DrainGoal {
            nodes: nodes.clone(),
            evict: *work.read() == "evict",
            then: match then.read().as_str() {
                "reboot" => Afterwards::Reboot,
                "shrink" => Afterwards::Shrink,
                _ => Afterwards::Leave,
            },
        };
        Goal::Drain(goal)
    };
    let title = untrack(&goal).title();
    let ways = options(&[("wait", "Wait for its runs to end"), ("evict", "Evict its Pods")]);
    let ends = options(&[
        ("leave", "Leave it out, cordoned"),
        ("reboot", "Reboot it, and put it back in service"),
        ("shrink", "Lower its pool's target"),
    ]);
    view! {
        <Framed title>
            <p>"A task cordons each Node at once, and goes on by itself from there."</p>
            <Select label="The work on it" options=ways value=work set=move |new| work.set(new) />
            <Select label="When it is empty" options=ends value=then set=move |new| then.set(new) />
            {review_button(move || Ok(goal()))}
        </Framed>
    }
}
