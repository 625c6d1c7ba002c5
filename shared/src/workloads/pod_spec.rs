//! Pod and Job specs that land on chosen hardware, and on nothing else.

use crate::{
    cks::{self, label},
    fit::{Capacity, Question},
    manifest::{self, validate},
    model::{Catalog, Constraints, Group, Host, Pool, Resources, Taint, Toleration},
    text::{count, unique},
};
use serde_json::{Value, json};

const GIB: i64 = 1 << 30;

#[apply(wire!)]
#[derive(Copy)]
pub enum Pick {
    Pool,
    InstanceType,
    GpuClass,
    CpuType,
}

impl Pick {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pool => label::POOL,
            Self::InstanceType => label::TYPE,
            Self::GpuClass => label::GPU_CLASS,
            Self::CpuType => label::CPU,
        }
    }
}

#[apply(wire!)]
pub struct Wish {
    pub by: Pick,
    pub value: String,
    pub job: bool,
    pub name: String,
    pub image: String,
    /// GPUs for each Pod; a whole Node's when absent.
    pub gpus: Option<i64>,
    pub driver: Option<String>,
}

#[apply(wire!)]
pub struct Placement {
    pub yaml: String,
    pub matching: usize,
    /// Absent while the Pods are unknown.
    pub with_room: Option<usize>,
    /// The driver versions on the chosen hardware.
    pub drivers: Vec<String>,
    pub notes: Vec<String>,
}

/// The values that each way of picking can take in this cluster.
#[apply(wire!)]
pub struct Choices {
    pub pools: Vec<String>,
    pub instance_types: Vec<String>,
    pub gpu_classes: Vec<String>,
    pub cpu_types: Vec<String>,
}

pub struct Cluster<'a> {
    pub pools: &'a [&'a Pool],
    pub hosts: &'a [&'a Host],
    pub pods_known: bool,
    pub catalog: &'a Catalog,
}

fn distinct<'a>(values: impl Iterator<Item = &'a str>) -> Vec<String> {
    values.collect::<std::collections::BTreeSet<_>>().into_iter().map(String::from).collect()
}

impl<'a> Cluster<'a> {
    pub fn new(
        pools: &'a [&'a Pool],
        hosts: &'a [&'a Host],
        pods_known: bool,
        catalog: &'a Catalog,
    ) -> Self {
        Self { pools, hosts, pods_known, catalog }
    }

    pub fn choices(&self) -> Choices {
        let nodes = || self.hosts.iter().map(|host| &host.node);
        Choices {
            pools: distinct(self.pools.iter().map(|pool| pool.name.as_str())),
            instance_types: distinct(
                self.pools.iter().map(|pool| pool.spec.instance_type.as_str()),
            ),
            gpu_classes: distinct(nodes().filter_map(|node| node.filled_label(label::GPU_CLASS))),
            cpu_types: distinct(
                nodes()
                    .filter(|node| node.allocatable.gpus == 0)
                    .filter_map(|node| node.filled_label(label::CPU)),
            ),
        }
    }

    pub fn place(&self, wish: &Wish) -> Result<Placement, String> {
        if !validate::is_object_name(&wish.name) || wish.name.len() > 63 {
            return Err(
                "Give the workload a name of up to 63 lower-case letters, digits and hyphens."
                    .into(),
            );
        }
        if wish.image.is_empty() || wish.image.contains(char::is_whitespace) {
            return Err("Name a container image, without spaces.".into());
        }
        if wish.by == Pick::Pool && !self.pools.iter().any(|pool| pool.name == wish.value) {
            return Err(format!("There is no pool \"{}\". Choose another.", wish.value));
        }
        let picked = |host: &&Host| host.node.filled_label(wish.by.label()) == Some(&wish.value);
        let (picked, with_gpus): (Vec<&Host>, Vec<&Host>) = self
            .hosts
            .iter()
            .copied()
            .filter(picked)
            .partition(|host| wish.by != Pick::CpuType || host.node.allocatable.gpus == 0);
        let pools = self.pools_of(wish, &picked);
        let hardware = pools.first().and_then(|pool| self.catalog.get(&pool.spec.instance_type));
        let mut notes = Vec::new();
        let node = smallest(&picked).or_else(|| {
            notes.push(
                "No Node is there yet, so the requests are an estimate from the catalog."
                    .to_owned(),
            );
            hardware.map(|h| Resources {
                milli_cpus: i64::from(h.vcpus) * 900,
                memory: i64::from(h.ram_gb) * GIB * 85 / 100,
                gpus: h.gpus.into(),
            })
        });
        let node = node.ok_or_else(|| {
            format!("No Node or known hardware matches \"{}\". Choose another.", wish.value)
        })?;
        let driver = wish.driver.as_deref().filter(|driver| !driver.is_empty());
        if node.gpus == 0 && (driver.is_some() || wish.gpus > Some(0)) {
            return Err("These Nodes have no GPU. Leave out the driver and the GPU count.".into());
        }
        let gpus = wish.gpus.unwrap_or(node.gpus);
        if node.gpus > 0 && !(1..=node.gpus).contains(&gpus) {
            return Err(format!(
                "These Nodes have {}. Ask for 1 to {}.",
                count(node.gpus, "GPU"),
                node.gpus
            ));
        }
        let requests =
            share(whole_node(node, hardware.map(|hardware| hardware.gpu_model.as_str())), gpus);

        let mut terms = vec![term(wish.by.label(), std::slice::from_ref(&wish.value))];
        terms.extend(driver.map(|driver| term(label::DRIVER, &[driver.into()])));
        if !with_gpus.is_empty() {
            // GPU Nodes with this processor are kept out by type: a GPU label may never stand
            // beside a CPU one.
            terms.push(term(
                label::TYPE,
                &distinct(picked.iter().map(|host| host.node.instance_type())),
            ));
        }
        let taints = tolerated(&pools, node.gpus > 0);
        let matching: Vec<_> = picked
            .iter()
            .filter(|host| driver.is_none() || host.node.label(label::DRIVER) == driver)
            .collect();
        if matching.iter().any(|host| host.pods().any(|pod| pod.slurm || pod.substrate)) {
            notes.push(
                "Slurm or Fuzzball schedules work on some of these Nodes. Submit it there instead."
                    .into(),
            );
        }
        let capacity = Capacity::of(matching.iter().map(|host| **host));
        let room = capacity.room(Question::now(&[tolerant_pod(requests, &taints)]));
        Ok(Placement {
            yaml: manifest::write(&workload(wish, terms, &taints, requests)),
            matching: matching.len(),
            with_room: self.pods_known.then(|| room.iter().filter(|pods| **pods > 0).count()),
            drivers: distinct(
                picked.iter().filter_map(|host| host.node.filled_label(label::DRIVER)),
            ),
            notes,
        })
    }

    fn pools_of(&self, wish: &Wish, picked: &[&Host]) -> Vec<&Pool> {
        let names = distinct(picked.iter().filter_map(|host| host.node.label(label::POOL)));
        let is_picked = |pool: &&Pool| match wish.by {
            Pick::Pool => pool.name == wish.value,
            Pick::InstanceType => pool.spec.instance_type == wish.value,
            _ => names.contains(&pool.name),
        };
        self.pools.iter().copied().filter(is_picked).collect()
    }
}

/// What is left of the smallest Node after its DaemonSets.
pub(super) fn smallest(hosts: &[&Host]) -> Option<Resources> {
    let usable = |host: &&Host| {
        let daemons = Resources::total(
            host.pods().filter(|pod| pod.is_fixture() && !pod.substrate).map(|pod| pod.requests),
        );
        host.node.allocatable.combine(daemons, i64::saturating_sub)
    };
    // A Node that has lost a GPU must not shrink the request for all.
    let gpus = hosts.iter().map(|host| host.node.allocatable.gpus).max()?;
    hosts
        .iter()
        .map(usable)
        .reduce(|a, b| a.combine(b, i64::min))
        .map(|least| Resources { gpus, ..least })
}

/// CoreWeave's own figures where it gives them and they fit, else nine tenths of the Node.
pub(super) fn whole_node(node: Resources, model: Option<&str>) -> Resources {
    let published = match model {
        Some("H100") => Some((120, 1800)),
        Some("B300") => Some((180, 3800)),
        Some("RTX PRO 6000") => Some((120, 900)),
        _ => None,
    };
    let published = published.map(|(cpus, gib)| Resources {
        milli_cpus: cpus * 1000,
        memory: gib * GIB,
        gpus: node.gpus,
    });
    published.filter(|figures| node.combine(*figures, i64::max) == node).unwrap_or(Resources {
        milli_cpus: node.milli_cpus / 10 * 9,
        memory: node.memory / 10 * 9,
        ..node
    })
}

/// The part of a Node that goes with `gpus`, in whole CPUs and GiB.
fn share(whole: Resources, gpus: i64) -> Resources {
    let part = |amount: i64, unit: i64| {
        (if gpus > 0 { amount / whole.gpus * gpus } else { amount } / unit).max(1) * unit
    };
    Resources { milli_cpus: part(whole.milli_cpus, 1000), memory: part(whole.memory, GIB), gpus }
}

pub(super) fn tolerated(pools: &[&Pool], gpu: bool) -> Vec<Taint> {
    let own = match gpu {
        true => {
            Taint { key: "is_gpu".into(), value: "true".into(), effect: "PreferNoSchedule".into() }
        }
        false => {
            Taint { key: "is_cpu_compute".into(), value: "".into(), effect: "NoSchedule".into() }
        }
    };
    let of_pools = pools
        .iter()
        .flat_map(|pool| &pool.spec.taints)
        .filter(|taint| !cks::OWN_TAINTS.contains(&&*taint.key));
    unique([own].into_iter().chain(of_pools.cloned()))
}

/// One Pod that tolerates these taints, and selects nothing.
pub(super) fn tolerant_pod(requests: Resources, taints: &[Taint]) -> Group {
    let toleration = |taint: &Taint| Toleration {
        key: taint.key.clone(),
        value: Some(taint.value.clone()).filter(|value| !value.is_empty()),
        effect: taint.effect.clone(),
        temporary: false,
    };
    let constraints = Constraints {
        tolerations: taints.iter().map(toleration).collect(),
        ..Constraints::default()
    };
    Group { pods: 1, requests, constraints: constraints.into(), ..Group::default() }
}

fn term(key: &str, values: &[String]) -> Value {
    json!({ "key": key, "operator": "In", "values": values })
}

fn workload(wish: &Wish, terms: Vec<Value>, taints: &[Taint], requests: Resources) -> Value {
    let toleration = |taint: &Taint| match taint.value.is_empty() {
        true => json!({ "key": taint.key, "operator": "Exists", "effect": taint.effect }),
        false => {
            json!({
                "key": taint.key,
                "operator": "Equal",
                "value": taint.value,
                "effect": taint.effect,
            })
        }
    };
    let resources = json!({
        "requests": {
            "cpu": requests.milli_cpus / 1000,
            "memory": format!("{}Gi", requests.memory / GIB),
        },
        "limits": (requests.gpus > 0).then(|| json!({ cks::GPU: requests.gpus })),
    });
    let pod = manifest::without_nulls(&json!({
        "restartPolicy": "Never",
        "containers": [{ "name": "main", "image": wish.image, "resources": resources }],
        "affinity": { "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{ "matchExpressions": terms }],
        } } },
        "tolerations": taints.iter().map(toleration).collect::<Vec<_>>(),
    }));
    let metadata = json!({ "name": wish.name });
    match wish.job {
        true => {
            json!({
                "apiVersion": "batch/v1",
                "kind": "Job",
                "metadata": metadata,
                "spec": { "template": { "spec": pod } },
            })
        }
        false => json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod }),
    }
}
