//! Checks a manifest against CKS's rules. An error is what the API server or CKS refuses; the rest
//! are warnings.

mod names;
mod shape;
mod spec;

use super::{Fix, Path, Place, Remark, Severity, Tree, pools_in, read, read_one, schema::Schema};
use crate::model::Catalog;
use serde_json::Value;
use std::collections::BTreeSet;

pub use names::{is_label_key, is_label_value, is_object_name};
pub(crate) use shape::is_placeholder;
pub use spec::prefill_obstacle;

/// More than this many remarks help nobody.
const MAX_REMARKS: usize = 200;

pub(crate) const DUPLICATE_POOL: &str = "duplicate-pool";

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub schema: &'a Schema,
    pub catalog: &'a Catalog,
}

impl Rules<'_> {
    /// Checks text that must hold one pool. `live` is the pool that it is an edit of. A manifest
    /// that can be read is given even if it has errors.
    pub fn read_and_check(&self, text: &str, live: Option<&Value>) -> (Option<Value>, Vec<Remark>) {
        let tree = match read_one(text) {
            Ok(tree) => tree,
            Err(remark) => return (None, vec![*remark]),
        };
        let manifest = tree.value();
        let remarks = self.check(text, &tree, &manifest, live);
        (Some(manifest), remarks)
    }

    /// Checks every pool in a file, and passes over other kinds. Also gives the number of pools.
    pub fn check_file(&self, text: &str) -> (usize, Vec<Remark>) {
        match read(text) {
            Ok(documents) => {
                let (pools, _) = pools_in(&documents);
                (pools.len(), self.check_pools(text, &pools).shown)
            }
            Err(remark) => (0, vec![*remark]),
        }
    }

    pub(crate) fn check_pools(&self, text: &str, pools: &[&Tree]) -> Remarks {
        let mut seen = BTreeSet::new();
        let mut reports = Vec::new();
        for tree in pools {
            let manifest = tree.value();
            let mut report = self.report(&manifest, None);
            let metadata = &manifest["metadata"];
            if let Some(name) = metadata["name"].as_str()
                && !seen.insert((name.to_owned(), metadata["namespace"].to_string()))
            {
                report.named_twice(name);
            }
            reports.push((report, *tree));
        }
        Remarks::of(text, reports)
    }

    /// Checks the fields that a patch sets, as they are in `patched`: the pool with the patch on
    /// it. Without that, only their names and types can be judged.
    pub(crate) fn check_patch(&self, patch: &Value, patched: Option<&Value>) -> Report {
        let mut report = match patched {
            Some(patched) => self.report(patched, None),
            None => {
                let mut report = Report::default();
                shape::check(patch, self.schema, &Path::default(), &mut report);
                report
            }
        };
        // Keys such as `$patch` are for Kustomize.
        let is_directive = |note: &Note| note.path.to_string().contains('$');
        report.notes.retain(|note| note.path.get(patch).is_some() && !is_directive(note));
        report
    }

    /// Checks `manifest`, and marks each remark at its field in `text`.
    pub fn check(
        &self,
        text: &str,
        tree: &Tree,
        manifest: &Value,
        live: Option<&Value>,
    ) -> Vec<Remark> {
        let mut report = self.report(manifest, live);
        if let Some(live) = live {
            let before = self.report(live, Some(live)).notes;
            let before: BTreeSet<_> = before.iter().map(|old| (old.code, &*old.message)).collect();
            for note in report.notes.iter_mut().filter(|note| note.severity == Severity::Error) {
                if before.contains(&(note.code, &*note.message)) {
                    note.severity = Severity::Warning;
                    note.message += " The live pool already has this.";
                }
            }
        }
        report.place(text, tree)
    }

    fn report(&self, manifest: &Value, live: Option<&Value>) -> Report {
        let mut report = Report::default();
        shape::check(manifest, self.schema, &Path::default(), &mut report);
        if manifest.is_object() {
            names::check(manifest, &mut report);
            spec::check(manifest, live, self.catalog, &mut report);
        }
        report
    }
}

/// The remarks on one file. All are counted, but only so many are shown, errors first.
pub(crate) struct Remarks {
    pub errors: usize,
    pub warnings: usize,
    pub shown: Vec<Remark>,
}

impl Remarks {
    pub fn of(text: &str, reports: Vec<(Report, &Tree)>) -> Self {
        let notes = || reports.iter().flat_map(|(report, _)| &report.notes);
        let errors = notes().filter(|note| note.severity == Severity::Error).count();
        let warnings = notes().count() - errors;
        let mut room_for_errors = MAX_REMARKS;
        let mut room_for_warnings = MAX_REMARKS.saturating_sub(errors);
        let mut shown = Vec::new();
        for (mut report, tree) in reports {
            report.notes.retain(|note| {
                let room = match note.severity {
                    Severity::Error => &mut room_for_errors,
                    Severity::Warning => &mut room_for_warnings,
                };
                let fits = *room > 0;
                *room = room.saturating_sub(1);
                fits
            });
            shown.extend(report.place(text, tree));
        }
        Self { errors, warnings, shown }
    }

    pub fn only(remark: Remark) -> Self {
        let errors = usize::from(remark.severity == Severity::Error);
        Self { errors, warnings: 1 - errors, shown: vec![remark] }
    }
}

/// Marks what the API server said: each a field and a message. In a file of several documents they
/// have no place.
pub fn server_remarks(text: &str, objections: Vec<(String, String)>) -> Vec<Remark> {
    let Ok(tree) = read_one(text) else {
        let unplaced = |(_, message)| Remark::error("api-server", message, text, 0..0);
        return objections.into_iter().take(MAX_REMARKS).map(unplaced).collect();
    };
    let mut report = Report::default();
    for (field, message) in objections {
        report.error("api-server", field.as_str(), message).on_key();
    }
    report.place(text, &tree)
}

/// Marks `pool` as one that its file has named before. Only the cluster can tell whether two
/// namespaces make two pools.
pub fn named_twice(text: &str, pool: &Tree) -> Vec<Remark> {
    let mut report = Report::default();
    report.named_twice(pool.value()["metadata"]["name"].as_str().unwrap_or_default());
    report.place(text, pool)
}

/// A remark that has a field but no place in a text yet.
pub(crate) struct Note {
    severity: Severity,
    code: &'static str,
    message: String,
    path: Path,
    on_key: bool,
    fix: Option<Correction>,
}

enum Correction {
    Replace(String),
    Quote,
}

impl Note {
    pub fn on_key(&mut self) -> &mut Self {
        self.on_key = true;
        self
    }

    pub fn replace_with(&mut self, text: Option<&str>) {
        self.fix = text.map(|text| Correction::Replace(text.into()));
    }
}

#[derive(Default)]
pub(crate) struct Report {
    notes: Vec<Note>,
}

impl From<&str> for Path {
    fn from(text: &str) -> Self {
        Self::parse(text)
    }
}

impl Report {
    pub fn error(
        &mut self,
        code: &'static str,
        path: impl Into<Path>,
        message: impl Into<String>,
    ) -> &mut Note {
        self.add(Severity::Error, code, path.into(), message.into())
    }

    pub fn warn(
        &mut self,
        code: &'static str,
        path: impl Into<Path>,
        message: impl Into<String>,
    ) -> &mut Note {
        self.add(Severity::Warning, code, path.into(), message.into())
    }

    fn named_twice(&mut self, name: &str) {
        let message = format!("{name} is in this file twice. Rename or remove one.");
        self.error(DUPLICATE_POOL, "metadata.name", message);
    }

    fn add(
        &mut self,
        severity: Severity,
        code: &'static str,
        path: Path,
        message: String,
    ) -> &mut Note {
        let index = self.notes.len();
        self.notes.push(Note { severity, code, message, path, on_key: false, fix: None });
        &mut self.notes[index]
    }

    /// Further remarks are counted but not shown, so they need no costly suggestion.
    pub fn is_full(&self) -> bool {
        self.notes.len() >= MAX_REMARKS
    }

    /// Whether a field is already marked, so that one slip does not bring a second remark.
    fn is_marked(&self, field: &str) -> bool {
        let path = Path::parse(field);
        let suggests =
            |note: &Note| match (&note.fix, note.path.0.split_last(), field.rsplit('.').next()) {
                (Some(Correction::Replace(name)), Some((_, parent)), Some(last)) => {
                    name == last && path.0.starts_with(parent)
                }
                _ => false,
            };
        self.notes.iter().any(|note| {
            note.severity == Severity::Error && (path.0.starts_with(&note.path.0) || suggests(note))
        })
    }

    pub fn place(mut self, text: &str, tree: &Tree) -> Vec<Remark> {
        self.notes.sort_by_key(|note| note.severity != Severity::Error);
        self.notes.truncate(MAX_REMARKS);
        let spans: Vec<_> =
            self.notes.iter().map(|note| tree.locate(&note.path, note.on_key)).collect();
        let places = Place::of_each(text, &spans);
        let remarks = self.notes.into_iter().zip(spans).zip(places).map(|((note, span), place)| {
            let fix = note.fix.map(|correction| match correction {
                Correction::Replace(text) => text,
                Correction::Quote => Value::from(&text[span]).to_string(),
            });
            Remark {
                severity: note.severity,
                code: note.code.into(),
                message: note.message,
                field: note.path.to_string(),
                place,
                fix: fix.map(|text| Fix { label: format!("Change to {text}"), text }),
            }
        });
        let mut remarks: Vec<Remark> = remarks.collect();
        remarks.sort_by_key(|remark| (remark.place.line, remark.place.column));
        remarks
    }
}

/// " Did you mean x?", or nothing.
pub(crate) fn suggestion(likely: Option<&str>) -> String {
    likely.map(|likely| format!(" Did you mean {likely}?")).unwrap_or_default()
}
