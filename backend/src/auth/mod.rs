//! Who is asking, and what they may do.

mod actor;
mod buttons;
mod error;
mod identity;
mod local;
pub mod oidc;
mod proxy;
pub mod refusals;
mod requester;
mod reviews;
mod rights;
mod rules;
mod seal;
mod sessions;
mod tokens;

pub use actor::{Access, Actor};
pub use error::{AuthError, Result};
pub use identity::{Credentials, Identity, same_secret};
pub use requester::Requester;
pub use seal::random_token;
pub use tokens::Tokens;

use crate::{clock::Clock, cluster::Cluster, settings::Settings, site::Site};
use std::sync::Arc;

pub enum SignIn {
    Local(local::Local),
    Proxy(proxy::Proxy),
    Oidc(Arc<oidc::Oidc>),
}

impl SignIn {
    pub fn new(
        settings: &Settings,
        site: &Site,
        home: &Arc<Cluster>,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        Ok(match (&settings.oidc, &settings.trusted_proxy) {
            (Some(oidc), _) => {
                let namespace = settings.namespace.as_deref();
                Self::Oidc(oidc::Oidc::new(oidc, namespace, site, home, clock)?.into())
            }
            (_, Some(proxy)) => Self::Proxy(proxy::Proxy::new(proxy)?),
            _ => Self::Local(local::Local::new(site)?),
        })
    }

    /// Its token is told to nobody.
    pub fn closed(site: &Site) -> Self {
        Self::Local(local::Local::with_token(None, site))
    }

    pub async fn identify(&self, credentials: &Credentials) -> Result<Identity> {
        match self {
            Self::Local(local) => local.identify(credentials),
            Self::Proxy(proxy) => proxy.identify(credentials),
            Self::Oidc(oidc) => oidc.identify(credentials).await,
        }
    }

    /// Waits for what must not be cut short.
    pub async fn shut_down(&self) {
        if let Self::Oidc(oidc) = self {
            oidc.finish_renewals().await;
        }
    }
}
