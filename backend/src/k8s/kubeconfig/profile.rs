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
    /// kubectl then speaks plain HTTP, and sends no credentials.
    pub lacks_scheme: bool,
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
        Ok(Self {
            user: typed("user", &user_fields)?,
            namespace: namespace.into(),
            server: bare(&url).context("the cluster's server is not a URL")?,
            lacks_scheme: !written.contains("://"),
            server_login: proxy::login_of(&url),
            proxy: Proxy::choose(&url, cluster.proxy_url.as_deref())?,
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
