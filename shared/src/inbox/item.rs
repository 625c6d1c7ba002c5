//! One thing that needs a person, and the lists of those.

use super::{InboxAction, Outline};
use crate::{
    findings::Owner,
    fit::{Restart, Verdict},
    model::{Level, bare_name},
    text::at_most,
    time::Seconds,
};

/// In the order of the list, among items of one level.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum InboxKind {
    /// One that Pooldeck cannot see.
    Cluster,
    Incident,
    Blocked,
    Task,
    Suspect,
    Finding,
    Budget,
    /// One that takes no notifications.
    Destination,
}

impl InboxKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Cluster => "Cluster",
            Self::Incident => "Incident",
            Self::Blocked => "Blocked change",
            Self::Task => "Paused task",
            Self::Suspect => "Suspect",
            Self::Finding => "Finding",
            Self::Budget => "Budget",
            Self::Destination => "Notifications",
        }
    }
}

/// It is also stored, for its page once it is resolved: names stay, and a new field needs a default.
#[apply(wire!)]
pub struct InboxItem {
    pub id: String,
    pub kind: InboxKind,
    pub level: Level,
    pub owner: Owner,
    /// Absent for what concerns the whole fleet.
    pub cluster: Option<String>,
    /// Its key.
    pub pool: Option<String>,
    pub teams: Vec<String>,
    pub title: String,
    pub detail: String,
    /// What to do about it.
    pub next: String,
    pub runs: Vec<String>,
    pub nodes: Vec<String>,
    /// For an incident, how many Nodes or runs it has hit, whichever are more. Otherwise 0.
    #[serde(default)]
    pub reach: usize,
    pub since: Option<Seconds>,
    /// Of the page that has the evidence and the actions, below Pooldeck's own address.
    pub path: String,
    pub taken_by: Option<String>,
    pub snoozed_until: Option<Seconds>,
    pub acknowledged_by: Option<String>,
    /// What people have done and noted, oldest first.
    pub actions: Vec<InboxAction>,
    /// Only on its own page and in notifications: whether an incident's run can restart, or what a
    /// blocked change would end and cost.
    pub verdict: Option<String>,
    pub resolved: Option<Seconds>,
    /// Why you cannot take, snooze or acknowledge it.
    pub denial: Option<String>,
}

impl InboxItem {
    pub fn needs_attention(&self) -> bool {
        self.acknowledged_by.is_none() && self.snoozed_until.is_none() && self.resolved.is_none()
    }

    /// Only its acknowledgement ends an incident, so that one can be taken back afterwards too.
    pub fn can_be_reopened(&self) -> bool {
        !self.needs_attention() && (self.resolved.is_none() || self.kind == InboxKind::Incident)
    }

    pub fn sort(items: &mut [Self]) {
        items.sort_by_cached_key(Outline::of);
    }

    /// For a reader who may not see runs, and for whom it cannot be worked out again. A budget's words
    /// name only the team that the settings do.
    pub fn without_words(self) -> Self {
        if self.kind == InboxKind::Budget {
            return self;
        }
        let (title, detail) = ("Something needs attention".into(), "Its page says what.".into());
        Self { title, detail, runs: Vec::new(), nodes: Vec::new(), teams: Vec::new(), ..self }
    }

    /// `restarts` are those of its first runs, where they are known. Each is judged by itself.
    pub fn verdict_of(&self, restarts: &[Option<Restart>], names_runs: bool) -> Option<String> {
        if let [run] = &self.runs[..] {
            let Restart { verdict, why, .. } = restarts.first()?.as_ref()?;
            let answer = match verdict {
                Verdict::Yes => "Yes.",
                Verdict::No => "No.",
                Verdict::Unknown => "Pooldeck cannot tell.",
            };
            return Some(match names_runs {
                true => format!("Can {} restart? {answer} {why}", bare_name(run)),
                false => format!("Can the run restart? {answer}"),
            });
        }
        let with = |wanted: Verdict| {
            let is_it = |it: &Option<Restart>| it.as_ref().is_some_and(|it| it.verdict == wanted);
            let runs = self.runs.iter().zip(restarts).filter(|(_, restart)| is_it(restart));
            Vec::from_iter(runs.map(|(run, _)| bare_name(run).to_owned()))
        };
        let (all, can, cannot) = (self.runs.len(), with(Verdict::Yes).len(), with(Verdict::No));
        let mut text = format!("Of {all} runs, {} cannot restart", cannot.len());
        if names_runs && !cannot.is_empty() {
            text += &format!(" ({})", at_most(3, cannot.clone()).join(", "));
        }
        if can > 0 {
            text += &format!(", and {can} could if the others took no room");
        }
        text += ".";
        if can + cannot.len() < all {
            text += " For the rest it is not known.";
        }
        (!restarts.is_empty()).then_some(text)
    }

    /// "h100-training in prod", as far as it has those.
    pub fn place(&self) -> String {
        Vec::from_iter(self.pool.iter().chain(&self.cluster).map(String::as_str)).join(" in ")
    }
}

#[apply(wire!)]
pub struct DestinationRow {
    pub name: String,
    /// `slack`, `webhook` or `alertmanager`.
    pub kind: String,
    /// Why its last delivery failed.
    pub failure: Option<String>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Inbox {
    /// Worst first, with those that are snoozed or acknowledged.
    pub items: Vec<InboxItem>,
    pub destinations: Vec<DestinationRow>,
    pub may_send_test: bool,
    /// Why the list may lack something.
    pub caveats: Vec<String>,
}

#[apply(wire!)]
pub struct InboxLine {
    pub id: String,
    pub kind: InboxKind,
    pub level: Level,
    pub owner: Owner,
    pub pool: Option<String>,
    pub title: String,
    #[serde(default)]
    pub reach: usize,
    pub since: Option<Seconds>,
    pub path: String,
}

/// What needs attention, as one cluster's pages have it.
#[apply(wire!)]
#[derive(Default)]
pub struct InboxSummary {
    /// The worst five.
    pub first: Vec<InboxLine>,
    pub in_cluster: usize,
    /// Every cluster's summary counts these too.
    pub in_fleet: usize,
}

impl InboxSummary {
    pub const LINES: usize = 5;

    /// `items` are in order.
    pub fn of(items: &[InboxItem]) -> Self {
        let open = || items.iter().filter(|item| item.needs_attention());
        let line = |item: &InboxItem| {
            let InboxItem { id, kind, level, owner, pool, title, reach, since, path, .. } =
                item.clone();
            InboxLine { id, kind, level, owner, pool, title, reach, since, path }
        };
        Self {
            first: open().take(Self::LINES).map(line).collect(),
            in_cluster: open().filter(|item| item.cluster.is_some()).count(),
            in_fleet: open().filter(|item| item.cluster.is_none()).count(),
        }
    }

    pub fn total<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> usize {
        all.clone().map(|it| it.in_cluster).sum::<usize>()
            + all.map(|it| it.in_fleet).max().unwrap_or(0)
    }
}
