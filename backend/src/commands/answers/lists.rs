//! Tables of what there is now.

use super::{Asker, Reply, age, in_words, or_unknown, pool_name, pool_route, split, word};
use crate::{cluster::Extent, commands::desk::with_query};
use anyhow::{Result, ensure};
use pooldeck_shared::{
    api::{ClusterInfo, Diagnosis, NodeList, NodeRow, PoolList, PoolRow, RunList, TaskList},
    findings::Level,
    guard::BlockedState,
    model::{Reporting, namespace_of},
    record::Incidents,
    tasks::TaskState,
    text::{at_most, count, dollars, matches_words},
    workloads::{
        capacity::{FitAnswer, FitRequest},
        waiting::WaitingRuns,
    },
};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    #[value(alias = "pool", alias = "nodepools", alias = "nodepool")]
    Pools,
    #[value(alias = "node")]
    Nodes,
    #[value(alias = "run")]
    Runs,
    Waiting,
    #[value(alias = "incident")]
    Incidents,
    #[value(alias = "task")]
    Tasks,
}

#[derive(Default)]
pub struct Filter<'a> {
    /// For Nodes and runs.
    pub pool: Option<&'a str>,
    pub namespace: Option<&'a str>,
    /// Each has to be somewhere in a row.
    pub words: &'a str,
}

type Table = (&'static [&'static str], Vec<Vec<String>>);

impl Asker {
    pub async fn list(&self, kind: Kind, filter: &Filter<'_>) -> Result<Reply> {
        let by_pool = [Kind::Nodes, Kind::Runs].contains(&kind);
        ensure!(by_pool || filter.pool.is_none(), "only nodes and runs can be listed by pool");
        let is_of_record = [Kind::Incidents, Kind::Tasks].contains(&kind);
        ensure!(!is_of_record || filter.namespace.is_none(), "these have no namespace");
        let (pool, namespace) = match filter.pool.map(|pool| split(pool, filter.namespace)) {
            Some((pool, namespace)) => (Some(pool), namespace),
            None => (None, filter.namespace),
        };
        let query = [("pool", pool), ("namespace", namespace)];
        match kind {
            Kind::Incidents => self.need_record("Incidents")?,
            Kind::Tasks => self.need_record("Tasks")?,
            _ => self.desk.read(pool.map_or(Extent::Everything, Extent::Around)).await,
        }
        if let Some(pool) = pool {
            // A misspelt name must not look like an empty pool.
            let route = pool_route(pool, namespace, "/diagnosis");
            self.fetch::<Diagnosis>(&route).await.map_err(in_words)?;
        }
        let (mut reply, (titles, mut rows)) = match kind {
            Kind::Pools => self.pools(&with_query("/pools", &query)).await,
            Kind::Nodes => self.nodes(&with_query("/nodes", &query)).await,
            Kind::Runs => self.runs(&with_query("/runs", &query)).await,
            Kind::Waiting => self.waiting().await,
            Kind::Incidents => self.incidents().await,
            Kind::Tasks => self.tasks().await,
        }?;
        // Without a pool it is the runs' own, as kubectl would take it.
        if let (Some(namespace), None, Some(runs)) =
            (namespace, pool, reply.json.get_mut("runs").and_then(Value::as_array_mut))
        {
            let is_there = |name: &str| namespace_of(name) == Some(namespace);
            runs.retain(|run| {
                run["workload"].as_str().or(run["name"].as_str()).is_some_and(is_there)
            });
            rows.retain(|row| is_there(&row[0]));
        }
        rows.retain(|row| {
            matches_words(filter.words, &Vec::from_iter(row.iter().map(String::as_str)))
        });
        if !rows.is_empty() {
            reply.table(titles, rows);
        }
        Ok(reply)
    }

    async fn pools(&self, route: &str) -> Result<(Reply, Table)> {
        let (json, PoolList { pools, sources }) = self.fetch(route).await.map_err(in_words)?;
        let mut reply = Reply::of(json);
        reply.note_sources(&sources);
        if !self.desk.has_record() && !pools.is_empty() {
            reply.caveats.push("STATUS leaves out incidents: they need --server.".into());
        }
        let titles = &[
            "NAME",
            "STATUS",
            "TYPE",
            "TARGET",
            "CURRENT",
            "IDLE",
            "GPUS-IN-USE",
            "PER-HOUR",
            "AGE",
            "FINDING",
        ];
        Ok((reply, (titles, pools.iter().map(pool_cells).collect())))
    }

    async fn nodes(&self, route: &str) -> Result<(Reply, Table)> {
        let (json, NodeList { nodes, sources }) = self.fetch(route).await.map_err(in_words)?;
        let mut reply = Reply::of(json);
        reply.note_sources(&sources);
        let titles =
            &["NAME", "STATUS", "NODEPOOL", "TYPE", "GPUS-IN-USE", "STATE", "CORDON", "RUNS"];
        Ok((reply, (titles, nodes.iter().map(node_cells).collect())))
    }

    async fn runs(&self, route: &str) -> Result<(Reply, Table)> {
        let (json, RunList { runs, sources }) = self.fetch(route).await.map_err(in_words)?;
        let mut reply = Reply::of(json);
        reply.note_sources(&sources);
        let rows = runs.into_iter().map(|run| {
            vec![
                run.workload,
                run.pools.join(","),
                run.nodes.to_string(),
                or_unknown(run.gpus),
                age(run.since),
            ]
        });
        Ok((reply, (&["NAME", "NODEPOOLS", "NODES", "GPUS", "AGE"], rows.collect())))
    }

    async fn waiting(&self) -> Result<(Reply, Table)> {
        let (json, all) = self.fetch::<WaitingRuns>("/waiting").await.map_err(in_words)?;
        let mut reply = Reply { caveats: all.caveats, ..Reply::of(json) };
        if all.hidden_runs > 0 {
            reply.caveats.push(format!(
                "You may not list {} besides.",
                count(all.hidden_runs, "waiting run")
            ));
        }
        let rows = all.runs.into_iter().map(|run| {
            vec![
                run.name,
                run.team,
                or_unknown(run.gpus),
                word(&run.held_by),
                word(&run.reason),
                age(run.since),
                run.why,
            ]
        });
        Ok((reply, (&["NAME", "TEAM", "GPUS", "HELD-BY", "REASON", "AGE", "WHY"], rows.collect())))
    }

    async fn incidents(&self) -> Result<(Reply, Table)> {
        let (json, Incidents { incidents, next }) =
            self.fetch("/incidents").await.map_err(in_words)?;
        let mut reply = Reply::of(json);
        reply
            .caveats
            .extend(next.map(|_| format!("Older ones are at {}", self.desk.link("/reliability"))));
        let rows = incidents.iter().map(|incident| {
            let by = incident.acknowledged.as_ref().map(|by| by.user.clone()).unwrap_or_default();
            vec![
                age(Some(incident.at)),
                incident.pool.clone(),
                by,
                format!("{}. {}", incident.title(), incident.detail()),
            ]
        });
        Ok((reply, (&["AGE", "NODEPOOL", "ACKNOWLEDGED-BY", "WHAT"], rows.collect())))
    }

    async fn tasks(&self) -> Result<(Reply, Table)> {
        let (json, TaskList { tasks }) = self.fetch("/tasks").await.map_err(in_words)?;
        let rows = tasks.into_iter().map(|task| {
            let done = format!("{}/{}", task.done, task.total);
            vec![
                task.id,
                word(&task.state),
                done,
                age(Some(task.started)),
                task.title,
                task.status.text,
            ]
        });
        Ok((Reply::of(json), (&["ID", "STATE", "DONE", "AGE", "TITLE", "STATUS"], rows.collect())))
    }

    /// What the dashboard lists, in its order.
    pub async fn attention(&self) -> Result<Reply> {
        self.desk.read(Extent::Everything).await;
        let (json, PoolList { pools, sources }) = self.fetch("/pools").await.map_err(in_words)?;
        let (mut reply, mut rows) = (Reply::of(json), Vec::new());
        reply.note_sources(&sources);
        let mut add =
            |kind: &str, pool: &str, what: String| rows.push(vec![kind.into(), pool.into(), what]);
        if self.desk.has_record() {
            let info: ClusterInfo = self.desk.get("").await.map_err(in_words)?;
            info.incidents.iter().for_each(|it| add("incident", &it.pool, it.title()));
            for change in info.blocked.iter().filter(|it| it.state == BlockedState::Blocked) {
                add("blocked change", &change.pool, change.title());
            }
            for task in info.tasks.iter().filter(|task| task.state == TaskState::Paused) {
                add(
                    "paused task",
                    &task.pools.join(","),
                    format!("{}: {}", task.title, task.status.text),
                );
            }
            let more = info
                .more_incidents
                .map(|more| format!("{} left out.", count(more, "older incident")));
            reply
                .caveats
                .extend(more.into_iter().chain(info.notices.into_iter().map(|it| it.title + ".")));
        } else {
            reply
                .caveats
                .push("Incidents, blocked changes and tasks are unknown without --server.".into());
        }
        for level in [Level::Critical, Level::Warning] {
            for PoolRow { pool, findings, .. } in &pools {
                for finding in findings.iter().filter(|it| it.level == level && !it.is_incident) {
                    add(
                        &word(&level),
                        &pool_name(&pool.name, &pool.namespace),
                        format!("{} ({})", finding.title, finding.owner.word_at(level)),
                    );
                }
            }
        }
        if !rows.is_empty() {
            reply.table(&["KIND", "NODEPOOL", "WHAT"], rows);
        }
        Ok(reply)
    }

    pub async fn fit(&self, request: &FitRequest) -> Result<Reply> {
        self.desk.read(Extent::Everything).await;
        let FitAnswer { fit, groups } = self.desk.post("/fit", request).await.map_err(in_words)?;
        let mut reply = Reply::default();
        reply.say(format!("Fits now: {}. {}", word(&fit.verdict), fit.why));
        groups.iter().for_each(|group| reply.say(format!("Asked for: {group}")));
        let nodes = at_most(10, fit.placement.into_iter().map(|placed| placed.node));
        for (label, names) in [("In its way", at_most(10, fit.blockers)), ("On", nodes)] {
            if !names.is_empty() {
                reply.say(format!("{label}: {}", names.join(", ")));
            }
        }
        Ok(reply)
    }
}

fn pool_cells(row: &PoolRow) -> Vec<String> {
    let PoolRow { pool, usage, .. } = row;
    let current = (pool.status.reporting == Reporting::Reported).then_some(pool.status.current);
    vec![
        pool_name(&pool.name, &pool.namespace),
        row.health.word().into(),
        pool.spec.instance_type.clone(),
        pool.spec.target().to_string(),
        or_unknown(current),
        or_unknown(usage.idle_nodes),
        or_unknown(usage.gpus_in_use.zip(row.gpus()).map(|(used, all)| format!("{used}/{all}"))),
        or_unknown(row.hourly().map(dollars)),
        age(pool.created),
        row.findings.first().map(|finding| finding.title.clone()).unwrap_or_default(),
    ]
}

fn node_cells(row: &NodeRow) -> Vec<String> {
    let cordon = row.cordon.as_deref().map(|why| if why.is_empty() { "true" } else { why });
    vec![
        row.name.clone(),
        row.status_word().into(),
        pool_name(&row.pool, &row.namespace),
        row.instance_type.clone(),
        or_unknown(row.gpus_in_use.map(|used| format!("{used}/{}", row.gpus))),
        row.state.clone(),
        cordon.unwrap_or_default().into(),
        or_unknown(row.workloads.as_ref().map(|runs| runs.join(", "))),
    ]
}
