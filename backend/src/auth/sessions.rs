//! Sessions, as encrypted Secrets in Pooldeck's namespace. A Secret's name is a digest of the id in
//! the cookie.

use super::{Identity, seal::Seal};
use crate::{
    clock::Clock,
    cluster::{Cluster, objects::Bare},
    digest::digest,
    k8s::{CallError, Collection, Mode},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use pooldeck_shared::{api::Source, time::Seconds};
use serde_json::{Value, json};
use std::{collections::HashMap, sync::Arc, time::Duration};

const EXPIRES: &str = "pooldeck.dev/session-expires";
/// How long another replica can go on believing a session that has ended.
const CACHED: Seconds = 3;
const READ: Duration = Duration::from_secs(5);
const HASTY_READ: Duration = Duration::from_millis(300);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Session {
    pub identity: Identity,
    pub subject: String,
    pub refresh_token: Option<String>,
    /// When the provider last vouched for the identity.
    pub checked: Seconds,
    /// A replica is renewing it until then. Providers may revoke a refresh token that is used
    /// twice.
    pub renewing: Seconds,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setback: Option<Setback>,
    pub expires: Seconds,
}

/// The last renewal failed, and no replica tries again before `until`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Setback {
    pub until: Seconds,
    pub why: String,
}

#[derive(Clone)]
pub struct Stored {
    pub session: Session,
    version: Value,
    read: Seconds,
}

pub struct Sessions {
    home: Arc<Cluster>,
    secrets: Collection,
    clock: Clock,
    pub seal: Seal,
    cache: Mutex<HashMap<String, Stored>>,
}

fn name(id: &str) -> String {
    format!("pooldeck-session-{}", digest(id))
}

impl Sessions {
    pub fn new(home: &Arc<Cluster>, namespace: &str, key: &str, clock: &Clock) -> Self {
        Self {
            home: home.clone(),
            secrets: Collection::new("v1", "secrets", Some(namespace)),
            clock: clock.clone(),
            seal: Seal::new(key),
            cache: Mutex::default(),
        }
    }

    fn data(&self, name: &str, session: &Session) -> Value {
        json!({ "session": BASE64_STANDARD.encode(self.seal.close(name, session)) })
    }

    pub async fn create(&self, id: &str, session: &Session) -> Result<(), CallError> {
        let metadata =
            json!({ "name": name(id), "labels": { EXPIRES: session.expires.to_string() } });
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "data": self.data(&name(id), session),
        });
        self.home.connection.send(&self.secrets.create(&secret, Mode::Write)).await.map(drop)
    }

    pub async fn get(&self, id: &str) -> Result<Option<Stored>, CallError> {
        let name = name(id);
        let cached = self.cache.lock().get(&name).cloned();
        // The first cluster being down must not lock people out of the others.
        let home_is_down = matches!(self.home.view().sources().pools, Source::Stale { .. });
        if cached
            .as_ref()
            .is_some_and(|stored| (0..CACHED).contains(&(self.clock.now() - stored.read)))
        {
            return Ok(cached);
        }
        let limit = if home_is_down && cached.is_some() { HASTY_READ } else { READ };
        match self.read_within(name, limit).await {
            Err(error) if error.is_outage() => cached.map(Some).ok_or(error),
            read => read,
        }
    }

    /// As the cluster has it now.
    pub async fn read(&self, id: &str) -> Result<Option<Stored>, CallError> {
        self.read_within(name(id), READ).await
    }

    async fn read_within(
        &self,
        name: String,
        limit: Duration,
    ) -> Result<Option<Stored>, CallError> {
        match self.home.connection.json(&self.secrets.get(&name).within(limit)).await {
            Ok(secret) => Ok(self.remember(name, &secret)),
            Err(error) if error.code() == Some(404) => Ok(self.remember(name, &Value::Null)),
            Err(error) => Err(error),
        }
    }

    fn remember(&self, name: String, secret: &Value) -> Option<Stored> {
        let sealed = secret["data"]["session"]
            .as_str()
            .and_then(|data| String::from_utf8(BASE64_STANDARD.decode(data).ok()?).ok());
        let session = sealed.and_then(|sealed| self.seal.open(&name, &sealed));
        let stored = session.map(|session| Stored {
            session,
            version: secret["metadata"]["resourceVersion"].clone(),
            read: self.clock.now(),
        });
        let mut cache = self.cache.lock();
        cache.retain(|known, stored| *known != name && stored.session.expires > self.clock.now());
        cache.extend(stored.clone().map(|stored| (name, stored)));
        stored
    }

    /// Fails with a conflict if another replica has written since `over` was read.
    pub async fn replace(
        &self,
        id: &str,
        over: &Stored,
        session: &Session,
    ) -> Result<Option<Stored>, CallError> {
        let patch = json!({
            "metadata": { "resourceVersion": over.version },
            "data": self.data(&name(id), session),
        });
        let call =
            self.secrets.merge_patch(&name(id), &patch, Mode::Write).within(Duration::from_secs(3));
        Ok(self.remember(name(id), &self.home.connection.json(&call).await?))
    }

    pub async fn end(&self, id: &str) -> Result<(), CallError> {
        self.delete(&name(id)).await
    }

    async fn delete(&self, name: &str) -> Result<(), CallError> {
        match self.home.connection.send(&self.secrets.delete(name, None, Mode::Write)).await {
            Err(error) if error.code() != Some(404) => Err(error),
            _ => {
                self.cache.lock().remove(name);
                Ok(())
            }
        }
    }

    pub async fn delete_expired(&self) -> Result<(), CallError> {
        let expired = |secret: Bare| {
            (secret.metadata.label(EXPIRES)?.parse::<Seconds>().ok()? <= self.clock.now())
                .then_some(secret.metadata.name)
        };
        let sessions = self.secrets.clone().with_labels(EXPIRES);
        let names = self.home.connection.list(&sessions, None, expired).await?.items;
        for name in names.iter().flatten() {
            self.delete(name).await?;
        }
        Ok(())
    }
}
