//! Gets tokens from the identity provider, and turns them into identities.

use super::{
    answer::{fetch, parse},
    authorize::{self, Account, Challenge},
    claims,
    discovery::Discovery,
    explain::explain,
    fault::{Endpoint, Fault, Flaw},
    jwt,
    rejection::ErrorCode,
};
use crate::{
    auth::Identity,
    clock::Clock,
    settings::{self, read_secret},
    web,
};
use anyhow::Context;
use serde_json::{Value, json};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};
use url::{Url, form_urlencoded};

const TIMEOUT: Duration = Duration::from_secs(8);
/// Longer, because an answer that is given up on may hold the only copy of a new refresh token.
const TOKEN_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Provider {
    pub settings: settings::Oidc,
    pub redirect: String,
    http: reqwest::Client,
    discovery: Discovery,
    clock: Clock,
    /// The client has turned out to be registered for the way of sending its secret that the
    /// discovery document does not suggest.
    uses_other_method: AtomicBool,
}

#[derive(serde::Deserialize)]
pub struct Tokens {
    access_token: Option<String>,
    id_token: Option<String>,
    refresh_token: Option<String>,
}

impl Tokens {
    pub fn refresh_token(&self) -> Option<String> {
        self.refresh_token.clone().filter(|token| !token.is_empty())
    }
}

pub struct Vouched {
    pub identity: Identity,
    pub subject: String,
    pub refresh_token: Option<String>,
    pub has_groups_overage: bool,
}

impl Provider {
    pub fn new(settings: &settings::Oidc, redirect: String, clock: &Clock) -> anyhow::Result<Self> {
        anyhow::ensure!(!settings.client_id.is_empty(), "oidc.clientId is missing");
        anyhow::ensure!(settings.outage_seconds >= 0, "oidc.outageSeconds cannot be negative");
        Url::parse(&settings.issuer).context("oidc.issuer must be a URL")?;
        authorize::check_parameters(settings)?;
        let http = web::client(TIMEOUT, settings.ca_file.as_deref(), "oidc.caFile")?;
        client_secret(settings)?;
        Ok(Self {
            discovery: Discovery::new(settings, &http, clock),
            settings: settings.clone(),
            clock: clock.clone(),
            uses_other_method: AtomicBool::new(false),
            redirect,
            http,
        })
    }

    /// Where to send the browser.
    pub async fn begin(&self, challenge: &Challenge, account: Account) -> Result<String, Fault> {
        let document = &self.discovery.metadata().await?.document;
        Ok(authorize::url(document, &self.settings, &self.redirect, challenge, account))
    }

    pub async fn finish(&self, code: &str, challenge: &Challenge) -> Result<Vouched, Fault> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &challenge.verifier),
        ];
        let tokens = self.exchange(&form, &[code, &challenge.verifier]).await?;
        let claims = self.read_id_token(tokens.id_token.as_ref().ok_or(Fault::NoIdToken)?).await?;
        if claims["nonce"] != challenge.nonce {
            return Err(Fault::Token(Flaw::Nonce));
        }
        self.vouch(claims, &tokens, false).await
    }

    /// The first half of a renewal. It may spend the token.
    pub async fn refresh(&self, token: &str) -> Result<Tokens, Fault> {
        self.exchange(&[("grant_type", "refresh_token"), ("refresh_token", token)], &[token]).await
    }

    /// The second half: who `subject`, who was `old`, is now.
    pub async fn reread(
        &self,
        tokens: &Tokens,
        subject: &str,
        old: &Identity,
    ) -> Result<Identity, Fault> {
        let claims = match &tokens.id_token {
            Some(token) => self.read_id_token(token).await?,
            None => json!({ "sub": subject }),
        };
        if claims["sub"] != subject {
            return Err(Fault::OtherSubject);
        }
        Ok(self.vouch(claims, tokens, !old.groups.is_empty()).await?.identity)
    }

    pub async fn bearer(&self, token: &str) -> Result<Identity, Fault> {
        let audience = self.settings.audience.as_ref().unwrap_or(&self.settings.client_id);
        claims::identity(&self.read(token, audience).await?, &self.settings)
    }

    /// A provider that lists both ways of sending the secret may allow each client only one, so
    /// the other is tried when the first is refused.
    async fn exchange(&self, form: &[(&str, &str)], secrets: &[&str]) -> Result<Tokens, Fault> {
        let document = &self.discovery.metadata().await?.document;
        let secret = client_secret(&self.settings);
        let secret = secret.map_err(|error| Fault::SecretFile(format!("{error:#}")))?;
        let uses_other = self.uses_other_method.load(Ordering::Relaxed);
        let in_body = document.wants_secret_in_body() != uses_other;
        let endpoint = &document.token_endpoint;
        let send = |in_body| self.ask_for_tokens(endpoint, form, secrets, &secret, in_body);
        let first = send(in_body).await;
        let Err(Fault::Rejected(_, rejection)) = &first else { return first };
        let is_about_the_client = rejection.is_about_the_client();
        // A provider that looks only in the body misses the client's id there.
        let may_have_missed_it =
            rejection.code == Some(ErrorCode::InvalidRequest) && !rejection.is_outage();
        if secret.is_none() || !(is_about_the_client || may_have_missed_it) {
            return first;
        }
        match send(!in_body).await {
            Ok(tokens) => {
                self.uses_other_method.store(!uses_other, Ordering::Relaxed);
                Ok(tokens)
            }
            Err(Fault::Rejected(_, again)) if !is_about_the_client && !again.is_outage() => first,
            second => second,
        }
    }

    async fn ask_for_tokens(
        &self,
        endpoint: &Url,
        form: &[(&str, &str)],
        secrets: &[&str],
        client_secret: &Option<String>,
        in_body: bool,
    ) -> Result<Tokens, Fault> {
        let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect();
        let id = self.settings.client_id.as_str();
        let secret = client_secret.as_deref().unwrap_or_default();
        let encoded_secret: String = encode(secret);
        let mut request = self.http.post(endpoint.clone()).timeout(TOKEN_TIMEOUT);
        let mut form = form.to_vec();
        if client_secret.is_none() {
            form.push(("client_id", id));
        } else if in_body {
            form.extend([("client_id", id), ("client_secret", secret)]);
        } else {
            request = request.basic_auth(encode(id), Some(&encoded_secret));
        }
        let secrets = [secrets, &[secret, &encoded_secret]].concat();
        parse(Endpoint::Token, &fetch(Endpoint::Token, request.form(&form), &secrets).await?)
    }

    async fn read_id_token(&self, token: &str) -> Result<Value, Fault> {
        let claims = self.read(token, &self.settings.client_id).await?;
        jwt::check_party(&claims, &self.settings.client_id).map_err(Fault::Token)?;
        Ok(claims)
    }

    async fn read(&self, token: &str, audience: &str) -> Result<Value, Fault> {
        let claims = self.open(token).await?;
        let document = &self.discovery.metadata().await?.document;
        jwt::check(&claims, document, audience, self.clock.now()).map_err(Fault::Token)?;
        Ok(claims)
    }

    async fn open(&self, token: &str) -> Result<Value, Fault> {
        let opened = match jwt::open(token, &self.discovery.metadata().await?.keys) {
            Err(Flaw::Signature) => jwt::open(token, &self.discovery.afresh().await?.keys),
            opened => opened,
        };
        opened.map_err(Fault::Token)
    }

    /// Many providers keep the ID token small, and give e-mail and groups at the UserInfo endpoint.
    async fn vouch(
        &self,
        mut claims: Value,
        tokens: &Tokens,
        had_groups: bool,
    ) -> Result<Vouched, Fault> {
        let settings = &self.settings;
        if !claims::are_complete(&claims, settings) {
            match self.user_info(tokens, &claims["sub"]).await {
                Ok(info) => claims::merge(&mut claims, info, settings),
                // Some providers never let a client read UserInfo, and their ID token has to do.
                // But a fault there must not read as a user without groups.
                Err(fault) => {
                    let is_enough = !had_groups && claims::identity(&claims, settings).is_ok();
                    if fault.is_outage() || !is_enough {
                        return Err(fault);
                    }
                    tracing::warn!(
                        "UserInfo was left out: {}",
                        explain(&fault, settings, &self.redirect)
                    );
                }
            }
        }
        Ok(Vouched {
            identity: claims::identity(&claims, settings)?,
            subject: claims["sub"].as_str().unwrap_or_default().into(),
            refresh_token: tokens.refresh_token(),
            has_groups_overage: claims::have_groups_overage(&claims, settings),
        })
    }

    /// Null if the provider has no such endpoint.
    async fn user_info(&self, tokens: &Tokens, subject: &Value) -> Result<Value, Fault> {
        let endpoint = &self.discovery.metadata().await?.document.userinfo_endpoint;
        let Some((endpoint, token)) = endpoint.as_ref().zip(tokens.access_token.as_ref()) else {
            return Ok(Value::Null);
        };
        let request = self.http.get(endpoint.clone()).bearer_auth(token);
        let body = fetch(Endpoint::UserInfo, request, &[token]).await?;
        // A client can be registered to get it signed.
        let info: Value = if body.starts_with("eyJ") {
            self.open(body.trim()).await?
        } else {
            parse(Endpoint::UserInfo, &body)?
        };
        if info["sub"] == *subject { Ok(info) } else { Err(Fault::Unreadable(Endpoint::UserInfo)) }
    }
}

/// Read on each use, so that a rotated secret needs no restart.
fn client_secret(settings: &settings::Oidc) -> anyhow::Result<Option<String>> {
    settings.client_secret_file.as_deref().map(|path| read_secret(path, 1)).transpose()
}
