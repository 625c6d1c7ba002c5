//! What people do with an item: take it, snooze it, acknowledge it, or leave a note.

use super::InboxItem;
use crate::{
    model::Level,
    text::printable,
    time::{DAY, MINUTE, Seconds, in_words},
    withheld,
};

const LONGEST_NOTE: usize = 500;
const LONGEST_SNOOZE: Seconds = 30 * DAY;

#[apply(wire!)]
#[derive(Copy)]
pub enum InboxVerb {
    Take,
    Leave,
    Snooze,
    Acknowledge,
    /// Ends a snooze or an acknowledgement, also that of an incident which has left the list.
    Reopen,
    Note,
}

/// The request.
#[apply(wire!)]
pub struct Handling {
    pub action: InboxVerb,
    #[serde(default)]
    pub note: Option<String>,
    /// For `snooze`.
    #[serde(default)]
    pub minutes: Option<u32>,
    /// Only check, and answer with the item as it is.
    #[serde(default)]
    pub dry_run: bool,
}

/// It is stored: names stay, and a new field needs a default.
#[apply(wire!)]
pub struct InboxAction {
    pub at: Seconds,
    pub user: String,
    pub action: InboxVerb,
    pub note: Option<String>,
    pub until: Option<Seconds>,
    /// How far the item had come. A snooze or an acknowledgement covers no more than that.
    pub level: Level,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
}

impl Handling {
    /// `item` is whole, whatever the user may see of it.
    pub fn action_on(
        &self,
        item: &InboxItem,
        user: &str,
        now: Seconds,
    ) -> Result<InboxAction, String> {
        let note = self.note.as_deref().map(str::trim).filter(|note| !note.is_empty());
        if note.is_some_and(|note| note.chars().count() > LONGEST_NOTE) {
            return Err(format!("Shorten the note to {LONGEST_NOTE} characters."));
        }
        if note.is_none() && self.action == InboxVerb::Note {
            return Err("Write the note.".into());
        }
        let lasts = self.minutes.map(|minutes| Seconds::from(minutes) * MINUTE);
        let is_snooze = self.action == InboxVerb::Snooze;
        if lasts.map_or(is_snooze, |lasts| !is_snooze || !(1..=LONGEST_SNOOZE).contains(&lasts)) {
            let most = LONGEST_SNOOZE / MINUTE;
            return Err(format!("A snooze, and nothing else, takes minutes, from 1 to {most}."));
        }
        Ok(InboxAction {
            at: now,
            user: user.into(),
            action: self.action,
            note: note.map(printable),
            until: lasts.map(|lasts| now + lasts),
            level: item.level,
            nodes: item.nodes.clone(),
        })
    }
}

impl InboxAction {
    fn covers(&self, item: &InboxItem) -> bool {
        self.level <= item.level && item.nodes.iter().all(|node| self.nodes.contains(node))
    }

    /// Without its note.
    pub fn in_words(&self) -> String {
        let what = match self.action {
            InboxVerb::Take => "took it".into(),
            InboxVerb::Leave => "left it to others".into(),
            InboxVerb::Snooze => {
                format!("snoozed it until {}", in_words(self.until.unwrap_or(self.at)))
            }
            InboxVerb::Acknowledge => "acknowledged it".into(),
            InboxVerb::Reopen => "reopened it".into(),
            InboxVerb::Note => "left a note".into(),
        };
        format!("{} {what}.", self.user)
    }
}

impl InboxItem {
    /// `actions` are oldest first. A note is free text, which can name a Pod.
    pub fn handled(mut self, actions: &[InboxAction], hides_pods: bool, now: Seconds) -> Self {
        for action in actions {
            let covers = action.covers(&self);
            match action.action {
                InboxVerb::Take => self.taken_by = Some(action.user.clone()),
                InboxVerb::Leave => self.taken_by = None,
                InboxVerb::Snooze => {
                    self.snoozed_until = action.until.filter(|until| covers && now < *until)
                }
                InboxVerb::Acknowledge => {
                    self.acknowledged_by = covers.then(|| action.user.clone())
                }
                InboxVerb::Reopen => (self.snoozed_until, self.acknowledged_by) = (None, None),
                InboxVerb::Note => {}
            }
            let shown =
                |note: &String| if hides_pods { withheld::text(note).into() } else { note.clone() };
            let note = action.note.as_ref().map(shown);
            self.actions.push(InboxAction { note, nodes: Vec::new(), ..action.clone() });
        }
        self
    }
}
