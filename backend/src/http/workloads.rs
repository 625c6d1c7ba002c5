//! The routes about what runs, or could run, on the pools.

use super::{
    audit::Attempt,
    extract::{Body, InCluster, loaded},
    failure::{Failure, Result},
};
use crate::{
    auth::Actor,
    cluster::{
        View,
        objects::{Bare, pod_of_template},
    },
    k8s::Collection,
};
use axum::{Extension, Json};
use pooldeck_shared::{
    findings::ownership::{Component, Components, classify},
    model::queues::Queues,
    withheld::WITHHELD,
    workloads::{
        capacity::{FitAnswer, FitRequest, LargestRuns},
        pod_spec::{Choices, Cluster, Placement, Wish},
    },
};
use serde_json::Value;
use std::sync::Arc;

fn with_cluster<T>(view: &View, answer: impl FnOnce(Cluster) -> T) -> T {
    let pools: Vec<_> = view.pools.values().map(|pool| pool.pool()).collect();
    let hosts: Vec<_> = view.hosts().map(|(host, _)| host).collect();
    answer(Cluster::new(&pools, &hosts, view.pods_known(), &view.context.catalog))
}

/// The pools, instance types, GPU classes and CPU types that a workload can ask for.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/placement",
    params(InCluster),
    responses((status = 200, body = Choices)),
)]
pub async fn choices(actor: Actor) -> Result<Json<Choices>> {
    Ok(Json(with_cluster(&*loaded(&actor, |sources| sources.nodes.clone()).await?, |cluster| {
        cluster.choices()
    })))
}

/// A Pod or Job spec that lands on the chosen hardware. Writes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/placement",
    params(InCluster),
    request_body = Wish,
    responses((status = 200, body = Placement)),
)]
pub async fn place(
    actor: Actor,
    Extension(attempt): Extension<Attempt>,
    Body(wish): Body<Wish>,
) -> Result<Json<Placement>> {
    attempt.needs_no_line();
    with_cluster(&*loaded(&actor, |sources| sources.nodes.clone()).await?, |cluster| {
        cluster.place(&wish)
    })
    .map(Json)
    .map_err(Failure::BadRequest)
}

/// Deployments and DaemonSets, sorted into CoreWeave's, yours and unknown from their own metadata.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/components",
    params(InCluster),
    responses((status = 200, body = Components)),
)]
pub async fn components(actor: Actor) -> Result<Json<Components>> {
    let mut components = Vec::new();
    for kind in ["Deployment", "DaemonSet"] {
        let component = |Bare { metadata }| {
            let by_helm = metadata
                .label("app.kubernetes.io/managed-by")
                .filter(|manager| *manager == "Helm")
                .map(|_| "no release is named".into());
            let release = metadata
                .annotations
                .get("meta.helm.sh/release-name")
                .map(|release| if actor.visibility.hides_pods() { WITHHELD } else { release })
                .map(|release| format!("release {release}"));
            let helm = release
                .or(metadata.label("helm.sh/chart").map(|chart| format!("chart {chart}")))
                .or(by_helm);
            let (owner, evidence) = classify(
                &metadata.namespace,
                actor.cluster.is_control_plane(&metadata.namespace),
                helm.as_deref(),
            );
            Component {
                kind: kind.into(),
                namespace: metadata.namespace,
                name: metadata.name,
                owner,
                evidence,
            }
        };
        let all = Collection::new("apps/v1", &format!("{}s", kind.to_lowercase()), None);
        let listed = actor.cluster.connection.list(&all, actor.as_user.as_ref(), component).await?;
        components.extend(listed.items);
    }
    components.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    Ok(Json(Components { components }))
}

/// What waits in each of Kueue's queues.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/queues",
    params(InCluster),
    responses((status = 200, body = Queues)),
)]
pub async fn queues(actor: Actor) -> Result<Json<Queues>> {
    Ok(Json(actor.cluster.queues(actor.as_user.as_ref()).await?))
}

/// The view, if what is free on its Nodes is known now.
async fn with_live_room(actor: &Actor) -> Result<Arc<View>> {
    loaded(actor, |sources| sources.nodes.clone()).await?;
    let view = loaded(actor, |sources| sources.pods.clone()).await?;
    let trouble = view.sources().nodes.trouble().or(view.sources().pods.trouble()).cloned();
    trouble.map_or(Ok(view), |trouble| Err(Failure::NoData(trouble)))
}

/// For each instance type, the largest run that could start now: in all, and in one rack, leaf group
/// or fabric.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/capacity",
    params(InCluster),
    responses((status = 200, body = LargestRuns)),
)]
pub async fn capacity(actor: Actor) -> Result<Json<LargestRuns>> {
    let types = with_cluster(&*with_live_room(&actor).await?, |cluster| cluster.largest_runs());
    Ok(Json(LargestRuns { zone: actor.cluster.connection.zone(), types }))
}

/// Whether so many Nodes in a shape, or a Job or a JobSet, would fit now. Writes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/fit",
    params(InCluster),
    request_body = FitRequest,
    responses((status = 200, body = FitAnswer)),
)]
pub async fn fit(
    actor: Actor,
    Extension(attempt): Extension<Attempt>,
    Body(request): Body<FitRequest>,
) -> Result<Json<FitAnswer>> {
    attempt.needs_no_line();
    let view = with_live_room(&actor).await?;
    let read = |template: &Value| {
        pod_of_template(template, "")
            .map_err(|error| format!("A Pod's template cannot be read: {error}."))
    };
    let sees_pods = |namespace: &str| actor.visibility.pods.covers(Some(namespace));
    let answer = with_cluster(&view, |cluster| cluster.fit(&request, &read, &sees_pods));
    answer.map(Json).map_err(Failure::BadRequest)
}
