//! Reads each view for what its pools hold, and posts what differs from the last.

use crate::{
    cluster::{PoolView, Pools, Strays, View, differences},
    database::Postings,
};
use pooldeck_shared::{
    record::ledger::{
        COUNTED, Grain, Line, Period, Rater, UNUSED_RESERVATION, WAITING, WITHOUT_POOL,
        counted_lines, unused_reservations, waiting_line,
    },
    time::Seconds,
};
use std::{collections::BTreeMap, sync::Arc};

/// Readings further apart than this leave a gap, as when a laptop sleeps.
pub const LONGEST_STEP: Seconds = 30;

#[derive(Default)]
pub struct Meter {
    pub postings: Postings,
    /// What was last posted. `None` for a pool that the last leader posted.
    rates: BTreeMap<String, Option<Arc<[Line]>>>,
    /// What was last read.
    read: Option<(Pools, Strays)>,
    span: Option<Period>,
    /// Nothing is posted before this, whatever the clock says.
    reached: Seconds,
}

impl Meter {
    pub fn new(rated_pools: Vec<String>, reached: Seconds) -> Self {
        let rates = rated_pools.into_iter().map(|pool| (pool, None)).collect();
        Self { rates, reached, ..Self::default() }
    }

    /// Gives the pools that have changed.
    pub fn read<'a>(&mut self, view: &'a View, now: Seconds) -> Vec<&'a PoolView> {
        self.extend_span(now);
        let context = &view.context;
        let rater = Rater::new(&context.catalog, &context.prices, &context.teams);
        let last = self.read.replace((view.pools.clone(), view.strays.clone()));
        if last.is_none() {
            let is_there = |key: &str| {
                view.pools.contains_key(key)
                    || [WITHOUT_POOL, UNUSED_RESERVATION, WAITING, COUNTED].contains(&key)
            };
            for key in Vec::from_iter(self.rates.keys().filter(|key| !is_there(key)).cloned()) {
                self.post(&key, Vec::new());
            }
        }
        if last.as_ref().is_none_or(|(_, strays)| !strays.ptr_eq(&view.strays)) {
            self.post(WITHOUT_POOL, rater.of_strays(view.stray_hosts()));
        }
        self.post(UNUSED_RESERVATION, unused_reservations(&context.prices));
        self.post(WAITING, Vec::from_iter(waiting_line(view.waiting.gpus())));
        if last.as_ref().is_none_or(|(pools, _)| !pools.ptr_eq(&view.pools)) {
            let pools = view.pools.values().map(|known| (known.pool(), known.hosts.len() as i64));
            self.post(COUNTED, counted_lines(pools));
        }
        let (pools, _) = last.unwrap_or_default();
        let mut changed = Vec::new();
        for (key, old, new) in differences(&pools, &view.pools) {
            if old.map(|old| old.touched_in) != new.map(|new| new.touched_in) {
                let lines = new.map(|new| rater.of_pool(new.pool(), &new.hosts));
                self.post(key, lines.unwrap_or_default());
                changed.extend(view.pools.get(key).map(AsRef::as_ref));
            }
        }
        changed
    }

    fn extend_span(&mut self, now: Seconds) {
        let now = now.max(self.reached);
        self.reached = now;
        let going_on = self.span.filter(|span| now - span.to <= LONGEST_STEP);
        let whole = Period::new(going_on.map_or(now, |span| span.from), now);
        // No span crosses midnight, so the retention can drop whole ones.
        let today = Period::new(Grain::Day.start_of(now).max(whole.from), now);
        for span in [Period::new(whole.from, today.from), today] {
            if span.seconds() > 0 {
                self.postings.watched.insert(span.from, span.to);
            }
        }
        self.span = Some(today);
    }

    fn post(&mut self, pool: &str, lines: Vec<Line>) {
        let is_same = match self.rates.get(pool) {
            Some(known) => known.as_deref() == Some(&lines),
            None => lines.is_empty(),
        };
        if is_same {
            return;
        }
        match lines.is_empty() {
            true => self.rates.remove(pool),
            false => self.rates.insert(pool.into(), Some(lines.as_slice().into())),
        };
        self.postings.rates.insert((pool.into(), self.reached), lines);
    }

    pub fn read_all_again(&mut self) {
        self.read = None;
    }

    /// What follows is a gap, until the next reading.
    pub fn pause(&mut self) {
        self.span = None;
    }

    /// From now on nothing is posted before `time`.
    pub fn seal(&mut self, time: Seconds) {
        self.reached = self.reached.max(time);
    }

    pub fn reached(&self) -> Seconds {
        self.reached
    }

    /// Empty during a gap.
    pub fn rates(&self) -> Vec<Arc<[Line]>> {
        self.rates.values().flatten().filter(|_| self.span.is_some()).cloned().collect()
    }
}
