//! Records one cluster, for as long as this process leads it.

use super::{
    meter::{LONGEST_STEP, Meter},
    simulated,
};
use crate::{
    clock::Clock,
    cluster::Cluster,
    record::{Postings, Record, RecordError, SILENCE, Term},
    settings::Settings,
};
use pooldeck_shared::{
    ledger::{Grain, Line},
    past::{News, Tracker},
    time::{DAY, HOUR, MINUTE, Seconds},
};
use std::sync::Arc;

/// A sighting waits this long to be judged, for the other watches to catch up with it.
const SETTLING: Seconds = 1;
const READ_EVERY: Seconds = 2;
const STORE_EVERY: Seconds = 4;
/// Events are stored at once. After this many in one go, the next wait for `STORE_EVERY`, because a
/// commit costs more than its rows.
const STORM: usize = 20;
const WAKING: Seconds = MINUTE;
/// What the database has refused for this long is given up, and becomes a gap.
const LONGEST_BACKLOG: Seconds = 10 * MINUTE;

type Result<T> = std::result::Result<T, RecordError>;

pub struct Recorder {
    cluster: Arc<Cluster>,
    record: Arc<Record>,
    settings: Arc<Settings>,
    clock: Clock,
    /// The cluster that the queued sightings are of.
    cluster_id: Option<String>,
    office: Option<Office>,
    is_finished: bool,
}

/// What only the leader has.
struct Office {
    term: Term,
    /// The record's count of openings. After another, it may be a different database.
    openings: u64,
    tracker: Tracker,
    meter: Meter,
    closed: Seconds,
    ticked_at: Seconds,
    woke_at: Seconds,
    read_at: Seconds,
    stored_at: Seconds,
    forgot_at: Seconds,
    is_in_storm: bool,
}

impl Recorder {
    pub fn new(
        cluster: &Arc<Cluster>,
        record: &Arc<Record>,
        settings: &Arc<Settings>,
        clock: &Clock,
    ) -> Self {
        Self {
            cluster: cluster.clone(),
            record: record.clone(),
            settings: settings.clone(),
            clock: clock.clone(),
            cluster_id: None,
            office: None,
            is_finished: false,
        }
    }

    pub fn rates(&self) -> Vec<Arc<[Line]>> {
        // One that cannot reach the database may have been replaced without knowing it.
        let is_sure = |office: &&Office| {
            !self.record.is_shared() || self.clock.now() - office.stored_at <= SILENCE
        };
        self.office.as_ref().filter(is_sure).map(|office| office.meter.rates()).unwrap_or_default()
    }

    pub async fn tick(&mut self) -> Result<()> {
        if self.is_finished {
            return Ok(());
        }
        if !self.cluster.can_be_recorded() {
            return self.step_down().await;
        }
        self.notice_another_cluster().await;
        if self.office.is_none() {
            self.office = self.take_office().await?;
        }
        let now = self.clock.now();
        let Some(office) = &mut self.office else { return Ok(()) };
        office.observe(&self.cluster, now, now - SETTLING);
        let is_urgent = office.tracker.news.is_urgent() && !office.is_in_storm;
        if is_urgent || (now - office.stored_at).abs() >= STORE_EVERY {
            self.store().await?;
        }
        Ok(())
    }

    /// A replica that does reach the cluster can then take over. Whoever does compares the record
    /// with the cluster again, so nothing that happens meanwhile is missed.
    async fn step_down(&mut self) -> Result<()> {
        if let Some(office) = &mut self.office {
            office.meter.pause();
            self.store().await?;
        }
        self.office = None;
        Ok(())
    }

    pub async fn finish(&mut self) {
        self.is_finished = true;
        let now = self.clock.now();
        if let Some(office) = self.office.as_mut().filter(|_| self.cluster.can_be_recorded()) {
            office.read_at = 0;
            office.observe(&self.cluster, now, now + 1);
        }
        let _ = self.store().await;
    }

    /// A context can be pointed elsewhere while Pooldeck runs. That is not every Node vanishing.
    async fn notice_another_cluster(&mut self) {
        let id = self.record.cluster_id(&self.cluster).await;
        if self.cluster_id.replace(id.clone()).is_some_and(|last| last != id) {
            self.office = None;
            self.cluster.take_sightings(Seconds::MAX);
        }
    }

    async fn take_office(&self) -> Result<Option<Office>> {
        let Some(id) = &self.cluster_id else { return Ok(None) };
        // What was recorded under the address has to move before the uid has a record of its own.
        if self.cluster.uid().await.is_some() && self.record.closed_until(id).await?.is_none() {
            self.record.identify_cluster(&self.cluster.address(), id).await?;
        }
        let Some(lead) = self.record.try_to_lead(id).await? else { return Ok(None) };
        let is_new = lead.term.number == 1;
        if let Some(simulation) = self.settings.simulated_past.filter(|_| is_new) {
            simulated::fill(&self.record, &self.cluster, &lead, simulation).await?;
        }
        let memory = self.record.memory(id, lead.heard_until).await?;
        let rated_pools = self.record.rated_pools(id).await?;
        let snapshot = self.cluster.snapshot();
        tracing::info!(cluster = self.cluster.name(), "recording usage and incidents");
        Ok(Some(Office {
            tracker: Tracker::take_over(lead.term.number, memory, snapshot),
            meter: Meter::new(rated_pools, lead.watched_until.max(lead.closed)),
            term: lead.term,
            openings: self.record.openings(),
            closed: lead.closed,
            ticked_at: self.clock.now(),
            woke_at: 0,
            read_at: 0,
            stored_at: self.clock.now() - STORE_EVERY,
            forgot_at: 0,
            is_in_storm: false,
        }))
    }

    async fn store(&mut self) -> Result<()> {
        let now = self.clock.now();
        let horizon = self.horizon(now);
        let Some(office) = &mut self.office else { return Ok(()) };
        let stored = office.store(&self.record, now, horizon).await;
        let goes_on = match stored {
            Ok(still_leads) => still_leads && office.openings == self.record.openings(),
            Err(_) => now - office.stored_at < LONGEST_BACKLOG,
        };
        if !goes_on {
            self.office = None;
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
        Grain::Day.start_of(if self.record.is_makeshift() { now - DAY } else { first })
    }
}

impl Office {
    /// Takes in the sightings from before `settled`, and the view as it is.
    fn observe(&mut self, cluster: &Cluster, now: Seconds, settled: Seconds) {
        let view = cluster.view();
        let later_target = |key: &str| {
            let pool = view.pools.get(key).map(|known| known.pool());
            Some(pool.filter(|pool| !pool.deleting).map_or(0, |pool| pool.spec.target()))
        };
        for sighting in cluster.take_sightings(settled) {
            // The view has had it for longer than the tracker has.
            if sighting.is_arrival() {
                self.meter.read_all_again();
            }
            self.tracker.see(sighting, later_target);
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
            view.strays.iter().for_each(|host| self.tracker.see_tenants(host));
        }
        if now - std::mem::replace(&mut self.ticked_at, now) > LONGEST_STEP {
            self.woke_at = now;
        }
        // After a sleep the watches look live for a while, and have yet to find what they missed.
        self.tracker.settle(settled, now - self.woke_at > WAKING);
    }

    /// `false` if another process leads by now.
    async fn store(&mut self, record: &Record, now: Seconds, horizon: Seconds) -> Result<bool> {
        let (postings, news) = (&self.meter.postings, &self.tracker.news);
        if !record.store_in(&self.term, postings, news, self.tracker.heard_until()).await? {
            return Ok(false);
        }
        self.is_in_storm = news.happenings.len() >= STORM;
        self.meter.postings = Postings::default();
        self.tracker.news = News::default();
        self.stored_at = now;

        // A span that is still open has been posted only as far as its last reading.
        let until = Grain::Slot.start_of(self.read_at.min(now));
        if until > self.closed {
            self.meter.seal(until);
            if !record.close_books(&self.term, until).await? {
                return Ok(false);
            }
            self.closed = until;
        }
        if now - self.forgot_at >= HOUR {
            record.forget_before(&self.term, horizon).await?;
            self.forgot_at = now;
        }
        Ok(true)
    }
}
