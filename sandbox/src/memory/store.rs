//! Objects, their versions, and the log that watches read.

use super::{admission, refusal::Refusal, selection::Selection};
use crate::{
    api::{items, name},
    clock::now,
};
use axum::{Json, http::StatusCode};
use pooldeck_shared::{manifest::without_nulls, time::timestamp};
use serde_json::{Value, json};
use std::collections::{BTreeMap, VecDeque};
use tokio::sync::watch;

const LOG_LENGTH: usize = 4000;
const KINDS: [&str; 15] = [
    "NodePool",
    "Node",
    "Pod",
    "Event",
    "Namespace",
    "ConfigMap",
    "Secret",
    "DaemonSet",
    "Deployment",
    "Workload",
    "LocalQueue",
    "ClusterQueue",
    "ResourceFlavor",
    "PodDisruptionBudget",
    "SunkCluster",
];

#[derive(Clone, Debug)]
pub struct Address {
    version: String,
    kind: &'static str,
    namespace: Option<String>,
    pub name: Option<String>,
    status: bool,
    pub is_eviction: bool,
}

impl Address {
    pub fn parse(path: &str) -> Option<Self> {
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        let (version, rest) = match parts.as_slice() {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => {
                (Some((*namespace).into()), rest)
            }
            _ => (None, rest),
        };
        let kind = KINDS
            .into_iter()
            .find(|kind| rest.first() == Some(&&*format!("{}s", kind.to_lowercase())))?;
        Some(Self {
            version,
            kind,
            namespace,
            name: rest.get(1).map(|name| (*name).into()),
            status: rest.get(2) == Some(&"status"),
            is_eviction: kind == "Pod" && rest.get(2) == Some(&"eviction"),
        })
    }

    fn key(&self) -> Key {
        (self.kind, self.namespace.clone(), self.name.clone())
    }

    fn covers(&self, (kind, namespace, _): &Key) -> bool {
        self.kind == *kind && (self.namespace.is_none() || self.namespace == *namespace)
    }
}

type Key = (&'static str, Option<String>, Option<String>);

#[derive(Clone, Copy)]
pub struct Options {
    pub dry_run: bool,
    pub strict: bool,
    pub strategic: bool,
}

/// One write, as a watch needs it.
struct Entry {
    version: u64,
    key: Key,
    before: Option<Value>,
    /// For a deletion, the object's last state.
    object: Value,
    is_deleted: bool,
}

impl Entry {
    /// To a watch, an object that stops being selected is deleted.
    fn event_type(&self, selection: &Selection) -> Option<&'static str> {
        let was_selected = self.before.as_ref().is_some_and(|before| selection.covers(before));
        let is_selected = !self.is_deleted && selection.covers(&self.object);
        match (was_selected, is_selected) {
            (false, true) => Some("ADDED"),
            (true, true) => Some("MODIFIED"),
            (true, false) => Some("DELETED"),
            (false, false) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Write {
    Put,
    Remove,
}

pub struct Store {
    objects: BTreeMap<Key, Value>,
    log: VecDeque<Entry>,
    version: watch::Sender<u64>,
    random: fastrand::Rng,
}

impl Store {
    pub fn new(number: u32) -> Self {
        let mut store = Self {
            objects: BTreeMap::new(),
            log: VecDeque::new(),
            version: watch::Sender::default(),
            random: fastrand::Rng::with_seed(1),
        };
        let kube_system = json!({
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {
                "name": "kube-system",
                "uid": format!("5a4db0c5-0000-4000-8000-{number:012}"),
                "creationTimestamp": timestamp(now()),
            },
        });
        store.commit(("Namespace", None, Some("kube-system".into())), Write::Put, kube_system);
        store
    }

    pub fn restored(objects: &[Value]) -> Self {
        let mut store = Self::new(1);
        for kind in KINDS {
            for object in objects.iter().filter(|object| object["kind"] == kind) {
                let namespace = object["metadata"]["namespace"].as_str().map(String::from);
                let key = (kind, namespace, Some(name(object).into()));
                store.commit(key, Write::Put, object.clone());
            }
        }
        store
    }

    pub fn subscribe(&self) -> watch::Receiver<u64> {
        self.version.subscribe()
    }

    pub fn list(&self, address: &Address, selection: &Selection) -> Json<Value> {
        let objects = self
            .objects
            .iter()
            .filter(|(key, object)| address.covers(key) && selection.covers(object));
        let metadata = json!({ "resourceVersion": self.version.borrow().to_string() });
        let mut list = json!({
            "apiVersion": address.version,
            "kind": format!("{}List", address.kind),
            "metadata": metadata,
        });
        list["items"] = objects.map(|(_, object)| object.clone()).collect();
        Json(list)
    }

    /// The watch's lines after `since`, and the version that they reach.
    pub fn changes(&self, address: &Address, since: u64, selection: &Selection) -> (String, u64) {
        let line = |kind: &str, object: &Value| {
            json!({ "type": kind, "object": object }).to_string() + "\n"
        };
        if self.log.front().is_some_and(|oldest| oldest.version > since + 1) {
            return (
                line("ERROR", &json!({ "kind": "Status", "code": 410, "reason": "Expired" })),
                u64::MAX,
            );
        }
        let first = self.log.partition_point(|entry| entry.version <= since);
        let mut lines = String::new();
        for entry in self.log.range(first..).filter(|entry| address.covers(&entry.key)) {
            if let Some(kind) = entry.event_type(selection) {
                lines += &line(kind, &entry.object);
            }
        }
        (lines, *self.version.borrow())
    }

    pub fn get(&self, address: &Address) -> Result<Value, Refusal> {
        self.objects
            .get(&address.key())
            .cloned()
            .ok_or_else(|| Refusal::not_found(address.name.as_deref().unwrap_or_default()))
    }

    pub fn create(
        &mut self,
        mut address: Address,
        object: Value,
        options: Options,
    ) -> Result<Value, Refusal> {
        let mut object = without_nulls(&object);
        address.name = Some(name(&object).into());
        if address.kind != "Node" {
            object.as_object_mut().map(|object| object.remove("status"));
        }
        admission::admit(address.kind, &mut object, None, options.strict)?;
        if self.objects.contains_key(&address.key()) {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "AlreadyExists",
                format!("\"{}\" already exists", name(&object)),
            ));
        }
        let uid = [8, 4, 4, 4, 12]
            .map(|digits| (0..digits).map(|_| self.random.digit(16)).collect::<String>())
            .join("-");
        let metadata = &mut object["metadata"];
        metadata["uid"] = uid.into();
        metadata["generation"] = 1.into();
        // Unlike a real server it takes a creation time as given, so that the demo's fleet can have
        // a past.
        if metadata["creationTimestamp"].is_null() {
            metadata["creationTimestamp"] = timestamp(now()).into();
        }
        Ok(if options.dry_run { object } else { self.commit(address.key(), Write::Put, object) })
    }

    pub fn patch(
        &mut self,
        address: &Address,
        mut patch: Value,
        options: Options,
    ) -> Result<Value, Refusal> {
        let old = self.get(address)?;
        check_preconditions(&old, &patch["metadata"])?;
        if options.strategic && patch["status"]["conditions"].is_array() {
            patch["status"]["conditions"] =
                merge_conditions(&old["status"]["conditions"], &patch["status"]["conditions"]);
        }
        patch
            .as_object_mut()
            .into_iter()
            .for_each(|patch| patch.retain(|key, _| (key == "status") == address.status));
        let mut new = old.clone();
        json_patch::merge(&mut new, &patch);
        admission::admit(address.kind, &mut new, Some(&old), options.strict)?;
        if new["spec"] != old["spec"] {
            new["metadata"]["generation"] =
                (old["metadata"]["generation"].as_i64().unwrap_or(0) + 1).into();
        }
        let released = new["metadata"]["deletionTimestamp"].is_string()
            && items(&new["metadata"]["finalizers"]).is_empty();
        Ok(if options.dry_run || new == old {
            new
        } else {
            self.commit(address.key(), if released { Write::Remove } else { Write::Put }, new)
        })
    }

    pub fn delete(
        &mut self,
        address: &Address,
        body: &Value,
        options: Options,
    ) -> Result<Value, Refusal> {
        let mut object = self.get(address)?;
        check_preconditions(&object, &body["preconditions"])?;
        let mut write = Write::Remove;
        if !items(&object["metadata"]["finalizers"]).is_empty() {
            if object["metadata"]["deletionTimestamp"].is_null() {
                object["metadata"]["deletionTimestamp"] = timestamp(now()).into();
            }
            write = Write::Put;
        }
        Ok(if options.dry_run { object } else { self.commit(address.key(), write, object) })
    }

    /// No controller keeps a budget's status here, so it allows what it was last given.
    pub fn evict(
        &mut self,
        pod: &Address,
        body: &Value,
        options: Options,
    ) -> Result<Value, Refusal> {
        let labels = self.get(pod)?["metadata"]["labels"].take();
        let forbids = |((kind, namespace, _), budget): (&Key, &Value)| {
            let mut wanted =
                budget["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
            *kind == "PodDisruptionBudget"
                && *namespace == pod.namespace
                && wanted.all(|(key, value)| labels[key] == *value)
                && budget["status"]["disruptionsAllowed"].as_i64() < Some(1)
        };
        if self.objects.iter().any(forbids) {
            let message = "Cannot evict pod as it would violate the pod's disruption budget.";
            let refusal =
                Refusal::new(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests", message.into());
            let cause = json!({ "reason": "DisruptionBudget", "message": message });
            return Err(Refusal { causes: vec![cause], ..refusal });
        }
        self.delete(pod, &body["deleteOptions"], options)?;
        Ok(json!({ "kind": "Status", "apiVersion": "v1", "status": "Success", "code": 201 }))
    }

    fn commit(&mut self, key: Key, write: Write, mut object: Value) -> Value {
        let version = *self.version.borrow() + 1;
        object["metadata"]["resourceVersion"] = version.to_string().into();
        let before = match write {
            Write::Put => self.objects.insert(key.clone(), object.clone()),
            Write::Remove => self.objects.remove(&key),
        };
        let is_deleted = write == Write::Remove;
        self.log.push_back(Entry { version, key, before, object: object.clone(), is_deleted });
        if self.log.len() > LOG_LENGTH {
            self.log.pop_front();
        }
        self.version.send_replace(version);
        object
    }
}

fn check_preconditions(object: &Value, wanted: &Value) -> Result<(), Refusal> {
    match ["uid", "resourceVersion"]
        .into_iter()
        .find(|key| wanted[key].is_string() && wanted[key] != object["metadata"][key])
    {
        Some(key) => Err(Refusal::new(
            StatusCode::CONFLICT,
            "Conflict",
            format!("the object's {key} has changed"),
        )),
        None => Ok(()),
    }
}

fn merge_conditions(old: &Value, patch: &Value) -> Value {
    let mut all = items(old).to_vec();
    for condition in items(patch) {
        match all.iter_mut().find(|existing| existing["type"] == condition["type"]) {
            Some(existing) => json_patch::merge(existing, condition),
            None => all.push(condition.clone()),
        }
    }
    all.into()
}
