//! Plans every pool in a file as `kubectl apply` would: new ones are created, and the others
//! edited. With the repository as it was before, what has left it is removed.

use super::{Plan, PlannedWrite, Review, planner::Planner, pool::Difference, withheld::Source};
use crate::{
    changes::{Address, ChangeError, Result, gate, retry::while_raced},
    k8s::CallError,
};
use pooldeck_shared::{
    api::{self, Edit, Manifest, PlanAction, PoolFile, PoolSync},
    manifest::{self, Tree, clean, validate::named_twice},
    model::{Ability, Pool, pruning::mark_that_keeps},
    review::Impact,
};
use serde_json::Value;
use std::collections::BTreeSet;

const MOST_POOLS_IN_A_FILE: usize = 50;

pub struct PlannedFile {
    /// By name.
    pub pools: Vec<(String, Result<api::Plan>)>,
    /// Documents of other kinds.
    pub skipped: usize,
}

/// The pool that the user opened. It is read once for all the pools of a file.
struct Opened<'a> {
    key: String,
    base: Value,
    uid: &'a str,
}

impl<'a> Opened<'a> {
    fn read(opened: &'a Manifest) -> Option<Self> {
        let base = manifest::read_one(&opened.yaml).ok()?.value();
        Some(Self { key: Pool::of(&base).key(), base, uid: &opened.uid })
    }
}

/// What a request says of a pool besides its manifest.
#[derive(Clone, Copy, Default)]
struct Known<'a> {
    opened: Option<&'a Opened<'a>>,
    /// Its manifest in the repository before the change.
    base: Option<&'a Value>,
    namespace: Option<&'a str>,
    /// A pool that is as its file says gets an empty review.
    skips_unchanged: bool,
    /// The file is sure to be written, so even an autoscaled pool gets its target.
    is_certain: bool,
}

impl Planner<'_> {
    pub async fn sync(&self, sync: &PoolSync) -> Result<api::Plan> {
        let base = sync.base.as_deref().map(manifest::read_one).transpose()?;
        let base = base.map(|tree| tree.value());
        match (&sync.yaml, &base) {
            (Some(text), _) => {
                let source = Source { text, tree: &manifest::read_one(text)? };
                if sync.step == Some(PlanAction::Create) {
                    // A dry run would only say that the name is taken.
                    let viewer = self.actor.as_viewer();
                    let planner = Planner { actor: &viewer, prices: self.prices.clone(), ..*self };
                    return self.review_of_manifest(planner.create_from(source, None).await?).await;
                }
                let is_certain = sync.step.is_some();
                let known = Known {
                    base: base.as_ref(),
                    skips_unchanged: true,
                    is_certain,
                    ..Known::default()
                };
                let plan = while_raced(|| self.pool_of_file(source, known)).await?;
                Ok(api::Plan { impact: plan.impact.with_lines_to_ignore(), ..plan })
            }
            (None, Some(base)) => self.removal(base, sync.step.is_some()).await,
            (None, None) => Err(ChangeError::BadInput("Send yaml, base or both.".into())),
        }
    }

    async fn removal(&self, base: &Value, is_certain: bool) -> Result<api::Plan> {
        let address = Address::for_manifest(self.actor, base, None).await?;
        let plan = match self.delete(&address, None).await {
            Err(ChangeError::NotFound(_)) => return Ok(unchanged(&address, Edit::default())),
            plan => gate::foretell(self.engine, self.actor, plan?).await?,
        };
        let PlannedWrite::Delete { live, .. } = &plan.write else {
            unreachable!("a delete was planned")
        };
        let pool = Pool::of(live);
        let mut review = unchanged(&address, Edit::new("", "", pool.uid));
        if pool.deleting {
            return Ok(review);
        }
        if let Some(mark) = mark_that_keeps(&live["metadata"]).filter(|_| !is_certain) {
            review.impact = Impact::of_kept_pool(&plan.impact, &mark);
        } else {
            let shown = manifest::write(&self.actor.visibility.manifest(&clean(live), base));
            review.diff = manifest::unified_diff(&address.name, &shown, "");
            review.action = PlanAction::Delete;
            review.impact = plan.impact;
        }
        Ok(review)
    }

    pub async fn file(&self, file: &PoolFile, namespace: Option<&str>) -> Result<PlannedFile> {
        let documents = manifest::read(&file.yaml)?;
        let (trees, others) = manifest::pools_in(&documents);
        if trees.len() > MOST_POOLS_IN_A_FILE {
            return Err(ChangeError::BadInput(format!(
                "One review takes up to {MOST_POOLS_IN_A_FILE} pools. Split the file."
            )));
        }
        self.refuse_repeats(&file.yaml, &trees, namespace).await?;
        let opened = file.opened.as_ref().and_then(Opened::read);
        let mut pools = Vec::new();
        for tree in trees {
            let source = Source { text: &file.yaml, tree };
            let known = Known { opened: opened.as_ref(), namespace, ..Known::default() };
            let review = while_raced(|| self.pool_of_file(source, known)).await;
            let name = tree.value()["metadata"]["name"].as_str().unwrap_or("(no name)").into();
            pools.push((name, review));
        }
        Ok(PlannedFile { pools, skipped: others.len() })
    }

    /// A file that names a pool twice is refused whole, because either manifest could be the one
    /// that was meant.
    async fn refuse_repeats(
        &self,
        text: &str,
        trees: &[&Tree],
        namespace: Option<&str>,
    ) -> Result<()> {
        let manifests: Vec<Value> = trees.iter().map(|tree| tree.value()).collect();
        let names: Vec<_> =
            manifests.iter().map(|pool| pool["metadata"]["name"].as_str()).collect();
        let mut seen = BTreeSet::new();
        for (index, name) in names.iter().enumerate() {
            if name.is_none() || names.iter().filter(|other| *other == name).count() == 1 {
                continue;
            }
            let address = Address::for_manifest(self.actor, &manifests[index], namespace).await?;
            if !seen.insert(address.key()) {
                return Err(ChangeError::Invalid(named_twice(text, trees[index])));
            }
        }
        Ok(())
    }

    async fn review_of_manifest(&self, plan: Plan) -> Result<api::Plan> {
        let plan = gate::foretell(self.engine, self.actor, plan).await?;
        let Review::Manifest(review) = plan.into_review() else {
            unreachable!("a file only creates and edits")
        };
        Ok(*review)
    }

    async fn pool_of_file(&self, source: Source<'_>, known: Known<'_>) -> Result<api::Plan> {
        let written = source.tree.value();
        let address = Address::for_manifest(self.actor, &written, known.namespace).await?;
        let live = match address.read(self.actor).await {
            Err(error) if self.means_new(&error, &address) => {
                return self
                    .review_of_manifest(self.create_from(source, known.namespace).await?)
                    .await;
            }
            live => live?,
        };
        let pool = Pool::of(&live);
        let mut stale_target = None;
        let mut applied = None;
        let (base, mine) = match known.opened.filter(|opened| opened.key == pool.key()) {
            Some(Opened { base, uid, .. }) => {
                address.check_uid(&live, uid)?;
                (clean(base), clean(&written))
            }
            None => {
                let mut synced = manifest::synced(&written, known.base, &live);
                address.set_namespace_of(&mut synced.manifest);
                match synced.stale_target {
                    Some(target) if known.is_certain => {
                        synced.manifest["spec"]["targetNodes"] = target.into()
                    }
                    target => stale_target = target,
                }
                applied = Some(clean(&written).to_string());
                (clean(&live), synced.manifest)
            }
        };
        let shown = |side| manifest::write(&self.actor.visibility.manifest(side, &written));
        let request = Edit { applied, ..Edit::new(shown(&base), shown(&mine), &pool.uid) };

        let lower_target = stale_target.filter(|target| *target < pool.spec.target());
        let mut reset = None;
        // A change sets off a sync, and only a sync writes the whole file.
        if let Some(target) = lower_target.filter(|_| known.skips_unchanged && base != mine) {
            let mut synced = mine.clone();
            synced["spec"]["targetNodes"] = target.into();
            let pool = self.actor.visibility.pool(pool.clone());
            reset = Some(self.impact_of_edit(&pool, &mine, &synced).await);
        }

        // Most pools of a repository are as their files say, and need no Node to be read.
        let mut review = if base == mine && known.skips_unchanged && !pool.deleting {
            unchanged(&address, request)
        } else {
            let plan = self.edit_by(Difference { base, mine, request }, source, &address, live);
            self.review_of_manifest(plan.await?).await?
        };
        if let Some(in_file) = stale_target {
            review.impact = review.impact.with_sync_reset(&pool.spec, in_file);
        }
        if let Some(reset) = reset {
            review.impact = review.impact.with_harm_of_reset(reset);
        }
        Ok(review)
    }

    /// Making a pool takes no right to read one, so for whoever may make it, the watch tells.
    fn means_new(&self, failed_read: &CallError, address: &Address) -> bool {
        let Address { name, namespace } = address;
        let view = self.actor.cluster.view();
        let is_absent = view.sources().pools.is_live() && !view.pools.contains_key(&address.key());
        let may_create = self.actor.require_on(Ability::Create, namespace.as_deref(), name).is_ok();
        failed_read.is_not_found() || (failed_read.code() == Some(403) && is_absent && may_create)
    }
}

fn unchanged(address: &Address, request: Edit) -> api::Plan {
    api::Plan::new(&address.name, address.namespace.clone(), request, Impact::default())
}
