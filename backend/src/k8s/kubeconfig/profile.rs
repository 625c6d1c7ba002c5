//! What one context comes to: a server, the way there, and a user.

use super::entries::{Cluster, User, typed};
use crate::k8s::proxy::{self, Proxy};
use anyhow::{Context, Result, ensure};
use http::Uri;
use serde_json::{Value, json};
use std::path::PathBuf;
use url::Url;

pub struct Profile {
    pub cluster: Cluster,
    pub user: User,
    pub namespace: String,
    /// Without credentials or a query.
    pub server: Uri,
    /// The user's credentials would cross a network in plain HTTP, so, like kubectl, we send none.
    pub is_exposed: bool,
    /// The name and password in the server's URL.
    pub server_login: Option<(String, String)>,
    pub proxy: Option<Proxy>,
    /// The kubeconfig that has the user.
    pub user_file: Option<PathBuf>,
    cluster_fields: Value,
    pub user_fields: Value,
}

impl Profile {
    pub fn new(cluster_fields: Value, user_fields: Value, namespace: &str) -> Result<Self> {
        let cluster: Cluster = typed("cluster", &cluster_fields)?;
        let written = cluster.server.as_deref().context("the cluster has no server")?;
        let url = proxy::with_scheme(written).context("the cluster's server is not a URL")?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "the cluster's server starts with {}://. Write https://",
            url.scheme()
        );
        let proxy = Proxy::choose(&url, cluster.proxy_url.as_deref())?;
        let is_local = proxy.is_none() && proxy::is_loopback(&url);
        Ok(Self {
            user: typed("user", &user_fields)?,
            namespace: namespace.into(),
            server: bare(&url).context("the cluster's server is not a URL")?,
            is_exposed: !written.contains("://") || (url.scheme() == "http" && !is_local),
            server_login: proxy::login_of(&url),
            proxy,
            user_file: None,
            cluster,
            cluster_fields,
            user_fields,
        })
    }

    /// A kubeconfig that reaches this cluster and no other.
    pub fn minified(&self, user: Value, namespace: Option<&str>) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "pooldeck",
            "clusters": [{ "name": "pooldeck", "cluster": self.cluster_fields }],
            "users": [{ "name": "pooldeck", "user": user }],
            "contexts": [{
                "name": "pooldeck",
                "context": {
                    "cluster": "pooldeck",
                    "user": "pooldeck",
                    "namespace": namespace.unwrap_or(&self.namespace),
                },
            }],
        })
    }
}

fn bare(url: &Url) -> Option<Uri> {
    let address = &url[url::Position::BeforeHost..url::Position::AfterPath];
    format!("{}://{address}", url.scheme()).parse().ok()
}

#[test]
fn no_credential_crosses_a_network_in_plain_http() {
    for (cluster, is_exposed) in [
        (json!({ "server": "https://cks.example.com" }), false),
        (json!({ "server": "http://localhost:8001" }), false),
        (json!({ "server": "http://[::1]:8001" }), false),
        (json!({ "server": "http://cks.example.com" }), true),
        (json!({ "server": "http://127.0.0.1", "proxy-url": "http://proxy.example.com" }), true),
    ] {
        let profile = Profile::new(cluster.clone(), json!({ "token": "t" }), "").unwrap();
        assert_eq!(profile.is_exposed, is_exposed, "{cluster}");
    }
}
