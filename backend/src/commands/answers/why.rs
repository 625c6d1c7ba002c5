//! What the page of a pool, a Node or a run leads with.

use super::{Asker, Reply, age, in_words, or_unknown, pool_name, pool_route, word};
use crate::{
    cluster::Extent,
    commands::desk::{Answer, with_query},
    k8s::path_segment,
};
use anyhow::{Result, bail};
use pooldeck_shared::{
    api::{Diagnosis, Document, NodeDetail, PoolDetail, PoolList, RunList},
    cks,
    editor::change::{Setting, grow},
    findings::{Finding, Level, Owner, Remedy},
    fit::Verdict,
    model::{Pool, Reporting, Reputations, without_kind},
    record::{AttemptRow, Found, NodeAttempts, RunStory},
    text::{at_most, count, dollars, unique},
    time,
    workloads::{
        waiting::WaitingRuns,
        ways::{Way, WayKind, Ways},
    },
};

const LINES_OF_EVIDENCE: usize = 10;

#[derive(Clone, Copy)]
enum Subject<'a> {
    Pool(&'a str, Option<&'a str>),
    /// As the table has it. Where pools have no namespaces, that is a run's kind and name.
    PoolIn(&'a str, &'a str),
    Node(&'a str),
    Run,
}

fn unless_absent<T>(answer: Answer<T>) -> Result<Option<T>> {
    match answer {
        Err(problem) if problem.status == 404 => Ok(None),
        answer => answer.map(Some).map_err(in_words),
    }
}

impl Reply {
    fn field(&mut self, label: &str, text: impl AsRef<str>) {
        self.say(format!("  {:<10}{}", format!("{label}:"), text.as_ref()));
    }

    fn fields(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        for (place, line) in at_most(LINES_OF_EVIDENCE, lines).into_iter().enumerate() {
            match place {
                0 => self.field(label, line),
                _ => self.say(format!("{:12}{line}", "")),
            }
        }
    }

    fn heading(&mut self, text: impl AsRef<str>) {
        self.say("");
        self.say(text);
    }
}

impl Asker {
    /// A bare name is a pool's before it is a Node's, and a Node's before it is a run's. With
    /// `as_ticket` the reply is a ticket for CoreWeave Support.
    pub async fn why(&self, name: &str, namespace: Option<&str>, as_ticket: bool) -> Result<Reply> {
        // As kubectl has it: `pool NAME`.
        let name = match name.trim().split_once(' ') {
            Some((kind @ ("pool" | "nodepool" | "node"), own)) if !own.contains(' ') => {
                &format!("{kind}/{own}")
            }
            _ => name.trim(),
        };
        let subjects = match name.split_once('/') {
            _ if name.is_empty() => bail!("give the name of a pool, a Node or a run"),
            _ if name.contains(' ') => vec![Subject::Run],
            Some(("pool" | "nodepool", pool)) => vec![Subject::Pool(pool, namespace)],
            Some(("node", node)) => vec![Subject::Node(node)],
            Some((place, pool)) if !place.contains(char::is_uppercase) => {
                vec![Subject::PoolIn(pool, place), Subject::Run]
            }
            Some(_) => vec![Subject::Run],
            None => match namespace {
                Some(place) => vec![
                    Subject::PoolIn(name, place),
                    Subject::Run,
                    Subject::Pool(name, None),
                    Subject::Node(name),
                ],
                None => vec![Subject::Pool(name, None), Subject::Node(name), Subject::Run],
            },
        };
        if let Subject::Pool(own, _) | Subject::PoolIn(own, _) | Subject::Node(own) = subjects[0] {
            self.desk.read(Extent::Around(own)).await;
        }
        // Whoever may not list Nodes can still ask about a run.
        let mut failure = None;
        for subject in subjects {
            let reply = match subject {
                Subject::Pool(pool, namespace) => self.why_pool(pool, namespace, as_ticket).await,
                Subject::PoolIn(pool, place) => {
                    let own = self.desk.get(&pool_route(pool, Some(place), "")).await;
                    match own {
                        Ok(PoolDetail { row, .. }) if row.pool.namespace.is_none() => Ok(None),
                        _ => self.why_pool(pool, Some(place), as_ticket).await,
                    }
                }
                Subject::Node(node) => self.why_node(node, as_ticket).await,
                Subject::Run => self.why_run(name, namespace, as_ticket).await,
            };
            match reply {
                Ok(Some(mut reply)) => {
                    self.note_links(&mut reply);
                    return Ok(reply);
                }
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(()), Err)?;
        bail!("no pool, Node or run that you may see is named {name}. List them with pooldeck get")
    }

    async fn ticket(&self, route: &str) -> Result<Option<Reply>> {
        let found = unless_absent(self.fetch(route).await)?;
        Ok(found.map(|(json, Document { text })| of_text(json, &text)))
    }

    async fn why_pool(
        &self,
        name: &str,
        namespace: Option<&str>,
        as_ticket: bool,
    ) -> Result<Option<Reply>> {
        if as_ticket {
            return self.ticket(&pool_route(name, namespace, "/ticket")).await;
        }
        let detail = unless_absent(self.fetch(&pool_route(name, namespace, "")).await)?;
        let Some((json, PoolDetail { row, findings, .. })) = detail else { return Ok(None) };
        let diagnosis = self.desk.get(&pool_route(name, namespace, "/diagnosis")).await;
        let (Diagnosis { sources, .. }, pool) = (diagnosis.map_err(in_words)?, &row.pool);
        let mut reply = Reply::of(json);
        reply.note_sources(&sources);
        let current = (pool.status.reporting == Reporting::Reported).then_some(pool.status.current);
        let (health, kind) = (row.health.word(), &pool.spec.instance_type);
        let (nodes, target) = (or_unknown(current.map(|it| count(it, "Node"))), pool.spec.target());
        let name = pool_name(name, &pool.namespace);
        reply.say(format!(
            "Pool {name}: {health}, with {nodes} of {kind}, and a target of {target}."
        ));
        let incidents = Vec::from_iter(row.findings.iter().filter(|line| line.is_incident));
        for incident in &incidents {
            reply.heading(format!("Incident: {}", incident.title));
            reply.field("Next", "See that the run has restarted, and acknowledge it in the inbox.");
        }
        if findings.is_empty() && incidents.is_empty() {
            reply.say(match (reply.caveats.is_empty(), self.desk.has_record()) {
                (true, true) => "Nothing is wrong with it.",
                (true, false) => {
                    "Nothing is wrong with it now. Its incidents are unknown without --server."
                }
                (false, _) => "Nothing that can be seen is wrong with it.",
            });
        }
        findings.iter().for_each(|finding| self.finding(&mut reply, finding, pool));
        Ok(Some(reply))
    }

    fn finding(&self, reply: &mut Reply, finding: &Finding, pool: &Pool) {
        let Finding { level, owner, title, detail, evidence, next, .. } = finding;
        let mark = match level {
            Level::Critical => "Critical",
            Level::Warning => "Warning",
            Level::Info => "Note",
        };
        reply.heading(format!("{mark}: {title}"));
        reply.say(format!("  {detail}"));
        reply.field("Whose", owner.word_at(*level));
        reply.fields("Evidence", evidence.clone());
        let later = match finding.later_owner {
            Some(Owner::You) => "It is yours to act on",
            _ => "Contact CoreWeave",
        };
        let wait = finding
            .wait_until
            .map(|until| format!(" {later} if it still lasts on {}.", time::in_words(until)));
        reply.field("Next", format!("{next}{}", wait.unwrap_or_default()));
        reply.fields("Command", self.command_for(finding, pool));
    }

    /// What the finding's button does in the page. A cordon is lifted only there.
    fn command_for(&self, finding: &Finding, pool: &Pool) -> Option<String> {
        if let Some(words) = &finding.kubectl {
            return Some(self.kubectl(&Vec::from_iter(words.iter().map(String::as_str))));
        }
        let place = Vec::from_iter(pool.namespace.iter().flat_map(|it| ["--namespace", it]));
        let here = |words: &[&'static str], name| [words, &[name], &place[..]].concat();
        Some(match (finding.remedy, finding.nodes.first()) {
            (Some(Remedy::Scale | Remedy::Edit), _) => {
                self.kubectl(&here(&["edit", cks::RESOURCE], &pool.name))
            }
            (Some(Remedy::Duplicate), _) => {
                self.kubectl(&here(&["get", "-o", "yaml", cks::RESOURCE], &pool.name))
            }
            (Some(Remedy::Ticket), _) => self.pooldeck(&here(&["why", "--ticket"], &pool.name)),
            (Some(Remedy::Workloads), _) => {
                self.pooldeck(&here(&["get", "runs", "--pool"], &pool.name))
            }
            (Some(Remedy::Uncordon | Remedy::Hold) | None, Some(node)) => {
                self.pooldeck(&["why", node])
            }
            (Some(Remedy::Uncordon | Remedy::Hold) | None, None) => return None,
        })
    }

    async fn why_node(&self, name: &str, as_ticket: bool) -> Result<Option<Reply>> {
        let route = format!("/nodes/{}", path_segment(name));
        if as_ticket {
            return self.ticket(&(route + "/ticket")).await;
        }
        let Some((json, NodeDetail { row, cordon, .. })) = unless_absent(self.fetch(&route).await)?
        else {
            return self.node_that_left(name).await;
        };
        let mut reply = Reply::of(json);
        let gpus = format!("{} of {}", or_unknown(row.gpus_in_use), count(row.gpus, "GPU"));
        let place =
            if row.pool.is_empty() { "no pool".into() } else { format!("the pool {}", row.pool) };
        reply.say(format!("Node {name}: {}, in {place}, with {gpus} in use.", row.status_word()));
        reply.field("State", format!("{}, Ready: {}", row.state, or_unknown(row.ready)));
        reply.fields("Runs", row.workloads.clone().unwrap_or(vec!["<unknown>".into()]));
        reply.fields("Slurm", row.slurm.clone());
        // A pool that is hidden or gone has no findings.
        let pool = self.desk.get(&pool_route(&row.pool, row.namespace.as_deref(), "")).await;
        let said = reply.lines.len();
        if let Ok(PoolDetail { row: of_pool, findings, .. }) = pool {
            for finding in
                findings.into_iter().filter(|it| it.nodes.iter().any(|node| node == name))
            {
                self.finding(&mut reply, &Finding { nodes: Vec::new(), ..finding }, &of_pool.pool);
            }
        }
        // A finding says the same, and knows more.
        if let Some(cordon) = cordon.filter(|_| reply.lines.len() == said) {
            reply.heading("This Node is cordoned");
            reply.field("Whose", cordon.owner.word_at(Level::Info));
            reply.fields("Evidence", Some(cordon.reason).filter(|reason| !reason.is_empty()));
            reply.field("Next", cordon.next);
            let ticket = || self.pooldeck(&["why", "--ticket", name]);
            reply.fields("Command", (cordon.owner == Owner::Coreweave).then(ticket));
        }
        if let Some(hold) = &row.hold {
            reply.heading(format!("This Node is held by {}: {}", hold.by, hold.why));
        }
        if self.desk.has_record() && (row.hold.is_some() || row.suspicion.is_some()) {
            let past: NodeAttempts =
                self.desk.get(&format!("{route}/attempts")).await.map_err(in_words)?;
            reply.fields("Since", past.afterwards.map(|afterwards| afterwards.text));
            reply.field("Ticket", self.pooldeck(&["why", "--ticket", name]));
        }
        if let Some(back) = row.back_from_fault {
            reply.heading(format!("It came back from a fault {} ago", age(Some(back))));
            reply.say(format!("  {}", Reputations::WHY_SHAKY));
        }
        reply.heading(format!("To act on it: {}", self.desk.link(&route)));
        Ok(Some(reply))
    }

    async fn node_that_left(&self, name: &str) -> Result<Option<Reply>> {
        let Some((json, found)) = self.search(name).await? else { return Ok(None) };
        Ok(found.nodes.into_iter().find(|node| node.name == name).map(|node| {
            let mut reply = Reply::of(json);
            reply.say(format!("Node {name} is no longer in the cluster."));
            reply.field(
                "Last",
                format!("{} ago: {}", age(Some(node.last.at)), node.last.sentence()),
            );
            reply.field("Page", self.desk.link(&format!("/nodes/{}", path_segment(name))));
            reply
        }))
    }

    async fn search(&self, name: &str) -> Result<Option<(serde_json::Value, Found)>> {
        if !self.desk.has_record() {
            return Ok(None);
        }
        self.fetch(&with_query("/search", &[("text", Some(name))]))
            .await
            .map(Some)
            .map_err(in_words)
    }

    /// The one run that has this name, with or without its kind and its namespace.
    async fn whole_name(&self, name: &str, namespace: Option<&str>) -> Result<Option<String>> {
        if name.contains('/') && name.contains(" in ") {
            return Ok(Some(name.into()));
        }
        let (RunList { runs, .. }, waiting): (_, WaitingRuns) =
            tokio::try_join!(self.desk.get("/runs"), self.desk.get("/waiting"))
                .map_err(in_words)?;
        let is_meant = |run: &String| {
            let (own, place) = run.rsplit_once(" in ").unwrap_or((run, ""));
            let forms = [
                without_kind(run),
                own,
                without_kind(own),
                &format!("{place}/{}", without_kind(own)),
            ];
            forms.iter().any(|form| form.eq_ignore_ascii_case(name))
                && namespace.is_none_or(|it| it == place)
        };
        let present = runs
            .into_iter()
            .map(|run| run.workload)
            .chain(waiting.runs.into_iter().map(|run| run.name));
        let mut meant = unique(present.filter(is_meant));
        if meant.is_empty() {
            let past = self.search(name).await?.into_iter().flat_map(|(_, found)| found.runs);
            meant.extend(past.map(|run| run.name).filter(is_meant));
        }
        if meant.len() > 1 {
            bail!("several runs have that name. Give one whole: {}", at_most(10, meant).join("; "));
        }
        Ok(meant.pop())
    }

    async fn why_run(
        &self,
        name: &str,
        namespace: Option<&str>,
        as_ticket: bool,
    ) -> Result<Option<Reply>> {
        self.desk.read(Extent::Everything).await;
        let Some(name) = self.whole_name(name, namespace).await? else { return Ok(None) };
        let route = |path| with_query(path, &[("name", Some(&*name))]);
        if !as_ticket
            && let Some((json, ways)) = unless_absent(self.fetch(&route("/waiting/ways")).await)?
        {
            return self.why_waiting(Reply::of(json), ways).await.map(Some);
        }
        let Some((json, story)) = unless_absent(self.fetch::<RunStory>(&route("/run")).await)?
        else {
            return Ok(None);
        };
        if as_ticket {
            return Ok(Some(of_text(json, &story.ticket)));
        }
        let mut reply = Reply::of(json);
        let nodes = or_unknown(story.nodes_now.map(|nodes| count(nodes, "Node")));
        reply.say(format!("Run {name}: on {nodes} now, in {}.", story.run.pools.join(", ")));
        if !story.attempts.is_empty() {
            reply.heading(&story.verdict.title);
            reply.say(format!("  {}", story.verdict.detail));
            let afterwards = story.suspects.iter().filter_map(|it| it.afterwards.as_ref());
            reply.fields("Since", afterwards.map(|afterwards| afterwards.text.clone()));
            reply.fields("Attempts", story.attempts.iter().rev().map(attempt_in_words));
            let suspect = story.suspects.first();
            reply.fields("Command", suspect.map(|it| self.pooldeck(&["why", &it.node])));
        }
        match &story.restart {
            Some(restart) => {
                reply.heading(restart.title());
                let why = if restart.verdict == Verdict::Yes { "" } else { &restart.why };
                reply.say(format!("  {} {why}", restart.figures()).trim_end());
                reply.fields("Blockers", restart.blockers.clone());
            }
            None => reply.heading("Whether it can restart is not known"),
        }
        let lost = story.losses.iter().map(|loss| {
            format!(
                "{}, {} ago: {} ({})",
                loss.node,
                age(Some(loss.at)),
                loss.cause(),
                loss.blame().word()
            )
        });
        reply.fields("Lost", lost);
        reply.fields(
            "At risk",
            story.at_risk.iter().map(|risk| format!("{}: {}", risk.node, risk.why)),
        );
        let has_news = !story.losses.is_empty() || !story.at_risk.is_empty();
        reply.fields("Command", has_news.then(|| self.pooldeck(&["why", "--ticket", &name])));
        if !self.desk.has_record() {
            reply.caveats.push(
                "Its attempts, what it has lost and its full size are in the record. Add --server for those."
                    .into(),
            );
        }
        Ok(Some(reply))
    }

    async fn why_waiting(&self, mut reply: Reply, Ways { run, ways }: Ways) -> Result<Reply> {
        let (gpus, waited) = (or_unknown(run.gpus), age(run.since));
        reply.say(format!(
            "Run {}: has waited {waited} for {gpus} GPUs, held by {}.",
            run.name,
            word(&run.held_by)
        ));
        reply.heading(format!("Reason: {}", word(&run.reason)));
        reply.say(format!("  {}", run.why));
        reply.field("Team", run.team);
        reply.fields("Made of", run.groups);
        reply.fields("Blockers", run.blockers);
        reply.fields("Evidence", run.message);
        let PoolList { pools, .. } = self.desk.get("/pools").await.map_err(in_words)?;
        for way in ways {
            let pool = pools.iter().map(|row| &row.pool).find(|pool| Some(pool.key()) == way.pool);
            self.way(&mut reply, way, pool, &run.name);
        }
        Ok(reply)
    }

    fn way(&self, reply: &mut Reply, way: Way, pool: Option<&Pool>, run: &str) {
        reply.heading(format!(
            "{}: {}",
            if way.would_help { "Way out" } else { "Would not help" },
            way.title
        ));
        reply.say(format!("  {}", way.detail));
        reply.fields("Evidence", way.evidence);
        if !way.would_help {
            return;
        }
        reply.field(
            "Adds",
            or_unknown(way.hourly.map(|hourly| {
                if hourly == 0.0 {
                    "nothing to the bill".into()
                } else {
                    format!("up to {} an hour", dollars(hourly))
                }
            })),
        );
        reply.fields(
            "Ends",
            way.victims.into_iter().map(|victim| format!("{}. {}", victim.run, victim.fate)),
        );
        let growth = pool
            .filter(|_| way.kind == WayKind::Grow)
            .and_then(|pool| Some((pool, grow(&pool.spec, way.nodes)?)));
        let (pool, field, target) = match growth {
            Some((pool, Setting::TargetNodes(target))) => (pool, "targetNodes", target),
            Some((pool, Setting::TargetRacks(target))) => (pool, "targetRacks", target),
            _ if way.kind == WayKind::Wait => return,
            _ => {
                return reply.field(
                    "Page",
                    self.desk.link(&with_query("/workloads/waiting", &[("name", Some(run))])),
                );
            }
        };
        let patch = serde_json::json!({ "spec": { field: target } }).to_string();
        let mut words =
            vec!["patch", cks::RESOURCE, &pool.name, "--type", "merge", "--patch", &patch];
        words.extend(pool.namespace.iter().flat_map(|namespace| ["--namespace", namespace]));
        reply.field("Command", self.kubectl(&words));
    }
}

fn attempt_in_words(attempt: &AttemptRow) -> String {
    let (began, nodes) = (age(Some(attempt.began)), count(attempt.node_count, "Node"));
    let first = attempt.failed_first.iter().filter(|first| !first.exit().is_empty());
    let first =
        first.map(|it| format!(", first {} on {}: {} {}", it.pod, it.node, it.exit(), it.message));
    format!("{began} ago, on {nodes}: {}{}", attempt.word(), String::from_iter(first).trim_end())
}

fn of_text(json: serde_json::Value, text: &str) -> Reply {
    let mut reply = Reply::of(json);
    text.lines().for_each(|line| reply.say(line));
    reply
}
