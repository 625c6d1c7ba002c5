//! The draft that an editor shows: kept on every keystroke, and in step with the live pool and
//! with other tabs.

use super::draft_store::{DraftStore, Hold, Record};
use leptos::prelude::*;
use pooldeck_shared::{api::Manifest, editor::draft::Version};

/// The browser tells other tabs of a change to the storage. This tells our own.
const SUBMITTED: &str = "pooldeck:submitted";

/// Why a draft went away without a click in this editor.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    InAnotherTab,
    AlreadyWritten,
}

#[derive(Clone, Copy)]
pub struct Draft {
    pub text: RwSignal<String>,
    /// The edit is the difference from this. Setting it along with the text is not typing.
    pub base: RwSignal<Manifest>,
    /// The pool as it was seen last. For a new pool, what the editor starts from.
    pub live: RwSignal<Manifest>,
    /// The first base, to tell what has moved in the cluster.
    pub opened: RwSignal<Manifest>,
    /// Notified when the text changes, unless it only follows the cluster.
    pub edits: Trigger,
    /// This pool's other drafts.
    pub others: RwSignal<Vec<Record>>,
    pub ended: RwSignal<Option<(Ending, Version)>>,
    draft_store: StoredValue<DraftStore>,
    /// As it is stored, while there is anything to store.
    record: RwSignal<Option<Record>>,
    is_restored: RwSignal<bool>,
    /// The text and the base as they were last dealt with.
    known: StoredValue<Version>,
    /// The manifest that the text followed last.
    seen: StoredValue<String>,
    /// A text that came from the cluster or from another tab.
    received: StoredValue<Option<String>>,
}

impl Draft {
    pub fn open(draft_store: DraftStore, live: Manifest) -> Self {
        let start = Version::untouched(live.clone());
        let restored = draft_store.restore();
        let draft = Self {
            text: RwSignal::new(start.text.clone()),
            base: RwSignal::new(live.clone()),
            opened: RwSignal::new(live.clone()),
            edits: Trigger::new(),
            others: RwSignal::default(),
            ended: RwSignal::default(),
            draft_store: StoredValue::new(draft_store),
            record: RwSignal::default(),
            is_restored: RwSignal::new(false),
            seen: StoredValue::new(start.text.clone()),
            known: StoredValue::new(start),
            received: StoredValue::new(None),
            live: RwSignal::new(live.clone()),
        };
        if let Some(record) = restored {
            let version = record.version();
            draft.switch_to(record);
            if version.is_written_in(&live) {
                draft.discard();
                draft.ended.set(Some((Ending::AlreadyWritten, version)));
            }
        }
        draft.list_others();
        Effect::new(move || draft.keep_up());
        let listeners = [
            window_event_listener_untyped("storage", move |_| draft.hear_other_tab()),
            window_event_listener_untyped(SUBMITTED, move |_| draft.hear_of_submission()),
        ];
        on_cleanup(move || listeners.into_iter().for_each(|listener| listener.remove()));
        draft
    }

    pub fn version(self) -> Version {
        Version::new(self.text.get(), self.base.get())
    }

    pub fn is_changed(self) -> bool {
        *self.text.read() != self.base.read().yaml
    }

    /// Undo must pass over such a text, or it would put back what someone else has changed.
    pub fn is_received(self) -> bool {
        self.received.read_value().as_ref() == Some(&*self.text.read_untracked())
    }

    pub fn state(self) -> &'static str {
        match self.record.read().as_ref().map(|record| (record.hold, record.is_from_history)) {
            None => "",
            Some((Hold::Unshared, _)) => {
                "This browser cannot keep the draft: do not close this tab."
            }
            Some((_, true)) => "From History. It is no longer valid as it was.",
            Some(_) if self.is_restored.get() => "Your draft was restored.",
            Some(_) => "Draft saved in this browser.",
        }
    }

    /// Loads the live pool.
    pub fn discard(self) {
        if let Some(record) = self.record.get_untracked() {
            self.draft_store.read_value().remove(&record);
        }
        self.draft_store.read_value().leave();
        self.start_anew();
        self.received.set_value(None);
    }

    /// Shows a stored draft. The one that was shown stays among the others.
    pub fn switch_to(self, record: Record) {
        self.draft_store.read_value().keep_in_tab(&record);
        self.load(record.version());
        self.record.set(Some(record));
        self.is_restored.set(true);
        self.list_others();
    }

    pub fn bring_back(self, version: Version) {
        let record = self.draft_store.read_value().save(Record::typed(version, None));
        self.switch_to(record);
        self.ended.set(None);
    }

    /// Makes the user's changes, and no others, a draft of the pool that has taken this one's name.
    pub fn move_to_new_pool(self) -> bool {
        let live = self.live.get_untracked();
        let Some(moved) = self.known.read_value().follow(&self.seen.read_value(), &live) else {
            return false;
        };
        self.receive(moved.text);
        self.base.set(moved.base);
        true
    }

    /// Gives a function to run once the present text has been written. It works even after the
    /// editor has been left, and keeps whatever has been typed in the meantime.
    pub fn remover(self) -> impl Fn() + Send + Sync {
        let draft_store = self.draft_store.get_value();
        let record = self.record.get_untracked();
        let sent = untrack(|| self.version());
        move || {
            let Some(record) = &record else { return };
            draft_store.finish(record, &sent);
            let _ = web_sys::Event::new(SUBMITTED).map(|event| window().dispatch_event(&event));
        }
    }

    /// Gives a function that says whether this editor is open, and holds something typed after now.
    pub fn has_moved_on(self) -> impl Fn() -> bool + Send + Sync {
        let revision = move || Some(self.record.try_get_untracked()??.revision);
        let now = revision();
        move || revision().is_some_and(|later| Some(later) != now)
    }

    /// Runs after each change to the text, the base or the live pool.
    ///
    /// Following alone stores nothing. What is stored stays a true draft of its own base, and two
    /// tabs that hear of the cluster at different times do not write over each other.
    fn keep_up(self) {
        let mut now = self.version();
        let live = self.live.get();
        let is_rebased = now.base != self.known.read_value().base;
        let is_typed = !is_rebased && now.text != self.known.read_value().text;
        if is_rebased {
            self.seen.set_value(now.base.yaml.clone());
        }
        if is_typed {
            self.received.set_value(None);
        }
        if let Some(followed) = self.followed(&now, &live) {
            self.seen.set_value(live.yaml);
            if followed.text != now.text {
                self.receive(followed.text.clone());
            }
            if followed.base != now.base {
                self.base.set(followed.base.clone());
            }
            now = followed;
        }
        self.known.set_value(now.clone());
        if is_typed || is_rebased {
            self.edits.notify();
            self.save(now, is_typed);
        }
    }

    fn followed(self, now: &Version, live: &Manifest) -> Option<Version> {
        let is_new_pool = now.base.uid.is_empty();
        if is_new_pool || now.base == *live {
            return Some(now.clone());
        }
        // Changes to one pool are not carried over to its successor unasked.
        if now.base.uid != live.uid && now.is_changed() {
            return None;
        }
        now.follow(&self.seen.read_value(), live)
    }

    fn save(self, version: Version, is_typed: bool) {
        let draft_store = self.draft_store.get_value();
        let earlier = self.record.get_untracked();
        if !version.is_changed() {
            // A draft that this tab only showed is still another tab's work.
            match &earlier {
                Some(earlier) if earlier.hold != Hold::Shown => draft_store.remove(earlier),
                Some(_) => {}
                None => return,
            }
            draft_store.leave();
            self.record.set(None);
            return self.list_others();
        }
        let record = match earlier {
            Some(earlier) if !is_typed => earlier.with(version),
            earlier => Record::typed(version, earlier.as_ref()),
        };
        self.record.set(Some(draft_store.save(record)));
        if is_typed {
            self.is_restored.set(false);
        }
    }

    fn hear_other_tab(self) {
        if let Some(record) = self.record.get_untracked() {
            let version = untrack(|| self.version());
            if !self.refresh(record) {
                self.ended.set(Some((Ending::InAnotherTab, version)));
            }
        }
        self.list_others();
    }

    fn hear_of_submission(self) {
        if let Some(record) = self.record.get_untracked() {
            let copy = self.draft_store.read_value().tab_copy();
            self.refresh(copy.unwrap_or(record));
        }
        self.list_others();
    }

    /// Says whether the draft is still there.
    fn refresh(self, copy: Record) -> bool {
        let Some(current) = self.draft_store.read_value().refresh(copy) else {
            self.start_anew();
            return false;
        };
        if self.record.read_untracked().as_ref().map(Record::version) != Some(current.version()) {
            self.load(current.version());
        }
        self.record.set(Some(current));
        true
    }

    fn start_anew(self) {
        self.load(Version::untouched(self.live.get_untracked()));
        self.record.set(None);
        self.is_restored.set(false);
    }

    /// Puts another version in place, without taking it for typing.
    fn load(self, version: Version) {
        self.receive(version.text.clone());
        self.edits.notify();
        self.base.set(version.base.clone());
        self.opened.set(version.base.clone());
        self.seen.set_value(version.base.yaml.clone());
        self.known.set_value(version);
    }

    fn receive(self, text: String) {
        self.received.set_value(Some(text.clone()));
        self.text.set(text);
    }

    fn list_others(self) {
        let own = self.record.get_untracked().map(|record| record.id);
        let mut others = self.draft_store.read_value().all();
        others.retain(|other| Some(&other.id) != own.as_ref());
        if others != *self.others.read_untracked() {
            self.others.set(others);
        }
    }
}
