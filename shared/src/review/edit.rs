//! The review of an edit: every rule, applied to the pool before and after.

use super::{
    Code, Commitment, Impact, ReviewScene, autoscaler, configuration, fields, labels, prefill,
    scheduling,
    size::{self, Resize},
    taints, unhealthy,
    version::Version,
};
use crate::model::Level;
use serde_json::Value;

impl Impact {
    /// `before` is the live manifest, or `None` for a new pool.
    pub fn of_edit(scene: &ReviewScene, before: Option<&Value>, after: &Value) -> Self {
        let new = Version::of(after);
        let mut impact = match before {
            Some(before) => Self::of_update(scene, before, new),
            None => Self::of_creation(scene, &new),
        };
        let before = before.unwrap_or(&Value::Null);
        let commitment = Commitment::of(before, after, scene.prices);
        impact.commits = (commitment.nodes > 0).then_some(commitment);
        impact.up_to = commitment.still_to_come(scene, before, after);
        impact = scheduling::reviewed(impact, scene, before, after);
        let large_growth = commitment.large_growth();
        impact.caution |= large_growth.is_some();
        impact.with(large_growth)
    }

    fn of_update(scene: &ReviewScene, before: &Value, new: Version) -> Self {
        let old = Version::of(before);

        let mut on_nodes_that_stay = taints::effects(scene, &old, &new);
        on_nodes_that_stay.extend(labels::effects(scene, &old, &new));
        let resize = Resize::of(scene, &old, &new);
        // Removing Nodes, emptying them or mending a rejected pool sets off what was waiting.
        let ends_pods = on_nodes_that_stay.iter().any(|effect| effect.level == Level::Critical);
        let sets_off_removals = resize.cuts() || ends_pods || scene.is_rejected();

        let mut effects = on_nodes_that_stay;
        effects.extend(resize.effects(sets_off_removals));
        effects.extend(autoscaler::effect(scene, &old, &new, sets_off_removals));
        effects.extend(autoscaler::under_slurm(scene, &old, &new));
        effects.extend(prefill::effects(scene, &old, &new));
        effects.extend(unhealthy::effect(scene, &old, &new));
        effects.extend(configuration::effects(scene, &old, &new));
        effects.extend(fields::unknown_effect(before, new.manifest));

        let is_in_doubt = effects.iter().any(|effect| {
            let is_about_unknown = matches!(effect.code, Code::UnknownField | Code::UnknownPods);
            is_about_unknown && effect.level == Level::Warning
        });
        // A shrink that was under way saves nothing more, unless this ends the work in its way.
        let ends_work = effects.iter().any(|effect| effect.level == Level::Critical);
        let billed @ [from, to] = resize.billed(ends_work);
        let mut impact =
            Self::of_resize(scene, resize.nodes_after(), billed, resize.fate(), effects);
        if from < to {
            // A Node that waits for its job is billed until then either way.
            let stalled = resize.stalled_at();
            impact.hourly_now = stalled.and_then(|nodes| scene.hourly_between(nodes.min(to), to));
        }
        Self {
            caution: is_in_doubt && scene.may_have_work(),
            removes_nodes: resize.removes_nodes(),
            same_size: resize.was_under_way(),
            ..impact
        }
    }

    /// A pool that does not exist has no Nodes, whatever can be read of the cluster.
    fn of_creation(scene: &ReviewScene, new: &Version) -> Self {
        let empty = scene.clone().with_machines(Vec::new(), true);
        let nodes = size::heading(&empty, new);
        let mut effects = Vec::from_iter(size::growth(nodes));
        effects.extend(configuration::dropped_metadata(new));
        Self::of_resize(&empty, nodes, [0, nodes], None, effects)
    }
}
