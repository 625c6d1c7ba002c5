//! `pooldeck check`: the editor's remarks, for all the files of a repository.

use super::{Origin, SourceFile, kustomize::Kustomization};
use crate::{
    json::items,
    manifest::{
        Remark, Severity, Tree, clean,
        merge::applied,
        validate::{Remarks, Rules},
    },
    model::Pool,
    workloads::fuzzball,
};
use serde_json::Value;

#[derive(Clone, Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub pools: usize,
    pub fuzzball_files: usize,
    pub errors: usize,
    pub warnings: usize,
    /// At most 200 for each file, errors first.
    pub findings: Vec<Located>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Located {
    pub file: String,
    #[serde(flatten)]
    pub remark: Remark,
}

impl Located {
    /// As compilers write it, for editors and CI to pick up.
    pub fn line(&self) -> String {
        let Remark { severity, message, code, place, .. } = &self.remark;
        let severity = if *severity == Severity::Error { "error" } else { "warning" };
        let at = format!("{}:{}:{}", self.file, place.line, place.column);
        crate::text::printable(&format!("{at}: {severity}: {message} [{code}]"))
    }
}

impl Checked {
    fn add(&mut self, file: &SourceFile, remarks: Remarks) {
        self.errors += remarks.errors;
        self.warnings += remarks.warnings;
        let locate = |remark| Located { file: file.path.clone(), remark };
        self.findings.extend(remarks.shown.into_iter().map(locate));
    }
}

pub fn check(files: &[SourceFile], rules: Rules) -> Checked {
    let kustomizations = Kustomization::all(files);
    let is_patch = |file: &SourceFile| kustomizations.iter().any(|each| each.has_as_patch(file));
    let is_template =
        |file: &SourceFile| file.origin == Origin::Found && file.is_chart_template(files);
    let whole_files = files.iter().filter(|file| !is_patch(file) && !is_template(file));
    let pools: Vec<Value> = whole_files.flat_map(SourceFile::pools).map(Tree::value).collect();

    let mut checked = Checked { pools: pools.len(), ..Checked::default() };
    for file in files.iter().filter(|file| file.origin != Origin::Context) {
        if is_template(file) {
            if file.looks_like_a_pool() {
                checked.add(file, Remarks::only(not_rendered()));
            }
        } else if let Err(remark) = &file.documents {
            checked.add(file, Remarks::only((**remark).clone()));
        } else if file.is_empty_though_asked_for() {
            checked.add(file, Remarks::only(empty()));
        } else if is_patch(file) {
            checked.add(file, check_patches(file, &pools, rules));
        } else {
            checked.add(file, rules.check_pools(&file.text, &file.pools()));
        }
    }
    check_fuzzball(files, &pools, &mut checked);
    checked
}

fn empty() -> Remark {
    let message = "There is no YAML here, so nothing was checked. Check the name, and whatever was to write it.";
    Remark { severity: Severity::Warning, ..Remark::error("empty", message, "", 0..0) }
}

fn not_rendered() -> Remark {
    let message = "This is a chart's template, so its pools were not checked. To check them, run \
                   helm template CHART | pooldeck check -";
    Remark { severity: Severity::Warning, ..Remark::error("template", message, "", 0..0) }
}

fn check_patches(file: &SourceFile, pools: &[Value], rules: Rules) -> Remarks {
    let report = |tree: &Tree| {
        let patch = tree.value();
        let name = &patch["metadata"]["name"];
        let namesakes: Vec<_> =
            pools.iter().filter(|pool| pool["metadata"]["name"] == *name).collect();
        let patched = match namesakes[..] {
            [pool] => Some(applied(&patch, &clean(pool))),
            _ => None,
        };
        rules.check_patch(&patch, patched.as_ref())
    };
    Remarks::of(&file.text, file.pools().into_iter().map(|tree| (report(tree), tree)).collect())
}

/// Fuzzball's files are checked against each other, and against the pools of the same run.
fn check_fuzzball(files: &[SourceFile], pools: &[Value], checked: &mut Checked) {
    let mut found = Vec::new();
    for file in files.iter().filter(|file| file.origin != Origin::Context) {
        for tree in file.trees() {
            let document = tree.value();
            found.extend(fuzzball::kind_of(&document).map(|kind| (file, tree, kind, document)));
        }
    }
    let pools: Vec<Pool> = pools.iter().map(Pool::of).collect();
    let definitions = found.iter().flat_map(|(.., document)| items(&document["definitions"]));
    let definitions: Vec<Value> = definitions.cloned().collect();
    for (file, tree, kind, document) in &found {
        let report =
            fuzzball::report(*kind, document, unless_empty(&definitions), unless_empty(&pools));
        checked.add(file, Remarks::of(&file.text, vec![(report, tree)]));
    }
    checked.fuzzball_files = found.len();
}

fn unless_empty<T>(all: &[T]) -> Option<&[T]> {
    (!all.is_empty()).then_some(all)
}
