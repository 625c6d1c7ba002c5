//! One person on their own machine, known by a token.

use super::{AuthError, Credentials, Identity, Result, identity::same_secret, random_token};
use crate::{digest::digest, k8s::path_segment, site::Site};
use cookie::{Cookie, SameSite};

pub struct Local {
    token: String,
    pub is_fixed: bool,
    /// Cookies are shared between ports, so two consoles on one machine need two names.
    cookie_name: String,
}

impl Local {
    pub fn new(site: &Site) -> anyhow::Result<Self> {
        let fixed = std::env::var("POOLDECK_TOKEN").ok();
        anyhow::ensure!(
            fixed.as_deref() != Some(""),
            "POOLDECK_TOKEN is empty. Give it a value, or unset it for a random one"
        );
        Ok(Self::with_token(fixed, site))
    }

    pub(super) fn with_token(fixed: Option<String>, site: &Site) -> Self {
        Self {
            is_fixed: fixed.is_some(),
            token: fixed.unwrap_or_else(random_token),
            cookie_name: format!("pooldeck_{}", site.port),
        }
    }

    pub fn link(&self, site: &Site) -> String {
        site.url(&format!("/?token={}", path_segment(&self.token)))
    }

    /// The cookie that the token in a link is exchanged for.
    pub fn cookie_for(&self, token: &str, site: &Site) -> Option<Cookie<'static>> {
        let mut cookie = site.cookie(&self.cookie_name, digest(&self.token));
        cookie.set_same_site(SameSite::Strict);
        same_secret(token.as_bytes(), &self.token).then_some(cookie)
    }

    pub fn identify(&self, credentials: &Credentials) -> Result<Identity> {
        let known = match credentials.bearer() {
            Some(token) => same_secret(token.as_bytes(), &self.token),
            None => credentials
                .cookie(&self.cookie_name)
                .is_some_and(|value| same_secret(value.as_bytes(), &digest(&self.token))),
        };
        let advice = "Open the link that Pooldeck printed when it started. Scripts send \
             POOLDECK_TOKEN as a bearer token.";
        known.then(Identity::local).ok_or(AuthError::Unauthenticated(advice.into()))
    }
}
