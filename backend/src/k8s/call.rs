//! Requests to an API server, built with `kube::core`.

use super::{CallError, impersonation::Impersonation, protobuf};
use http::{HeaderValue, Request, header};
use kube::core::params::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions,
    ValidationDirective, VersionMatch, WatchParams,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pooldeck_shared::{cks, model::OWN_WRITER};
use serde_json::{Value, json};
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// After this a page is told that its watches wait, for a credential plugin or a busy server.
pub const WATCH_TIMEOUT: Duration = Duration::from_secs(2);
/// A page is held whole while it is cut down, so this bounds the memory of a list.
const PAGE: u32 = 250;
/// Whichever the API server's cache has.
pub const ANY_VERSION: &str = "0";
/// By these a review's dry run tells the guard to let it by. Anyone may, since it writes nothing.
/// A delete has no field manager, and a pool has no grace period.
pub const REVIEW_MANAGER: &str = "pooldeck-review";
pub const REVIEW_GRACE: u32 = 7665;

pub fn path_segment(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    if text.bytes().all(|byte| byte == b'.') {
        "-".into()
    } else {
        utf8_percent_encode(text, ESCAPED).to_string()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Write,
    /// The API server checks everything and saves nothing.
    DryRun,
}

/// The objects of one kind, or those of them that selectors pick.
#[derive(Clone)]
pub struct Collection {
    requests: kube::core::Request,
    fields: Option<String>,
    labels: Option<String>,
}

impl Collection {
    /// Across all namespaces, without `namespace`.
    pub fn new(api_version: &str, plural: &str, namespace: Option<&str>) -> Self {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let scope = match namespace {
            Some(namespace) => format!("/namespaces/{}", path_segment(namespace)),
            None => String::new(),
        };
        let path = format!("/{root}/{api_version}{scope}/{plural}");
        Self { requests: kube::core::Request::new(path), fields: None, labels: None }
    }

    pub fn pools(namespace: Option<&str>) -> Self {
        Self::new(cks::API_VERSION, "nodepools", namespace)
    }

    pub fn nodes() -> Self {
        Self::new("v1", "nodes", None)
    }

    pub fn pods() -> Self {
        Self::new("v1", "pods", None)
    }

    pub fn unfinished_pods() -> Self {
        Self::pods().with_fields("status.phase!=Succeeded,status.phase!=Failed")
    }

    pub fn events_of(kind: &str) -> Self {
        Self::new("v1", "events", None).with_fields(&format!("involvedObject.kind={kind}"))
    }

    pub fn namespaces() -> Self {
        Self::new("v1", "namespaces", None)
    }

    pub fn daemon_sets() -> Self {
        Self::new("apps/v1", "daemonsets", None)
    }

    /// Adds to the field selector.
    pub fn with_fields(self, selector: &str) -> Self {
        let fields = match &self.fields {
            Some(fields) => format!("{fields},{selector}"),
            None => selector.into(),
        };
        Self { fields: Some(fields), ..self }
    }

    pub fn with_labels(self, selector: &str) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }

    /// For reading one object with credentials that may list but not get.
    pub fn named(self, name: &str) -> Self {
        self.with_fields(&format!("metadata.name={name}"))
    }

    pub fn get(&self, name: &str) -> Call {
        Call::new(self.requests.get(name, &GetParams::default()))
    }

    pub(super) fn page(&self, continue_token: Option<String>) -> Call {
        self.list(ListParams { limit: Some(PAGE), continue_token, ..ListParams::default() })
    }

    /// All of it at once from the API server's cache, which has reached `version`.
    pub(super) fn cached(&self, version: &str) -> Call {
        self.list(ListParams::default().at(version).matching(VersionMatch::NotOlderThan))
    }

    fn list(&self, mut params: ListParams) -> Call {
        params.field_selector = self.fields.clone();
        params.label_selector = self.labels.clone();
        Call::new(self.requests.list(&params))
    }

    pub fn watch(&self, version: &str, seconds: u32) -> Call {
        let params = WatchParams {
            field_selector: self.fields.clone(),
            label_selector: self.labels.clone(),
            timeout: Some(seconds),
            ..WatchParams::default()
        };
        let call = Call::new(self.requests.watch(&params, version));
        Call { timeout: WATCH_TIMEOUT, ..call }
    }

    pub fn create(&self, object: &Value, mode: Mode) -> Call {
        let request = self.requests.create(&post_params(mode), object.to_string().into());
        // `PostParams` has no field for it.
        Call::new(request).with_query("fieldValidation=Strict")
    }

    pub fn merge_patch(&self, name: &str, patch: &Value, mode: Mode) -> Call {
        let params = PatchParams {
            dry_run: mode == Mode::DryRun,
            field_manager: Some(manager_for(mode)),
            field_validation: Some(ValidationDirective::Strict),
            ..PatchParams::default()
        };
        Call::new(self.requests.patch(name, &params, &Patch::Merge(patch)))
    }

    /// As a dry run. Unlike a create, an apply can be allowed for a single name.
    pub fn try_to_apply(&self, name: &str, object: &Value) -> Call {
        let params = PatchParams { dry_run: true, ..patch_params() };
        Call::new(self.requests.patch(name, &params, &Patch::Apply(object)))
    }

    pub fn strategic_patch(&self, name: &str, patch: &Value) -> Call {
        Call::new(self.requests.patch(name, &patch_params(), &Patch::Strategic(patch)))
    }

    pub fn strategic_patch_of_status(&self, name: &str, patch: &Value) -> Call {
        let patch = Patch::Strategic(patch);
        Call::new(self.requests.patch_subresource("status", name, &patch_params(), &patch))
    }

    /// For a collection of Pods. The API server refuses with 429 what a disruption budget forbids.
    pub fn evict(&self, name: &str, uid: &str, mode: Mode) -> Call {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "name": name },
            "deleteOptions": { "preconditions": { "uid": uid } },
        });
        let body = eviction.to_string().into();
        Call::new(self.requests.create_subresource("eviction", name, &post_params(mode), body))
    }

    /// With `uid`, a namesake that was made since is left alone.
    pub fn delete(&self, name: &str, uid: Option<&str>, mode: Mode) -> Call {
        let only = |uid: &str| Preconditions { uid: Some(uid.into()), resource_version: None };
        let params = DeleteParams {
            dry_run: mode == Mode::DryRun,
            grace_period_seconds: (mode == Mode::DryRun).then_some(REVIEW_GRACE),
            preconditions: uid.map(only),
            ..DeleteParams::default()
        };
        let call = Call::new(self.requests.delete(name, &params));
        // The body decides. This is for whoever reads only the URL, such as a gateway's log.
        if mode == Mode::DryRun { call.with_query("dryRun=All") } else { call }
    }
}

fn post_params(mode: Mode) -> PostParams {
    PostParams { dry_run: mode == Mode::DryRun, field_manager: Some(manager_for(mode)) }
}

fn manager_for(mode: Mode) -> String {
    if mode == Mode::DryRun { REVIEW_MANAGER } else { OWN_WRITER }.into()
}

fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(OWN_WRITER.into()), ..PatchParams::default() }
}

pub struct Call {
    /// `Err` says why it could not be built, which is reported when it is sent.
    request: Result<Request<Vec<u8>>, String>,
    as_user: Option<Impersonation>,
    pub(super) limit: Duration,
    /// How long it waits for a credential plugin, or for a server that says to try later, at most.
    pub(super) timeout: Duration,
}

impl Call {
    fn new(request: Result<Request<Vec<u8>>, impl ToString>) -> Self {
        let request = request.map_err(|error| error.to_string());
        Self { request, as_user: None, limit: TIME_LIMIT, timeout: TIME_LIMIT }
    }

    /// For what is no object, such as discovery.
    pub fn document(path: &str) -> Self {
        Self::new(Request::get(path).body(Vec::new()))
    }

    pub fn on_behalf_of(self, as_user: Option<&Impersonation>) -> Self {
        Self { as_user: as_user.cloned(), ..self }
    }

    pub fn within(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    pub(super) fn is_read(&self) -> bool {
        self.request.as_ref().is_ok_and(|request| request.method().is_safe())
    }

    /// A server that has no protobuf for the kind answers in JSON.
    pub(super) fn preferring_protobuf(self) -> Self {
        let request = self.request.and_then(|mut request| {
            let types = format!("{}, application/json", protobuf::MEDIA_TYPE);
            let types = HeaderValue::from_str(&types).map_err(|error| error.to_string())?;
            request.headers_mut().insert(header::ACCEPT, types);
            Ok(request)
        });
        Self { request, ..self }
    }

    /// `kube::core` has begun a query already.
    fn with_query(self, pair: &str) -> Self {
        let request = self.request.and_then(|mut request| {
            let uri = format!("{}&{pair}", request.uri()).parse::<http::Uri>();
            *request.uri_mut() = uri.map_err(|error| error.to_string())?;
            Ok(request)
        });
        Self { request, ..self }
    }

    pub(super) fn request(&self) -> Result<Request<kube::client::Body>, CallError> {
        let mut request = self.request.clone().map_err(CallError::Malformed)?;
        let headers = request.headers_mut();
        headers.insert(header::USER_AGENT, HeaderValue::from_static("pooldeck"));
        if let Some(Impersonation { user, groups, own_name }) = &self.as_user {
            headers.insert("impersonate-user", header_value(user)?);
            for group in groups {
                headers.append("impersonate-group", header_value(group)?);
            }
            if let Some(name) = own_name {
                // `OWN_NAME_EXTRA`, percent-encoded.
                headers.insert("impersonate-extra-pooldeck.dev%2fuser", header_value(name)?);
            }
        }
        Ok(request.map(Into::into))
    }
}

fn header_value(text: &str) -> Result<HeaderValue, CallError> {
    HeaderValue::from_str(text).map_err(|error| CallError::Credentials(error.to_string()))
}
