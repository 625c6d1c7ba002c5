//! What the provider means when it says no.

use super::quote::quote;
use pooldeck_shared::time::Seconds;

/// The `error` of an OAuth answer.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    AccessDenied,
    ConsentRequired,
    #[serde(alias = "unauthorized_client")]
    InvalidClient,
    InvalidGrant,
    InvalidRequest,
    InvalidScope,
    /// Keycloak's, for a user who may not have offline tokens.
    NotAllowed,
    #[serde(rename = "server_error", alias = "temporarily_unavailable", alias = "slow_down")]
    Unavailable,
    Other,
}

/// An answer that is not a success.
#[derive(Clone, Debug, Default)]
pub struct Rejection {
    /// 0 if it came by way of the browser.
    pub status: u16,
    /// `None` if the body is not OAuth's, as from a gateway.
    pub code: Option<ErrorCode>,
    /// Safe to show and to log.
    pub words: Option<String>,
    pub retry_after: Option<Seconds>,
}

impl Rejection {
    pub fn new(error: Option<&str>, description: Option<&str>, secrets: &[&str]) -> Self {
        let words = error.map(|error| match description {
            Some(description) => format!("{error}: {description}"),
            None => error.into(),
        });
        Self {
            code: error.map(|code| serde_json::from_value(code.into()).unwrap_or(ErrorCode::Other)),
            words: words.map(|words| quote(&words, secrets)),
            ..Self::default()
        }
    }

    /// The provider is in trouble, whatever its body says.
    pub fn is_outage(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..) || self.code == Some(ErrorCode::Unavailable)
    }

    /// It is Pooldeck that the token endpoint refuses. Auth0 says so by the status alone.
    pub fn is_about_the_client(&self) -> bool {
        let by_status = self.status == 401 && self.code != Some(ErrorCode::InvalidGrant);
        !self.is_outage() && (by_status || self.code == Some(ErrorCode::InvalidClient))
    }

    /// A refresh token is no longer good. Any other OAuth error counts, because Dex says
    /// `invalid_request` and Entra `interaction_required`.
    pub fn is_revocation(&self) -> bool {
        self.code.is_some() && !self.is_outage() && !self.is_about_the_client()
    }
}
