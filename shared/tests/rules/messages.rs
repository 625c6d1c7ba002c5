//! Whatever a cluster says, a notification stays text, and within Slack's limits.

use crate::world::seeded;
use pooldeck_shared::inbox::{InboxItem, Message, Notification};
use proptest::prelude::*;

const SITE: &str = "https://deck.example";
const PIECES: [&str; 12] = [
    "<!channel>",
    " @here",
    " (@everyone)",
    "<@U1>",
    "<https://evil.example|Open>",
    "[Open](evil.example)",
    "https://",
    "&",
    "\n",
    "é",
    " ",
    "x",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_mentions_a_channel_or_forges_a_link(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 1..120),
        items in prop::sample::select(&[1, 2, 26][..]),
    ) {
        let text = pieces.concat();
        let item = InboxItem {
            id: "1".into(),
            title: text.clone(),
            verdict: Some(text.clone()),
            runs: vec![text.clone()],
            ..InboxItem::of_blindness("prod", &text)
        };
        let notification = Notification::of(&item, SITE, 0);
        let message = Message { id: "m", notifications: vec![&notification; items], site: SITE };
        let slack = message.for_slack();
        let blocks = slack["blocks"].as_array().unwrap();
        prop_assert!(blocks.len() <= 50);
        prop_assert!(blocks.iter().filter_map(|it| it["text"]["text"].as_str()).all(|it| it.chars().count() <= 3000));
        let one = Message { notifications: vec![&notification], ..message };
        for body in [one.for_slack(), one.for_webhook(), one.for_alertmanager(0)] {
            let rest = body.to_string().replace(&format!("<{SITE}"), "").replace(SITE, "");
            for danger in ["<", " @", "(@", "://", "]("] {
                prop_assert!(!rest.contains(danger), "{danger} in {rest}");
            }
        }
    }
}
