//! `pooldeck demo`: the only place that knows of the sandbox.

use super::{cli::Listening, serve::bind};
use crate::{
    auth::{Actor, Identity},
    changes::AuditLog,
    clock::Clock,
    cluster::View,
    cwic::{Call, CwicError, Runner},
    database::Location,
    http::{App, Surroundings},
    k8s::Connection,
    settings::{Settings, Simulation},
};
use anyhow::{Result, ensure};
use futures::future::BoxFuture;
use pooldeck_shared::{
    api::TaskRequest,
    cks::label,
    model::Host,
    time::{DAY, timestamp},
};
use serde_json::json;
use std::{collections::BTreeMap, sync::Arc};
use tokio::net::TcpListener;

pub async fn app(flags: Listening) -> Result<(App, TcpListener)> {
    let mut settings = flags.apply_to(Settings::default());
    settings.namespace = Some("pooldeck".into());
    settings.simulated_past = Some(Simulation { days: 60, teams: 1, runs_a_day: 20 });
    settings.simulates_metrics = true;
    let day = |days: i64| timestamp(Clock::default().now() + days * DAY)[..10].to_owned();
    settings.reservations = serde_json::from_value(json!([
        { "instanceType": "gb200-4x", "nodes": 36, "hourly": 30, "starts": day(-320), "ends": day(45) },
        { "instanceType": "gb200-4x", "nodes": 18, "hourly": 26, "holdingHourly": 8, "ends": day(220) },
    ]))?;
    settings.schedules = true;
    settings.budgets = [("research".into(), 1_500_000.0), ("data".into(), 400_000.0)].into();
    let listener = bind(&settings.listen).await?;
    let address = listener.local_addr()?;
    ensure!(
        address.ip().is_loopback(),
        "the demo has no sign-in, so it listens on loopback only. Use --listen 127.0.0.1:PORT"
    );
    let mut connections = Vec::new();
    let mut clients = BTreeMap::new();
    for site in &pooldeck_sandbox::fleet::SITES {
        let client = pooldeck_sandbox::demo_of(site).await?;
        connections.push(Connection::fixed(site.name, client.clone()).in_zone(site.zone));
        clients.insert(site.name.into(), client);
    }
    let surroundings = Surroundings {
        address,
        connections,
        // Nothing simulated gets into the user's database.
        database: Location::Memory { for_want_of_folder: None },
        audit: AuditLog::new(std::io::stdout()),
        cwic: Box::new(StandIn(clients)),
        clock: Clock::default(),
    };
    let mut app = App::start(settings, surroundings)?;
    app.demo = true;
    let actor = app.access.admit(Identity::local(), "demo").await?;
    start_tasks(&app, &actor).await?;
    Ok((app, listener))
}

/// One of each kind, and each with something to wait for.
async fn start_tasks(app: &App, actor: &Actor) -> Result<()> {
    let is_live = |view: &Arc<View>| {
        view.pods_known() && view.sources().nodes.is_live() && view.sources().pools.is_live()
    };
    let view = actor.cluster.views.subscribe().wait_for(is_live).await?.clone();
    let last_busy = |pool: &str| {
        let hosts = view.pools.get(pool).into_iter().flat_map(|pool| pool.hosts.iter());
        let is_outdated = |host: &&Host| host.node.label(label::NCORE) == Some("2.26.0");
        let full = hosts.filter(is_outdated).rfind(|host| host.gpus_in_use() == 8);
        full.map(|host| host.node.name.clone())
    };
    let requests = json!([
        { "kind": "drain", "nodes": [last_busy("h200-finetune")], "then": "reboot", "reason": "GPU 5 runs hot" },
        { "kind": "rollout", "pool": "h100-slurm", "canary": last_busy("h100-slurm"), "spares": 2 },
        {
            "kind": "move",
            "pool": "h100-slurm",
            "nodes": 4,
            "from": [{ "pool": "h100-training", "nodes": 4 }],
            "spares": 12,
            "reason": "For the physics group, once ablation-17 ends",
        },
    ]);
    for mut request in serde_json::from_value::<Vec<TaskRequest>>(requests)? {
        // The simulated fleet is moving already, so on a slow machine a review can ask for this.
        request.confirm = Some(request.goal.confirm_word());
        app.tasks.start(actor, &request, None).await?;
    }
    Ok(())
}

/// For `cwic`, with each cluster's client by its name.
pub struct StandIn(pub BTreeMap<String, kube::Client>);

impl Runner for StandIn {
    fn is_available(&self) -> bool {
        true
    }

    fn run<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<String, CwicError>> {
        let input = call.input.unwrap_or_default();
        let running =
            pooldeck_sandbox::cwic::run(&self.0[&call.connection.name], call.arguments, input);
        Box::pin(async { Ok(running.await?) })
    }
}
