use super::*;
use pooldeck_shared::review::{Consent, Verdict, gate};
use serde_json::json;

/// A pool with one Pod of each of these Jobs on its only Node.
fn running(jobs: &[&str]) -> World {
    let pod = |name: &str| Pod { owner: format!("Job/{name}").as_str().into(), ..job(name) };
    jobs.iter().fold(prefer_idle(World::new(1, 0)), |world, name| world.pod(0, pod(name)))
}

fn scaled_to_zero(world: &World) -> Impact {
    edit(world, json!({ "targetNodes": 0 }))
}

fn verdict(impact: &Impact, reviewed: &Impact) -> Verdict {
    gate(impact, "p", Consent { confirm: Some("p"), reviewed: Some(&reviewed.outline()) })
}

#[test]
fn a_job_that_replaces_the_one_that_was_shown_is_shown_again() {
    let reviews: [fn(&World) -> Impact; 4] = [
        scaled_to_zero,
        |world| edit(world, json!({ "nodeTaints": [{ "key": "k", "effect": "NoExecute" }] })),
        |world| Impact::of_delete(&world.review_scene()),
        |world| Impact::of_rollout(&world.review_scene()),
    ];
    for review in reviews {
        let shown = review(&running(&["a", "b"]));
        assert_eq!(verdict(&review(&running(&["a", "b"])), &shown), Verdict::Pass);
        assert_eq!(verdict(&review(&running(&["b"])), &shown), Verdict::Pass);
        assert_eq!(verdict(&review(&running(&["c"])), &shown), Verdict::ConsequencesChanged);
    }
}

#[test]
fn consent_given_blind_covers_no_workload_that_is_seen_later() {
    let blind = scaled_to_zero(&World { pods_known: false, ..running(&[]) });
    assert_eq!(verdict(&blind, &blind), Verdict::Pass);
    assert_eq!(verdict(&scaled_to_zero(&running(&["a"])), &blind), Verdict::ConsequencesChanged);
}

#[test]
fn a_hidden_job_is_told_from_its_replacement_without_being_named() {
    let hidden = |id: &str| {
        let world = running(&["secret"]);
        let mut scene = world.review_scene();
        let tenant = &mut scene.machines[0].tenants[0];
        tenant.workload_id = id.into();
        *tenant = tenant.anonymous();
        Impact::of_delete(&scene)
    };
    assert!(!json!(hidden("1")).to_string().contains("secret"));
    assert_eq!(verdict(&hidden("2"), &hidden("1")), Verdict::ConsequencesChanged);
}

#[test]
fn a_review_without_ids_consents_to_no_workload() {
    let deletion = |jobs| Impact::of_delete(&running(jobs).review_scene());
    let mut released = json!(deletion(&["a"]));
    released["effects"][0].as_object_mut().unwrap().remove("workloads").unwrap();
    let released: Impact = serde_json::from_value(released).unwrap();
    assert_eq!(verdict(&deletion(&["a"]), &released), Verdict::WorkloadsLeftOut);
    assert_eq!(verdict(&deletion(&["b"]), &released), Verdict::WorkloadsLeftOut);
}

#[test]
fn a_script_needs_the_name_and_no_review() {
    let impact = scaled_to_zero(&running(&["a"]));
    let with = |confirm| gate(&impact, "p", Consent { confirm, reviewed: None });
    assert_eq!(with(Some("p")), Verdict::Pass);
    assert_eq!(with(Some("q")), Verdict::NameNeeded);
    assert_eq!(with(None), Verdict::NameNeeded);
}

#[test]
fn caution_holds_a_script_and_a_policys_warning_does_not() {
    let impact = edit(&running(&["a"]), json!({ "unheardOf": 1 }))
        .with_policy_warnings(vec!["Give it a team.".into()]);
    assert!(impact.caution);
    assert_eq!(effect(&impact, Code::Policy).unwrap().evidence, ["Give it a team."]);
    assert_eq!(gate(&impact, "p", Consent::default()), Verdict::EffectUnknown);
    assert_eq!(gate(&impact, "p", Consent { confirm: Some("p"), reviewed: None }), Verdict::Pass);
    let warned = Impact::default().with_policy_warnings(vec!["Give it a team.".into()]);
    assert_eq!(gate(&warned, "p", Consent::default()), Verdict::Pass);
}

#[test]
fn a_code_from_another_version_is_kept_as_it_is() {
    let codes = json!(["unknown-pods", "from-the-future"]);
    let read: Vec<Code> = serde_json::from_value(codes.clone()).unwrap();
    assert_eq!(read, [Code::UnknownPods, Code::Other("from-the-future".into())]);
    assert_eq!(json!(read), codes);
}
