//! The intent is stored before a write is sent, and the outcome after.
//!
//! A database in trouble stops no change. What it could not take waits here until it is well.

use super::{
    ChangeError, Result,
    audit::Note,
    claims::Claims,
    entry::{Entry, Intent},
};
use crate::{
    clock::{Clock, MICROS_PER_SECOND},
    database::{Database, DatabaseError, JournalRow, Save, Saved, Unlogged},
};
use parking_lot::Mutex;
use pooldeck_shared::time::{MINUTE, Seconds};
use std::{collections::BTreeMap, sync::Arc};

/// Beyond this many, only the audit lines have them.
const MOST_UNSAVED: usize = 1000;

pub struct Journal {
    database: Arc<Database>,
    clock: Clock,
    last_id: Mutex<i64>,
    /// Entries about which this process knows more than the database, by id.
    at_hand: Mutex<BTreeMap<String, AtHand>>,
}

struct AtHand {
    cluster: String,
    entry: Entry,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Sending,
    /// It has ended, and the database could not take it.
    Unsaved,
}

/// An entry whose write is being sent. Dropped without `finish`, it is left to be settled.
pub struct Sending<'a> {
    journal: &'a Journal,
    cluster: String,
    pub entry: Entry,
    /// After one failure, progress is not saved: each try could take seconds.
    is_stored: bool,
}

/// One that cannot be read, as a newer replica's may be, is left to whoever can, and the upkeep
/// reports it.
pub fn parse(entries: Vec<String>) -> Vec<Entry> {
    entries.iter().filter_map(|text| serde_json::from_str(text).ok()).collect()
}

impl Journal {
    pub fn new(database: &Arc<Database>, clock: &Clock) -> Self {
        Self {
            database: database.clone(),
            clock: clock.clone(),
            last_id: Mutex::default(),
            at_hand: Mutex::default(),
        }
    }

    /// Read this before the Nodes: a write that is not in it has then landed, or takes its turn.
    pub async fn claims(&self, cluster: &str) -> Claims {
        let now = self.clock.now();
        let mut claims = Claims::default();
        for at_hand in self.at_hand.lock().values() {
            if at_hand.cluster == cluster && at_hand.entry.claims_until() > now {
                claims.add(&at_hand.entry);
            }
        }
        if let Ok((turn, entries)) = self.database.claims(cluster).await {
            claims.turn = Some(turn);
            parse(entries).iter().for_each(|entry| claims.add(entry));
        }
        claims
    }

    /// The entries of one request. Without the database, only this process's unsaved ones.
    pub async fn tries_of(&self, cluster: &str, request_id: &str) -> Vec<Entry> {
        // These first: one that is saved in between is then found in the database.
        let mut tries = Vec::new();
        for (own_cluster, entry) in self.unsaved() {
            if own_cluster == cluster && entry.note.request_id.as_deref() == Some(request_id) {
                tries.push(entry);
            }
        }
        for entry in parse(self.database.tries_of(cluster, request_id).await.unwrap_or_default()) {
            if tries.iter().all(|known| known.id != entry.id) {
                tries.push(entry);
            }
        }
        tries
    }

    /// Whether an entry that is still open passes the test. This process's need no database.
    pub async fn has_open(&self, cluster: &str, test: impl Fn(&Entry) -> bool) -> bool {
        let is_own = |at_hand: &AtHand| {
            at_hand.stage == Stage::Sending && at_hand.cluster == cluster && test(&at_hand.entry)
        };
        if self.at_hand.lock().values().any(is_own) {
            return true;
        }
        parse(self.database.open_entries(cluster).await.unwrap_or_default()).iter().any(test)
    }

    /// The writes to pools since then, in every cluster.
    pub async fn pool_entries_since(&self, time: Seconds) -> Result<Vec<Entry>, DatabaseError> {
        let mut entries = BTreeMap::new();
        // These first: one that is saved in between is then found in the database.
        let unsaved = self.unsaved().into_iter().map(|(_, entry)| entry);
        let first_id = format!("{:016}", time * MICROS_PER_SECOND);
        let stored = parse(self.database.pool_entries_since(&first_id).await?);
        for entry in stored.into_iter().chain(unsaved.filter(|entry| entry.at >= time)) {
            entries.insert(entry.id.clone(), entry);
        }
        Ok(entries.into_values().collect())
    }

    /// Stores the intent. `Raced` if another process has taken `turn` since the claims were read.
    pub async fn begin(
        &self,
        cluster: &str,
        note: Note,
        intent: Intent,
        turn: Option<i64>,
    ) -> Result<Sending<'_>> {
        let (id, at) = self.next_id();
        let entry = Entry {
            id,
            at,
            sent_at: at,
            revision: 0,
            was_looked_for: false,
            note,
            intent,
            outcome: None,
        };
        let mut sending =
            Sending { journal: self, cluster: cluster.into(), entry, is_stored: false };
        // First, so that it is never taken for something that a crash left open.
        sending.keep_at_hand(Stage::Sending);
        match self.database.begin(&row(cluster, &sending.entry), turn).await {
            Ok(Saved::Overtaken) => return Err(ChangeError::Raced),
            stored => sending.is_stored = stored.is_ok(),
        }
        Ok(sending)
    }

    /// An id that sorts after this process's others even if the clock slips back, and its time.
    fn next_id(&self) -> (String, i64) {
        let mut last = self.last_id.lock();
        let now = self.clock.now_in_micros();
        // One wrong reading must not date all that follows.
        let has_leapt_back = *last - now > MINUTE * MICROS_PER_SECOND;
        *last = if has_leapt_back { now } else { now.max(*last + 1) };
        (format!("{:016}-{:08x}", *last, fastrand::u32(..)), *last / MICROS_PER_SECOND)
    }

    /// Stores what has become known of an entry that was left open. `None` if someone was quicker.
    pub async fn update(
        &self,
        cluster: &str,
        entry: &mut Entry,
        line: Option<&str>,
    ) -> Result<Option<Save>, DatabaseError> {
        let save = next_save(cluster, entry, line);
        Ok((self.database.save(&save).await? == Saved::Stored).then_some(save))
    }

    /// The open entries that are this process's to settle, oldest first.
    pub async fn to_settle(&self, cluster: &str) -> Result<Vec<Entry>, DatabaseError> {
        let mut entries = parse(self.database.own_open_entries(cluster).await?);
        let at_hand = self.at_hand.lock();
        entries.retain(|entry| !at_hand.contains_key(&entry.id));
        Ok(entries)
    }

    /// Stores what the database could not take earlier.
    pub async fn catch_up(&self) -> Result<(), DatabaseError> {
        for (cluster, entry) in self.unsaved() {
            self.store_first_hand(&cluster, &entry, None).await?;
            self.at_hand.lock().remove(&entry.id);
        }
        Ok(())
    }

    /// With their clusters.
    pub fn unsaved(&self) -> Vec<(String, Entry)> {
        let at_hand = self.at_hand.lock();
        let unsaved = at_hand.values().filter(|at_hand| at_hand.stage == Stage::Unsaved);
        unsaved.map(|at_hand| (at_hand.cluster.clone(), at_hand.entry.clone())).collect()
    }

    /// While this process was cut off from the database, another may have taken it for dead and
    /// settled the entry. The sender knows better, and corrects that. Gives the line's id.
    async fn store_first_hand(
        &self,
        cluster: &str,
        entry: &Entry,
        line: Option<&str>,
    ) -> Result<Option<String>, DatabaseError> {
        let mut save = next_save(cluster, &mut entry.clone(), line);
        if self.database.save(&save).await? == Saved::Overtaken {
            let mut corrected = entry.clone();
            for stored in parse(vec![self.database.take_back(&entry.id).await?]) {
                corrected.build_on(&stored);
            }
            save = next_save(cluster, &mut corrected, line);
            if self.database.save(&save).await? == Saved::Overtaken {
                return Err(DatabaseError::Other("another replica keeps taking the entry".into()));
            }
        }
        Ok(save.unlogged.map(|unlogged| unlogged.id))
    }
}

impl Sending<'_> {
    /// Call before each further request, with the time by which it will have left.
    pub async fn save_progress(&mut self, sent_at: Seconds) {
        self.entry.sent_at = sent_at;
        self.entry.revision += 1;
        self.keep_at_hand(Stage::Sending);
        if self.is_stored {
            let row = row(&self.cluster, &self.entry);
            let save = Save { row, history: Vec::new(), unlogged: None };
            self.is_stored = matches!(self.journal.database.save(&save).await, Ok(Saved::Stored));
        }
    }

    /// Stores the outcome, the history and the audit line together, and gives the line's id.
    pub async fn finish(self, line: Option<&str>) -> Result<Option<String>, DatabaseError> {
        let stored = self.journal.store_first_hand(&self.cluster, &self.entry, line).await;
        if stored.is_err() && self.journal.at_hand.lock().len() < MOST_UNSAVED {
            self.keep_at_hand(Stage::Unsaved);
        }
        stored
    }

    fn keep_at_hand(&self, stage: Stage) {
        let at_hand = AtHand { cluster: self.cluster.clone(), entry: self.entry.clone(), stage };
        self.journal.at_hand.lock().insert(self.entry.id.clone(), at_hand);
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        let mut at_hand = self.journal.at_hand.lock();
        if at_hand.get(&self.entry.id).is_some_and(|at_hand| at_hand.stage == Stage::Sending) {
            at_hand.remove(&self.entry.id);
        }
    }
}

fn next_save(cluster: &str, entry: &mut Entry, line: Option<&str>) -> Save {
    entry.revision += 1;
    let history = entry.take_history();
    let id = format!("{}-{:06}", entry.id, entry.revision);
    let unlogged = line.map(|line| Unlogged { id, line: line.into() });
    Save { row: row(cluster, entry), history, unlogged }
}

fn row(cluster: &str, entry: &Entry) -> JournalRow {
    JournalRow {
        id: entry.id.clone(),
        cluster: cluster.into(),
        pool: entry.pool_key(),
        at: entry.at,
        revision: entry.revision,
        is_open: entry.outcome.is_none(),
        claims_until: entry.claims_until(),
        request: entry.note.request_id.clone().unwrap_or_default(),
        entry: serde_json::json!(entry).to_string(),
    }
}
