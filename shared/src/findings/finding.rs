//! One finding, and the ways to build it.

use super::{Cause, Level};
use crate::{
    model::{Node, Scene},
    review::maintenance::NodeAction,
    text::at_most,
    time::Seconds,
};

#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum Owner {
    You,
    Coreweave,
    Nobody,
}

impl Owner {
    pub fn word(self) -> &'static str {
        match self {
            Self::You => "Needs you",
            Self::Coreweave => "CoreWeave's",
            Self::Nobody => "No action needed",
        }
    }

    /// The same for a finding of this level. What is nobody's and still needs attention has a cause
    /// that is not known, and what is the user's and needs none was meant.
    pub fn word_at(self, level: Level) -> &'static str {
        match (self, level) {
            (Self::Nobody, Level::Warning | Level::Critical) => "Needs a look",
            (Self::You, Level::Info) => "On purpose",
            _ => self.word(),
        }
    }
}

/// A next step that the console can take.
#[apply(wire!)]
#[derive(Copy)]
pub enum Remedy {
    Scale,
    Edit,
    Duplicate,
    Ticket,
    Workloads,
    Uncordon,
    /// A drain of its Nodes that ends in a hold.
    Hold,
}

#[apply(wire!)]
pub struct Finding {
    pub code: String,
    pub level: Level,
    pub owner: Owner,
    pub title: String,
    pub detail: String,
    pub evidence: Vec<String>,
    pub nodes: Vec<String>,
    pub next: String,
    /// When waiting stops being the right thing to do.
    pub wait_until: Option<Seconds>,
    /// Whose it becomes then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub later_owner: Option<Owner>,
    pub remedy: Option<Remedy>,
    /// The action on its `nodes` that undoes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<NodeAction>,
    /// The arguments of a kubectl command that mends it, where Pooldeck has no action that does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubectl: Option<Vec<String>>,
}

/// When a wait has lasted too long, and who has to act then.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Deadline {
    pub at: Seconds,
    pub owner: Owner,
}

impl Deadline {
    pub fn coreweaves(at: Seconds) -> Self {
        Self { at, owner: Owner::Coreweave }
    }

    pub fn yours(at: Seconds) -> Self {
        Self { at, owner: Owner::You }
    }
}

impl Finding {
    /// It needs attention. `Nobody` here means that there is no evidence of whose it is.
    pub(super) fn new(
        cause: Cause,
        owner: Owner,
        title: impl Into<String>,
        detail: impl Into<String>,
    ) -> Self {
        let is_coreweaves = owner == Owner::Coreweave;
        Self {
            code: cause.code().into(),
            level: Level::Warning,
            owner,
            title: title.into(),
            detail: detail.into(),
            evidence: Vec::new(),
            nodes: Vec::new(),
            next: if is_coreweaves { "Open a ticket with CoreWeave." } else { "" }.into(),
            wait_until: None,
            later_owner: None,
            remedy: is_coreweaves.then_some(Remedy::Ticket),
            undo: None,
            kubectl: None,
        }
    }

    /// Nobody's until the deadline. This is the only way to say that no action is needed.
    pub(super) fn patient(
        cause: Cause,
        scene: &Scene,
        deadline: Deadline,
        title: String,
        detail: &str,
    ) -> Self {
        if scene.now >= deadline.at {
            return Self::new(cause, deadline.owner, format!("{title}, for too long"), detail);
        }
        Self {
            level: Level::Info,
            next: "Wait.".into(),
            wait_until: Some(deadline.at),
            later_owner: Some(deadline.owner),
            ..Self::new(cause, Owner::Nobody, title, detail)
        }
    }

    /// The user's team has asked for it, so it is no alarm.
    pub(super) fn intended(cause: Cause, title: String, detail: &str) -> Self {
        Self { level: Level::Info, ..Self::new(cause, Owner::You, title, detail) }
    }

    pub(super) fn deadline(&self) -> Option<Deadline> {
        Some(Deadline { at: self.wait_until?, owner: self.later_owner? })
    }

    pub(super) fn critical(self) -> Self {
        Self { level: Level::Critical, ..self }
    }

    pub(super) fn next(self, step: &str, remedy: Option<Remedy>) -> Self {
        Self { next: step.into(), remedy, ..self }
    }

    /// The next step while it has this owner.
    pub(super) fn next_if(self, owner: Owner, step: &str, remedy: Option<Remedy>) -> Self {
        if self.owner == owner { self.next(step, remedy) } else { self }
    }

    pub(super) fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(at_most(13, lines));
        self
    }

    pub(super) fn conditions(self, scene: &Scene, kinds: &[&str]) -> Self {
        let conditions = kinds.iter().filter_map(|kind| scene.pool.status.condition(kind));
        self.evidence(conditions.map(ToString::to_string))
    }

    pub(super) fn events(self, scene: &Scene, reasons: &[&str]) -> Self {
        let last = scene.last_event(reasons);
        self.evidence(last.map(|event| format!("Event {}: {}", event.reason, event.message)))
    }

    pub(super) fn counts(self, scene: &Scene) -> Self {
        let status = &scene.pool.status;
        let target = scene.pool.spec.target();
        self.evidence([format!(
            "Target {target}: {} current, {} booting, {} queued",
            status.current, status.booting, status.queued
        )])
    }

    pub(super) fn on<'a>(self, nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        Self { nodes: nodes.into_iter().map(|node| node.name.to_string()).collect(), ..self }
    }
}

impl Cause {
    pub(super) fn code(self) -> &'static str {
        self.into()
    }

    pub(crate) fn is_among(self, findings: &[Finding]) -> bool {
        findings.iter().any(|finding| self.is_of(finding))
    }

    pub(crate) fn is_of(self, finding: &Finding) -> bool {
        finding.code == self.code()
    }
}
