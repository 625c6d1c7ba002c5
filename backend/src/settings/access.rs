//! Who signs in, and how, and the rules that say what each user may do.

use super::{ClusterEntry, Settings};
use anyhow::{Result, bail, ensure};
use pooldeck_shared::{model::Role, time::Seconds};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub client_secret_file: Option<PathBuf>,
    pub session_key_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub scopes: Vec<String>,
    pub authorization_parameters: BTreeMap<String, Value>,
    pub user_claim: String,
    pub email_verified_claim: String,
    pub groups_claim: String,
    pub audience: Option<String>,
    pub session_seconds: Seconds,
    pub recheck_seconds: Seconds,
    pub outage_seconds: Seconds,
    pub without_refresh_seconds: Seconds,
}

impl Default for Oidc {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            client_id: String::new(),
            client_secret_file: None,
            session_key_file: None,
            ca_file: None,
            scopes: ["email", "profile", "groups", "offline_access"].map(String::from).into(),
            authorization_parameters: BTreeMap::new(),
            user_claim: "email".into(),
            email_verified_claim: "email_verified".into(),
            groups_claim: "groups".into(),
            audience: None,
            session_seconds: 12 * 3600,
            recheck_seconds: 300,
            outage_seconds: 60,
            without_refresh_seconds: 3600,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TrustedProxy {
    pub user_header: String,
    pub groups_header: Option<String>,
    pub secret_file: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleRule {
    pub role: Role,
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default)]
    pub users: Vec<String>,
    /// Every cluster when absent.
    pub clusters: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rbac {
    pub prefix: String,
    /// The only groups that are ever sent, named without the prefix.
    #[serde(default)]
    pub groups: Vec<String>,
    /// The only users who act under their own names, without the prefix. Everyone when absent.
    pub users: Option<Vec<String>>,
}

impl Rbac {
    pub fn is_unlisted(&self, user: &str) -> bool {
        self.users.as_ref().is_some_and(|listed| listed.iter().all(|each| each != user))
    }
}

impl Settings {
    /// For a command, which is no replica, and whose user is whoever holds the kubeconfig.
    pub fn for_one_user(self) -> Self {
        let clusters =
            self.clusters.into_iter().map(|entry| ClusterEntry { prometheus: None, ..entry });
        let clusters = clusters.collect();
        let unserved =
            Self { public_url: None, tls: None, guard: None, prometheus: None, clusters, ..self };
        let alone = Self { replicas: 1, exclusive_data_dir: false, ..unserved };
        Self { oidc: None, trusted_proxy: None, roles: Vec::new(), rbac: None, ..alone }
    }

    /// Without it, whoever has the local token is the only user.
    pub fn has_sign_in(&self) -> bool {
        self.oidc.is_some() || self.trusted_proxy.is_some()
    }

    /// Fails closed: whoever can reach a hosted Pooldeck must be known, and must match a rule.
    pub fn check_access(&self, on_loopback: bool, clusters: &[&str]) -> Result<()> {
        let mut named = self.protected().chain(self.frozen(0)).filter_map(|named| named.cluster);
        if let Some(unknown) = named.find(|name| !clusters.contains(name)) {
            bail!(
                "a protected or frozen pool names the cluster {unknown}, but there are only: {}",
                clusters.join(", ")
            );
        }
        ensure!(
            self.oidc.is_none() || self.trusted_proxy.is_none(),
            "set oidc or trustedProxy, not both"
        );
        ensure!(self.roles.is_empty() || self.rbac.is_none(), "set roles or rbac, not both");
        let has_rules = !self.roles.is_empty() || self.rbac.is_some();
        if !self.has_sign_in() {
            ensure!(!has_rules, "roles and rbac need sign-in. Set oidc or trustedProxy");
            ensure!(
                on_loopback,
                "refusing to listen on {} without sign-in. Listen on 127.0.0.1, or set oidc \
                 or trustedProxy, and roles or rbac, in a settings file",
                self.listen
            );
            return Ok(());
        }
        ensure!(has_rules, "sign-in is set, but no rule says who may do what. Set roles or rbac");
        ensure!(
            self.public_url.is_some(),
            "sign-in needs publicUrl, the address that browsers use"
        );
        if let Some(Rbac { prefix, .. }) = &self.rbac {
            let could_be_system =
                prefix.starts_with("system:") || "system:".starts_with(prefix.as_str());
            ensure!(
                !could_be_system,
                "rbac.prefix must not be empty or lead to a system: name. Use \"pooldeck:\""
            );
        }
        for (index, rule) in self.roles.iter().enumerate() {
            ensure!(
                !rule.groups.is_empty() || !rule.users.is_empty(),
                "roles[{index}] names no groups and no users"
            );
            if let Some(unknown) =
                rule.clusters.iter().flatten().find(|name| !clusters.contains(&name.as_str()))
            {
                bail!(
                    "roles[{index}] names the cluster {unknown}, but there are only: {}",
                    clusters.join(", ")
                );
            }
        }
        Ok(())
    }
}
