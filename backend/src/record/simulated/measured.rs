//! Made-up measurements, in place of a Prometheus.

use super::dice::dice;
use crate::cluster::View;
use pooldeck_shared::{
    model::{Activity, GpuGroup, Measured, MeasuredNode, Pod, SlurmJob},
    time::HOUR,
};

const ACCOUNTS: [&str; 3] = ["genomics", "climate", "vision"];

pub fn measured(view: &View) -> Measured {
    let mut measured = Measured::default();
    for (host, _) in view.hosts().filter(|(host, _)| host.node.allocatable.gpus > 0) {
        let holder = host.pods().find(|pod| pod.is_work() && pod.gpus_in_use() > 0);
        let activity = holder.map_or(Activity { percent: 0, unused_for: None }, activity_of);
        let all = GpuGroup { gpus: 1, activity: Some(activity), ..GpuGroup::default() };
        measured.nodes.insert(host.node.name.to_string(), MeasuredNode { groups: vec![all] });
        if let Some(slurmd) = holder.filter(|pod| pod.slurm) {
            let place = dice(&slurmd.name).usize(..ACCOUNTS.len());
            let id = (48_200 + place).to_string();
            let job = SlurmJob {
                started: slurmd.created,
                ..SlurmJob::new(&id, "train", ACCOUNTS[place], slurmd.gpus_in_use())
            };
            measured.slurm_jobs.insert(slurmd.name.to_string(), vec![job]);
        }
    }
    if !measured.slurm_jobs.is_empty() {
        measured.pending_slurm_jobs.push(SlurmJob::new("48217", "fold-batch", ACCOUNTS[0], 0));
    }
    measured
}

/// Notebooks are left open, and all else works.
fn activity_of(pod: &Pod) -> Activity {
    if pod.name.contains("notebook") {
        return Activity { percent: 0, unused_for: Some(HOUR as u32) };
    }
    Activity {
        percent: dice(&pod.namespace).u8(62..92) + dice(&pod.name).u8(..7),
        unused_for: None,
    }
}
