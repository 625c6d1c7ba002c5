//! The one way in which the page changes anything. A change belongs to the app: a dialog shows it
//! while it is open, and a report in the dock afterwards.
//!
//! ```text
//! a part     Planning → Unchanged | Refused | Conflict | Planned(a write)
//!            Refused and Conflict lead back to Planning
//! a write    Ready → Sending → Done | Failed | Unknown, or its part becomes a Conflict
//!            Failed and Unknown lead back to Sending, with the same key
//! ```

mod requests;
mod submission;
mod tasks;
mod write;

pub use requests::{PlannedWrite, Reply, creates};
pub use submission::{Clash, Part, State, Submission};
pub use write::{Progress, Route, Write};

use leptos::{ev, prelude::*};
use std::time::Duration;

/// Something that went wrong around writes that were made all the same.
#[derive(Clone)]
pub struct Warning {
    pub text: String,
    /// The pools or Nodes that were written to.
    pub subjects: Vec<String>,
}

/// Every change of this tab, in whichever cluster.
#[derive(Clone, Copy)]
pub struct Submissions {
    /// Those of which something has been sent, oldest first.
    pub sent: RwSignal<Vec<Submission>>,
    /// These stay until they are dismissed.
    pub warnings: RwSignal<Vec<Warning>>,
    /// Notified when a write has ended, well or not.
    pub writes: Trigger,
    in_flight: StoredValue<usize>,
    /// Outlives every page and dialog.
    owner: StoredValue<Owner>,
}

impl Submissions {
    pub fn provide() {
        let all = Self {
            sent: RwSignal::default(),
            warnings: RwSignal::default(),
            writes: Trigger::new(),
            in_flight: StoredValue::new(0),
            owner: StoredValue::new(Owner::new()),
        };
        // The write would go on, but nobody would learn how it ended.
        window_event_listener(ev::beforeunload, move |event| {
            if all.in_flight.try_get_value().is_some_and(|count| count > 0) {
                event.prevent_default();
            }
        });
        provide_context(all);
    }

    pub fn get() -> Self {
        expect_context()
    }

    fn keep(self, submission: Submission) {
        if !self.sent.read_untracked().contains(&submission) {
            self.sent.update(|all| all.push(submission));
        }
    }

    pub fn forget(self, submission: Submission) {
        self.sent.update(|all| all.retain(|other| *other != submission));
        // Its views go first.
        set_timeout(move || submission.dispose(), Duration::ZERO);
    }

    /// What became of an earlier write to a pool says nothing once this one has been made.
    fn supersede(self, latest: Submission, pool_uid: &str) {
        for earlier in self.sent.get_untracked() {
            if earlier != latest {
                earlier.stop_following(pool_uid);
            }
        }
    }

    /// A file of fifty pools can bring the same warning fifty times, so each text is kept once.
    fn warn(self, subject: &str, text: &str) {
        self.warnings.update(|all| match all.iter_mut().find(|warning| warning.text == text) {
            Some(warning) if warning.subjects.iter().any(|known| known == subject) => {}
            Some(warning) => warning.subjects.push(subject.into()),
            None => all.push(Warning { text: text.into(), subjects: vec![subject.into()] }),
        });
    }
}
