//! What pages share: the session, the cluster and its live data, the open dialog, and the
//! changes that are on their way.

mod addresses;
mod ask;
mod cluster;
mod fleet;
mod live;
mod modal;
mod pool_id;
mod rights;
pub mod submit;

pub use addresses::{Addresses, cluster_link};
pub use ask::{Ask, Proposal, Review, Settlement, TaskAsk};
pub use cluster::Cluster;
pub use fleet::Fleet;
pub use live::{Link, Live};
pub use modal::{Modal, TicketSubject};
pub use pool_id::PoolId;

use leptos::prelude::*;
use pooldeck_shared::api::Session;
use std::sync::Arc;

pub fn session() -> Arc<Session> {
    expect_context()
}
