//! What a pool's Nodes are doing, as its bar shows it.

use super::PoolRow;
use crate::record::ledger::{ByKind, Kind};

/// In Nodes, of which one may be shared out among several kinds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shares {
    pub by_kind: ByKind,
    /// Nodes that CKS counts, and whose use Pooldeck cannot tell.
    pub unknown: f64,
    /// Booting or queued.
    pub arriving: f64,
    /// The length of the whole bar, which has room for the target and for `maxNodes`.
    pub scale: f64,
}

impl Shares {
    pub fn of(row: &PoolRow) -> Self {
        let (spec, status) = (&row.pool.spec, &row.pool.status);
        let by_kind = by_kind(row).unwrap_or_default();
        let present = by_kind.total().max(status.current as f64);
        let arriving = (status.booting + status.queued) as f64;
        let most = if spec.autoscaling { spec.max_nodes } else { 0 };
        Self {
            by_kind,
            unknown: present - by_kind.total(),
            arriving,
            scale: (present + arriving).max(spec.target().max(most).max(1) as f64),
        }
    }
}

fn by_kind(row: &PoolRow) -> Option<ByKind> {
    let gpus_per_node = row.gpus_per_node?;
    if gpus_per_node > 0 {
        let gpus = row.usage.gpus?;
        let of_kind = |kind| match kind {
            Kind::Allocated => gpus.allocated,
            Kind::Stranded => gpus.stranded,
            Kind::Idle => gpus.idle,
            Kind::Unavailable => gpus.unavailable,
            Kind::Waiting | Kind::Counted => 0,
        };
        return Some(ByKind::from_fn(|kind| of_kind(kind) as f64 / gpus_per_node as f64));
    }
    let (idle, cordoned) = (row.usage.idle_nodes?, row.usage.cordoned_nodes?);
    let of_kind = |kind| match kind {
        Kind::Allocated => (row.pool.status.current - idle - cordoned).max(0),
        Kind::Stranded | Kind::Waiting | Kind::Counted => 0,
        Kind::Idle => idle,
        Kind::Unavailable => cordoned,
    };
    Some(ByKind::from_fn(|kind| of_kind(kind) as f64))
}
