//! The settings file. `docs/settings.md` describes each field.

mod access;
mod changes;
mod guard;
pub mod notifications;
mod record;
mod reservations;
mod slips;
mod windows;

pub use access::{Oidc, Rbac, RoleRule, TrustedProxy};
pub use changes::{ForgeKind, Limits, Repository};
pub use guard::GuardSettings;
pub use record::{Prometheus, Recording, Simulation};
pub use slips::has_point_for_thousands;

use crate::wording;
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use pooldeck_shared::{
    api::links::Link,
    manifest,
    model::{Catalog, Freeze, PriceList},
    time::Seconds,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const VERSION: u32 = 1;
const SPOT_PRICE: &str = "spotPrice";
/// The fields of an instance type that say nothing of its hardware.
const BILLING: [&str; 3] = ["price", SPOT_PRICE, "reserved"];

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    version: u32,
    pub listen: String,
    pub no_open: bool,
    pub public_url: Option<String>,
    pub tls: Option<Tls>,
    pub metrics_listen: Option<String>,
    pub log_format: Format,
    pub clusters: Vec<ClusterEntry>,
    pub namespace: Option<String>,
    pub data_dir: Option<PathBuf>,
    /// One process has it to itself, and backs it up.
    pub exclusive_data_dir: bool,
    pub database: Option<DatabaseSettings>,
    /// From the environment only, since it may hold a password.
    #[serde(skip)]
    pub database_url: Option<String>,
    pub read_only: bool,
    pub protected_pools: Vec<String>,
    pub guard: Option<GuardSettings>,
    pub cwic: Option<PathBuf>,
    pub cwic_timeout_seconds: u64,
    pub watch_seconds: u64,
    pub drain_seconds: Option<u64>,
    pub writes_per_minute: u32,
    pub sign_ins_per_minute: u32,
    pub trust_forwarded_for: bool,
    instance_types: BTreeMap<String, Map<String, Value>>,
    pub links: Vec<Link>,
    pub limits: Limits,
    /// How long after its actor's last request a task pauses.
    pub task_access_hours: u32,
    pub windows: Vec<windows::Window>,
    pub freezes: Vec<Freeze>,
    pub repositories: Vec<Repository>,
    pub record: Recording,
    pub reservations: Vec<reservations::Reserved>,
    /// By team: dollars a month.
    pub budgets: BTreeMap<String, f64>,
    pub schedules: bool,
    pub notifications: Vec<notifications::Route>,
    pub prometheus: Option<Prometheus>,
    /// How many Pooldecks serve these users.
    pub replicas: u32,
    #[serde(skip)]
    pub simulated_past: Option<Simulation>,
    #[serde(skip)]
    pub simulates_metrics: bool,
    pub oidc: Option<Oidc>,
    pub trusted_proxy: Option<TrustedProxy>,
    pub roles: Vec<RoleRule>,
    pub rbac: Option<Rbac>,
    #[serde(skip)]
    pub frontend_dir: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            listen: "127.0.0.1:7665".into(),
            no_open: false,
            public_url: None,
            tls: None,
            metrics_listen: None,
            log_format: Format::Text,
            clusters: Vec::new(),
            namespace: None,
            data_dir: None,
            exclusive_data_dir: false,
            database: None,
            database_url: None,
            read_only: false,
            protected_pools: Vec::new(),
            guard: None,
            cwic: None,
            cwic_timeout_seconds: 60,
            watch_seconds: 20,
            drain_seconds: None,
            writes_per_minute: 120,
            sign_ins_per_minute: 300,
            trust_forwarded_for: false,
            instance_types: BTreeMap::new(),
            links: Vec::new(),
            limits: Limits::default(),
            task_access_hours: 72,
            windows: Vec::new(),
            freezes: Vec::new(),
            repositories: Vec::new(),
            record: Recording::default(),
            reservations: Vec::new(),
            budgets: BTreeMap::new(),
            schedules: false,
            notifications: Vec::new(),
            prometheus: None,
            replicas: 1,
            simulated_past: None,
            simulates_metrics: false,
            oidc: None,
            trusted_proxy: None,
            roles: Vec::new(),
            rbac: None,
            frontend_dir: None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DatabaseSettings {
    pub url_file: PathBuf,
}

/// One entry of `protectedPools`, or of a freeze's `pools`: `POOL`, or `CLUSTER/POOL`.
pub struct NamedPool<'a> {
    cluster: Option<&'a str>,
    pub pool: &'a str,
}

impl<'a> NamedPool<'a> {
    fn of(entry: &'a str) -> Self {
        match entry.rsplit_once('/') {
            Some((cluster, pool)) => Self { cluster: Some(cluster.trim()), pool: pool.trim() },
            None => Self { cluster: None, pool: entry },
        }
    }

    pub fn holds_in(&self, cluster: &str) -> bool {
        self.cluster.is_none_or(|named| named == cluster)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Tls {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClusterEntry {
    pub name: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub in_cluster: bool,
    pub prometheus: Option<Prometheus>,
}

impl Settings {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let parse = || Self::parse(&std::fs::read(path)?);
        parse().with_context(|| format!("in the settings file {}", path.display()))
    }

    pub fn parse(file: &[u8]) -> Result<Self> {
        let at_line = |remark: Box<manifest::Remark>| {
            anyhow!("line {}: {}", remark.place.line, remark.message)
        };
        let text = manifest::decode(file).map_err(at_line)?;
        let tree = manifest::read_one(&text).map_err(at_line)?;
        manifest::refuse_bare_keys(&text, &tree).map_err(at_line)?;
        slips::refuse(&text, &tree)?;
        let settings: Self =
            wording::read("", manifest::without_nulls(&tree.value())).map_err(Error::msg)?;
        ensure!(
            settings.version == VERSION,
            "version {} is not known to this Pooldeck. Upgrade it",
            settings.version
        );
        ensure!(settings.watch_seconds > 0, "watchSeconds must be 1 or more");
        settings.check_reservations(&settings.catalog()?)?;
        for (team, monthly) in &settings.budgets {
            ensure!(*monthly >= 0.0, "budgets.{team} takes dollars a month, 0 or more");
        }
        notifications::check(&settings.notifications)?;
        settings.record.check()?;
        settings.limits.check()?;
        settings.guard.iter().try_for_each(|guard| guard.check(settings.namespace.is_some()))?;
        windows::check(&settings.windows, &settings.freezes)?;
        ensure!(settings.task_access_hours > 0, "taskAccessHours must be 1 or more");
        for (index, link) in settings.links.iter().enumerate() {
            if let Some(fault) = link.fault() {
                bail!("links[{index}]: {fault}");
            }
        }
        Ok(settings)
    }

    /// Puts the flag and the environment over the file.
    pub fn use_database(&mut self, data_dir: Option<PathBuf>) {
        self.data_dir = data_dir.or(self.data_dir.take());
        // It has no flag, because anyone on the machine can read a command line.
        let url = std::env::var("POOLDECK_DATABASE_URL").ok();
        self.database_url = url.filter(|url| !url.is_empty());
    }

    pub fn catalog(&self) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        for (name, fields) in &self.instance_types {
            let is_new = catalog.get(name).is_none();
            let entry = catalog.entry(name);
            let mut merged = serde_json::to_value(&*entry)?;
            if let Some(spot) = fields.get(SPOT_PRICE) {
                let field = format!("instanceTypes.{name}.{SPOT_PRICE}");
                let price: f64 = wording::read(&field, spot).map_err(Error::msg)?;
                ensure!(price >= 0.0, "{field} must be a number, 0 or more");
            }
            for (key, value) in fields.iter().filter(|(key, _)| *key != SPOT_PRICE) {
                if key == "name" || merged.get(key).is_none() {
                    let known = merged.as_object().into_iter().flat_map(Map::keys);
                    let known = known.map(String::as_str).filter(|known| *known != "name");
                    let known = Vec::from_iter(known.chain([SPOT_PRICE]));
                    bail!(wording::no_such_setting(
                        &format!("instanceTypes.{name}.{key}"),
                        key,
                        &known
                    ));
                }
                merged[key] = value.clone();
            }
            *entry = wording::read(&format!("instanceTypes.{name}"), merged).map_err(Error::msg)?;
            ensure!(
                entry.price.is_none_or(|price| price >= 0.0),
                "instanceTypes.{name}.price must be a number, 0 or more"
            );
            if is_new && fields.keys().all(|key| BILLING.contains(&key.as_str())) {
                bail!(unknown_type(name));
            }
        }
        Ok(catalog)
    }

    pub fn prices(&self, catalog: &Catalog) -> PriceList {
        let mut prices = PriceList::of(catalog);
        for (name, fields) in &self.instance_types {
            if let Some(spot) = fields.get(SPOT_PRICE) {
                prices.set_own_spot_price(name, spot.as_f64());
            }
        }
        prices
    }

    /// No pool's name has a comma or a space, so a list that was typed as one entry is split.
    pub fn protected(&self) -> impl Iterator<Item = NamedPool<'_>> {
        let entries = self.protected_pools.iter().flat_map(|list| list.split(',')).map(str::trim);
        entries.filter(|entry| !entry.is_empty()).map(NamedPool::of)
    }

    /// The pools that are named by the freezes which end after `now`.
    pub fn frozen(&self, now: Seconds) -> impl Iterator<Item = NamedPool<'_>> {
        let ahead = self.freezes.iter().filter(move |freeze| now < freeze.to);
        ahead.flat_map(|freeze| &freeze.pools).map(|entry| NamedPool::of(entry))
    }

    /// The name that these settings give the cluster of a context. Its protected pools go by that.
    pub fn name_of_context<'a>(&'a self, context: &'a str) -> &'a str {
        let is_its_entry = |each: &&ClusterEntry| match &each.context {
            Some(own) => own == context,
            None => self.clusters.len() == 1,
        };
        self.clusters
            .iter()
            .find(is_its_entry)
            .and_then(|own| own.name.as_deref())
            .unwrap_or(context)
    }

    pub fn runs_schedules(&self) -> bool {
        self.schedules && !self.read_only
    }

    pub fn repository_of(&self, cluster: &str) -> Option<&Repository> {
        self.repositories.iter().find(|repository| repository.is_for(cluster))
    }

    /// One that is on, and covers the pool.
    pub fn freeze_on(&self, cluster: &str, pool: &str, now: Seconds) -> Option<&Freeze> {
        self.freezes.iter().find(|freeze| freeze.is_on(now) && freeze.covers(cluster, pool))
    }

    pub fn protects(&self, cluster: &str, pool: &str) -> bool {
        self.protected().any(|protected| protected.pool == pool && protected.holds_in(cluster))
    }
}

/// A price for a misspelt type would leave the real one at its public price. No name is guessed,
/// since the nearest can be another GPU's.
fn unknown_type(name: &str) -> String {
    let known = Vec::from_iter(Catalog::default().types.into_iter().map(|known| known.name));
    format!(
        "instanceTypes.{name} is not a type that Pooldeck knows. Correct its name, or if it is a new \
         type, give its hardware too, at least gpus. The known types are: {}.",
        known.join(", ")
    )
}

pub fn read_secret(path: &Path, least: usize) -> Result<String> {
    let secret = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read the secret file {}", path.display()))?;
    ensure!(
        secret.trim().len() >= least,
        "{} must hold at least {least} characters",
        path.display()
    );
    Ok(secret.trim().into())
}
