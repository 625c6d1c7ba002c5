//! The routes that plan each kind of change, and those that carry it out.

use crate::{
    api::{self, Answer},
    state::{Addresses, Ask, PoolId, Proposal, TaskAsk},
    url::with_query,
};
use gloo_net::http::Method;
use pooldeck_shared::{
    api::{
        CwicAnswer, CwicRequest, Deleted, Deletion, Edit, Manifest, NodeActionAnswer,
        NodeActionRequest, Plan, PlanAction, PlannedPool, Plans, PoolFile, PoolRow,
        ProposalRequest, Proposed, TaskAnswer, Written,
    },
    editor::{change, conflict},
    model::Cwic,
    review::{Impact, maintenance::NodeAction},
    text::count,
};
use std::sync::Arc;

/// One write, as the backend has planned it.
#[derive(Clone)]
pub enum PlannedWrite {
    Pool(Arc<Plan>),
    /// The cluster has these values, so it can go only to the repository.
    Adopt(PoolId, Arc<Edit>),
    Delete(Arc<PoolRow>),
    Nodes(NodeAction, Arc<NodeActionAnswer>),
    /// With its command line.
    Cwic(Arc<PoolRow>, Cwic, String),
    Task(TaskAsk, Arc<TaskAnswer>),
}

/// The answer to a write that was made.
#[derive(PartialEq)]
pub enum Reply {
    Pool(Written),
    Delete(Deleted),
    Nodes(NodeActionAnswer),
    Cwic(CwicAnswer),
    Task(Box<TaskAnswer>),
    /// It went to the repository, and not to the cluster.
    Proposal(Box<Proposed>),
}

/// The plan for one pool, or for one selection of Nodes.
pub struct Planned {
    pub subject: String,
    pub result: Answer<(PlannedWrite, Impact)>,
    /// The edit that was planned, for settling its conflicts.
    pub edit: Option<(PoolId, Edit)>,
}

/// All that was asked for, and how many documents of a file were of other kinds.
pub struct PlannedParts {
    pub parts: Vec<Planned>,
    pub skipped: usize,
}

/// What the user has seen and typed.
pub struct Approval {
    pub confirm: Option<String>,
    pub reviewed: Option<Impact>,
    pub reason: Option<String>,
}

pub fn creates(plan: &Plan) -> bool {
    plan.edit.uid.is_empty()
}

impl Ask {
    /// Empty for a file, whose pools are known only once it is planned.
    pub fn subject(&self) -> String {
        match self {
            Self::Pools(review) => match &review.proposal {
                Proposal::Edit(pool, _) | Proposal::Adopt(pool, _) | Proposal::Set { pool, .. } => {
                    pool.name.clone()
                }
                Proposal::File(_) => String::new(),
            },
            Self::Delete(row) | Self::Cwic(row, _) | Self::CancelReboots(row, _) => {
                row.pool.name.clone()
            }
            Self::Task(ask) => ask.subject(),
            Self::Nodes(_, nodes) => match &nodes[..] {
                [only] => only.clone(),
                several => count(several.len(), "Node"),
            },
        }
    }

    /// `home` is the namespace for new pools, if pools are namespaced.
    pub async fn plan(&self, at: Addresses, home: Option<String>) -> Answer<PlannedParts> {
        let (step, impact) = match self {
            Self::Pools(review) => return plan_pools(at, &review.proposal, home).await,
            Self::Delete(row) => {
                let impact = api::get(&at.pool_api(&PoolId::of(&row.pool), "/deletion")).await?;
                (PlannedWrite::Delete(row.clone()), impact)
            }
            Self::Nodes(action, nodes) => {
                let request = NodeActionRequest {
                    dry_run: true,
                    ..NodeActionRequest::new(*action, nodes.clone())
                };
                let plan: NodeActionAnswer =
                    api::send(Method::POST, &at.api("/node-actions"), &request).await?;
                let impact = plan.impact.clone();
                (PlannedWrite::Nodes(*action, plan.into()), impact)
            }
            Self::Cwic(row, operation) => plan_cwic(at, row, operation.clone()).await?,
            Self::CancelReboots(row, nodes) => {
                let mut parts = Vec::new();
                for node in nodes.iter().cloned() {
                    let result = plan_cwic(at, row, Cwic::CancelReconfigure { node }).await;
                    parts.push(Planned { subject: self.subject(), result, edit: None });
                }
                return Ok(PlannedParts { parts, skipped: 0 });
            }
            Self::Task(ask) => {
                let review = ask.review(at).await?;
                // A move is started with the donors that were shown.
                let mut ask = ask.clone();
                if let (TaskAsk::Start(request), Some(goal)) = (&mut ask, &review.goal) {
                    request.goal = goal.clone();
                }
                let impact = review.impact.clone();
                (PlannedWrite::Task(ask, review.into()), impact)
            }
        };
        Ok(Planned { subject: self.subject(), result: Ok((step, impact)), edit: None }.into())
    }
}

impl From<Planned> for PlannedParts {
    fn from(only: Planned) -> Self {
        Self { parts: vec![only], skipped: 0 }
    }
}

async fn plan_cwic(
    at: Addresses,
    row: &Arc<PoolRow>,
    operation: Cwic,
) -> Answer<(PlannedWrite, Impact)> {
    let request =
        CwicRequest { dry_run: true, ..CwicRequest::new(operation.clone(), &row.pool.uid) };
    let path = at.pool_api(&PoolId::of(&row.pool), "/cwic");
    let plan: CwicAnswer = api::send(Method::POST, &path, &request).await?;
    Ok((PlannedWrite::Cwic(row.clone(), operation, plan.command), plan.impact))
}

async fn plan_pools(
    at: Addresses,
    proposal: &Proposal,
    home: Option<String>,
) -> Answer<PlannedParts> {
    match proposal {
        Proposal::Edit(pool, edit) => Ok(plan_edit(at, pool, Edit::clone(edit)).await.into()),
        Proposal::Set { pool, uid, setting } => {
            let live = manifest_of(at, pool).await?;
            let edit = setting.edit(&live.yaml, uid).map_err(|remark| {
                api::problem("The pool's manifest could not be read", &remark.message)
            })?;
            Ok(plan_edit(at, pool, edit).await.into())
        }
        Proposal::Adopt(pool, edit) => {
            let step = PlannedWrite::Adopt(pool.clone(), Edit::clone(edit).into());
            let result = Ok((step, Impact::default()));
            Ok(Planned { subject: pool.name.clone(), result, edit: None }.into())
        }
        Proposal::File(file) => {
            let namespace = change::namespace_for(file, home.as_deref()).unwrap_or_default();
            let path = with_query(at.api("/plans"), &[("namespace", namespace)]);
            let plans: Plans = api::send(Method::POST, &path, file).await?;
            let parts = plans.pools.into_iter().map(|pool| part_of_file(pool, file)).collect();
            Ok(PlannedParts { parts, skipped: plans.skipped })
        }
    }
}

fn part_of_file(PlannedPool { name, plan, problem, .. }: PlannedPool, file: &PoolFile) -> Planned {
    let Some(plan) = plan else {
        let problem = problem.unwrap_or_default();
        let mut edit = None;
        if !problem.conflicts.is_empty() {
            edit = conflict::edit_in(file).map(|edit| (PoolId::in_manifest(&edit.base), edit));
        }
        return Planned { subject: name, result: Err(problem.into()), edit };
    };
    Planned { subject: name, result: Ok(step_of(plan)), edit: None }
}

fn step_of(plan: Plan) -> (PlannedWrite, Impact) {
    let impact = plan.impact.clone();
    (PlannedWrite::Pool(plan.into()), impact)
}

pub async fn manifest_of(at: Addresses, pool: &PoolId) -> Answer<Manifest> {
    api::get(&at.pool_api(pool, "/manifest")).await
}

pub async fn plan_edit(at: Addresses, pool: &PoolId, edit: Edit) -> Planned {
    let plan = api::send(Method::POST, &at.pool_api(pool, "/plan"), &edit).await;
    let edit = Some((pool.clone(), edit));
    Planned { subject: pool.name.clone(), result: plan.map(step_of), edit }
}

impl PlannedWrite {
    /// `None` for Nodes and tasks, which may be of several pools.
    pub fn pool(&self) -> Option<PoolId> {
        match self {
            Self::Pool(plan) => Some(PoolId::new(&plan.name, &plan.namespace)),
            Self::Adopt(pool, _) => Some(pool.clone()),
            Self::Delete(row) | Self::Cwic(row, ..) => Some(PoolId::of(&row.pool)),
            Self::Nodes(..) | Self::Task(..) => None,
        }
    }

    /// With the same `key`, the backend makes it at most once.
    pub async fn send(&self, at: Addresses, key: &str, approval: Approval) -> Answer<Reply> {
        let Approval { confirm, reviewed, reason } = approval;
        let pool = self.pool().unwrap_or_default();
        match self {
            Self::Task(ask, _) => {
                let answer = ask.send(at, key, Approval { confirm, reviewed, reason }).await?;
                Ok(Reply::Task(answer.into()))
            }
            Self::Pool(plan) => {
                let edit = Edit { confirm, reviewed, reason, ..plan.edit.clone() };
                let (method, path) = if creates(plan) {
                    (Method::POST, pool.within(at.api("/pools")))
                } else {
                    (Method::PUT, at.pool_api(&pool, "/manifest"))
                };
                api::write(method, &path, key, &edit).await.map(Reply::Pool)
            }
            Self::Adopt(..) => self.propose(at, key, Approval { confirm, reviewed, reason }).await,
            Self::Delete(row) => {
                let deletion = Deletion {
                    uid: Some(row.pool.uid.clone()),
                    confirm,
                    reviewed,
                    reason,
                    ..Deletion::default()
                };
                let path = at.pool_api(&pool, "");
                api::write(Method::DELETE, &path, key, &deletion).await.map(Reply::Delete)
            }
            Self::Nodes(action, plan) => {
                let nodes = plan.nodes.iter().map(|node| node.name.clone()).collect();
                let request = NodeActionRequest {
                    confirm,
                    reviewed,
                    reason,
                    ..NodeActionRequest::new(*action, nodes)
                };
                let path = at.api("/node-actions");
                api::write(Method::POST, &path, key, &request).await.map(Reply::Nodes)
            }
            Self::Cwic(row, operation, _) => {
                let request = CwicRequest {
                    confirm,
                    reviewed,
                    reason,
                    ..CwicRequest::new(operation.clone(), &row.pool.uid)
                };
                let path = at.pool_api(&pool, "/cwic");
                api::write(Method::POST, &path, key, &request).await.map(Reply::Cwic)
            }
        }
    }

    /// The same change for a repository, if it is a pool's.
    pub fn proposal(&self) -> Option<ProposalRequest> {
        let (action, edit) = match self {
            Self::Pool(plan) => (plan.action, plan.edit.clone()),
            Self::Adopt(_, edit) => (PlanAction::Update, Edit::clone(edit)),
            Self::Delete(row) => (PlanAction::Delete, Edit::new("", "", &row.pool.uid)),
            Self::Nodes(..) | Self::Cwic(..) | Self::Task(..) => return None,
        };
        let Edit { base, yaml, uid, .. } = edit;
        Some(ProposalRequest { action, base, yaml, uid, ..ProposalRequest::default() })
    }

    /// What proposing it would change in the repository.
    pub async fn preview_proposal(&self, at: Addresses) -> Answer<Proposed> {
        let mut request = self.proposal().unwrap_or_default();
        request.dry_run = true;
        api::send(Method::POST, &self.proposals_path(at), &request).await
    }

    pub async fn propose(&self, at: Addresses, key: &str, approval: Approval) -> Answer<Reply> {
        let mut request = self.proposal().unwrap_or_default();
        request.reason = approval.reason;
        api::write(Method::POST, &self.proposals_path(at), key, &request).await.map(Reply::Proposal)
    }

    fn proposals_path(&self, at: Addresses) -> String {
        at.pool_api(&self.pool().unwrap_or_default(), "/proposals")
    }

    /// The Nodes that the review called ready, and that the write did not reach for certain.
    pub fn missed(&self, reply: &Reply) -> usize {
        let (Self::Nodes(_, plan), Reply::Nodes(answer)) = (self, reply) else { return 0 };
        let pairs = plan.nodes.iter().zip(&answer.nodes);
        pairs.filter(|(planned, got)| planned.refusal.is_none() && got.refusal.is_some()).count()
    }
}

impl Reply {
    pub fn warnings(&self) -> &[String] {
        match self {
            Self::Pool(answer) => &answer.warnings,
            Self::Delete(answer) => &answer.warnings,
            Self::Nodes(answer) => &answer.warnings,
            Self::Cwic(answer) => &answer.warnings,
            Self::Proposal(_) | Self::Task(_) => &[],
        }
    }
}
