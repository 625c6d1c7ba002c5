//! Kueue's Workloads, queues and flavors. The fields are the same in `v1beta1` and `v1beta2`.

use crate::{
    cks,
    json::{items, time},
    model::{
        resources::quantity,
        work::{
            Controller, Doubt, Group, Marks, Pod, Requirement, Shape, Terms, Toleration, gpus_in,
            run_of,
        },
    },
    text::{Text, group_by},
    time::Seconds,
};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

pub const GROUP: &str = "kueue.x-k8s.io";

/// What Kueue admits or holds back as one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub namespace: Text,
    pub name: Text,
    /// The name of its run, as far as its owner tells.
    pub run: String,
    /// The Pods that own it. They exist while it waits, and say best whose it is.
    pub members: Vec<Text>,
    pub state: WorkloadState,
    pub queued: Queued,
    pub since: Option<Seconds>,
    pub team: Option<Text>,
    /// Only while it waits.
    pub groups: Vec<Group>,
    pub has_uncounted_gpus: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum WorkloadState {
    Waiting,
    /// By this ClusterQueue.
    Admitted(Text),
    /// It has finished, or is held on purpose.
    #[default]
    Inactive,
}

/// Where a Workload waits, and Kueue's own word on why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Queued {
    /// Its LocalQueue.
    pub queue: Text,
    pub has_quota: bool,
    pub reason: Text,
    pub message: Text,
}

fn text(value: &Value) -> Text {
    value.as_str().unwrap_or_default().into()
}

impl Workload {
    /// `pod_of` reads a Pod's template.
    pub fn of(object: &Value, pod_of: impl Fn(&Value) -> Option<Pod>) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let condition = |kind: &str| {
            let mut all = items(&object["status"]["conditions"]).iter();
            all.find(|each| each["type"] == kind).unwrap_or(&Value::Null)
        };
        let holds = |kind| condition(kind)["status"] == "True";
        let has_quota = holds("QuotaReserved");
        let word = condition(if has_quota { "Admitted" } else { "QuotaReserved" });
        let state = if spec["active"] == false || holds("Finished") || word["reason"] == "OnHold" {
            WorkloadState::Inactive
        } else if holds("Admitted") {
            WorkloadState::Admitted(text(&object["status"]["admission"]["clusterQueue"]))
        } else {
            WorkloadState::Waiting
        };
        // One that was evicted has waited only since then.
        let evicted =
            time(&condition("Evicted")["lastTransitionTime"]).filter(|_| holds("Evicted"));
        let pods =
            items(&metadata["ownerReferences"]).iter().filter(|owner| owner["kind"] == "Pod");
        let (reason, message) = (text(&word["reason"]), text(&word["message"]));
        let mut workload = Self {
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
            run: run_name(metadata),
            members: pods.map(|owner| text(&owner["name"])).collect(),
            queued: Queued { queue: text(&spec["queueName"]), has_quota, reason, message },
            since: evicted.or(time(&metadata["creationTimestamp"])),
            state,
            ..Self::default()
        };
        if workload.state == WorkloadState::Waiting {
            items(&spec["podSets"])
                .iter()
                .for_each(|set| workload.add(set, pod_of(&set["template"])));
        }
        workload
    }

    fn add(&mut self, set: &Value, pod: Option<Pod>) {
        self.has_uncounted_gpus |= pod.as_ref().is_none_or(|pod| pod.has_uncounted_gpus);
        let Some(mut pod) = pod else { return };
        self.team = self.team.take().or(pod.team.take());
        pod.namespace = self.namespace.clone();
        let request = &set["topologyRequest"];
        let constraints = Arc::make_mut(&mut pod.constraints);
        if request.is_object() {
            let level = request["podSetSliceRequiredTopology"].as_str().map(Text::from);
            let size = request["podSetSliceSize"].as_i64().filter(|size| *size > 0);
            let within = request["required"].as_str().map(Text::from);
            constraints.shape = Shape { within, slices: size.zip(level), ..Shape::default() };
            if !items(&request["podsetSliceRequiredTopologyConstraints"]).is_empty() {
                constraints.doubt = Some(Doubt::Slices);
            }
        }
        if constraints.shape.within.is_some() {
            let name = request["podSetGroupName"].as_str().or(set["name"].as_str());
            constraints.shape.set =
                format!("{}/{}", self.name, name.unwrap_or_default()).as_str().into();
        }
        let pods = set["count"].as_i64().unwrap_or(1);
        self.groups.extend((pods > 0).then(|| Group::of(&pod, pods)));
    }

    /// `None` if they cannot be counted.
    fn gpus(&self) -> Option<i64> {
        (!self.has_uncounted_gpus).then(|| gpus_in(&self.groups))
    }
}

fn run_name(metadata: &Value) -> String {
    let owners = items(&metadata["ownerReferences"]);
    let name = metadata["name"].as_str().unwrap_or_default();
    let is_group = metadata["annotations"]["kueue.x-k8s.io/is-group-workload"] == "true";
    let owner =
        owners.iter().find(|owner| owner["kind"] != "Pod").or(owners.first().filter(|_| !is_group));
    let owner =
        owner.and_then(|it| Some(Controller::new(it["kind"].as_str()?, it["name"].as_str()?)));
    let owner =
        owner.unwrap_or(Controller::new(if is_group { "PodGroup" } else { "Workload" }, name));
    let marks = Marks { label: &|_| None, annotation: &|_| None };
    let run = run_of(Some(owner), marks, time(&metadata["creationTimestamp"]));
    format!("{run} in {}", text(&metadata["namespace"]))
}

/// A ClusterQueue's GPUs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quota {
    /// The flavors that have some.
    pub flavors: Vec<Text>,
    pub gpus: i64,
    pub reserved: i64,
}

impl Quota {
    pub fn of(cluster_queue: &Value) -> Self {
        let gpus = |flavor: &Value, field: &str| {
            let gpus = items(&flavor["resources"]).iter().find(|each| each["name"] == cks::GPU)?;
            let amount = gpus[field].as_f64().or_else(|| quantity(gpus[field].as_str()?));
            Some(amount.unwrap_or(0.0) as i64)
        };
        let groups = items(&cluster_queue["spec"]["resourceGroups"]).iter();
        let flavors = groups.flat_map(|group| items(&group["flavors"]));
        let flavors = flavors.filter_map(|it| Some((text(&it["name"]), gpus(it, "nominalQuota")?)));
        let (flavors, quotas): (Vec<Text>, Vec<i64>) = flavors.unzip();
        let reserved = items(&cluster_queue["status"]["flavorsReservation"]).iter();
        Self {
            flavors,
            gpus: quotas.into_iter().fold(0, i64::saturating_add),
            reserved: reserved.filter_map(|it| gpus(it, "total")).fold(0, i64::saturating_add),
        }
    }
}

/// What a ResourceFlavor adds to the Pods that it admits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flavor {
    pub selector: Vec<Requirement>,
    pub tolerations: Vec<Toleration>,
}

impl Flavor {
    pub fn of(object: &Value) -> Self {
        let labels = object["spec"]["nodeLabels"].as_object().into_iter().flatten();
        let toleration = |it: &Value| Toleration {
            key: text(&it["key"]),
            value: (it["operator"] != "Exists").then(|| text(&it["value"])),
            effect: text(&it["effect"]),
            temporary: false,
        };
        Self {
            selector: labels.map(|(key, value)| Requirement::equal(key, &text(value))).collect(),
            tolerations: items(&object["spec"]["tolerations"]).iter().map(toleration).collect(),
        }
    }

    /// Kueue will give a group with GPUs one of these, so it can run only where one of them is.
    pub fn narrow(flavors: &[Self], group: &mut Group) {
        if flavors.is_empty() || group.requests.gpus == 0 {
            return;
        }
        let constraints = Arc::make_mut(&mut group.constraints);
        let selectors = Terms(flavors.iter().map(|flavor| flavor.selector.clone()).collect());
        constraints.nodes = constraints.nodes.and(&selectors);
        constraints.tolerations.extend(flavors.iter().flat_map(|it| it.tolerations.clone()));
    }
}

/// A namespace and a name. Objects of the whole cluster have an empty namespace.
pub type Key = (Text, Text);

/// All of Kueue's objects that say what a queue may have.
#[derive(Clone, Debug, Default)]
pub struct Quotas {
    /// The name of each one's ClusterQueue.
    pub local_queues: BTreeMap<Key, Text>,
    pub cluster_queues: BTreeMap<Key, Quota>,
    pub flavors: BTreeMap<Key, Flavor>,
    /// The ClusterQueue and the run of each admitted Workload.
    pub admitted: BTreeMap<Key, (Text, String)>,
}

impl Quotas {
    /// The ClusterQueue behind a LocalQueue, with its name.
    pub fn behind(&self, namespace: &Text, queue: &Text) -> Option<(&Text, &Quota)> {
        let name = self.local_queues.get(&(namespace.clone(), queue.clone()))?;
        Some((name, self.cluster_queues.get(&(Text::default(), name.clone()))?))
    }

    /// Empty unless all are known.
    pub fn flavors_of(&self, workload: &Workload) -> Vec<Flavor> {
        let flavor = |name: &Text| self.flavors.get(&(Text::default(), name.clone())).cloned();
        let quota = self.behind(&workload.namespace, &workload.queued.queue);
        quota.and_then(|(_, quota)| quota.flavors.iter().map(flavor).collect()).unwrap_or_default()
    }
}

/// A LocalQueue.
#[apply(wire!)]
#[derive(Default)]
pub struct Queue {
    pub namespace: String,
    pub name: String,
    /// Absent if the LocalQueue does not exist, or may not be read.
    pub cluster_queue: Option<String>,
    pub waiting_workloads: usize,
    /// Absent if some cannot be counted.
    pub waiting_gpus: Option<i64>,
    /// Of the Workload that has waited longest.
    pub waiting_since: Option<Seconds>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Queues {
    /// Most GPUs first. Absent where Kueue is not installed, or its Workloads may not be listed.
    pub queues: Option<Vec<Queue>>,
}

impl Queues {
    pub fn of(local_queues: &[Value], workloads: Vec<Workload>) -> Self {
        let waiting = workloads.into_iter().filter(|each| each.state == WorkloadState::Waiting);
        let mut by_queue =
            group_by(waiting, |each| (each.namespace.clone(), each.queued.queue.clone()));
        let mut queues = Vec::new();
        for local in local_queues {
            let key = (text(&local["metadata"]["namespace"]), text(&local["metadata"]["name"]));
            let waiting = by_queue.remove(&key).unwrap_or_default();
            let cluster_queue = local["spec"]["clusterQueue"].as_str().map(String::from);
            queues.push(Queue { cluster_queue, ..Queue::of(key, &waiting) });
        }
        queues.extend(by_queue.into_iter().map(|(key, waiting)| Queue::of(key, &waiting)));
        queues.sort_by_key(|queue| std::cmp::Reverse(queue.waiting_gpus.unwrap_or(i64::MAX)));
        Self { queues: Some(queues) }
    }
}

impl Queue {
    fn of((namespace, name): Key, waiting: &[Workload]) -> Self {
        let add = |sum: i64, each: &Workload| Some(sum.saturating_add(each.gpus()?));
        Self {
            namespace: namespace.to_string(),
            name: name.to_string(),
            cluster_queue: None,
            waiting_workloads: waiting.len(),
            waiting_gpus: waiting.iter().try_fold(0, add),
            waiting_since: waiting.iter().filter_map(|each| each.since).min(),
        }
    }
}
