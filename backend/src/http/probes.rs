//! What tells a balancer whether to send requests here.

use super::App;
use crate::cluster::View;
use axum::{
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Version, header},
    middleware::Next,
    response::Response,
};
use std::{sync::Arc, time::Duration};

/// Less than the second that a kubelet gives a probe.
const TIMEOUT: Duration = Duration::from_millis(700);

/// Ready once any cluster has been listed or has failed: a console that can say why a cluster is
/// down is worth reaching, and one that would answer "still loading" is not.
pub async fn ready(State(app): State<Arc<App>>) -> (StatusCode, &'static str) {
    let starts = app.clusters.iter().map(|cluster| {
        let mut views = cluster.views.subscribe();
        Box::pin(async move { views.wait_for(|view| has_started(view)).await.is_ok() })
    });
    let first = tokio::time::timeout(TIMEOUT, futures::future::select_all(starts)).await;
    if first.is_ok() && !app.draining.is_cancelled() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
    }
}

fn has_started(view: &View) -> bool {
    let sources = view.sources();
    ![&sources.pools, &sources.nodes, &sources.pods].iter().any(|source| source.is_pending())
}

/// A connection that is kept alive stays with this Pod, whatever the Service's endpoints say, and
/// its next request could meet the listener's end. So clients are asked to make a new one.
pub async fn close_while_draining(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let is_http_1 = request.version() <= Version::HTTP_11;
    let mut response = next.run(request).await;
    if is_http_1 && app.draining.is_cancelled() {
        // A WebSocket's answer has this header already.
        response
            .headers_mut()
            .entry(header::CONNECTION)
            .or_insert(HeaderValue::from_static("close"));
    }
    response
}
