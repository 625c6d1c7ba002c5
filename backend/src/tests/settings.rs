//! A settings file means what its author meant, or is refused in their words.

use super::mutation::each_mutation;
use crate::{fuzz, settings::Settings};
use pooldeck_shared::{manifest, model::Role};

fn refusal(text: &str) -> String {
    format!("{:#}", Settings::parse(text.as_bytes()).err().expect(text))
}

#[test]
fn a_comma_in_a_number_is_named() {
    for (text, says) in [
        ("instanceTypes: {b200-8x: {price: 31,5}}", "line 1: The comma in 31,5 "),
        ("instanceTypes: {b200-8x: {price: 1,031.5, reserved: true}}", "The comma in 1,031.5 "),
        ("limits:\n  monthlyIncrease: {operator: 250,000}", "line 2: The comma in 250,000 "),
        ("limits: {monthlyIncrease: {admin: 1,000,000}}", "The comma in 1,000,000 "),
        (
            "instanceTypes:\n  x:\n    price: 31,5",
            "instanceTypes.x.price must be a number, but it is the text \"31,5\". Leave out the comma",
        ),
        ("instanceTypes:\n  x:\n    spotPrice: 31,5", "Leave out the comma"),
        ("writesPerMinute: 1,000", "Leave out the comma"),
    ] {
        assert!(refusal(text).contains(says), "{}", refusal(text));
    }
}

#[test]
fn nothing_between_braces_is_dropped_for_want_of_a_colon() {
    for (text, says) in [
        ("limits: {monthlyIncrease: {operator:250000}}", "operator:250000 has no value"),
        ("limits: {monthlyIncrease: {operator: 250, 000}}", "has no value"),
        ("links: [{title: Logs, prod, url: 'https://example.com'}]", "prod has no value"),
    ] {
        assert!(refusal(text).contains(says), "{}", refusal(text));
    }
    let sound =
        "tls:\nlimits: {monthlyIncrease: {operator: 250000,admin: 1.5}}\nrecord: {teamLabel: }";
    let caps = Settings::parse(sound.as_bytes()).unwrap().limits.monthly_increase;
    let roles = [Role::Viewer, Role::Operator, Role::Admin];
    assert_eq!(roles.map(|role| caps.of(role)), [None, Some(250_000.0), Some(1.5)]);
}

#[test]
fn a_number_that_can_be_read_in_two_ways_is_refused() {
    for (text, says) in [
        (
            "instanceTypes: {b200-8x: {price: 031}}",
            "b200-8x.price is 031, and YAML takes a leading",
        ),
        ("watchSeconds: 020", "watchSeconds is 020, and YAML"),
        ("reservations: [{nodes: 010}]", "reservations[0].nodes is 010, and YAML"),
        (
            "limits:\n  monthlyIncrease:\n    operator: 250.000",
            "limits.monthlyIncrease.operator is 250.000, which would be read as 250. If you mean 250000,",
        ),
        ("limits: {monthlyIncrease: {admin: 12.500}}", "read as 12.5. If you mean 12500,"),
        ("writesPerMinute: 1.000", "If you mean 1000,"),
    ] {
        assert!(refusal(text).contains(says), "{}", refusal(text));
    }
    let sound = "namespace: '031'\ndrainSeconds: 0\nlimits: {monthlyIncrease: {admin: 0.50, operator: 250_000}}\n\
                 instanceTypes: {b200-8x: {price: 31.125, spotPrice: 0.5}}";
    let settings = Settings::parse(sound.as_bytes()).unwrap();
    assert_eq!(settings.catalog().unwrap().get("b200-8x").unwrap().price, Some(31.125));
    assert_eq!(settings.limits.monthly_increase.of(Role::Operator), Some(250_000.0));
}

#[test]
fn a_forgotten_value_lifts_no_guard() {
    for (text, says) in [
        (
            "limits:\n  monthlyIncrease:\n",
            "limits.monthlyIncrease has no value, which would set no cap.",
        ),
        (
            "limits:\n  monthlyIncrease:\n    operator:\n    admin: 5",
            "monthlyIncrease.operator has no",
        ),
        ("limits: {monthlyIncrease: {operator: }}", "monthlyIncrease.operator has no value"),
        ("limits: {requireReason: }", "limits.requireReason has no value"),
        ("readOnly: # for now\nnoOpen: true", "readOnly has no value, which would allow writes."),
        ("roles:\n- role: admin\n  users: [ada]\n  clusters:", "roles[0].clusters has no value"),
        ("rbac:\n  prefix: 'pd:'\n  users:", "rbac.users has no value"),
        ("instanceTypes:\n  b200-8x:\n    price:", "b200-8x.price has no value"),
    ] {
        assert!(refusal(text).contains(says), "{}", refusal(text));
    }
    for on_purpose in ["limits: {monthlyIncrease: {}}", "readOnly: null", "protectedPools:\nlinks:"]
    {
        assert!(Settings::parse(on_purpose.as_bytes()).is_ok(), "{on_purpose}");
    }
}

#[test]
fn a_price_for_an_unknown_type_needs_its_hardware() {
    for name in ["gd-8xh100-i128", "h100"] {
        for fields in ["price: 30", "spotPrice: 10, reserved: true"] {
            let refusal = refusal(&format!("instanceTypes: {{{name}: {{{fields}}}}}"));
            for says in [&format!("{name} is not a type"), "at least gpus", "gd-8xh100ib-i128"] {
                assert!(refusal.contains(says), "{refusal}");
            }
        }
    }
    // A new type's name is often one letter from an old one's.
    let settings = Settings::parse(b"instanceTypes: {b400-8x: {gpus: 8, price: 90}}").unwrap();
    assert_eq!(settings.catalog().unwrap().get("b400-8x").unwrap().price, Some(90.0));
}

#[test]
fn a_wrong_name_is_refused_with_the_right_one() {
    for (text, says) in [
        ("readonly: true", "There is no setting readonly. Did you mean readOnly?"),
        (
            "limits: {monthlyIncrease: {owner: 5}}",
            "There is no setting limits.monthlyIncrease.owner. Remove it, or use one of: viewer, operator, admin.",
        ),
        (
            "instanceTypes: {b200-8x: {prize: 1}}",
            "There is no setting instanceTypes.b200-8x.prize. Did you mean price?",
        ),
        (
            "roles: [{role: owner}]",
            "roles[0].role must be one of viewer, operator, admin, but it is the text \"owner\".",
        ),
        ("logFormat: xml", "logFormat must be one of text, json, but it is the text \"xml\"."),
        ("tls: {certFile: a}", "tls.keyFile is missing. Add it."),
    ] {
        assert_eq!(refusal(text), says);
    }
}

#[test]
fn a_wrong_type_is_named_in_plain_words() {
    for (text, says) in [
        (
            "replicas: two",
            "replicas must be a whole number from 0 to 4294967295, but it is the text \"two\".",
        ),
        ("watchSeconds: -1", "watchSeconds must be a whole number, 0 or more, but it is -1."),
        (
            "limits: {monthlyIncrease: {operator: 250k}}",
            "limits.monthlyIncrease.operator must be a number, but it is the text \"250k\". Write it \
             without quotes, units or separators, as in 250000 or 31.5.",
        ),
        ("tls: true", "tls must be a map, but it is true."),
        (
            "roles: [{role: admin, users: ada}]",
            "roles[0].users must be a list, but it is the text \"ada\".",
        ),
    ] {
        assert_eq!(refusal(text), says);
    }
}

#[test]
fn damaged_settings_are_read_or_refused_in_plain_words() {
    let samples = [
        include_str!("../../../released/bc41694/settings-oidc.yaml"),
        "{record: {retentionMonths: 3}, limits: {monthlyIncrease: {operator: 5}}, prometheus: {url: x}}",
        "reservations: [{instanceType: x, nodes: 2, hourly: 1.5}]\ninstanceTypes: {x: {gpus: 8, spotPrice: 1}}",
    ];
    each_mutation(&samples.map(|text| manifest::read_one(text).unwrap().value()), fuzz::settings);
}
