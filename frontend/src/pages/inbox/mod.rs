//! Everything that needs a person, in all clusters.

mod destinations;
mod item;
mod list;

pub use item::InboxItemPage;
pub use list::Inbox;

use crate::{
    api::{self, Answer},
    calendar::date_and_time,
    glue::{self, encode},
};
use gloo_net::http::Method;
use leptos::{ev::KeyboardEvent, prelude::*};
use pooldeck_shared::inbox::{Handling, InboxItem, InboxVerb};
use std::time::Duration;

const ASK_EVERY: Duration = Duration::from_secs(3);
const SNOOZE_MINUTES: u32 = 4 * 60;

fn item_api(id: &str) -> String {
    format!("api/v1/inbox/{}", encode(id))
}

fn item_link(id: &str) -> String {
    format!("{}/inbox/{}", glue::base(), encode(id))
}

async fn handle(
    id: &str,
    action: InboxVerb,
    minutes: Option<u32>,
    note: Option<String>,
) -> Answer<InboxItem> {
    api::send(Method::POST, &item_api(id), &Handling { action, note, minutes, dry_run: false })
        .await
}

/// Whether a key is the page's, and not a field's, a menu's or the browser's.
fn is_shortcut(event: &KeyboardEvent) -> bool {
    !(event.ctrl_key() || event.meta_key() || event.alt_key())
        && focused_in("input, select, textarea, dialog, [role=menu]").is_none()
}

fn focused_in(selector: &str) -> Option<web_sys::Element> {
    document().active_element()?.closest(selector).ok()?
}

/// What a key does to an item. One that is held down does it once.
fn verb_of(event: &KeyboardEvent) -> Option<InboxVerb> {
    match event.key().as_str() {
        _ if event.repeat() => None,
        "t" => Some(InboxVerb::Take),
        "s" => Some(InboxVerb::Snooze),
        "a" => Some(InboxVerb::Acknowledge),
        _ => None,
    }
}

/// Whose it is, and what people have done about it.
fn tags(item: &InboxItem) -> AnyView {
    let tags = [
        item.resolved.is_none().then(|| item.owner.word_at(item.level).to_owned()),
        item.taken_by.as_ref().map(|user| format!("Taken by {user}")),
        item.snoozed_until.map(|until| format!("Snoozed until {}", date_and_time(until))),
        item.acknowledged_by.as_ref().map(|user| format!("Acknowledged by {user}")),
    ];
    tags.into_iter()
        .flatten()
        .map(|tag| view! { <span class="tag">{tag}</span> })
        .collect_view()
        .into_any()
}
