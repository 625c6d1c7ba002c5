//! Asks how room is to be made for a run that waits.

use super::timing_and_review;
use crate::{
    dialogs::frame::Framed,
    ui::{Select, options},
};
use leptos::prelude::*;
use pooldeck_shared::tasks::{Goal, RoomGoal};

#[component]
pub fn RoomForm(run: String) -> impl IntoView {
    let work = RwSignal::new("wait".to_owned());
    let goal =
        move || Goal::MakeRoom(RoomGoal { run: run.clone(), evict: *work.read() == "evict" });
    let ways = options(&[("wait", "Wait for them to end"), ("evict", "Evict them")]);
    view! {
        <Framed title=untrack(&goal).title()>
            <p>
                "A task keeps other work off the Nodes that the run needs, clears them, and opens \
                 them all at once."
            </p>
            <Select
                label="The Pods in its way"
                options=ways
                value=work
                set=move |new| work.set(new)
            />
            {timing_and_review(move || Ok(goal()))}
        </Framed>
    }
}
