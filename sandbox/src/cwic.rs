//! A stand-in for `cwic`. What the real one sends is not public: these writes mean something to the
//! sandbox only.

use crate::{
    api::{self, name},
    objects::set_condition,
    profile::Profile,
};
use anyhow::{Context, Result, bail, ensure};
use kube::Client;
use pooldeck_shared::{
    cks::{label, state},
    model::Pool,
};
use serde_json::Value;

pub(crate) const ROLLOUT: &str = "sandbox.pooldeck.dev/rollout";

/// `answer` is what was typed at the prompt.
pub async fn run(client: &Client, arguments: &[String], answer: &str) -> Result<String> {
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if words == ["version"] {
        return Ok("[simulated cwic] 0.0.0".into());
    }
    let (collection, names) = match words.as_slice() {
        ["node", "reboot", "--safe", "--reconfigure", nodes @ ..]
        | ["node", "reboot", "--unset", nodes @ ..] => (api::NODES, nodes),
        ["nodepool", "rollout", _, _] => (api::POOLS, &words[3..]),
        ["nodepool", "upgrade", _] | ["nodepool", "rollback", _, _] => (api::POOLS, &words[2..3]),
        _ => bail!("the stand-in for cwic does not know: {}", words.join(" ")),
    };
    ensure!(words[0] == "node" || answer.trim() == "y", "cancelled at the prompt");
    for wanted in names {
        // The controller writes to the same objects.
        let mut attempts = 0..5;
        while let Err(error) = apply(client, collection, wanted, &words).await {
            attempts.next().ok_or(error)?;
        }
    }
    Ok(format!("[simulated cwic] done: {}", words.join(" ")))
}

async fn apply(client: &Client, collection: &str, wanted: &str, words: &[&str]) -> Result<()> {
    let all =
        api::list(client, &format!("{collection}?fieldSelector=metadata.name%3D{wanted}")).await?;
    let old = all
        .iter()
        .find(|object| name(object) == wanted)
        .with_context(|| format!("{wanted} not found"))?;
    let mut new = old.clone();
    let status = Pool::of(old).status;
    let mut event = None;
    match (words[1], words[2]) {
        ("upgrade", _) => {
            Profile::of(&status.pending.context("no pending configuration")?).stage(&mut new);
            event = Some("CWManualUpgradeTrigger");
        }
        ("rollback", _) => {
            let revision = status.revisions.iter().find(|revision| revision.profile == words[3]);
            Profile::of(revision.context("no such revision")?).stage(&mut new);
            event = Some("CWManualRollbackTrigger");
        }
        ("rollout", verb) => {
            new["metadata"]["annotations"][ROLLOUT] =
                Value::from((verb == "start").then_some("running"))
        }
        (_, "--unset") => {
            set_condition(&mut new, "PendingPhaseState", false, state::NONE, "");
            new["metadata"]["labels"][label::PENDING_STATE] = state::NONE.into();
        }
        _ => {
            _ = set_condition(
                &mut new,
                "PendingPhaseState",
                true,
                state::RECONFIGURE,
                "Requested with cwic",
            )
        }
    }
    api::update(client, old, &new).await?;
    match event {
        Some(reason) => api::event(client, old, reason, "Requested with cwic").await,
        None => Ok(()),
    }
}
