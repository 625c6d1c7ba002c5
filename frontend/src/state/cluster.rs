//! The cluster that the page is about.

use super::{Addresses, Live, Modal, submit::Submissions};
use crate::glue::encode;
use leptos::prelude::*;
use pooldeck_shared::api::{ClusterInfo, PoolRow};
use std::ops::Deref;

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
        let writes = Submissions::get().writes;
        Self {
            addresses: Addresses::of(name),
            pools,
            info: super::rights::follow_info(pools),
            modal: RwSignal::new(None),
            writes,
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn show(self, modal: Modal) {
        self.modal.set(Some(modal));
    }

    pub fn close(self) {
        self.modal.set(None);
    }
}
