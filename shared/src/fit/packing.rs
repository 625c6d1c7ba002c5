//! How few Nodes a pool's work would fit on.

use super::{
    capacity::{Capacity, Question},
    search::Search,
};
use crate::model::{Group, Host, Pod, Scene};
use std::collections::BTreeSet;

#[apply(wire!)]
#[derive(Copy)]
pub struct Packing {
    pub nodes_with_work: i64,
    /// Pods that mind their neighbours, or ask for what is not modelled, stay where they are.
    pub fits_on: i64,
}

/// Slurm and Fuzzball place their own work, and an unexplained Node cannot be emptied.
fn can_be_emptied(host: &Host) -> bool {
    let can_move = |pod: &Pod| {
        let is_plain = !pod.constraints.minds_neighbours() && pod.constraints.doubt.is_none();
        is_plain && !pod.is_fixture() && !pod.slurm && !pod.has_uncounted_gpus
    };
    let mut work = host.pods().filter(|pod| pod.is_work()).peekable();
    !host.node.is_out_of_service() && work.peek().is_some() && work.all(can_move)
}

impl Packing {
    /// `None` unless the work is known to fit on fewer Nodes than it has.
    pub fn of(scene: &Scene) -> Option<Self> {
        let busy = Vec::from_iter(scene.hosts.iter().filter(|host| host.has_work()));
        let capacity = Capacity::of(busy.iter().copied().filter(|host| can_be_emptied(host)));
        let work = capacity.occupants.iter().flatten().filter(|it| it.pod.is_work());
        let mut groups = Group::merged(work.map(|it| Group::of(it.pod, 1)));
        groups.sort_by_key(|Group { requests, .. }| {
            std::cmp::Reverse((requests.gpus, requests.milli_cpus, requests.memory))
        });
        let question = Question { is_gone: &|it| it.pod.is_work(), ..Question::now(&groups) };
        let mut search = Search::new(&capacity, question)?;
        // First fit, the largest Pods first.
        let mut used = BTreeSet::<usize>::new();
        for (place, group) in groups.iter().enumerate() {
            let nodes = (0..capacity.hosts.len()).filter(|node| search.sure_room(place, *node) > 0);
            let counts = search.fill(place, &Vec::from_iter(nodes));
            if counts.values().sum::<i64>() < group.pods {
                return None;
            }
            search.put(place, &counts, 1);
            used.extend(counts.keys());
        }
        let nodes_with_work = busy.len() as i64;
        let fits_on = (busy.len() - capacity.hosts.len() + used.len()) as i64;
        (fits_on < nodes_with_work).then_some(Self { nodes_with_work, fits_on })
    }
}
