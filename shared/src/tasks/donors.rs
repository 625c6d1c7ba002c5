//! Which pools could give Nodes to another.

use super::{
    Share,
    side::{Size, obstacle_to_giving},
};
use crate::{
    fit::Packing,
    model::{Host, Pod, Pool, Scene},
    text::{at_most, count},
};
use std::{cmp::Reverse, collections::BTreeSet};

/// A pool that may be a donor.
pub struct Offer<'a> {
    /// `None` for the receiver's own.
    pub cluster: Option<&'a str>,
    pub zone: Option<String>,
    pub scene: Scene<'a>,
    pub lives_in_git: bool,
    pub is_protected: bool,
}

/// The counts are of Nodes.
#[apply(wire!)]
pub struct Donor {
    /// Absent for the receiver's own.
    pub cluster: Option<String>,
    pub pool: String,
    pub target: i64,
    pub idle: i64,
    /// Busy with work that ends by itself.
    pub when_runs_end: i64,
    /// Those runs.
    pub runs: Vec<String>,
    /// What packing its work tightly would free. The task moves no Pod, so that is for you to do.
    pub if_packed: i64,
    /// 18 where racks go whole.
    pub unit: i64,
    /// Quota is per zone, and one of the two clusters does not tell its own.
    pub zone_is_unknown: bool,
    pub lives_in_git: bool,
    /// Why it can give nothing.
    pub obstacle: Option<String>,
}

/// The pools that share the receiver's quota, best first.
pub fn donors_for(receiver: &Pool, zone: Option<&str>, offers: &[Offer]) -> Vec<Donor> {
    let mut donors = Vec::new();
    for offer in offers {
        let Offer { cluster, scene, .. } = offer;
        let is_receiver = cluster.is_none() && scene.pool.uid == receiver.uid;
        let zones = zone.zip(offer.zone.as_deref());
        let is_elsewhere = zones.is_some_and(|(own, other)| own != other);
        if is_receiver
            || is_elsewhere
            || scene.pool.deleting
            || !scene.pool.spec.shares_quota(&receiver.spec)
        {
            continue;
        }
        let size = Size::of(scene);
        let ending: Vec<&Host> = scene.hosts.iter().filter(|host| frees_itself(host)).collect();
        let protected = offer.is_protected.then_some("It is protected in Pooldeck's settings.");
        let packed =
            Packing::of(scene).map_or(0, |packing| packing.nodes_with_work - packing.fits_on);
        donors.push(Donor {
            cluster: cluster.map(String::from),
            pool: scene.pool.key(),
            target: scene.pool.spec.target(),
            idle: size.idle,
            when_runs_end: ending.len() as i64,
            runs: at_most(3, BTreeSet::from_iter(ending.iter().flat_map(|host| host.workloads()))),
            if_packed: packed,
            unit: size.unit,
            zone_is_unknown: cluster.is_some() && zones.is_none(),
            lives_in_git: offer.lives_in_git,
            obstacle: protected.or(obstacle_to_giving(scene)).map(String::from),
        });
    }
    donors.sort_by_key(|it| {
        (it.obstacle.is_some(), Reverse((it.idle, it.when_runs_end, it.if_packed)))
    });
    donors
}

fn frees_itself(host: &Host) -> bool {
    let mut work = host.pods().filter(|pod| pod.is_work());
    host.has_work() && !host.node.is_out_of_service() && !work.any(Pod::never_ends)
}

impl Donor {
    /// What each should give: idle Nodes first, and then those that runs will free. Those that a
    /// task can surely take come before those in Git or in an unknown zone.
    pub fn shares(donors: &[Self], wanted: u32, spares: u32) -> Result<Vec<Share>, String> {
        let mut donors: Vec<&Self> = donors.iter().filter(|it| it.obstacle.is_none()).collect();
        donors.sort_by_key(|donor| (donor.zone_is_unknown, donor.lives_in_git));
        let mut given = vec![0; donors.len()];
        let mut missing = i64::from(wanted);
        let now: fn(&Self) -> i64 = |donor| donor.idle;
        for free in [now, |donor| donor.idle + donor.when_runs_end] {
            for (donor, given) in donors.iter().zip(&mut given) {
                let most = (free(donor) - i64::from(spares)).min(donor.target);
                let more = (most - *given).clamp(0, missing) / donor.unit * donor.unit;
                *given += more;
                missing -= more;
            }
        }
        if missing > 0 {
            let found = count(i64::from(wanted) - missing, "Node");
            return Err(format!(
                "Pools of this type, class and zone can give {found}, now or when their runs end. \
                 Move fewer, keep fewer spare, or name the donors yourself."
            ));
        }
        let share = |(donor, nodes): (&&Self, i64)| {
            (nodes > 0).then(|| Share {
                cluster: donor.cluster.clone(),
                pool: donor.pool.clone(),
                nodes: nodes as u32,
            })
        };
        Ok(donors.iter().zip(given).filter_map(share).collect())
    }
}
