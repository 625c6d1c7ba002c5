use crate::world::{NOW, World};
use pooldeck_shared::review::outcome::{
    Receipt, Sent, Standing, Verdict, Verdict::*, follow, standing,
};
use serde_json::json;

fn receipt(before: &World) -> Receipt {
    let conditions = before.pool.status.conditions.clone();
    Receipt { uid: "u".into(), generation: 2, at: NOW - 30, conditions }
}

fn verdicts(before: &World, after: &World) -> Vec<Verdict> {
    let receipt = receipt(before);
    let after = after.clone().set("metadata.generation", 2);
    follow(&receipt, &after.pool, &after.events).iter().skip(1).map(|stage| stage.verdict).collect()
}

#[test]
fn conditions_and_events_from_before_the_write_are_not_its_answer() {
    let world = World::new(2, 0).says("Validated", "Invalid", 5).event("CWNodePoolCreated", 1);
    assert_eq!(verdicts(&world, &world), [NoObjection; 4]);
}

#[test]
fn a_later_transition_is_the_answer() {
    let before = World::new(2, 0);
    let after = before.clone().says("Quota", "Over", 0).says("AtTarget", "UnderTarget", 0);
    assert_eq!(verdicts(&before, &after), [Passed, Refused, Passed, Waiting]);
}

#[test]
fn the_observed_generation_decides_where_there_is_one() {
    let world = World::new(2, 0);
    assert_eq!(verdicts(&world, &world.clone().set("status.observedGeneration", 2)), [Passed; 4]);
    assert_eq!(
        verdicts(
            &world,
            &world.clone().set("status.observedGeneration", 1).says("Quota", "Over", 0)
        ),
        [NoObjection; 4]
    );
}

/// Of a write that set this field, once the pool is as `change` leaves it.
fn standing_after(
    before: &World,
    (field, value): (&str, serde_json::Value),
    change: impl FnOnce(World) -> World,
) -> Standing {
    let mine = before.clone().set(field, value);
    let sent = Sent::new(before.object.clone(), mine.object.clone(), mine.object.clone());
    let live = change(mine.set("metadata.generation", 2));
    standing(&receipt(before), &sent, &live.pool, &live.object, &live.events)
}

#[test]
fn a_write_is_overwritten_only_when_its_own_fields_change_later() {
    let before = World::new(2, 0);
    let scale = || ("spec.targetNodes", json!(3));
    let at = |generation: i64, field: &'static str, value: i64| {
        move |live: World| live.set("metadata.generation", generation).set(field, value)
    };
    assert_eq!(
        standing_after(&before, scale(), at(3, "spec.targetNodes", 2)),
        Standing::Overwritten(vec!["spec.targetNodes: 3 → 2".into()])
    );
    assert_eq!(standing_after(&before, scale(), at(1, "spec.targetNodes", 2)), Standing::UnderWay);
    assert_eq!(standing_after(&before, scale(), at(3, "spec.maxNodes", 9)), Standing::UnderWay);
    assert_eq!(
        standing_after(&before, scale(), at(3, "status.currentNodes", 3)),
        Standing::Reached
    );
}

#[test]
fn an_objection_from_before_the_write_still_stands() {
    let label = || ("spec.nodeLabels.team", json!("a"));
    let rejected = World::new(2, 0).says("Validated", "Invalid", 5);
    assert!(matches!(standing_after(&rejected, label(), |live| live), Standing::StillRejected(_)));
    let answered = |live: World| live.set("status.observedGeneration", 2);
    assert_eq!(standing_after(&rejected, label(), answered), Standing::Rejected);
    let mended = |live: World| live.says("Validated", "Valid", 0);
    assert_eq!(standing_after(&rejected, label(), mended), Standing::Reached);

    let short = World::new(2, 0).set("spec.targetNodes", 9).says("Quota", "Over", 5);
    assert!(matches!(standing_after(&short, label(), |live| live), Standing::StillShort(_)));
    assert_eq!(standing_after(&short, label(), answered), Standing::Short);
    let lowered = ("spec.targetNodes", json!(2));
    assert_eq!(standing_after(&short, lowered, |live| live), Standing::Reached);
}
