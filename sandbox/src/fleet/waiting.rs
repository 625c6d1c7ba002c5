//! The runs that wait in the demo, and Kueue's objects, shaped as its API defines them. Nothing here
//! admits a Workload or places a Pod.

use crate::{
    api::{items, text},
    clock::now,
    objects::{self, set_condition},
};
use pooldeck_shared::{
    cks::{self, label},
    manifest::{read_one, without_nulls},
    model::queues,
    time::{MINUTE, timestamp},
};
use serde_json::{Value, json};

const CPUS: i64 = 64;

pub struct Stories(Value);

impl Stories {
    pub fn read() -> Self {
        Self(read_one(include_str!("waiting.yaml")).expect("the stories are valid YAML").value())
    }

    fn runs(&self) -> impl Iterator<Item = &Value> {
        items(&self.0["runs"]).iter()
    }

    pub fn pods(&self) -> Vec<Value> {
        let runs = self.runs().filter(|run| run["gated"] == true || run["refusal"].is_string());
        let pods = |run| (0..pod_count(run)).map(move |place| self.pending_pod(run, place));
        runs.flat_map(pods).collect()
    }

    pub fn kueue_objects(&self) -> Vec<Value> {
        let flavor = |(name, pool): (&String, &Value)| {
            object("ResourceFlavor", None, name, json!({ "nodeLabels": { label::POOL: pool } }))
        };
        let mut all = Vec::from_iter(entries(&self.0["flavors"]).map(flavor));
        for queue in items(&self.0["queues"]) {
            let spec = json!({ "clusterQueue": queue["clusterQueue"] });
            all.push(self.cluster_queue(queue));
            all.push(object("LocalQueue", queue["namespace"].as_str(), text(&queue["name"]), spec));
            all.extend(self.runs_in(queue).map(|run| self.workload(run, queue)));
        }
        all.iter().map(without_nulls).collect()
    }

    fn runs_in(&self, queue: &Value) -> impl Iterator<Item = &Value> {
        self.runs()
            .filter(|run| run["flavor"].is_string() && run["namespace"] == queue["namespace"])
    }

    fn cluster_queue(&self, queue: &Value) -> Value {
        let flavor = |name: &str, field: &str, gpus: String| {
            let resource = json!({ "name": cks::GPU, field: gpus });
            json!({ "name": name, "resources": [resource] })
        };
        let reserved = |name: &str| -> i64 {
            let runs = self.runs_in(queue).filter(|run| run["flavor"] == name);
            runs.filter(|run| run["state"].is_string()).map(|run| pod_count(run) * gpus(run)).sum()
        };
        let (quotas, reservations): (Vec<Value>, Vec<Value>) = entries(&queue["gpus"])
            .map(|(name, gpus)| {
                let quota = flavor(name, "nominalQuota", gpus.to_string());
                (quota, flavor(name, "total", reserved(name).to_string()))
            })
            .unzip();
        let group = json!({ "coveredResources": [cks::GPU], "flavors": quotas });
        let spec = json!({ "namespaceSelector": {}, "resourceGroups": [group] });
        let mut cluster_queue = object("ClusterQueue", None, text(&queue["clusterQueue"]), spec);
        cluster_queue["status"] = json!({ "flavorsReservation": reservations });
        cluster_queue
    }

    fn workload(&self, run: &Value, queue: &Value) -> Value {
        let pod = self.pending_pod(run, 0);
        let spec = &pod["spec"];
        let spec =
            json!({ "containers": spec["containers"], "nodeSelector": spec["nodeSelector"] });
        let pod_set = json!({
            "name": "main",
            "count": run["pods"],
            "template": { "spec": spec },
            "topologyRequest": run["within"].as_str().map(|level| json!({ "required": level })),
        });
        let spec = json!({ "queueName": queue["name"], "active": true, "podSets": [pod_set] });
        // Kueue gates only the Pods that it manages one by one.
        let (version, (kind, name)) = match text(&run["owner"]).split_once('/').unwrap_or_default()
        {
            _ if run["gated"] == true => ("v1", ("Pod", text(&pod["metadata"]["name"]))),
            owner @ ("JobSet", _) => ("jobset.x-k8s.io/v1alpha2", owner),
            owner => ("batch/v1", owner),
        };
        let own_name = format!("{}-{name}", kind.to_lowercase());
        let mut workload = object("Workload", run["namespace"].as_str(), &own_name, spec);
        workload["metadata"]["creationTimestamp"] = pod["metadata"]["creationTimestamp"].clone();
        workload["metadata"]["ownerReferences"] =
            json!([{ "apiVersion": version, "kind": kind, "name": name, "uid": name }]);
        report(&mut workload, run, text(&queue["clusterQueue"]));
        workload
    }

    fn pending_pod(&self, run: &Value, place: i64) -> Value {
        let limits = json!({ "cpu": CPUS, cks::GPU: Some(gpus(run)).filter(|gpus| *gpus > 0) });
        let mut pod = objects::pod(text(&run["namespace"]), text(&run["owner"]), "", limits);
        let metadata = &mut pod["metadata"];
        metadata["name"] =
            format!("{}-{place}", text(&metadata["ownerReferences"][0]["name"])).into();
        let age = run["minutes"].as_i64().unwrap_or(0) * MINUTE;
        metadata["creationTimestamp"] = timestamp(now() - age).into();
        let pool = run["pool"].as_str().or(self.0["flavors"][text(&run["flavor"])].as_str());
        let volume =
            |name| json!([{ "name": name, "persistentVolumeClaim": { "claimName": name } }]);
        pod["spec"]["nodeSelector"] = pool.map(|pool| json!({ label::POOL: pool })).into();
        pod["spec"]["volumes"] = run["claim"].as_str().map(volume).into();
        pod["status"] = json!({ "phase": "Pending" });
        if run["gated"] == true {
            pod["spec"]["schedulingGates"] = json!([{ "name": "kueue.x-k8s.io/admission" }]);
            let message = "Scheduling is blocked due to non-empty scheduling gates";
            set_condition(&mut pod, "PodScheduled", false, "SchedulingGated", message);
        } else {
            set_condition(&mut pod, "PodScheduled", false, "Unschedulable", text(&run["refusal"]));
        }
        without_nulls(&pod)
    }
}

/// Writes the status that Kueue would.
fn report(workload: &mut Value, run: &Value, cluster_queue: &str) {
    if let Some(word) = run["word"].as_str() {
        let message = format!("couldn't assign flavors to pod set main: {word}");
        set_condition(workload, "QuotaReserved", false, "Pending", &message);
        return;
    }
    let message = format!("Quota reserved in ClusterQueue {cluster_queue}");
    set_condition(workload, "QuotaReserved", true, "QuotaReserved", &message);
    let is_admitted = run["state"] == "admitted";
    let (reason, message) = match is_admitted {
        true => ("Admitted", "The workload is admitted"),
        false => ("UnsatisfiedChecks", "The workload has not all checks ready"),
    };
    set_condition(workload, "Admitted", is_admitted, reason, message);
    let assignment = json!({ "name": "main", "flavors": { cks::GPU: run["flavor"] } });
    workload["status"]["admission"] =
        json!({ "clusterQueue": cluster_queue, "podSetAssignments": [assignment] });
}

fn object(kind: &str, namespace: Option<&str>, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("{}/v1beta2", queues::GROUP),
        "kind": kind,
        "metadata": { "name": name, "namespace": namespace },
        "spec": spec,
    })
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn pod_count(run: &Value) -> i64 {
    run["pods"].as_i64().unwrap_or(1)
}

fn gpus(run: &Value) -> i64 {
    run["gpus"].as_i64().unwrap_or(8)
}
