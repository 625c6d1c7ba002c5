//! How many Nodes of each type there were, hour by hour, which is what reservations are sized by.

use super::{Account, Amount, Kind, Line, Sheet, WHOLE};
use crate::{
    model::Pool,
    time::{HOUR, Seconds},
};
use std::collections::{BTreeMap, BTreeSet};

/// It stands where a pool's key would.
pub const COUNTED: &str = "(counted)";

/// Each pool comes with its number of Nodes. The line without a type says that they were counted,
/// should there be none.
pub fn counted_lines<'a>(pools: impl Iterator<Item = (&'a Pool, i64)>) -> Vec<Line> {
    let line = |instance_type: &str, nodes: i64| {
        Line(
            Account::new(COUNTED, instance_type, Kind::Counted),
            Amount::new(0, nodes * WHOLE, Some(0)),
        )
    };
    let pools = pools.filter(|(pool, nodes)| pool.can_be_reserved() && *nodes > 0);
    let lines =
        pools.map(|(pool, nodes)| line(&pool.spec.instance_type, nodes - pool.overlap(nodes)));
    Sheet::from_iter(lines.chain([line("", 1)])).into_lines()
}

/// One cluster in one hour.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// By type, on average over the time that was watched.
    pub nodes: BTreeMap<String, f64>,
    pub is_whole: bool,
}

impl Counts {
    /// From the lines of an hour's sheet, of which `watched` seconds were.
    pub fn of(lines: impl Iterator<Item = Line>, watched: Seconds) -> Self {
        let mut all =
            BTreeMap::from_iter(lines.map(|Line(it, amount)| (it.instance_type, amount.nodes)));
        // An earlier release may have watched a part of the hour, and counted nothing.
        let counted = all.remove("").unwrap_or(0).max(1);
        let nodes =
            all.into_iter().map(|(name, nodes)| (name, nodes as f64 / counted as f64)).collect();
        Self { nodes, is_whole: watched >= HOUR && counted >= HOUR * WHOLE }
    }
}

/// By cluster, and by the start of the hour.
#[derive(Default)]
pub struct Census(Vec<(String, BTreeMap<Seconds, Counts>)>);

/// One type in one hour.
#[derive(Clone, Debug)]
pub struct CountedHour<'a> {
    pub start: Seconds,
    pub by_cluster: Vec<(&'a str, f64)>,
    /// Some cluster has a gap in it.
    pub is_estimated: bool,
}

impl CountedHour<'_> {
    pub fn nodes(&self) -> f64 {
        self.by_cluster.iter().map(|(_, nodes)| nodes).sum()
    }
}

impl Census {
    pub fn add(&mut self, cluster: &str, hours: BTreeMap<Seconds, Counts>) {
        self.0.push((cluster.into(), hours));
    }

    fn all(&self) -> impl Iterator<Item = (&Seconds, &Counts)> {
        self.0.iter().flat_map(|(_, hours)| hours)
    }

    pub fn types(&self) -> BTreeSet<&str> {
        self.all().flat_map(|(_, counts)| counts.nodes.keys()).map(String::as_str).collect()
    }

    /// The hours in which any cluster was counted, in order. One that was not is taken to have
    /// stayed as it last was, or to have been as it first was.
    pub fn hours_of(&self, instance_type: &str) -> Vec<CountedHour<'_>> {
        let hour = |start: &Seconds| {
            let mut hour =
                CountedHour { start: *start, by_cluster: Vec::new(), is_estimated: false };
            for (name, hours) in &self.0 {
                let nearest = hours.range(..=start).next_back().or(hours.first_key_value());
                let nodes = nearest.and_then(|(_, counts)| counts.nodes.get(instance_type));
                hour.by_cluster.push((name, nodes.copied().unwrap_or(0.0)));
                hour.is_estimated |= !hours.get(start).is_some_and(|counts| counts.is_whole);
            }
            hour
        };
        BTreeSet::from_iter(self.all().map(|(start, _)| start)).into_iter().map(hour).collect()
    }
}
