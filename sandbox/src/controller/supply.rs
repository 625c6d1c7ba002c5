//! The simulated zone: what it offers, and the organisation's quota.

use pooldeck_shared::{cks::NODES_PER_RACK, model::Spec};

pub fn is_offered(instance_type: &str) -> bool {
    !["b300-8x", "verarubin-4x-e"].contains(&instance_type)
}

/// Quota and capacity, in Nodes. Tight where the demo tells a story, and ample elsewhere.
fn limits(instance_type: &str) -> (Option<i64>, i64) {
    match instance_type {
        "gd-8xh100ib-i128" => (Some(92), 200),
        "gd-8xh200ib-i128" => (Some(64), 16),
        "b200-8x" => (Some(4), 40),
        "cd-gp-a192-genoa" => (Some(12), 10),
        "gb200-4x" => (Some(72), 54),
        "gb300-4x" => (None, 0),
        _ => (Some(300), 300),
    }
}

pub enum Quota {
    Under,
    Over,
    NotSet,
}

pub struct Grant {
    pub boot: i64,
    pub queue: i64,
    pub quota: Quota,
}

/// `held` counts Nodes of this type that are present or booting; `promised` adds other pools'
/// queues.
pub fn grant(spec: &Spec, rack: bool, missing: i64, held: i64, promised: i64) -> Grant {
    let (Some(quota), capacity) = limits(&spec.instance_type) else {
        return Grant { boot: 0, queue: 0, quota: Quota::NotSet };
    };
    // Less than a rack is given only to fill the gaps in one.
    let unit = if rack && missing >= NODES_PER_RACK { NODES_PER_RACK } else { 1 };
    let whole = |nodes: i64| nodes.max(0) / unit * unit;
    let allowed = whole(missing.min(quota - promised));
    let boot = whole(allowed.min(capacity - held));
    Grant {
        boot,
        queue: allowed - boot,
        quota: if missing > 0 && allowed == 0 { Quota::Over } else { Quota::Under },
    }
}
