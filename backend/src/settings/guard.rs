//! The guard's settings.

use super::Settings;
use anyhow::{Context, Result, bail, ensure};
use pooldeck_shared::{
    cks::CONTROL_PLANE_POOL,
    guard::{Exemptions, GuardMode, Policy},
};
use serde::Deserialize;
use std::{collections::BTreeSet, path::PathBuf};
use url::Url;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GuardSettings {
    pub mode: GuardMode,
    pub exempt: Exemptions,
    pub listen: String,
    /// Where API servers reach `listen`.
    pub url: Option<String>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub secret_file: Option<PathBuf>,
    /// Of the webhook's configuration, the policy and its binding.
    pub name: String,
    /// The Service in `namespace` by which the first cluster reaches `listen`. With it, Pooldeck
    /// makes whatever no file gives, and keeps that in the Secret `SERVICE-guard`.
    pub service: Option<String>,
}

impl Default for GuardSettings {
    fn default() -> Self {
        Self {
            mode: GuardMode::default(),
            exempt: Exemptions::default(),
            listen: "0.0.0.0:8443".into(),
            url: None,
            cert_file: None,
            key_file: None,
            ca_file: None,
            secret_file: None,
            name: "pooldeck-guard".into(),
            service: None,
        }
    }
}

impl GuardSettings {
    pub(super) fn check(&self, has_namespace: bool) -> Result<()> {
        if let Some(pattern) = self.exempt.faulty() {
            bail!(
                "guard.exempt has \"{pattern}\". Give a user's name, or the start of one and a *. \
                 No group can be exempt"
            );
        }
        self.host()?;
        ensure!(
            self.cert_file.is_some() == self.key_file.is_some(),
            "set guard.certFile and guard.keyFile together"
        );
        if self.service.is_some() {
            ensure!(has_namespace, "guard.service needs namespace, which says where it is");
            return Ok(());
        }
        ensure!(self.url.is_some(), "guard needs url, the address at which API servers reach it");
        ensure!(self.cert_file.is_some(), "guard needs certFile and keyFile: admission is HTTPS");
        ensure!(
            self.secret_file.is_some(),
            "guard needs secretFile, by which it knows the API server. Make one with: openssl \
             rand -hex 32"
        );
        Ok(())
    }

    /// That of `url`.
    pub fn host(&self) -> Result<Option<String>> {
        let Some(url) = &self.url else { return Ok(None) };
        let advice = "guard.url must look like https://guard.example.com:8443, without a path";
        let url = Url::parse(url).context(advice)?;
        let is_bare = url.path() == "/" && url.query().is_none() && url.username().is_empty();
        ensure!(url.scheme() == "https" && is_bare && url.fragment().is_none(), advice);
        Ok(url.host_str().map(|host| host.trim_matches(['[', ']']).into()))
    }
}

impl Settings {
    /// The pools that the guard takes to be protected. Without `cluster` there is only one.
    pub fn guarded_pools(&self, cluster: Option<&str>) -> BTreeSet<&str> {
        let here = self.protected().filter(|it| cluster.is_none_or(|name| it.holds_in(name)));
        here.map(|it| it.pool).filter(|pool| *pool != CONTROL_PLANE_POOL).collect()
    }

    /// What the admission policy of that cluster is to have.
    pub fn policy(&self, guard: &GuardSettings, cluster: Option<&str>) -> Policy {
        let pools = self.guarded_pools(cluster).into_iter().map(String::from);
        let pools = pools.filter(|_| guard.mode >= GuardMode::Protect).collect();
        Policy { pools, exempt: guard.exempt.clone() }
    }
}
