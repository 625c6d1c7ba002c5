//! Sign-in by OpenID Connect: the code flow, and the life of a session.

mod answer;
mod attempt;
mod authorize;
mod claims;
mod discovery;
mod explain;
mod fault;
mod jwt;
mod provider;
mod quote;
mod rejection;
mod renewal;

pub use attempt::spent_cookie;
pub use authorize::Account;

use super::{AuthError, Credentials, Identity, Result, sessions::Sessions};
use crate::{
    clock::Clock,
    cluster::Cluster,
    settings::{self, read_secret},
    site::Site,
};
use anyhow::Context;
use cookie::Cookie;
use fault::Fault;
use pooldeck_shared::api::SignInFailure;
use provider::Provider;
use std::sync::Arc;
use tokio_util::task::TaskTracker;

const SESSION_COOKIE: &str = "pooldeck_session";
/// Tells a browser that has signed out from one whose session has merely run out.
const SIGNED_OUT_COOKIE: &str = "pooldeck_signed_out";

pub struct Oidc {
    provider: Provider,
    sessions: Sessions,
    renewals: TaskTracker,
    clock: Clock,
}

impl Oidc {
    pub fn new(
        settings: &settings::Oidc,
        namespace: Option<&str>,
        site: &Site,
        home: &Arc<Cluster>,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        let namespace = namespace.context("oidc needs namespace, where sessions are kept")?;
        let key_file = settings.session_key_file.as_deref().context("oidc needs sessionKeyFile")?;
        let key = read_secret(key_file, 32)?;
        Ok(Self {
            provider: Provider::new(settings, site.url("/auth/callback"), clock)?,
            sessions: Sessions::new(home, namespace, &key, clock),
            renewals: TaskTracker::new(),
            clock: clock.clone(),
        })
    }

    pub async fn identify(self: &Arc<Self>, credentials: &Credentials) -> Result<Identity> {
        if let Some(token) = credentials.bearer() {
            return self.provider.bearer(token).await.map_err(|fault| self.refuse_bearer(&fault));
        }
        let ended = || match credentials.cookie(SIGNED_OUT_COOKIE) {
            Some(_) => AuthError::SignedOut,
            None => AuthError::SignIn("Sign in to go on. Your drafts are kept.".into()),
        };
        let id = credentials.cookie(SESSION_COOKIE).ok_or_else(ended)?;
        let stored = self.sessions.get(&id).await?;
        let stored = stored.filter(|stored| stored.session.expires > self.clock.now());
        self.confirm(&id, stored.ok_or_else(ended)?).await?.ok_or_else(ended)
    }

    /// The cookies to set.
    pub async fn sign_out(
        &self,
        credentials: &Credentials,
        site: &Site,
    ) -> Result<[Cookie<'static>; 2]> {
        if let Some(id) = credentials.cookie(SESSION_COOKIE) {
            self.sessions.end(&id).await?;
        }
        let mut mark = site.cookie(SIGNED_OUT_COOKIE, "1".into());
        mark.set_max_age(cookie::time::Duration::days(365));
        Ok([removal(SESSION_COOKIE, site), mark])
    }

    pub async fn delete_expired(&self) {
        if let Err(error) = self.sessions.delete_expired().await {
            tracing::warn!("expired sessions were not deleted: {error}");
        }
    }

    /// Waits for the renewals under way: one that is cut short can lose its refresh token.
    pub async fn finish_renewals(&self) {
        self.renewals.close();
        self.renewals.wait().await;
    }

    fn explain(&self, fault: &Fault) -> SignInFailure {
        explain::explain(fault, &self.provider.settings, &self.provider.redirect)
    }

    fn refuse_bearer(&self, fault: &Fault) -> AuthError {
        match fault {
            Fault::Token(flaw) => AuthError::Unauthenticated(format!(
                "The bearer token {flaw}. Send a current JWT that the identity provider issued \
                 for oidc.audience."
            )),
            _ if fault.disowns_the_user() => AuthError::Forbidden(self.explain(fault).to_string()),
            _ => AuthError::Provider(self.explain(fault).to_string()),
        }
    }
}

fn removal(name: &str, site: &Site) -> Cookie<'static> {
    let mut cookie = site.cookie(name, String::new());
    cookie.make_removal();
    cookie
}
