//! A Pooldeck in this process, on a cluster that it does not watch.

use super::{Answer, Call, Done, LivePool, Purpose, read_answer};
use crate::{
    auth::{Actor, Identity},
    background::Driver,
    changes::{Address, Applied, AuditLog, ChangeError, Engine, Operation, Submission},
    clock::Clock,
    cluster::Extent,
    commands::cli::Target,
    cwic::Program,
    database::Location,
    http::{App, Surroundings, command_router, problem_of},
    k8s::{Connection, path_segment},
    settings::{ClusterEntry, Settings},
};
use anyhow::{Result, anyhow, bail};
use axum::{Router, body::to_bytes, http::Request};
use pooldeck_shared::{
    api::{Edit, Plan, PoolSync, Problem},
    manifest::clean,
    model::Pool,
};
use serde::de::DeserializeOwned;
use std::{
    io::{IsTerminal, sink, stderr},
    sync::{Arc, OnceLock},
};
use tower::ServiceExt;

pub struct Direct {
    app: Arc<App>,
    engine: Arc<Engine>,
    actor: Actor,
    background: Driver,
    router: OnceLock<Router>,
    /// Where a page would be, if one is served.
    pub site: String,
    pub context: String,
}

impl Direct {
    pub async fn open(target: &Target, purpose: Purpose) -> Result<Self> {
        let mut settings = Settings::load(target.settings.as_deref())?;
        settings.protected_pools.extend(target.protect.clone());
        let (connection, context) = connect(target, &settings)?;
        connection.await_credential(|waiting| eprintln!("{}.", waiting.trouble().title)).await;
        let site = settings.public_url.clone().unwrap_or(format!("http://{}", settings.listen));
        let mut settings = settings.for_one_user();
        // Only a proposal needs the forge, whose token need not be on this machine.
        let proposes = matches!(purpose, Purpose::Proposing);
        settings.repositories.retain(|repository| proposes && repository.is_for(&connection.name));
        let is_writing = matches!(purpose, Purpose::Writing { .. });
        let database = match purpose {
            Purpose::Reading | Purpose::Proposing => Location::Memory { for_want_of_folder: None },
            Purpose::Writing { data_dir } => {
                settings.use_database(data_dir);
                Location::configured(&settings)?
            }
        };
        // A job's log is its audit log. A person has just read the same in words.
        let audit =
            if stderr().is_terminal() { AuditLog::new(sink()) } else { AuditLog::new(stderr()) };
        let surroundings = Surroundings {
            address: ([127, 0, 0, 1], 0).into(),
            connections: vec![connection],
            cwic: Box::new(Program::new(&settings)?),
            clock: Clock::default(),
            database,
            audit,
        };
        let direct = Self::of(App::for_command(settings, surroundings)?, site, context).await?;
        if is_writing {
            let mut background = Driver::default();
            direct.engine.add_loops(&mut background);
            background.start();
            return Ok(Self { background, ..direct });
        }
        Ok(direct)
    }

    pub async fn of(app: App, site: String, context: String) -> Result<Self> {
        let cluster = &app.clusters[0];
        if let Err(error) = cluster.is_namespaced().await {
            let trouble = error.trouble();
            bail!("{}. {}", trouble.title, trouble.detail);
        }
        Ok(Self {
            actor: app.access.admit(Identity::local(), cluster.name()).await?,
            engine: app.engine.clone(),
            app: app.into(),
            background: Driver::default(),
            router: OnceLock::new(),
            site: site.trim_end_matches('/').into(),
            context,
        })
    }

    pub async fn read(&self, extent: Extent<'_>) {
        self.actor.cluster.read_once(extent).await;
    }

    /// Through the very routes that a server has.
    pub async fn call<T: DeserializeOwned>(&self, Call { method, route, body }: Call) -> Answer<T> {
        let uri = format!("/api/v1/clusters/{}{route}", path_segment(self.cluster()));
        let request = Request::builder().method(method).uri(uri);
        let request = request.body(axum::body::Body::from(body.unwrap_or_default()));
        let failed = |why: String| Box::new(Problem::new("", "That cannot be asked", 0, why));
        let router = self.router.get_or_init(|| command_router(self.app.clone())).clone();
        let Ok(response) =
            router.oneshot(request.map_err(|error| failed(error.to_string()))?).await;
        let status = response.status();
        let body = to_bytes(response.into_body(), usize::MAX).await;
        let body = body.map_err(|error| failed(error.to_string()))?;
        read_answer(status, &body)
            .unwrap_or_else(|| Err(failed(format!("The answer was {status}."))))
    }

    pub fn cluster(&self) -> &str {
        self.actor.cluster.name()
    }

    pub async fn plan(&self, sync: &PoolSync) -> Answer<Plan> {
        self.engine.review_sync(&self.actor, sync).await.map_err(problem)
    }

    pub async fn write(&self, plan: &Plan, edit: Edit) -> Answer<Done> {
        let operation = Operation::for_pool(plan.action, address_of(plan), &plan.edit);
        let submission = Submission {
            operation: operation.expect("only a plan with a change is written"),
            confirm: edit.confirm,
            reviewed: edit.reviewed,
            reason: edit.reason,
            origin: "pooldeck apply".into(),
            key: None,
            fence: None,
        };
        match self.engine.apply(self.actor.clone(), submission).await.map_err(problem)? {
            Applied::Manifest(written) => {
                Ok(Done { receipt: Some(written.receipt), warnings: written.warnings })
            }
            Applied::Deletion(deleted) => Ok(Done { receipt: None, warnings: deleted.warnings }),
            _ => unreachable!("the operation is a pool's"),
        }
    }

    pub async fn look(&self, plan: &Plan) -> Answer<LivePool> {
        let live =
            address_of(plan).read(&self.actor).await.map_err(|error| problem(error.into()))?;
        Ok(LivePool { pool: Pool::of(&live), manifest: clean(&live) })
    }

    pub async fn close(&self) {
        self.engine.shut_down(async {}, &self.background).await;
    }
}

/// Under the name that the settings give the cluster, since its protected pools go by that. Its
/// context's name comes second.
fn connect(target: &Target, settings: &Settings) -> Result<(Connection, String)> {
    let mut entry = ClusterEntry::default();
    if let Some(name) = &target.cluster {
        let is_it =
            |each: &&ClusterEntry| each.name.as_ref().or(each.context.as_ref()) == Some(name);
        let named = settings.clusters.iter().find(is_it).cloned();
        entry = named.ok_or_else(|| {
            anyhow!("the settings have no cluster {name}. Add --server, or use --context")
        })?;
    }
    entry.kubeconfig = target.kubeconfig.clone().or(entry.kubeconfig);
    entry.context = target.context.clone().or(entry.context);
    let mut connection = Connection::configured(&entry)?;
    let context = entry.context.unwrap_or(connection.name.clone());
    if entry.name.is_none() {
        connection.name = settings.name_of_context(&connection.name).into();
    }
    Ok((connection, context))
}

fn address_of(plan: &Plan) -> Address {
    Address { name: plan.name.clone(), namespace: plan.namespace.clone() }
}

fn problem(error: ChangeError) -> Box<Problem> {
    problem_of(&error).into()
}
