//! Capacity as a shape: the largest run that could start now, and whether a given one would.

use super::pod_spec::{Cluster, smallest, tolerant_pod, tolerated, whole_node};
use crate::{
    fit::{Capacity, Fit, Question},
    json::items,
    manifest,
    model::{EXCLUSIVE, Group, HIDDEN, Host, Pod, Requirement, Shape, Test, Tier, quantity},
    text::group_by,
};
use serde_json::{Value, json};
use std::sync::Arc;

/// More than any cluster has.
const MOST_PODS: i64 = 100_000;
const JOB_NAMES: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
/// The controllers add these too, with values that differ among the Pods or cannot be foreseen.
const ADDED_LABELS: [&str; 6] = [
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "jobset.sigs.k8s.io/job-index",
    "jobset.sigs.k8s.io/job-global-index",
    "jobset.sigs.k8s.io/job-key",
];

/// The counts are of Nodes that are free for a Pod with all of their GPUs.
#[apply(wire!)]
pub struct Largest {
    pub instance_type: String,
    pub model: String,
    pub gpus_per_node: i64,
    /// All of this type, free or not.
    pub nodes: i64,
    pub free: i64,
    /// Each is absent where the Nodes have no such label.
    pub in_one_rack: Option<i64>,
    pub in_one_leaf_group: Option<i64>,
    pub in_one_fabric: Option<i64>,
}

#[apply(wire!)]
pub struct LargestRuns {
    /// If the API server's host name has it.
    pub zone: Option<String>,
    /// The most numerous first.
    pub types: Vec<Largest>,
}

/// Either `yaml`, or `instanceType` with `nodes`.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct FitRequest {
    /// A Job or a JobSet.
    pub yaml: Option<String>,
    pub instance_type: Option<String>,
    pub nodes: Option<i64>,
    /// All of them in one of these.
    pub within: Option<Tier>,
    /// In slices of so many, each in one rack.
    pub slice_size: Option<i64>,
}

#[apply(wire!)]
pub struct FitAnswer {
    #[serde(flatten)]
    pub fit: Fit,
    /// What was tried: each group of like Pods, in words.
    pub groups: Vec<String>,
}

/// Reads a Pod's template, or says what is wrong with it.
pub type ReadTemplate<'a> = &'a dyn Fn(&Value) -> Result<Pod, String>;

impl Cluster<'_> {
    fn hosts_of(&self, instance_type: &str) -> Vec<&Host> {
        self.hosts
            .iter()
            .copied()
            .filter(|host| host.node.instance_type() == instance_type)
            .collect()
    }

    /// The Pod that the Pod spec page writes for a whole Node of this type.
    fn whole_pod(&self, instance_type: &str, hosts: &[&Host]) -> Option<Group> {
        let model = self.catalog.get(instance_type).map(|hardware| hardware.gpu_model.as_str());
        let requests = whole_node(smallest(hosts)?, model);
        let pools =
            self.pools.iter().copied().filter(|pool| pool.spec.instance_type == instance_type);
        Some(tolerant_pod(requests, &tolerated(&Vec::from_iter(pools), requests.gpus > 0)))
    }

    pub fn largest_runs(&self) -> Vec<Largest> {
        let of_type = |(instance_type, hosts): (&str, Vec<&Host>)| {
            let pod = self.whole_pod(instance_type, &hosts).filter(|pod| pod.requests.gpus > 0)?;
            let room =
                Capacity::of(hosts.iter().copied()).room(Question::now(std::slice::from_ref(&pod)));
            let in_one = |tier| {
                let placed = hosts
                    .iter()
                    .zip(&room)
                    .filter_map(|(host, room)| Some((host.node.domain(tier)?, *room.min(&1))));
                group_by(placed, |(domain, _)| *domain)
                    .values()
                    .map(|nodes| nodes.iter().map(|it| it.1).sum())
                    .max()
            };
            Some(Largest {
                instance_type: instance_type.into(),
                model: self.catalog.get(instance_type).map_or("other", |it| &it.gpu_model).into(),
                gpus_per_node: pod.requests.gpus,
                nodes: hosts.len() as i64,
                free: room.iter().filter(|room| **room > 0).count() as i64,
                in_one_rack: in_one(Tier::Rack),
                in_one_leaf_group: in_one(Tier::LeafGroup),
                in_one_fabric: in_one(Tier::Fabric),
            })
        };
        let by_type = group_by(self.hosts.iter().copied(), |host| host.node.instance_type());
        let mut all = Vec::from_iter(by_type.into_iter().filter_map(of_type));
        all.sort_by_key(|largest| -largest.nodes * largest.gpus_per_node);
        all
    }

    /// `sees_pods` says whether the reader may list the Pods of a namespace.
    pub fn fit(
        &self,
        request: &FitRequest,
        read: ReadTemplate,
        sees_pods: &dyn Fn(&str) -> bool,
    ) -> Result<FitAnswer, String> {
        let (groups, hosts) = match request {
            FitRequest {
                yaml: Some(yaml),
                instance_type: None,
                nodes: None,
                within: None,
                slice_size: None,
            } => {
                let mut groups = groups_of(yaml, read)?;
                for group in groups.iter_mut().filter(|group| !sees_pods(&group.namespace)) {
                    group.namespace = HIDDEN.into();
                }
                (groups, self.hosts.to_vec())
            }
            FitRequest {
                yaml: None,
                instance_type: Some(instance_type),
                nodes: Some(nodes),
                ..
            } => {
                let hosts = self.hosts_of(instance_type);
                let pod = self.whole_pod(instance_type, &hosts).ok_or_else(|| {
                    format!("No Node here is of the type \"{instance_type}\". Choose another.")
                })?;
                (vec![in_shape(Group { pods: *nodes, ..pod }, request, &hosts)?], hosts)
            }
            _ => return Err("Send either yaml alone, or instanceType and nodes.".into()),
        };
        let fit = Capacity::of(hosts).fit(Question::now(&groups));
        Ok(FitAnswer { fit, groups: groups.iter().map(Group::in_words).collect() })
    }
}

fn in_shape(mut group: Group, request: &FitRequest, hosts: &[&Host]) -> Result<Group, String> {
    if !(1..=MOST_PODS).contains(&group.pods) {
        return Err(format!("Ask for 1 to {MOST_PODS} Nodes."));
    }
    if request.slice_size.is_some_and(|size| size < 1 || group.pods % size != 0) {
        return Err(format!(
            "{} Nodes do not make whole slices of that size. Change either number.",
            group.pods
        ));
    }
    let key = |tier: Tier| {
        let is_used = |key: &&str| hosts.iter().any(|host| host.node.filled_label(key).is_some());
        tier.keys().into_iter().find(is_used).ok_or_else(|| {
            format!(
                "No Node of this type says which {} it is in. Ask for another shape.",
                tier.word()
            )
        })
    };
    let within = request.within.map(key).transpose()?;
    let rack = request.slice_size.map(|_| key(Tier::Rack)).transpose()?;
    let constraints = Arc::make_mut(&mut group.constraints);
    // To the scheduler, all Nodes with an empty value are in one domain.
    let is_filled =
        |key: &str| Requirement { key: key.into(), test: Test::NotIn(vec![String::new()]) };
    constraints.nodes.0 = vec![within.into_iter().chain(rack).map(is_filled).collect()];
    let slices = request.slice_size.zip(rack.map(Into::into));
    constraints.shape = Shape { within: within.map(Into::into), slices, ..Shape::default() };
    Ok(group)
}

/// One group for a Job, and one for each of a JobSet's replicated Jobs.
fn groups_of(yaml: &str, read: ReadTemplate) -> Result<Vec<Group>, String> {
    let documents = manifest::read(yaml)
        .map_err(|error| format!("Line {}: {}", error.place.line, error.message))?;
    // A Job often comes with its Service.
    let is_run = |object: &Value| object["kind"] == "Job" || object["kind"] == "JobSet";
    let runs = Vec::from_iter(documents.iter().map(|it| it.value()).filter(is_run));
    let [object] = &runs[..] else {
        return Err("Paste one Job or one JobSet, with its kind.".into());
    };
    let name = object["metadata"]["name"].as_str().unwrap_or("unnamed");
    let mut jobs = vec![(object, &Value::Null, json!({ JOB_NAMES[0]: name, JOB_NAMES[1]: name }))];
    if object["kind"] == "JobSet" {
        let labels = |job: &Value| {
            let first = format!("{name}-{}-0", job["name"].as_str().unwrap_or_default());
            json!({
                "jobset.sigs.k8s.io/jobset-name": name,
                "jobset.sigs.k8s.io/replicatedjob-name": job["name"],
                JOB_NAMES[0]: first,
                JOB_NAMES[1]: first,
            })
        };
        let all = items(&object["spec"]["replicatedJobs"]).iter();
        jobs = all.map(|job| (&job["template"], &job["replicas"], labels(job))).collect();
    }
    let mut groups = Vec::new();
    for (job, replicas, labels) in jobs {
        let number = |value: &Value, name: &str, unset: i64| match value {
            Value::Null => Ok(unset),
            value => (value.as_i64().filter(|number| (0..=MOST_PODS).contains(number)))
                .ok_or_else(|| format!("{name} must be a whole number from 0 to {MOST_PODS}.")),
        };
        let spec = &job["spec"];
        let at_once = number(&spec["parallelism"], "parallelism", 1)?;
        let at_once = at_once.min(spec["completions"].as_i64().unwrap_or(at_once));
        let replicas = number(replicas, "replicas", 1)?;
        if items(&spec["template"]["spec"]["containers"]).is_empty() {
            return Err("A Job has no containers. Check the indentation of spec.template.".into());
        }
        check_amounts(&spec["template"]["spec"])?;
        let mut pod = read(&as_made(&spec["template"], labels, [object, job]))?;
        pod.namespace = object["metadata"]["namespace"].as_str().unwrap_or("default").into();
        let mut group = Group::of(&pod, at_once * replicas);
        let unknown = ADDED_LABELS.iter().chain(JOB_NAMES.iter().filter(|_| replicas > 1));
        group.labels.extend(unknown.map(|key| ((*key).into(), None)));
        groups.extend(Some(group).filter(|group| group.pods > 0));
    }
    if groups.is_empty() {
        Err("It has no Pods, so there is nothing to fit.".into())
    } else {
        Ok(groups)
    }
}

/// An amount that cannot be read would count as none, and fit anywhere.
fn check_amounts(pod: &Value) -> Result<(), String> {
    let own = ["requests", "limits"].map(|list| pod["resources"][list].as_object());
    if let Some((name, _)) = own.into_iter().flatten().flatten().find(|it| it.0.contains('/')) {
        return Err(format!("Only a container can ask for {name}. Indent resources under one."));
    }
    let owners = items(&pod["containers"]).iter().chain(items(&pod["initContainers"])).chain([pod]);
    let lists = owners.flat_map(|it| ["requests", "limits"].map(|list| &it["resources"][list]));
    for (name, value) in lists.filter_map(Value::as_object).flatten() {
        // Extended resources, such as GPUs, come whole.
        let is_valid =
            |amount: f64| amount >= 0.0 && (!name.contains('/') || amount.fract() == 0.0);
        if !value.as_f64().or_else(|| quantity(value.as_str()?)).is_some_and(is_valid) {
            return Err(format!("A Pod cannot ask for {value} of {name}. Correct that amount."));
        }
    }
    Ok(())
}

/// The template with what the controllers add to its Pods.
fn as_made(template: &Value, labels: Value, owners: [&Value; 2]) -> Value {
    let own = |field: &str| template["metadata"][field].as_object().cloned().unwrap_or_default();
    let (mut all_labels, mut annotations) = (own("labels"), own("annotations"));
    all_labels.extend(labels.as_object().cloned().unwrap_or_default());
    let exclusive =
        owners.iter().find_map(|owner| owner["metadata"]["annotations"].get(EXCLUSIVE[0]));
    annotations.extend(exclusive.map(|key| (EXCLUSIVE[0].into(), key.clone())));
    json!({ "metadata": { "labels": all_labels, "annotations": annotations }, "spec": template["spec"] })
}
