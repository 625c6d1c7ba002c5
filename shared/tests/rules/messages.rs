//! Whatever a cluster says, a notification stays text, and within Slack's limits.

use crate::world::seeded;
use pooldeck_shared::{
    fit::{Restart, Verdict},
    inbox::{InboxItem, Message, Notification},
};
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

#[test]
fn a_message_leads_with_the_widest_item() {
    let all = [(1, 10), (4, 20), (2, 30)].map(|(reach, since)| {
        let item = InboxItem { reach, ..InboxItem::of_blindness("prod", "") };
        Notification::of(&item, SITE, since)
    });
    let body = Message { id: "m", notifications: all.iter().collect(), site: SITE }.for_webhook();
    let sent = body["notifications"].as_array().unwrap();
    assert_eq!(Vec::from_iter(sent.iter().map(|it| &it["reach"])), [4, 2, 1]);
}

#[test]
fn a_verdict_of_several_runs_counts_those_that_could_restart_only_if_there_are_any() {
    let runs = vec!["Job/a in ml".into(), "Job/b in ml".into()];
    let item = InboxItem { runs, ..InboxItem::of_blindness("prod", "") };
    let restart = |verdict| {
        let (reason, why, blockers, groups) = Default::default();
        let [needed, healthy, spares, suspects] = [0; 4];
        Some(Restart { verdict, reason, why, blockers, groups, needed, healthy, spares, suspects })
    };
    let verdict = |second| item.verdict_of(&[restart(Verdict::No), restart(second)], true).unwrap();
    assert_eq!(verdict(Verdict::No), "Of 2 runs, 2 cannot restart (a, b).");
    assert_eq!(
        verdict(Verdict::Yes),
        "Of 2 runs, 1 cannot restart (a), and 1 could if the others took no room."
    );
}
