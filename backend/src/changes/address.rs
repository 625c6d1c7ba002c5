//! Where a pool is.

use super::{ChangeError, Result};
use crate::{
    auth::Actor,
    k8s::{CallError, Collection},
};
use pooldeck_shared::{
    manifest::Path,
    model::{Pool, pool_key},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It is a part of the journal's entries, and so a stored format.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    pub name: String,
    pub namespace: Option<String>,
}

impl Address {
    /// Without a namespace, a name that only one pool has is enough.
    pub async fn find(actor: &Actor, name: &str, namespace: Option<&str>) -> Result<Self> {
        let at = |namespace| Ok(Self { name: name.into(), namespace });
        let view = actor.view();
        let is_namespaced = if view.sources().pools.is_live() {
            view.home.is_some()
        } else {
            actor.cluster.is_namespaced().await?
        };
        if !is_namespaced {
            return at(None);
        }
        if let Some(namespace) = namespace.filter(|namespace| !namespace.is_empty()) {
            return at(Some(namespace.into()));
        }
        let pools = view.pools.values().map(|known| known.pool());
        let namesakes: Vec<&Pool> = pools.filter(|pool| pool.name == name).collect();
        match namesakes[..] {
            [only] => at(only.namespace.clone()),
            [] => at(Some(actor.cluster.connection.namespace()?)),
            _ => Err(ChangeError::BadInput(format!(
                "Several namespaces have a pool {name}. Give one as its namespace: {}.",
                Vec::from_iter(namesakes.iter().flat_map(|it| it.namespace.as_deref())).join(", ")
            ))),
        }
    }

    /// Where a manifest goes: its own namespace, else the one asked for, else the context's.
    pub(super) async fn for_manifest(
        actor: &Actor,
        manifest: &Value,
        asked: Option<&str>,
    ) -> Result<Self> {
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        let own = manifest["metadata"]["namespace"].as_str();
        let default = actor.cluster.connection.namespace()?;
        let address = Self::find(actor, name, own.or(asked).or(Some(&default))).await?;
        match (address.namespace.as_deref(), asked) {
            (Some(own), Some(asked)) if own != asked => Err(ChangeError::BadInput(format!(
                "The manifest's namespace is {own}, but the request's is {asked}. Make them agree."
            ))),
            _ => Ok(address),
        }
    }

    pub fn of(pool: &Pool) -> Self {
        Self { name: pool.name.clone(), namespace: pool.namespace.clone() }
    }

    pub fn of_key(key: &str) -> Self {
        let (name, namespace) = key.split_once('/').map_or((key, None), |(a, b)| (a, Some(b)));
        Self { name: name.into(), namespace: namespace.map(String::from) }
    }

    pub fn key(&self) -> String {
        pool_key(self.namespace.as_deref(), &self.name)
    }

    pub(super) fn collection(&self) -> Collection {
        Collection::pools(self.namespace.as_deref())
    }

    /// The live pool, read with the actor's permissions.
    pub async fn read(&self, actor: &Actor) -> Result<Value, CallError> {
        let namespace = self.namespace.as_deref();
        if actor.is_pooldeck
            && let Some(live) = actor.cluster.fresh_pool(namespace, &self.name).await?
        {
            return Ok(live);
        }
        Ok(actor.call(self.collection().get(&self.name)).await?.body)
    }

    pub fn check_uid(&self, live: &Value, uid: &str) -> Result<()> {
        if live["metadata"]["uid"] == uid {
            return Ok(());
        }
        Err(ChangeError::Refused(format!(
            "{} is not the pool that you opened: its uid differs, so it may have been made \
             again. Open it anew.",
            self.name
        )))
    }

    pub(super) fn set_namespace_of(&self, manifest: &mut Value) {
        let namespace = self.namespace.as_deref().map(Value::from);
        Path::parse("metadata.namespace").set(manifest, namespace);
    }
}
