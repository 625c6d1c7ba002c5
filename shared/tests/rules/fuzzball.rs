use crate::world::World;
use pooldeck_shared::{
    manifest::read_one,
    model::{Catalog, PriceList},
    workloads::fuzzball::{Choice, check, generate_at, kind_of},
};

fn codes(definitions: &str, values: &str) -> Vec<String> {
    let known = read_one(definitions).unwrap().value();
    let check = |text| {
        let tree = read_one(text).unwrap();
        check(
            kind_of(&tree.value()).unwrap(),
            text,
            &tree,
            known["definitions"].as_array().map(Vec::as_slice),
            Some(&[World::new(0, 0).pool]),
        )
    };
    [definitions, values].into_iter().flat_map(check).map(|remark| remark.code).collect()
}

fn add(definitions: &str, values: &str, by_type: bool) -> (String, String) {
    generate_at(
        definitions,
        values,
        &[Choice { pool: &World::new(0, 0).pool, by_type, dynamic: true }],
        &PriceList::of(&Catalog::default()),
    )
}

#[test]
fn generated_files_pass_the_check_and_carry_the_cost() {
    let (definitions, values) = add("", "", false);
    assert_eq!(codes(&definitions, &values), [""; 0]);
    assert_eq!(definitions.matches("costPerHour: 49.24").count(), 2);
}

#[test]
fn mistakes_across_the_files_are_found() {
    let (definitions, values) = add("", "", false);
    assert_eq!(
        codes(&definitions, &values.replace("p-static", "q-static")),
        ["fuzzball-definition"]
    );
    assert_eq!(
        codes(&definitions, &values.replace("node-pool: p", "node-pool: q")),
        ["fuzzball-no-pool"]
    );
    assert_eq!(
        codes(&definitions.replace("gd-8xh100ib-i128-dynamic", "p-static"), &values),
        ["fuzzball-duplicate"]
    );
    let (definitions, values) = add(&definitions, &format!("# mine\n{values}"), true);
    assert_eq!(
        (codes(&definitions, &values), values.starts_with("# mine")),
        (vec!["fuzzball-overlap".into()], true)
    );
}
