//! Calls to one repository's REST API. Every one passes `Api::call`, which keeps to the forge's rate
//! limit.

use super::refusal;
use crate::{
    clock::{Clock, MICROS_PER_SECOND},
    settings::{ForgeKind, Repository, read_secret},
    web,
};
use anyhow::{Context, bail, ensure};
use backon::Retryable;
use parking_lot::Mutex;
use pooldeck_shared::time::{Seconds, span};
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ETAG, HeaderMap, HeaderValue, IF_NONE_MATCH},
};
use serde_json::Value;
use std::{collections::HashMap, iter::repeat_n, path::PathBuf, time::Duration};

const TIME_LIMIT: Duration = Duration::from_secs(20);
const LONGEST_MESSAGE: usize = 400;
/// A call sits out a wait up to this long. A longer one is the caller's to report.
const LONGEST_PAUSE: Seconds = 5;
const TRIES_UNDER_A_LIMIT: usize = 3;

pub type Result<T, E = ForgeError> = std::result::Result<T, E>;

/// Its text is for the person who asked, and never holds the token.
#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error("Its token cannot be read. Ask whoever runs Pooldeck to check tokenFile.")]
    NoToken,
    #[error("The forge did not answer: {0}. Trying again opens no second request.")]
    Unanswered(String),
    #[error("The forge answered {status}: {message}. {}", advice(*status))]
    Refused { status: u16, message: String },
    #[error(
        "The forge asks Pooldeck to wait: {message}. Nothing is wrong with the token. Try again \
         in {}.",
        span(*wait)
    )]
    RateLimited { message: String, wait: Seconds },
    #[error("The forge's answer for {0} cannot be read. Check forge and url in the settings.")]
    Unreadable(String),
    #[error("The branch has no folder {0}. Check folder in the settings.")]
    NoFolder(String),
    #[error("The folder has too many files. Name a smaller one in the settings.")]
    TooManyFiles,
    #[error("Too many branches that start with {0} are left over. Delete them on the forge.")]
    BranchesTaken(String),
}

impl ForgeError {
    /// Whether trying again at once is of no use.
    pub fn is_lasting(&self) -> bool {
        !matches!(self, Self::Unanswered(_) | Self::Refused { status: 400 | 409 | 422 | 500.., .. })
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => "The repository may have moved. Check url and repository in the settings.",
        401 => "The token in tokenFile is wrong, or has expired.",
        403 => "The token needs the rights to push branches and open pull requests.",
        404 => "Check repository, branch and folder in the settings, and that the token sees them.",
        _ => "Trying again opens no second request.",
    }
}

pub struct Api {
    http: Client,
    /// The repository's own route.
    root: Url,
    token_file: PathBuf,
    clock: Clock,
    limit: Mutex<Limit>,
    /// The last answer of each address that is polled, with its ETag.
    polled: Mutex<HashMap<Url, (HeaderValue, Vec<u8>)>>,
}

/// The forge's last word on its rate limit.
#[derive(Default)]
struct Limit {
    /// In microseconds. Nothing is sent before then.
    until: i64,
    message: String,
    /// Waits since the last answer of another kind.
    strikes: u32,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Api {
    pub fn new(settings: &Repository, clock: &Clock) -> anyhow::Result<Self> {
        read_secret(&settings.token_file, 1)?;
        Ok(Self {
            http: web::client(TIME_LIMIT, settings.ca_file.as_deref(), "caFile")?,
            root: root(settings)?,
            token_file: settings.token_file.clone(),
            clock: clock.clone(),
            limit: Mutex::default(),
            polled: Mutex::default(),
        })
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value> {
        parse(path, &self.call(|| self.request(Method::GET, path).query(query)).await?.body)
    }

    /// As `get`, for one of the few addresses that are asked again and again. An answer that has not
    /// changed is not sent again, and GitHub does not count it against its limit.
    pub async fn poll(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value> {
        let mut url = below(self.root.clone(), path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let last = self.polled.lock().get(&url).cloned();
        let request = || match &last {
            Some((etag, _)) => self.http.get(url.clone()).header(IF_NONE_MATCH, etag),
            None => self.http.get(url.clone()),
        };
        let answer = self.call(request).await?;
        if let Some((_, body)) = last.filter(|_| answer.status == StatusCode::NOT_MODIFIED) {
            return parse(path, &body);
        }
        let value = parse(path, &answer.body)?;
        if let Some(etag) = answer.headers.get(ETAG) {
            self.polled.lock().insert(url, (etag.clone(), answer.body));
        }
        Ok(value)
    }

    pub async fn bytes(&self, path: &[&str]) -> Result<Vec<u8>> {
        Ok(self.call(|| self.request(Method::GET, path)).await?.body)
    }

    pub async fn send(&self, method: Method, path: &[&str], body: &Value) -> Result<Value> {
        parse(path, &self.call(|| self.request(method.clone(), path).json(body)).await?.body)
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.http.request(method, below(self.root.clone(), path))
    }

    /// What a limit turns away was not carried out, so a write can be sent again too.
    async fn call(&self, request: impl Fn() -> RequestBuilder) -> Result<Answer> {
        let attempt = || async {
            tokio::time::sleep(self.pause()?).await;
            self.call_once(request()).await
        };
        let tries = attempt.retry(repeat_n(Duration::ZERO, TRIES_UNDER_A_LIMIT - 1));
        tries.when(|error| matches!(error, ForgeError::RateLimited { .. })).await
    }

    /// What is left of the wait that the forge asked for, if that is short.
    fn pause(&self) -> Result<Duration> {
        let limit = self.limit.lock();
        let left = (limit.until - self.clock.now_in_micros()).max(0);
        let wait = (left + MICROS_PER_SECOND - 1) / MICROS_PER_SECOND;
        if wait > LONGEST_PAUSE {
            return Err(ForgeError::RateLimited { message: limit.message.clone(), wait });
        }
        Ok(Duration::from_micros(left as u64))
    }

    /// A forge may close an idle connection just as it is used, so a read gets a second try.
    async fn execute(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let request = request.build()?;
        let again = request.try_clone().filter(|request| request.method() == Method::GET);
        match (self.http.execute(request).await, again) {
            (Err(error), Some(again)) if !error.is_timeout() => self.http.execute(again).await,
            (answer, _) => answer,
        }
    }

    async fn call_once(&self, request: RequestBuilder) -> Result<Answer> {
        // Each time, so that a token that is rotated needs no restart.
        let token = read_secret(&self.token_file, 1).map_err(|_| ForgeError::NoToken)?;
        let unanswered = |error| ForgeError::Unanswered(web::cause(&error));
        let response = self.execute(request.bearer_auth(&token)).await.map_err(unanswered)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(unanswered)?;
        let mut limit = self.limit.lock();
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            limit.strikes = 0;
            return Ok(Answer { status, headers, body: body.into() });
        }
        // Gitea quotes a token that it does not know.
        let mut message = refusal::cause(status, &body).replace(&token, "(the token)");
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        let now = self.clock.now_in_micros();
        // Calls that were under way together are one strike.
        let is_new = limit.until <= now;
        let strikes = limit.strikes.saturating_sub(u32::from(!is_new));
        let Some(wait) = refusal::wait(status, &headers, &message, self.clock.now(), strikes)
        else {
            return Err(ForgeError::Refused { status: status.as_u16(), message });
        };
        let until = limit.until.max(now + wait * MICROS_PER_SECOND);
        *limit = Limit { until, message: message.clone(), strikes: strikes + 1 };
        Err(ForgeError::RateLimited { message, wait })
    }
}

fn parse(path: &[&str], body: &[u8]) -> Result<Value> {
    serde_json::from_slice(body).map_err(|_| ForgeError::Unreadable(path.join("/")))
}

/// Each step is escaped, a slash in it too.
fn below(mut url: Url, path: &[&str]) -> Url {
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    url
}

fn root(settings: &Repository) -> anyhow::Result<Url> {
    let address = match (&settings.url, settings.forge) {
        (Some(url), _) => url,
        (None, ForgeKind::GitHub) => "https://github.com",
        (None, ForgeKind::GitLab) => "https://gitlab.com",
        (None, ForgeKind::Gitea) => bail!("url is missing. Give the address of your forge"),
    };
    let mut url = Url::parse(address).context("url must be like https://git.example.com")?;
    ensure!(["https", "http"].contains(&url.scheme()), "url must start with https://");
    let repository = settings.repository.trim_matches('/').trim_end_matches(".git");
    let Some((owner, name)) = repository.split_once('/').filter(|_| !repository.contains(':'))
    else {
        bail!("repository must be OWNER/NAME, without the forge's address");
    };
    let host = url.host_str().unwrap_or_default().to_owned();
    Ok(match settings.forge {
        ForgeKind::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
            if !host.starts_with("api.") {
                url.set_host(Some(&format!("api.{host}")))?;
            }
            below(url, &["repos", owner, name])
        }
        ForgeKind::GitHub => below(url, &["api", "v3", "repos", owner, name]),
        ForgeKind::GitLab => below(url, &["api", "v4", "projects", repository]),
        ForgeKind::Gitea => below(url, &["api", "v1", "repos", owner, name]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_forge_has_its_api_where_its_documents_say() {
        let own = Some("https://git.example.com/sub/");
        for (forge, url, repository, expected) in [
            ("github", None, "a/b.git", "https://api.github.com/repos/a/b"),
            ("github", own, "a/b", "https://git.example.com/sub/api/v3/repos/a/b"),
            ("gitlab", None, "a/b/c", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
            ("forgejo", own, "a/b", "https://git.example.com/sub/api/v1/repos/a/b"),
        ] {
            let settings =
                json!({ "forge": forge, "url": url, "repository": repository, "tokenFile": "" });
            assert_eq!(
                root(&serde_json::from_value(settings).unwrap()).unwrap().as_str(),
                expected
            );
        }
    }
}
