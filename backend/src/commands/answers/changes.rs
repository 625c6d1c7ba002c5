//! A change that someone has in mind: its review, and handing it to a person. Nothing here writes
//! to a cluster.

use super::{Asker, Reply, in_words};
use crate::{clock::Clock, cluster::Extent, commands::desk::with_query, k8s::path_segment};
use anyhow::{Result, anyhow, bail, ensure};
use pooldeck_shared::{
    api::{Edit, Manifest, Plan, PlanAction, PoolSync, ProposalRequest, Proposed},
    editor::change::{new_pool, patch_spec},
    repository::report::{Entry, Report},
};
use serde_json::Value;

pub struct Wish<'a> {
    pub action: PlanAction,
    pub pool: &'a str,
    pub namespace: Option<&'a str>,
    /// A merge patch of the spec, or a new pool's whole spec. `Null` for a delete.
    pub spec: &'a Value,
}

impl Wish<'_> {
    fn route(&self, rest: &str) -> String {
        with_query(
            &format!("/pools/{}{rest}", path_segment(self.pool)),
            &[("namespace", self.namespace)],
        )
    }
}

impl Asker {
    pub async fn manifest(&self, pool: &str, namespace: Option<&str>) -> Result<Reply> {
        let wish = Wish { action: PlanAction::None, pool, namespace, spec: &Value::Null };
        self.desk.read(Extent::Nothing).await;
        let (json, Manifest { yaml, .. }) =
            self.fetch(&wish.route("/manifest")).await.map_err(in_words)?;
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
        self.desk.read(Extent::Nothing).await;
        if wish.action == PlanAction::Create {
            let yaml = new_pool(wish.pool, wish.namespace, wish.spec);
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

    fn report(&self, plan: Plan) -> Report {
        let mut report = Report::new(self.desk.cluster(), Clock::default().now());
        report.is_direct = true;
        report.pools.push(Entry::new(plan, "not made", Vec::new()));
        report
    }

    pub async fn review(&self, wish: &Wish<'_>) -> Result<Reply> {
        let (_, plan) = self.plan(wish).await?;
        let mut reply = Reply::default();
        plan.findings.iter().for_each(|remark| reply.say(format!("Remark: {}", remark.message)));
        let report = self.report(plan);
        // A long answer is cut at its end.
        reply.say(format!("Verdict: {}.", report.verdict(str::to_owned)));
        report.text().lines().for_each(|line| reply.say(line));
        Ok(reply)
    }

    /// As a pull request if the pool is in a repository, and otherwise as a link to its review.
    pub async fn propose(&self, wish: &Wish<'_>, reason: &str) -> Result<Reply> {
        let (Edit { base, yaml, uid, .. }, plan) = self.plan(wish).await?;
        if plan.action == PlanAction::None {
            bail!("that would change nothing, so there is nothing to propose");
        }
        let namespace = plan.namespace.clone();
        let reason = Some(reason.trim()).filter(|reason| !reason.is_empty());
        let request = ProposalRequest {
            action: wish.action,
            base,
            yaml,
            uid,
            reason: reason.map(String::from),
            dry_run: false,
        };
        let mut reply = Reply::default();
        match self.desk.post(&wish.route("/proposals"), &request).await {
            Ok(Proposed { verdict, request: Some(opened), was_open, .. }) => {
                let which = if was_open {
                    "A pull request for this was open already"
                } else {
                    "A pull request is open"
                };
                reply.say(format!(
                    "{which}. Nothing changes until a person merges it: {}",
                    opened.url
                ));
                reply.say(format!("Verdict: {verdict}."));
                return Ok(reply);
            }
            Ok(_) => bail!("no pull request was opened. Try again"),
            Err(problem) if problem.kind == "urn:pooldeck:not-in-repository" => {}
            Err(problem) if problem.status == 403 => {
                reply.caveats.push(format!("No pull request was opened. {}", problem.detail));
            }
            Err(problem) => return Err(in_words(problem)),
        }
        let spec = Some(wish.spec.to_string()).filter(|_| !wish.spec.is_null());
        let query = [
            ("pool", Some(wish.pool)),
            ("namespace", namespace.as_deref()),
            ("uid", Some(&*request.uid).filter(|uid| !uid.is_empty())),
            ("spec", spec.as_deref()),
            ("reason", reason),
        ];
        let link = self.desk.link(&with_query("/review", &query));
        ensure!(
            link.len() <= LONGEST_LINK,
            "the change is too large for a link. Shorten the reason, or split the change"
        );
        reply.say(format!("Nothing has been changed. Give this link to a person, who reviews and submits it: {link}"));
        reply.say(format!("Verdict: {}.", self.report(plan).verdict(str::to_owned)));
        if !self.desk.has_record() {
            reply
                .caveats
                .push("The link works while `pooldeck serve` runs at that address.".into());
        }
        Ok(reply)
    }
}

/// Proxies commonly refuse a request line of more than 8 KB.
const LONGEST_LINK: usize = 7000;
