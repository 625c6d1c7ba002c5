//! Why a call to an API server failed, and what the user can do about it.

use super::{Impersonation, tls, transport::ProxyFailed};
use pooldeck_shared::{
    api::{Trouble, TroubleKind},
    text::count,
};
use serde_json::Value;
use std::{error::Error, io::ErrorKind, time::Duration};

/// Its text is the cause and the way out.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.trouble().detail)]
pub enum CallError {
    /// Nothing was sent. It has no source, because that may quote a credential.
    Credentials(String),
    /// No request reached the API server.
    Kubeconfig(String),
    /// Nothing was sent: this credential plugin is still running.
    Waiting(String),
    /// Nothing was sent: no request can be made of it, as with the name `..`.
    Malformed(String),
    Connection(#[source] Box<kube::Error>),
    TimedOut,
    NotJson(#[source] serde_json::Error),
    NoCrd,
    Status {
        code: u16,
        status: Value,
        retry_after: Option<Duration>,
    },
}

fn causes(error: &kube::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |error| {
        // An I/O error's `source` skips the error that it wraps.
        match error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &dyn Error),
            None => (*error).source(),
        }
    })
}

fn cause_of_type<T: Error + 'static>(error: &kube::Error) -> Option<&T> {
    causes(error).find_map(<dyn Error>::downcast_ref)
}

fn tls_refusal(error: &kube::Error) -> Option<String> {
    tls::refusal(cause_of_type(error)?)
}

fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().map(|letter| letter.to_ascii_uppercase());
    first.into_iter().chain(letters).chain(['.']).collect()
}

impl From<kube::Error> for CallError {
    fn from(error: kube::Error) -> Self {
        Self::Connection(error.into())
    }
}

impl CallError {
    pub(super) fn credentials(error: anyhow::Error) -> Self {
        Self::Credentials(format!("{error:#}"))
    }

    pub(super) fn kubeconfig(error: anyhow::Error) -> Self {
        Self::Kubeconfig(format!("{error:#}"))
    }

    /// A changed kubeconfig, or a new credential, may mend it.
    pub fn is_of_credentials(&self) -> bool {
        matches!(self, Self::Credentials(_) | Self::Kubeconfig(_) | Self::Status { code: 401, .. })
    }

    pub fn code(&self) -> Option<u16> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Status { status, .. } => {
                status["message"].as_str().unwrap_or("It gave no reason")
            }
            Self::Malformed(message) => message,
            _ => "",
        }
    }

    /// The API server was not heard from.
    pub fn is_transport(&self) -> bool {
        matches!(self, Self::Connection(_) | Self::TimedOut | Self::NotJson(_))
    }

    /// The API server is down or in trouble, and the same call may work later.
    pub fn is_outage(&self) -> bool {
        self.is_transport() || matches!(self, Self::Waiting(_) | Self::Status { code: 500.., .. })
    }

    /// For a write: whether it may have been applied all the same.
    pub fn leaves_doubt(&self) -> bool {
        self.is_outage() && !self.never_connected()
    }

    fn never_connected(&self) -> bool {
        let Self::Connection(error) = self else { return matches!(self, Self::Waiting(_)) };
        if cause_of_type::<ProxyFailed>(error).is_some() || tls_refusal(error).is_some() {
            return true;
        }
        let mut from_sockets =
            causes(error).filter_map(<dyn Error>::downcast_ref::<std::io::Error>);
        from_sockets.any(|cause| cause.kind() == ErrorKind::ConnectionRefused)
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Status { code: 404, .. } | Self::Malformed(_))
    }

    /// The object has changed since the version that the write named.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Status { code: 409, status, .. } if status["reason"] == "Conflict")
    }

    fn refuses_unlisted_user(&self) -> bool {
        self.message().contains(&format!("User \"{}\"", Impersonation::UNLISTED_USER))
    }

    /// An admission policy or webhook said no. Only the message tells this from a missing
    /// permission or an invalid field.
    pub fn is_policy_denial(&self) -> bool {
        let message = self.message();
        let says = |who, what| message.contains(who) && message.contains(what);
        says("ValidatingAdmissionPolicy", "denied request")
            || says("admission webhook", "denied the request")
    }

    /// A disruption budget forbids this eviction for now. Its code is 429 too.
    pub fn is_budget_refusal(&self) -> bool {
        let Self::Status { code: 429, status, .. } = self else { return false };
        let mut causes = status["details"]["causes"].as_array().into_iter().flatten();
        causes.any(|cause| cause["reason"] == "DisruptionBudget")
    }

    /// The server, or a gateway before it, is too busy, and has done nothing with the call.
    pub fn is_throttled(&self) -> bool {
        self.code() == Some(429) && !self.is_budget_refusal()
    }

    /// The wait that the server asks for, if the call can safely be sent again after it. A write
    /// that met a 5xx may have landed.
    pub(super) fn wait_before_repeating(&self, is_read: bool) -> Option<Duration> {
        let Self::Status { code, retry_after, .. } = self else { return None };
        retry_after.filter(|_| self.is_throttled() || (is_read && *code >= 500))
    }

    pub fn retry_after(&self) -> Duration {
        if let Self::Status { retry_after: Some(wait), .. } = self { *wait } else { Duration::ZERO }
    }

    pub fn trouble(&self) -> Trouble {
        let trouble = |kind, title: &str, detail| Trouble { kind, title: title.into(), detail };
        let unreachable = |cause: &str| {
            let detail = format!(
                "Cause: {cause}. Check your network or VPN, and the server address in \
                 the kubeconfig."
            );
            trouble(TroubleKind::Unreachable, "The API server cannot be reached", detail)
        };
        let forbidden = |advice: &str| {
            let detail = format!("{}. {advice}", self.message());
            trouble(TroubleKind::Forbidden, "A permission is missing", detail)
        };
        let overloaded = |detail| {
            trouble(TroubleKind::Overloaded, "The API server is not answering properly", detail)
        };
        match self {
            Self::Credentials(cause) => trouble(
                TroubleKind::Credentials,
                "The credentials cannot be loaded",
                sentence(cause),
            ),
            Self::Kubeconfig(cause) => {
                trouble(TroubleKind::Credentials, "The kubeconfig cannot be used", sentence(cause))
            }
            Self::Waiting(program) => Trouble::waiting_for(program),
            Self::Malformed(cause) => trouble(
                TroubleKind::Rejected,
                "Pooldeck cannot make this request",
                format!("{cause}."),
            ),
            Self::Connection(error) => {
                let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
                if let Some(proxy) = cause_of_type::<ProxyFailed>(error) {
                    let detail = format!(
                        "Pooldeck cannot get through {proxy}: {cause}. Check proxy-url in the \
                         kubeconfig, or HTTPS_PROXY and NO_PROXY."
                    );
                    trouble(TroubleKind::Unreachable, "The API server cannot be reached", detail)
                } else if let Some(detail) = tls_refusal(error) {
                    trouble(TroubleKind::Unreachable, "No secure connection can be made", detail)
                } else {
                    unreachable(&cause)
                }
            }
            Self::TimedOut => unreachable("no answer in time"),
            Self::NotJson(_) => unreachable("the answer was not Kubernetes' JSON"),
            Self::NoCrd => trouble(
                TroubleKind::NoCrd,
                "This cluster has no CKS Node Pools",
                "It does not serve nodepools.compute.coreweave.com. Choose a CKS cluster \
                 with --context."
                    .into(),
            ),
            Self::Status { code: 401, .. } => trouble(
                TroubleKind::Rejected,
                "The cluster rejected the credentials",
                "The token or client certificate may have expired or been revoked. Put a new one \
                 in the kubeconfig, or sign in again if a plugin gives it. \
                 CoreWeave's API tokens work on the managed endpoint only, not \
                 on the one that starts with \"api.\"."
                    .into(),
            ),
            Self::Status { code: 403, .. } if self.refuses_unlisted_user() => {
                forbidden(Impersonation::ADVICE_FOR_UNLISTED)
            }
            Self::Status { code: 403, .. } => forbidden("Ask a cluster administrator to grant it."),
            Self::Status { .. } if self.is_throttled() => overloaded(format!(
                "HTTP 429: it has too many requests, and turned this one away. Try again in {}.",
                count(self.retry_after().as_secs().max(1), "second")
            )),
            Self::Status { code, .. } => overloaded(format!("HTTP {code}: {}.", self.message())),
        }
    }
}
