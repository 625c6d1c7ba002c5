//! The cluster that the page is about.

use super::{Addresses, Ask, Live, Modal, submit::Submissions};
use crate::glue::encode;
use leptos::prelude::*;
use pooldeck_shared::{
    api::{ClusterInfo, PoolRow},
    model::{Ability, Denial},
};
use std::{ops::Deref, sync::Arc};

#[derive(Clone, Copy)]
pub struct Cluster {
    addresses: Addresses,
    pub pools: Live<PoolRow>,
    pub info: Memo<ClusterInfo>,
    pub modal: RwSignal<Option<Modal>>,
    /// Notified when a write from this page has ended, well or not.
    pub writes: Trigger,
}

impl Deref for Cluster {
    type Target = Addresses;

    fn deref(&self) -> &Addresses {
        &self.addresses
    }
}

impl Cluster {
    pub fn open(name: String) -> Self {
        let stream = format!("api/v1/clusters/{}/stream?info=true", encode(&name));
        Self::with_pools(name, Live::open(move || stream.clone()))
    }

    pub(super) fn with_pools(name: String, pools: Live<PoolRow>) -> Self {
        Self {
            addresses: Addresses::of(name),
            pools,
            info: follow_info(pools),
            modal: RwSignal::new(None),
            writes: Submissions::get().writes,
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// As the pages show it.
    pub fn with_incidents(self, row: Arc<PoolRow>) -> Arc<PoolRow> {
        row.with_incidents(self.info.read().incidents_of(&row.pool.key())).map_or(row, Arc::new)
    }

    /// All pools, each with its incidents.
    pub fn rows(self) -> Vec<Arc<PoolRow>> {
        self.pools.rows.read().values().map(|row| self.with_incidents(row.clone())).collect()
    }

    pub fn show(self, modal: Modal) {
        self.modal.set(Some(modal));
    }

    pub fn review(self, ask: Ask) {
        self.show(Modal::Change(ask));
    }

    pub fn close(self) {
        self.modal.set(None);
    }
}

/// The last answer stays while the stream is lost, unless the user is no longer let in.
fn follow_info(pools: Live<PoolRow>) -> Memo<ClusterInfo> {
    Memo::new(move |_| {
        let link = pools.link.read();
        let Some(problem) = link.forbidden() else { return pools.info.get() };
        let denial = |ability| Denial { ability, reason: problem.detail.clone() };
        ClusterInfo { denials: Ability::WRITES.map(denial).into(), ..ClusterInfo::default() }
    })
}
