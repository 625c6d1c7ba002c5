use super::{HEAD, found, patch, pool};
use pooldeck_shared::{
    manifest::{schema::Schema, validate::Rules},
    model::Catalog,
    repository::{Checked, Origin, SourceFile, Unplannable, check, definitions, pair_up},
};

const OVERLAY: &str = "resources: [../base]\npatches:\n- path: size.yaml\n";

fn checked(files: &[SourceFile]) -> Checked {
    check(files, Rules { schema: Schema::documented(), catalog: &Catalog::default() })
}

fn codes(files: &[(&str, &str)]) -> Vec<String> {
    checked(&found(files)).findings.into_iter().map(|each| each.remark.code).collect()
}

fn kustomized(spec: &str) -> Vec<SourceFile> {
    found(&[
        ("./base/kustomization.yaml", "resources: [a.yaml]"),
        ("./base/a.yaml", &pool("a", 2)),
        ("./live/kustomization.yaml", OVERLAY),
        ("./live/size.yaml", &patch("a", spec)),
    ])
}

#[test]
fn a_patch_is_judged_as_part_of_its_pool() {
    let sound = checked(&kustomized("{targetNodes: 8}"));
    assert_eq!((sound.pools, sound.findings), (1, Vec::new()));
    for spec in ["{targetNodes: -8}", "{targetNode: 8}", "{targetRacks: 1}"] {
        let findings = checked(&kustomized(spec)).findings;
        assert_eq!(
            findings.iter().map(|each| &each.file).collect::<Vec<_>>(),
            ["./live/size.yaml"]
        );
    }
    // Where no kustomization names it, it is a pool that lacks a field.
    assert_eq!(codes(&[("size.yaml", &patch("a", "{targetNodes: 8}"))]), ["required"]);
}

#[test]
fn what_is_not_ours_is_passed_over_whatever_is_wrong_with_it() {
    let pod = "kind: Pod\napiVersion: v1\nspec:\n  {{- if .Values.x }}\n  compute.coreweave.com/node-pool: a";
    let karpenter = "apiVersion: karpenter.sh/v1\nkind: NodePool\n\tspec: [";
    let huge = format!("data: {}", "x".repeat(2 << 20));
    let mut files = found(&[("pod.yaml", pod), ("k.yaml", karpenter), ("huge.json", &huge)]);
    files.push(SourceFile::new("latin.yaml", b"name: caf\xe9", Origin::Found));
    assert_eq!(checked(&files).findings, []);
}

#[test]
fn a_charts_own_pools_are_said_to_be_unchecked() {
    let template = pool("{{ .Values.name }}", 2);
    let chart = found(&[("c/Chart.yaml", "name: c"), ("c/templates/a.yaml", &template)]);
    let result = checked(&chart);
    assert_eq!((result.pools, result.errors, result.warnings), (0, 0, 1));
    assert_eq!(codes(&[("a.yaml", &template)]), ["template"]);
}

#[test]
fn what_is_meant_to_be_ours_fails_however_it_is_wrong() {
    let definition =
        "- id: a\n  provisioner: static\n  provisionerSpec: {condition: 'true', costPerHour: 1}\n";
    for text in [
        pool("a", 2).replace("coreweave.com", "coreweave.cloud"),
        pool("a", 2).replace("  name", "\tname"),
        format!("{}# {}\n", pool("a", 2), "x".repeat(2 << 20)),
        format!("definitions:\n{}", definition.replace("  provisioner:", "   provisioner:")),
        format!("definition:\n{definition}"),
    ] {
        assert!(checked(&found(&[("a.yaml", &text)])).errors > 0, "{:.200}", text);
    }
}

#[test]
fn an_error_after_many_warnings_is_counted_and_shown() {
    let warned = |index| pool(&format!("p{index}"), 1).replace("b200-8x", "not-in-catalog");
    let mut documents: Vec<String> = (0..250).map(warned).collect();
    documents.push(pool("last", -1));
    let result = checked(&found(&[("all.yaml", &documents.join("---\n"))]));
    assert_eq!((result.errors, result.warnings, result.findings.len()), (1, 250, 200));
    assert_eq!(result.findings[199].remark.code, "range");
}

#[test]
fn pools_in_large_rendered_output_keep_their_lines() {
    let other = format!("kind: ConfigMap\ndata:\n{}", "  key: some value\n".repeat(80_000));
    let text = format!("{other}---\n{}", pool("a", -1));
    let result = checked(&[SourceFile::new("-", text.as_bytes(), Origin::Piped)]);
    assert_eq!(result.findings[0].remark.place.line, text.lines().count());
}

#[test]
fn files_that_are_changed_on_their_way_are_not_planned() {
    let template =
        format!("{HEAD}metadata: {{name: a}}\nspec:\n  targetNodes: {{{{ .Values.n }}}}");
    let prefixed = "resources: [a.yaml]\nnamePrefix: live-";
    let beside_a = |path, text| found(&[(path, text), ("live/a.yaml", &pool("a", 2))]);
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
                spec: {patches: [{target: {kind: NodePool}, patch: x}]}";
    for (files, command) in [
        (beside_a("live/kustomization.yaml", "resources: []"), "leaves out live/a.yaml"),
        (beside_a("live/kustomization.yaml", "resources: [a.yaml, ../base]"), "takes in ../base"),
        (beside_a("flux.yaml", flux), "has Flux patch a"),
        (kustomized("{targetNodes: 8}"), "kubectl kustomize ./live |"),
        (found(&[("kustomization.yaml", prefixed), ("a.yaml", &pool("a", 2))]), "kustomize . |"),
        (found(&[("Chart.yaml", "name: c"), ("templates/a.yaml", &template)]), "helm template"),
    ] {
        let Err(Unplannable::NotRendered(advice)) = definitions(&files) else {
            panic!("{command}")
        };
        assert!(advice.contains(command), "{advice}");
    }
    let listed = found(&[("kustomization.yaml", "resources: [a.yaml]"), ("a.yaml", &pool("a", 2))]);
    assert_eq!(definitions(&listed).unwrap().len(), 1);
}

#[test]
fn a_broken_or_repeated_pool_stops_the_plan_and_is_never_a_removal() {
    for second in [pool("a", 3), pool("b", 2).replace("  name", "\tname")] {
        let files = found(&[("a.yaml", &pool("a", 2)), ("b.yaml", &second)]);
        assert!(matches!(definitions(&files), Err(Unplannable::Invalid(_))));
    }
}

#[test]
fn a_pool_that_moves_or_gains_its_namespace_is_the_same_pool() {
    let base = found(&[("a.yaml", &pool("a", 2)), ("b.yaml", &pool("b", 2))]);
    let now = found(&[("moved.yaml", &pool("a", 2).replace("spec:", "  namespace: ml\nspec:"))]);
    let pairs = pair_up(definitions(&now).unwrap(), definitions(&base).unwrap());
    let sides: Vec<_> =
        pairs.iter().map(|pair| (pair.now.is_some(), pair.base.is_some())).collect();
    assert_eq!(sides, [(true, true), (false, true)]);
}

#[test]
fn an_empty_file_is_a_warning_if_it_was_asked_for() {
    for text in ["", "\n", "# to do\n---\n"] {
        let warnings =
            |origin| checked(&[SourceFile::new("p.yaml", text.as_bytes(), origin)]).warnings;
        assert_eq!(
            [Origin::Named, Origin::Piped, Origin::Found].map(warnings),
            [1, 1, 0],
            "{text:?}"
        );
    }
}
