//! An API server that says to try later, or refuses in protobuf. The replies are as Kubernetes'
//! source makes them.

use crate::k8s::{Call, CallError, Collection, Connection, Mode};
use axum::{body::Body, http::Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{convert::Infallible, sync::Arc};

fn reply(code: u16, retry_after: Option<&str>, body: impl Into<Body>) -> Response<Body> {
    let headers = retry_after.into_iter();
    let builder = headers.fold(Response::builder(), |all, wait| all.header("retry-after", wait));
    builder.status(code).body(body.into()).unwrap()
}

/// Priority and fairness answers in plain text.
fn too_many(retry_after: &str) -> Response<Body> {
    reply(429, Some(retry_after), "Too many requests, please try again later.\n")
}

/// It gives these replies, and success after them. The list has the body of each request.
fn server(replies: Vec<Response<Body>>) -> (Connection, Arc<Mutex<Vec<Vec<u8>>>>) {
    let (replies, seen) =
        (Arc::new(Mutex::new(replies.into_iter())), Arc::<Mutex<Vec<_>>>::default());
    let noted = seen.clone();
    let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let (replies, seen) = (replies.clone(), noted.clone());
        async move {
            let body = request.into_body().collect_bytes().await.unwrap();
            seen.lock().push(body.to_vec());
            Ok::<_, Infallible>(replies.lock().next().unwrap_or_else(|| reply(200, None, "{}")))
        }
    });
    (Connection::fixed("test", kube::Client::new(service, "default")), seen)
}

/// How often the call was sent, and what came of it.
async fn tries(call: Call, replies: Vec<Response<Body>>) -> (usize, Result<Value, CallError>) {
    let (connection, seen) = server(replies);
    let result = connection.json(&call).await;
    let seen = seen.lock();
    assert!(seen.iter().all(|body| *body == seen[0]));
    (seen.len(), result)
}

fn read() -> Call {
    Collection::nodes().get("n")
}

fn write() -> Call {
    Collection::pools(None).merge_patch("p", &json!({ "spec": {} }), Mode::Write)
}

fn eviction() -> Call {
    Collection::new("v1", "pods", Some("research")).evict("train", "uid", Mode::Write)
}

#[tokio::test]
async fn any_call_that_meets_a_429_is_sent_again() {
    for call in [read(), write(), eviction(), Collection::nodes().watch("1", 20)] {
        assert!(matches!(tries(call, vec![too_many("0"), too_many("0")]).await, (3, Ok(_))));
    }
}

#[tokio::test]
async fn a_server_that_stays_busy_is_given_up_on_and_the_write_is_not_in_doubt() {
    let (sent, result) = tries(write(), (0..20).map(|_| too_many("0")).collect()).await;
    assert_eq!((sent, result.unwrap_err().leaves_doubt()), (11, false));
    let (sent, result) = tries(write(), vec![too_many("32")]).await;
    assert_eq!(sent, 1);
    assert!(result.unwrap_err().to_string().ends_with("Try again in 32 seconds."));
}

#[tokio::test]
async fn a_write_that_may_have_landed_is_never_sent_again() {
    for code in [500, 503, 504] {
        let timeout = || vec![reply(code, Some("0"), "{}")];
        assert!(matches!(tries(read(), timeout()).await, (2, Ok(_))));
        let (sent, result) = tries(write(), timeout()).await;
        assert_eq!((sent, result.unwrap_err().leaves_doubt()), (1, true));
    }
}

#[tokio::test]
async fn a_budgets_429_is_an_answer_even_with_retry_after() {
    let cause = "The disruption budget keep is still being processed by the server.";
    let status =
        json!({ "details": { "causes": [{ "reason": "DisruptionBudget", "message": cause }] } });
    let (sent, result) = tries(eviction(), vec![reply(429, Some("0"), status.to_string())]).await;
    assert_eq!((sent, result.unwrap_err().is_budget_refusal()), (1, true));
}

#[tokio::test]
async fn a_403_on_a_protobuf_list_names_the_permission() {
    let field = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let message = r#"nodes is forbidden: User "ada" cannot list resource "nodes""#;
    let status =
        [field(1, b""), field(2, b"Failure"), field(3, message.as_bytes()), field(4, b"Forbidden")];
    let kind = [field(1, b"v1"), field(2, b"Status")].concat();
    let body = [b"k8s\0".to_vec(), field(1, &kind), field(2, &status.concat())].concat();
    let mut refusal = reply(403, None, body);
    refusal
        .headers_mut()
        .insert("content-type", "application/vnd.kubernetes.protobuf".parse().unwrap());
    let (connection, _) = server(vec![refusal]);
    let nodes = Collection::nodes();
    let listed = connection
        .list_in_protobuf(&nodes, |item| Ok(item.into()), false, |node: Value| node)
        .await;
    assert!(listed.err().unwrap().to_string().starts_with(message));
}
