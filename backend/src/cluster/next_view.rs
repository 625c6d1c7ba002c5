//! Makes a view from the last one, at the cost of what has changed.

use super::{
    View,
    hosts::Hosts,
    item::set,
    pool_view::{Inputs, PoolView},
    store::{ChangedPool, Changes},
    view::Place,
    waiting::Turnover,
};
use pooldeck_shared::{fit::is_wanted_alike, model::PriceList, time::Seconds};
use std::{collections::BTreeMap, sync::Arc};

/// The pools that have to be judged, by key. `None` for one that is gone.
type Due = BTreeMap<String, Option<Inputs>>;

impl View {
    pub(super) fn next(&self, changes: Changes, now: Seconds) -> Self {
        let Changes {
            dirty,
            pools,
            mut strays,
            runs,
            orphans,
            link_faults,
            teams,
            prices,
            sources,
            home,
            targets,
        } = changes;
        let context = self.context.next(sources, teams, link_faults, now);
        let mut view = Self { home, targets, orphans, context, ..self.clone() };
        if dirty.everything {
            let gone = self.waiting.iter().filter(|run| !runs.contains_key(&run.name));
            gone.for_each(|run| view.waiting.set(run.name.clone(), None));
        }
        runs.into_iter().for_each(|(name, run)| view.waiting.set(name, run.waiting()));
        let keeps_rows = view.home == self.home && view.context.shows_nodes_as(&self.context);
        let generation = view.context.generation;

        let mut names = dirty.pools;
        if dirty.everything {
            names.extend(self.pools.values().map(|known| known.pool().name.clone()));
            names.extend(self.strays.keys().cloned());
        }
        let mut due = Due::new();
        for name in names {
            due.extend(self.pools_named(&name).map(|(key, _)| (key.clone(), None)));
            let last = self.strays.get(&name);
            let hosts = strays.remove(&name);
            let hosts =
                hosts.map(|hosts| Hosts::new(hosts, last.filter(|_| keeps_rows), generation));
            view.index(&name, last, hosts.as_ref());
            set(&mut view.strays, name, hosts);
        }
        let waiting = view.waiting.clone();
        let turnover = waiting.since(&self.waiting);
        for (key, changed) in pools {
            let inputs = view.inputs_of(changed, self.pools.get(&key), keeps_rows, &turnover);
            due.insert(key, Some(inputs));
        }

        let prices = self.prices_after(&due, prices.as_deref());
        if dirty.time || !turnover.is_empty() || prices.is_some() {
            for (key, known) in &self.pools {
                let pool = known.pool();
                let waiting = turnover.applied_to(&known.waiting, pool, &known.hosts);
                let is_repriced = prices.as_ref().is_some_and(|new| {
                    new.hourly(pool) != known.row.price
                        || new.cover_of(pool) != self.context.prices.cover_of(pool)
                });
                let is_touched = waiting.is_some() || is_repriced;
                if is_touched || dirty.time {
                    due.entry(key.clone()).or_insert_with(|| {
                        Some(Inputs {
                            waiting: waiting.unwrap_or_else(|| known.waiting.clone()),
                            touched_in: if is_touched { generation } else { known.touched_in },
                            ..known.inputs.clone()
                        })
                    });
                }
            }
        }
        if let Some(prices) = prices {
            view.context.prices = prices.into();
        }

        for (key, inputs) in due {
            let last = self.pools.get(&key).map(|last| &last.hosts);
            view.index(&key, last, inputs.as_ref().map(|inputs| &inputs.hosts));
            view.set_pool(&key, inputs.map(|inputs| PoolView::new(&view.context, inputs).into()));
        }
        if dirty.time {
            view.restricted.forget_unused();
        }
        view
    }

    fn inputs_of(
        &self,
        changed: ChangedPool,
        last: Option<&Arc<PoolView>>,
        keeps_rows: bool,
        turnover: &Turnover,
    ) -> Inputs {
        let ChangedPool { stored, hosts, events, timeline, changed_at, schedule } = changed;
        let (pool, touched_in) = (&stored.pool, self.context.generation);
        let waiting = match last {
            Some(last) if is_wanted_alike((last.pool(), &last.hosts), (pool, &hosts)) => turnover
                .applied_to(&last.waiting, pool, &hosts)
                .unwrap_or_else(|| last.waiting.clone()),
            _ => self.waiting.waiting_for(pool, &hosts),
        };
        // A Node's row says whether it has the pool's configuration.
        let last = last.filter(|last| {
            keeps_rows && last.pool().status.active_revision() == pool.status.active_revision()
        });
        let hosts = Hosts::new(hosts, last.map(|last| &last.hosts), touched_in);
        Inputs {
            stored,
            hosts,
            waiting,
            events: events.into(),
            timeline,
            changed_at,
            schedule,
            touched_in,
        }
    }

    /// Under a reservation, a Node's price depends on how many of its type there are. `None` if
    /// those numbers stay, and there is no `new` list.
    fn prices_after(&self, due: &Due, new: Option<&PriceList>) -> Option<PriceList> {
        let prices = new.unwrap_or(&self.context.prices);
        let fleet_of = |pools: &mut dyn Iterator<Item = &Inputs>| {
            prices.fleet_of(pools.map(|inputs| (inputs.pool(), inputs.hosts.len() as i64)))
        };
        let mut before = due.keys().filter_map(|key| Some(&self.pools.get(key)?.inputs));
        if new.is_none() && fleet_of(&mut before) == fleet_of(&mut due.values().flatten()) {
            return None;
        }
        let others = self.pools.iter().filter(|(key, _)| !due.contains_key(*key));
        let mut all = others.map(|(_, known)| &known.inputs).chain(due.values().flatten());
        Some(PriceList { fleet: fleet_of(&mut all), ..PriceList::clone(prices) })
    }

    /// Notes which Nodes have changed under this key, and which have left it.
    fn index(&mut self, key: &str, old: Option<&Hosts>, new: Option<&Hosts>) {
        let generation = self.context.generation;
        for (host, row) in new.into_iter().flat_map(Hosts::with_rows) {
            if row.generation == generation {
                self.nodes.insert(host.node.name.clone(), Place { key: key.into(), generation });
            }
        }
        for name in old.into_iter().flat_map(|old| old.iter()).map(|host| &host.node.name) {
            let has_left = new.is_none_or(|new| new.named(name).is_none());
            // It may have been noted under its new key already.
            if has_left && self.nodes.get(name).is_some_and(|place| place.generation < generation) {
                self.nodes.remove(name);
            }
        }
    }
}
