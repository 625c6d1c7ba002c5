//! Who someone is, and what they bring to prove it.

use axum::http::{HeaderMap, header};
use pooldeck_shared::{api::TokenScope, time::Seconds};
use std::net::IpAddr;
use subtle::ConstantTimeEq;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    pub user: String,
    pub groups: Vec<String>,
    /// One of Pooldeck's own, if the request came with that.
    #[serde(skip)]
    pub token: Option<TokenUse>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TokenUse {
    pub name: String,
    pub scope: TokenScope,
    /// When its owner had these groups.
    pub owner_seen: Seconds,
}

impl Identity {
    pub fn new(user: impl Into<String>, groups: Vec<String>) -> Self {
        Self { user: user.into(), groups, token: None }
    }

    /// When they were last known to have their groups.
    pub fn seen(&self, now: Seconds) -> Seconds {
        self.token.as_ref().map_or(now, |token| token.owner_seen)
    }

    pub fn token_name(&self) -> Option<String> {
        self.token.as_ref().map(|token| token.name.clone())
    }

    /// Whoever runs Pooldeck for themselves.
    pub fn local() -> Self {
        Self::new("local", Vec::new())
    }
}

/// What a request brought to prove who it is from. A stream keeps it, to be asked again.
#[derive(Clone)]
pub struct Credentials {
    pub headers: HeaderMap,
    pub peer: IpAddr,
}

impl Credentials {
    pub(super) fn bearer(&self) -> Option<&str> {
        let (scheme, token) =
            self.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
    }

    pub(super) fn cookie(&self, name: &str) -> Option<String> {
        let lines =
            self.headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        lines
            .flat_map(cookie::Cookie::split_parse)
            .flatten()
            .find(|cookie| cookie.name() == name)
            .map(|cookie| cookie.value().into())
    }
}

pub fn same_secret(given: &[u8], expected: &str) -> bool {
    given.ct_eq(expected.as_bytes()).into()
}
