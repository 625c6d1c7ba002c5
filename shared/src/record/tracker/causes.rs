//! Follows the changes that can end runs, to see which runs they do end.

use super::{CAUSE_TRACK, Tracker, When};
use crate::{
    record::{Exposure, Harm, PoolState},
    time::{HOUR, MINUTE, Seconds},
};
use serde::{Deserialize, Serialize};

/// What happens later than this after a change is not put down to it.
const REMOVES_WITHIN: Seconds = HOUR;
const EVICTS_WITHIN: Seconds = 10 * MINUTE;

/// It is a track, and so a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cause {
    harm: Harm,
    exposure: Exposure,
}

impl Tracker {
    /// `id` is the change's. The autoscaler's are none, but like any new target they end what an
    /// earlier one had set going.
    pub(super) fn follow_change(
        &mut self,
        when: When,
        key: &str,
        id: Option<&str>,
        (before, after): (&PoolState, Option<&PoolState>),
        mut exposure: Exposure,
    ) {
        if after.is_none_or(|after| after.target() != before.target()) {
            self.amend_causes(|cause| {
                cause.exposure.to_removal.retain(|_| cause.harm.pool != key);
            });
        }
        let Some(id) = id else { return };
        if when.unseen && before.removal_by(after) == Some(true) {
            let members = self.nodes.all().values().filter(|track| track.standing.pool == key);
            exposure.to_removal.extend(members.flat_map(|track| track.tenants.keys()).cloned());
        }
        let When { at, unseen, .. } = when;
        let harm = Harm { id: id.into(), at, pool: key.into(), unseen, ended: Default::default() };
        if after.is_none() {
            self.batch.harms.insert(id.into(), harm.clone());
        }
        self.keep_cause(Cause { harm, exposure });
    }

    /// A Node with these runs has left in a scale-down.
    pub(super) fn blame_removal(&mut self, pool: &str, runs: &[String]) {
        self.amend_causes(|Cause { harm, exposure }| {
            let runs = runs.iter().filter(|_| harm.pool == pool);
            harm.ended.extend(runs.filter_map(|run| exposure.to_removal.take(run)));
        });
    }

    /// Only once the tenants of every Node have been seen.
    pub(super) fn blame_evictions(&mut self, now: Seconds) {
        let members = std::mem::take(&mut self.members);
        self.amend_causes(|Cause { harm, exposure }| {
            exposure.to_removal.retain(|_| now - harm.at <= REMOVES_WITHIN);
            exposure.to_eviction.retain(|_, _| now - harm.at <= EVICTS_WITHIN);
            let evicted = exposure
                .to_eviction
                .extract_if(.., |run, nodes| nodes.iter().any(|node| !members.has(run, node)));
            harm.ended.extend(evicted.map(|(run, _)| run));
        });
        self.members = members;
    }

    fn amend_causes(&mut self, amend: impl Fn(&mut Cause)) {
        for before in Vec::from_iter(self.causes.values().cloned()) {
            let mut cause = before.clone();
            amend(&mut cause);
            if cause.harm != before.harm {
                self.batch.harms.insert(cause.harm.id.clone(), cause.harm.clone());
            }
            if cause.exposure != before.exposure {
                self.keep_cause(cause);
            }
        }
    }

    fn keep_cause(&mut self, cause: Cause) {
        let (id, name) = (cause.harm.id.clone(), format!("{CAUSE_TRACK}{}", cause.harm.id));
        if cause.exposure != Exposure::default() {
            self.batch.tracks.insert(name, serde_json::to_string(&cause).ok());
            self.causes.insert(id, cause);
        } else if self.causes.remove(&id).is_some() {
            self.batch.tracks.insert(name, None);
        }
    }
}
