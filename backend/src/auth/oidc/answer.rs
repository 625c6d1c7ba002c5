//! One request to the identity provider.

use super::{
    fault::{Endpoint, Fault},
    quote::quote,
    rejection::Rejection,
};
use crate::web;
use reqwest::{RequestBuilder, header::RETRY_AFTER};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The body of a success. `secrets` are what the request holds, which an error might repeat.
pub async fn fetch(
    endpoint: Endpoint,
    request: RequestBuilder,
    secrets: &[&str],
) -> Result<String, Fault> {
    let unreachable = |error: reqwest::Error| {
        Fault::Unreachable(endpoint, quote(&web::cause(&error.without_url()), secrets))
    };
    let request = request.header("accept", "application/json");
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    let retry_after = response.headers().get(RETRY_AFTER);
    let retry_after = retry_after.and_then(|wait| wait.to_str().ok()?.parse().ok());
    let body = response.text().await.map_err(unreachable)?;
    if status.is_success() {
        return Ok(body);
    }
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let said = Rejection::new(body["error"].as_str(), body["error_description"].as_str(), secrets);
    Err(Fault::Rejected(endpoint, Rejection { status: status.as_u16(), retry_after, ..said }))
}

/// The parser's error is dropped, because it can quote a token.
pub fn parse<T: DeserializeOwned>(endpoint: Endpoint, body: &str) -> Result<T, Fault> {
    serde_json::from_str(body).map_err(|_| Fault::Unreadable(endpoint))
}
