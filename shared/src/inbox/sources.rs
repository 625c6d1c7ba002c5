//! Makes items of all that can need a person.

use super::{InboxItem, InboxKind, Outline};
use crate::{
    findings::{Finding, Owner},
    guard::{BlockedChange, BlockedState},
    model::{Budget, Host, Pod, Pool, Scene, namespace_of, pool_key},
    record::{Blame, Incident},
    tasks::{TaskRow, TaskState},
    text::{Text, count_verb, rounded_dollars, unique},
    time::Seconds,
    withheld::WITHHELD,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::collections::{BTreeMap, BTreeSet};

fn segment(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl InboxItem {
    fn new(outline: Outline, title: String, detail: String, next: &str) -> Self {
        let Outline { level, kind, reach, since, id } = outline;
        Self {
            id,
            kind,
            level,
            owner: Owner::You,
            cluster: None,
            pool: None,
            teams: Vec::new(),
            title,
            detail,
            next: next.into(),
            runs: Vec::new(),
            nodes: Vec::new(),
            reach,
            since,
            path: String::new(),
            taken_by: None,
            snoozed_until: None,
            acknowledged_by: None,
            actions: Vec::new(),
            verdict: None,
            resolved: None,
            denial: None,
        }
    }

    fn at(self, cluster: &str, page: &str) -> Self {
        Self {
            cluster: Some(cluster.into()),
            path: format!("/c/{}{page}", segment(cluster)),
            ..self
        }
    }

    /// Adds the pool's team, and those of the item's runs. `teams` are by namespace.
    pub fn with_teams(mut self, scene: Option<&Scene>, teams: &BTreeMap<Text, Text>) -> Self {
        let of_run = |run: &String| {
            let namespace = namespace_of(run)?;
            let is_its = |pod: &&Pod| *pod.namespace == *namespace && pod.workload() == *run;
            let by_pod =
                scene.and_then(|scene| scene.pods().find(is_its)).map(|pod| pod.team_in(teams));
            Some(
                by_pod.or(teams.get(namespace).map(|team| &**team)).unwrap_or(namespace).to_owned(),
            )
        };
        let of_pool = scene.and_then(|scene| scene.pool.team.clone());
        // These name no run, and concern all work in the pool or on their Nodes.
        let is_concerned = |host: &&Host| match self.kind {
            InboxKind::Task => self.nodes.iter().any(|node| **node == *host.node.name),
            kind => kind == InboxKind::Blocked,
        };
        let hosts = scene.into_iter().flat_map(|scene| scene.hosts).filter(is_concerned);
        let concerned = unique(hosts.flat_map(Host::workloads));
        let of_runs = self.runs.iter().chain(&concerned).filter_map(of_run);
        self.teams = unique(of_pool.into_iter().chain(of_runs));
        self
    }

    /// `alike` is one of `Outline::alike`.
    pub fn of_findings(cluster: &str, scene: &Scene, alike: &[&Finding]) -> Self {
        let Pool { name, namespace, .. } = scene.pool;
        let query =
            namespace.as_ref().map(|it| format!("?namespace={}", segment(it))).unwrap_or_default();
        let Finding { owner, title, detail, next, .. } = alike[0].clone();
        let more = Some(alike.len() - 1).filter(|more| *more > 0);
        let more = more.map(|more| format!(" The pool's page has {more} more like it."));
        let nodes = BTreeSet::from_iter(
            alike.iter().flat_map(|finding| &finding.nodes).map(String::as_str),
        );
        let hosts = scene.hosts.iter().filter(|host| nodes.contains(&*host.node.name));
        let runs =
            hosts.flat_map(|host| host.workloads()).filter(|run| namespace_of(run).is_some());
        let (outline, detail) =
            (Outline::of_finding(scene.pool, alike[0]), detail + &more.unwrap_or_default());
        Self {
            owner,
            pool: Some(scene.pool.key()),
            runs: unique(runs),
            nodes: nodes.into_iter().map(String::from).collect(),
            ..Self::new(outline, title, detail, &next)
                .at(cluster, &format!("/pools/{}{query}", segment(name)))
        }
    }

    pub fn of_incident(cluster: &str, incident: &Incident) -> Self {
        let next = "Open each run, to see whether it has restarted or what it lacks. Then acknowledge this.";
        let new =
            Self::new(Outline::of_incident(incident), incident.title(), incident.detail(), next);
        Self {
            owner: match incident.blame {
                Blame::Coreweave => Owner::Coreweave,
                Blame::Unknown => Owner::Nobody,
                _ => Owner::You,
            },
            pool: Some(incident.pool.clone()),
            runs: incident.runs().cloned().collect(),
            nodes: incident.nodes.clone(),
            ..new.at(cluster, &format!("/reliability?incident={}", segment(&incident.id)))
        }
    }

    pub fn of_blocked(cluster: &str, change: &BlockedChange) -> Option<Self> {
        let detail = format!("The guard refused it. {}.", change.objection.in_words());
        let next = "Read its review. An admin can then release it or dismiss it.";
        let new =
            Self::new(Outline::new(InboxKind::Blocked, &change.id), change.title(), detail, next);
        (change.state == BlockedState::Blocked).then(|| Self {
            pool: Some(pool_key(change.namespace.as_deref(), &change.pool)),
            ..new.at(cluster, &format!("/blocked/{}", segment(&change.id)))
        })
    }

    pub fn of_task(cluster: &str, task: &TaskRow) -> Option<Self> {
        let title = format!("{}: {}", task.title, task.status.text);
        let detail = match task.nodes.len() {
            0 => format!("{} started it.", task.started_by),
            nodes => format!(
                "{} started it. {} in its hands meanwhile.",
                task.started_by,
                count_verb(nodes, "Node", "stays", "stay")
            ),
        };
        // A move's can name a donor in another cluster, which a stored item could not hide.
        let cause = task.status.detail.iter().filter(|it| task.kind != "move" && *it != WITHHELD);
        let cause = cause.map(|it| format!("{}. ", it.trim_end_matches('.')));
        let detail = String::from_iter(cause) + &detail;
        let new = Self::new(
            Outline::new(InboxKind::Task, &task.id),
            title,
            detail,
            "Resume the task, or cancel it.",
        );
        (task.state == TaskState::Paused).then(|| Self {
            pool: task.pools.first().cloned(),
            nodes: task.nodes.clone(),
            ..new.at(cluster, &format!("/tasks/{}", segment(&task.id)))
        })
    }

    pub fn of_budget(budget: &Budget) -> Option<Self> {
        let outlook = budget.outlook.filter(|_| budget.is_passed())?;
        let key = format!("{} {}", outlook.until, budget.team);
        let detail = format!("It has spent {} so far.", rounded_dollars(outlook.recorded));
        let next = "See what it uses and wastes, or raise its budget in the settings.";
        Some(Self {
            teams: vec![budget.team.clone()],
            path: "/usage/statement".into(),
            ..Self::new(Outline::new(InboxKind::Budget, &key), budget.title(), detail, next)
        })
    }

    /// Without it, silence would look like health.
    pub fn of_blindness(cluster: &str, why: &str) -> Self {
        let title = format!("Pooldeck cannot see {cluster}");
        let next = "Until that is mended, nothing that goes wrong there is noticed.";
        Self::new(Outline::new(InboxKind::Cluster, cluster), title, why.into(), next)
            .at(cluster, "")
    }

    pub fn of_destination(name: &str, cause: &str, since: Seconds) -> Self {
        let title = format!("Notifications do not reach {name}");
        let next = "They wait, and are tried again. Mend the cause, and send a test.";
        let new = Self::new(Outline::new(InboxKind::Destination, name), title, cause.into(), next);
        Self { since: Some(since), path: "/inbox".into(), ..new }
    }
}
