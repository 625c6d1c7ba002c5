//! Which letters a destination's outbox should have, and which of them go now.

use crate::database::Letter;
use pooldeck_shared::{
    inbox::{InboxItem, InboxKind, Notification},
    time::{MINUTE, Seconds},
};
use std::collections::BTreeMap;

/// A storm is one message: it goes once nothing new has come for this long, or after the longest.
const QUIET: Seconds = 10;
const LONGEST_GATHERING: Seconds = 45;
const RESEND_ALERTS_EVERY: Seconds = MINUTE;
const MOST_IN_A_MESSAGE: usize = 1000;

/// By the item's id.
#[derive(Clone, PartialEq)]
pub struct Outbox(pub BTreeMap<String, Letter>);

impl Outbox {
    /// Whether the item is news: it is new, or worse than it was said to be.
    pub fn lacks(&self, item: &InboxItem) -> bool {
        let is_outdated = |Letter { notification: told, message, .. }: &Letter| {
            let has_grown = item.kind == InboxKind::Incident && item.nodes.len() > told.nodes.len();
            message.is_none() && told.resolution.is_none() && (item.level < told.level || has_grown)
        };
        item.acknowledged_by.is_none() && self.0.get(&item.id).is_none_or(is_outdated)
    }

    pub fn write(&mut self, notification: Notification, now: Seconds) {
        // An item that keeps growing must not keep its first message waiting.
        let waiting = self.0.get(&notification.id).filter(|letter| !letter.is_delivered);
        let at = waiting.map_or(now, |letter| letter.at);
        let letter = Letter { notification, at, message: None, is_delivered: false };
        self.0.insert(letter.notification.id.clone(), letter);
    }

    /// Writes the resolution of each item that was announced and has ended. `ending` gives `None`
    /// while one is open, and otherwise who has acknowledged it.
    pub fn resolve<'a>(&mut self, ending: impl Fn(&str) -> Option<Option<&'a str>>, now: Seconds) {
        // It has been reopened before anyone was told that it had ended.
        for (id, letter) in &mut self.0 {
            if letter.message.is_none() && ending(id).is_none() {
                letter.is_delivered |= letter.notification.resolution.take().is_some();
            }
        }
        let announced = self.0.iter().filter(|(_, letter)| letter.is_delivered);
        let ended = announced
            .filter_map(|(id, letter)| Some(letter.notification.clone().ended(ending(id)?)));
        Vec::from_iter(ended).into_iter().for_each(|resolution| self.write(resolution, now));
    }

    /// A finding that goes again within seconds wakes nobody.
    pub fn drop_fleeting(&mut self, is_live: impl Fn(&str) -> bool, now: Seconds) {
        self.0.retain(|id, letter| {
            let Letter { notification, at, message, is_delivered } = letter;
            let is_unsent =
                !*is_delivered && message.is_none() && notification.resolution.is_none();
            !(is_unsent
                && notification.kind == InboxKind::Finding
                && now - *at <= QUIET
                && !is_live(id))
        });
    }

    /// The message to send now, if there is one. One that has been tried stays as it was.
    pub fn seal(&mut self, is_alertmanager: bool, new_id: &str, now: Seconds) -> Option<String> {
        if let Some(tried) = self.0.values().find_map(|letter| letter.message.clone()) {
            return Some(tried);
        }
        let is_due = |letter: &&mut Letter| {
            !letter.is_delivered
                || (is_alertmanager && (now - letter.at).abs() >= RESEND_ALERTS_EVERY)
        };
        let due = Vec::from_iter(self.0.values_mut().filter(is_due).take(MOST_IN_A_MESSAGE));
        // Milder news goes along with the worst, and does not hold it back.
        let worst = due.iter().map(|letter| letter.notification.level).min()?;
        let ages = || {
            due.iter()
                .filter(|letter| letter.notification.level == worst)
                .map(|letter| (now - letter.at).abs())
        };
        let has_gathered = ages().min()? >= QUIET || ages().max()? >= LONGEST_GATHERING;
        (is_alertmanager || has_gathered).then(|| {
            due.into_iter().for_each(|letter| letter.message = Some(new_id.into()));
            new_id.into()
        })
    }

    pub fn sealed(&self) -> Vec<&Notification> {
        self.0
            .values()
            .filter(|letter| letter.message.is_some())
            .map(|it| &it.notification)
            .collect()
    }

    pub fn note_delivered(&mut self, now: Seconds) {
        self.0.retain(|_, letter| {
            letter.message.is_none() || letter.notification.resolution.is_none()
        });
        for letter in self.0.values_mut().filter(|letter| letter.message.is_some()) {
            (letter.message, letter.is_delivered, letter.at) = (None, true, now);
        }
    }
}
