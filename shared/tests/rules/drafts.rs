//! A draft follows its pool, and never undoes what its author did not touch.

use crate::world::seeded;
use pooldeck_shared::{
    api::Manifest,
    editor::{
        change::check_draft,
        draft::{Cause, Version, differences, pool_in, value_of},
    },
    manifest::{
        self, Path, changed_fields, clean,
        merge::{Merged, merge},
        schema::Schema,
        validate::Rules,
    },
    model::Catalog,
};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const TARGET: &str = "spec.targetNodes";

/// An open editor, with a stream that is current.
struct Editor {
    draft: Version,
    opened: Value,
    live: Value,
    seen: String,
}

impl Editor {
    fn open() -> Self {
        let live = json!({
            "apiVersion": "compute.coreweave.com/v1alpha1",
            "kind": "NodePool",
            "metadata": { "name": "p" },
            "spec": { "instanceType": "b200-8x", "targetNodes": 10, "nodeLabels": { "team": "a" } },
        });
        let draft = Version::untouched(fetched(&live));
        Self { seen: draft.text.clone(), opened: live.clone(), draft, live }
    }

    fn follow(&mut self) {
        let live = fetched(&self.live);
        if let Some(followed) = self.draft.follow(&self.seen, &live) {
            self.draft = followed;
            self.seen = live.yaml;
        }
    }

    fn retype(&mut self, from: &str, to: &str) {
        assert!(self.draft.text.contains(from), "{}", self.draft.text);
        self.draft.text = self.draft.text.replacen(from, to, 1);
        self.follow();
    }

    fn user_sets(&mut self, field: &str, value: Value) {
        let mut wanted = value_of(&self.draft.text).unwrap();
        set(&mut wanted, field, value);
        self.draft.text = manifest::reshape(&self.draft.text, &wanted);
        self.follow();
    }

    fn cluster_sets(&mut self, field: &str, value: Value) {
        set(&mut self.live, field, value);
        self.follow();
    }

    fn sides(&self) -> (Value, Value) {
        let base = value_of(&self.draft.base.yaml).unwrap();
        (pool_in(&self.draft.text, &base).unwrap(), base)
    }

    /// As the backend plans it.
    fn review(&self) -> Merged {
        let (mine, base) = self.sides();
        merge(&base, &mine, &self.live, &[])
    }

    fn offered(&self) -> Vec<String> {
        let review = self.review();
        assert_eq!(review.conflicts, []);
        changed_fields(&self.live, &review.manifest)
    }

    fn causes(&self) -> Vec<Cause> {
        let (mine, base) = self.sides();
        differences(&self.opened, &base, &mine, &self.live).iter().map(|one| one.cause).collect()
    }
}

fn fetched(pool: &Value) -> Manifest {
    Manifest { yaml: manifest::write(pool), uid: "u".into() }
}

fn set(pool: &mut Value, field: &str, value: Value) {
    Path::parse(field).set(pool, Some(value).filter(|value| !value.is_null()));
}

#[test]
fn the_opened_value_typed_after_a_change_is_offered_as_a_change() {
    let mut editor = Editor::open();
    editor.cluster_sets(TARGET, json!(12));
    assert!(!editor.draft.is_changed());
    editor.retype("targetNodes: 12", "targetNodes: 10");
    assert_eq!(editor.offered(), ["spec.targetNodes: 12 → 10"]);
    assert_eq!(editor.causes(), [Cause::Undoes]);
}

#[test]
fn a_field_that_both_changed_is_a_conflict_until_the_old_value_is_typed() {
    let mut editor = Editor::open();
    editor.user_sets(TARGET, json!(11));
    editor.cluster_sets(TARGET, json!(12));
    let conflict = &editor.review().conflicts[0];
    assert_eq!([&conflict.base, &conflict.mine, &conflict.theirs], [10, 11, 12]);
    assert_eq!(editor.causes(), [Cause::Contested]);
    editor.user_sets(TARGET, json!(10));
    assert_eq!(editor.offered(), ["spec.targetNodes: 12 → 10"]);
}

#[test]
fn an_autoscaler_that_passes_through_my_number_does_not_take_it_along() {
    let mut editor = Editor::open();
    editor.user_sets(TARGET, json!(12));
    for target in [11, 12, 13] {
        editor.cluster_sets(TARGET, json!(target));
    }
    assert_eq!(editor.review().conflicts[0].mine, 12);
}

#[test]
fn withdrawing_a_label_that_both_added_leaves_the_other_one() {
    let mut editor = Editor::open();
    editor.user_sets("spec.nodeLabels.tier", json!("mine"));
    editor.cluster_sets("spec.nodeLabels.tier", json!("theirs"));
    editor.user_sets("spec.nodeLabels.tier", Value::Null);
    assert_eq!(editor.offered(), [""; 0]);
    assert!(editor.draft.text.contains("tier: theirs"));
}

#[test]
fn following_keeps_comments_and_a_line_that_is_half_typed() {
    let mut editor = Editor::open();
    editor.retype("targetNodes: 10", "targetNodes: 10 # agreed\n  gpu:");
    let before = editor.draft.text.clone();
    editor.cluster_sets(TARGET, json!(12));
    assert_eq!(editor.draft.text, before.replace("10 #", "12 #"));
}

#[test]
fn unreadable_yaml_is_left_alone_and_catches_up_when_it_is_mended() {
    let mut editor = Editor::open();
    editor.retype("team: a", "team: [b");
    let broken = editor.draft.clone();
    editor.cluster_sets(TARGET, json!(12));
    assert_eq!(editor.draft, broken);
    editor.retype("[b", "b");
    assert_eq!(editor.offered(), [r#"spec.nodeLabels.team: "a" → "b""#]);
    assert!(editor.draft.text.contains("targetNodes: 12"));
}

#[test]
fn taints_follow_one_by_one() {
    let taint = |key| json!({ "key": key, "effect": "NoSchedule" });
    let mut editor = Editor::open();
    editor.cluster_sets("spec.nodeTaints", json!([taint("old")]));
    editor.user_sets("spec.nodeTaints", json!([taint("old"), taint("mine")]));
    editor.cluster_sets("spec.nodeTaints", json!([taint("theirs")]));
    assert_eq!(editor.causes(), [Cause::Edited]);
    let written = editor.review().manifest;
    assert_eq!(written["spec"]["nodeTaints"], json!([taint("mine"), taint("theirs")]));
}

#[test]
fn in_a_file_only_the_opened_pool_follows() {
    let mut editor = Editor::open();
    let second = editor.draft.text.replace("name: p", "name: second");
    editor.draft.text = format!("{second}---\n{}", editor.draft.text);
    editor.cluster_sets(TARGET, json!(12));
    assert_eq!(editor.draft.text, format!("{second}---\n{}", manifest::write(&editor.live)));
}

#[test]
fn a_list_whose_pools_share_an_anchor_stays_behind_and_says_so() {
    let mut editor = Editor::open();
    let pool = editor.live.to_string();
    let second = pool.replace("\"p\"", "\"second\"").replace("10", " *size ");
    let first = pool.replace("10", " &size 10 ");
    editor.draft.text = format!("kind: List\nitems:\n- {first} # one\n- {second}\n");
    editor.draft.text = editor.draft.text.replace("10 ,", "10 , # size\n    ");
    let before = editor.draft.clone();
    editor.cluster_sets(TARGET, json!(12));
    assert_eq!(editor.draft, before);
    assert_eq!(editor.causes(), [Cause::Behind]);
    assert_eq!(editor.offered(), [""; 0]);
}

#[test]
fn what_is_typed_after_submit_is_no_conflict_with_that_submit() {
    let mut editor = Editor::open();
    editor.user_sets(TARGET, json!(12));
    let sent = editor.draft.clone();
    editor.user_sets(TARGET, json!(14));
    editor.cluster_sets(TARGET, json!(12));
    assert!(sent.is_written_in(&fetched(&editor.live)));
    assert!(!editor.draft.is_written_in(&fetched(&editor.live)));
    editor.draft = editor.draft.after_writing(&sent);
    assert_eq!(editor.offered(), ["spec.targetNodes: 12 → 14"]);
}

#[test]
fn a_draft_of_comments_alone_does_not_count_as_written() {
    let mut editor = Editor::open();
    editor.retype("kind:", "# my note\nkind:");
    assert!(!editor.draft.is_written_in(&fetched(&editor.live)));
}

#[test]
fn a_file_that_names_a_pool_twice_cannot_be_reviewed() {
    let pool = Editor::open().draft.text;
    let rules = Rules { schema: Schema::documented(), catalog: &Catalog::default() };
    let can_be_reviewed =
        |second: &str| check_draft(&format!("{pool}---\n{second}"), None, rules).can_be_reviewed();
    assert!(!can_be_reviewed(&pool));
    assert!(can_be_reviewed(&pool.replace("name: p", "name: q")));
}

const FIELDS: [&str; 5] =
    [TARGET, "spec.nodeLabels.team", "spec.nodeLabels.tier", "spec.gpu.version", "spec.maxNodes"];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_review_offers_what_the_editor_shows_and_only_what_the_user_touched(
        steps in prop::collection::vec((any::<bool>(), 0..FIELDS.len(), prop::option::of(9..12)), 1..12),
    ) {
        let mut editor = Editor::open();
        editor.retype("kind:", "# my note\nkind:");
        let mut typed = BTreeMap::new();
        for (by_user, field, value) in steps {
            let field = FIELDS[field];
            if by_user {
                editor.user_sets(field, json!(value));
                let shown = Path::parse(field).get(&editor.sides().0).cloned();
                prop_assert!(value.is_none() || shown == Some(json!(value)));
                typed.insert(field, shown);
            } else {
                editor.cluster_sets(field, json!(value));
            }

            let review = editor.review();
            let contested: Vec<String> = review.conflicts.into_iter().map(|one| one.field).collect();
            let (mine, base) = editor.sides();
            let written = clean(&merge(&base, &mine, &editor.live, &contested).manifest);
            prop_assert_eq!(changed_fields(&mine, &written), [""; 0]);
            prop_assert_eq!(editor.causes().len(), changed_fields(&editor.live, &written).len());
            let flagged = editor.causes().into_iter().filter(|cause| *cause == Cause::Contested);
            prop_assert_eq!(flagged.count(), contested.len());
            for field in FIELDS {
                let [written, live] = [&written, &editor.live].map(|side| Path::parse(field).get(side));
                prop_assert!(written == live || typed.get(field) == Some(&written.cloned()), "{field}");
            }
            prop_assert!(editor.draft.text.contains("# my note"));
        }
    }
}
