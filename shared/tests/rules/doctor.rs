//! The doctor's parts that need no cluster. `backend/src/tests/doctor.rs` breaks each assumption.

use pooldeck_shared::{
    findings::doctor::{Cwic, Need, PERMISSIONS, Report, Survey, Verdict},
    manifest::read_one,
    model::Catalog,
};
use serde_json::Value;
use std::collections::BTreeSet;

fn grants(role: &str) -> BTreeSet<String> {
    let role = read_one(role).unwrap().value();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut grants = BTreeSet::new();
    for rule in list(&role["rules"]) {
        for resource in list(&rule["resources"]) {
            let group = &rule["apiGroups"][0];
            grants.extend(
                list(&rule["verbs"]).iter().map(|verb| format!("{verb} {group} {resource}")),
            );
        }
    }
    grants
}

#[test]
fn the_shipped_role_is_what_the_doctor_asks_for_and_only_reads() {
    let survey = Survey {
        permissions: PERMISSIONS.map(|permission| (permission, false)).into(),
        ..Survey::default()
    };
    let report = Report::of(&survey, &Catalog::default());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/read-only-role.yaml");
    let shipped = grants(&std::fs::read_to_string(path).unwrap());
    assert_eq!(grants(&report.missing_role.unwrap()), shipped);
    let writes = PERMISSIONS.iter().filter(|permission| permission.need == Need::Writing);
    assert_eq!(grants(&report.missing_write_role.unwrap()).len(), writes.count());
}

#[test]
fn what_could_not_be_read_confirms_nothing() {
    let report = Report::of(&Survey::default(), &Catalog::default());
    assert_eq!(report.count(Verdict::Confirmed), 0);
    assert!(report.text().contains("no pools (they could not be read)"));
}

#[test]
fn of_cwics_output_only_the_version_is_kept() {
    let detail = |cwic| {
        let survey = Survey { cwic, ..Survey::default() };
        let check = Report::of(&survey, &Catalog::default()).checks.pop().unwrap();
        (check.verdict, check.detail)
    };
    let (verdict, said) =
        detail(Cwic::Printed("via 10.1.2.3 as acme\ncwic v1.46.0 (/home/acme)".into()));
    assert_eq!((verdict, said.ends_with("Its version is 1.46.0.")), (Verdict::Confirmed, true));
    assert_eq!(detail(Cwic::Printed("acme".into())).0, Verdict::Contradicted);
    assert_eq!(detail(Cwic::Failed).0, Verdict::Contradicted);
    assert_eq!(detail(Cwic::Absent).0, Verdict::NotSeen);
}
