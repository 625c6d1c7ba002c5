//! The clusters that a page is about: all of the user's, or just one.

use super::{
    Cluster, Link, Live,
    live::{Received, subscribe},
};
use crate::{
    clock::Clock,
    glue::{self, encode},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{FleetFrame, Frame, PoolRow},
    inbox::InboxSummary,
};

type Message = FleetFrame<Frame<PoolRow>>;

#[derive(Clone, Copy)]
pub struct Fleet(StoredValue<Vec<Cluster>>);

impl Fleet {
    /// They share one stream.
    pub fn open(names: &[String]) -> Self {
        let unfed = |name: &String| Cluster::with_pools(name.clone(), Live::unfed());
        let clusters = Vec::from_iter(names.iter().map(unfed));
        let query = Vec::from_iter(names.iter().map(|name| format!("cluster={}", encode(name))));
        let mut feeder = Feeder {
            clusters: clusters.iter().map(|cluster| (*cluster, Vec::new())).collect(),
            batch: Vec::new(),
            clock: Clock::get(),
        };
        let path = move || format!("api/v1/fleet/stream?{}", query.join("&"));
        subscribe(path, move |received| feeder.hear(received));
        Self(StoredValue::new(clusters))
    }

    pub fn of(cluster: Cluster) -> Self {
        Self(StoredValue::new(vec![cluster]))
    }

    pub fn clusters(self) -> Vec<Cluster> {
        self.0.try_get_value().unwrap_or_default()
    }

    pub fn has_several(self) -> bool {
        self.clusters().len() > 1
    }

    /// The names of those whose pools are unknown, and in no total.
    pub fn missing(self) -> Vec<String> {
        self.names_where(|cluster| !cluster.pools.sources.read().pools.has_data())
    }

    /// The names of those whose pools, Nodes or Pods are counted as they last were.
    pub fn stale(self) -> Vec<String> {
        self.names_where(|cluster| {
            let sources = cluster.pools.sources.read();
            let feeds = [&sources.pools, &sources.nodes, &sources.pods];
            let is_behind = feeds.iter().any(|feed| feed.has_data() && !feed.is_live());
            sources.pools.has_data() && (is_behind || cluster.pools.link.get() != Link::Open)
        })
    }

    /// How many of the inbox's items need attention.
    pub fn open_items(self) -> usize {
        let all = Vec::from_iter(self.clusters().iter().map(|it| it.info.read().inbox.clone()));
        InboxSummary::total(all.iter())
    }

    pub fn inbox_link(self) -> String {
        let only = if let [only] = self.clusters()[..] { only.name() } else { String::new() };
        with_query(glue::base() + "/inbox", &[("cluster", &only)])
    }

    fn names_where(self, test: impl Fn(&Cluster) -> bool) -> Vec<String> {
        self.clusters().into_iter().filter(test).map(|cluster| cluster.name()).collect()
    }
}

/// Gives each cluster its part of the stream, a batch at a time, so that the page adds up once.
struct Feeder {
    /// Each with the frames of a change that is not whole yet.
    clusters: Vec<(Cluster, Vec<Frame<PoolRow>>)>,
    batch: Vec<Message>,
    clock: Clock,
}

impl Feeder {
    fn hear(&mut self, received: Received<Message>) {
        match received {
            Ok(message) if message.more => self.batch.push(message),
            Ok(last) => {
                let batch = std::mem::take(&mut self.batch);
                batch.into_iter().chain([last]).for_each(|message| self.deliver(message));
            }
            Err(problem) => {
                self.batch.clear();
                self.clusters.iter().for_each(|(cluster, _)| cluster.pools.lose(problem.clone()));
            }
        }
    }

    fn deliver(&mut self, message: Message) {
        let mut clusters = self.clusters.iter_mut();
        let Some((cluster, pending)) = clusters.find(|(each, _)| each.name() == message.cluster)
        else {
            return;
        };
        match message.frame {
            Some(frame) => cluster.pools.receive(frame, pending, self.clock),
            None => cluster.pools.lose(message.problem),
        }
    }
}
