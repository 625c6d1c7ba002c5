use super::*;
use pooldeck_shared::review::Needs;
use serde_json::json;

/// Changes the labels of a pool whose one Node has `team: red`, `tier: 2` and this Pod.
fn relabel(pod: Pod, needs: Needs, labels: Value) -> Impact {
    let world = World::new(1, 0)
        .set("spec.nodeLabels", json!({ "team": "red", "tier": "2" }))
        .label(0, "team", "red")
        .label(0, "tier", "2")
        .pod(0, pod);
    let mut scene = world.review_scene();
    scene.machines[0].tenants[0].needs = needs;
    review(&world, &scene, json!({ "nodeLabels": labels }))
}

fn selects_red() -> Needs {
    Needs::of(&json!({ "nodeSelector": { "team": "red" } }))
}

fn affinity(terms: Value) -> Needs {
    let required = json!({ "nodeSelectorTerms": terms });
    let node_affinity = json!({ "requiredDuringSchedulingIgnoredDuringExecution": required });
    Needs::of(&json!({ "affinity": { "nodeAffinity": node_affinity } }))
}

fn term(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({ "matchExpressions": [{ "key": key, "operator": operator, "values": values }] })
}

fn by_name() -> Value {
    json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": ["g0"] }] })
}

#[test]
fn a_label_that_a_daemon_with_work_selects_on_is_held() {
    for pod in [substrate(), daemon(8)] {
        for team in [json!("blue"), Value::Null] {
            let impact = relabel(pod.clone(), selects_red(), json!({ "team": team }));
            assert_held(&impact, Code::Selector);
        }
        assert_eq!(relabel(pod, selects_red(), json!({ "tier": "3" })).effects, []);
    }
}

#[test]
fn an_agent_that_goes_and_a_job_that_stays_are_only_warned_of() {
    for (pod, code) in [(daemon(0), Code::Selector), (job("j"), Code::Unplaceable)] {
        let impact = relabel(pod, selects_red(), json!({ "team": "blue" }));
        assert_passes(&impact);
        assert_eq!(impact.effects[0].code, code);
    }
}

#[test]
fn every_operator_of_an_affinity_is_read() {
    for (term, key, harmful, harmless) in [
        (term("team", "In", &["red", "green"]), "team", json!("blue"), json!("green")),
        (term("team", "NotIn", &["blue"]), "team", json!("blue"), json!(null)),
        (term("team", "Exists", &[]), "team", json!(null), json!("blue")),
        (term("off", "DoesNotExist", &[]), "off", json!(""), json!(null)),
        (term("tier", "Gt", &["1"]), "tier", json!("1"), json!("9")),
        (term("tier", "Lt", &["3"]), "tier", json!("x"), json!("1")),
    ] {
        let needs = affinity(json!([term]));
        assert_held(&relabel(substrate(), needs.clone(), json!({ key: harmful })), Code::Selector);
        assert_passes(&relabel(substrate(), needs, json!({ key: harmless })));
    }
}

#[test]
fn one_matching_alternative_is_enough_unless_it_names_nodes() {
    let red = || term("team", "In", &["red"]);
    let to_blue = |needs| relabel(substrate(), needs, json!({ "team": "blue" }));
    assert_passes(&to_blue(affinity(json!([red(), term("tier", "Exists", &[])]))));

    let mut elsewhere = term("tier", "Exists", &[]);
    elsewhere["matchFields"] = by_name()["matchFields"].take();
    assert_held(&to_blue(affinity(json!([red(), elsewhere]))), Code::Selector);
    assert_held(&to_blue(affinity(json!([red(), by_name()]))), Code::Selector);
}

#[test]
fn a_daemons_pod_needs_what_its_template_does() {
    let own = affinity(json!([by_name()]));
    let template = affinity(json!([term("team", "In", &["red"])]));
    let impact = relabel(substrate(), own.and(template), json!({ "team": "blue" }));
    assert_held(&impact, Code::Selector);
}

#[test]
fn a_removal_is_judged_both_as_reaching_the_node_and_not() {
    let needs = affinity(json!([term("team", "In", &["red"]), term("tier", "DoesNotExist", &[])]));
    let impact = relabel(substrate(), needs, json!({ "team": "blue", "tier": null }));
    assert_held(&impact, Code::Selector);
}

#[test]
fn needs_that_cannot_be_read_hold_any_label_of_a_daemon_with_work() {
    let new_operator = affinity(json!([term("tier", "Near", &["2"])]));
    for needs in [Needs::Unknown, new_operator, selects_red().and(Needs::Unknown)] {
        assert_held(&relabel(substrate(), needs.clone(), json!({ "x": "y" })), Code::Selector);
        assert_eq!(relabel(daemon(0), needs, json!({ "x": "y" })).effects, []);
    }
}

#[test]
fn a_label_that_cks_drops_ends_nothing() {
    assert_passes(&relabel(substrate(), Needs::Unknown, json!({ "a.coreweave.com/x": "y" })));
}
