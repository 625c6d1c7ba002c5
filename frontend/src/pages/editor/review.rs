//! What the editor does with the news from its review. That may come long after the dialog was
//! closed, when the user has typed on or left.

use super::Draft;
use crate::state::{Cluster, PoolId, Proposal, Review, Settlement};
use leptos::prelude::*;
use pooldeck_shared::{api::Written, editor::change};
use std::sync::Arc;

pub fn review_of(
    cluster: Cluster,
    proposal: Proposal,
    draft: Draft,
    go: Callback<String>,
) -> Review {
    let remove_draft = draft.remover();
    let has_moved_on = draft.has_moved_on();
    let on_settled = move |settlement: Settlement| take_choices(draft, &settlement);
    let on_done = move |written: Vec<Written>| {
        remove_draft();
        if !has_moved_on() {
            go.try_run(page_after(cluster, &written));
        }
    };
    Review {
        on_settled: Some(Arc::new(on_settled)),
        on_done: Some(Arc::new(on_done)),
        ..Review::of(proposal)
    }
}

/// Moves the draft onto the latest manifest, if its editor is still open.
fn take_choices(draft: Draft, settlement: &Settlement) {
    let Settlement { latest, shown, keep_mine, .. } = settlement;
    let Some(opened) = draft.base.try_get_untracked() else { return };
    let text = draft.text.get_untracked();
    if let Some(settled) = change::settle_conflicts(&text, &opened, latest, shown, keep_mine) {
        draft.text.set(settled);
        draft.base.set(latest.clone());
    }
}

/// The page of the one pool that was written, or the dashboard.
fn page_after(cluster: Cluster, written: &[Written]) -> String {
    match written {
        [only] => cluster.pool_link(&PoolId::new(&only.name, &only.namespace), ""),
        _ => cluster.link(""),
    }
}
