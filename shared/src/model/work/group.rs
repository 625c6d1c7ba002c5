//! A run as groups of like Pods.

use super::{Constraints, Pod, Requirement, Shape};
use crate::{
    model::{node::Node, resources::Resources, tier::Tier},
    text::{Text, count},
};
use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

#[apply(stored!)]
#[derive(Default)]
pub struct Group {
    pub namespace: Text,
    pub pods: i64,
    /// Of each.
    pub requests: Resources,
    pub constraints: Arc<Constraints>,
    /// A label on which its Pods differ has no value.
    pub labels: BTreeMap<Text, Option<Text>>,
}

impl Group {
    pub fn of(pod: &Pod, pods: i64) -> Self {
        Self {
            namespace: pod.namespace.clone(),
            pods,
            requests: pod.requests,
            constraints: pod.constraints.clone(),
            labels: pod
                .labels
                .iter()
                .map(|(key, value)| (key.clone(), Some(value.clone())))
                .collect(),
        }
    }

    /// Those that are alike become one. The largest Pods come first.
    pub fn merged(groups: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut places = HashMap::new();
        let mut merged: Vec<Self> = Vec::new();
        for group in groups {
            let kind = (group.requests, group.constraints.clone());
            let place = *places.entry(kind).or_insert(merged.len());
            match merged.get_mut(place) {
                Some(known) => known.add(group),
                None => merged.push(group),
            }
        }
        merged.sort_by_key(|Self { requests, pods, .. }| {
            std::cmp::Reverse((requests.gpus, *pods, requests.milli_cpus, requests.memory))
        });
        merged
    }

    fn add(&mut self, mut other: Self) {
        self.pods = self.pods.saturating_add(other.pods);
        for (key, value) in &mut self.labels {
            if other.labels.remove(key).as_ref() != Some(value) {
                *value = None;
            }
        }
        self.labels.extend(other.labels.into_keys().map(|key| (key, None)));
    }

    /// Of Pods that run, each with its Node.
    ///
    /// A run that asks for no shape, and whose GPUs are all in one rack or on one fabric, is taken
    /// to need that: the scheduler would spread it, and it would not work. A service's Pods are
    /// independent.
    pub fn of_placed(placed: &[(&Node, &Pod)]) -> Vec<Self> {
        let mut groups = Self::merged(placed.iter().map(|(_, pod)| Self::of(pod, 1)));
        let with_gpus = || placed.iter().filter(|(_, pod)| pod.requests.gpus > 0);
        let Some((first, pod)) = with_gpus().next() else { return groups };
        let is_shared = |key: &&str| {
            let value = first.filled_label(key);
            value.is_some() && with_gpus().all(|(node, _)| node.label(key) == value)
        };
        let kept = [Tier::Rack, Tier::Fabric].into_iter().flat_map(Tier::keys).find(is_shared);
        let asks = |group: &Self| {
            !(group.constraints.shape.is_free() && group.constraints.affinity.is_empty())
        };
        let is_spread = with_gpus().any(|(node, _)| node.name != first.name);
        if let Some(key) =
            kept.filter(|_| is_spread && !pod.is_service() && !groups.iter().any(asks))
        {
            for group in groups.iter_mut().filter(|group| group.requests.gpus > 0) {
                Arc::make_mut(&mut group.constraints).shape =
                    Shape { within: Some(key.into()), is_assumed: true, ..Shape::default() };
            }
        }
        groups
    }

    /// Whether a selector takes its Pods. `None` if it may take only some.
    pub fn is_selected(&self, selector: &[Requirement]) -> Option<bool> {
        let test = |requirement: &Requirement| match self.labels.get(requirement.key.as_str()) {
            Some(None) => None,
            value => Some(requirement.accepts(value.and_then(Option::as_deref))),
        };
        if selector.iter().any(|requirement| test(requirement) == Some(false)) {
            return Some(false);
        }
        selector.iter().try_fold(true, |_, requirement| test(requirement))
    }

    pub fn gpus(&self) -> i64 {
        self.pods.saturating_mul(self.requests.gpus)
    }

    /// "48 Pods of 8 GPUs, in slices of 16 to a rack".
    pub fn in_words(&self) -> String {
        let mut words = count(self.pods, "Pod");
        words += &match self.requests.gpus {
            0 => " without GPUs".into(),
            gpus => format!(" of {}", count(gpus, "GPU")),
        };
        let Shape { within, slices, .. } = &self.constraints.shape;
        let near = self.constraints.affinity.first().map(|term| term.key.as_str());
        words.extend(
            within.as_deref().or(near).map(|key| format!(", in one {}", Tier::word_for(key))),
        );
        let in_slices = |(size, key): &(i64, Text)| {
            format!(", in slices of {size} to a {}", Tier::word_for(key))
        };
        words.extend(slices.iter().map(in_slices));
        words
    }
}

pub fn pods_in(groups: &[Group]) -> i64 {
    groups.iter().fold(0, |sum, group| sum.saturating_add(group.pods))
}

pub fn gpus_in(groups: &[Group]) -> i64 {
    groups.iter().fold(0, |sum, group| sum.saturating_add(group.gpus()))
}
