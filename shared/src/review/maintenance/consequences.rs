//! What a reboot or a cordon ends, waits for and risks.

use super::{NodeAction, action::CORDON, limits::broken_racks};
use crate::{
    cks,
    model::{Blocking, Node, Taint},
    review::{Code, Effect, Impact, Machine, Tenant, substrate, unknown_pods},
    text::{count, count_verb},
};

impl NodeAction {
    /// The impact on the `chosen` Nodes. `cluster` is every Node, with the claims of other
    /// requests laid over it.
    pub fn review<'a>(
        self,
        chosen: &[&Machine],
        cluster: impl Iterator<Item = &'a Node>,
        pods_known: bool,
    ) -> Impact {
        self.review_with_types(chosen, cluster, pods_known, |_| true)
    }

    /// The same, where some Nodes are known to be of types that do not come in racks of 18. Their
    /// NVLink domain lacks no Node by being smaller.
    pub fn review_with_types<'a>(
        self,
        chosen: &[&Machine],
        cluster: impl Iterator<Item = &'a Node>,
        pods_known: bool,
        may_come_in_racks: impl Fn(&Node) -> bool,
    ) -> Impact {
        let mut effects = Vec::new();
        if self.reboots() && !chosen.is_empty() {
            if self == Self::ImmediateReboot {
                effects.push(starts_at_once(chosen));
            }
            if pods_known {
                effects.extend(self.endings(chosen));
            } else {
                effects.push(unknown_pods(chosen.len() as i64));
            }
            effects.extend(substrate(chosen.iter().copied()));
            effects.extend(blocked_health_checks(chosen));
            effects.extend(cleared_cordons(chosen));
        }
        if self.reboots() || self == Self::Cordon {
            effects.extend(broken_racks(chosen, cluster, may_come_in_racks));
        }
        Impact::of_effects(effects)
    }

    fn endings(self, chosen: &[&Machine]) -> Vec<Effect> {
        let waits_for = |tenant: &&Tenant| {
            self == Self::SafeReboot && tenant.pod.blocks_reboot() == Blocking::Yes
        };
        let (awaited, ended): (Vec<&Tenant>, Vec<&Tenant>) = chosen
            .iter()
            .flat_map(|machine| &machine.tenants)
            .filter(|tenant| tenant.pod.is_missed() && !tenant.pod.substrate)
            .partition(waits_for);

        let mut effects = Vec::new();
        if !ended.is_empty() {
            let effect = Effect::critical(Code::Ended, ended.len())
                .title(count_verb(ended.len(), "Pod", "ends", "end"))
                .detail("The reboot does not wait for these.")
                .naming_pods(&ended);
            effects.push(effect);
        }
        if !awaited.is_empty() {
            let effect = Effect::info(Code::Awaited, awaited.len())
                .title(format!("It waits for {}", count(awaited.len(), "Pod")))
                .detail("There is no time limit, and the Node takes no new Pods meanwhile.")
                .naming_pods(&awaited);
            effects.push(effect);
        }
        effects
    }
}

fn starts_at_once(chosen: &[&Machine]) -> Effect {
    Effect::critical(Code::Immediate, chosen.len()).title("The reboot starts at once").detail(
        "It cannot be cancelled, and waits only for the grace period of graceful-interruptible \
         Pods.",
    )
}

fn blocked_health_checks(chosen: &[&Machine]) -> Option<Effect> {
    let is_users = |taint: &&Taint| taint.evicts() && !cks::OWN_TAINTS.contains(&&*taint.key);
    let mut tainted = Vec::new();
    for machine in chosen {
        if let Some(taint) = machine.node.taints.iter().find(is_users) {
            tainted.push(format!("{}: {taint}", machine.node.name));
        }
    }
    if tainted.is_empty() {
        return None;
    }
    let effect = Effect::warning(Code::NoExecute, tainted.len())
        .title("Your NoExecute taint can keep it from returning")
        .detail(
            "It keeps CKS's health check off the Node after the reboot. Remove the taint first.",
        )
        .evidence(tainted);
    Some(effect)
}

fn cleared_cordons(chosen: &[&Machine]) -> Option<Effect> {
    let cordoned: Vec<String> = chosen
        .iter()
        .filter(|machine| machine.node.holding(CORDON).is_some())
        .map(|machine| machine.node.name.to_string())
        .collect();
    if cordoned.is_empty() {
        return None;
    }
    let effect = Effect::warning(Code::CordonCleared, cordoned.len())
        .title("The reboot clears a person's cordon")
        .detail("Cordon again afterwards if it is still needed.")
        .evidence(cordoned);
    Some(effect)
}
