//! A change as a pull request, for a pool that lives in Git. Nothing here writes to a cluster.
//!
//! The forge is the only store. A request is known by its branch's name, so a second try, from any
//! replica, finds the first.

mod credits;
mod drift;
mod marks;
mod publish;
mod recheck;
mod review;
mod source;
mod upkeep;

use crate::{
    auth::{Access, Actor, AuthError},
    changes::{Address, ChangeError, Engine, Operation, Review},
    clock::Clock,
    cluster::{Cluster, Places, Scope},
    database::Database,
    forge::{ForgeError, Request},
    memo::Memo,
    queues::Queues,
    settings::Settings,
};
use anyhow::{Context, ensure};
use marks::Note;
use pooldeck_shared::{
    api::{
        Edit, NextSync, PlanAction, ProposalRequest, Proposed, ProposedPool, PullRequest,
        PullRequests, RequestState,
    },
    manifest::clean,
    model::Ability,
    record::Reader,
    repository::{FileChange, PoolChange, proposal},
    review::Code,
};
use publish::{Family, Published};
use serde_json::Value;
use source::Source;
use std::sync::Arc;

/// The branch may move between reading it and committing.
const TRIES: usize = 3;
const MOST_SHOWN: usize = 20;

type Result<T, E = ProposalError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ProposalError {
    #[error("The settings name no repository for this cluster.")]
    NoRepository,
    #[error("No file in {place} defines the pool {pool}.")]
    Absent { place: String, pool: String },
    #[error("{0} says this already. The cluster has yet to follow.")]
    AlreadyIn(String),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error(transparent)]
    Change(#[from] ChangeError),
}

pub struct Proposals {
    engine: Arc<Engine>,
    access: Arc<Access>,
    database: Arc<Database>,
    clock: Clock,
    is_read_only: bool,
    sources: Vec<Source>,
    queues: Queues,
    next_syncs: Memo<NextSync>,
}

impl Proposals {
    pub fn new(
        settings: &Settings,
        clusters: &[Arc<Cluster>],
        engine: &Arc<Engine>,
        access: &Arc<Access>,
        database: &Arc<Database>,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        let names = clusters.iter().map(|cluster| cluster.name()).collect::<Vec<_>>().join(", ");
        let mut sources = Vec::new();
        for (index, repository) in settings.repositories.iter().enumerate() {
            let own: Vec<_> = clusters.iter().filter(|it| repository.is_for(it.name())).collect();
            ensure!(own.len() == 1, "repositories[{index}].cluster must be one of: {names}");
            let name = own[0].name();
            let is_first = !settings.repositories[..index].iter().any(|other| other.is_for(name));
            ensure!(is_first, "two repositories are for the cluster {name}. Keep one");
            let source = Source::new(repository, own[0], clock);
            sources.push(source.with_context(|| format!("repositories[{index}]"))?);
        }
        Ok(Self {
            engine: engine.clone(),
            access: access.clone(),
            database: database.clone(),
            clock: clock.clone(),
            is_read_only: settings.read_only,
            sources,
            queues: Queues::default(),
            next_syncs: Memo::default(),
        })
    }

    fn source_for(&self, actor: &Actor) -> Result<&Source> {
        let mut sources = self.sources.iter();
        let source = sources.find(|source| source.forge.settings.is_for(actor.cluster.name()));
        source.ok_or(ProposalError::NoRepository)
    }

    pub async fn propose(
        &self,
        actor: &Actor,
        address: &Address,
        request: &ProposalRequest,
    ) -> Result<Proposed> {
        self.check_permission(actor, address, request.action).map_err(ChangeError::from)?;
        let source = self.source_for(actor)?;
        let (change, live) = self.change_asked_for(actor, address, request).await?;
        let wish = proposal::wish(&change);
        let prefix = marks::branches_of_change(&source.branches_of(address), &wish);
        let title = proposal::title(&change, &clean(&live));
        let (user, reason) = (&actor.identity.user, request.reason.as_deref());
        // A second click waits for the first, and then finds its request.
        let _my_turn = self.queues.wait_in(prefix.clone()).await;

        let mut tries_left = TRIES;
        loop {
            let edit = source.edit(&change, &live).await?;
            let mut report = self.review(actor, &change, &edit, &live).await?;
            let impact = report.pools[0].plan.impact.clone();
            let has_drift = impact.has(Code::Drift);
            let outcome = &marks::outcome_of(&impact);
            let family =
                Family { source, prefix: &prefix, title: &title, live: &live, has_drift, outcome };
            let earlier = family.requests().await?;
            let open = family.current(&earlier);
            let mut answer = Proposed {
                verdict: report.verdict(str::to_owned),
                impact,
                files: edit.changes.iter().map(|change| change.path.clone()).collect(),
                patch: String::new(),
                request: open.as_ref().map(|open| shown(open, actor, address, &live)),
                was_open: open.is_some(),
            };
            if !actor.visibility.hides_pods() {
                answer.patch = edit.changes.iter().map(FileChange::patch).collect();
            }
            if request.dry_run {
                return Ok(answer);
            }

            let published = match open {
                Some(open) => Published::Found(open),
                None => {
                    if source.forge.settings.hide_runs {
                        let mut reader = actor.clone();
                        reader.visibility.pods = Scope::Only(Places::default());
                        report = self.review(&reader, &change, &edit, &live).await?;
                    }
                    let note = Note::new(wish.clone(), &live, outcome, user, reason).text();
                    let body = proposal::description(&report, user, reason) + &note;
                    family.publish(&earlier, &edit, user, &body).await?
                }
            };
            answer.was_open = matches!(published, Published::Found(_));
            tries_left -= 1;
            match published {
                Published::Opened(current) | Published::Found(current) => {
                    family.mark_outdated(&earlier, &current).await;
                    answer.request = Some(shown(&current, actor, address, &live));
                    return Ok(answer);
                }
                Published::Refused(error) if tries_left == 0 || error.is_lasting() => {
                    return Err(error.into());
                }
                // The edit and its review are made anew, of the branch as it is by now.
                Published::Refused(_) => {}
            }
        }
    }

    pub fn anyone_may_propose(&self, actor: &Actor) -> bool {
        let is_open = |source: &Source| source.forge.settings.viewers_may_propose;
        !self.is_read_only && self.source_for(actor).is_ok_and(is_open)
    }

    /// A delete needs no more than an edit: whoever merges it decides.
    fn check_permission(
        &self,
        actor: &Actor,
        address: &Address,
        action: PlanAction,
    ) -> Result<(), AuthError> {
        if self.anyone_may_propose(actor) {
            return Ok(());
        }
        let ability = if action == PlanAction::Create { Ability::Create } else { Ability::Edit };
        actor.require_on(ability, address.namespace.as_deref(), &address.name)
    }

    /// With the live pool, which is `Null` for a new one.
    async fn change_asked_for(
        &self,
        actor: &Actor,
        address: &Address,
        request: &ProposalRequest,
    ) -> Result<(PoolChange, Value)> {
        let ProposalRequest { action, base, yaml, uid, .. } = request;
        let operation = Operation::for_pool(*action, address.clone(), &Edit::new(base, yaml, uid));
        let advice = "Set action to create, update or delete.";
        let operation = operation.ok_or(ChangeError::BadInput(advice.into()))?;
        let mut live = Value::Null;
        if *action != PlanAction::Create {
            live = address.read(actor).await.map_err(ChangeError::from)?;
            address.check_uid(&live, uid)?;
        }
        // An invalid text and a conflict are refused as for a write, at the user's own lines.
        if *action != PlanAction::Delete
            && let Review::Manifest(plan) = self.engine.review(actor, &operation).await?
            && plan.name != address.name
        {
            let why =
                format!("The manifest is for {}, but the request for {}.", plan.name, address.name);
            return Err(ChangeError::BadInput(why).into());
        }

        let [before, after] = match action {
            PlanAction::Create => ["", yaml],
            PlanAction::Delete => ["", ""],
            PlanAction::Update | PlanAction::None => [base.as_str(), yaml],
        };
        let mut change =
            PoolChange::new(&address.name, address.namespace.as_deref(), before, after);
        if *action == PlanAction::Delete {
            change.before = clean(&live);
        }
        if change.before == change.after {
            return Err(ProposalError::Refused("This changes nothing.".into()));
        }
        Ok((change, live))
    }

    /// The pool's open requests and the latest of the others, and where it has drifted from its
    /// file. Nothing without a repository.
    pub async fn of_pool(&self, actor: &Actor, address: &Address) -> Result<PullRequests> {
        let live = match address.read(actor).await {
            Err(error) if error.is_not_found() => Value::Null,
            live => live.map_err(ChangeError::from)?,
        };
        let mut answer = PullRequests::default();
        let Ok(source) = self.source_for(actor) else { return Ok(answer) };
        let prefix = source.branches_of(address);
        let requests = source.requests().await?;
        let own: Vec<_> = requests.iter().filter(|each| each.branch.starts_with(&prefix)).collect();
        answer.requests =
            own.iter().take(MOST_SHOWN).map(|each| shown(each, actor, address, &live)).collect();
        if !live.is_null() {
            match self.drift(actor, source, &live, &own).await {
                Ok(drift) => answer.drift = drift,
                Err(error) => answer.drift_unknown = Some(error.to_string()),
            }
        }
        Ok(answer)
    }

    /// The pools that an open request would create.
    pub async fn new_pools(&self, actor: &Actor) -> Result<Vec<ProposedPool>> {
        let Ok(source) = self.source_for(actor) else { return Ok(Vec::new()) };
        let view = actor.view();
        let new_pool = |request: &Request| {
            let wish = Note::of(&request.body).wish?;
            let name = proposal::new_pool(&wish)?.to_owned();
            let namespace = wish["metadata"]["namespace"].as_str().map(String::from);
            let address = Address { name, namespace: namespace.or(view.home.clone()) };
            // The branch shows that it is for this cluster, and that the name was not retyped.
            let is_listed = request.branch.starts_with(&source.branches_of(&address))
                && actor.visibility.sees_pool(address.namespace.as_deref(), &address.name)
                && view.pools.get(&address.key()).is_none();
            let request = shown(request, actor, &address, &Value::Null);
            is_listed.then_some(ProposedPool { name: address.name, request })
        };
        let requests = source.requests().await?;
        let open = requests.iter().filter(|request| request.state == RequestState::Open);
        Ok(open.filter_map(new_pool).collect())
    }
}

fn shown(request: &Request, actor: &Actor, address: &Address, live: &Value) -> PullRequest {
    let note = Note::of(&request.body);
    PullRequest {
        number: request.number,
        url: request.url.clone(),
        opened_at: request.opened_at,
        title: match actor.visibility.hides_pods() {
            true => proposal::plain_title(&address.name, note.wish.as_ref()),
            false => request.title.clone(),
        },
        state: match request.state {
            RequestState::Merged if note.has_arrived(live) => RequestState::Arrived,
            state => state,
        },
        outdated: marks::is_outdated(request, live),
    }
}
