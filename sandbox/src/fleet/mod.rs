//! Creates the demo's clusters, as the YAML files here describe them.

mod waiting;

use crate::{
    api::{self, items, name, text},
    clock::now,
    objects::{self, set_condition},
    profile::Profile,
};
use anyhow::{Context, Result};
use kube::Client;
use pooldeck_shared::{
    cks::{self, label},
    manifest::{read_one, without_nulls},
    model::{Catalog, InstanceType, queues},
    time::{DAY, HOUR, timestamp},
    workloads::fuzzball,
};
use serde_json::{Value, json};

/// One of the demo's clusters.
pub struct Site {
    pub name: &'static str,
    pub zone: &'static str,
    pub(crate) number: u32,
    pools: &'static str,
}

pub const SITES: [Site; 3] = [
    Site { name: "demo", zone: "US-EAST-04A", number: 1, pools: include_str!("fleet.yaml") },
    Site { name: "research", zone: "US-WEST-01A", number: 2, pools: include_str!("research.yaml") },
    Site { name: "serving", zone: "EU-SOUTH-03B", number: 3, pools: include_str!("serving.yaml") },
];

/// Keeps the names of one cluster's Nodes apart from another's.
const SERIALS_OF_A_SITE: u32 = 10_000;

pub async fn seed(client: &Client) -> Result<()> {
    seed_site(client, &SITES[0]).await
}

pub async fn seed_site(client: &Client, site: &Site) -> Result<()> {
    let fleet = read_one(site.pools).expect("the fleet is valid YAML").value();
    for namespace in "kube-system cw-gpu-operator cw-hpc-verification pooldeck kueue-system \
         pretraining slurm serving research media data fuzzball"
        .split(' ')
    {
        // Not all of CoreWeave's namespaces have the label.
        let labels = (namespace == "cw-gpu-operator")
            .then(|| json!({ label::NAMESPACE_ORG: "control-plane" }));
        let object = json!({
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": { "name": namespace, "labels": labels },
        });
        // Every API server has kube-system already.
        if namespace == "kube-system" {
            api::patch(client, &object).await?;
        } else {
            api::create(client, &without_nulls(&object)).await?;
        }
    }
    let catalog = Catalog::default();
    let mut serial = (site.number - 1) * SERIALS_OF_A_SITE;
    for story in items(&fleet) {
        let hardware =
            catalog.get(text(&story["spec"]["instanceType"])).context("unknown instance type")?;
        seed_pool(client, story, hardware, &mut serial).await?;
    }
    // Kueue and Fuzzball are installed in the first cluster only.
    if site.number > 1 {
        return Ok(());
    }
    for component in components() {
        api::create(client, &component).await?;
    }
    let stories = waiting::Stories::read();
    for pod in stories.pods() {
        api::create(client, &pod).await?;
    }
    if api::serves(client, queues::GROUP).await {
        for object in stories.kueue_objects() {
            api::create(client, &object).await?;
        }
    }
    Ok(())
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or(0) as usize
}

async fn seed_pool(
    client: &Client,
    story: &Value,
    hardware: &InstanceType,
    serial: &mut u32,
) -> Result<()> {
    let created = timestamp(now() - number(&story["days"]) as i64 * DAY);
    let mut pool = json!({
        "apiVersion": cks::API_VERSION,
        "kind": cks::KIND,
        "metadata": {
            "name": story["name"],
            "annotations": story["annotations"],
            "creationTimestamp": created,
        },
        "spec": story["spec"],
    });
    let old = Profile::initial(hardware.gpus > 0);
    let with_image = |ncore: &str| Profile { ncore: ncore.into(), ..old.clone() };
    let staged = if story["updated"].is_null() { old.clone() } else { with_image("2.27.0") };
    if number(&story["nodes"]) > 0 {
        [&with_image("2.24.1"), &old, &staged].iter().for_each(|profile| profile.stage(&mut pool));
        for (index, days) in [60, 21, 1].into_iter().enumerate() {
            if let Some(revision) = pool["status"]["nodeConfigurationRevisions"].get_mut(index) {
                revision["createdAt"] = timestamp(now() - days * DAY).max(created.clone()).into();
            }
        }
        pool["status"]["pendingNodeConfiguration"] =
            story["pending"].as_str().map(|ncore| with_image(ncore).entry()).into();
    }
    let pool = api::create(client, &without_nulls(&pool)).await?;

    let mut work = items(&story["work"])
        .iter()
        .flat_map(|work| std::iter::repeat_n(work, number(&work["nodes"])));
    for place in 0..number(&story["nodes"]) {
        *serial += 1;
        let mut node = objects::node(
            &pool,
            hardware,
            if place < number(&story["updated"]) { &staged } else { &old },
            *serial,
            place,
        );
        node["metadata"]["creationTimestamp"] = created.as_str().into();
        if let Some(reasons) = story["cordons"][place].as_str() {
            objects::cordon(&mut node, Some(reasons));
            let reason = reasons.split(',').next().unwrap_or_default();
            set_condition(&mut node, reason, true, reason, "Reported for GPU 3 (simulated)");
            set_condition(
                &mut node,
                "PendingPhaseState",
                true,
                "production-triage",
                "Marked for triage",
            );
        }
        if let Some(reason) = story["slurmDrains"][place.to_string()].as_str() {
            node["metadata"]["annotations"]["sandbox.pooldeck.dev/slurm-drain"] = reason.into();
        }
        if let Some(speed) = story["slowLinks"][place.to_string()].as_str() {
            node["metadata"]["labels"][label::SPEEDS[0][0]] = speed.into();
        }
        if let Some(gpus) = story["offeredGpus"][place.to_string()].as_u64() {
            node["status"]["allocatable"][cks::GPU] = gpus.to_string().into();
        }
        api::create(client, &node).await?;
        if place == 0 && story["tunnel"] == true {
            let cpu = json!({ "cpu": "100m" });
            let tunnel =
                objects::pod("kube-system", "Deployment/konnectivity-agent", name(&node), cpu);
            api::create(client, &bound_to(&pool, hardware, tunnel)).await?;
        }
        let mut agent = objects::pod(
            "cw-gpu-operator",
            "DaemonSet/node-agent",
            name(&node),
            json!({ "cpu": "100m" }),
        );
        agent["spec"]["tolerations"] = json!([{ "operator": "Exists" }]);
        api::create(client, &agent).await?;
        if let Some(work) = work.next() {
            let pod = workload(work, hardware, name(&node));
            api::create(client, &bound_to(&pool, hardware, pod)).await?;
        }
    }
    Ok(())
}

/// So that the Pod could start on the pool again.
fn bound_to(pool: &Value, hardware: &InstanceType, mut pod: Value) -> Value {
    let own = (hardware.gpus == 0).then(|| objects::own_taint(false));
    let taints = items(&pool["spec"]["nodeTaints"]).iter().chain(&own);
    pod["spec"]["tolerations"] = taints.cloned().collect();
    pod["spec"]["nodeSelector"] = json!({ label::POOL: name(pool) });
    pod
}

fn workload(work: &Value, hardware: &InstanceType, node: &str) -> Value {
    let resource = if work["slurm"] == true { cks::SLURM_GPU } else { cks::GPU };
    let gpus = work["gpus"].as_u64().map_or(hardware.gpus, |gpus| gpus as u32);
    let cpus = hardware.vcpus / 2 * gpus.max(1) / hardware.gpus.max(1);
    let mut pod = objects::pod(
        text(&work["namespace"]),
        text(&work["owner"]),
        node,
        json!({ "cpu": cpus, resource: (gpus > 0).then_some(gpus) }),
    );
    let metadata = &mut pod["metadata"];
    metadata["labels"][label::INTERRUPTIBLE] =
        work["interruptible"].as_bool().map(|_| "true").into();
    metadata["labels"]["app"] = work["substrate"].as_bool().map(|_| fuzzball::APP).into();
    metadata["creationTimestamp"] = timestamp(now() - number(&work["hours"]) as i64 * HOUR).into();
    pod["status"]["startTime"] = pod["metadata"]["creationTimestamp"].clone();
    if work["crashing"] == true {
        pod["status"]["containerStatuses"] = json!([{
            "name": "main",
            "restartCount": 212,
            "state": { "waiting": { "reason": "CrashLoopBackOff" } },
        }]);
    }
    without_nulls(&pod)
}

fn components() -> Vec<Value> {
    let component = |kind: &str, namespace: &str, name: &str, labels: Value| {
        let container = json!({ "name": "main", "image": format!("example.com/{name}:v3.2.0") });
        json!({
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": { "name": name, "namespace": namespace, "labels": labels },
            "spec": {
                "selector": { "matchLabels": { "name": name } },
                "template": {
                    "metadata": { "labels": { "name": name } },
                    "spec": { "containers": [container] },
                },
            },
        })
    };
    let helm =
        |chart: &str| json!({ "app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": chart });
    let mut substrate = component(
        "DaemonSet",
        "fuzzball",
        "substrate-static-gh200-fuzzball",
        helm("coreweave-substrate-static"),
    );
    substrate["metadata"]["labels"]["app"] = fuzzball::APP.into();
    substrate["spec"]["template"]["spec"]["nodeSelector"] =
        json!({ label::POOL: "gh200-fuzzball" });
    substrate["status"] = json!({
        "desiredNumberScheduled": 6,
        "currentNumberScheduled": 6,
        "numberReady": 6,
        "updatedNumberScheduled": 6,
    });
    vec![
        component("DaemonSet", "cw-gpu-operator", "node-agent", json!({})),
        component("Deployment", "kube-system", "metrics-server", json!({})),
        component("Deployment", "kueue-system", "kueue-controller-manager", helm("cks-kueue")),
        component("Deployment", "serving", "gateway", json!({})),
        substrate,
    ]
}
