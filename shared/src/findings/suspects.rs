//! Nodes that pass every check, and on which runs keep failing.

use super::{Cause, Finding, Owner, Remedy};
use crate::{
    model::{Host, Scene},
    text::group_by,
};

/// One for each suspect that can still take work.
pub fn find(scene: &Scene) -> Vec<Finding> {
    let is_open = |host: &&Host| host.suspicion.is_some() && !host.node.is_out_of_service();
    let by_part = group_by(scene.hosts.iter().filter(is_open), |host| {
        host.suspicion.as_ref().map(|suspicion| &suspicion.part)
    });
    let finding = |hosts: Vec<&Host>| {
        let suspicion = hosts[0].suspicion.as_ref()?;
        let detail = "CKS sees no fault there, so the scheduler goes on using it.";
        let step =
            "Hold it out, and send CoreWeave the ticket, which has the attempts as evidence.";
        let finding = Finding::new(Cause::Suspect, Owner::You, suspicion.title(), detail);
        let finding = finding.next(step, Some(Remedy::Hold)).evidence([suspicion.evidence.clone()]);
        Some(finding.on(hosts.iter().map(|host| &*host.node)))
    };
    by_part.into_values().filter_map(finding).collect()
}
