//! Keeps a long list from getting in the user's way when it changes.

use crate::url::Order;
use leptos::prelude::*;
use std::{collections::HashSet, time::Duration};

/// The keys in `sorted`'s order, except that while `hold` is true and the user's own choice of
/// order (`asked`) stays the same, rows keep their places and new ones go last.
pub fn steady(
    sorted: Memo<Vec<String>>,
    hold: Signal<bool>,
    asked: impl Fn() -> Order + Send + Sync + 'static,
) -> Memo<Vec<String>> {
    let last_asked = StoredValue::new(None);
    Memo::new(move |shown: Option<&Vec<String>>| {
        let sorted = sorted.read();
        let asked = Some(asked());
        let same_order = last_asked.get_value() == asked;
        last_asked.set_value(asked);
        // `hold` is read last, so that the pointer's comings and goings seldom make this run.
        let Some(shown) = shown.filter(|shown| same_order && **shown != *sorted && hold.get())
        else {
            return sorted.clone();
        };
        let mut unplaced: HashSet<&String> = sorted.iter().collect();
        shown.iter().chain(sorted.iter()).filter(|key| unplaced.remove(key)).cloned().collect()
    })
}

/// Follows `source` one task later, so that a key or a click is not held up by the long list that
/// it changes.
pub fn next_task<T: Send + Sync + 'static>(source: impl Fn() -> T + 'static) -> ReadSignal<T> {
    let (value, set) = signal(untrack(&source));
    Effect::new(move || {
        let latest = source();
        set_timeout(move || set.set(latest), Duration::ZERO);
    });
    value
}

/// Runs `work` when the next frame has been drawn, and `delay` has passed since.
pub fn after_paint(delay: Duration, work: impl FnOnce() + 'static) {
    request_animation_frame(move || set_timeout(work, delay));
}
