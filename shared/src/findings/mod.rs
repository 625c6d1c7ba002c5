//! Why a pool is not as it should be, and whose problem that is.
//!
//! Three rules hold for every finding. One that needs no action has a deadline, after which it is
//! someone's. Nobody is blamed without evidence. What it offers to do works on its Nodes.

mod cause;
mod cordon;
mod cordons;
mod deadline;
mod degraded;
pub mod doctor;
mod faults;
mod finding;
mod holds;
mod nodes;
pub mod ownership;
mod pending;
mod racks;
mod reboots;
mod schedule;
mod shortfall;
mod slurm;
mod surplus;
mod suspects;
mod terminating;
mod unused;

pub use crate::model::Level;
pub(crate) use cause::Cause;
pub use cordon::{CordonStory, explain_cordon};
pub(crate) use cordon::{cordon_in_brief, is_known_reason};
pub use finding::{Finding, Owner, Remedy};

use crate::model::Scene;

use finding::Deadline;

/// Worst first; empty for a healthy pool.
pub fn diagnose(scene: &Scene) -> Vec<Finding> {
    let mut findings = faults::find(scene);
    if !scene.pool.deleting {
        // Such a pool is not being sized at all, so its size needs no explaining.
        let blockers = [Cause::Invalid, Cause::NoConfiguration, Cause::Unreadable, Cause::Silent];
        if !blockers.iter().any(|cause| cause.is_among(&findings)) {
            findings.extend(shortfall::find(scene));
            findings.extend(surplus::find(scene));
        }
        findings.extend(cordons::find(scene));
        findings.extend(reboots::find(scene));
        findings.extend(racks::find(scene));
        findings.extend(slurm::find(scene));
        findings.extend(unused::find(scene));
        findings.extend(nodes::find(scene));
        findings.extend(degraded::find(scene));
        findings.extend(suspects::find(scene));
        findings.extend(holds::find(scene));
        findings.extend(schedule::find(scene));
        findings.extend(terminating::find(scene));
        findings.extend(nodes::out_of_service(scene, &findings));
        findings.extend(pending::find(scene, &findings));
    }
    findings.sort_by_key(|finding| (finding.level, finding.owner));
    findings
}
