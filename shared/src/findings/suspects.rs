//! Nodes that pass every check, and on which runs keep failing.

use super::{Cause, Finding, Owner, Remedy};
use crate::{
    model::{Host, Scene, Suspicion},
    text::group_by,
};

/// One for each suspect that has work, or can take some.
pub fn find(scene: &Scene) -> Vec<Finding> {
    let is_open = |host: &&Host| !host.node.is_out_of_service();
    let matters = |host: &&Host| host.suspicion.is_some() && (is_open(host) || host.has_work());
    let by_part = group_by(scene.hosts.iter().filter(matters), |host| {
        host.suspicion.as_ref().map(|suspicion| &suspicion.part)
    });
    let finding = |mut hosts: Vec<&Host>| {
        let suspicion = hosts[0].suspicion.as_ref()?;
        let detail = "It passes CoreWeave's checks, and the attempts of runs speak against it.";
        let finding = Finding::new(Cause::Suspect, Owner::You, suspicion.title(), detail);
        let finding = if hosts.iter().any(is_open) {
            hosts.retain(is_open);
            let step =
                "Hold it out, and send CoreWeave the ticket, which has the attempts as evidence.";
            finding.next(step, Some(Remedy::Hold))
        } else {
            finding.next(Suspicion::STILL_IN_USE, None)
        };
        Some(
            finding.evidence([suspicion.evidence.clone()]).on(hosts.iter().map(|host| &*host.node)),
        )
    };
    by_part.into_values().filter_map(finding).collect()
}
