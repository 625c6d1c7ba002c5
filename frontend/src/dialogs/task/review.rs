//! What a task will do, and the most harm that it may.

use crate::{
    components::{ENDS_NO_WORK, particulars, verdict},
    state::{Cluster, PoolId, Proposal, cluster_link, submit::Write},
    ui::{Action, link},
};
use leptos::prelude::*;
use pooldeck_shared::{api::TaskAnswer, tasks::Resize};
use std::sync::Arc;

#[component]
pub fn Review(review: Arc<TaskAnswer>, write: Write) -> impl IntoView {
    let steps = review.steps.iter().map(|step| view! { <li>{step.clone()}</li> }).collect_view();
    let proposals = review.proposals.iter().map(proposal).collect_view();
    let promise = review.proposals.is_empty().then(|| {
        view! {
            <p class="note">
                "It acts as you, and pauses to ask before any step that would do more harm than \
                 this review shows."
            </p>
        }
    });
    view! {
        {move || verdict(&write.impact.read(), ENDS_NO_WORK)}
        <ol class="steps" aria-label="What it will do">
            {steps}
        </ol>
        {move || particulars(&write.impact.read())}
        {promise}
        <div class="row">{proposals}</div>
    }
}

/// Leads to the usual review of that pool, from which it is proposed.
fn proposal(resize: &Resize) -> AnyView {
    let cluster = Cluster::get();
    let label = format!("Propose {} → {} for {}", resize.from, resize.to, resize.place());
    let pool = PoolId::of_key(&resize.pool);
    if let Some(other) = &resize.cluster {
        let href = pool.within(cluster_link(other, &format!("/pools/{}", pool.name)));
        return link("button", href, &label);
    }
    let proposal = Proposal::Set { pool, uid: resize.uid.clone(), setting: resize.after() };
    view! { <Action label run=move |()| cluster.show(proposal.clone().into()) /> }.into_any()
}
