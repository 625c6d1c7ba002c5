//! What every request shares.

use super::{assets::Assets, failure, metrics::Metrics, rate::RateLimit};
use crate::{
    auth::{self, Access, Credentials, Identity, SignIn, Tokens},
    background::{Driver, Stage},
    changes::{self, AuditLog, Engine},
    clock::Clock,
    cluster::Cluster,
    cwic::Runner,
    database::{Database, Location},
    guard::Guard,
    inbox::{self, Inbox},
    k8s::Connection,
    notify::Notifier,
    prometheus::Prometheus,
    proposals::Proposals,
    record::{MetricsSource, Record},
    settings::Settings,
    site::Site,
    tasks::Tasks,
};
use anyhow::{Context, Result, ensure};
use pooldeck_shared::model::Catalog;
use std::{net::SocketAddr, sync::Arc};
use tokio_util::sync::CancellationToken;

/// What differs between a real Pooldeck, the demo and a test.
pub struct Surroundings {
    pub address: SocketAddr,
    /// The first cluster also holds the sessions.
    pub connections: Vec<Connection>,
    pub database: Location,
    pub audit: AuditLog,
    pub cwic: Box<dyn Runner>,
    pub clock: Clock,
}

pub struct App {
    pub settings: Arc<Settings>,
    pub catalog: Arc<Catalog>,
    pub clock: Clock,
    pub clusters: Vec<Arc<Cluster>>,
    pub database: Arc<Database>,
    pub engine: Arc<Engine>,
    pub record: Arc<Record>,
    pub proposals: Arc<Proposals>,
    pub tasks: Arc<Tasks>,
    pub guard: Option<Arc<Guard>>,
    pub inbox: Arc<Inbox>,
    pub notifier: Arc<Notifier>,
    pub access: Arc<Access>,
    pub sign_in: SignIn,
    pub tokens: Arc<Tokens>,
    pub site: Site,
    pub background: Driver,
    /// Told to stop, and still serving until balancers have noticed.
    pub draining: CancellationToken,
    pub stopping: CancellationToken,
    pub demo: bool,
    pub(super) assets: Assets,
    pub(super) writes: RateLimit,
    pub(super) sign_ins: RateLimit,
    pub(super) metrics: Metrics,
}

impl App {
    /// Starts watching the clusters. The other loops wait for `background` to be started.
    pub fn start(settings: Settings, surroundings: Surroundings) -> Result<Self> {
        let Surroundings { address, connections, .. } = &surroundings;
        let names: Vec<&str> = connections.iter().map(|each| each.name.as_str()).collect();
        for (index, name) in names.iter().enumerate() {
            let is_first = !names[..index].contains(name);
            ensure!(is_first, "two clusters are named {name}. Give each its own name");
        }
        settings.check_access(address.ip().is_loopback(), &names)?;
        settings.check_reserved_clusters(&names)?;
        Self::new(settings, surroundings, true)
    }

    /// For a command, which watches nothing and lets nobody in.
    pub fn for_command(settings: Settings, surroundings: Surroundings) -> Result<Self> {
        Self::new(settings, surroundings, false)
    }

    fn new(settings: Settings, surroundings: Surroundings, serves: bool) -> Result<Self> {
        let Surroundings { address, connections, database, audit, cwic, clock } = surroundings;
        let catalog = Arc::new(settings.catalog()?);
        let settings = Arc::new(settings);
        let start = |connection| match serves {
            true => Cluster::start(connection, &settings, &catalog, &clock),
            false => Cluster::unwatched(connection, &settings, &catalog, &clock).into(),
        };
        let clusters: Vec<_> = connections.into_iter().map(start).collect();
        let home = clusters.first().context("no cluster is configured")?;
        let site = Site::new(&settings, address)?;
        let database = Arc::new(Database::new(database, &clock));
        let sources = (0..clusters.len()).map(|place| metrics_source(&settings, place));
        let sources: Vec<_> = sources.collect::<Result<_>>()?;
        let record = Arc::new(Record::new(
            &settings,
            &database,
            &clock,
            clusters.iter().cloned().zip(sources),
        ));
        let engine = Arc::new(Engine::new(changes::Parts {
            settings: settings.clone(),
            catalog: catalog.clone(),
            clock: clock.clone(),
            clusters: clusters.clone(),
            database: database.clone(),
            status_of: failure::status_of,
            audit,
            cwic,
        }));
        let access = Arc::new(Access::new(&settings, &clusters));
        let sign_in = if serves {
            SignIn::new(&settings, &site, home, &clock)?
        } else {
            SignIn::closed(&site)
        };
        let tokens = Arc::new(Tokens::new(&settings, &database, &clock));
        let tasks = Arc::new(Tasks::new(&settings, &database, &clock, &engine, &access, &clusters));
        let proposals =
            Arc::new(Proposals::new(&settings, &clusters, &engine, &access, &database, &clock)?);
        let guard = Guard::new(&settings, &clusters, &database, &engine, &access, site.url(""));
        let guard = guard.map(Arc::new);
        let inbox = Arc::new(Inbox::new(inbox::Sources {
            settings: settings.clone(),
            clock: clock.clone(),
            clusters: clusters.clone(),
            database: database.clone(),
            access: access.clone(),
            record: record.clone(),
            tasks: tasks.clone(),
            guard: guard.clone(),
        }));
        // A command sends nothing, so it does not need the files with the addresses.
        let routes = if serves { &settings.notifications[..] } else { &[] };
        let notifier = Arc::new(Notifier::new(routes, &inbox, &database, &clock, site.url(""))?);
        let mut background = Driver::default();
        inbox.add_loops(&mut background);
        notifier.add_loops(&mut background);
        engine.add_loops(&mut background);
        record.add_loops(&mut background);
        record.add_budget_loop(&access, &mut background);
        tokens.add_loops(&mut background);
        tasks.add_loops(&mut background);
        proposals.add_loops(&mut background);
        guard.iter().for_each(|guard| guard.add_loops(&mut background));
        Ok(Self {
            assets: Assets::new(settings.frontend_dir.clone()),
            writes: RateLimit::new(settings.writes_per_minute),
            sign_ins: RateLimit::new(settings.sign_ins_per_minute),
            metrics: Metrics::default(),
            draining: CancellationToken::new(),
            stopping: CancellationToken::new(),
            demo: false,
            settings,
            catalog,
            clock,
            clusters,
            site,
            database,
            engine,
            record,
            proposals,
            tasks,
            guard,
            inbox,
            notifier,
            access,
            sign_in,
            tokens,
            background,
        })
    }

    /// One of Pooldeck's own tokens counts before whatever else a request has.
    pub async fn identify(&self, credentials: &Credentials) -> auth::Result<Identity> {
        match self.tokens.identify(credentials).await {
            Some(identity) => identity,
            None => self.sign_in.identify(credentials).await,
        }
    }

    /// Ends in good order. `requests` ends when the last has been answered.
    pub async fn shut_down(&self, requests: impl Future) {
        self.stopping.cancel();
        self.background.stop_through(Stage::Tasks).await;
        self.record.shut_down().await;
        self.background.stop_through(Stage::Recording).await;
        let requests = async {
            requests.await;
            self.sign_in.shut_down().await;
        };
        self.engine.shut_down(requests, &self.background).await;
    }
}

/// For the cluster at this place in the settings.
fn metrics_source(settings: &Settings, place: usize) -> Result<MetricsSource> {
    let own = settings.clusters.get(place).and_then(|entry| entry.prometheus.as_ref());
    Ok(match own.or(settings.prometheus.as_ref()) {
        Some(prometheus) => MetricsSource::of(Prometheus::new(prometheus)?),
        None if settings.simulates_metrics => MetricsSource::Simulated,
        None => MetricsSource::None,
    })
}
