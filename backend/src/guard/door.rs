//! The guard's own listener, and keeping the webhook's configuration in step with it.

use super::{
    Guard, Keys,
    keys::path_for,
    objects::{WEBHOOK, admission_objects},
    request::Request,
};
use crate::auth::same_secret;
use anyhow::{Context, Result};
use axum::{Json, Router, body::to_bytes, extract::State, http::StatusCode, routing::post};
use axum_server::{
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::net::TcpListener;

/// The API server takes objects of 3 MiB, and sends the old one too.
const MAX_BODY: usize = 7 << 20;

/// The certificate and the secret. Until there are some, a connection fails at once, so that no
/// write waits.
#[derive(Default)]
pub(super) struct Served(Mutex<Option<(Arc<CertifiedKey>, String)>>);

impl std::fmt::Debug for Served {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the guard's keys")
    }
}

impl ResolvesServerCert for Served {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.0.lock().as_ref()?.0.clone())
    }
}

#[expect(deprecated, reason = "all of Pooldeck's TLS is ring's")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

#[derive(Deserialize)]
struct Review {
    request: Request,
}

/// The body is read only once the path has shown who calls.
async fn review(
    State(guard): State<Arc<Guard>>,
    call: axum::extract::Request,
) -> Result<Json<Value>, StatusCode> {
    let place = guard.cluster_at(call.uri().path()).ok_or(StatusCode::NOT_FOUND)?;
    let body = to_bytes(call.into_body(), MAX_BODY).await.or(Err(StatusCode::PAYLOAD_TOO_LARGE))?;
    let Review { request } = serde_json::from_slice(&body).or(Err(StatusCode::BAD_REQUEST))?;
    Ok(Json(guard.answer(place, &request).await.into_review(&request.uid)))
}

impl Guard {
    /// Serves until the process ends. Files that cannot be used stop the start.
    pub async fn listen(self: &Arc<Self>) -> Result<()> {
        if self.own.service.is_none() {
            self.renew_keys().await.context("the guard cannot be set up")?;
        }
        let address = &self.own.listen;
        let listener = TcpListener::bind(address).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {address} (guard.listen)"))?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_cert_resolver(self.served.clone());
        let acceptor = RustlsAcceptor::new(RustlsConfig::from_config(config.into()));
        let server = axum_server::from_tcp(listener.into_std()?)?;
        let server = server.acceptor(acceptor.acceptor(NoDelayAcceptor::new()));
        let router = Router::new().route("/review/{token}", post(review)).with_state(self.clone());
        tokio::spawn(server.serve(router.into_make_service()));
        Ok(())
    }

    fn cluster_at(&self, path: &str) -> Option<usize> {
        let (_, secret) = self.served.0.lock().clone()?;
        let is_for = |cluster| same_secret(path.as_bytes(), &path_for(&secret, cluster));
        let named = self.posts.iter().position(|post| is_for(Some(post.cluster.name())));
        named.or((self.posts.len() == 1 && is_for(None)).then_some(0))
    }

    pub(super) async fn renew_keys(&self) -> Result<()> {
        let home = &self.posts[0].cluster;
        let namespace = self.settings.namespace.as_deref();
        let keys =
            Keys::load(&self.own, namespace.map(|it| (&home.connection, it)), home.now()).await?;
        let certified = || {
            let chain =
                CertificateDer::pem_slice_iter(&keys.certificate).collect::<Result<_, _>>()?;
            let key = PrivateKeyDer::from_pem_slice(&keys.key)?;
            anyhow::Ok(CertifiedKey::from_der(chain, key, &provider())?)
        };
        let certified =
            certified().context("guard.certFile and guard.keyFile are no pair in PEM")?;
        *self.served.0.lock() = Some((certified.into(), keys.secret.clone()));
        if self.own.service.is_some() {
            self.tell_webhook(&keys).await.context("cannot update its webhook's configuration")?;
        }
        Ok(())
    }

    /// The chart can give neither of these, since its output must be the same each time. A webhook
    /// that someone has taken away stays away.
    async fn tell_webhook(&self, keys: &Keys) -> Result<()> {
        let (home, name) = (&self.posts[0].cluster, &self.own.name);
        let configurations = admission_objects("validatingwebhookconfigurations");
        let live: Value = match home.connection.json(&configurations.get(name)).await {
            Err(error) if error.is_not_found() => return Ok(()),
            live => live?,
        };
        let mut webhooks = live["webhooks"].as_array().into_iter().flatten();
        let Some(webhook) = webhooks.find(|webhook| webhook["name"] == WEBHOOK) else {
            return Ok(());
        };
        let mut wanted = webhook["clientConfig"].clone();
        if let Some(service) = wanted.get_mut("service") {
            service["path"] = path_for(&keys.secret, Some(home.name())).into();
        }
        if let Some(authority) = &keys.authority {
            wanted["caBundle"] = BASE64_STANDARD.encode(authority).into();
        }
        if wanted != webhook["clientConfig"] {
            let patch = json!({
                "metadata": { "resourceVersion": live["metadata"]["resourceVersion"] },
                "webhooks": [{ "name": WEBHOOK, "clientConfig": wanted }],
            });
            home.connection.json::<Value>(&configurations.strategic_patch(name, &patch)).await?;
        }
        Ok(())
    }
}
