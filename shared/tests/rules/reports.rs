//! What `pooldeck plan` prints, and the limits that it holds a plan to.

use crate::world::World;
use pooldeck_shared::{
    api::{Edit, Plan, PlanAction},
    repository::report::{Entry, Report},
    review::{Impact, ReviewScene},
};

fn entry(name: &str, scene: &ReviewScene, world: &World, after: World) -> Entry {
    let impact = Impact::of_edit(scene, Some(&world.object), &after.object);
    let plan = Plan {
        action: PlanAction::Update,
        diff: "--- a\n+++ b\n@@ -1 +1 @@\n-old\n+new\n".into(),
        ..Plan::new(name, None, Edit::default(), impact)
    };
    Entry::new(plan, "pools.yaml", Vec::new())
}

fn scaled(name: &str, world: &World, target: i64) -> Entry {
    entry(name, &world.review_scene(), world, world.clone().set("spec.targetNodes", target))
}

fn report(entries: impl IntoIterator<Item = Entry>) -> Report {
    let mut report = Report::new("prod", 1_800_000_000);
    report.pools.extend(entries);
    report
}

fn forcing(world: World) -> World {
    world.set("spec.lifecycle.scaleDownStrategy", "PreferIdle")
}

#[test]
fn the_verdict_comes_first_and_has_the_runs_the_stall_and_the_cost() {
    let plan = report([
        scaled("grows", &World::new(2, 0), 20),
        scaled("stalls", &World::new(8, 8), 2),
        scaled("ends", &forcing(World::new(4, 4)), 3),
    ]);
    let markdown = plan.markdown();
    let verdict = "Can end `Job/train in ml`, stalls 6 above target, \
                   +$611k a month now, and +$395k once 1 job ends";
    assert_eq!(markdown.lines().next().unwrap(), format!("### ⚠️ {verdict}"));
    assert!(markdown.contains("|---|\n| `ends` | update | 4 → 3 | −8 | −$36k | **can end** |"));
    assert!(markdown.contains("<details>") && markdown.contains("read at 2027-01-15T08:00:00Z"));
    assert_eq!(plan.text().lines().last().unwrap(), verdict.replace('`', "") + ".");
}

#[test]
fn what_is_unknown_trips_a_limit() {
    let idle = World::new(4, 0);
    let blind = ReviewScene::new(&idle.pool, &idle.catalog, &idle.prices, 0);
    let unseen = entry("p", &blind, &idle, idle.clone().set("spec.targetNodes", 2));
    let unpriced = idle.clone().set("spec.instanceType", "unheard-of");
    let tripped = |entry| {
        let mut plan = report([entry]);
        assert_eq!(plan.tripped_limits(), [""; 0], "no limit is set");
        plan.limits.fails_on_ended_work = true;
        plan.limits.most_monthly_increase = Some(100_000.0);
        plan.tripped_limits().concat()
    };
    assert!(tripped(unseen).starts_with("Work can end in p"));
    assert!(tripped(scaled("p", &unpriced, 5)).starts_with("The price of p is unknown"));
    assert!(tripped(scaled("p", &idle, 7)).starts_with("This can add $107,836"));
    for passing in [scaled("p", &idle, 6), scaled("p", &idle, 2), scaled("p", &unpriced, 2)] {
        assert_eq!(tripped(passing), "");
    }
}

#[test]
fn a_huge_plan_fits_a_comment_and_keeps_its_worst_pool() {
    let mut large = scaled("large", &World::new(2, 0), 3);
    large.plan.diff += &"+line\n".repeat(50_000);
    let many = (0..600).map(|index| scaled(&format!("p{index}"), &World::new(2, 0), 3));
    let worst = scaled("worst", &forcing(World::new(4, 4)), 3);
    let markdown = report([large].into_iter().chain(many).chain([worst])).markdown();
    assert!(markdown.len() < 60_000, "{}", markdown.len());
    assert!(markdown.contains("#### `worst`") && markdown.contains("did not fit here"));
    assert_eq!(markdown.matches("<details>").count(), markdown.matches("</details>").count());
}

#[test]
fn no_control_character_reaches_a_terminal() {
    let mut plan = report([scaled("p", &World::new(2, 0), 3)]);
    plan.pools[0].plan.impact.effects[0].evidence.push("\u{1b}[2Jgone\rover".into());
    assert!(plan.text().contains(" [2Jgone over"));
}
