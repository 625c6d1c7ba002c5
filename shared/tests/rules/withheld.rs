//! What is left of free text for someone who may not list Pods.

use crate::world::World;
use pooldeck_shared::{
    findings::diagnose,
    manifest::withheld::{first_stand_in, hide, restore},
    model::Condition,
    withheld::{self, WITHHELD},
};
use serde_json::{Value, json};

fn pool(rules: Value) -> Value {
    json!({ "spec": { "targetNodes": 1, "nodeLabels": { "team": "a" }, "rules": rules } })
}

#[test]
fn a_list_that_is_edited_gets_each_items_own_text_back_or_none() {
    let rule = |weight: u8, note: &str| json!({ "weight": weight, "note": note });
    let live = pool(json!([rule(1, "first"), rule(2, "second"), rule(2, "third")]));
    let shown = hide(&live, &Value::Null);
    assert_eq!(shown, pool(json!([rule(1, WITHHELD), rule(2, WITHHELD), rule(2, WITHHELD)])));
    assert_eq!(restore(&shown, &live), live);

    let moved = pool(json!([rule(0, "mine"), rule(1, WITHHELD)]));
    assert_eq!(restore(&moved, &live), pool(json!([rule(0, "mine"), rule(1, "first")])));
    let one_of_two = restore(&pool(json!([rule(2, WITHHELD)])), &live);
    assert_eq!(first_stand_in(&one_of_two).unwrap().to_string(), "spec.rules[0].note");
}

#[test]
fn codes_stay_and_what_a_person_typed_goes_even_if_it_looks_like_one() {
    let reason = |kind: &str, reason: &str| {
        let condition = Condition::of(&json!({ "type": kind, "reason": reason }));
        withheld::condition(&condition).reason.to_string()
    };
    assert_eq!(reason("Quota", "SomethingNew"), "SomethingNew");
    assert_eq!(reason("PhaseState", "production-collect-reboot"), "production-collect-reboot");
    assert_eq!(reason("PhaseState", "atlas-0-triage"), format!("{WITHHELD}-triage"));
    assert_eq!(reason("AdminTemporaryFailure", "Atlas"), "(hidden)");
    assert_eq!(reason("AdminTemporaryFailure", ""), "");
}

#[test]
fn the_finding_that_rests_on_a_message_is_still_made() {
    let message = "Unable to create configuration for atlas-0";
    let condition = json!({ "type": "Validated", "reason": "InternalError", "message": message });
    let world = World::new(1, 0).set("status.conditions", json!([condition]));
    let mut scene = world.scene();
    let pool = withheld::pool(scene.pool.clone());
    scene.pool = &pool;
    let finding = &diagnose(&scene)[0];
    assert_eq!(finding.title, "CKS cannot build the Node configuration");
    assert!(!finding.evidence.concat().contains("atlas"));
}
