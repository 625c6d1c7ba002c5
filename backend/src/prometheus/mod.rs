//! A client for Prometheus's query API, CoreWeave's or a team's own.

mod series;

use crate::{
    k8s::Connection,
    settings::{self, read_secret},
    web,
};
use anyhow::{Context, ensure};
use http::{HeaderValue, StatusCode, header::AUTHORIZATION};
use serde::{Deserialize, de::IgnoredAny};
use std::{collections::BTreeMap, time::Duration};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: usize = 32 << 20;

/// No text here repeats the server's own, which can name what a reader may not list.
#[derive(Debug, thiserror::Error)]
pub enum PrometheusError {
    #[error("It cannot be reached ({0}). Check prometheus.url.")]
    Unreachable(String),
    #[error("It did not answer within 10 seconds.")]
    TimedOut,
    #[error(
        "It refuses Pooldeck (HTTP {0}). Set prometheus.tokenFile or prometheus.sendClusterToken. \
         At CoreWeave the token needs the role Observability Viewer."
    )]
    Refused(u16),
    #[error("It answered with HTTP {0}. Check that prometheus.url is that of its query API.")]
    Failed(u16),
    #[error("Its answer is not Prometheus's. Check prometheus.url.")]
    Unreadable,
    #[error("Its answer is larger than 32 MiB. Set prometheus.cluster.")]
    TooLarge,
    #[error("There is no token to send it. {0}")]
    NoToken(String),
}

type Result<T> = std::result::Result<T, PrometheusError>;

impl From<reqwest::Error> for PrometheusError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() { Self::TimedOut } else { Self::Unreachable(web::cause(&error)) }
    }
}

pub struct Prometheus {
    pub settings: settings::Prometheus,
    /// Ends in `/api/v1`.
    api: String,
    client: reqwest::Client,
}

/// What was read, and whether the server may have left some of it out.
pub struct Reading<T> {
    pub value: T,
    pub is_partial: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    data: Data,
    /// Prometheus and Thanos answer with what they could read, and put what went wrong here.
    warnings: Option<Vec<IgnoredAny>>,
    /// VictoriaMetrics says this instead, while one of its storage nodes is down.
    #[serde(default)]
    is_partial: bool,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    value: Option<Sample>,
    #[serde(default)]
    values: Vec<Sample>,
}

/// A time, and a number as text.
#[derive(Deserialize)]
struct Sample(f64, String);

impl Sample {
    /// All that Pooldeck asks for are counts, shares and ages, so none is below 0.
    fn number(&self) -> Option<f64> {
        self.1.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }
}

impl Series {
    fn label(&self, name: &str) -> &str {
        self.metric.get(name).map_or("", String::as_str)
    }

    fn number(&self) -> Option<f64> {
        self.value.as_ref()?.number()
    }
}

impl Prometheus {
    pub fn new(settings: &settings::Prometheus) -> anyhow::Result<Self> {
        let url =
            url::Url::parse(&settings.url).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.context("prometheus.url must be an address that starts with https://")?;
        ensure!(
            !(settings.send_cluster_token && settings.token_file.is_some()),
            "set prometheus.tokenFile or prometheus.sendClusterToken, not both"
        );
        ensure!(
            settings.interval_seconds > 0 && settings.unused_seconds > 0,
            "prometheus.intervalSeconds and unusedSeconds must be 1 or more"
        );
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/api/v1");
        Ok(Self {
            api: format!("{base}/api/v1"),
            client: web::client(TIME_LIMIT, settings.ca_file.as_deref(), "prometheus.caFile")?,
            settings: settings.clone(),
        })
    }

    async fn authorization(&self, cluster: &Connection) -> Result<Option<HeaderValue>> {
        let missing = |why: &dyn std::fmt::Display| PrometheusError::NoToken(format!("{why}."));
        if let Some(path) = &self.settings.token_file {
            let token = read_secret(path, 1).map_err(|error| missing(&error))?;
            let header = HeaderValue::try_from(format!("Bearer {token}"));
            return header.map(Some).map_err(|_| missing(&"prometheus.tokenFile holds no token"));
        }
        if !self.settings.send_cluster_token {
            return Ok(None);
        }
        let token = cluster.bearer_token().await.ok().flatten();
        token.map(Some).ok_or_else(|| missing(&"Pooldeck has none for this cluster now"))
    }

    async fn ask(
        &self,
        cluster: &Connection,
        route: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Reading<Vec<Series>>> {
        let mut request = self.client.get(format!("{}/{route}", self.api)).query(parameters);
        if let Some(authorization) = self.authorization(cluster).await? {
            request = request.header(AUTHORIZATION, authorization);
        }
        let mut response = request.send().await?;
        match response.status() {
            StatusCode::OK => {}
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                return Err(PrometheusError::Refused(status.into()));
            }
            status => return Err(PrometheusError::Failed(status.into())),
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > LARGEST_ANSWER {
                return Err(PrometheusError::TooLarge);
            }
        }
        let answer = serde_json::from_slice::<Answer>(&body);
        let Answer { data, warnings, is_partial } =
            answer.map_err(|_| PrometheusError::Unreadable)?;
        let has_warnings = warnings.is_some_and(|warnings| !warnings.is_empty());
        Ok(Reading { value: data.result, is_partial: is_partial || has_warnings })
    }
}
