//! What CoreWeave's public documents do not settle, and what Pooldeck assumes. `docs/limits.md`
//! lists the same.

/// cwic names this strategy; that `nodeConfigurationUpdateStrategy.type` takes it is assumed.
pub const ROLLOUT_ON_COMMAND: &str = "RolloutOnCommand";

/// Only Fuzzball's manual shows this Node label, so it is accepted and never written.
pub const INSTANCE_TYPE_LABEL: &str = "compute.coreweave.com/instance-type";

/// The `status` of `AdminTemporaryFailure` that is assumed to lift the cordon.
pub const UNCORDON_STATUS: &str = "False";

/// What is typed at the prompt of `cwic nodepool upgrade` and its siblings. Never given to a
/// reboot.
pub const CWIC_CONFIRMATION: &str = "y\n";

pub const METADATA_REMOVAL: &str =
    "CoreWeave does not document whether a removal reaches existing Nodes.";

pub const PREFILL_STOPPED: &str = "CoreWeave does not document what becomes of a replacement under \
     way. CKS may drain the faulty Node at once, or remove any Node to get back to the target. It \
     is safer to wait until the replacement is over.";

/// Fuzzball's chart taints the pools; the key is not published, so any key that names Fuzzball is
/// taken for it.
pub fn is_fuzzball_taint(key: &str) -> bool {
    key.to_ascii_lowercase().contains("fuzzball")
}

/// Whether a Node's label and a revision's summary name the same version. How cwic decides is not
/// public.
/// A label may leave off the package suffix: `580.105.08` for `580.105.08-0ubuntu1`.
pub fn same_version(on_node: &str, in_summary: &str) -> bool {
    let extends = |long: &str, short: &str| {
        long.strip_prefix(short)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.', '+']))
    };
    extends(on_node, in_summary) || extends(in_summary, on_node)
}

/// The form of the speed labels is not documented. They are taken to be a number and a unit, such
/// as `3200G`, and are compared only where the units are the same.
pub fn is_slower(current: &str, expected: &str) -> bool {
    fn read(speed: &str) -> Option<(f64, &str)> {
        let number = speed.trim_end_matches(char::is_alphabetic);
        Some((number.parse().ok()?, &speed[number.len()..]))
    }
    let both = read(current).zip(read(expected));
    both.is_some_and(|(now, meant)| now.0 < meant.0 && (now.1 == meant.1 || now.0 == 0.0))
}

/// The `state` of a job that waits, in `slurm_job_state`, as a pattern. Its case is not documented.
pub const SLURM_PENDING: &str = "(?i)pending";

/// The same for a job that has ended. These are Slurm's own names, which the series is taken to use.
pub const SLURM_ENDED: &str =
    "(?i)completed|failed|cancell?ed|timeout|deadline|preempted|out_of_memory|node_fail|boot_fail";
