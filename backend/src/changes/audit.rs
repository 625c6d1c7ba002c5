//! One JSON line on standard output for every attempted write, refused ones too.
//!
//! A thread of its own writes them, so a reader that has stopped holds up no request.

use super::{Action, Operation, Outcome, Submission};
use crate::{auth::Actor, digest::digest};
use parking_lot::Mutex;
use pooldeck_shared::{
    manifest::{self, changed_fields, clean},
    text::at_most,
    time::{Seconds, timestamp},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    io::Write,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};
use tokio::sync::oneshot;

const FORMAT: u32 = 1;
const LONGEST_TEXT: usize = 1000;
const MOST_DIFFERENCES: usize = 500;
/// With this many bytes waiting, changes are refused.
const FULL: usize = 4 << 20;
/// With this many, the lines of refusals are dropped, so that memory stays bounded.
const OVERFLOWING: usize = 16 << 20;
/// A line that takes this long to write has no reader.
const STUCK: Duration = Duration::from_secs(1);

/// Who tried what. It is a part of the journal's entries, and so a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Note {
    pub user: Option<String>,
    /// The name of the user's token, if they used one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// By name.
    pub cluster: Option<String>,
    pub request: String,
    pub action: Option<Action>,
    pub object: Option<String>,
    pub namespace: Option<String>,
    pub reason: Option<String>,
    pub difference: Vec<String>,
    /// The same for each try of one request. It is in the journal, and not in the line.
    pub request_id: Option<String>,
}

pub struct Ending {
    pub outcome: Outcome,
    pub status: u16,
    pub detail: Option<String>,
}

pub fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_TEXT)].into()
}

impl Note {
    /// What was asked for, as far as that can be told without the cluster.
    pub fn of(actor: &Actor, submission: &Submission) -> Self {
        let mut note = Self {
            user: Some(actor.identity.user.clone()),
            token: actor.identity.token_name(),
            cluster: Some(actor.cluster.name().into()),
            request: clip(&submission.origin),
            action: Some(submission.operation.action()),
            reason: submission.reason.as_deref().map(clip),
            request_id: request_id(actor, submission),
            ..Self::default()
        };
        let read = |text| manifest::read_one(text).ok().map(|tree| clean(&tree.value()));
        match &submission.operation {
            Operation::Create { yaml, .. } => {
                if let Some(after) = read(yaml) {
                    note.describe_manifests(&Value::Null, &after);
                }
            }
            Operation::Edit { address, base, yaml, .. } => {
                note.object = Some(address.name.clone());
                if let (Some(before), Some(after)) = (read(base), read(yaml)) {
                    note.describe_manifests(&before, &after);
                }
            }
            Operation::Delete { address, .. } => {
                note.object = Some(address.name.clone());
                note.namespace = address.namespace.clone();
            }
            Operation::Nodes { nodes, .. }
            | Operation::Evict { nodes, .. }
            | Operation::Mark { nodes, .. } => {
                note.object = Some(clip(&nodes.join(",")));
            }
            Operation::SetAside { node, .. } => note.object = Some(clip(node)),
            Operation::Cwic { address, command, .. } => {
                note.object = Some(address.name.clone());
                note.namespace = address.namespace.clone();
                note.difference = vec![command.command_line(&address.name)];
            }
        }
        note
    }

    pub fn describe_manifests(&mut self, before: &Value, after: &Value) {
        let metadata = if before.is_null() { &after["metadata"] } else { &before["metadata"] };
        self.object = self.object.take().or(metadata["name"].as_str().map(String::from));
        self.namespace = metadata["namespace"].as_str().map(String::from);
        self.difference = changed_fields(before, after);
    }

    pub(super) fn line(&self, now: Seconds, ending: &Ending) -> String {
        let difference = self.difference.iter().map(|line| clip(line));
        let mut line = json!({
            "audit": FORMAT,
            "time": timestamp(now),
            "user": self.user,
            "cluster": self.cluster,
            "request": clip(&self.request),
            "action": self.action.map(Action::name),
            "object": self.object.as_deref().map(clip),
            "namespace": self.namespace,
            "difference": at_most(MOST_DIFFERENCES, difference),
            "reason": self.reason.as_deref().map(clip),
            "outcome": ending.outcome,
            "status": ending.status,
            "detail": ending.detail.as_deref().map(clip),
        });
        if let Some(token) = &self.token {
            line["token"] = token.as_str().into();
        }
        line.to_string()
    }
}

pub struct AuditLog {
    queue: mpsc::Sender<(String, oneshot::Sender<()>)>,
    backlog: Arc<Mutex<Backlog>>,
    counts: Mutex<BTreeMap<Outcome, u64>>,
}

#[derive(Default)]
struct Backlog {
    bytes: usize,
    writing_since: Option<Instant>,
    /// The last line could not be written, as when the pipe is closed.
    broken: bool,
}

impl AuditLog {
    pub fn new(mut output: impl Write + Send + 'static) -> Self {
        let (queue, lines) = mpsc::channel::<(String, oneshot::Sender<()>)>();
        let backlog = Arc::new(Mutex::new(Backlog::default()));
        let log = Self { queue, backlog: backlog.clone(), counts: Mutex::default() };
        std::thread::spawn(move || {
            for (line, written) in lines {
                backlog.lock().writing_since = Some(Instant::now());
                let result = output.write_all(line.as_bytes()).and_then(|()| output.flush());
                let mut backlog = backlog.lock();
                backlog.bytes -= line.len();
                backlog.writing_since = None;
                backlog.broken = result.is_err();
                if result.is_ok() {
                    let _ = written.send(());
                }
            }
        });
        log
    }

    /// Queues the line. The answer comes once it is written, and is an error if it never will be.
    pub(super) fn write(&self, mut line: String) -> oneshot::Receiver<()> {
        line.push('\n');
        let (written, answer) = oneshot::channel();
        let mut backlog = self.backlog.lock();
        if backlog.bytes < OVERFLOWING {
            backlog.bytes += line.len();
            let _ = self.queue.send((line, written));
        } else {
            tracing::warn!("an audit line was dropped, because nothing reads standard output");
        }
        answer
    }

    pub(super) fn is_stuck(&self) -> bool {
        let backlog = self.backlog.lock();
        backlog.broken || backlog.writing_since.is_some_and(|since| since.elapsed() > STUCK)
    }

    pub(super) fn is_full(&self) -> bool {
        self.backlog.lock().bytes >= FULL
    }

    pub(super) fn count(&self, outcome: Outcome) {
        *self.counts.lock().entry(outcome).or_default() += 1;
    }

    pub(super) fn counts(&self) -> BTreeMap<Outcome, u64> {
        self.counts.lock().clone()
    }
}

/// The same for each try of one user's request, and for no other. `None` without a key.
fn request_id(actor: &Actor, submission: &Submission) -> Option<String> {
    let key = submission.key.as_ref()?;
    Some(digest(&json!([actor.identity.user, key, submission.operation]).to_string()))
}
