//! Identity headers from a proxy that has signed the user in.

use super::{AuthError, Credentials, Identity, Result, identity::same_secret};
use crate::settings::{TrustedProxy, read_secret};
use anyhow::Context;
use axum::http::HeaderName;

const SECRET_HEADER: &str = "x-pooldeck-proxy-secret";

pub struct Proxy {
    user: HeaderName,
    groups: Option<HeaderName>,
    secret: Option<String>,
}

impl Proxy {
    pub fn new(settings: &TrustedProxy) -> anyhow::Result<Self> {
        Ok(Self {
            user: settings.user_header.parse().context("trustedProxy.userHeader")?,
            groups: settings
                .groups_header
                .as_deref()
                .map(str::parse)
                .transpose()
                .context("trustedProxy.groupsHeader")?,
            secret: settings
                .secret_file
                .as_deref()
                .map(|path| read_secret(path, 16))
                .transpose()?,
        })
    }

    pub fn identify(&self, Credentials { headers, peer }: &Credentials) -> Result<Identity> {
        let trusted = match &self.secret {
            Some(secret) => headers
                .get(SECRET_HEADER)
                .is_some_and(|given| same_secret(given.as_bytes(), secret)),
            None => peer.to_canonical().is_loopback(),
        };
        let values = |name| {
            headers
                .get_all(name)
                .iter()
                .filter_map(|value| str::from_utf8(value.as_bytes()).ok())
                .map(str::trim)
        };
        // Two user headers mean that the proxy passed on one of the client's.
        let user = match values(&self.user).collect::<Vec<_>>()[..] {
            [user] if trusted && !user.is_empty() => user,
            _ => {
                return Err(AuthError::Unauthenticated(
                    "Reach Pooldeck through your team's sign-in proxy.".into(),
                ));
            }
        };
        let groups = self
            .groups
            .iter()
            .flat_map(values)
            .flat_map(|list| list.split(','))
            .map(|group| group.trim().into());
        Ok(Identity::new(user, groups.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_secret_only_loopback_is_believed() {
        let proxy = Proxy { user: HeaderName::from_static("x-user"), groups: None, secret: None };
        let from = |peer: &str| {
            let headers = [(proxy.user.clone(), "viewer".parse().unwrap())].into_iter().collect();
            proxy.identify(&Credentials { headers, peer: peer.parse().unwrap() }).is_ok()
        };
        assert_eq!(["127.0.0.1", "::ffff:127.0.0.1", "192.0.2.1"].map(from), [true, true, false]);
    }
}
