//! The rows that pages show of pools, Nodes and workloads.

mod activity;
mod detail;
mod footprint;
mod node_columns;
mod node_row;
mod order;
mod pool_row;
mod selector;
mod shares;
mod summary;
mod supply;
mod timeline;

pub use activity::{Activity, Newest};
pub use detail::{NodeDetail, PodRow, PoolDetail, Workload};
pub use footprint::Footprint;
pub use node_columns::{COLUMNS, Column, to_csv};
pub use node_row::{NodeRow, NodeStatus, RunOnNode};
pub use order::{sort_nodes, sort_pools_of};
pub use pool_row::{Headline, Health, PoolRow, Usage};
pub use selector::Selector;
pub use shares::Shares;
pub use summary::Summary;
pub use supply::{Placed, Supply};
pub use timeline::{TimelineKind, TimelineRow};
