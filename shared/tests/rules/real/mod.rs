//! Fleets as untidy as real ones.

mod accounting;
mod every_finding;
mod judging;
mod surroundings;

use crate::world::World;
use pooldeck_shared::{
    api::PoolRow,
    findings::{Finding, Owner, diagnose},
};

fn findings(world: &World) -> Vec<Finding> {
    diagnose(&world.scene())
}

/// Each finding's code and owner.
fn verdicts(world: &World) -> Vec<(String, Owner)> {
    findings(world).into_iter().map(|finding| (finding.code, finding.owner)).collect()
}

fn finding(world: &World, code: &str) -> Finding {
    let found = findings(world).into_iter().find(|finding| finding.code == code);
    found.unwrap_or_else(|| panic!("no {code} among {:?}", verdicts(world)))
}

fn row(world: &World) -> PoolRow {
    PoolRow::new(&world.scene(), &findings(world), 0, false)
}
