//! The size that a pool heads for, and how much of the way there is one edit's doing.

use super::{
    Code, Effect, Fate, ReviewScene,
    removal::{self, Removal},
    unknown_pods,
    version::{Version, loses_protection},
};
use crate::{
    model::{Level, Spec},
    text::{count, count_verb},
};

/// The number of Nodes that the pool will head for, without prefill's replacements.
pub fn heading(scene: &ReviewScene, version: &Version) -> i64 {
    let spec = &version.spec;
    if let Some(racks) = Removal::of_racks(scene, spec) {
        return scene.present() - racks.nodes;
    }
    if !spec.autoscaling {
        return spec.target();
    }
    // `minNodes` binds the autoscaler only: CKS removes Nodes for a target below it.
    let capped = spec.target().min(spec.max_nodes);
    if capped < scene.present() { capped } else { capped.max(spec.min_nodes) }
}

/// The size that lasts: the autoscaler asks for new Nodes once a pool is below its minimum.
fn lasting(spec: &Spec, heading: i64) -> i64 {
    if spec.autoscaling { heading.max(spec.min_nodes) } else { heading }
}

/// The fewest Nodes that the spec allows.
fn floor(spec: &Spec) -> i64 {
    if spec.autoscaling { spec.min_nodes.min(spec.target()) } else { spec.target() }
}

pub fn growth(missing: i64) -> Option<Effect> {
    if missing <= 0 {
        return None;
    }
    let effect = Effect::warning(Code::Growth, missing)
        .title(format!("{} requested", count_verb(missing, "Node", "is", "are")))
        .detail("New Nodes need capacity and quota, and boot in 5 to 15 minutes.");
    Some(effect)
}

/// Marks an effect that the pool had coming without this edit. It needs no consent.
pub fn as_before(effect: Effect) -> Effect {
    let title = format!("As before this change: {}", effect.title);
    Effect { level: Level::Info, title, workloads: None, runs: Vec::new(), ..effect }
}

pub struct Resize<'a> {
    scene: &'a ReviewScene<'a>,
    old: &'a Version<'a>,
    new: &'a Version<'a>,
    /// Without prefill's replacements, as the headings are.
    present: i64,
    old_heading: i64,
    new_heading: i64,
}

impl<'a> Resize<'a> {
    pub fn of(scene: &'a ReviewScene, old: &'a Version, new: &'a Version) -> Self {
        Self {
            scene,
            old,
            new,
            present: scene.billed(),
            old_heading: heading(scene, old),
            new_heading: heading(scene, new),
        }
    }

    /// Whether Nodes have to go that did not have to before.
    pub fn cuts(&self) -> bool {
        self.new_heading < self.old_heading.min(self.present)
    }

    /// The same, or the autoscaler may now take such Nodes.
    pub fn removes_nodes(&self) -> bool {
        self.cuts() || floor(&self.new.spec) < floor(&self.old.spec).min(self.present)
    }

    /// Whether the pool would have reached or passed the new size without this edit.
    pub fn was_under_way(&self) -> bool {
        let was_growing = self.present < self.new_heading && self.new_heading <= self.old_heading;
        let was_shrinking = self.old_heading <= self.new_heading && self.new_heading < self.present;
        was_growing || was_shrinking || self.new_heading == self.old_heading
    }

    pub fn nodes_after(&self) -> i64 {
        self.new_heading + self.replacements_at(self.new_heading)
    }

    /// The billed Nodes without this edit and with it. Nodes that were on their way are not its
    /// doing, and nor are those that were leaving, unless it `hastens` them or keeps them.
    pub fn billed(&self, hastens: bool) -> [i64; 2] {
        let old = lasting(&self.old.spec, self.old_heading);
        let new = lasting(&self.new.spec, self.new_heading);
        let from = if hastens && new < self.present {
            self.present
        } else if self.kept() > 0 {
            old
        } else if new >= self.present {
            old.clamp(self.present, new)
        } else {
            old.clamp(new, self.present)
        };
        [from, new]
    }

    /// How many Nodes were to leave for good, and now stay. CKS removes none for a spec that it has
    /// rejected.
    fn kept(&self) -> i64 {
        let old = lasting(&self.old.spec, self.old_heading);
        let new = lasting(&self.new.spec, self.new_heading);
        if self.scene.is_rejected() { 0 } else { (new.min(self.present) - old).max(0) }
    }

    /// If Nodes that stay were waiting for their jobs: how many the pool would have been billed for
    /// until those end.
    pub fn stalled_at(&self) -> Option<i64> {
        let waiting = self.removal(self.old, self.old_heading)?.fate(self.old)?.wait;
        (self.kept() > 0 && waiting > 0).then(|| (self.old_heading + waiting).min(self.present))
    }

    fn nodes_that_stay(&self) -> Option<Effect> {
        let kept = self.kept();
        (kept > 0).then(|| {
            let stay = if kept == 1 { "was to leave now stays" } else { "were to leave now stay" };
            Effect::info(Code::Staying, kept)
                .title(format!("{} that {stay}", count(kept, "Node")))
                .detail(format!(
                    "The pool has {}, and was shrinking to {}. What stays goes on being billed, so \
                     the saving that is given up counts as a cost of this change.",
                    count(self.present, "Node"),
                    self.old_heading,
                ))
        })
    }

    /// They stay above any target but 0, which leaves nothing to replace.
    fn replacements_at(&self, heading: i64) -> i64 {
        if heading == 0 { 0 } else { self.scene.present() - self.present }
    }

    fn requested_before(&self) -> i64 {
        (self.old_heading - self.present).max(0)
    }

    /// Unless the edit `sets_off_removals`, those that were under way are not its doing.
    pub fn effects(&self, sets_off_removals: bool) -> Vec<Effect> {
        let mut effects = Vec::from_iter(self.request());
        effects.extend(self.nodes_that_stay());
        effects.extend(self.removals(sets_off_removals));
        effects.extend(self.below_minimum());
        effects.extend(self.replacements_in_the_count());
        let is_held = effects.iter().any(|effect| effect.level == Level::Critical);
        if !is_held && !self.scene.knows_its_size() && self.lets_more_go() {
            effects.push(unknown_pods(self.scene.present()));
        }
        effects
    }

    /// What becomes of the request for Nodes that the pool does not have yet.
    fn request(&self) -> Option<Effect> {
        let missing = (self.new_heading - self.present).max(0);
        let requested = self.requested_before();
        if missing < requested {
            if self.new_heading < self.present || !self.scene.knows_its_size() {
                return None;
            }
            let fewer = count_verb(requested - missing, "fewer Node", "is", "are");
            let effect = Effect::info(Code::Growth, missing)
                .title(format!("{fewer} requested"))
                .detail(format!(
                    "The pool has {}, and now asks for {} instead of {}. No Node is added or \
                     removed by this change.",
                    count(self.present, "Node"),
                    self.new_heading,
                    self.old_heading,
                ));
            return Some(effect);
        }
        let mut effect = growth(missing)?;
        if missing == requested {
            return Some(as_before(effect));
        }
        if requested > 0 {
            effect.detail += &format!(
                " The pool was already waiting for {requested} of them, so the GPUs and cost \
                 shown are for the other {}.",
                missing - requested
            );
        }
        Some(effect)
    }

    fn removals(&self, is_set_off: bool) -> Vec<Effect> {
        let effects = self.removals_under(self.new, self.new_heading);
        if is_set_off {
            return effects;
        }
        let under_way = self.removals_under(self.old, self.old_heading);
        let mark = |effect: Effect| {
            if effect.is_within(&under_way) { as_before(effect) } else { effect }
        };
        effects.into_iter().map(mark).collect()
    }

    fn removals_under(&self, version: &Version, heading: i64) -> Vec<Effect> {
        self.removal(version, heading).map(|removal| removal.effects(version)).unwrap_or_default()
    }

    fn removal(&self, version: &Version, heading: i64) -> Option<Removal<'a>> {
        let leaving = self.scene.present() - heading - self.replacements_at(heading);
        let of_nodes = || (leaving > 0).then(|| Removal::of_nodes(self.scene, leaving));
        Removal::of_racks(self.scene, &version.spec).or_else(of_nodes)
    }

    pub fn fate(&self) -> Option<Fate> {
        self.removal(self.new, self.new_heading)?.fate(self.new)
    }

    /// Why the pool has more Nodes afterwards than its target.
    fn replacements_in_the_count(&self) -> Option<Effect> {
        let replacements = self.replacements_at(self.new_heading);
        (replacements > 0 && self.new_heading != self.old_heading).then(|| {
            Effect::info(Code::Overlap, replacements)
                .title(format!(
                    "The count includes {} that prefill brought",
                    count(replacements, "Node")
                ))
                .detail(
                    "A replacement stands above the target until its faulty Node has gone, and the \
                     two are billed as one.",
                )
        })
    }

    fn below_minimum(&self) -> Option<Effect> {
        let spec = &self.new.spec;
        let is_new = spec.target() != self.old.spec.target() || !self.old.spec.autoscaling;
        if !(spec.autoscaling && is_new && spec.target() < spec.min_nodes) {
            return None;
        }
        let outcome = if self.new_heading < self.present {
            format!(
                "CKS removes Nodes until the pool has {}, and the autoscaler then asks for new \
                 ones to get back to {}.",
                self.new_heading, spec.min_nodes
            )
        } else {
            format!("No Node is removed, and the autoscaler raises it to {}.", spec.min_nodes)
        };
        let effect = Effect::warning(Code::BelowMinimum, spec.min_nodes - spec.target())
            .title(format!("The target is below minNodes, which is {}", spec.min_nodes))
            .detail(format!("{outcome} For a smaller pool that lasts, lower minNodes too."));
        Some(effect)
    }

    /// Whether the edit can remove more, or busier, Nodes from a pool of any size.
    fn lets_more_go(&self) -> bool {
        let old = &self.old.spec;
        let new = &self.new.spec;
        let lowers_ceiling = new.autoscaling && new.max_nodes < old.max_nodes;
        let takes_busy_nodes = |version| removal::who_takes_busy_nodes(version).is_some();
        new.target() < old.target()
            || floor(new) < floor(old)
            || lowers_ceiling
            || (takes_busy_nodes(self.new) && !takes_busy_nodes(self.old))
            || (new.autoscaling && loses_protection(self.old, self.new))
    }
}
