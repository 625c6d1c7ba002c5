//! Pools: their specs, and their findings as they open and close.

use super::{POOL_TRACK, Tracker, When, tracks::PoolTrack};
use crate::{
    findings::{Finding, Level},
    model::Spec,
    record::{
        Event, EventKind, Exposure, PoolState, pool_state::Transition, spec_change::LastChange,
    },
    time::{MINUTE, Seconds},
};
use std::collections::BTreeMap;

/// Just after a change, work can land on a Node that CKS has already chosen as idle.
const CHOOSING: Seconds = 2 * MINUTE;

impl Tracker {
    pub(super) fn keep_pool(&mut self, key: String, track: PoolTrack) {
        self.batch.tracks.insert(format!("{POOL_TRACK}{key}"), serde_json::to_string(&track).ok());
        self.pools.insert(key, track);
    }

    /// `None` for a pool that is gone or going.
    pub(super) fn target_of(&self, key: &str) -> Option<i64> {
        let state = &self.pools.get(key)?.state;
        (!state.is_deleting).then(|| state.target())
    }

    pub(super) fn is_autoscaled(&self, key: &str) -> bool {
        self.pools.get(key).is_some_and(|track| Spec::of(&track.state.manifest).autoscaling)
    }

    /// Whether CKS would leave a busy Node in it, though it is above its target.
    pub(super) fn keeps_busy_nodes(&self, key: &str, now: Seconds) -> bool {
        let Some(PoolTrack { state, last_change, .. }) = self.pools.get(key) else { return false };
        let spec = Spec::of(&state.manifest);
        let has_settled = last_change.as_ref().is_none_or(|last| now - last.at > CHOOSING);
        has_settled && !(spec.prefer_idle || spec.autoscaling || state.is_deleting)
    }

    pub(super) fn has_pool_as(&self, key: &str, state: Option<&PoolState>) -> bool {
        match (self.pools.get(key), state) {
            (Some(track), Some(state)) => !track.state.differs_from(state),
            (track, state) => track.is_none() && state.is_none(),
        }
    }

    pub(super) fn is_pool_gone(&self, key: &str) -> bool {
        !key.is_empty() && self.target_of(key).is_none()
    }

    pub(super) fn see_pool(
        &mut self,
        when: When,
        key: String,
        after: Option<PoolState>,
        exposure: Exposure,
    ) {
        let mut track = self.pools.get(&key).cloned();
        if let Some(old) = &mut track {
            let same = after.as_ref().filter(|after| after.uid == old.state.uid);
            if same.is_some_and(|same| !same.differs_from(&old.state)) {
                return;
            }
            if !old.state.is_deleting {
                let staying = same.filter(|same| !same.is_deleting);
                let middle = staying.and_then(|after| after.before_autoscalers_move(&old.state));
                if let Some(middle) = &middle {
                    self.note_transition(
                        when,
                        Some(&old.state),
                        Some(middle),
                        &mut old.last_change,
                    );
                }
                let before = middle.as_ref().unwrap_or(&old.state);
                let id = self.note_transition(when, Some(before), staying, &mut old.last_change);
                self.follow_change(when, &key, id.as_deref(), (before, staying), exposure);
            }
            if same.is_none() {
                self.see_findings(when.at, &key, &[]);
                track = None;
            }
        }
        let Some(state) = after else {
            self.pools.remove(&key);
            self.batch.tracks.insert(format!("{POOL_TRACK}{key}"), None);
            return;
        };
        let track = track.unwrap_or_else(|| {
            self.note_transition(when, None, Some(&state), &mut None);
            PoolTrack::new(state.clone())
        });
        self.keep_pool(key, PoolTrack { state, ..track });
    }

    /// Gives the id of its row, unless it has none or is the autoscaler's.
    fn note_transition(
        &mut self,
        when: When,
        before: Option<&PoolState>,
        after: Option<&PoolState>,
        last: &mut Option<LastChange>,
    ) -> Option<String> {
        let id = self.next_id_within(when.at, when.micros);
        let (before, after) = (before.cloned(), after.cloned());
        let change =
            Transition { id, at: when.at, unseen: when.unseen, before, after }.into_change(last);
        let id = change.is_someones().then(|| change.id().to_owned());
        self.batch.changes.insert(change.id().into(), change);
        id
    }

    /// All that the pool has now. Those that need no attention are not recorded.
    pub fn see_findings(&mut self, at: Seconds, key: &str, findings: &[Finding]) {
        let Some(track) = self.pools.get(key) else { return };
        let serious = findings.iter().filter(|finding| finding.level <= Level::Warning);
        let open: BTreeMap<String, String> =
            serious.map(|finding| (finding.code.clone(), finding.title.clone())).collect();
        if open.keys().eq(track.findings.keys()) {
            return;
        }
        let track = track.clone();
        let sides = [
            (EventKind::FindingClosed, &track.findings, &open),
            (EventKind::FindingOpened, &open, &track.findings),
        ];
        for (kind, these, others) in sides {
            for (code, title) in these.iter().filter(|(code, _)| !others.contains_key(*code)) {
                let event = Event::new(self.next_id(at), at, kind, key, "");
                let (reasons, title) = (vec![code.clone()], Some(title.clone()));
                self.batch.events.push(Event { reasons, title, ..event });
            }
        }
        self.keep_pool(key.into(), PoolTrack { findings: open, ..track });
    }
}
