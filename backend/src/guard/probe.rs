//! Finds out whether the guard really answers, by the road that a write takes: a dry run of a pool
//! that does not exist, to which the guard replies with a warning.

use super::{
    Guard, Post,
    objects::{admission_objects, policy_of},
    request::{Answer, Request},
};
use crate::{
    cluster::Cluster,
    k8s::{CallError, Collection},
    settings::{GuardSettings, Settings},
};
use pooldeck_shared::{
    cks,
    guard::{Exemptions, GuardStatus, LONGEST_WARNING, Policy},
    text::printable,
    time::{DAY, Seconds},
};
use serde_json::{Value, json};
use std::time::Duration;

/// The chart allows Pooldeck to apply a pool of this name.
const PROBE: &str = "pooldeck-guard-probe";
const ASKS_FOR_WRITERS: &str = "pooldeck.dev/list-writers";
const ANSWERS: &str = "Pooldeck's guard answers, in the mode ";
const WRITER: &str = "Pooldeck's guard has seen ";
const WRITERS_SEEN_FOR: Seconds = 30 * DAY;
const TIME_FOR_WRITERS: Duration = Duration::from_secs(3);
/// For a cluster that has no pool to take the type from.
const ANY_TYPE: &str = "cd-gp-i64-erapids";

/// With `with_writers` it also gives those, as the doctor lists them.
pub async fn examine(
    cluster: &Cluster,
    settings: &Settings,
    own: &GuardSettings,
    with_writers: bool,
) -> (GuardStatus, Vec<String>) {
    let (warnings, policy) =
        tokio::join!(probe(cluster, with_writers), policy_in(cluster, &own.name));
    let said =
        |lead: &'static str| warnings.iter().flatten().filter_map(move |it| it.strip_prefix(lead));
    let mode = said(ANSWERS).find_map(|mode| mode.parse().ok());
    let wanted = settings.policy(own, Some(cluster.name()));
    let status = GuardStatus {
        mode: mode.unwrap_or(own.mode),
        answers: warnings.is_ok().then_some(mode.is_some()),
        doubt: warnings.as_ref().err().map(doubt),
        is_policy_current: policy.as_ref().map(|policy| policy.acts_like(&wanted)),
        in_policy: policy.map(|policy| policy.pools).unwrap_or_default(),
    };
    (status, said(WRITER).map(String::from).collect())
}

/// In words of our own, since the API server's name the user.
fn doubt(error: &CallError) -> String {
    match error.code() {
        _ if error.is_policy_denial() => "Another policy of the cluster refuses it.".into(),
        Some(403) => format!("Pooldeck may not create and patch a pool named {PROBE}."),
        Some(400 | 422) => "The cluster finds its pool invalid.".into(),
        _ => "The API server did not answer.".into(),
    }
}

async fn probe(cluster: &Cluster, with_writers: bool) -> Result<Vec<String>, CallError> {
    let view = cluster.view();
    let mut specs = view.pools.values().map(|known| &known.pool().spec);
    let usual = specs.find(|spec| spec.target_racks.is_none());
    let pool = json!({
        "apiVersion": cks::API_VERSION,
        "kind": cks::KIND,
        "metadata": { "name": PROBE, "annotations": { ASKS_FOR_WRITERS: with_writers.to_string() } },
        "spec": { "instanceType": usual.map_or(ANY_TYPE, |it| &it.instance_type), "targetNodes": 0 },
    });
    let call = Collection::pools(view.home.as_deref()).try_to_apply(PROBE, &pool);
    Ok(cluster.connection.answer::<Value>(&call).await?.warnings)
}

/// `None` if it cannot be read. One that is missing, or is not bound, covers nothing.
async fn policy_in(cluster: &Cluster, name: &str) -> Option<Policy> {
    let get =
        async |plural| match cluster.connection.json(&admission_objects(plural).get(name)).await {
            Err(error) if error.is_not_found() => Some(Value::Null),
            live => live.ok(),
        };
    let policy = get("validatingadmissionpolicies").await?;
    let binding = &get("validatingadmissionpolicybindings").await?["spec"];
    let actions = binding["validationActions"].as_array();
    let denies =
        binding["policyName"] == name && actions.is_some_and(|all| all.contains(&"Deny".into()));
    let nothing = Policy { pools: Vec::new(), exempt: Exemptions::default() };
    Some(policy_of(&policy).filter(|_| denies).unwrap_or(nothing))
}

impl Guard {
    pub(super) async fn answer_probe(&self, post: &Post, request: &Request) -> Option<Answer> {
        if !request.dry_run || request.pool_name() != PROBE {
            return None;
        }
        let mut warnings = vec![format!("{ANSWERS}{}", self.own.mode)];
        if request.object["metadata"]["annotations"][ASKS_FOR_WRITERS] == "true" {
            let writers = self.writers(&post.cluster).await.into_iter();
            let writers = writers.map(|writer| format!("{WRITER}{writer}"));
            warnings.extend(writers.filter(|line| line.len() <= LONGEST_WARNING));
        }
        Some(Answer::Passed(warnings))
    }

    /// As the doctor lists them. Without the database there are none.
    pub async fn writers(&self, cluster: &Cluster) -> Vec<String> {
        let read = async {
            let cluster_id = self.database.cluster_id(cluster).await;
            self.database.system_writers(&cluster_id, cluster.now() - WRITERS_SEEN_FOR).await.ok()
        };
        let writers = tokio::time::timeout(TIME_FOR_WRITERS, read).await.ok().flatten();
        let line = |user: String| {
            let standing = if self.own.exempt.cover(&user) { "exempt" } else { "not exempt" };
            format!("{} ({standing})", printable(&user))
        };
        writers.into_iter().flatten().map(line).collect()
    }
}
