//! Outages: when one begins, which incident it belongs to, and how it ends.

use super::{Tracker, When};
use crate::{
    record::{Ending, Outage, Standing, standing::Phase},
    time::{MINUTE, Seconds},
};

/// CKS takes a whole NVL72 rack out, Node by Node, once a few of it have failed.
const NVL_RACK_FAILS_WITHIN: Seconds = 10 * MINUTE;
/// In any other rack, Nodes have a common cause only if they fail alike and together.
const RACK_FAILS_WITHIN: Seconds = MINUTE;

impl Tracker {
    /// Gives its id.
    pub(super) fn begin_outage(
        &mut self,
        when: When,
        node: &str,
        standing: &Standing,
        workloads: Vec<String>,
    ) -> String {
        let id = self.next_id(when.at);
        let incident = || self.incident_of_rack(when.at, standing).unwrap_or(id.clone());
        let outage = Outage {
            id: id.clone(),
            at: when.at,
            node: node.into(),
            pool: standing.pool.clone(),
            rack: standing.rack.clone(),
            gpus: standing.gpus,
            reasons: standing.reasons.clone(),
            incident: (!workloads.is_empty()).then(incident),
            unseen: when.unseen,
            workloads,
            ..Outage::default()
        };
        self.batch.outages.insert(id.clone(), outage.clone());
        self.outages.insert(id.clone(), outage);
        id
    }

    fn incident_of_rack(&self, at: Seconds, standing: &Standing) -> Option<String> {
        standing.rack.as_ref()?;
        let window = if standing.is_nvl { NVL_RACK_FAILS_WITHIN } else { RACK_FAILS_WITHIN };
        let recent = self.outages.values().rev().take_while(|other| at - other.at <= window);
        let is_together = |other: &&Outage| {
            let is_alike = standing.is_nvl || other.reasons.first() == standing.reasons.first();
            other.rack == standing.rack && other.pool == standing.pool && is_alike
        };
        recent.filter(is_together).find_map(|other| other.incident.clone())
    }

    fn amend(&mut self, id: &str, change: impl FnOnce(&mut Outage)) -> Option<Outage> {
        let outage = self.outages.get_mut(id)?;
        let before = outage.clone();
        change(outage);
        if *outage != before {
            self.batch.outages.insert(id.into(), outage.clone());
        }
        Some(outage.clone())
    }

    pub(super) fn add_reasons(&mut self, id: &str, reasons: &[String]) {
        self.amend(id, |outage| {
            let is_new = |reason: &&String| !outage.reasons.contains(reason);
            let new: Vec<String> = reasons.iter().filter(is_new).cloned().collect();
            outage.reasons.extend(new);
        });
    }

    pub(super) fn note_departure(&mut self, id: &str, at: Seconds) -> Option<Outage> {
        self.amend(id, |outage| outage.left = Some(at))
    }

    pub(super) fn end_outage(&mut self, id: &str, at: Seconds, ending: Ending) {
        self.amend(id, |outage| {
            if outage.ended.is_none() {
                (outage.ended, outage.ending) = (Some(at.max(outage.at)), Some(ending));
            }
        });
    }

    /// A new Node stands in for the one that has been gone the longest.
    pub(super) fn replace_one_in(&mut self, pool: &str, at: Seconds) {
        let oldest = self.awaiting_replacement().find(|outage| outage.pool == pool);
        if let Some(id) = oldest.map(|outage| outage.id.clone()) {
            self.end_outage(&id, at, Ending::Replaced);
        }
    }

    fn awaiting_replacement(&self) -> impl Iterator<Item = &Outage> {
        self.outages.values().filter(|outage| outage.left.is_some() && outage.ended.is_none())
    }

    pub(super) fn end_unneeded_outages(&mut self, now: Seconds) {
        let is_full = |pool: &str| {
            let present = self.nodes.members_of(pool).filter(|it| it.phase != Phase::Arriving);
            present.count() as i64 >= self.target_of(pool).unwrap_or(0)
        };
        let unneeded = self.awaiting_replacement().filter(|outage| is_full(&outage.pool));
        for id in unneeded.map(|outage| outage.id.clone()).collect::<Vec<_>>() {
            self.end_outage(&id, now, Ending::NotNeeded);
        }
        self.outages
            .retain(|_, each| each.ended.is_none() || now - each.at <= NVL_RACK_FAILS_WITHIN);
    }
}
