//! Plans a create, an edit or a delete, with a dry run on the API server.

use super::{
    Plan, PlannedWrite,
    dry_run::DryRun,
    planned::ManifestPlan,
    planner::Planner,
    withheld::{self, Source},
};
use crate::{
    changes::{Address, ChangeError, Result},
    cluster::View,
    k8s::{Call, Mode},
};
use pooldeck_shared::{
    api::Edit,
    manifest::{
        self, Remark, clean,
        merge::{merge, merge_patch},
        note_applied, taken_over,
        validate::Rules,
        withheld::restore,
    },
    model::{Ability, Pool, command},
    review::{Impact, Loss, Machine, ReviewScene, could_end_work},
};
use serde_json::{Value, json};

/// The two manifests whose difference is an edit, and the request that would make it.
pub(super) struct Difference {
    pub base: Value,
    pub mine: Value,
    pub request: Edit,
}

/// The patch, good only for this very version of the object.
pub fn guarded_patch(address: &Address, patch: &Value, live: &Value, mode: Mode) -> Call {
    let mut patch = patch.clone();
    for key in ["uid", "resourceVersion"] {
        patch["metadata"][key] = live["metadata"][key].clone();
    }
    address.collection().merge_patch(&address.name, &patch, mode)
}

fn patch_between(before: &Value, after: &Value) -> Value {
    let mut patch = merge_patch(before, after);
    // Removing the whole map would take kubectl's own annotation, which the editor does not show.
    if patch["metadata"].get("annotations") == Some(&Value::Null) {
        let each_removed = merge_patch(&before["metadata"]["annotations"], &json!({}));
        patch["metadata"]["annotations"] = each_removed;
    }
    patch
}

impl Planner<'_> {
    pub(super) async fn create(&self, text: &str, namespace: Option<&str>) -> Result<Plan> {
        let tree = manifest::read_one(text)?;
        self.create_from(Source { text, tree: &tree }, namespace).await
    }

    pub(super) async fn create_from(
        &self,
        source: Source<'_>,
        namespace: Option<&str>,
    ) -> Result<Plan> {
        let written = source.tree.value();
        withheld::refuse_stand_ins(&written, source)?;
        let findings = self.validate(source, &written, None).await?;
        let mut body = clean(&written);
        let address = Address::for_manifest(self.actor, &body, namespace).await?;
        address.set_namespace_of(&mut body);
        let wanted = body.clone();
        note_applied(&mut body, &wanted);
        let call = address.collection().create(&body, Mode::DryRun);
        let dry_run = self.dry_run(Ability::Create, &address, call).await;
        let dry_run = dry_run.map_err(|error| ChangeError::of_manifest(error, source.text))?;
        let after = self.stored(&dry_run, &wanted).await;

        let pool = Pool::of(&after);
        let no_nodes =
            self.with_surroundings(self.blank_scene(&pool).with_machines(Vec::new(), true)).await;
        let impact = dry_run.noted_in(Impact::of_edit(&no_nodes, None, &after));
        let context = self.actor.cluster.name();
        let file = format!("{}.yaml", address.name);
        let change = ManifestPlan {
            request: Edit::new("", manifest::write(&wanted), ""),
            kubectl: command::shell(["kubectl", "--context", context, "create", "-f", &file]),
            text: source.text.into(),
            before: Value::Null,
            visibility: self.actor.visibility.clone(),
            own: written,
            address,
            body,
            after,
            findings,
        };
        Ok(Plan::for_pool(&pool.name, impact, PlannedWrite::Create(change)))
    }

    pub(super) async fn edit(&self, address: &Address, request: Edit) -> Result<Plan> {
        let text = &request.yaml.clone();
        let live = address.read(self.actor).await?;
        let tree = manifest::read_one(text)?;
        let opened = manifest::read_one(&request.base).map(|base| base.value());
        let Ok(opened @ Value::Object(_)) = opened else {
            let advice = "base must be the manifest's text as it was fetched.";
            return Err(ChangeError::BadInput(advice.into()));
        };
        address.check_uid(&live, &request.uid)?;
        let difference = Difference { base: clean(&opened), mine: clean(&tree.value()), request };
        self.edit_by(difference, Source { text, tree: &tree }, address, live).await
    }

    pub(super) async fn edit_by(
        &self,
        difference: Difference,
        source: Source<'_>,
        address: &Address,
        live: Value,
    ) -> Result<Plan> {
        let visibility = &self.actor.visibility;
        let pool = visibility.pool(Pool::of(&live));
        if pool.deleting {
            return Err(ChangeError::Refused(format!("{} is being deleted.", pool.name)));
        }
        let before = clean(&live);
        let own = source.tree.value();
        let [base, mine] = [&difference.base, &difference.mine].map(|side| restore(side, &before));
        let mut merged = merge(&base, &mine, &before, &[]);
        withheld::refuse_new_stand_ins(&merged.manifest, &before, source)?;
        let [old, new] = withheld::sides(visibility, &before, &merged.manifest, &own);
        let findings = self.validate(source, &new, Some(&old)).await?;
        if !merged.conflicts.is_empty() {
            return Err(ChangeError::Conflicts(withheld::conflicts(
                visibility,
                merged.conflicts,
                &own,
            )));
        }
        address.set_namespace_of(&mut merged.manifest);
        let patch = patch_between(&before, &merged.manifest);
        let mut body = patch.clone();
        if let Some(file) = &difference.request.applied {
            note_applied(&mut body, &manifest::read_one(file)?.value());
        }
        let dry_run = if merged.manifest == before {
            DryRun::Passed { stored: before.clone(), warnings: Vec::new() }
        } else {
            let call = guarded_patch(address, &body, &live, Mode::DryRun);
            let dry_run = self.dry_run(Ability::Edit, address, call).await;
            dry_run.map_err(|error| ChangeError::of_manifest(error, source.text))?
        };
        let after = self.stored(&dry_run, &merged.manifest).await;

        let impact = dry_run.noted_in(self.impact_of_edit(&pool, &before, &after).await);
        let impact = impact.with_fields_taken_over(taken_over(&live, &before, &after));
        let arguments = ["--type", "merge", "--patch", &patch.to_string()];
        let kubectl = command::kubectl(self.actor.cluster.name(), "patch", &pool, &arguments);
        let change = ManifestPlan {
            kubectl: withheld::command(visibility, kubectl, &patch, &own),
            visibility: visibility.clone(),
            own,
            address: address.clone(),
            text: source.text.into(),
            request: difference.request,
            body,
            before,
            after,
            findings,
        };
        Ok(Plan::for_pool(&pool.name, impact, PlannedWrite::Edit { live, change }))
    }

    pub async fn impact_of_edit(&self, pool: &Pool, before: &Value, after: &Value) -> Impact {
        // Any edit may mend a rejected pool, and so let through all that its spec asks for.
        if could_end_work(before, after) || pool.is_rejected() || !self.actor.cluster.is_watched() {
            let scene = self.fresh_scene(pool).await;
            let impact = Impact::of_edit(&scene, Some(before), after);
            // Most edits take no room, and need no look at the rest of the cluster.
            let hosts = Vec::from_iter(scene.machines.iter().map(Machine::host));
            if Loss::of_edit(&Vec::from_iter(&hosts), before, after, &impact).is_empty() {
                return impact;
            }
            let loss = |view: &View, impact: &Impact| {
                Loss::of_edit(&self.hosts_of(pool, view), before, after, impact)
            };
            return self.with_starved(impact, loss).await;
        }
        let view = self.actor.view();
        let scene = self.with_surroundings(ReviewScene::of_scene(&view.scene_of(pool))).await;
        Impact::of_edit(&scene, Some(before), after)
    }

    pub async fn impact_of_delete(&self, pool: &Pool) -> Impact {
        let scene = self.fresh_scene(pool).await;
        let impact = Impact::of_delete(&scene);
        if scene.machines.is_empty() {
            return impact;
        }
        self.with_starved(impact, |view, _| Loss::of_nodes(self.hosts_of(pool, view))).await
    }

    pub(super) async fn delete(&self, address: &Address, uid: Option<&str>) -> Result<Plan> {
        let live = address.read(self.actor).await?;
        let pool = Pool::of(&live);
        let call = address.collection().delete(&address.name, Some(&pool.uid), Mode::DryRun);
        let dry_run = match self.dry_run(Ability::Delete, address, call).await {
            Err(error) if error.is_policy_denial() => return Err(ChangeError::Policy(error)),
            // The delete itself will say what else is wrong.
            dry_run => dry_run.ok(),
        };
        let mut impact = self.impact_of_delete(&pool).await;
        if let Some(dry_run) = dry_run {
            impact = dry_run.noted_in(impact);
        }
        let obstacle = match uid {
            Some(uid) if self.is_review => address.check_uid(&live, uid).map(|()| None)?,
            Some(uid) => address.check_uid(&live, uid).err(),
            None => Some(ChangeError::BadInput(
                "Add uid to the request, as GET of the pool's manifest gives it.".into(),
            )),
        };
        let write = PlannedWrite::Delete { address: address.clone(), live };
        let plan = Plan::for_pool(&pool.name, impact, write);
        Ok(Plan { obstacle, ..plan })
    }

    async fn validate(
        &self,
        source: Source<'_>,
        manifest: &Value,
        live: Option<&Value>,
    ) -> Result<Vec<Remark>> {
        let schema = self.actor.cluster.schema().await;
        let rules = Rules { schema: &schema, catalog: &self.engine.catalog };
        let remarks = rules.check(source.text, source.tree, manifest, live);
        if manifest::has_errors(&remarks) {
            Err(ChangeError::Invalid(remarks))
        } else {
            Ok(remarks)
        }
    }
}
