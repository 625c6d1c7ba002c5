//! A change that someone has in mind: its review, and handing it to a person. Nothing here writes
//! to a cluster.

use super::{Asker, Reply, in_words, pool_route, split};
use crate::{clock::Clock, cluster::Extent, commands::desk::with_query};
use anyhow::{Result, anyhow, bail, ensure};
use pooldeck_shared::{
    api::{ClusterInfo, Edit, Manifest, Plan, PlanAction, PoolSync, ProposalRequest, Proposed},
    editor::change::{new_pool, patch_spec},
    repository::report::{Entry, Report},
};
use serde_json::Value;

/// Proxies commonly refuse a request line of more than 8 KB.
const LONGEST_LINK: usize = 7000;
const NOT_IN_REPOSITORY: &str = "urn:pooldeck:not-in-repository";

pub struct Wish<'a> {
    pub action: PlanAction,
    pub pool: &'a str,
    pub namespace: Option<&'a str>,
    /// A merge patch of the spec, or a new pool's whole spec. `Null` for a delete.
    pub spec: &'a Value,
}

impl Wish<'_> {
    fn route(&self, rest: &str) -> String {
        pool_route(self.pool, self.namespace, rest)
    }
}

impl Asker {
    pub async fn manifest(&self, pool: &str, namespace: Option<&str>) -> Result<Reply> {
        self.desk.read(Extent::Pools).await;
        let (json, Manifest { yaml, .. }) =
            self.fetch(&pool_route(pool, namespace, "/manifest")).await.map_err(in_words)?;
        let mut reply = Reply::of(json);
        yaml.lines().for_each(|line| reply.say(line));
        Ok(reply)
    }

    async fn plan(&self, wish: &Wish<'_>) -> Result<(Edit, Plan)> {
        let is_delete = wish.action == PlanAction::Delete;
        ensure!(
            is_delete == wish.spec.is_null(),
            "a delete takes no spec, and any other action needs one"
        );
        self.desk.read(Extent::Pools).await;
        if wish.action == PlanAction::Create {
            let (name, namespace) = split(wish.pool, wish.namespace);
            let yaml = new_pool(name, namespace, wish.spec);
            let sync = PoolSync { yaml: Some(yaml.clone()), ..PoolSync::default() };
            let plan = self.desk.plan(&sync).await.map_err(in_words)?;
            ensure!(
                plan.action == PlanAction::Create,
                "the pool {} exists. Update it instead",
                wish.pool
            );
            return Ok((Edit::new("", yaml, ""), plan));
        }
        let Manifest { yaml, uid } =
            self.desk.get(&wish.route("/manifest")).await.map_err(in_words)?;
        if is_delete {
            let sync = PoolSync::planned(PlanAction::Delete, None, Some(yaml));
            return Ok((Edit::new("", "", uid), self.desk.plan(&sync).await.map_err(in_words)?));
        }
        let edit = patch_spec(&yaml, &uid, wish.spec).map_err(|remark| anyhow!(remark.message))?;
        let plan = self.desk.post(&wish.route("/plan"), &edit).await.map_err(in_words)?;
        Ok((edit, plan))
    }

    fn reviewed(&self, plan: Plan, is_direct: bool) -> Reply {
        let mut reply = Reply::default();
        plan.findings.iter().for_each(|remark| reply.say(format!("Remark: {}", remark.message)));
        let mut report =
            Report { is_direct, ..Report::new(self.desk.cluster(), Clock::default().now()) };
        report.pools.push(Entry::new(plan, "not made", Vec::new()));
        // A long answer is cut at its end.
        reply.say(format!("Verdict: {}.", report.verdict(str::to_owned)));
        report.text().lines().for_each(|line| reply.say(line));
        reply
    }

    pub async fn review(&self, wish: &Wish<'_>) -> Result<Reply> {
        Ok(self.reviewed(self.plan(wish).await?.1, true))
    }

    /// As a pull request if the pool is in a repository, and otherwise as a link to its review.
    pub async fn propose(&self, wish: &Wish<'_>, reason: &str) -> Result<Reply> {
        let (Edit { base, yaml, uid, .. }, plan) = self.plan(wish).await?;
        if plan.action == PlanAction::None {
            bail!("that would change nothing, so there is nothing to propose");
        }
        let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        let request =
            ProposalRequest { action: wish.action, base, yaml, uid, reason, dry_run: false };
        let info: ClusterInfo = self.desk.get("").await.map_err(in_words)?;
        let mut caveats = Vec::new();
        if info.repository.is_some() {
            match self.desk.post(&wish.route("/proposals"), &request).await {
                Ok(Proposed { request: Some(opened), was_open, .. }) => {
                    let which = if was_open { "for this was open already" } else { "is open" };
                    let url = opened.url;
                    let outcome = format!(
                        "A pull request {which}. Nothing changes until a person merges it: {url}"
                    );
                    return Ok(Reply { outcome: Some(outcome), ..self.reviewed(plan, false) });
                }
                Ok(_) => bail!("no pull request was opened. Try again"),
                Err(problem) if problem.status == 403 || problem.kind == NOT_IN_REPOSITORY => {
                    caveats.push(format!("No pull request was opened. {}", problem.detail));
                }
                Err(problem) => return Err(in_words(problem)),
            }
        }
        let spec = Some(wish.spec.to_string()).filter(|_| !wish.spec.is_null());
        let query = [
            ("pool", Some(&*plan.name)),
            ("namespace", plan.namespace.as_deref()),
            ("uid", Some(&*request.uid).filter(|uid| !uid.is_empty())),
            ("spec", spec.as_deref()),
            ("reason", request.reason.as_deref()),
        ];
        let link = self.desk.link(&with_query("/review", &query));
        let advice = "Shorten the reason, or split the change";
        ensure!(link.len() <= LONGEST_LINK, "the change is too large for a link. {advice}");
        let outcome = format!(
            "Nothing has been changed. Tell a person what the review below says, and give them this \
             link, where they can submit it: {link}"
        );
        let mut reply = Reply { outcome: Some(outcome), caveats, ..self.reviewed(plan, true) };
        self.note_links(&mut reply);
        Ok(reply)
    }
}
