//! What the provider publishes about itself: its endpoints, habits and keys.

use super::{
    answer::{fetch, parse},
    fault::{Endpoint, Fault},
    quote::one_line,
};
use crate::{
    clock::{Clock, MICROS_PER_SECOND},
    settings,
};
use openidconnect::{core::CoreJsonWebKeySet, reqwest, url::Url};
use parking_lot::Mutex;
use pooldeck_shared::time::Seconds;
use serde::Deserialize;
use std::sync::Arc;

const GOOGLE: &str = "https://accounts.google.com";
/// While the provider answers, a key that it has withdrawn is trusted for at most this long.
const LIFETIME: Seconds = 600;
/// The provider is asked no more often than this, whether it answered or not.
const PAUSE: Seconds = 1;

/// Only what Pooldeck uses, so that an odd value elsewhere in the document does no harm.
#[derive(Deserialize)]
pub struct Document {
    pub issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub userinfo_endpoint: Option<Url>,
    jwks_uri: Url,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    prompt_values_supported: Option<Vec<String>>,
    /// Only Entra has it, in each of Microsoft's clouds.
    cloud_instance_name: Option<String>,
}

impl Document {
    pub fn is_entra(&self) -> bool {
        self.cloud_instance_name.is_some()
    }

    /// Google's tokens may leave out the scheme.
    pub fn has_issuer(&self, issuer: &str) -> bool {
        issuer == self.issuer || (self.issuer == GOOGLE && issuer == "accounts.google.com")
    }

    /// Entra and Google have one without saying so.
    pub fn has_account_chooser(&self) -> bool {
        let mut prompts = self.prompt_values_supported.iter().flatten();
        self.is_entra() || self.issuer == GOOGLE || prompts.any(|name| name == "select_account")
    }

    pub fn wants_secret_in_body(&self) -> bool {
        let methods = self.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
        let takes = |method: &str| methods.iter().any(|taken| taken == method);
        takes("client_secret_post") && !takes("client_secret_basic")
    }
}

pub struct Metadata {
    pub document: Document,
    pub keys: CoreJsonWebKeySet,
}

type Found = Result<Arc<Metadata>, Fault>;

pub struct Discovery {
    issuer: String,
    outage_seconds: Seconds,
    http: reqwest::Client,
    clock: Clock,
    /// The last success, and its time.
    known: Mutex<Option<(Seconds, Arc<Metadata>)>>,
    /// The last try, and its time in microseconds. It is locked while the provider is asked.
    asked: tokio::sync::Mutex<Option<(i64, Found)>>,
}

impl Discovery {
    pub fn new(settings: &settings::Oidc, http: &reqwest::Client, clock: &Clock) -> Self {
        Self {
            issuer: settings.issuer.clone(),
            outage_seconds: settings.outage_seconds,
            http: http.clone(),
            clock: clock.clone(),
            known: Mutex::default(),
            asked: tokio::sync::Mutex::default(),
        }
    }

    pub async fn metadata(&self) -> Found {
        if let Some(metadata) = self.known_within(LIFETIME) {
            return Ok(metadata);
        }
        let found = self.afresh().await;
        found.or_else(|fault| {
            self.known_within(LIFETIME.saturating_add(self.outage_seconds)).ok_or(fault)
        })
    }

    /// For a token whose key is not among the known ones.
    pub async fn afresh(&self) -> Found {
        let mut asked = self.asked.lock().await;
        if let Some((at, found)) = &*asked
            && (0..PAUSE * MICROS_PER_SECOND).contains(&(self.clock.now_in_micros() - at))
        {
            return found.clone();
        }
        let found = self.ask().await.map(Arc::new);
        if let Ok(metadata) = &found {
            *self.known.lock() = Some((self.clock.now(), metadata.clone()));
        }
        *asked = Some((self.clock.now_in_micros(), found.clone()));
        found
    }

    fn known_within(&self, seconds: Seconds) -> Option<Arc<Metadata>> {
        let (at, metadata) = self.known.lock().clone()?;
        (0..seconds).contains(&(self.clock.now() - at)).then_some(metadata)
    }

    async fn ask(&self) -> Result<Metadata, Fault> {
        let root = self.issuer.trim_end_matches('/');
        let request = self.http.get(format!("{root}/.well-known/openid-configuration"));
        let body = fetch(Endpoint::Discovery, request, &[]).await?;
        let document: Document = parse(Endpoint::Discovery, &body)?;
        if document.issuer != self.issuer {
            return Err(Fault::OtherIssuer(one_line(&document.issuer)));
        }
        let body = fetch(Endpoint::Keys, self.http.get(document.jwks_uri.clone()), &[]).await?;
        Ok(Metadata { keys: parse(Endpoint::Keys, &body)?, document })
    }
}
