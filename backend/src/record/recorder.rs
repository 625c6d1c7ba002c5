//! Records one cluster, for as long as this process leads it.

use super::{
    meter::Meter,
    simulated,
    timekeeper::{Timekeeper, follows},
};
use crate::{
    clock::Clock,
    cluster::Cluster,
    database::{Database, DatabaseError, Duty, Leadership, Postings, SILENCE},
    settings::Settings,
};
use pooldeck_shared::{
    api::Notice,
    record::{
        Batch, Tracker,
        ledger::{Grain, Line, Period},
    },
    time::{DAY, MINUTE, Seconds, span},
};
use std::{
    sync::Arc,
    time::{Duration, Instant},
};

/// A diff waits this long to be judged, for the other watches to catch up with it.
const SETTLING: Seconds = 1;
const READ_EVERY: Seconds = 2;
const STORE_EVERY: Seconds = 4;
/// Events are stored at once. After this many in one go, the next wait for `STORE_EVERY`, because a
/// commit costs more than its rows.
const STORM: usize = 20;
const WAKING: Seconds = MINUTE;
/// What the database has refused for this long is given up, and becomes a gap.
const LONGEST_BACKLOG: Seconds = 10 * MINUTE;
/// The books are not closed by a clock that has only just leapt.
const STEADY_TO_CLOSE: Seconds = MINUTE;
/// Books that are further ahead of the clock are not simply waited for.
const LONGEST_LEAD: Seconds = 5 * MINUTE;
/// Of one round. What is left goes in the next.
const TIME_FOR_FORGETTING: Duration = Duration::from_secs(1);

type Result<T> = std::result::Result<T, DatabaseError>;

pub struct Recorder {
    cluster: Arc<Cluster>,
    database: Arc<Database>,
    settings: Arc<Settings>,
    time: Timekeeper,
    /// The cluster that the queued diffs are of.
    cluster_id: Option<String>,
    recording: Option<Recording>,
    /// The horizon before which nothing is left.
    forgotten: Option<Seconds>,
    is_finished: bool,
}

/// What only the leader has.
struct Recording {
    leadership: Leadership,
    /// The record's count of openings. After another, it may be a different database.
    openings: u64,
    tracker: Tracker,
    meter: Meter,
    closed: Seconds,
    ticked_at: Seconds,
    woke_at: Seconds,
    read_at: Seconds,
    stored_at: Seconds,
    is_in_storm: bool,
}

impl Recorder {
    pub fn new(
        cluster: &Arc<Cluster>,
        database: &Arc<Database>,
        settings: &Arc<Settings>,
        clock: &Clock,
    ) -> Self {
        Self {
            cluster: cluster.clone(),
            database: database.clone(),
            settings: settings.clone(),
            time: Timekeeper::new(cluster, clock),
            cluster_id: None,
            recording: None,
            forgotten: None,
            is_finished: false,
        }
    }

    pub fn rates(&self) -> Vec<Arc<[Line]>> {
        // One that cannot reach the database may have been replaced without knowing it.
        let is_sure = |recording: &&Recording| {
            !self.database.is_shared() || self.cluster.now() - recording.stored_at <= SILENCE
        };
        self.recording
            .as_ref()
            .filter(is_sure)
            .map(|recording| recording.meter.rates())
            .unwrap_or_default()
    }

    pub fn notice(&self) -> Option<Notice> {
        let lead =
            self.recording.as_ref().map_or(0, |recording| recording.lead_over(self.time.now()));
        if lead <= LONGEST_LEAD {
            return self.time.notice();
        }
        let detail = format!(
            "The record has usage until {} from now, so the clock is wrong, or was. If it is \
             wrong now, set it right. Otherwise Pooldeck drops the usage that lies ahead, once it \
             has run for as long as that usage lasts.",
            span(lead)
        );
        Some(Notice::new("Usage is not being recorded", detail))
    }

    pub async fn tick(&mut self) -> Result<()> {
        if self.is_finished {
            return Ok(());
        }
        if !self.cluster.can_be_recorded() {
            return self.step_down().await;
        }
        self.time.look().await;
        self.notice_another_cluster().await;
        let recorded = self.lead().await;
        // On a full disk nobody can take the lead, and forgetting is the way out.
        if recorded
            .as_ref()
            .map_or_else(DatabaseError::may_lack_room, |()| self.recording.is_some())
        {
            self.forget().await?;
        }
        recorded
    }

    async fn lead(&mut self) -> Result<()> {
        if let (Some(id), None) = (&self.cluster_id, self.time.certain()) {
            let recorded = self.database.even_if_full(|| self.database.heard_until(id)).await?;
            self.time.go_on_from(recorded);
        }
        if self.recording.is_none() {
            self.recording = self.take_the_lead().await?;
            self.time.look().await;
        }
        let now = self.time.now();
        let Some(recording) = &mut self.recording else { return Ok(()) };
        recording.observe(&self.cluster, now, now - SETTLING);
        let is_urgent = recording.tracker.batch.is_urgent() && !recording.is_in_storm;
        if is_urgent || (now - recording.stored_at).abs() >= STORE_EVERY {
            self.store().await?;
            self.come_back_from_the_future().await?;
        }
        Ok(())
    }

    /// Either the clock was wrong then, or it is now. The time that has held longer is believed, so
    /// a wrong clock never costs more usage than it has lasted.
    async fn come_back_from_the_future(&mut self) -> Result<()> {
        let now = self.time.now();
        let recording =
            self.recording.as_mut().filter(|recording| recording.lead_over(now) > LONGEST_LEAD);
        let Some(recording) = recording else { return Ok(()) };
        let id = &recording.leadership.cluster;
        let future = Period::new(now, recording.meter.reached());
        let at_stake = self.database.books(id, future).await?.watched.seconds_in(future);
        if at_stake > self.time.steady_for() {
            return Ok(());
        }
        let Some(closed) = self.database.reopen_books(&recording.leadership, now).await? else {
            return Ok(());
        };
        recording.closed = closed;
        recording.meter = Meter::new(self.database.rated_pools(id).await?, closed.max(now));
        let cluster = self.cluster.name();
        tracing::warn!(cluster, seconds = at_stake, "dropped usage that was dated in the future");
        Ok(())
    }

    async fn forget(&mut self) -> Result<()> {
        let (Some(id), Some(now)) = (&self.cluster_id, self.time.certain()) else { return Ok(()) };
        let (horizon, began) = (self.horizon(now), Instant::now());
        while self.forgotten != Some(horizon) && began.elapsed() < TIME_FOR_FORGETTING {
            if !self.database.forget_some(id, horizon).await? {
                self.forgotten = Some(horizon);
            }
        }
        Ok(())
    }

    /// A replica that does reach the cluster can then take over. Whoever does compares the record
    /// with the cluster again, so nothing that happens meanwhile is missed.
    async fn step_down(&mut self) -> Result<()> {
        if let Some(recording) = &mut self.recording {
            recording.meter.pause();
            self.store().await?;
        }
        self.recording = None;
        Ok(())
    }

    pub async fn finish(&mut self) {
        self.is_finished = true;
        if self.recording.is_some() {
            self.time.look().await;
        }
        let now = self.time.now();
        if let Some(recording) = self.recording.as_mut().filter(|_| self.cluster.can_be_recorded())
        {
            recording.read_at = 0;
            recording.observe(&self.cluster, now, now + 1);
        }
        let _ = self.store().await;
    }

    /// A context can be pointed elsewhere while Pooldeck runs. That is not every Node vanishing.
    async fn notice_another_cluster(&mut self) {
        let id = self.database.cluster_id(&self.cluster).await;
        if self.cluster_id.replace(id.clone()).is_some_and(|last| last != id) {
            (self.recording, self.forgotten) = (None, None);
            self.cluster.take_diffs(Seconds::MAX);
        }
    }

    async fn take_the_lead(&self) -> Result<Option<Recording>> {
        let Some(id) = &self.cluster_id else { return Ok(None) };
        // What was recorded under the address has to move before the uid has a record of its own.
        if self.cluster.uid().await.is_some() && self.database.closed_until(id).await?.is_none() {
            self.database.identify_cluster(&self.cluster.address(), id).await?;
        }
        let Some(leadership) = self.database.try_to_lead(Duty::Record, id).await? else {
            return Ok(None);
        };
        let progress = self.database.progress(id).await?;
        let is_new = leadership.term == 1;
        if let Some(simulation) = self.settings.simulated_past.filter(|_| is_new) {
            simulated::fill(
                &self.database,
                &self.cluster,
                &leadership,
                progress.closed,
                simulation,
            )
            .await?;
        }
        let now = self.time.now();
        let memory =
            self.database.memory(id, progress.heard_until.map(|time| time.min(now))).await?;
        let rated_pools = self.database.rated_pools(id).await?;
        let snapshot = self.cluster.snapshot();
        tracing::info!(cluster = self.cluster.name(), "recording usage and incidents");
        Ok(Some(Recording {
            tracker: Tracker::take_over(leadership.term, memory, snapshot),
            meter: Meter::new(rated_pools, progress.watched_until.max(progress.closed)),
            leadership,
            openings: self.database.openings(),
            closed: progress.closed,
            ticked_at: now,
            woke_at: 0,
            read_at: 0,
            stored_at: now - STORE_EVERY,
            is_in_storm: false,
        }))
    }

    async fn store(&mut self) -> Result<()> {
        let now = self.time.now();
        let Some(recording) = &mut self.recording else { return Ok(()) };
        let is_protected = |key: &str| {
            self.settings.protects(self.cluster.name(), key.split('/').next().unwrap_or(key))
        };
        let harms = &mut recording.tracker.batch.harms;
        harms.retain(|_, harm| !harm.ended.is_empty() || is_protected(&harm.pool));
        let stored = recording.store(&self.database, &self.time).await;
        let goes_on = match stored {
            Ok(still_leads) => still_leads && recording.openings == self.database.openings(),
            Err(_) => now - recording.stored_at < LONGEST_BACKLOG,
        };
        if !goes_on {
            self.recording = None;
        }
        stored.map(drop)
    }

    /// The start of the first day that is kept.
    fn horizon(&self, now: Seconds) -> Seconds {
        let months = jiff::Span::new().months(self.settings.record.retention_months);
        let today =
            jiff::Timestamp::from_second(now).map(|now| now.to_zoned(jiff::tz::TimeZone::UTC));
        let first = today.and_then(|today| today.checked_sub(months));
        let first = first.map_or(0, |first| first.timestamp().as_second());
        Grain::Day.start_of(if self.database.is_makeshift() { now - DAY } else { first })
    }
}

impl Recording {
    /// How far the books are ahead.
    fn lead_over(&self, now: Seconds) -> Seconds {
        self.meter.reached() - now
    }

    /// Takes in the diffs from before `settled`, and the view as it is.
    fn observe(&mut self, cluster: &Cluster, now: Seconds, settled: Seconds) {
        let view = cluster.view();
        let later_target = |key: &str| {
            let pool = view.pools.get(key).map(|known| known.pool());
            Some(pool.filter(|pool| !pool.deleting).map_or(0, |pool| pool.spec.target()))
        };
        for diff in cluster.take_diffs(settled) {
            // The view has had it for longer than the tracker has.
            if diff.is_arrival() {
                self.meter.read_all_again();
            }
            self.tracker.see(diff, later_target);
        }
        if !view.pods_known() {
            self.meter.pause();
        } else if (now - self.read_at).abs() >= READ_EVERY {
            self.read_at = now;
            for pool in self.meter.read(&view, now) {
                pool.hosts.iter().for_each(|host| self.tracker.see_tenants(host));
            }
            // Findings also come and go with the time alone.
            for (key, pool) in &view.pools {
                self.tracker.see_findings(now, key, &pool.findings);
            }
            view.stray_hosts().for_each(|host| self.tracker.see_tenants(host));
            self.tracker.count_runs(now);
        }
        if !follows(std::mem::replace(&mut self.ticked_at, now), now) {
            self.woke_at = now;
        }
        // After a sleep the watches look live for a while, and have yet to find what they missed.
        self.tracker.settle(settled, now - self.woke_at > WAKING);
        let hourly = |key: &str| view.context.prices.hourly(view.pools.get(key)?.pool());
        self.tracker.count_attempts(settled, hourly);
    }

    /// `false` if another process leads by now.
    async fn store(&mut self, database: &Database, time: &Timekeeper) -> Result<bool> {
        let now = time.now();
        let (postings, batch) = (&self.meter.postings, &self.tracker.batch);
        if !database.store_in(&self.leadership, postings, batch, self.tracker.heard_until()).await?
        {
            return Ok(false);
        }
        self.is_in_storm = batch.events.len() >= STORM;
        self.meter.postings = Postings::default();
        self.tracker.batch = Batch::default();
        self.stored_at = now;

        // A span that is still open has been posted only as far as its last reading.
        let until = Grain::Slot.start_of(self.read_at.min(now));
        if until > self.closed && time.steady_for() >= STEADY_TO_CLOSE {
            self.meter.seal(until);
            if !database.close_books(&self.leadership, until, time.certain().unwrap_or(0)).await? {
                return Ok(false);
            }
            self.closed = until;
        }
        Ok(true)
    }
}
