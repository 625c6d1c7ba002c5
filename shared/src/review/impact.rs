//! The consequences of one change, taken together.

use super::{Code, Commitment, Effect, ReviewScene, scheduling::ignoring_the_target};
use crate::{
    model::{Level, Spec},
    text::count,
};

#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct Impact {
    pub nodes_now: i64,
    pub nodes_after: i64,
    /// GPUs gained; negative when lost; absent when unknown. Nodes that were requested before this
    /// change are left out.
    pub gpus: Option<i64>,
    /// The change in dollars per hour, for the same Nodes, once all have come or gone; absent when
    /// unknown.
    pub hourly: Option<f64>,
    /// While Nodes wait for their jobs (`fate.wait`), or would have: the part of `hourly` that begins at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hourly_now: Option<f64>,
    /// For an autoscaled or scheduled pool that may now grow further: by how much, and what that would add to
    /// the bill. Unlike `commits`, it counts reservations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub up_to: Option<Commitment>,
    /// Worst first.
    pub effects: Vec<Effect>,
    /// It can end running work or keep a run from restarting, so the pool's name must be typed.
    pub needs_confirm: bool,
    /// What it does is not known, or it is a very large growth, so the name must be typed too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub caution: bool,
    /// It removes Nodes that would otherwise have stayed.
    pub removes_nodes: bool,
    /// The pool was heading for this size or beyond it anyway, so reaching it is not this change's
    /// doing.
    pub same_size: bool,
    /// What it adds to the most that the pool can have and cost, `maxNodes` counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commitment>,
    /// For a growth by a user with a cap: the dollars a month that they had left before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<f64>,
    /// Why this user may not make the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<String>,
    /// Why Pooldeck's settings refuse it: the pool is protected, or it is above a cap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// Why it cannot be made without a reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_reason: Option<String>,
    /// For a change that removes Nodes, if the work on all of them is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
}

/// What becomes of the Nodes that leave a pool.
#[apply(wire!)]
#[derive(Copy, Default)]
pub struct Fate {
    /// They have no work.
    pub go_now: i64,
    /// They stay, and are paid for, until their work ends.
    pub wait: i64,
    /// About how many jobs have to end for those to go.
    #[serde(default)]
    pub jobs: i64,
    /// They go although they have work. CKS picks, so this is the worst case.
    pub end_work: i64,
}

impl Impact {
    /// For an action that leaves the pool's size alone.
    pub fn of_effects(mut effects: Vec<Effect>) -> Self {
        effects.sort_by_key(|effect| effect.level);
        let needs_confirm = effects.iter().any(Effect::asks_for_name);
        Self { effects, needs_confirm, ..Self::default() }
    }

    /// For a change that leaves `nodes_after`, and takes the billed Nodes `from` one number `to`
    /// another.
    pub(super) fn of_resize(
        scene: &ReviewScene,
        nodes_after: i64,
        [from, to]: [i64; 2],
        fate: Option<Fate>,
        mut effects: Vec<Effect>,
    ) -> Self {
        let gained = to - from;
        effects.extend(reservation_effect(scene, gained, scene.paid_between(from, to)));
        let mut impact =
            Self { nodes_now: scene.present(), nodes_after, fate, ..Self::of_effects(effects) };
        // How many Nodes leave cannot be told without knowing how many there are.
        if gained >= 0 || scene.is_counted() {
            impact.gpus = scene.gpus_per_node().map(|gpus| gpus * gained);
            impact.hourly = scene.hourly_between(from, to);
            let waiting = fate.filter(|fate| fate.wait > 0);
            impact.hourly_now =
                waiting.and_then(|fate| scene.hourly_between(from, (to + fate.wait).min(from)));
        }
        impact
    }

    /// Adds what the cluster's admission policies said in the dry run.
    pub fn with_policy_warnings(self, warnings: Vec<String>) -> Self {
        if warnings.is_empty() {
            return self;
        }
        let title =
            format!("The cluster's admission policy gave {}", count(warnings.len(), "warning"));
        let effect = Effect::warning(Code::Policy, warnings.len())
            .title(title)
            .detail("The cluster accepts the change all the same. These are the policy's words.")
            .evidence(warnings);
        self.with(Some(effect))
    }

    /// In place of a review that could not be made.
    pub fn unjudged() -> Self {
        let effect = Effect::critical(Code::Unjudged, 1)
            .title("Pooldeck could not judge it in time")
            .detail("What it would end is unknown.");
        Self::of_effects(vec![effect])
    }

    /// For a change that was planned without the right to a dry run.
    pub fn unchecked(self) -> Self {
        let effect = Effect::info(Code::Unchecked, 1)
            .title("The API server has not checked this change")
            .detail(
                "It checks a change only for someone who is allowed to make it. Pooldeck's own \
                 rules pass it, but the cluster's schema or policies may still refuse it.",
            );
        self.with(Some(effect))
    }

    /// Adds the fields that the edit takes from server-side apply.
    pub fn with_fields_taken_over(self, fields: Vec<String>) -> Self {
        if fields.is_empty() {
            return self;
        }
        let taken = count(fields.len(), "field");
        let title = format!("The tool that applies this pool's file will no longer own {taken}");
        let effect = Effect::warning(Code::TakenOver, fields.len())
            .title(title)
            .detail(
                "Until the pool's file has the same values, its next apply fails with a conflict, \
                 or undoes this change if it is forced.",
            )
            .evidence(fields);
        self.with(Some(effect))
    }

    /// For a file whose target is not the one that the autoscaler or the schedule has set since.
    pub fn with_sync_reset(self, spec: &Spec, in_file: i64) -> Self {
        let live = spec.target();
        let owner = if spec.autoscaling { "autoscaler" } else { "schedule" };
        let harm = if in_file < live { ", which can end work" } else { "" };
        let effect = Effect::warning(Code::SyncReset, (live - in_file).abs())
            .title(format!("A sync would reset targetNodes from {live} to {in_file}"))
            .detail(format!(
                "The {owner} owns this number, so it is not counted as a change. But a tool \
                 that applies the file writes it again{harm}. Have that tool ignore the field."
            ));
        let is_told = spec.autoscaling || self.has(Code::Ignore);
        self.with(Some(if is_told { effect } else { effect.evidence(ignoring_the_target()) }))
    }

    pub(super) fn with(mut self, effect: Option<Effect>) -> Self {
        self.effects.extend(effect);
        self.effects.sort_by_key(|effect| effect.level);
        self
    }

    pub fn has(&self, code: Code) -> bool {
        self.effects.iter().any(|effect| effect.code == code)
    }

    /// Whether work is sure to be safe. What is unknown is not.
    pub fn spares_all_work(&self) -> bool {
        let is_in_doubt =
            self.caution && (self.has(Code::UnknownPods) || self.has(Code::UnknownField));
        !is_in_doubt && self.effects.iter().all(|effect| effect.level != Level::Critical)
    }

    /// Why this user cannot write it to the cluster.
    pub fn obstacle(&self) -> Option<&str> {
        self.denial.as_deref().or(self.refusal.as_deref())
    }

    /// Whether the gate asks for the typed name.
    pub fn asks_for_name(&self) -> bool {
        self.needs_confirm || self.caution
    }

    /// Whether a protected pool must refuse it.
    pub fn harms(&self) -> bool {
        self.removes_nodes || self.effects.iter().any(|effect| effect.level == Level::Critical)
    }

    /// Without its wording: enough to serve as `reviewed`.
    pub fn outline(&self) -> Self {
        let bare = |effect: &Effect| Effect {
            workloads: effect.workloads.clone(),
            ..Effect::new(effect.code.clone(), effect.level, effect.extent)
        };
        Self { effects: self.effects.iter().map(bare).collect(), ..self.clone() }
    }

    /// Whether this is worse than what the user reviewed, or can end a workload that was not shown.
    pub fn outgrows(&self, reviewed: &Self) -> bool {
        let growth = |impact: &Self| impact.nodes_after.saturating_sub(impact.nodes_now).max(0);
        self.effects.iter().filter(|effect| effect.level != Level::Info).any(|effect| {
            let is_costlier = effect.code == Code::Growth && growth(self) > growth(reviewed);
            is_costlier || !effect.is_within(&reviewed.effects)
        })
    }

    /// Whether this step of a task can do harm that the task's review did not show. Other
    /// warnings come and go with the cluster's work, and would pause every task.
    pub fn exceeds(&self, ceiling: &Self) -> bool {
        let is_harm = |effect: &&Effect| {
            let is_grave = matches!(effect.code, Code::NoExecute | Code::Managed | Code::Operator);
            effect.level == Level::Critical || (is_grave && effect.level == Level::Warning)
        };
        self.effects.iter().filter(is_harm).any(|effect| !effect.is_within(&ceiling.effects))
    }
}

/// Of the `gained` Nodes, `paid` change the bill.
fn reservation_effect(scene: &ReviewScene, gained: i64, paid: Option<i64>) -> Option<Effect> {
    if gained == 0 || paid == Some(gained) && !is_marked_reserved(scene) {
        return None;
    }
    let effect = Effect::info(Code::Reserved, 0);
    let Some(cover) = scene.prices.cover_of(scene.pool) else {
        return Some(effect.title("This capacity is reserved").detail(
            "Your settings mark this type as reserved, so the bill may not follow the pool's size.",
        ));
    };
    let reserved = count(cover.nodes(), "Node");
    let Some(paid) = paid else {
        return Some(effect.title("What this costs or saves is unknown").detail(format!(
            "You have reserved {reserved} of this type, and the other pools that use them could \
             not be read."
        )));
    };
    let covered = count((gained - paid).abs(), "Node");
    let title = match gained {
        _ if paid == gained => return None,
        ..0 => format!("Giving up {covered} inside your reservation saves nothing"),
        _ => format!("Your reservation already pays for {covered} of this growth"),
    };
    let detail = format!(
        "You have reserved {} of this type, which cost the same used or not.",
        count(cover.prepaid_nodes(), "Node")
    );
    Some(effect.title(title).detail(detail))
}

fn is_marked_reserved(scene: &ReviewScene) -> bool {
    !scene.pool.spec.spot && scene.hardware().is_some_and(|hardware| hardware.reserved)
}
