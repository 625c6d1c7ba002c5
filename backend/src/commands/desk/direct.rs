//! An engine in this process, on a cluster that it does not watch.

use super::{Answer, Done, LivePool, Purpose};
use crate::{
    auth::{Access, Actor, Identity},
    background::Driver,
    changes::{Address, Applied, AuditLog, ChangeError, Engine, Operation, Parts, Submission},
    clock::Clock,
    cluster::Cluster,
    commands::cli::Target,
    cwic::Program,
    database::{Database, Location},
    http::{problem_of, status_of},
    k8s::Connection,
    settings::{ClusterEntry, Settings},
};
use anyhow::{Result, anyhow, bail};
use pooldeck_shared::{
    api::{Edit, Plan, PoolSync, Problem},
    manifest::clean,
    model::Pool,
};
use std::{
    io::{IsTerminal, sink, stderr},
    sync::Arc,
};

pub struct Direct {
    engine: Arc<Engine>,
    actor: Actor,
    background: Driver,
}

impl Direct {
    pub async fn open(target: &Target, purpose: Purpose) -> Result<Self> {
        let mut settings = Settings::load(target.settings.as_deref())?.for_one_user();
        settings.protected_pools.extend(target.protect.clone());
        let connection = connect(target, &settings)?;
        connection.await_credential(|waiting| eprintln!("{}.", waiting.trouble().title)).await;
        let is_writing = matches!(purpose, Purpose::Writing { .. });
        let database = match purpose {
            Purpose::Planning => Location::Memory { for_want_of_folder: None },
            Purpose::Writing { data_dir } => {
                settings.use_database(data_dir);
                Location::configured(&settings)?
            }
        };
        let clock = Clock::default();
        let catalog = Arc::new(settings.catalog()?);
        let settings = Arc::new(settings);
        let cluster = Arc::new(Cluster::unwatched(connection, &settings, &catalog, &clock));
        if let Err(error) = cluster.is_namespaced().await {
            let trouble = error.trouble();
            bail!("{}. {}", trouble.title, trouble.detail);
        }
        let clusters = vec![cluster.clone()];
        let actor =
            Access::new(&settings, &clusters).admit(Identity::local(), cluster.name()).await?;
        // A job's log is its audit log. A person has just read the same in words.
        let audit =
            if stderr().is_terminal() { AuditLog::new(sink()) } else { AuditLog::new(stderr()) };
        let engine = Arc::new(Engine::new(Parts {
            cwic: Box::new(Program::new(&settings)?),
            database: Database::new(database, &clock).into(),
            settings,
            catalog,
            clock,
            clusters,
            audit,
            status_of,
        }));
        let mut background = Driver::default();
        if is_writing {
            engine.add_loops(&mut background);
            background.start();
        }
        Ok(Self { engine, actor, background })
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

/// Under the name that the settings give the cluster, since its protected pools go by that.
fn connect(target: &Target, settings: &Settings) -> Result<Connection> {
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
    if entry.name.is_none() {
        connection.name = settings.name_of_context(&connection.name).into();
    }
    Ok(connection)
}

fn address_of(plan: &Plan) -> Address {
    Address { name: plan.name.clone(), namespace: plan.namespace.clone() }
}

fn problem(error: ChangeError) -> Box<Problem> {
    problem_of(&error).into()
}
