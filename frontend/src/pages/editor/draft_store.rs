//! Where the drafts of one user, cluster and pool are kept.
//!
//! Each has a slot of its own in the local storage, which all tabs share, so a draft is over when
//! its slot is gone. A tab also keeps a copy of the one that it shows. If another tab types over
//! the slot, the copy gets a new one, and no work is lost.

use crate::{api, glue, state::PoolId};
use leptos::prelude::window;
use pooldeck_shared::{api::Manifest, editor::draft::Version, time::Seconds};
use serde::{Deserialize, Serialize};

/// Part of the key, so that a later format cannot be misread or overwritten by this one.
const FORMAT: u32 = 1;

/// The first release stored only `base`, `uid` and `text`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    base: String,
    uid: String,
    text: String,
    /// Names the slot.
    #[serde(default)]
    pub id: String,
    /// New after each keystroke.
    #[serde(default)]
    pub revision: String,
    #[serde(default)]
    pub typed_at: Option<Seconds>,
    /// Means something only in a tab's copy.
    #[serde(default)]
    pub hold: Hold,
    /// History has put it here, and nobody has typed in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_history: bool,
}

/// How a tab stands to a draft.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Hold {
    /// It may be in no slot: the storage was full, or the first release wrote it.
    #[default]
    Unshared,
    /// This tab typed it.
    Typed,
    /// This tab only shows it.
    Shown,
    /// This tab is done with its draft, and does not pick up another one unasked.
    Ended,
}

impl Record {
    pub fn version(&self) -> Version {
        Version::new(&self.text, Manifest { yaml: self.base.clone(), uid: self.uid.clone() })
    }

    pub fn with(self, version: Version) -> Self {
        Self { base: version.base.yaml, uid: version.base.uid, text: version.text, ..self }
    }

    /// `version` as the user's next step from `earlier`, or as a new draft.
    pub fn typed(version: Version, earlier: Option<&Self>) -> Self {
        let id = earlier.map_or_else(random_id, |earlier| earlier.id.clone());
        let typed_at = Some(glue::clock());
        Self { id, revision: random_id(), typed_at, hold: Hold::Typed, ..Self::default() }
            .with(version)
    }
}

fn random_id() -> String {
    format!("{:x}", js_sys::Math::random().to_bits())
}

#[derive(Clone)]
pub struct DraftStore {
    key: String,
}

impl DraftStore {
    pub fn new(user: &str, cluster: &str, is_new: bool, source: Option<&PoolId>) -> Self {
        let purpose = if is_new { "new" } else { "edit" };
        let pool = source.map(PoolId::key).unwrap_or_default();
        let owner = api::json(&[user, cluster, purpose, &pool]);
        Self { key: format!("pooldeck:draft:{FORMAT}:{owner}") }
    }

    /// The drafts of all tabs, closed ones too. The newest is first.
    pub fn all(&self) -> Vec<Record> {
        let Ok(Some(storage)) = window().local_storage() else { return Vec::new() };
        let keys =
            (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
        let slots = keys.filter(|key| key.starts_with(&self.key));
        let mut all: Vec<Record> = slots.filter_map(|slot| shared(&slot)).collect();
        all.sort_by_key(|record| std::cmp::Reverse(record.typed_at));
        all
    }

    /// The draft that this tab had, or in a new tab the newest.
    pub fn restore(&self) -> Option<Record> {
        match self.tab_copy() {
            Some(copy) => self.refresh(copy),
            None => self.all().into_iter().next().inspect(|newest| self.keep_in_tab(newest)),
        }
    }

    /// `copy`, after what other tabs have done to its slot. `None` if the draft is over.
    pub fn refresh(&self, copy: Record) -> Option<Record> {
        let as_new = |copy| Record { id: random_id(), revision: random_id(), ..copy };
        let current = match (copy.hold, shared(&self.slot(&copy.id))) {
            (Hold::Ended, _) => return None,
            (Hold::Unshared, Some(slot)) if slot.text == copy.text => {
                Record { hold: Hold::Typed, ..slot }
            }
            (Hold::Unshared, _) if copy.id.is_empty() => self.save(as_new(copy)),
            (Hold::Unshared, _) => self.save(copy),
            (_, None) => {
                self.leave();
                return None;
            }
            (Hold::Typed, Some(slot)) if slot.revision != copy.revision => {
                self.save(Record { id: random_id(), ..copy })
            }
            (hold, Some(slot)) => Record { hold, ..slot },
        };
        self.keep_in_tab(&current);
        Some(current)
    }

    /// Gives the record with the hold that came of it.
    pub fn save(&self, record: Record) -> Record {
        let is_kept = self.share(&record);
        let saved = Record { hold: if is_kept { Hold::Typed } else { Hold::Unshared }, ..record };
        self.keep_in_tab(&saved);
        saved
    }

    pub fn remove(&self, record: &Record) {
        glue::store(&self.slot(&record.id), None);
    }

    /// This tab has no draft any more. The slots stay as they are.
    pub fn leave(&self) {
        self.keep_in_tab(&Record { hold: Hold::Ended, ..Record::default() });
    }

    /// `sent`, which was stored as `record`, has been written. Only what was typed since is kept.
    pub fn finish(&self, record: &Record, sent: &Version) {
        let is_sent = |other: &Record| other.revision == record.revision || other.text == sent.text;
        let rest = |other: Record| {
            let version = other.version().after_writing(sent);
            other.with(version)
        };
        for other in self.all() {
            if is_sent(&other) {
                self.remove(&other);
            } else if other.id == record.id {
                self.share(&rest(other));
            }
        }
        match self.tab_copy() {
            Some(copy) if is_sent(&copy) => self.leave(),
            Some(copy) if copy.id == record.id => self.keep_in_tab(&rest(copy)),
            _ => {}
        }
    }

    pub fn tab_copy(&self) -> Option<Record> {
        serde_json::from_str(&glue::tab_storage()?.get_item(&self.key).ok()??).ok()
    }

    pub fn keep_in_tab(&self, record: &Record) {
        let Some(tab) = glue::tab_storage() else { return };
        // An older copy must not come back in place of one that did not fit.
        if tab.set_item(&self.key, &api::json(record)).is_err() {
            let _ = tab.remove_item(&self.key);
        }
    }

    fn share(&self, record: &Record) -> bool {
        glue::store(&self.slot(&record.id), Some(&api::json(record)))
    }

    /// The first release had one slot, with no id.
    fn slot(&self, id: &str) -> String {
        format!("{}{id}", self.key)
    }
}

fn shared(slot: &str) -> Option<Record> {
    let record = serde_json::from_str(&glue::stored(slot)?).ok()?;
    Some(Record { hold: Hold::Shown, ..record })
}
