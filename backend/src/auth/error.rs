//! Why someone is not let in, or may not do something.

use crate::k8s::CallError;

pub type Result<T, E = AuthError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    /// No valid token, or no identity from the proxy.
    #[error("{0}")]
    Unauthenticated(String),
    /// The browser can mend this by going to the identity provider.
    #[error("{0}")]
    SignIn(String),
    /// As `SignIn`, but the browser must not go there unasked.
    #[error("You have signed out. Your drafts are kept.")]
    SignedOut,
    /// The request is from a page that shows someone else than the session's user.
    #[error("This browser is now signed in as {0}, so nothing was done. Reload the page.")]
    OtherUser(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("Pooldeck was not started with a context named {0}.")]
    NoSuchCluster(String),
    #[error(
        "Pooldeck's database does not answer, so no token can be checked, made or revoked. Try again shortly."
    )]
    NoDatabase,
    /// It has no source, because the provider's errors can quote tokens.
    #[error("{0}")]
    Provider(String),
    #[error(transparent)]
    Cluster(#[from] CallError),
}
