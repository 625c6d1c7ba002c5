//! Calls to one API server. The credentials live here and go nowhere else.

use super::{
    Call, CallError, Collection, Impersonation,
    call::{ANY_VERSION, WATCH_TIMEOUT},
    dialer::{Dialer, Pass},
    kubeconfig::Origin,
    protobuf::{self, ListMetadata, Transcode},
};
use crate::settings::ClusterEntry;
use backon::Retryable;
use http::{HeaderMap, HeaderValue, Response, Uri, header};
use kube::{Client, client::Body};
use pooldeck_shared::{api::ticket::zone_of_host, time::Seconds};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::{
    iter::repeat_n,
    time::{Duration, Instant},
};
use tokio::time::{timeout, timeout_at};

const LONGEST_RETRY_AFTER: u64 = 60;
/// As in client-go.
const MOST_RETRIES: usize = 10;
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Connection {
    pub name: String,
    way: Way,
    /// Only a simulated cluster is told its zone.
    given_zone: Option<String>,
}

enum Way {
    Dialed(Box<Dialer>),
    /// To the sandbox.
    Fixed(Client),
}

pub struct Answer<T> {
    pub body: T,
    /// By the API server's clock.
    pub at: Option<Seconds>,
    /// What its admission policies had to say.
    pub warnings: Vec<String>,
}

pub struct Listed<T> {
    pub items: Vec<T>,
    /// Where a watch takes over.
    pub version: String,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(default)]
    metadata: Value,
    items: Option<Vec<T>>,
}

impl<T> Page<T> {
    fn text(&self, key: &str) -> String {
        self.metadata[key].as_str().unwrap_or_default().to_owned()
    }

    fn give_to(self, keep: impl FnMut(T)) -> ListMetadata {
        let resource_version = self.text("resourceVersion");
        let metadata = ListMetadata { resource_version, continue_token: self.text("continue") };
        self.items.into_iter().flatten().for_each(keep);
        metadata
    }
}

impl Connection {
    pub fn configured(entry: &ClusterEntry) -> anyhow::Result<Self> {
        let origin = Origin::find(entry)?;
        let name = entry.name.clone().unwrap_or_else(|| origin.name().into());
        let dialer = Dialer::new(origin, &name);
        Ok(Self { name, way: Way::Dialed(dialer.into()), given_zone: None })
    }

    pub fn fixed(name: &str, client: Client) -> Self {
        Self { name: name.into(), way: Way::Fixed(client), given_zone: None }
    }

    pub fn in_zone(self, zone: &str) -> Self {
        Self { given_zone: Some(zone.into()), ..self }
    }

    fn dialer(&self) -> Option<&Dialer> {
        if let Way::Dialed(dialer) = &self.way { Some(dialer) } else { None }
    }

    /// Known once the kubeconfig has been loaded.
    fn server(&self) -> Option<Uri> {
        self.dialer()?.server()
    }

    pub fn zone(&self) -> Option<String> {
        self.given_zone.clone().or_else(|| zone_of_host(self.server()?.host()?))
    }

    /// The server's host, port and path, without any credentials that its URL may hold.
    pub fn address(&self) -> Option<String> {
        let server = self.server()?;
        let port = server.port_u16().unwrap_or(443);
        Some(format!("{}:{port}{}", server.host()?, server.path().trim_end_matches('/')))
    }

    /// The namespace of the kubeconfig's context.
    pub fn namespace(&self) -> Result<String, CallError> {
        match &self.way {
            Way::Dialed(dialer) => Ok(dialer.profile()?.namespace.clone()),
            Way::Fixed(client) => Ok(client.default_namespace().into()),
        }
    }

    /// A kubeconfig that reaches this cluster and no other, with the present credential.
    pub async fn kubeconfig(&self, namespace: Option<&str>) -> Result<Value, CallError> {
        let dialer = self.dialer().ok_or(CallError::Kubeconfig("there is none".into()))?;
        Ok(pass_within(dialer, PLUGIN_TIMEOUT).await?.kubeconfig(namespace))
    }

    /// Waits for as long as a credential plugin runs, and tells `on_delay` if that is not brief.
    /// A failure is left for the next call to report.
    pub async fn await_credential(&self, on_delay: impl FnOnce(CallError)) {
        if let Some(dialer) = self.dialer()
            && let Err(waiting @ CallError::Waiting(_)) = pass_within(dialer, WATCH_TIMEOUT).await
        {
            on_delay(waiting);
            let _ = dialer.pass().await;
        }
    }

    /// When a credential plugin that is pausing may run again.
    pub fn next_sign_in(&self) -> Option<Instant> {
        self.dialer()?.login.next_run()
    }

    /// Drops a client from before `failed_call`, with its pooled connections.
    pub fn reconnect(&self, failed_call: Instant) {
        if let Some(dialer) = self.dialer() {
            dialer.reset(failed_call);
        }
    }

    /// For the one other host that the settings allow it to. `None` where there is no token.
    pub async fn bearer_token(&self) -> Result<Option<HeaderValue>, CallError> {
        let Some(dialer) = self.dialer() else { return Ok(None) };
        Ok(dialer.pass().await?.bearer_token())
    }

    /// Gives the response once its headers say success. Where the server asks for a wait, this
    /// waits and sends the call again, for as long as the call's timeout lasts.
    pub async fn send(&self, call: &Call) -> Result<Response<Body>, CallError> {
        let last_try = Instant::now() + call.timeout.min(call.limit);
        let pause = |error: &CallError, next_try: Option<Duration>| {
            let wait = next_try.and(error.wait_before_repeating(call.is_read()));
            wait.filter(|wait| Instant::now() + *wait <= last_try)
        };
        // Boxed, or each caller's future holds it, and a debug build copies those on the stack.
        let attempt = || Box::pin(self.send_signed_in(call));
        attempt.retry(repeat_n(Duration::ZERO, MOST_RETRIES)).adjust(pause).await
    }

    async fn send_signed_in(&self, call: &Call) -> Result<Response<Body>, CallError> {
        match self.send_once(call).await {
            // The credentials have been loaded anew, and a rejected call did nothing.
            Err(error) if error.code() == Some(401) => self.send_once(call).await,
            result => result,
        }
    }

    async fn send_once(&self, call: &Call) -> Result<Response<Body>, CallError> {
        let request = call.request()?;
        let deadline = Instant::now() + call.limit;
        let dialer = match &self.way {
            Way::Dialed(dialer) => dialer,
            Way::Fixed(client) => {
                return success(deadline, async { Ok(client.send(request).await?) }).await;
            }
        };
        // Half is kept for the server, so that a late credential does not leave a write in doubt.
        let pass = pass_within(dialer, call.timeout.min(call.limit / 2)).await?;
        let result = success(deadline, dialer.send(&pass, request)).await;
        result.map_err(|error| dialer.after_failure(&pass, error))
    }

    pub async fn answer<T: DeserializeOwned>(&self, call: &Call) -> Result<Answer<T>, CallError> {
        let (head, body) = self.send(call).await?.into_parts();
        Ok(Answer {
            body: body_of(body, call.limit).await?,
            at: date(&head.headers),
            warnings: warnings(&head.headers),
        })
    }

    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, CallError> {
        Ok(self.answer(call).await?.body)
    }

    /// The collection as it is now, never from a cache that may lag. Each object is cut down as
    /// its page arrives.
    pub async fn list<T: DeserializeOwned, S>(
        &self,
        collection: &Collection,
        as_user: Option<&Impersonation>,
        cut: impl Fn(T) -> S,
    ) -> Result<Listed<S>, CallError> {
        let mut items = Vec::new();
        let mut next = None;
        loop {
            let page: Page<T> = self.json(&collection.page(next).on_behalf_of(as_user)).await?;
            let (token, version) = (page.text("continue"), page.text("resourceVersion"));
            items.extend(page.items.into_iter().flatten().map(&cut));
            if token.is_empty() {
                return Ok(Listed { items, version });
            }
            next = Some(token);
        }
    }

    /// The same in protobuf, where the server has that. With `may_lag`, a list of several pages is
    /// taken from the API server's cache instead, which costs it a third of the work.
    pub async fn list_in_protobuf<T: DeserializeOwned, S>(
        &self,
        collection: &Collection,
        transcode: Transcode,
        may_lag: bool,
        cut: impl Fn(T) -> S,
    ) -> Result<Listed<S>, CallError> {
        let mut items = Vec::new();
        let mut call = collection.page(None).preferring_protobuf();
        loop {
            let response = self.send(&call).await?;
            let is_protobuf = protobuf::is_protobuf(&response);
            let keep = |item| items.push(cut(item));
            let ListMetadata { resource_version: version, continue_token } = match is_protobuf {
                true => {
                    protobuf::read_list(response.into_body(), call.limit, transcode, keep).await?
                }
                false => body_of::<Page<T>>(response.into_body(), call.limit).await?.give_to(keep),
            };
            if continue_token.is_empty() {
                return Ok(Listed { items, version });
            }
            // JSON is read whole, so only pages bound its memory.
            let next = if may_lag && is_protobuf {
                items.clear();
                collection.cached(ANY_VERSION)
            } else {
                collection.page(Some(continue_token))
            };
            call = next.preferring_protobuf();
        }
    }

    /// The start of [`Self::list`], and whether that is all of it.
    pub async fn first_page<T: DeserializeOwned, S>(
        &self,
        collection: &Collection,
        cut: impl Fn(T) -> S,
    ) -> Result<(Listed<S>, bool), CallError> {
        let page: Page<T> = self.json(&collection.page(None)).await?;
        let (is_all, version) = (page.text("continue").is_empty(), page.text("resourceVersion"));
        let items = page.items.into_iter().flatten().map(cut).collect();
        Ok((Listed { items, version }, is_all))
    }

    /// The collection as the API server's cache has it, no older than `version`.
    pub async fn list_cached<T: DeserializeOwned, S>(
        &self,
        collection: &Collection,
        version: &str,
        cut: impl Fn(T) -> S,
    ) -> Result<Vec<S>, CallError> {
        let page: Page<T> = self.json(&collection.cached(version)).await?;
        Ok(page.items.into_iter().flatten().map(cut).collect())
    }
}

async fn body_of<T: DeserializeOwned>(body: Body, limit: Duration) -> Result<T, CallError> {
    let bytes = timeout(limit, body.collect_bytes()).await.map_err(|_| CallError::TimedOut)??;
    serde_json::from_slice(&bytes).map_err(CallError::NotJson)
}

async fn pass_within(dialer: &Dialer, limit: Duration) -> Result<Pass, CallError> {
    let pass = timeout(limit, dialer.pass()).await;
    pass.unwrap_or_else(|_| Err(CallError::Waiting(dialer.login.program().unwrap_or_default())))
}

/// The response if it says success by the deadline, and else what went wrong.
async fn success(
    deadline: Instant,
    sending: impl Future<Output = Result<Response<Body>, CallError>>,
) -> Result<Response<Body>, CallError> {
    let exchange = async {
        let response = sending.await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        let retry_after = retry_after(response.headers());
        let is_protobuf = protobuf::is_protobuf(&response);
        let body = response.into_body().collect_bytes().await?;
        if body.starts_with(b"Client sent an HTTP request to an HTTPS server") {
            let cause = "the server speaks HTTPS. Start the cluster's server with https://";
            return Err(CallError::Kubeconfig(cause.into()));
        }
        let status = if is_protobuf {
            protobuf::read_status(&body)
        } else {
            serde_json::from_slice(&body).ok()
        };
        Err(CallError::Status { code, status: status.unwrap_or_default(), retry_after })
    };
    timeout_at(deadline.into(), exchange).await.unwrap_or(Err(CallError::TimedOut))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds: u64 = headers.get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds.min(LONGEST_RETRY_AFTER)))
}

fn date(headers: &HeaderMap) -> Option<Seconds> {
    let parser = jiff::fmt::rfc2822::DateTimeParser::new();
    Some(parser.parse_timestamp(headers.get(header::DATE)?).ok()?.as_second())
}

/// Kubernetes sends each as `299 - "text"`. A gateway may join them with commas.
fn warnings(headers: &HeaderMap) -> Vec<String> {
    let mut warnings = Vec::new();
    for value in headers.get_all(header::WARNING) {
        let line = String::from_utf8_lossy(value.as_bytes());
        let words = shlex::split(&line).unwrap_or_default();
        for warning in words.chunks(3) {
            if let [code, _agent, text] = warning
                && code == "299"
            {
                warnings.push(text.trim_end_matches(',').to_owned());
            }
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_read_whether_or_not_a_gateway_joined_them() {
        let mut headers = HeaderMap::new();
        for value in [r#"299 - "policy 'a': say \"no\"", 299 - "second""#, r#"110 - "stale""#] {
            headers.append(header::WARNING, value.parse().unwrap());
        }
        assert_eq!(warnings(&headers), [r#"policy 'a': say "no""#, "second"]);
    }
}
