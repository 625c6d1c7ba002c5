//! One place that takes messages. Its address is a secret, so no error has it.

use crate::{
    settings::{notifications::Route, read_secret},
    web,
};
use anyhow::{Context, Result, ensure};
use pooldeck_shared::{inbox::Message, time::Seconds};
use reqwest::{Client, Url, header};
use std::time::Duration;

/// Well inside the silence after which another process takes over, and would send it again.
const TIMEOUT: Duration = Duration::from_secs(6);
const ALERTS: &str = "/api/v2/alerts";
const LONGEST_WAIT: Seconds = 600;

pub struct Destination {
    pub name: String,
    pub route: Route,
    client: Client,
}

pub struct Undelivered {
    pub cause: String,
    /// For how long it has asked to be left alone.
    pub wait: Option<Seconds>,
}

impl Destination {
    pub fn new(name: String, route: &Route) -> Result<Self> {
        let client = web::client(TIMEOUT, route.ca_file.as_deref(), "its caFile");
        let about = format!("in the notifications for {name}");
        let destination =
            Self { name, route: route.clone(), client: client.context(about.clone())? };
        destination.address().context(about)?;
        Ok(destination)
    }

    /// Alertmanager groups alerts itself, and forgets those that are not sent again.
    pub fn is_alertmanager(&self) -> bool {
        self.route.alertmanager_url.is_some()
    }

    /// With its token. They are read each time, so that a Secret can be renewed.
    fn address(&self) -> Result<(Url, Option<String>)> {
        let Route { slack_url_file, webhook_url_file, alertmanager_url, token_file, .. } =
            &self.route;
        let text = match slack_url_file.as_ref().or(webhook_url_file.as_ref()) {
            Some(file) => read_secret(file, 1)?,
            None => {
                let base = alertmanager_url.as_deref().unwrap_or_default().trim_end_matches('/');
                format!("{}{ALERTS}", base.trim_end_matches(ALERTS))
            }
        };
        let advice = "its address must be a URL that starts with https:// or http://";
        let url = Url::parse(text.trim_start_matches('\u{feff}')).ok().context(advice)?;
        ensure!(["http", "https"].contains(&url.scheme()), advice);
        Ok((url, token_file.as_ref().map(|file| read_secret(file, 1)).transpose()?))
    }

    pub async fn send(&self, message: &Message<'_>, now: Seconds) -> Result<(), Undelivered> {
        let failed = |cause: String| Undelivered { cause, wait: None };
        let (url, token) = self
            .address()
            .map_err(|error| failed(format!("Pooldeck cannot send to it: {error}.")))?;
        let body = match self.route.kind() {
            "slack" => message.for_slack(),
            "webhook" => message.for_webhook(),
            _ => message.for_alertmanager(now),
        };
        let mut request = self.client.post(url).header("Idempotency-Key", message.id).json(&body);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await.map_err(|error| {
            failed(format!("It did not answer: {}.", web::cause(&error.without_url())))
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let wait = response
            .headers()
            .get(header::RETRY_AFTER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        // Slack says why in a word such as `channel_is_archived`. Anything longer could quote the address.
        let said = response.chunk().await.ok().flatten().unwrap_or_default();
        let is_word = (1..=40).contains(&said.len())
            && said.iter().all(|it| it.is_ascii_lowercase() || *it == b'_');
        let said =
            if is_word { format!(" ({})", String::from_utf8_lossy(&said)) } else { String::new() };
        Err(Undelivered {
            cause: format!("It answered {status}{said}."),
            wait: wait.map(|it: Seconds| it.min(LONGEST_WAIT)),
        })
    }
}
