//! Large growths, and the cap on what a user may add.

use crate::world::{World, seeded};
use pooldeck_shared::{
    model::{Catalog, PriceList},
    review::{Code, Commitment, Impact, over_cap},
};
use proptest::prelude::*;
use serde_json::{Value, json};

/// Of one L40S Node.
const MONTHLY: f64 = 18.0 * 730.0;

fn step(from: i64, to: i64) -> Commitment {
    let sized =
        |nodes| json!({ "spec": { "instanceType": "gd-8xl40s-i128", "targetNodes": nodes } });
    Commitment::of(&sized(from), &sized(to), &PriceList::of(&Catalog::default()))
}

fn review(change: impl FnOnce(World) -> World) -> Impact {
    let world = World::new(4, 0);
    Impact::of_edit(&world.review_scene(), Some(&world.object), &change(world.clone()).object)
}

#[test]
fn a_very_large_growth_asks_for_the_name_and_harms_no_work() {
    let autoscaled = |world: World| world.set("spec.autoscaling", true).set("spec.minNodes", 4);
    for impact in [
        review(|world| world.set("spec.targetNodes", 2000)),
        review(|world| autoscaled(world).set("spec.maxNodes", 2000)),
    ] {
        assert!(impact.has(Code::LargeGrowth) && impact.asks_for_name() && !impact.needs_confirm);
        assert!(impact.spares_all_work() && !impact.harms());
        assert_eq!(impact.commits.unwrap().nodes, 1996);
    }
    assert!(!review(|world| world.set("spec.targetNodes", 12)).asks_for_name());
}

#[test]
fn an_unknown_price_is_above_any_cap_but_only_for_a_growth() {
    let pool = json!({ "spec": { "instanceType": "unheard-of", "targetNodes": 1 } });
    let refusal = |before, after| {
        over_cap(1e12, &[], ("p", Commitment::of(before, after, &PriceList::default())))
    };
    assert!(refusal(&Value::Null, &pool).unwrap().contains("unknown"));
    assert_eq!(refusal(&pool, &Value::Null), None);
}

#[test]
fn undoing_gives_room_back_but_another_pools_shrink_buys_none() {
    let cap = 10.0 * MONTHLY;
    assert_eq!(over_cap(cap, &[("a", step(0, 10)), ("a", step(10, 0))], ("b", step(0, 10))), None);
    assert!(over_cap(cap, &[("a", step(50, 0))], ("b", step(0, 11))).is_some());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_sequence_of_steps_gets_past_the_cap(
        wishes in proptest::collection::vec((0..3usize, 0..30i64), 1..30),
    ) {
        const START: i64 = 10;
        let mut sizes = [START; 3];
        let mut made = Vec::new();
        for (place, wanted) in wishes {
            let next = (["a", "b", "c"][place], step(sizes[place], wanted));
            let mut then = sizes;
            then[place] = wanted;
            let added: i64 = then.iter().map(|size| (size - START).max(0)).sum();
            let passes = over_cap(12.0 * MONTHLY, &made, next).is_none();
            prop_assert_eq!(passes, added <= 12);
            if passes {
                sizes = then;
                made.push(next);
            }
        }
    }
}
