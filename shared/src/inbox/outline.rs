//! An item without its words. A storm leaves thousands of items, which are counted and put in order
//! every second, while few are read.

use super::{InboxItem, InboxKind, InboxLine};
use crate::{
    findings::{Cause, Finding},
    model::{Level, Pool},
    record::Incident,
    text::group_by,
    time::Seconds,
};
use std::cmp::{Ordering, Reverse};

#[derive(PartialEq, Eq)]
pub struct Outline {
    /// It begins as a key that says what the item is about, and stays for as long as that lasts.
    pub id: String,
    pub kind: InboxKind,
    pub level: Level,
    /// An incident's `reach`, and 0 for any other kind.
    pub reach: usize,
    pub since: Option<Seconds>,
}

impl Outline {
    pub(super) fn new(kind: InboxKind, key: &str) -> Self {
        let id = [kind.into(), " ", key].concat();
        Self { id, kind, level: Level::Warning, reach: 0, since: None }
    }

    pub fn of(item: &InboxItem) -> Self {
        let InboxItem { kind, level, reach, since, .. } = *item;
        Self { id: item.id.clone(), kind, level, reach, since }
    }

    pub fn of_line(line: &InboxLine) -> Self {
        let InboxLine { kind, level, reach, since, .. } = *line;
        Self { id: line.id.clone(), kind, level, reach, since }
    }

    pub fn of_incident(incident: &Incident) -> Self {
        let new = Self::new(InboxKind::Incident, &[&incident.pool, " ", &incident.id].concat());
        Self { level: Level::Critical, reach: incident.reach(), since: Some(incident.at), ..new }
    }

    /// A pool's findings of one cause and one owner are one item, whose Nodes come and go.
    pub fn alike(findings: &[Finding]) -> impl Iterator<Item = Vec<&Finding>> {
        let alarming = findings.iter().filter(|finding| finding.level != Level::Info);
        group_by(alarming, |finding| (&finding.code, finding.owner)).into_values()
    }

    /// `first` is the first of those that are alike.
    pub fn of_finding(pool: &Pool, first: &Finding) -> Self {
        let Finding { code, owner, level, .. } = first;
        let kind =
            if Cause::Suspect.is_of(first) { InboxKind::Suspect } else { InboxKind::Finding };
        Self { level: *level, ..Self::new(kind, &format!("{} {code} {owner:?}", pool.uid)) }
    }
}

/// Worst first, then the widest, and then the newest.
impl Ord for Outline {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| (it.level, it.kind, Reverse((it.reach, it.since)));
        (rank(self), &self.id).cmp(&(rank(other), &other.id))
    }
}

impl PartialOrd for Outline {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
