//! A pool's timeline, in two wordings: its sentences are made when the Node is still there.

use super::Store;
use crate::cluster::{Places, Scope, Visibility};
use pooldeck_shared::{
    api::rows::timeline::{KEPT, Moment, add_loss, record},
    record::Outage,
    text::group_by,
};
use std::sync::Arc;

/// Newest first.
#[derive(Clone, Default)]
pub struct Timeline {
    pub moments: Arc<Vec<Moment>>,
    /// The same, for those who may not list Pods.
    without_pods: Arc<Vec<Moment>>,
}

impl Timeline {
    /// For a moment that is all in Pooldeck's own words.
    pub fn record(&mut self, moment: Moment) {
        let text = moment.text.clone();
        self.record_with(moment, text);
    }

    pub fn record_with(&mut self, moment: Moment, text_without_pods: String) {
        let without_pods = Moment::new(moment.at, moment.kind, text_without_pods);
        record(Arc::make_mut(&mut self.without_pods), without_pods);
        record(Arc::make_mut(&mut self.moments), moment);
    }

    pub fn without_pods(&self) -> Self {
        Self { moments: self.without_pods.clone(), without_pods: self.without_pods.clone() }
    }
}

impl Store {
    /// The outages of the Nodes that the record has as lost of late, newest first.
    pub fn set_losses(&mut self, outages: Vec<Outage>) -> bool {
        let losses = group_by(outages, |outage| outage.pool.clone());
        let old = std::mem::replace(&mut self.losses, losses);
        for (key, stored) in &self.pools {
            if old.get(key) != self.losses.get(key) {
                self.dirty.pools.insert(stored.pool.name.clone());
            }
        }
        old != self.losses
    }

    /// What this process has seen, with the losses that it was not there for.
    pub fn timeline_of(&self, key: &str) -> Timeline {
        let mut timeline = self.timelines.get(key).cloned().unwrap_or_default();
        let created = self.pools.get(key).and_then(|stored| stored.pool.created);
        let losses = self.losses.get(key).into_iter().flatten();
        // An earlier pool may have had its name.
        for outage in losses.filter(|outage| outage.left >= created).take(KEPT) {
            let blind = Visibility { pods: Scope::Only(Places::default()), ..Visibility::FULL };
            let mut withheld = outage.clone().seen_by(&blind);
            withheld.workloads.clear();
            add_loss(Arc::make_mut(&mut timeline.without_pods), &withheld);
            add_loss(Arc::make_mut(&mut timeline.moments), outage);
        }
        timeline
    }
}
