//! Why a request failed. This is the one place where an error gets a status code.

use crate::{
    auth::AuthError,
    changes::{Action, ChangeError},
    forge::ForgeError,
    guard::GuardError,
    inbox::InboxError,
    k8s::CallError,
    proposals::ProposalError,
    record::RecordError,
    tasks::TaskError,
};
use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use pooldeck_shared::api::{Problem, Trouble, TroubleKind};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("See /api/v1/openapi.json for this route's methods.")]
    WrongMethod,
    #[error("The limit for this minute is used up. Wait, and try again.")]
    TooFast,
    /// The watches have nothing to show.
    #[error("{}", .0.detail)]
    NoData(Trouble),
    #[error(transparent)]
    Auth(#[from] AuthError),
    #[error(transparent)]
    Change(#[from] ChangeError),
    #[error(transparent)]
    Proposal(#[from] ProposalError),
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Guard(#[from] GuardError),
}

impl From<InboxError> for Failure {
    fn from(error: InboxError) -> Self {
        match error {
            InboxError::NotFound => Self::NotFound(error.to_string()),
            InboxError::BadInput(why) => Self::BadRequest(why),
            InboxError::Record(error) => error.into(),
        }
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self::Change(error.into())
    }
}

/// A status, a name after `urn:pooldeck:`, and a title.
struct Kind<'a>(u16, &'a str, &'a str);

const BAD_REQUEST: Kind = Kind(400, "bad-request", "The request is not valid");
const FORBIDDEN: Kind = Kind(403, "forbidden", "Not allowed");
const NOT_FOUND: Kind = Kind(404, "not-found", "Not found");
const REFUSED: Kind = Kind(409, "refused", "That cannot be done now");
const UPSTREAM: Kind = Kind(502, "upstream", "Something that Pooldeck relies on failed");

impl Kind<'_> {
    fn with(self, detail: &impl ToString) -> Problem {
        let Self(status, name, title) = self;
        Problem::new(format!("urn:pooldeck:{name}"), title, status, detail.to_string())
    }
}

impl Failure {
    /// Whichever cluster was asked about, it is the first that has failed.
    pub fn without_sessions(first_cluster: &str, cause: &CallError) -> Self {
        let Trouble { title, detail, .. } = cause.trouble();
        Self::NoData(Trouble {
            kind: TroubleKind::Unreachable,
            title: format!("Pooldeck cannot read its sessions in the cluster {first_cluster}"),
            detail: format!("{title}. {detail}"),
        })
    }

    pub fn problem(&self) -> Problem {
        let kind = match self {
            Self::BadRequest(_) | Self::Record(RecordError::TooManyRows) => BAD_REQUEST,
            Self::Forbidden(_) => FORBIDDEN,
            Self::NotFound(_) => NOT_FOUND,
            Self::WrongMethod => Kind(405, "method", "Method not allowed"),
            Self::TooFast => Kind(429, "rate", "Too many requests"),
            Self::NoData(trouble) => return of_trouble(trouble),
            Self::Auth(error) | Self::Record(RecordError::Auth(error)) => return of_auth(error),
            Self::Record(RecordError::NotFound(_)) => NOT_FOUND,
            Self::Record(RecordError::Database { .. }) => {
                Kind(503, "database", "The record cannot be read")
            }
            Self::Record(RecordError::History { .. }) => {
                Kind(503, "database", "The history cannot be read")
            }
            Self::Task(TaskError::NotFound(_)) => NOT_FOUND,
            Self::Task(TaskError::Database { .. }) => {
                Kind(503, "database", "The tasks cannot be read or stored")
            }
            Self::Guard(GuardError::NotFound) => NOT_FOUND,
            Self::Guard(GuardError::Database { .. }) => {
                Kind(503, "database", "The blocked changes cannot be read or stored")
            }
            Self::Change(error)
            | Self::Guard(GuardError::Change(error))
            | Self::Proposal(ProposalError::Change(error))
            | Self::Task(TaskError::Change(error)) => return of_change(error),
            Self::Proposal(ProposalError::NoRepository | ProposalError::Absent { .. }) => {
                Kind(409, "not-in-repository", "It is not in a repository")
            }
            Self::Proposal(ProposalError::AlreadyIn(_)) => {
                Kind(409, "already-in-repository", "Git has this already")
            }
            Self::Proposal(ProposalError::Refused(_)) => {
                Kind(409, "refused", "It cannot be proposed")
            }
            Self::Proposal(ProposalError::Forge(ForgeError::Unanswered(_))) => {
                Kind(504, "outcome-unknown", "The repository cannot be reached")
            }
            Self::Proposal(ProposalError::Forge(ForgeError::RateLimited { .. })) => {
                Kind(503, "forge-rate", "The forge's rate limit is used up")
            }
            Self::Proposal(ProposalError::Forge(_)) => {
                Kind(502, "upstream", "The repository cannot be used")
            }
        };
        kind.with(self)
    }
}

fn of_trouble(Trouble { kind, title, detail }: &Trouble) -> Problem {
    if *kind == TroubleKind::Forbidden {
        Kind(403, "forbidden", title).with(detail)
    } else {
        Kind(503, "cluster", title).with(detail)
    }
}

fn of_auth(error: &AuthError) -> Problem {
    let kind = match error {
        AuthError::Unauthenticated(_) => Kind(401, "unauthenticated", "You are not signed in"),
        AuthError::SignIn(_) => Kind(401, "sign-in", "You are not signed in"),
        AuthError::SignedOut => Kind(401, "signed-out", "You are signed out"),
        AuthError::OtherUser(_) => Kind(401, "other-user", "Another account is signed in"),
        AuthError::Forbidden(_) => FORBIDDEN,
        AuthError::NoSuchCluster(_) => NOT_FOUND,
        AuthError::NoDatabase => Kind(503, "database", "The tokens cannot be read or stored"),
        AuthError::Provider(_) => UPSTREAM,
        AuthError::Cluster(error) => return of_trouble(&error.trouble()),
    };
    kind.with(error)
}

pub fn of_change(error: &ChangeError) -> Problem {
    let kind = match error {
        ChangeError::BadInput(_) => BAD_REQUEST,
        ChangeError::TooLarge => Kind(413, "too-large", "That is too large"),
        ChangeError::Invalid(_) => Kind(422, "invalid", "The manifest is not valid"),
        ChangeError::Auth(error) => return of_auth(error),
        ChangeError::Protected(_) => FORBIDDEN,
        ChangeError::OverCap(_) => Kind(403, "over-cap", "That is above your limit"),
        ChangeError::Refused(_) | ChangeError::Rejected(_) => REFUSED,
        ChangeError::Raced => Kind(409, "raced", "The pool keeps changing"),
        ChangeError::Conflicts(_) => Kind(409, "conflict", "Your edit conflicts with another"),
        ChangeError::Unconfirmed { .. } => Kind(428, "unconfirmed", "Review this first"),
        ChangeError::Policy(denial) => {
            let status = if denial.code() == Some(403) { 403 } else { 422 };
            Kind(status, "policy", "A policy of this cluster refuses it")
        }
        ChangeError::NotFound(_) => NOT_FOUND,
        ChangeError::Cluster(error) => return of_trouble(&error.trouble()),
        ChangeError::Cwic(_) => UPSTREAM,
        ChangeError::AuditBlocked => Kind(503, "audit", "The audit log is not being read"),
        ChangeError::OutcomeUnknown => Kind(504, "outcome-unknown", "The outcome is unknown"),
        ChangeError::NeverLanded => Kind(503, "cluster", "The change was not made"),
    };
    let mut problem = kind.with(error);
    match error {
        ChangeError::Invalid(findings) => problem.findings = findings.clone(),
        ChangeError::Conflicts(conflicts) => problem.conflicts = conflicts.clone(),
        ChangeError::Unconfirmed { impact, word, .. } => {
            problem.impact = Some((**impact).clone());
            problem.confirm_word = Some(word.clone());
        }
        _ => {}
    }
    problem
}

pub fn status_of_success(action: Action) -> StatusCode {
    match action {
        Action::Create => StatusCode::CREATED,
        Action::Delete => StatusCode::ACCEPTED,
        _ => StatusCode::OK,
    }
}

/// For the audit line.
pub fn status_of(action: Option<Action>, error: Option<&ChangeError>) -> u16 {
    match error {
        Some(error) => of_change(error).status,
        None => action.map_or(StatusCode::OK, status_of_success).as_u16(),
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let problem = self.problem();
        let status =
            StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (status, content_type, Json(&problem)).into_response();
        let headers = response.headers_mut();
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if status == StatusCode::TOO_MANY_REQUESTS {
            headers.insert(header::RETRY_AFTER, 60.into());
        }
        if let Self::Proposal(ProposalError::Forge(ForgeError::RateLimited { wait, .. })) = self {
            headers.insert(header::RETRY_AFTER, wait.into());
        }
        // For the audit log.
        response.extensions_mut().insert(problem);
        response
    }
}
