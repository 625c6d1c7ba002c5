use crate::world::{documents, seeded};
use pooldeck_shared::manifest::merge::{applied, merge, merge_patch, patched};
use proptest::prelude::*;
use serde_json::{Value, json};

fn taints(list: &[(&str, &str)]) -> Value {
    let list: Vec<_> = list
        .iter()
        .map(|(key, value)| json!({ "key": key, "value": value, "effect": "NoSchedule" }))
        .collect();
    json!({ "spec": { "nodeTaints": list } })
}

#[test]
fn taints_merge_by_key_and_effect() {
    let merged = merge(
        &taints(&[("a", "1"), ("b", "1")]),
        &taints(&[("b", "2")]),
        &taints(&[("c", "1"), ("a", "1"), ("b", "1")]),
        &[],
    );
    assert_eq!((merged.manifest, merged.conflicts), (taints(&[("c", "1"), ("b", "2")]), vec![]));
}

#[test]
fn a_conflict_keeps_theirs_until_it_is_settled() {
    let sides = [1, 2, 3].map(|n| json!({ "spec": { "targetNodes": n } }));
    let merged = merge(&sides[0], &sides[1], &sides[2], &[]);
    assert_eq!(
        (&merged.manifest, merged.conflicts[0].field.as_str()),
        (&sides[2], "spec.targetNodes")
    );
    assert_eq!(
        merge(&sides[0], &sides[1], &sides[2], &["spec.targetNodes".into()]).manifest,
        sides[1]
    );
}

#[test]
fn a_file_removes_only_what_the_last_apply_set() {
    let last = json!({ "spec": { "a": 1 } }).to_string();
    let live = json!({
        "metadata": {
            "name": "p",
            "annotations": { "kubectl.kubernetes.io/last-applied-configuration": last },
        },
        "spec": { "a": 1, "b": 2 },
    });
    assert_eq!(applied(&json!({ "spec": { "c": 3 } }), &live)["spec"], json!({ "b": 2, "c": 3 }));
}

fn assert_untouched_fields_are_theirs([base, mine, theirs, merged]: [&Value; 4]) {
    if base == mine {
        assert_eq!(merged, theirs);
    } else if [base, mine, theirs].iter().all(|side| side.is_object() || side.is_null()) {
        for key in ["a", "b", "c", "on", "x.io/y"] {
            assert_untouched_fields_are_theirs([base, mine, theirs, merged].map(|side| &side[key]));
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_merge_never_writes_a_field_that_the_user_left_alone(
        base in documents(),
        edit in documents(),
        theirs in documents(),
    ) {
        let mut mine = base.clone();
        json_patch::merge(&mut mine, &edit);
        let mut written = theirs.clone();
        json_patch::merge(&mut written, &merge_patch(&theirs, &merge(&base, &mine, &theirs, &[]).manifest));
        assert_untouched_fields_are_theirs([&base, &mine, &theirs, &written]);
    }

    #[test]
    fn a_merge_patch_is_applied_as_the_library_applies_it(from in documents(), to in documents()) {
        let patch = merge_patch(&from, &to);
        let mut expected = from.clone();
        json_patch::merge(&mut expected, &patch);
        prop_assert_eq!(patched(&from, &patch), expected);
    }

    #[test]
    fn submitting_an_edit_twice_changes_nothing_more(base in documents(), mine in documents(), theirs in documents()) {
        let once = merge(&base, &mine, &theirs, &[]).manifest;
        prop_assert_eq!(merge(&base, &mine, &once, &[]).manifest, once);
    }
}
