//! Finds the one place in a repository where a change belongs. Where that would be a guess, it
//! says so instead.

use super::{
    Definition, FileChange, PoolChange, SourceFile,
    edit::has_placeholder_at,
    edit_file,
    file::steps_of,
    kustomize::{Kustomization, Patch},
};
use crate::{
    json::items,
    manifest::{self, Path, reshape, schema::Schema, was_changed_in_cluster},
    model::Spec,
};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum NotProposable {
    /// No file defines the pool.
    Absent,
    /// This file has the change.
    AlreadyIn(String),
    /// Why not, and the way out.
    Refused(String),
}

impl From<String> for NotProposable {
    fn from(why: String) -> Self {
        Self::Refused(why)
    }
}

/// The documents that are about one pool.
pub(super) struct Place<'a> {
    pub whole: Definition<'a>,
    /// Patches of it.
    pub partial: Vec<Definition<'a>>,
}

/// `None` if no file defines the pool.
pub(super) fn place_of<'a>(
    files: &'a [SourceFile],
    pool: &PoolChange,
) -> Result<Option<Place<'a>>, String> {
    let kustomizations = Kustomization::all(files);
    let is_patch = |file: &SourceFile| kustomizations.iter().any(|each| each.has_as_patch(file));
    let all = files.iter().flat_map(Definition::all_in);
    let (mut whole, partial): (Vec<_>, Vec<_>) = all
        .filter(|definition| pool.is_about(&definition.manifest))
        .partition(|each| !is_patch(each.file) && !each.manifest["spec"]["instanceType"].is_null());
    refuse_unreadable(files, pool, whole.is_empty())?;
    if let [first, second, ..] = &whole[..] {
        return Err(format!(
            "Both {} and {} define {}. Name a folder in the settings that has only this \
             cluster's files.",
            first.file.path, second.file.path, pool.name
        ));
    }
    let Some(whole) = whole.pop() else { return Ok(None) };
    let folder_of_pool = whole.file.folder();
    let beside = kustomizations.iter().find(|each| each.file.folder() == folder_of_pool);
    if let Some(beside) = beside.filter(|each| !each.includes(whole.file, &kustomizations)) {
        let (list, own) = (&beside.file.path, &whole.file.path);
        return Err(format!("{list} leaves out {own}, so a change there would never arrive."));
    }
    Ok(Some(Place { whole, partial }))
}

/// `files` are those in `folder`, with their paths from the repository's root. `live` is the pool
/// as the API server has it.
pub fn edit_repository(
    files: &[SourceFile],
    folder: &str,
    change: &PoolChange,
    live: &Value,
) -> Result<Vec<FileChange>, NotProposable> {
    let Place { whole: definition, partial } = &match place_of(files, change)? {
        None if change.before.is_null() => return Ok(new_file(files, folder, change)?),
        None => return Err(NotProposable::Absent),
        Some(Place { whole, .. }) if change.before.is_null() => {
            return Err(format!("{} defines {} already.", whole.file.path, change.name).into());
        }
        Some(place) => place,
    };
    refuse_overlays(files, partial, change)?;
    if !change.after.is_null() {
        refuse_unexplained_values(definition, change, live)?;
        refuse_removals_past_git(definition, change, live)?;
    }

    let edited = edit_file(definition.file, change)?;
    if edited.before == edited.after {
        return Err(NotProposable::AlreadyIn(edited.path));
    }
    let mut changes = vec![edited];
    if changes[0].after.is_none() {
        let kustomizations = Kustomization::all(files);
        changes.extend(kustomizations.iter().filter_map(|each| unlisted(each, definition.file)));
    }
    Ok(changes)
}

/// A template or a broken file may hold the pool, or a patch of it.
fn refuse_unreadable(
    files: &[SourceFile],
    change: &PoolChange,
    is_lost: bool,
) -> Result<(), String> {
    for file in files.iter().filter(|file| file.looks_like_a_pool()) {
        let name = Path::parse("metadata.name");
        let has_open_name =
            file.pools().iter().any(|tree| has_placeholder_at(&tree.value(), &name));
        let is_template = file.text.contains("{{") && file.documents.is_err();
        let is_named = file.text.contains(&change.name);
        if (is_template || has_open_name) && (is_lost || is_named) {
            return Err(format!(
                "{} is a template, and Pooldeck does not guess where its values come from. Make \
                 the change in the repository by hand.",
                file.path
            ));
        }
        if let Err(remark) = &file.documents
            && is_named
        {
            let line = remark.place.line;
            return Err(format!("{} cannot be read. Line {line}: {}", file.path, remark.message));
        }
    }
    Ok(())
}

/// The patches that may reach the pool, but for those in `partial`, which can be read as manifests.
pub(super) fn opaque_patches<'a>(
    files: &'a [SourceFile],
    partial: &[Definition],
    pool: &str,
) -> Vec<Patch<'a>> {
    let mut kustomizations = Kustomization::all(files);
    kustomizations.extend(Kustomization::of_flux(files));
    let is_read_whole = |file: &SourceFile| partial.iter().any(|each| each.file.path == file.path);
    let patches = kustomizations.iter().flat_map(|each| each.patches(files));
    patches.filter(|patch| patch.may_reach(pool) && !is_read_whole(patch.file)).collect()
}

fn refuse_overlays(
    files: &[SourceFile],
    partial: &[Definition],
    change: &PoolChange,
) -> Result<(), String> {
    let patches = opaque_patches(files, partial, &change.name);
    if change.after.is_null() {
        let named = patches.iter().filter(|patch| patch.is_for(&change.name) == Some(true));
        let mut left_behind = partial.iter().map(|each| each.file).chain(named.map(|p| p.file));
        return left_behind.next().map_or(Ok(()), |file| {
            Err(format!(
                "{} patches {}. Remove the pool and its patch by hand.",
                file.path, change.name
            ))
        });
    }
    for field in change.fields() {
        let key = field.section().unwrap_or_default();
        let in_documents = partial.iter().filter(|each| field.get(&each.manifest).is_some());
        let in_patches = patches.iter().filter(|each| each.mentions(key));
        let mut setters =
            in_documents.map(|each| each.file).chain(in_patches.map(|each| each.file));
        if let Some(file) = setters.next() {
            return Err(format!(
                "{} sets {field} too, and may win over the pool's own file. Change it there by hand.",
                file.path
            ));
        }
    }
    Ok(())
}

/// A value that differs from the cluster's may be set by something that is not in the folder.
fn refuse_unexplained_values(
    definition: &Definition,
    change: &PoolChange,
    live: &Value,
) -> Result<(), String> {
    let written = manifest::clean(&definition.manifest);
    let stored = Schema::documented().with_defaults(&written);
    for field in change.fields() {
        let in_file = field.get(&written);
        let in_cluster = field.get(live);
        let moves = Spec::of(live).target_moves() && field == Path::parse("spec.targetNodes");
        // Whoever proposes the cluster's value in place of the file's has seen both.
        let keeps_the_clusters =
            in_file == field.get(&change.before) && in_cluster == field.get(&change.after);
        let is_explained = in_file == in_cluster
            || keeps_the_clusters
            || field.get(&stored) == in_cluster
            || in_file == field.get(&change.after)
            || moves
            || was_changed_in_cluster(&field, &written, live)
            // This has a better message of its own.
            || has_placeholder_at(&written, &field);
        if !is_explained {
            return Err(format!(
                "{field} in {} is not what the cluster has. Either a change is on its way, or an \
                 overlay sets it. Try again after the next sync, or edit the file by hand.",
                definition.file.path
            ));
        }
    }
    Ok(())
}

/// A sync removes only what the file once set.
fn refuse_removals_past_git(
    definition: &Definition,
    change: &PoolChange,
    live: &Value,
) -> Result<(), String> {
    let file = &definition.manifest;
    let with_defaults = Schema::documented().with_defaults(&manifest::clean(file));
    let synced = manifest::synced(file, None, live).manifest;
    let stays = |field: &&Path| {
        let is_in_neither = field.get(&change.after).or(field.get(&with_defaults)).is_none();
        is_in_neither && field.get(&synced).is_some()
    };
    change.fields().iter().find(stays).map_or(Ok(()), |field| {
        Err(format!(
            "{field} is not in {}, so no sync would remove it. Remove it in the cluster, and \
             propose any other change by itself.",
            definition.file.path
        ))
    })
}

fn new_file(
    files: &[SourceFile],
    folder: &str,
    change: &PoolChange,
) -> Result<Vec<FileChange>, String> {
    let file_name = format!("{}.yaml", change.name);
    let root = steps_of(Vec::new(), folder);
    let path = steps_of(root.clone(), &file_name).join("/");
    if files.iter().any(|file| file.path == path) {
        return Err(format!("{path} exists, and holds something else. Add the pool by hand."));
    }
    let kustomizations = Kustomization::all(files);
    let at_root = kustomizations.iter().find(|each| each.file.folder() == root);
    let has_chart = files.iter().any(|file| file.name() == "Chart.yaml");
    let is_plain = match at_root {
        Some(kustomization) => !kustomization.changes_its_resources(),
        None => kustomizations.is_empty() && !has_chart,
    };
    if !is_plain {
        let why = "The folder has overlays or charts, so where a new pool goes would be a guess. \
                   Download its manifest, and add it by hand.";
        return Err(why.into());
    }
    let after = Some(manifest::write(&change.after));
    let mut changes = vec![FileChange { path, before: None, after }];
    changes.extend(at_root.map(|kustomization| {
        let mut resources = items(&kustomization.value["resources"]).to_vec();
        resources.push(file_name.into());
        with_resources(kustomization, resources)
    }));
    Ok(changes)
}

/// Kustomize fails on a resource that is not there.
fn unlisted(kustomization: &Kustomization, removed: &SourceFile) -> Option<FileChange> {
    let listed = items(&kustomization.value["resources"]);
    let mut kept = listed.to_vec();
    kept.retain(|entry| !kustomization.names(entry, removed));
    (kept.len() < listed.len()).then(|| with_resources(kustomization, kept))
}

fn with_resources(kustomization: &Kustomization, resources: Vec<Value>) -> FileChange {
    let mut wanted = kustomization.value.clone();
    Path::parse("resources").set(&mut wanted, Some(resources.into()));
    FileChange::of(kustomization.file, Some(reshape(&kustomization.file.text, &wanted)))
}
