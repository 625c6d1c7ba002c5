//! What can go wrong in signing in or renewing. `explain.rs` has the words.

use super::rejection::Rejection;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endpoint {
    Discovery,
    Keys,
    Token,
    UserInfo,
}

/// Its text follows "The token".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("is not a signed JWT")]
    Malformed,
    #[error("is signed with `{0}`, which uses no published key")]
    Algorithm(String),
    #[error("is not signed by any key that the provider publishes")]
    Signature,
    #[error("is from another issuer, `{0}`")]
    Issuer(String),
    #[error("was not issued for `{0}`")]
    Audience(String),
    #[error("was issued to another client, `{0}`")]
    Party(String),
    #[error("has expired")]
    Expired,
    #[error("is not valid yet")]
    Early,
    #[error("belongs to another sign-in")]
    Nonce,
    #[error("has no `sub` claim")]
    NoSubject,
}

/// Every text in it is one line, without a token or a secret.
#[derive(Clone, Debug)]
pub enum Fault {
    Unreachable(Endpoint, String),
    Rejected(Endpoint, Rejection),
    /// A success whose body is not what the standard describes.
    Unreadable(Endpoint),
    /// The issuer that the discovery document names.
    OtherIssuer(String),
    SecretFile(String),
    /// The provider sent the browser back without a code.
    Declined(Rejection),
    /// The browser has no cookie for the `state`, or too old a one.
    AttemptLost,
    /// It has one, which another key sealed.
    AttemptUnreadable,
    NoIdToken,
    Token(Flaw),
    /// With the names of the claims that there are.
    NoUser {
        claims: String,
    },
    EmailUnverified(String),
    /// The provider does not say whether this address is verified.
    EmailNotVouchedFor(String),
    GroupsOverage(String),
    OtherSubject,
    SessionNotStored(String),
}

impl Fault {
    /// The provider is down or overloaded.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Unreachable(..) => true,
            Self::Rejected(_, rejection) => rejection.is_outage(),
            _ => false,
        }
    }

    /// The provider answered, and does not vouch for the user. Nothing else ends a session.
    pub fn disowns_the_user(&self) -> bool {
        match self {
            Self::Rejected(Endpoint::Token, rejection) => rejection.is_revocation(),
            Self::NoUser { .. }
            | Self::EmailUnverified(_)
            | Self::EmailNotVouchedFor(_)
            | Self::OtherSubject => true,
            _ => false,
        }
    }

    pub fn rejection(&self) -> Option<&Rejection> {
        match self {
            Self::Rejected(_, rejection) | Self::Declined(rejection) => Some(rejection),
            _ => None,
        }
    }
}
