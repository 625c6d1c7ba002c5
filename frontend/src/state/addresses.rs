//! A cluster's addresses: its routes in the API, and its pages.

use super::{Live, PoolId};
use crate::{
    glue::{self, encode},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::api::PoolDetail;

pub fn cluster_link(name: &str, rest: &str) -> String {
    format!("{}/c/{}{rest}", glue::base(), encode(name))
}

#[derive(Clone, Copy)]
pub struct Addresses {
    name: StoredValue<String>,
}

impl Addresses {
    pub fn of(cluster: String) -> Self {
        Self { name: StoredValue::new(cluster) }
    }

    pub fn name(self) -> String {
        self.name.try_get_value().unwrap_or_default()
    }

    pub fn api(self, rest: &str) -> String {
        format!("api/v1/clusters/{}{rest}", encode(&self.name()))
    }

    pub fn pool_api(self, pool: &PoolId, rest: &str) -> String {
        pool.within(self.api(&format!("/pools/{}{rest}", encode(&pool.name))))
    }

    pub fn link(self, rest: &str) -> String {
        cluster_link(&self.name(), rest)
    }

    pub fn pool_link(self, pool: &PoolId, rest: &str) -> String {
        pool.within(self.link(&format!("/pools/{}{rest}", encode(&pool.name))))
    }

    pub fn node_link(self, node: &str) -> String {
        self.link(&format!("/nodes/{}", encode(node)))
    }

    pub fn task_link(self, id: &str) -> String {
        self.link(&format!("/tasks/{}", encode(id)))
    }

    pub fn blocked_link(self, id: &str) -> String {
        self.link(&format!("/blocked/{}", encode(id)))
    }

    pub fn task_api(self, id: &str, rest: &str) -> String {
        self.api(&format!("/tasks/{}{rest}", encode(id)))
    }

    pub fn run_link(self, run: &str) -> String {
        with_query(self.link("/workloads/run"), &[("name", run)])
    }

    pub fn waiting_link(self, run: &str) -> String {
        with_query(self.link("/workloads/waiting"), &[("name", run)])
    }

    pub fn watch_pool(self, pool: &PoolId) -> Live<PoolDetail> {
        let query = [("topic", "pool"), ("pool", &pool.name), ("splices", "true")];
        let path = pool.within(with_query(self.api("/stream"), &query));
        Live::open(move || path.clone())
    }
}
