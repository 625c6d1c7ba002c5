use pooldeck_shared::{
    api::{Edit, Manifest, PoolFile},
    editor::conflict::{edit_in, settle},
    manifest::{
        merge::{Conflict, merge},
        read_one,
    },
};
use serde_json::Value;

fn yaml(name: &str, target: u32) -> String {
    let head = "apiVersion: compute.coreweave.com/v1alpha1\nkind: NodePool";
    format!("{head}\nmetadata:\n  name: {name}\nspec:\n  targetNodes: {target}\n")
}

fn live(target: u32) -> Manifest {
    Manifest { yaml: yaml("p", target), uid: "u".into() }
}

fn value(text: &str) -> Value {
    read_one(text).unwrap().value()
}

fn conflicts(edit: &Edit, latest: &Manifest) -> Vec<Conflict> {
    merge(&value(&edit.base), &value(&edit.yaml), &value(&latest.yaml), &[]).conflicts
}

#[test]
fn a_choice_counts_for_the_values_that_were_shown_and_for_no_others() {
    let edit = Edit::new(yaml("p", 10), yaml("p", 11), "u");
    let shown = conflicts(&edit, &live(12));
    let mine = ["spec.targetNodes".to_owned()];
    assert_eq!(
        settle(&edit, &live(12), &shown, &mine),
        Some(Edit::new(yaml("p", 12), yaml("p", 11), "u"))
    );
    assert_eq!(settle(&edit, &live(12), &shown, &[]).unwrap().yaml, yaml("p", 12));
    assert_eq!(settle(&edit, &live(13), &shown, &mine), None);
    assert_eq!(settle(&edit, &Manifest { uid: "other".into(), ..live(12) }, &shown, &mine), None);
}

#[test]
fn a_files_edit_is_that_of_the_pool_that_was_opened() {
    let text = format!("{}---\n{}", yaml("other", 1), yaml("p", 11));
    let edit = edit_in(&PoolFile { yaml: text.clone(), opened: Some(live(10)) }).unwrap();
    assert_eq!((edit.base, value(&edit.yaml)), (yaml("p", 10), value(&yaml("p", 11))));
    assert_eq!(edit_in(&PoolFile { yaml: text, opened: None }), None);
}
