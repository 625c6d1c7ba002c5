//! Why a run waits, or what has happened to it.

use super::{of_text, unless_absent};
use crate::{
    cluster::Extent,
    commands::{
        answers::{Asker, Reply, age, in_words, or_unknown, word},
        desk::with_query,
    },
};
use anyhow::{Result, bail};
use pooldeck_shared::{
    api::{PoolList, RunList},
    cks,
    editor::change::{Setting, grow},
    fit::Verdict,
    model::{Pool, without_kind},
    record::{AttemptRow, Outage, RunStory},
    text::{at_most, count, dollars, unique},
    workloads::{
        waiting::WaitingRuns,
        ways::{Way, WayKind, Ways},
    },
};

impl Asker {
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

    pub(super) async fn why_run(
        &self,
        name: &str,
        namespace: Option<&str>,
        as_ticket: bool,
    ) -> Result<Option<Reply>> {
        self.desk.read(Extent::Everything).await;
        let Some(name) = self.whole_name(name, namespace).await? else { return Ok(None) };
        let route = |path| with_query(path, &[("name", Some(&*name))]);
        let story = unless_absent(self.fetch::<RunStory>(&route("/run")).await);
        if !as_ticket
            && let Some((json, ways)) = unless_absent(self.fetch(&route("/waiting/ways")).await)?
        {
            let mut reply = self.why_waiting(Reply::of(json), ways).await?;
            // What waits may be the replacement of a Pod whose Node was lost.
            match story {
                Ok(Some((_, RunStory { losses, .. }))) if !losses.is_empty() => {
                    reply.heading("This run has lost Nodes");
                    reply.fields("Lost", losses.iter().map(loss_in_words));
                }
                Ok(_) => {}
                Err(error) => reply.caveats.push(format!("What it has lost is unknown. {error}")),
            }
            return Ok(Some(reply));
        }
        let Some((json, story)) = story? else { return Ok(None) };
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
        reply.fields("Lost", story.losses.iter().map(loss_in_words));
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

fn loss_in_words(loss: &Outage) -> String {
    let ago = age(Some(loss.at));
    format!("{}, {ago} ago: {} ({})", loss.node, loss.cause(), loss.blame().word())
}
