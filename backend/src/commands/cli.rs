//! Commands and flags. Each flag overrides its environment variable, which overrides the settings
//! file.

use super::answers::Kind;
use crate::settings::{ClusterEntry, Format, Settings, Simulation};
use clap::{Args, Parser, ValueEnum, builder::BoolishValueParser};
use std::path::{Path, PathBuf};

/// A web console for CoreWeave Kubernetes Service Node Pools.
#[derive(Parser)]
#[command(name = "pooldeck", version)]
pub enum Command {
    /// Serve the console for your clusters.
    Serve(Box<Serve>),
    /// Serve the console for a simulated cluster.
    Demo(Listening),
    /// List pools, Nodes, runs, waiting work, incidents or tasks. It only reads.
    Get(Box<Get>),
    /// Say why a pool, a Node or a run is in trouble, whose problem that is, and what to do next.
    Why(Box<Why>),
    /// Serve tools for a coding agent, by MCP on standard input and output. None writes to a cluster.
    Mcp(Box<Target>),
    /// Check Node Pool manifests and Fuzzball files, offline.
    Check(Check),
    /// Show what applying these files would cost and end. It only reads.
    ///
    /// Exits with 1 for an invalid pool or a tripped limit, and with 2 if it could not run.
    Plan(Box<Planning>),
    /// Plan these files, ask, and write them to the cluster.
    ///
    /// Exits with 1 if the plan does not pass, is not confirmed, or is refused by the cluster or by
    /// CKS, and with 2 if it could not run.
    Apply(Box<Applying>),
    /// Check a cluster against what Pooldeck assumes about CKS. It only reads.
    ///
    /// The checks name nothing of yours, so they can be shared. With a guard, a list of who has
    /// changed pools follows them. Exits with 1 if an assumption is contradicted, and with 2 if it
    /// could not run.
    Doctor(Doctor),
    /// Print the objects that put the guard into a cluster, for `kubectl apply -f -`.
    ///
    /// The webhook's address holds a secret, so keep the output out of Git.
    Guard(Guard),
    /// Print shell completions.
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Listening {
    /// The address to listen on [default: 127.0.0.1:7665].
    #[arg(long, env = "POOLDECK_LISTEN", value_name = "ADDR")]
    pub listen: Option<String>,
    /// Do not open the browser.
    #[arg(long, env = "POOLDECK_NO_OPEN", value_parser = BoolishValueParser::new())]
    pub no_open: bool,
    /// Refuse every write.
    #[arg(long, env = "POOLDECK_READ_ONLY", value_parser = BoolishValueParser::new())]
    pub read_only: bool,
    /// Serve the frontend from this folder; for the development loop.
    #[arg(long, env = "POOLDECK_FRONTEND_DIR", hide = true)]
    pub frontend_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Serve {
    /// The kubeconfig to use, instead of KUBECONFIG or ~/.kube/config.
    #[arg(long, env = "POOLDECK_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A context to show; may repeat [default: the current one].
    #[arg(long, env = "POOLDECK_CONTEXT", value_name = "NAME", value_delimiter = ',')]
    pub context: Vec<String>,
    #[command(flatten)]
    pub listening: Listening,
    /// The settings file.
    #[arg(long, env = "POOLDECK_SETTINGS", value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// The address that browsers use, with any sub-path.
    #[arg(long, env = "POOLDECK_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<String>,
    /// Pooldeck's own namespace in the first cluster, for sessions.
    #[arg(long, env = "POOLDECK_NAMESPACE", value_name = "NAME")]
    pub namespace: Option<String>,
    /// The folder for the SQLite database [default: pooldeck in your data folder].
    ///
    /// POOLDECK_DATABASE_URL, or database.urlFile in the settings, names PostgreSQL instead.
    #[arg(long, env = "POOLDECK_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// A pool whose Nodes and work the console must never remove; may repeat.
    #[arg(long, env = "POOLDECK_PROTECT", value_name = "POOL", value_delimiter = ',')]
    pub protect: Vec<String>,
    /// The cwic program [default: cwic on PATH].
    #[arg(long, env = "POOLDECK_CWIC", value_name = "FILE")]
    pub cwic: Option<PathBuf>,
    /// Serve Prometheus metrics, without sign-in, on this address.
    #[arg(long, env = "POOLDECK_METRICS_LISTEN", value_name = "ADDR")]
    pub metrics_listen: Option<String>,
    /// How to write the log.
    #[arg(long, env = "POOLDECK_LOG_FORMAT")]
    pub log_format: Option<Format>,
    /// Fill a record that is still empty with a made-up year; for the benchmark.
    #[arg(long, hide = true, requires = "data_dir")]
    pub simulate_year: bool,
}

#[derive(Args)]
pub struct Check {
    /// Files or folders; - is standard input.
    #[arg(required = true, value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// A settings file, for the instance types that it adds.
    #[arg(long, env = "POOLDECK_SETTINGS", value_name = "FILE")]
    pub settings: Option<PathBuf>,
}

#[derive(Args)]
pub struct Get {
    pub kind: Kind,
    /// Only the rows that have each of these.
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Only the Nodes or the runs of this pool.
    #[arg(long, value_name = "NAME")]
    pub pool: Option<String>,
    /// That of the runs, or of the pools where those have one.
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
    #[arg(short = 'o', long, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
pub struct Why {
    /// A pool, a Node or a run. If several share it: pool/NAME, node/NAME, or Job/NAME in NAMESPACE.
    #[arg(required = true, value_name = "NAME")]
    pub name: Vec<String>,
    /// The namespace of the pool or the run.
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Print a ticket for CoreWeave Support instead.
    #[arg(long)]
    pub ticket: bool,
    #[arg(short = 'o', long, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub target: Target,
}

/// The way to the cluster.
#[derive(Args, Default)]
pub struct Target {
    /// The kubeconfig to use, instead of KUBECONFIG or ~/.kube/config.
    #[arg(long, env = "POOLDECK_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context to use [default: the current one].
    #[arg(long, env = "POOLDECK_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,
    /// Go through this hosted Pooldeck instead, with the bearer token in POOLDECK_TOKEN.
    #[arg(long, value_name = "URL", conflicts_with_all = ["kubeconfig", "context", "protect"])]
    pub server: Option<String>,
    /// The cluster's name on that server, or in the settings file.
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// A settings file, for prices, protected pools and limits. A server uses its own.
    #[arg(long, env = "POOLDECK_SETTINGS", value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// A pool whose Nodes and work apply must never remove; may repeat.
    #[arg(long, env = "POOLDECK_PROTECT", value_name = "POOL", value_delimiter = ',')]
    pub protect: Vec<String>,
}

#[derive(Args)]
pub struct Planning {
    /// Files or folders; - is standard input. `plan` also takes a Terraform or Pulumi plan in JSON.
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The manifests before the change; may repeat. A pool or field that only they have is removed.
    #[arg(long, value_name = "PATH")]
    pub base: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: PlanFormat,
    /// Exit with 1 if work can end, or if what runs is unknown.
    #[arg(long, value_name = "WHAT")]
    pub fail_on: Option<Harm>,
    /// Exit with 1 if the pools that grow can add more than this a month, or an unknown amount.
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub max_monthly_increase: Option<f64>,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
pub struct Applying {
    #[command(flatten)]
    pub planning: Planning,
    /// Do not ask whether to go on. A change that asks for the pool's name still needs --confirm.
    #[arg(long)]
    pub yes: bool,
    /// A pool whose work may end, or that may be deleted; may repeat.
    #[arg(long, value_name = "NAME")]
    pub confirm: Vec<String>,
    /// For the history and the audit line.
    #[arg(long)]
    pub reason: Option<String>,
    /// Follow each pool this long until it is at its target, and fail if it is not.
    #[arg(long, value_name = "SECONDS")]
    pub wait: Option<u64>,
    /// The folder for the SQLite database [default: pooldeck in your data folder].
    #[arg(long, env = "POOLDECK_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PlanFormat {
    Text,
    Markdown,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Harm {
    EndsWork,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    let amount = amount.filter(|_| !crate::settings::has_point_for_thousands(text));
    amount.ok_or("give a plain number of dollars, such as 250000")
}

#[derive(Args)]
pub struct Doctor {
    /// The kubeconfig to use, instead of KUBECONFIG or ~/.kube/config.
    #[arg(long, env = "POOLDECK_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context to check [default: the current one].
    #[arg(long, env = "POOLDECK_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// A settings file, for the instance types that it adds, and to check its guard.
    #[arg(long, env = "POOLDECK_SETTINGS", value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// The cwic program [default: cwic on PATH].
    #[arg(long, env = "POOLDECK_CWIC", value_name = "FILE")]
    pub cwic: Option<PathBuf>,
}

#[derive(Args)]
pub struct Guard {
    /// The settings file of the Pooldeck that serves the guard.
    #[arg(long, env = "POOLDECK_SETTINGS", value_name = "FILE")]
    pub settings: PathBuf,
    /// The cluster, as that Pooldeck names it. It is needed if that has several.
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
}

impl Listening {
    pub fn apply_to(self, mut settings: Settings) -> Settings {
        settings.listen = self.listen.unwrap_or(settings.listen);
        settings.no_open |= self.no_open;
        settings.read_only |= self.read_only;
        settings.frontend_dir = self.frontend_dir;
        settings
    }
}

impl Serve {
    pub fn apply_to(self, mut settings: Settings) -> Settings {
        if !self.context.is_empty() {
            let entry = |name| ClusterEntry { context: Some(name), ..ClusterEntry::default() };
            settings.clusters = self.context.into_iter().map(entry).collect();
        } else if settings.clusters.is_empty() {
            settings.clusters.push(ClusterEntry::default());
        }
        if let Some(kubeconfig) = &self.kubeconfig {
            use_kubeconfig(kubeconfig, &mut settings.clusters);
        }
        settings.public_url = self.public_url.or(settings.public_url);
        settings.namespace = self.namespace.or(settings.namespace);
        settings.use_database(self.data_dir);
        settings.cwic = self.cwic.or(settings.cwic);
        settings.metrics_listen = self.metrics_listen.or(settings.metrics_listen);
        settings.log_format = self.log_format.unwrap_or(settings.log_format);
        settings.protected_pools.extend(self.protect);
        let year = Simulation { days: 365, teams: 200, runs_a_day: 1000 };
        settings.simulated_past = self.simulate_year.then_some(year);
        self.listening.apply_to(settings)
    }
}

/// The flag wins, with one exception. Among several clusters, one without a context is told from
/// the others by its own kubeconfig alone, and the flag's would put another cluster under its name.
fn use_kubeconfig(kubeconfig: &Path, clusters: &mut [ClusterEntry]) {
    let is_alone = clusters.len() == 1;
    for cluster in clusters {
        let is_known_by_file = cluster.kubeconfig.is_some() && cluster.context.is_none();
        if is_alone || !(is_known_by_file || cluster.in_cluster) {
            cluster.kubeconfig = Some(kubeconfig.into());
            cluster.in_cluster = false;
        }
    }
}
