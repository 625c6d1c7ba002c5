//! Changes of `prefill` while faulty Nodes are being replaced, or wait to be.

use super::{Code, Effect, Machine, ReviewScene, Tenant, unknown_pods, version::Version};
use crate::{
    cks::unconfirmed,
    model::Replacement,
    text::{at_most, count},
    time::{DAY, parse_go_duration, span},
};

const DEFAULT_MAX_NODES: i64 = 3;

/// What a spec says about prefill.
#[derive(PartialEq)]
struct Settings<'a> {
    /// Left out, it is on in newer pools and off in older ones.
    enabled: Option<bool>,
    timeout: Option<&'a str>,
    max_nodes: i64,
    autoscaling: bool,
    /// No faulty Node is taken away, so none is replaced.
    keeps_unhealthy: bool,
}

impl<'a> Settings<'a> {
    fn of(version: &Version<'a>) -> Self {
        let prefill = version.field("prefill");
        Self {
            enabled: prefill["enabled"].as_bool(),
            timeout: prefill["timeout"].as_str(),
            max_nodes: prefill["maxNodes"].as_i64().unwrap_or(DEFAULT_MAX_NODES),
            autoscaling: version.spec.autoscaling,
            keeps_unhealthy: version.spec.keeps_unhealthy,
        }
    }

    /// CKS turns prefill off for such a timeout, unless CoreWeave has raised the limit.
    fn has_doubtful_timeout(&self) -> bool {
        let is_valid = |text| parse_go_duration(text).is_some_and(|time| (1..=DAY).contains(&time));
        self.timeout.is_some_and(|text| !is_valid(text))
    }

    /// Whether going from these settings to `other` can take a replacement away.
    fn can_stop_with(&self, other: &Self, replacements: i64) -> bool {
        // Off, left out, on: each step down can be the one that turns it off.
        let rank = |enabled: Option<bool>| enabled.map_or(1, |enabled| 2 * i32::from(enabled));
        let is_switched_off = rank(other.enabled) < rank(self.enabled)
            || (other.keeps_unhealthy && !self.keeps_unhealthy);
        let is_invalidated = other.timeout != self.timeout && other.has_doubtful_timeout();
        let is_narrowed = other.max_nodes < self.max_nodes.min(replacements);
        is_switched_off || is_invalidated || is_narrowed
    }
}

pub fn effects(scene: &ReviewScene, old: &Version, new: &Version) -> Vec<Effect> {
    let before = Settings::of(old);
    let after = Settings::of(new);
    if (before == after && !scene.is_rejected()) || scene.is_surely_empty() {
        return Vec::new();
    }
    // Starting is stopping in reverse. Autoscaling lets replacements finish, but starts none.
    let can_run = after.enabled != Some(false) && !after.autoscaling && !after.keeps_unhealthy;
    let is_widened = before.autoscaling || after.can_stop_with(&before, i64::MAX);
    // A rejected pool may replace no Node until it is mended.
    let can_start = (can_run && is_widened) || scene.is_rejected();
    let is_sooner = new.spec.prefill_timeout < old.spec.prefill_timeout;

    let replacements = replacements(scene);
    let mut effects = Vec::new();
    if replacements > 0 && before.can_stop_with(&after, replacements) {
        effects.extend(stopped(scene, replacements));
    }
    if replacements > 0 && is_sooner {
        effects.push(sooner(scene, new, replacements));
    }
    if can_start || (can_run && is_sooner && replacements > 0) {
        effects.extend(started(scene, new));
    }
    // Without all Nodes and Pods, a replacement or a faulty Node may be out of sight.
    let may_be_replacing = replacements > 0 || !scene.is_counted();
    let hastens = is_sooner || before.can_stop_with(&after, i64::MAX);
    let may_have_faulty_nodes =
        !scene.sees_every_node() || scene.machines.iter().any(Machine::is_marked_for_triage);
    let is_in_doubt = (hastens && may_be_replacing) || (can_start && may_have_faulty_nodes);
    if !scene.is_complete() && is_in_doubt && effects.is_empty() {
        effects.push(unknown_pods(scene.present()));
    }
    effects
}

fn is_being_replaced(machine: &&Machine) -> bool {
    machine.node.holding("Prefill").is_some()
}

/// By the larger of CKS's count and ours.
fn replacements(scene: &ReviewScene) -> i64 {
    let seen = scene.machines.iter().filter(is_being_replaced).count() as i64;
    seen.max(scene.pool.status.prefill)
}

fn stopped(scene: &ReviewScene, replacements: i64) -> Option<Effect> {
    if !scene.may_have_work() {
        return None;
    }
    let effect = Effect::critical(Code::PrefillStopped, replacements)
        .title(format!("Prefill can stop while it is replacing {}", count(replacements, "Node")))
        .detail(unconfirmed::PREFILL_STOPPED)
        .naming_workloads(&scene.work());
    Some(effect)
}

fn sooner(scene: &ReviewScene, new: &Version, replacements: i64) -> Effect {
    let timeout = new.spec.prefill_timeout;
    let mut schedule = Vec::new();
    let mut work: Vec<&Tenant> = Vec::new();
    for machine in &scene.machines {
        let Some(replacement) = Replacement::of(&machine.node, timeout) else { continue };
        let node = replacement.node;
        schedule.push(match replacement.drains_at {
            Some(at) if at <= scene.now => format!("{node} is drained at once"),
            Some(at) => format!("{node} is drained in {}", span(at - scene.now)),
            None => format!("{node} is drained {} after its replacement joins", span(timeout)),
        });
        work.extend(machine.work());
    }
    Effect::critical(Code::PrefillTimeout, replacements)
        .title(format!("Prefill drains {} sooner", count(replacements, "Node")))
        .detail(
            "The timeout is already running, and work that is still there when it ends is evicted.",
        )
        .evidence(schedule)
        .naming_pods(&work)
}

/// Without prefill a Node that is marked for triage waits for its work. With it, there is a limit.
fn started(scene: &ReviewScene, new: &Version) -> Option<Effect> {
    let waiting: Vec<&Machine> = scene
        .machines
        .iter()
        .filter(|machine| machine.is_marked_for_triage() && !is_being_replaced(machine))
        .filter(|machine| machine.work().next().is_some())
        .collect();
    if waiting.is_empty() {
        return None;
    }
    let work: Vec<&Tenant> = waiting.iter().flat_map(|machine| machine.work()).collect();
    let lines = waiting.iter().map(|machine| format!("{} is marked for triage", machine.node.name));
    let effect = Effect::critical(Code::PrefillStarted, waiting.len())
        .title(format!("CKS can start to replace {}", count(waiting.len(), "faulty Node")))
        .detail(format!(
            "With prefill, work that is still on such a Node {} after its replacement joins is \
             evicted. Work that does not keep the Node active can end sooner.",
            span(new.spec.prefill_timeout)
        ))
        .evidence(at_most(12, lines))
        .naming_pods(&work);
    Some(effect)
}
