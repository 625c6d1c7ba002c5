//! What the provider means when it says no.

use super::quote::quote;
use pooldeck_shared::time::Seconds;

/// The `error` of an OAuth answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorCode {
    AccessDenied,
    ConsentRequired,
    InvalidClient,
    InvalidGrant,
    InvalidRequest,
    InvalidScope,
    /// Keycloak's, for a user who may not have offline tokens.
    NotAllowed,
    Unavailable,
    Other,
}

impl ErrorCode {
    fn of(error: &str) -> Self {
        match error {
            "access_denied" => Self::AccessDenied,
            "consent_required" => Self::ConsentRequired,
            "invalid_client" | "unauthorized_client" => Self::InvalidClient,
            "invalid_grant" => Self::InvalidGrant,
            "invalid_request" => Self::InvalidRequest,
            "invalid_scope" => Self::InvalidScope,
            "not_allowed" => Self::NotAllowed,
            "server_error" | "temporarily_unavailable" | "slow_down" => Self::Unavailable,
            _ => Self::Other,
        }
    }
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
            code: error.map(ErrorCode::of),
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
