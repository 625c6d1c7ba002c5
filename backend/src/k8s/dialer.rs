//! Keeps a kubeconfig's context, its credential and a client for them at hand.

use super::{
    CallError,
    kubeconfig::{Origin, Profile},
    login::{Credential, Login},
    tls::Identity,
    transport,
};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, Uri, header};
use kube::{Client, client::Body};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

pub struct Dialer {
    origin: Origin,
    pub login: Login,
    profile: Mutex<Option<(Instant, Arc<Profile>)>>,
    /// Of the last profile that could be loaded.
    server: Mutex<Option<Uri>>,
    line: tokio::sync::Mutex<Option<Line>>,
    has_worked: AtomicBool,
}

/// A client, and what it was made of.
struct Line {
    profile: Arc<Profile>,
    identity: Option<Identity>,
    client: Client,
}

/// What a request needs, but for the client.
pub struct Pass {
    profile: Arc<Profile>,
    credential: Arc<Credential>,
}

impl Dialer {
    pub fn new(origin: Origin, cluster: &str) -> Self {
        Self {
            login: Login::new(origin.clone(), cluster),
            origin,
            profile: None.into(),
            server: None.into(),
            line: None.into(),
            has_worked: false.into(),
        }
    }

    pub fn server(&self) -> Option<Uri> {
        self.server.lock().clone()
    }

    pub fn profile(&self) -> Result<Arc<Profile>, CallError> {
        let mut slot = self.profile.lock();
        if let Some((_, profile)) = &*slot {
            return Ok(profile.clone());
        }
        let profile = Arc::new(self.origin.load().map_err(CallError::kubeconfig)?);
        *self.server.lock() = Some(profile.server.clone());
        *slot = Some((Instant::now(), profile.clone()));
        Ok(profile)
    }

    /// Has the kubeconfig read again, and new connections made, unless that has happened since
    /// `failed_call`. What a plugin gave is kept.
    pub fn reset(&self, failed_call: Instant) {
        self.profile.lock().take_if(|(read, _)| *read <= failed_call);
    }

    /// This takes as long as a plugin does. Giving up on it does not stop the plugin.
    pub async fn pass(&self) -> Result<Pass, CallError> {
        let profile = self.profile()?;
        let credential = self.login.credential(&profile).await;
        if credential.is_err() {
            self.reset(Instant::now());
        }
        Ok(Pass { profile, credential: credential.map_err(CallError::credentials)? })
    }

    pub async fn send(
        &self,
        pass: &Pass,
        mut request: Request<Body>,
    ) -> Result<Response<Body>, CallError> {
        let Pass { profile, credential } = pass;
        let headers = request.headers_mut();
        headers.extend(credential.header.clone().map(|value| (header::AUTHORIZATION, value)));
        // A call on a user's behalf must never fall back to the kubeconfig's wider rights.
        if !headers.contains_key("impersonate-user") {
            impersonate(profile, headers)?;
        }
        let sent = Instant::now();
        let response = self.client(pass).await?.send(request).await?;
        self.has_worked.fetch_or(response.status().is_success(), Ordering::Relaxed);
        match response.status() {
            StatusCode::UNAUTHORIZED => self.login.note_rejected(credential),
            status if status.is_server_error() => {}
            _ => self.login.note_accepted(credential, sent),
        }
        Ok(response)
    }

    /// Starts afresh if that could help, and gives the error to report.
    pub fn after_failure(&self, pass: &Pass, error: CallError) -> CallError {
        let is_unproven = pass.profile.is_exposed && !self.has_worked.load(Ordering::Relaxed);
        if is_unproven || error.is_of_credentials() || error.is_transport() {
            self.profile.lock().take_if(|(_, profile)| Arc::ptr_eq(profile, &pass.profile));
        }
        if !is_unproven {
            return error;
        }
        let cause = "the cluster's server does not start with https://, so plain HTTP was tried, \
            without credentials, as kubectl does. That failed. Start it with https://";
        CallError::Kubeconfig(cause.into())
    }

    async fn client(&self, pass: &Pass) -> Result<Client, CallError> {
        let mut slot = self.line.lock().await;
        if let Some(line) = &*slot
            && Arc::ptr_eq(&line.profile, &pass.profile)
            && line.identity == pass.credential.identity
        {
            return Ok(line.client.clone());
        }
        let profile = pass.profile.clone();
        let identity = pass.credential.identity.clone();
        // This may read all of the system's certificates.
        let making = tokio::task::spawn_blocking(move || {
            let client = transport::client(&profile, identity.as_ref())?;
            anyhow::Ok(Line { profile, identity, client })
        });
        let line = making.await.map_err(|error| CallError::credentials(error.into()))?;
        Ok(slot.insert(line.map_err(CallError::credentials)?).client.clone())
    }
}

impl Pass {
    pub fn bearer_token(&self) -> Option<HeaderValue> {
        self.credential.header.clone().filter(|header| header.as_bytes().starts_with(b"Bearer "))
    }

    /// For another program. It gets the credential and not the means to renew it, so that it can
    /// neither prompt again nor spend a refresh token.
    pub fn kubeconfig(&self, namespace: Option<&str>) -> Value {
        let mut user = self.profile.user_fields.clone();
        if let Some(fields) = user.as_object_mut() {
            fields.remove("exec");
            fields.remove("auth-provider");
            fields.extend(self.credential.as_fields.clone());
        }
        self.profile.minified(user, namespace)
    }
}

/// The kubeconfig's `as`, and what goes with it.
fn impersonate(profile: &Profile, headers: &mut HeaderMap) -> Result<(), CallError> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let user = &profile.user;
    let mut add = |name: &str, value: &String| {
        let wrong = || CallError::Kubeconfig("the user's `as` fields cannot be sent".into());
        let name = HeaderName::try_from(format!("impersonate-{name}")).map_err(|_| wrong())?;
        headers.append(name, HeaderValue::from_str(value).map_err(|_| wrong())?);
        Ok::<_, CallError>(())
    };
    user.as_user.iter().try_for_each(|name| add("user", name))?;
    user.as_uid.iter().try_for_each(|uid| add("uid", uid))?;
    user.as_groups.iter().try_for_each(|group| add("group", group))?;
    for (key, values) in &user.as_user_extra {
        let name = format!("extra-{}", utf8_percent_encode(key, ESCAPED));
        values.iter().try_for_each(|value| add(&name, value))?;
    }
    Ok(())
}
