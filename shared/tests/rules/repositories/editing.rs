use super::{HEAD, found, patch, pool};
use crate::world::seeded;
use pooldeck_shared::{
    manifest::{self, Path},
    repository::{FileChange, NotProposable, PoolChange, edit_file, edit_repository},
};
use proptest::prelude::*;
use serde_json::{Value, json};

fn value(text: &str) -> Value {
    manifest::read_one(text).unwrap().value()
}

fn scale(to: i64) -> PoolChange {
    PoolChange::new("a", None, &pool("a", 2), &pool("a", to))
}

fn delete() -> PoolChange {
    PoolChange::new("a", None, &pool("a", 2), "")
}

fn propose(files: &[(&str, &str)], change: &PoolChange) -> Result<Vec<FileChange>, NotProposable> {
    edit_repository(&found(files), "pools", change, &change.before)
}

fn refusal(files: &[(&str, &str)], change: &PoolChange) -> String {
    match propose(files, change) {
        Err(NotProposable::Refused(why)) => why,
        other => panic!("{other:?}"),
    }
}

#[test]
fn only_the_changed_value_differs_in_a_file_as_people_save_it() {
    let commented = pool("a", 2).replace(": 2\n", ":   2   # agreed with finance\n");
    let plain =
        format!("# Pools\n{}---\n{commented}\n---\nkind: ConfigMap\ntargetNodes: 2", pool("b", 2));
    for text in [plain.clone(), plain.replace('\n', "\r\n"), format!("\u{feff}{plain}")] {
        let changes = propose(&[("pools/all.yaml", &text)], &scale(8)).unwrap();
        assert_eq!(changes[0].after, Some(text.replace(":   2 ", ":   8 ")));
    }
}

#[test]
fn what_a_template_or_an_overlay_sets_is_never_guessed_at() {
    let own = pool("a", 2);
    let with_overlay = |kustomization: &str, second: &str| {
        let listing = format!("resources: [a.yaml]\n{kustomization}");
        let files = [("a.yaml", &*own), ("kustomization.yaml", &listing), ("p.yaml", second)];
        propose(&files, &scale(8))
    };
    let by_operation = "[{op: replace, path: /spec/targetNodes, value: 2}]";
    let inline = |name| {
        format!(
            "patches: [{{target: {{kind: NodePool, name: '{name}'}}, patch: '{by_operation}'}}]"
        )
    };
    for (kustomization, second, culprit) in [
        ("patches: [{path: p.yaml}]", &*patch("a", "{targetNodes: 2}"), "p.yaml"),
        ("patchesStrategicMerge: [p.yaml]", &own, "p.yaml"),
        ("patches: [{path: p.yaml, target: {kind: NodePool}}]", by_operation, "p.yaml"),
        (&inline("a"), "", "kustomization.yaml"),
        (&inline(".*"), "", "kustomization.yaml"),
    ] {
        let Err(NotProposable::Refused(why)) = with_overlay(kustomization, second) else {
            panic!("{kustomization}")
        };
        assert!(why.starts_with(&format!("{culprit} sets spec.targetNodes")), "{why}");
    }
    // These set another field, or another pool's.
    assert!(
        with_overlay("patches: [{path: p.yaml}]", &patch("a", "{gpu: {version: '580'}}")).is_ok()
    );
    assert!(with_overlay("patches: [{path: p.yaml}]", &patch("b", "{targetNodes: 1}")).is_ok());
    assert!(with_overlay(&inline("b"), "").is_ok());

    for template in [
        own.replace(": 2", ": {{ .Values.n }}"),
        own.replace(": 2", ": ${NODES}"),
        pool("${NAME}", 2),
    ] {
        assert!(refusal(&[("a.yaml", &template)], &scale(8)).contains("template"), "{template}");
    }
    assert!(refusal(&[("x/a.yaml", &own), ("y/a.yaml", &own)], &scale(8)).starts_with("Both"));
    assert_eq!(propose(&[("b.yaml", &pool("b", 2))], &scale(8)), Err(NotProposable::Absent));
}

#[test]
fn a_file_that_differs_from_the_cluster_is_edited_only_if_the_cluster_has_drifted() {
    let files = [("a.yaml", &*pool("a", 1))];
    assert!(refusal(&files, &scale(8)).contains("is not what the cluster has"));
    let mut live = value(&pool("a", 2));
    manifest::note_applied(&mut live, &value(&pool("a", 1)));
    let changes = edit_repository(&found(&files), "", &scale(8), &live).unwrap();
    assert_eq!(changes[0].after, Some(pool("a", 8)));
    let already = Err(NotProposable::AlreadyIn("a.yaml".into()));
    assert_eq!(propose(&[("a.yaml", &pool("a", 8))], &scale(8)), already);
}

#[test]
fn pools_that_share_an_anchor_are_not_changed_together() {
    let item = |name: &str, spec: &str| {
        format!(
            "- {{apiVersion: compute.coreweave.com/v1alpha1, kind: NodePool, \
             metadata: {{name: {name}}}, spec: {spec}}}\n"
        )
    };
    let first = item("a", "&same {instanceType: b200-8x, targetNodes: 2}");
    let list = format!("apiVersion: v1\nkind: List\nitems:\n{first}{}", item("b", "*same"));
    assert!(refusal(&[("all.yaml", &list)], &scale(8)).contains("anchor"));
}

#[test]
fn a_kustomization_follows_a_file_that_comes_or_goes() {
    let listing = "resources:\n  - b.yaml # first\n  - a.yaml\n";
    let (a, b) = (pool("a", 2), pool("b", 2));
    let files = [("pools/kustomization.yaml", listing), ("pools/a.yaml", &a), ("pools/b.yaml", &b)];
    let afters = |change| -> Vec<_> {
        propose(&files, &change).unwrap().into_iter().map(|each| (each.path, each.after)).collect()
    };
    let list_with = |text: &str| ("pools/kustomization.yaml".to_owned(), Some(text.to_owned()));
    assert_eq!(
        afters(delete()),
        [("pools/a.yaml".into(), None), list_with("resources:\n  - b.yaml # first\n")]
    );
    let added = afters(PoolChange::new("c", None, "", &pool("c", 1)));
    assert_eq!(
        added,
        [("pools/c.yaml".into(), Some(pool("c", 1))), list_with(&format!("{listing}  - c.yaml\n"))]
    );
}

#[test]
fn a_files_header_and_its_quotes_stay() {
    let rest = format!("---\n{}", pool("b", 2));
    let changes =
        propose(&[("all.yaml", &format!("# Licence\n{}{rest}", pool("a", 2)))], &delete());
    assert_eq!(changes.unwrap()[0].after, Some(format!("# Licence\n{rest}")));
    let [old, new] =
        ["580", "595"].map(|driver| pool("a", 2) + &format!("  gpu:\n    version: \"{driver}\"\n"));
    let changes = propose(&[("a.yaml", &old)], &PoolChange::new("a", None, &old, &new));
    assert_eq!(changes.unwrap()[0].after, Some(new));
}

#[test]
fn a_file_that_its_kustomization_leaves_out_is_not_edited() {
    let files = [("kustomization.yaml", "resources: []"), ("a.yaml", &pool("a", 2))];
    assert!(refusal(&files, &scale(8)).contains("would never arrive"));
}

fn specs() -> impl Strategy<Value = Value> {
    let fields =
        ["spec.targetNodes", "spec.nodeLabels.team", "spec.nodeLabels.tier", "spec.gpu.version"];
    proptest::collection::vec(proptest::option::of(0..3), fields.len()).prop_map(move |numbers| {
        let mut manifest =
            value(&format!("{HEAD}metadata: {{name: a}}\nspec: {{instanceType: b200-8x}}"));
        for (field, number) in fields.iter().zip(numbers) {
            Path::parse(field).set(&mut manifest, number.map(|number| json!(number)));
        }
        manifest
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edit_makes_its_change_and_leaves_the_other_documents_as_they_were(
        before in specs(),
        after in proptest::option::of(specs()),
        is_json: bool,
        is_crlf: bool,
    ) {
        let line_end = if is_crlf { "\r\n" } else { "\n" };
        let own = if is_json { format!("{before:#}\n") } else { manifest::write(&before) };
        let first = format!("# one\n{}", pool("b", 2));
        let last = format!("--- # three\n{}", pool("c", 2));
        let [first, own, last] =
            [first, format!("---\n{own}"), last].map(|part| part.replace('\n', line_end));
        let wanted = after.as_ref().map(Value::to_string).unwrap_or_default();
        let change = PoolChange::new("a", None, &before.to_string(), &wanted);
        let file = &found(&[("all.yaml", &format!("{first}{own}{last}"))])[0];
        let edited = edit_file(file, &change).unwrap().after.unwrap();
        let middle = edited.strip_prefix(&first).and_then(|rest| rest.strip_suffix(&last)).unwrap();
        prop_assert_eq!(manifest::read(middle).unwrap().first().map(|tree| tree.value()), after);
    }
}
