use crate::world::{documents, seeded};
use pooldeck_shared::{
    manifest::{Path, assist, read_one, reshape, schema::Schema, write},
    model::Catalog,
};
use proptest::prelude::*;
use serde_json::{Value, json};

const TEXT: &str = "# head\nspec:\n  # why\n  n: 1 # count\n  q: \"a\" # quoted\n  empty:\n  list:\n    - \
     key: a # first\n    - key: b # second\n  flow: {x: 1} # flow\nlast: 1\n";

fn set(text: &str, path: &str, value: Option<Value>) -> String {
    let mut wanted = read_one(text).unwrap().value();
    Path::parse(path).set(&mut wanted, value);
    reshape(text, &wanted)
}

#[test]
fn an_edit_touches_only_its_own_field() {
    let text = TEXT.replace("  n:", "  m:");
    for (path, value, old, new) in [
        ("spec.m", Some(json!(40)), "m: 1 #", "m: 40 #"),
        ("spec.q", Some(json!("yes")), "\"a\" #", "\"yes\" #"),
        ("spec.empty", Some(json!("x")), "empty:", "empty: x"),
        ("spec.m", None, "  m: 1 # count\n", ""),
        (
            "spec.gpu.version",
            Some(json!("580")),
            "# flow\n",
            "# flow\n  gpu:\n    version: '580'\n",
        ),
        ("spec.flow.z", Some(json!(2)), "{x: 1}", "{x: 1, z: 2}"),
        ("spec.list[1].key", Some(json!("c")), "key: b", "key: c"),
        ("spec.list", Some(json!([{ "key": "b" }])), "    - key: a # first\n", ""),
        (
            "spec.list",
            Some(json!([{ "key": "a" }, { "key": "b" }, { "key": "c" }])),
            "second\n",
            "second\n    - key: c\n",
        ),
    ] {
        assert_eq!(set(&text, path, value.clone()), text.replace(old, new), "{path}");
        assert_eq!(
            set(&text.replace('\n', "\r\n"), path, value),
            text.replace(old, new).replace('\n', "\r\n")
        );
    }
}

#[test]
fn a_retyped_key_keeps_its_line() {
    assert_eq!(reshape("a: 1 # one\nb: 2\n", &json!({ "c": 1, "b": 2 })), "c: 1 # one\nb: 2\n");
}

#[test]
fn an_edit_under_an_anchor_leaves_its_aliases_as_they_were() {
    let edited = set("a: &x\n  k: 1\nb: *x\n", "a.k", Some(json!(2)));
    assert_eq!(read_one(&edited).unwrap().value(), json!({ "a": { "k": 2 }, "b": { "k": 1 } }));
}

#[test]
fn completion_follows_the_indentation() {
    let labels = |before| {
        assist::complete(before, Schema::documented(), &Catalog::default())
            .into_iter()
            .map(|c| c.label)
            .collect::<Vec<_>>()
    };
    assert_eq!(labels("spec:\n  lifecycle:\n    scaleDownStrategy: "), ["IdleOnly", "PreferIdle"]);
    assert_eq!(labels("spec:\n  nodeTaints:\n  - key: a\n    effect: No").len(), 3);
    assert!(labels("spec:\n  gpu:\n    version: '1'\n  tar").contains(&"targetNodes".into()));
    assert!(labels("spec:\n  instanceType: g").contains(&"gb200-4x".into()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reshaped_text_means_what_was_wanted(from in documents(), to in documents(), as_json: bool) {
        let text = if as_json { format!("{from:#}") } else { write(&from) };
        prop_assert_eq!(read_one(&reshape(&text, &to)).unwrap().value(), to);
    }

    #[test]
    fn comments_outside_the_changed_field_survive(from in documents(), to in documents()) {
        let text = format!("# top\nkeep: 1 # side\n{}# end\n", write(&json!({ "spec": from })));
        let edited = set(&text, "spec", Some(to));
        prop_assert!(edited.starts_with("# top\nkeep: 1 # side\n") && edited.ends_with("# end\n"), "{text}\n{edited}");
    }
}
