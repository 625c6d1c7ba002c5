//! Scaling, reverting, rolling back and applying a file.

use crate::world::World;
use pooldeck_shared::{
    api::{Change, Edit, Manifest, Plan, PoolFile, PoolRow},
    editor::change::{self, CheckedDraft, Setting},
    manifest::{self, changed_fields, merge::merge, schema::Schema, validate::Rules},
    model::{Catalog, Cwic, Pool, Spec},
    review::{Impact, ReviewScene},
};
use serde_json::{Value, json};

fn yaml(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: compute.coreweave.com/v1alpha1\nkind: NodePool\nmetadata:\n  name: {name}\n\
         spec: {{instanceType: gd-8xh100ib-i128, {spec}}}\n"
    )
}

fn value(yaml: &str) -> Value {
    manifest::read_one(yaml).unwrap().value()
}

fn difference(edit: &Edit) -> Vec<String> {
    changed_fields(&value(&edit.base), &value(&edit.yaml))
}

fn check(text: &str, opened: Option<&Value>) -> CheckedDraft {
    let rules = Rules { schema: Schema::documented(), catalog: &Catalog::default() };
    change::check_draft(text, opened, rules)
}

#[test]
fn scaling_changes_only_the_field_that_the_pool_is_sized_by() {
    for field in ["targetNodes", "targetRacks"] {
        let live = yaml("p", &format!("{field}: 2, unheardOf: [1]"));
        let edit = change::scale(&Spec::of(&value(&live)), 3).edit(&live, "chosen").unwrap();
        assert_eq!(difference(&edit), [format!("spec.{field}: 2 → 3")]);
        assert_eq!(edit.base, live);
        assert_eq!(edit.uid, "chosen");
    }
}

#[test]
fn a_driver_is_set_as_text_and_an_unreadable_manifest_gives_no_edit() {
    let setting = Setting::Driver("580".into());
    let edit = setting.edit(&yaml("p", "targetNodes: 2"), "u").unwrap();
    assert_eq!(value(&edit.yaml)["spec"]["gpu"], json!({ "version": "580" }));
    assert!(setting.edit("spec: [", "u").is_err());
}

#[test]
fn only_a_pool_with_known_idle_nodes_and_a_target_of_its_own_has_a_target_in_use() {
    let in_use = |world: World| change::target_in_use(&PoolRow::new(&world.scene(), &[], 0, false));
    assert_eq!(in_use(World::new(10, 6)), Some(6));
    assert_eq!(in_use(World::new(10, 10)), None);
    assert_eq!(in_use(World::new(10, 6).set("spec.targetNodes", 5)), None);
    assert_eq!(in_use(World::new(10, 6).set("spec.autoscaling", true)), None);
    assert_eq!(in_use(World::new(18, 6).set("spec.targetRacks", 1)), None);
    assert_eq!(in_use(World { pods_known: false, ..World::new(10, 6) }), None);
}

fn recorded(before: Option<&str>, after: Option<&str>) -> Change {
    Change {
        before: before.map(|spec| yaml("p", spec)),
        after: after.map(|spec| yaml("p", spec)),
        ..Change::new(0, "ada", "Edit", "p")
    }
}

#[test]
fn a_revert_undoes_its_change_and_keeps_what_happened_since() {
    let change = recorded(Some("targetNodes: 2"), Some("targetNodes: 6"));
    let pool = Pool { uid: "live".into(), ..Pool::default() };
    let edit = change::revert(&change, Some(&pool)).unwrap();
    let live = value(&yaml("p", "targetNodes: 6, nodeLabels: {later: x}"));
    let merged = merge(&value(&edit.base), &value(&edit.yaml), &live, &[]);
    assert_eq!(changed_fields(&live, &merged.manifest), ["spec.targetNodes: 6 → 2"]);
    assert_eq!(edit.uid, "live");
}

#[test]
fn only_an_edit_of_a_live_pool_is_reverted_and_only_a_pool_that_is_gone_brought_back() {
    let spec = Some("targetNodes: 2");
    let pool = Pool::default();
    for (before, after, live, expected) in [
        (spec, spec, Some(&pool), [true, false]),
        (spec, spec, None, [false, false]),
        (spec, None, None, [false, true]),
        (spec, None, Some(&pool), [false, false]),
        (None, spec, Some(&pool), [false, false]),
        (None, None, None, [false, false]),
    ] {
        let ways_back = |change: &Change| {
            [change::revert(change, live).is_some(), change::bring_back(change, live).is_some()]
        };
        let mut change = recorded(before, after);
        assert_eq!(ways_back(&change), expected, "{change:?}");
        change.unknown = true;
        assert_eq!(ways_back(&change), [false, false], "{change:?}");
    }
    let deletion = recorded(spec, None);
    assert_eq!(change::bring_back(&deletion, None).map(|file| file.yaml), deletion.before);
}

#[test]
fn a_rollback_stops_automatic_staging_first() {
    let revisions = json!([
        { "nodeProfile": "disabled", "disabled": true },
        { "nodeProfile": "older" },
        { "nodeProfile": "active" },
        { "nodeProfile": "newer" },
    ]);
    let world = World::new(1, 0)
        .set("status.nodeProfile", "active")
        .set("status.nodeConfigurationRevisions", revisions);
    let to = |pool: &Pool, index: usize| change::roll_back(pool, &pool.status.revisions[index]);
    assert_eq!(to(&world.pool, 0), None);
    assert_eq!(to(&world.pool, 2), None);
    assert!(to(&world.pool, 3).unwrap().is_forward);

    let rollback = to(&world.pool, 1).unwrap();
    assert!(!rollback.is_forward);
    assert_eq!(rollback.command, Cwic::Rollback { profile: "older".into() });
    let edit = rollback.first.unwrap().edit(&manifest::write(&world.object), "u").unwrap();
    let afterwards = Pool::of(&value(&edit.yaml));
    assert_eq!(afterwards.spec.update_strategy, "Manual");
    assert_eq!(to(&afterwards, 1).unwrap().first, None);
}

#[test]
fn several_documents_or_a_list_are_a_file_whose_errors_do_not_hold_up_the_review() {
    let good = yaml("p", "targetNodes: 2");
    let bad = yaml("q", "targetNodes: -1");
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [value(&good)] });
    for (text, is_file, can_be_reviewed) in [
        (good.clone(), false, true),
        (bad.clone(), false, false),
        (format!("{good}---\n{bad}"), true, true),
        (format!("{good}---\nkind: Secret\n"), true, true),
        (list.to_string(), true, true),
        ("kind: Secret\n---\nkind: Secret\n".into(), false, false),
        ("spec: [".into(), false, false),
    ] {
        let checked = check(&text, None);
        assert_eq!(checked.is_file, is_file, "{text}");
        assert_eq!(checked.can_be_reviewed(), can_be_reviewed, "{text}");
    }
    let retyped = good.replace("gd-8xh100ib-i128", "b200-8x");
    assert!(check(&retyped, None).can_be_reviewed());
    assert!(!check(&retyped, Some(&value(&good))).can_be_reviewed());
}

#[test]
fn a_file_is_applied_at_home_unless_a_pool_names_another_namespace() {
    let pool = yaml("p", "targetNodes: 2");
    let within = |namespace| pool.replace("name: p", &format!("name: p\n  namespace: {namespace}"));
    for (yaml, expected) in [
        (format!("# no namespace\n{pool}"), Some("home")),
        (format!("{pool}---\n{}", within("home")), Some("home")),
        (format!("{pool}---\nkind: Secret\nmetadata: {{namespace: other}}\n"), Some("home")),
        (format!("{pool}---\n{}", within("other")), None),
    ] {
        let file = PoolFile { yaml, opened: None };
        assert_eq!(change::namespace_for(&file, Some("home")), expected, "{}", file.yaml);
    }
}

#[test]
fn conflicts_are_settled_only_as_they_were_shown() {
    let manifest = |spec, uid: &str| Manifest { yaml: yaml("p", spec), uid: uid.into() };
    let opened = manifest("targetNodes: 2", "u");
    let text = format!("# my note\n{}", yaml("p", "targetNodes: 3"));
    let latest = manifest("targetNodes: 5, autoscaling: false", "u");
    let shown = merge(&value(&opened.yaml), &value(&text), &value(&latest.yaml), &[]).conflicts;
    let settle = |latest: &Manifest, keep_mine: &[String]| {
        change::settle_conflicts(&text, &opened, latest, &shown, keep_mine)
    };

    let mine = settle(&latest, &["spec.targetNodes".into()]).unwrap();
    assert!(mine.starts_with("# my note\n"));
    assert_eq!(changed_fields(&value(&latest.yaml), &value(&mine)), ["spec.targetNodes: 5 → 3"]);
    assert_eq!(value(&settle(&latest, &[]).unwrap()), value(&latest.yaml));
    assert_eq!(settle(&manifest("targetNodes: 6", "u"), &[]), None);
    assert_eq!(settle(&manifest("targetNodes: 5", "made again"), &[]), None);
}

#[test]
fn a_remark_gives_way_only_to_the_effect_that_tells_it_better() {
    let world = World::new(6, 0);
    let range = "autoscaling: true, minNodes: 4, maxNodes: 8";
    let before = value(&yaml("p", &format!("targetNodes: 6, {range}")));
    let shown = |target| {
        let text = yaml("p", &format!("targetNodes: {target}, {range}"));
        let scene = world.scene();
        let impact = Impact::of_edit(&ReviewScene::of_scene(&scene), Some(&before), &value(&text));
        let plan = Plan {
            findings: check(&text, Some(&before)).remarks,
            ..Plan::new("p", None, Edit::default(), impact)
        };
        assert_eq!(plan.findings.len(), 1);
        change::remarks_to_show(&plan).len()
    };
    assert_eq!(shown(1), 0);
    assert_eq!(shown(9), 1);
}
