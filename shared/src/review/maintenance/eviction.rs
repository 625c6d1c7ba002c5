//! Which Pods a drain evicts, and what that ends.

use crate::{
    json::items,
    model::{Level, Pod, Requirement},
    review::{Code, Effect, Impact, Tenant},
    text::{at_most, count, count_verb},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MOST_LINES: usize = 20;

/// A `slurmd` never is: the cordon drains its Node in Slurm, and its job is left to end.
pub fn can_be_evicted(pod: &Pod) -> bool {
    !pod.is_fixture() && !pod.slurm && !pod.is_verification()
}

/// Why the API server does not evict a Pod.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdup {
    pub kind: HoldupKind,
    /// The Pod, and the server's words.
    pub answer: String,
}

/// Those that a person has to act on come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HoldupKind {
    TwoBudgets,
    Budget,
    NamespaceEnding,
}

impl Holdup {
    pub fn in_words(&self, nodes: &str) -> String {
        match self.kind {
            HoldupKind::TwoBudgets => format!(
                "A Pod on {nodes} is under two disruption budgets, so it can never be evicted. \
                 Delete it, or one of them."
            ),
            HoldupKind::Budget => {
                format!("Waiting for a disruption budget to let Pods leave {nodes}.")
            }
            HoldupKind::NamespaceEnding => format!(
                "Waiting for Pods on {nodes} to go with their namespace, which is being deleted."
            ),
        }
    }
}

/// A Pod on a Node that is being drained.
#[derive(Clone, Debug)]
pub struct Evictee {
    pub tenant: Tenant,
    pub uid: String,
    /// It is in its grace period already.
    pub is_leaving: bool,
    labels: Value,
    has_local_data: bool,
    /// The API server asks no budget about a Pod that is Pending.
    is_pending: bool,
}

impl Evictee {
    /// `object` is the same Pod, whole.
    pub fn new(tenant: Tenant, object: &Value) -> Self {
        let metadata = &object["metadata"];
        let mut volumes = items(&object["spec"]["volumes"]).iter();
        Self {
            tenant,
            uid: metadata["uid"].as_str().unwrap_or_default().into(),
            is_leaving: metadata["deletionTimestamp"].is_string(),
            labels: metadata["labels"].clone(),
            is_pending: object["status"]["phase"] == "Pending",
            has_local_data: volumes.any(|volume| volume["emptyDir"].is_object()),
        }
    }

    pub fn is_due(&self) -> bool {
        can_be_evicted(&self.tenant.pod) && !self.is_leaving
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug)]
pub struct Budget {
    namespace: String,
    name: String,
    selector: Value,
    allowed: usize,
    /// It wants all of its Pods to be healthy.
    never_allows: bool,
}

impl Budget {
    pub fn of(object: &Value) -> Self {
        let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
        Self {
            namespace: text("namespace"),
            name: text("name"),
            selector: object["spec"]["selector"].clone(),
            allowed: object["status"]["disruptionsAllowed"].as_u64().unwrap_or(0) as usize,
            never_allows: object["status"]["expectedPods"].as_u64().is_some_and(|expected| {
                expected > 0 && object["status"]["desiredHealthy"].as_u64() >= Some(expected)
            }),
        }
    }

    /// An empty selector covers the whole namespace, and a missing one nothing.
    fn covers(&self, pod: &Evictee) -> bool {
        let has_label = |(key, value): (&String, &Value)| pod.labels[key] == *value;
        let meets = |expression: &Value| {
            Requirement::of(expression).is_none_or(|it| it.is_met(|key| pod.labels[key].as_str()))
        };
        *pod.tenant.pod.namespace == *self.namespace
            && !pod.is_pending
            && self.selector.is_object()
            && self.selector["matchLabels"].as_object().into_iter().flatten().all(has_label)
            && items(&self.selector["matchExpressions"]).iter().all(meets)
    }
}

/// `budgets` is `None` if they could not be listed. `by_hold` says that a hold keeps new Pods off
/// the Nodes, and no cordon.
pub fn review_eviction(pods: &[Evictee], budgets: Option<&[Budget]>, by_hold: bool) -> Impact {
    let due: Vec<&Evictee> = pods.iter().filter(|pod| pod.is_due()).collect();
    let those = |wanted: fn(&Evictee) -> bool| -> Vec<&Tenant> {
        due.iter().filter(|pod| wanted(pod)).map(|pod| &pod.tenant).collect()
    };
    let mut effects = Vec::from_iter(passed_over(pods));
    if due.is_empty() {
        return Impact::of_effects(effects);
    }
    let evicted = Effect::critical(Code::Eviction, due.len())
        .title(format!("{} evicted", count_verb(due.len(), "Pod", "is", "are")))
        .detail("Each gets its grace period. A run that needs all of its Pods ends with them.")
        .naming_workloads(&those(|_| true));
    effects.push(evicted);
    let bare = those(|pod| pod.tenant.pod.is_bare());
    if !bare.is_empty() {
        let effect = Effect::warning(Code::BarePods, bare.len())
            .title(format!("{} no controller", count_verb(bare.len(), "Pod", "has", "have")))
            .detail("Nothing starts such a Pod again on another Node.")
            .naming_pods(&bare);
        effects.push(effect);
    }
    let with_data = those(|pod| pod.has_local_data);
    if !with_data.is_empty() {
        let pods = count_verb(with_data.len(), "Pod", "loses", "lose");
        let effect = Effect::warning(Code::LocalData, with_data.len())
            .title(format!("{pods} local data"))
            .detail("What a Pod has in an emptyDir volume is deleted with it.")
            .naming_pods(&with_data);
        effects.push(effect);
    }
    effects.extend(returning(&due, by_hold));
    effects.extend(unevictable(&due, budgets.unwrap_or_default()));
    effects.extend(of_budgets(&due, budgets));
    Impact::of_effects(effects)
}

fn returning(due: &[&Evictee], by_hold: bool) -> Option<Effect> {
    let mut tenants = Vec::from_iter(due.iter().map(|pod| &pod.tenant));
    tenants.retain(|Tenant { pod, .. }| {
        let tolerates = if by_hold {
            pod.constraints.tolerates_hold()
        } else {
            pod.constraints.tolerates_cordon()
        };
        tolerates && !pod.is_bare()
    });
    let effect = Effect::warning(Code::Returning, tenants.len())
        .title(format!("{} come straight back", count_verb(tenants.len(), "Pod", "can", "can")))
        .detail(
            "They tolerate what keeps new Pods off the Node, so their replacements can start there \
             again. The task then stops, and does not evict those.",
        );
    (!tenants.is_empty()).then(|| effect.naming_pods(&tenants))
}

fn unevictable(due: &[&Evictee], budgets: &[Budget]) -> Option<Effect> {
    let line = |pod: &&Evictee| {
        let (own, pod) =
            (Vec::from_iter(budgets.iter().filter(|it| it.covers(pod))), pod.tenant.pod.path());
        match own[..] {
            [first, second, ..] => {
                Some(format!("{pod} is under both {} and {}", first.name, second.name))
            }
            [only] if only.never_allows => {
                Some(format!("{pod} is under {}, which wants all of its Pods", only.name))
            }
            _ => None,
        }
    };
    let lines = Vec::from_iter(due.iter().filter_map(line));
    let effect = Effect::warning(Code::Unevictable, lines.len())
        .title(format!("{} never be evicted", count_verb(lines.len(), "Pod", "can", "can")))
        .detail(
            "Kubernetes evicts no Pod that two disruption budgets cover, or whose budget allows none. \
             The task waits until you change the budgets, or delete the Pods.",
        );
    (!lines.is_empty()).then(|| effect.evidence(at_most(MOST_LINES, lines)))
}

fn of_budgets(due: &[&Evictee], budgets: Option<&[Budget]>) -> Option<Effect> {
    let Some(budgets) = budgets else {
        let effect = Effect::warning(Code::Budget, 1).title("The disruption budgets are unknown");
        return Some(effect.detail(
            "They could not be listed. The API server honours them all the same, so the task may \
             have to wait.",
        ));
    };
    let has_one_at_most = |pod: &&&Evictee| budgets.iter().filter(|it| it.covers(pod)).count() <= 1;
    let due = Vec::from_iter(due.iter().filter(has_one_at_most));
    let mut lines = Vec::new();
    let mut level = Level::Info;
    for budget in budgets {
        let covered = due.iter().filter(|pod| budget.covers(pod)).count();
        if covered > budget.allowed {
            level = Level::Warning;
        }
        if covered > 0 {
            let Budget { namespace, name, allowed, .. } = budget;
            lines.push(format!("{namespace}/{name} covers {covered}, and lets {allowed} go now"));
        }
    }
    let title = match level {
        _ if lines.is_empty() => return None,
        Level::Warning => "A disruption budget holds some of these Pods back",
        _ => "Their disruption budgets allow it now",
    };
    let effect = Effect::new(Code::Budget, level, lines.len())
        .title(title)
        .detail(
            "The task waits while a budget forbids an eviction, and never deletes a Pod instead.",
        )
        .evidence(at_most(MOST_LINES, lines));
    Some(effect)
}

fn passed_over(pods: &[Evictee]) -> Option<Effect> {
    let pods = || pods.iter().map(|pod| &pod.tenant.pod);
    let fixtures = pods().filter(|pod| pod.is_fixture()).count();
    let slurm_jobs = pods().filter(|pod| pod.slurm && pod.is_work()).count();
    let unfelt = pods().filter(|pod| !pod.is_fixture() && !pod.is_missed()).count();
    let mut sentences = Vec::new();
    if fixtures > 0 {
        let left = count(fixtures, "Pod");
        sentences.push(format!("As with kubectl, DaemonSets and static Pods stay: {left}."));
    }
    if slurm_jobs > 0 {
        let nodes = count(slurm_jobs, "Node");
        sentences
            .push(format!("A slurmd is never evicted, so it waits for Slurm's jobs on {nodes}."));
    }
    if unfelt > 0 {
        let left = count(unfelt, "Pod");
        let kinds = "verification Pods, an idle slurmd or others that do no work";
        sentences.push(format!("It does not wait for {kinds}: {left}."));
    }
    let effect = Effect::info(Code::PassedOver, fixtures + slurm_jobs + unfelt);
    (!sentences.is_empty()).then(|| effect.title("Some Pods stay").detail(sentences.join(" ")))
}
