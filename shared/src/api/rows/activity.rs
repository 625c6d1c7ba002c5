//! All that happened to one pool, as one list.

use super::{TimelineKind, TimelineRow};
use crate::{
    model::KubeEvent,
    record::{Change, Event, EventKind},
    time::{MINUTE, Seconds},
};
use std::cmp::Reverse;

/// By how much the timeline and the record can differ about when something happened.
const SAME_MOMENT: Seconds = 2 * MINUTE;

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    Change(Box<Change>),
    Recorded(Event),
    /// What this replica saw, and the record does not have.
    Seen(TimelineRow),
    Kubernetes(KubeEvent),
}

/// The newest part of a list that comes in pages.
#[derive(Clone, Debug, PartialEq)]
pub struct Newest<T> {
    /// Newest first.
    pub items: Vec<T>,
    pub has_older: bool,
}

impl<T> Default for Newest<T> {
    fn default() -> Self {
        Self { items: Vec::new(), has_older: false }
    }
}

impl<T> Newest<T> {
    /// Before this, some of its items are missing.
    fn whole_since(&self, at: fn(&T) -> Seconds) -> Option<Seconds> {
        self.items.last().filter(|_| self.has_older).map(at)
    }
}

impl Activity {
    pub fn at(&self) -> Seconds {
        match self {
            Self::Change(change) => change.at,
            Self::Recorded(Event { at, .. })
            | Self::Seen(TimelineRow { at, .. })
            | Self::Kubernetes(KubeEvent { at, .. }) => *at,
        }
    }

    /// Newest first. It ends where a paged list does, so that no stretch of it has holes.
    pub fn merge(
        changes: &Newest<Change>,
        recorded: &Newest<Event>,
        timeline: &[TimelineRow],
        kubernetes: &[KubeEvent],
    ) -> Vec<Self> {
        let seen = timeline.iter().filter(|row| is_news(row, &changes.items, &recorded.items));
        let mut all = Vec::from_iter(seen.cloned().map(Self::Seen));
        all.extend(recorded.items.iter().cloned().map(Self::Recorded));
        let unrecorded = kubernetes.iter().filter(|event| !is_recorded(event, &recorded.items));
        all.extend(unrecorded.cloned().map(Self::Kubernetes));
        all.extend(changes.items.iter().map(|change| Self::Change(change.clone().into())));
        let since = changes.whole_since(|it| it.at).max(recorded.whole_since(|it| it.at));
        all.retain(|entry| Some(entry.at()) >= since);
        all.sort_by_key(|entry| Reverse(entry.at()));
        all
    }
}

/// CKS announces a Node that has joined or left, and the record has that too.
fn is_recorded(event: &KubeEvent, recorded: &[Event]) -> bool {
    let words = || event.message.split_whitespace().chain([&*event.object]);
    let is_same = |it: &Event| {
        let is_alike = match &*event.reason {
            "CWNodeRegistered" => it.kind == EventKind::Joined,
            "CWNodeDeleted" => it.kind.is_departure(),
            _ => false,
        };
        is_alike && (it.at - event.at).abs() <= SAME_MOMENT && words().any(|word| word == it.node)
    };
    recorded.iter().any(is_same)
}

/// The timeline is seconds ahead of the record, and is all there is while the database is down.
fn is_news(row: &TimelineRow, changes: &[Change], recorded: &[Event]) -> bool {
    let is_near = |at: Seconds| (at - row.at).abs() <= SAME_MOMENT;
    match row.kind {
        TimelineKind::Start => false,
        TimelineKind::Gap => true,
        TimelineKind::Target => {
            !changes.iter().any(|change| change.folded.is_some() || is_near(change.at))
        }
        kind => {
            // A row about a Node starts with its name.
            let node = row.text.split(' ').next().unwrap_or_default();
            let has_left = matches!(kind, TimelineKind::Left | TimelineKind::Lost);
            !recorded.iter().any(|event| {
                event.node == node && event.kind.is_departure() == has_left && is_near(event.at)
            })
        }
    }
}
