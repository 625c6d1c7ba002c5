//! RBAC for the in-memory API server: it answers reviews, and judges no request.
//! `e2e/hosting/rights.spec.ts` holds Pooldeck to a real one.

use super::{
    replica::Replica,
    world::{Fault, Seen, World},
};
use crate::database::Location;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::Arc;

/// Every user's rules, each as `VERBS RESOURCES [NAMES] [in NAMESPACE]`, with commas between several.
#[derive(Clone, Default)]
pub struct Authorizer {
    rules: Arc<Mutex<Vec<Value>>>,
    /// As with a webhook, the rules cannot be listed.
    pub is_blind: bool,
}

pub fn is_review(request: &Seen) -> bool {
    request.uri().path().contains("authorization.k8s.io")
}

impl Authorizer {
    pub fn allow(&self, rules: &[&str]) {
        let rule = |text: &&str| {
            let (text, namespace) =
                text.split_once(" in ").map_or((*text, None), |(text, it)| (text, Some(it)));
            let mut lists = text.split(' ').map(|list| list.split(',').collect::<Vec<_>>());
            json!({
                "verbs": lists.next(),
                "resources": lists.next(),
                "resourceNames": lists.next().unwrap_or_default(),
                "apiGroups": ["*"],
                "namespace": namespace,
            })
        };
        *self.rules.lock() = rules.iter().map(rule).collect();
    }

    pub fn answer(&self, request: &Seen) -> Option<Fault> {
        let review: Value = serde_json::from_slice(request.body()).ok()?;
        let rules = self.rules.lock();
        let status = match review["kind"].as_str()? {
            "SelfSubjectRulesReview" if self.is_blind => json!({ "incomplete": true }),
            "SelfSubjectRulesReview" => {
                let here = rules.iter().filter(|rule| holds_in(rule, &review["spec"]));
                json!({ "resourceRules": Vec::from_iter(here), "incomplete": false })
            }
            "SubjectAccessReview" => {
                let asked = &review["spec"]["resourceAttributes"];
                json!({ "allowed": rules.iter().any(|rule| allows(rule, asked)) })
            }
            _ => return None,
        };
        Some(Fault::Answer(json!({ "status": status })))
    }

    /// A Pooldeck in RBAC mode, whose reviews this answers.
    pub async fn host(&self, world: &World) -> Replica {
        let authorizer = self.clone();
        world.misbehave(move |request| authorizer.answer(request));
        let (rbac, guard) =
            (json!({ "prefix": "pd:", "groups": [] }), json!({ "mode": "enforce" }));
        let settings = json!({ "rbac": rbac, "namespace": "pooldeck", "guard": guard });
        Replica::start_with(world, Location::Memory { for_want_of_folder: None }, settings).await
    }
}

fn holds_in(rule: &Value, asked: &Value) -> bool {
    rule["namespace"].is_null() || rule["namespace"] == asked["namespace"]
}

fn allows(rule: &Value, asked: &Value) -> bool {
    let has = |list: &str, wanted: &Value| {
        rule[list].as_array().unwrap().iter().any(|each| each == wanted || each == "*")
    };
    let resource =
        ["resource", "subresource"].map(|part| asked[part].as_str().unwrap_or_default()).join("/");
    holds_in(rule, asked)
        && has("verbs", &asked["verb"])
        && has("resources", &resource.trim_end_matches('/').into())
        && (rule["resourceNames"] == json!([]) || has("resourceNames", &asked["name"]))
}
