//! A small API server in memory, with only the calls that the console and the controller make.
//! `e2e/api/contract.spec.ts` holds it to the answers of a real one.

mod admission;
mod refusal;
mod selection;
mod store;

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, Uri, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures::StreamExt;
use pooldeck_shared::cks;
use refusal::Refusal;
use selection::Selection;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};
use store::{Address, Options, Store};

#[derive(Clone)]
struct Shared(Arc<Mutex<Store>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An empty cluster, but for `kube-system`. Clones of the router share its objects.
pub fn server() -> Router {
    numbered_server(1)
}

/// Each number gives `kube-system` another uid, which is what tells clusters apart.
pub fn numbered_server(number: u32) -> Router {
    serve(Store::new(number))
}

/// A cluster as it was saved, with the same uids.
pub fn restored_server(objects: &[Value]) -> Router {
    serve(Store::restored(objects))
}

fn serve(store: Store) -> Router {
    let discovery = json!({
        "kind": "APIResourceList",
        "resources": [{ "name": "nodepools", "kind": cks::KIND, "namespaced": false }],
    });
    let openapi = json!({
        "components": {
            "schemas": { "com.coreweave.compute.v1alpha1.NodePool": admission::schema() },
        },
    });
    let kueue = json!({ "kind": "APIGroup", "preferredVersion": { "version": "v1beta2" } });
    let allowed = (StatusCode::CREATED, Json(json!({ "status": { "allowed": true } })));
    Router::new()
        .route("/apis/compute.coreweave.com/v1alpha1", get(Json(discovery)))
        .route("/openapi/v3/apis/compute.coreweave.com/v1alpha1", get(Json(openapi)))
        .route("/apis/kueue.x-k8s.io", get(Json(kueue)))
        .route("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", post(allowed))
        .fallback(handle)
        .with_state(Shared(Arc::new(Mutex::new(store))))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = json!({
            "kind": "Status", "apiVersion": "v1", "status": "Failure",
            "code": self.code.as_u16(), "reason": self.reason, "message": self.message, "details": {
                "causes": self.causes,
            },
        });
        (self.code, Json(status)).into_response()
    }
}

type Parameters = HashMap<String, String>;

async fn handle(
    State(store): State<Shared>,
    method: Method,
    uri: Uri,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Refusal> {
    let address = Address::parse(uri.path()).ok_or_else(|| Refusal::not_found(uri.path()))?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let options = Options {
        // A delete may carry its options in the body.
        dry_run: query.contains_key("dryRun")
            || (method == Method::DELETE && body["dryRun"][0] == "All"),
        strict: query.get("fieldValidation").is_some_and(|mode| mode == "Strict"),
        strategic: headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind == "application/strategic-merge-patch+json"),
    };
    let response = match (method, &address.name) {
        (Method::GET, None) if query.contains_key("watch") => watch(store, address, &query)?,
        (Method::GET, None) => store.lock().list(&address, &selection(&query)?).into_response(),
        (Method::GET, Some(_)) => Json(store.lock().get(&address)?).into_response(),
        (Method::POST, None) => {
            let created = store.lock().create(address, body, options)?;
            (StatusCode::CREATED, Json(created)).into_response()
        }
        (Method::POST, Some(_)) if address.is_eviction => {
            let status = store.lock().evict(&address, &body, options)?;
            (StatusCode::CREATED, Json(status)).into_response()
        }
        (Method::PATCH, Some(_)) => {
            Json(store.lock().patch(&address, body, options)?).into_response()
        }
        (Method::DELETE, Some(_)) => {
            Json(store.lock().delete(&address, &body, options)?).into_response()
        }
        _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
    };
    Ok(response)
}

fn selection(query: &Parameters) -> Result<Selection, Refusal> {
    let parameter = |name| query.get(name).map_or("", String::as_str);
    Selection::parse(parameter("labelSelector"), parameter("fieldSelector"))
}

fn watch(store: Shared, address: Address, query: &Parameters) -> Result<Response, Refusal> {
    let number = |name| query.get(name).and_then(|text| text.parse::<u64>().ok());
    let since = number("resourceVersion").unwrap_or(0);
    let timeout = Duration::from_secs(number("timeoutSeconds").unwrap_or(300));
    let selection = selection(query)?;
    let changed = store.lock().subscribe();
    let lines = futures::stream::unfold((since, changed), move |(since, mut changed)| {
        let store = store.clone();
        let address = address.clone();
        let selection = selection.clone();
        async move {
            changed.wait_for(|version| *version > since).await.ok()?;
            let (lines, reached) = store.lock().changes(&address, since, &selection);
            Some((Ok::<_, Infallible>(lines), (reached, changed)))
        }
    });
    Ok(Body::from_stream(lines.take_until(tokio::time::sleep(timeout))).into_response())
}
