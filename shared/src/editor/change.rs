//! Scaling, reverting, rolling back and applying a file, each as an edit.
//!
//! Nothing here decides whether a change is safe. What it gives is reviewed like any other edit.

use crate::{
    api::{Change, Edit, Manifest, Plan, PoolFile, PoolRow},
    cks,
    cks::NODES_PER_RACK,
    manifest::{
        self, Path, Remark, has_errors,
        merge::{Conflict, merge},
        validate::{DUPLICATE_POOL, Rules},
        value_of,
    },
    model::{Cwic, Pool, Revision, Spec},
    review::Code,
    tasks::Resize,
};
use serde_json::{Value, json};

const MANUAL: &str = "Manual";

/// One field of a pool, with its new value.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    TargetNodes(u32),
    TargetRacks(u32),
    /// The GPU driver's major version, in place of a release.
    Driver(String),
    /// CKS stages no configuration by itself.
    ManualUpdates,
    /// Which pool gets free Nodes first.
    Priority(Option<i32>),
}

impl Setting {
    /// The edit of `live_yaml` that changes this field alone. `uid` is that of the pool that the
    /// user chose, so that a new pool of the same name refuses the edit.
    pub fn edit(&self, live_yaml: &str, uid: &str) -> Result<Edit, Box<Remark>> {
        let (field, value) = match self {
            Self::TargetNodes(nodes) => ("spec.targetNodes", Value::from(*nodes)),
            Self::TargetRacks(racks) => ("spec.targetRacks", Value::from(*racks)),
            Self::Driver(version) => ("spec.gpu.version", Value::from(version.as_str())),
            Self::ManualUpdates => ("spec.nodeConfigurationUpdateStrategy.type", MANUAL.into()),
            Self::Priority(Some(value)) => ("spec.schedulingPriority.value", Value::from(*value)),
            Self::Priority(None) => ("spec.schedulingPriority", Value::Null),
        };
        let mut wanted = manifest::read_one(live_yaml)?.value();
        Path::parse(field).set(&mut wanted, Some(value).filter(|value| !value.is_null()));
        if let Self::Driver(_) = self {
            // The API server takes only one of the two.
            Path::parse("spec.gpu.release").set(&mut wanted, None);
        }
        Ok(Edit::new(live_yaml, manifest::write(&wanted), uid))
    }
}

/// `target` counts racks for a pool that is sized in racks, and otherwise Nodes.
pub fn scale(spec: &Spec, target: u32) -> Setting {
    if spec.target_racks.is_some() {
        Setting::TargetRacks(target)
    } else {
        Setting::TargetNodes(target)
    }
}

/// Why `target`, as `scale` takes it, cannot be that of a pool whose type comes in racks.
pub fn broken_rack(spec: &Spec, target: u32) -> Option<String> {
    let target = i64::from(target);
    let below = target - target % NODES_PER_RACK;
    (spec.target_racks.is_none() && below != target).then(|| {
        let above = below + NODES_PER_RACK;
        format!("This type comes in racks of {NODES_PER_RACK} Nodes. Choose {below} or {above}.")
    })
}

/// So many Nodes more. `None` where the autoscaler sets the target.
pub fn grow(spec: &Spec, nodes: i64) -> Option<Setting> {
    let in_racks = spec.target_racks.map(|racks| racks + nodes / cks::NODES_PER_RACK);
    let target = u32::try_from(in_racks.unwrap_or(spec.target() + nodes)).ok()?;
    (!spec.autoscaling).then(|| scale(spec, target))
}

/// The edit that merges `patch` into the spec, as `kubectl patch` does.
pub fn patch_spec(live_yaml: &str, uid: &str, patch: &Value) -> Result<Edit, Box<Remark>> {
    let wanted = manifest::merge::patched(
        &manifest::read_one(live_yaml)?.value(),
        &json!({ "spec": patch }),
    );
    Ok(Edit::new(live_yaml, manifest::write(&wanted), uid))
}

pub fn new_pool(name: &str, namespace: Option<&str>, spec: &Value) -> String {
    let metadata = json!({ "name": name, "namespace": namespace });
    let pool = json!({ "apiVersion": cks::API_VERSION, "kind": cks::KIND, "metadata": metadata, "spec": spec });
    manifest::write(&manifest::without_nulls(&pool))
}

impl Resize {
    /// The target that the pool must still have.
    pub fn before(&self) -> Setting {
        self.target(self.from)
    }

    pub fn after(&self) -> Setting {
        self.target(self.to)
    }

    fn target(&self, nodes: i64) -> Setting {
        let number = |value: i64| value.try_into().unwrap_or(0);
        match self.in_racks {
            true => Setting::TargetRacks(number(nodes / NODES_PER_RACK)),
            false => Setting::TargetNodes(number(nodes)),
        }
    }
}

/// The lower target that gives up the idle Nodes and no others, if the pool has one. Racks go
/// whole and an autoscaler picks its own target, so such pools have none.
pub fn target_in_use(row: &PoolRow) -> Option<i64> {
    let spec = &row.pool.spec;
    let idle = row.usage.idle_nodes?;
    if idle == 0 || spec.target_racks.is_some() || spec.autoscaling {
        return None;
    }
    let in_use = (row.billed_nodes() - idle).max(0);
    (in_use < spec.target()).then_some(in_use)
}

/// An edit backwards. Like any edit, it is merged onto whatever has happened since.
///
/// A change that may not have landed cannot be reverted: the edit could undo someone else's.
pub fn revert(change: &Change, live: Option<&Pool>) -> Option<Edit> {
    if change.unknown || !change.is_about(live?) {
        return None;
    }
    Some(Edit::new(change.after.as_ref()?, change.before.as_ref()?, &live?.uid))
}

/// The pool that `change` deleted, as a file to apply, while no pool has its name.
pub fn bring_back(change: &Change, live: Option<&Pool>) -> Option<PoolFile> {
    if change.unknown || change.after.is_some() || live.is_some() {
        return None;
    }
    Some(PoolFile { yaml: change.before.clone()?, opened: None })
}

/// The steps that make another revision the active one.
#[derive(Clone, Debug, PartialEq)]
pub struct Rollback {
    /// Has to be written before the command, or CKS may stage the newest revision again.
    pub first: Option<Setting>,
    pub command: Cwic,
    /// The revision is newer than the active one, so this undoes an earlier rollback.
    pub is_forward: bool,
}

/// `None` if the revision is the active one, or CoreWeave has disabled it.
pub fn roll_back(pool: &Pool, revision: &Revision) -> Option<Rollback> {
    let active = pool.status.active_revision();
    if active == Some(revision) || revision.disabled {
        return None;
    }
    let mut since_active = pool.status.revisions.iter().skip_while(|old| Some(*old) != active);
    Some(Rollback {
        first: (pool.spec.update_strategy != MANUAL).then_some(Setting::ManualUpdates),
        command: Cwic::Rollback { profile: revision.profile.clone() },
        is_forward: since_active.any(|newer| newer == revision),
    })
}

/// What an editor's text holds, and what is wrong with it.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckedDraft {
    /// It has several documents or a list, so it is applied as kubectl would. Otherwise it is one
    /// pool: a new one, or an edit of the one that was opened.
    pub is_file: bool,
    pub remarks: Vec<Remark>,
}

impl CheckedDraft {
    /// A file is reviewed pool by pool, so an error in one does not hold up the others. But
    /// one that names a pool twice does not say what it wants.
    pub fn can_be_reviewed(&self) -> bool {
        if self.is_file {
            return !self.remarks.iter().any(|remark| remark.code == DUPLICATE_POOL);
        }
        !has_errors(&self.remarks)
    }
}

/// `opened` is the manifest that the text started from, unless the pool is new.
pub fn check_draft(text: &str, opened: Option<&Value>, rules: Rules) -> CheckedDraft {
    // This runs on every keystroke, so the text of one pool is read only once.
    let (manifest, remarks) = rules.read_and_check(text, opened);
    let has_several_parts = match manifest {
        Some(manifest) => manifest.get("items").is_some(),
        None => remarks.iter().any(|remark| remark.code == manifest::SEVERAL_DOCUMENTS),
    };
    if has_errors(&remarks) && has_several_parts {
        let (pools, remarks) = rules.check_file(text);
        if pools > 0 {
            return CheckedDraft { is_file: true, remarks };
        }
    }
    CheckedDraft { is_file: false, remarks }
}

/// The namespace to apply a file in: `home`, unless one of its pools names another. A request's
/// namespace has to agree with every pool that has one.
pub fn namespace_for<'a>(file: &PoolFile, home: Option<&'a str>) -> Option<&'a str> {
    let documents = manifest::read(&file.yaml).unwrap_or_default();
    let (pools, _) = manifest::pools_in(&documents);
    let mut named =
        pools.iter().filter_map(|pool| pool.entry("metadata")?.value.text_of("namespace"));
    home.filter(|home| named.all(|own| own == *home))
}

/// The draft's text as an edit of `latest`, with the user's values in the fields of `keep_mine`.
///
/// `None` if `latest` is another pool, or brings a conflict that is not among those `shown`.
pub fn settle_conflicts(
    text: &str,
    opened: &Manifest,
    latest: &Manifest,
    shown: &[Conflict],
    keep_mine: &[String],
) -> Option<String> {
    if latest.uid != opened.uid {
        return None;
    }

    let base = value_of(&opened.yaml)?;
    let mine = manifest::clean(&value_of(text)?);
    let theirs = value_of(&latest.yaml)?;
    let conflicts = merge(&base, &mine, &theirs, &[]).conflicts;
    if !conflicts.iter().all(|conflict| shown.contains(conflict)) {
        return None;
    }
    Some(manifest::reshape(text, &merge(&base, &mine, &theirs, keep_mine).manifest))
}

/// A plan's remarks, without those that one of its effects tells more exactly. A remark knows only
/// the manifest, so beside such an effect it would read as a second prediction.
pub fn remarks_to_show(plan: &Plan) -> Vec<&Remark> {
    let has = |code| plan.impact.has(code);
    let is_told = |remark: &Remark| match remark.code.as_str() {
        "reserved-key" => has(Code::Dropped),
        "no-execute" => has(Code::Eviction) || has(Code::UnknownPods),
        "autoscaling" => has(Code::BelowMinimum),
        _ => false,
    };
    plan.findings.iter().filter(|remark| !is_told(remark)).collect()
}
