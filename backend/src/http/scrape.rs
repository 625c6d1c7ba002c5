//! Prometheus metrics. They name pools and need no sign-in, so they have a listener of their own.

use super::App;
use crate::{
    cluster::{Cluster, PoolView, Visibility},
    guard::Guard,
};
use axum::{Router, extract::State, http::header::CONTENT_TYPE, routing::get};
use pooldeck_shared::{
    guard::BlockedState,
    model::{Gate, Reporting, pool_key},
    record::ledger::{Kind, Line, WHOLE},
};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};
use std::{
    fmt::Debug,
    sync::{Arc, atomic::AtomicU64},
};

type Fraction = Gauge<f64, AtomicU64>;
type Labels = Vec<(&'static str, String)>;

pub fn metrics_router(app: Arc<App>) -> Router {
    let content_type =
        [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Router::new()
        .route("/metrics", get(async |State(app): State<Arc<App>>| (content_type, render(&app))))
        .with_state(app)
}

/// The gauges that are read from the views at each scrape.
#[derive(Default)]
struct Gauges {
    live: Family<Labels, Gauge>,
    nodes: Family<Labels, Gauge>,
    findings: Family<Labels, Gauge>,
    incidents: Family<Labels, Gauge>,
    harmful_changes: Family<Labels, Gauge>,
    tasks: Family<Labels, Gauge>,
    guard_answers: Family<Labels, Gauge>,
    guard_policy: Family<Labels, Gauge>,
    guard_reviews: Family<Labels, Counter>,
    blocked: Family<Labels, Gauge>,
    gpus: Family<Labels, Fraction>,
    cost: Family<Labels, Fraction>,
    unpriced: Family<Labels, Fraction>,
    team_gpus: Family<Labels, Fraction>,
    waiting_gpus: Family<Labels, Gauge>,
    waiting_runs: Family<Labels, Gauge>,
}

impl Gauges {
    fn read(&self, cluster: &Cluster) {
        let view = cluster.view();
        let sources = view.sources();
        let named = [
            ("pools", &sources.pools),
            ("nodes", &sources.nodes),
            ("pods", &sources.pods),
            ("events", &sources.events),
            ("queues", &sources.queues),
        ];
        for (name, source) in named {
            let labels = labels(&[("cluster", cluster.name()), ("source", name)]);
            self.live.get_or_create(&labels).set(source.is_live().into());
        }
        // Stale figures are left out rather than repeated as if they were fresh.
        for (holder, gate) in
            [("scheduler", None), ("kueue", Some(Gate::Kueue)), ("gate", Some(Gate::Other))]
        {
            if sources.pods.is_live() && (gate != Some(Gate::Kueue) || sources.queues.is_live()) {
                let labels = labels(&[("cluster", cluster.name()), ("held_by", holder)]);
                let runs = || view.waiting.iter().filter(|run| run.gate == gate);
                self.waiting_runs.get_or_create(&labels).set(runs().count() as i64);
                self.waiting_gpus
                    .get_or_create(&labels)
                    .set(runs().map(|run| run.gpus()).fold(0, i64::saturating_add));
            }
        }
        if sources.pools.is_live() {
            for (key, pool) in &view.pools {
                self.read_pool(cluster.name(), key, pool);
            }
        }
    }

    fn read_tasks(&self, app: &App, cluster: &Cluster) {
        for task in app.tasks.open_tasks(cluster) {
            let labels = labels(&[
                ("cluster", cluster.name()),
                ("kind", task.goal().kind()),
                ("state", task.state.code()),
            ]);
            self.tasks.get_or_create(&labels).inc();
        }
        // Nothing carries such a task on, so it needs a person as a paused one does.
        for _ in app.tasks.unreadable(cluster) {
            let labels =
                labels(&[("cluster", cluster.name()), ("kind", "unreadable"), ("state", "paused")]);
            self.tasks.get_or_create(&labels).inc();
        }
    }

    /// What is unknown is left out.
    fn read_guard(&self, guard: &Guard, cluster: &Cluster) {
        let here = ("cluster", cluster.name());
        if let Some(status) = guard.status(cluster, &Visibility::FULL) {
            let known = [
                (&self.guard_answers, status.answers),
                (&self.guard_policy, status.is_policy_current),
            ];
            for (family, holds) in known {
                holds.map(|holds| family.get_or_create(&labels(&[here])).set(holds.into()));
            }
        }
        for (outcome, count) in guard.counts(cluster) {
            self.guard_reviews.get_or_create(&labels(&[here, ("outcome", outcome)])).inc_by(count);
        }
        for change in guard.listed(cluster, &Visibility::FULL) {
            if change.state == BlockedState::Blocked {
                let pool = pool_key(change.namespace.as_deref(), &change.pool);
                self.blocked.get_or_create(&labels(&[here, ("pool", &pool)])).inc();
            }
        }
    }

    /// Only the leader has rates, so sums over replicas are right.
    fn read_past(&self, app: &App, cluster: &Cluster) {
        let name = cluster.name();
        for incident in &app.record.open_incidents(cluster, &Visibility::FULL).all {
            let labels = labels(&[("cluster", name), ("pool", &incident.pool)]);
            let family =
                if incident.change.is_some() { &self.harmful_changes } else { &self.incidents };
            family.get_or_create(&labels).inc();
        }
        let add = |family: &Family<Labels, Fraction>, labels: &Labels, thousandths: i64| {
            family.get_or_create(labels).inc_by(thousandths as f64 / WHOLE as f64);
        };
        let rates = app.record.rates(cluster);
        let lines = rates.iter().flat_map(|rates| rates.iter());
        for Line(account, rate) in lines.filter(|line| Kind::ALL.contains(&line.0.kind)) {
            let place =
                [("cluster", name), ("pool", &account.pool), ("type", &account.instance_type)];
            let of_kind = labels(&[&place[..], &[("kind", account.kind.code())]].concat());
            add(&self.gpus, &of_kind, rate.gpus);
            if rate.unpriced > 0 {
                add(&self.unpriced, &of_kind, rate.unpriced);
            } else {
                add(&self.cost, &of_kind, rate.cost);
            }
            if app.settings.record.teams_in_metrics && !account.run.is_empty() {
                let of_team = labels(&[&place[..], &[("team", &account.team)]].concat());
                add(&self.team_gpus, &of_team, rate.gpus);
            }
        }
    }

    fn read_pool(&self, cluster: &str, key: &str, pool: &PoolView) {
        let status = &pool.pool().status;
        let mut counts = vec![("target", pool.pool().spec.target())];
        if status.reporting == Reporting::Reported {
            counts.push(("current", status.current));
            counts.push(("booting", status.booting));
            counts.push(("queued", status.queued));
        }
        for (state, count) in counts {
            let labels = labels(&[("cluster", cluster), ("pool", key), ("state", state)]);
            self.nodes.get_or_create(&labels).set(count);
        }
        for finding in &pool.findings {
            let labels = labels(&[
                ("cluster", cluster),
                ("pool", key),
                ("code", &finding.code),
                ("level", &word(&finding.level)),
                ("owner", &word(&finding.owner)),
            ]);
            self.findings.get_or_create(&labels).inc();
        }
    }
}

/// A variant's name, as a label has it.
fn word(variant: &impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    pairs.iter().map(|(name, value)| (*name, (*value).into())).collect()
}

fn render(app: &App) -> String {
    let gauges = Gauges::default();
    for cluster in &app.clusters {
        gauges.read(cluster);
        gauges.read_past(app, cluster);
        gauges.read_tasks(app, cluster);
        app.guard.iter().for_each(|guard| gauges.read_guard(guard, cluster));
    }
    let writes = Family::<Labels, Counter>::default();
    for (outcome, count) in app.engine.counts() {
        writes.get_or_create(&labels(&[("outcome", &word(&outcome))])).inc_by(count);
    }
    let mut registry = Registry::with_prefix("pooldeck");
    registry.register(
        "source_live",
        "Whether the watch on this kind of object is up to date",
        gauges.live,
    );
    registry.register("pool_nodes", "A pool's Nodes by state", gauges.nodes);
    registry.register("findings", "Open findings", gauges.findings);
    registry.register("open_incidents", "Incidents that nobody has acknowledged", gauges.incidents);
    let harmful = "Unacknowledged changes from outside that ended work or deleted a protected pool";
    registry.register("harmful_changes", harmful, gauges.harmful_changes);
    registry.register(
        "guard_answers",
        "Whether the guard answers the API server",
        gauges.guard_answers,
    );
    let policy = "Whether the admission policy has the settings' lists";
    registry.register("guard_policy_current", policy, gauges.guard_policy);
    registry.register(
        "guard_reviews",
        "Writes that the guard was asked about",
        gauges.guard_reviews,
    );
    registry.register(
        "blocked_changes",
        "Changes that wait for an admin's release",
        gauges.blocked,
    );
    registry.register("tasks", "Tasks that have not ended", gauges.tasks);
    registry.register("gpus", "GPUs by where they go", gauges.gpus);
    registry.register("hourly_cost_dollars", "What they are estimated to cost", gauges.cost);
    registry.register("unpriced_nodes", "Nodes that the cost leaves out", gauges.unpriced);
    registry.register("team_gpus", "GPUs allocated to each team", gauges.team_gpus);
    registry.register("waiting_gpus", "GPUs that waiting runs ask for", gauges.waiting_gpus);
    registry.register("waiting_runs", "Runs that wait", gauges.waiting_runs);
    registry.register("writes", "Attempted writes", writes);
    registry.register("streams", "Open live streams", app.metrics.streams.clone());
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
    text
}
