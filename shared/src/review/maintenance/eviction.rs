//! Which Pods a drain evicts, and what that ends.

use crate::{
    json::items,
    model::{Level, Pod, Requirement},
    review::{Code, Effect, Impact, Tenant},
    text::{at_most, count, count_verb},
};
use serde_json::Value;

const MOST_LINES: usize = 20;

/// A `slurmd` never is: the cordon drains its Node in Slurm, and its job is left to end.
pub fn can_be_evicted(pod: &Pod) -> bool {
    !pod.is_fixture() && !pod.slurm && !pod.is_verification()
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
}

impl Budget {
    pub fn of(object: &Value) -> Self {
        let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
        Self {
            namespace: text("namespace"),
            name: text("name"),
            selector: object["spec"]["selector"].clone(),
            allowed: object["status"]["disruptionsAllowed"].as_u64().unwrap_or(0) as usize,
        }
    }

    /// An empty selector covers the whole namespace, and a missing one nothing.
    fn covers(&self, pod: &Evictee) -> bool {
        let has_label = |(key, value): (&String, &Value)| pod.labels[key] == *value;
        let meets = |expression: &Value| {
            Requirement::of(expression).is_none_or(|it| it.is_met(|key| pod.labels[key].as_str()))
        };
        *pod.tenant.pod.namespace == *self.namespace
            && self.selector.is_object()
            && self.selector["matchLabels"].as_object().into_iter().flatten().all(has_label)
            && items(&self.selector["matchExpressions"]).iter().all(meets)
    }
}

/// `budgets` is `None` if they could not be listed.
pub fn review_eviction(pods: &[Evictee], budgets: Option<&[Budget]>) -> Impact {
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
    effects.extend(of_budgets(&due, budgets));
    Impact::of_effects(effects)
}

fn of_budgets(due: &[&Evictee], budgets: Option<&[Budget]>) -> Option<Effect> {
    let Some(budgets) = budgets else {
        let effect = Effect::warning(Code::Budget, 1).title("The disruption budgets are unknown");
        return Some(effect.detail(
            "They could not be listed. The API server honours them all the same, so the task may \
             have to wait.",
        ));
    };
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
    let effect = Effect::info(Code::PassedOver, fixtures + slurm_jobs);
    (!sentences.is_empty()).then(|| effect.title("Some Pods stay").detail(sentences.join(" ")))
}
