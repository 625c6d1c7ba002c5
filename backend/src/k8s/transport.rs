//! The HTTP client for one server. kube's own would run credential plugins itself, several times.

use super::{
    kubeconfig::Profile,
    login::basic,
    tls::{self, Identity},
};
use anyhow::{Context, Result};
use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        self,
        connect::{
            Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client,
    client::{Body, middleware::BaseUriLayer},
};
use rustls::{ClientConfig, pki_types::ServerName};
use std::time::Duration;
use tower::{BoxError, Layer, Service, ServiceExt};

/// The API server closes an idle connection after 90 seconds, and a load balancer often after 60.
/// A write that is sent just then has an unknown outcome.
const LONGEST_IDLE: Duration = Duration::from_secs(30);

/// No way to the server was opened, so nothing was sent.
#[derive(Debug, thiserror::Error)]
#[error("the proxy {address}")]
pub struct ProxyFailed {
    address: String,
    source: BoxError,
}

/// It carries no token: that is set on each request.
pub fn client(profile: &Profile, identity: Option<&Identity>) -> Result<Client> {
    let tls = tls::config(profile, identity)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = &profile.proxy else { return over(tcp, tls, profile) };
    let address = proxy.address.to_string().trim_end_matches('/').to_owned();
    let failed = move |source: BoxError| ProxyFailed { address, source };
    if proxy.is_socks {
        let mut socks = SocksV5::new(proxy.address.clone(), tcp);
        if let Some((name, password)) = proxy.login.clone() {
            socks = socks.with_auth(name, password);
        }
        return over(socks.map_err(|error| failed(error.into())), tls, profile);
    }
    // As in kubectl, the cluster's authority must also vouch for an https:// proxy.
    let secured = HttpsConnectorBuilder::new().with_tls_config(tls.clone());
    let connector = secured.https_or_http().enable_http1().wrap_connector(tcp);
    let mut tunnel = Tunnel::new(proxy.address.clone(), connector);
    if let Some((name, password)) = &proxy.login {
        tunnel = tunnel.with_auth(basic(name, password)?);
    }
    over(tunnel.map_err(|error| failed(error.into())), tls, profile)
}

fn over<C>(connector: C, tls: ClientConfig, profile: &Profile) -> Result<Client>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut secured = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = &profile.cluster.tls_server_name {
        let name =
            ServerName::try_from(name.clone()).context("the tls-server-name is no host name")?;
        secured = secured.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = secured.enable_http1().wrap_connector(connector);
    let mut builder = legacy::Builder::new(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_idle_timeout(LONGEST_IDLE);
    let http = builder.build::<_, Body>(connector);
    let service = BaseUriLayer::new(profile.server.clone()).layer(http);
    Ok(Client::new(service, profile.namespace.clone()))
}
