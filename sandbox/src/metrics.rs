//! An exporter of the series that CoreWeave documents, for a real Prometheus to scrape.

use crate::api::{self, NODES, PODS, POOLS, name, namespace, text};
use anyhow::Result;
use axum::{Router, extract::State, routing::get};
use kube::Client;
use pooldeck_shared::cks::{self, label};
use serde_json::Value;

/// On a Pod: how busy its GPUs are.
const GPU_PERCENT: &str = "sandbox.pooldeck.dev/gpu-percent";
/// On a `slurmd`: its job, as `ID ACCOUNT NAME`.
const SLURM_JOB: &str = "sandbox.pooldeck.dev/slurm-job";
const USUAL_PERCENT: &str = "90";

pub fn exporter(client: Client, cluster: String) -> Router {
    let scrape = async move |State((client, cluster)): State<(Client, String)>| {
        series(&client, &cluster).await.map_err(|_| http::StatusCode::BAD_GATEWAY)
    };
    Router::new().route("/metrics", get(scrape)).with_state((client, cluster))
}

fn line(name: &str, labels: &[(&str, &str)], value: impl std::fmt::Display) -> String {
    let pair = |(key, text): &(&str, &str)| format!("{key}={}", Value::from(*text));
    format!("{name}{{{}}} {value}\n", Vec::from_iter(labels.iter().map(pair)).join(","))
}

fn gpus(quantities: &Value) -> usize {
    let amount = &quantities[cks::GPU];
    text(amount).parse().ok().or(amount.as_u64()).unwrap_or(0) as usize
}

fn gpus_of_pod(pod: &Value) -> usize {
    gpus(&pod["spec"]["containers"][0]["resources"]["limits"])
}

async fn series(client: &Client, cluster: &str) -> Result<String> {
    let pods = api::list(client, PODS).await?;
    let nodes = api::list(client, NODES).await?;
    let mut lines = String::new();
    for node in &nodes {
        let here = pods.iter().filter(|pod| pod["spec"]["nodeName"] == name(node));
        let mut holders = here.flat_map(|pod| std::iter::repeat_n(pod, gpus_of_pod(pod)));
        for gpu in 0..gpus(&node["status"]["allocatable"]) {
            let holder = holders.next();
            let percent = holder.map_or("0", |pod| {
                pod["metadata"]["annotations"][GPU_PERCENT].as_str().unwrap_or(USUAL_PERCENT)
            });
            let labels = [
                ("cluster", cluster),
                ("node", name(node)),
                ("gpu", &gpu.to_string()),
                ("namespace", holder.map_or("", namespace)),
            ];
            lines += &line("DCGM_FI_DEV_GPU_UTIL", &labels, percent);
        }
    }
    lines.extend(pods.iter().filter_map(slurm_job));
    for pool in api::list(client, POOLS).await? {
        let is_member = |node: &&Value| node["metadata"]["labels"][label::POOL] == name(&pool);
        let labels = [("cluster", cluster), ("node_pool_name", name(&pool))];
        lines += &line("billing:instance:total", &labels, nodes.iter().filter(is_member).count());
    }
    Ok(lines)
}

fn slurm_job(slurmd: &Value) -> Option<String> {
    let (id, rest) = slurmd["metadata"]["annotations"][SLURM_JOB].as_str()?.split_once(' ')?;
    let (account, job_name) = rest.split_once(' ')?;
    let job = [("slurm_cluster", "slurm"), ("id", id), ("account", account)];
    let with = |more: (&str, &str), name, value| line(name, &[&job[..], &[more]].concat(), value);
    let node = ("node", name(slurmd));
    let state = with(("name", job_name), "slurm_job_state", 1);
    let placed = with(node, "slurm_job_gpus_allocated", gpus_of_pod(slurmd));
    Some(state + &placed + &with(node, "slurm_job_uptime_seconds", 600))
}
