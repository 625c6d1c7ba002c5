//! The engine. Every change is an `Operation`, which it plans and applies for an `Actor`. It owns
//! the permission check, the queues, the gate, the journal and the audit line.

mod address;
mod apply;
mod audit;
mod claims;
mod entry;
mod error;
mod gate;
mod journal;
mod notices;
mod operation;
mod outlook;
mod outside;
mod plan;
mod repeat;
mod retry;
mod review;
mod send;
mod settle;
mod unreadable;
mod unsettled;
mod upkeep;

pub use address::Address;
pub use audit::{AuditLog, Ending, Note, clip};
pub use error::{ChangeError, Outcome, Result};
pub use operation::{Action, Operation, Submission};
pub use plan::Review;
pub use send::Applied;

use crate::{
    auth::Actor, clock::Clock, cluster::Cluster, cwic::Runner, database::Database, queues::Queues,
    settings::Settings,
};
use journal::Journal;
use parking_lot::Mutex;
use pooldeck_shared::{
    findings::doctor::Cwic,
    model::{Catalog, PriceList},
};
use std::{collections::BTreeMap, sync::Arc, time::Duration};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How long an answer waits for its audit line to be written.
const AUDIT_TIMEOUT: Duration = Duration::from_millis(250);

/// The audit line has an HTTP status, which only the layer above knows.
pub type StatusOf = fn(Option<Action>, Option<&ChangeError>) -> u16;

/// What an engine is made of.
pub struct Parts {
    pub settings: Arc<Settings>,
    pub catalog: Arc<Catalog>,
    pub clock: Clock,
    pub clusters: Vec<Arc<Cluster>>,
    pub database: Arc<Database>,
    pub audit: AuditLog,
    pub cwic: Box<dyn Runner>,
    pub status_of: StatusOf,
}

pub struct Engine {
    settings: Arc<Settings>,
    catalog: Arc<Catalog>,
    prices: PriceList,
    clock: Clock,
    clusters: Vec<Arc<Cluster>>,
    database: Arc<Database>,
    journal: Journal,
    audit: AuditLog,
    cwic: Box<dyn Runner>,
    status_of: StatusOf,
    /// By cluster name: the ids of the journal's entries that cannot be read.
    unreadable: Mutex<BTreeMap<String, Vec<String>>>,
    queues: Queues,
    /// What a shutdown waits for.
    writes: TaskTracker,
    audit_lines: TaskTracker,
    /// A shutdown can wait no longer, so a long action starts on no further Node.
    halt: CancellationToken,
    /// Later still, a write that has no answer is logged as unknown.
    give_up: CancellationToken,
}

impl Engine {
    pub fn new(parts: Parts) -> Self {
        let database = parts.database;
        Self {
            unreadable: Mutex::default(),
            journal: Journal::new(&database, &parts.clock),
            database,
            prices: parts.settings.prices(&parts.catalog),
            settings: parts.settings,
            catalog: parts.catalog,
            clock: parts.clock,
            clusters: parts.clusters,
            audit: parts.audit,
            cwic: parts.cwic,
            status_of: parts.status_of,
            queues: Queues::default(),
            writes: TaskTracker::new(),
            audit_lines: TaskTracker::new(),
            halt: CancellationToken::new(),
            give_up: CancellationToken::new(),
        }
    }

    pub async fn examine_cwic(&self, actor: &Actor) -> Cwic {
        if !self.runs_cwic(actor) {
            return Cwic::Absent;
        }
        crate::cwic::examine(&*self.cwic, &actor.cluster.connection).await
    }

    /// `cwic` cannot impersonate, and must never get the credential that can.
    pub fn runs_cwic(&self, actor: &Actor) -> bool {
        actor.as_user.is_none() && self.cwic.is_available()
    }

    /// Logs an attempt that ended before anything was sent.
    pub async fn log_unsent(&self, note: &Note, ending: &Ending) {
        self.audit.count(ending.outcome);
        self.log(note.line(self.clock.now(), ending), None).await;
    }

    /// Attempted writes since the start.
    pub fn counts(&self) -> BTreeMap<Outcome, u64> {
        self.audit.counts()
    }

    /// Writes an audit line. The journal keeps it under `stored_as` until that is done.
    async fn log(&self, line: String, stored_as: Option<String>) {
        let written = self.audit.write(line);
        let database = self.database.clone();
        let done = self.audit_lines.spawn(async move {
            if let (Ok(()), Some(id)) = (written.await, stored_as) {
                // If this fails, the next process writes the line a second time.
                let _ = database.mark_logged(&id).await;
            }
        });
        if !self.audit.is_stuck() {
            let _ = tokio::time::timeout(AUDIT_TIMEOUT, done).await;
        }
    }
}
