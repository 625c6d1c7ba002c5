//! Tickets, prices, links, queues, and the tools that manage a pool.

use super::{findings, row};
use crate::world::{NOW, World};
use pooldeck_shared::{
    api::{
        TimelineKind, TimelineRow,
        links::{Link, Subject, links},
        ticket::Ticket,
    },
    cks::label,
    manifest::{read_one, schema::Schema, validate::Rules},
    model::{
        Pod, Pool, Resources,
        queues::{Queues, Workload},
    },
    workloads::fuzzball::{self, Choice, FileKind},
};
use serde_json::{Value, json};

#[test]
fn a_manager_is_known_by_exact_keys() {
    let writer = |name: &str| json!({ "managedFields": [{ "manager": name }] });
    let owner = |controller| json!({ "ownerReferences": [{ "kind": "SunkCluster", "controller": controller }] });
    for (metadata, manager) in [
        (json!({ "labels": { "helmholtz.de/team": "a", "notargocd.io/x": "b" } }), None),
        (writer("helmholtz"), None),
        (owner(false), None),
        (owner(true), Some("SunkCluster")),
        (writer("pulumi-kubernetes-a1b2c3d4"), Some("Pulumi")),
        (json!({ "labels": { "app.kubernetes.io/managed-by": "pulumi" } }), Some("Pulumi")),
        (json!({ "annotations": { "meta.helm.sh/release-name": "a" } }), Some("Helm")),
        (writer("helm-controller"), Some("Flux")),
        (writer("argocd-controller"), Some("Argo CD")),
        (writer("Terraform"), Some("Terraform")),
    ] {
        assert_eq!(
            Pool::of(&json!({ "metadata": metadata })).manager.as_deref(),
            manager,
            "{metadata}"
        );
    }
}

#[test]
fn a_ticket_has_the_real_zone_and_leads_with_its_subject() {
    let world = World::new(60, 60).label(0, label::ZONE, "129");
    let ticket = |world: &World, zone, rows: &[TimelineRow]| {
        Ticket::new("c", zone, world.scene()).for_findings(&findings(world), rows)
    };
    assert!(ticket(&world, None, &[]).contains("- Zone: unknown\n"));
    assert!(ticket(&world, Some("US-EAST-04A"), &[]).contains("- Zone: US-EAST-04A\n"));

    let lost = TimelineRow {
        workloads: vec!["JobSet/atlas in ml".into()],
        at: NOW - 60,
        kind: TimelineKind::Lost,
        text: "g99 left".into(),
    };
    let text = ticket(&world, None, &[lost]);
    let line = text.lines().position(|line| line.contains("g99 left | JobSet/atlas in ml"));
    assert!(text.starts_with("# p: 1 Node was lost") && line.unwrap() < 15, "{text}");
    assert!(
        ticket(&world.set("status.currentNodes", "many"), None, &[]).contains("current unknown")
    );
}

#[test]
fn spot_has_its_own_price_and_the_control_plane_has_none() {
    let world = World::new(2, 2);
    let spot = world.clone().set("spec.computeClass", "spot");
    assert_eq!((row(&world).price, row(&spot).price), (Some(49.24), Some(19.71)));
    assert_eq!(spot.prices.origin(&spot.pool), "Public spot price of August to October 2026");
    assert_eq!(row(&spot.set("spec.instanceType", "rtxp6000-8x-v2")).price, None);
    assert_eq!(row(&world.set("metadata.name", "cpu-control-plane")).hourly(), Some(0.0));
}

#[test]
fn scheduling_priority_is_a_known_field_of_32_bits() {
    let world = World::new(0, 0);
    let rules = Rules { schema: Schema::documented(), catalog: &world.catalog };
    let remarks = |value: &str| {
        let text = format!(
            "apiVersion: compute.coreweave.com/v1alpha1\nkind: NodePool\nmetadata: {{name: p}}\n\
             spec: {{instanceType: b200-8x, targetNodes: 1, schedulingPriority: {{value: {value}}}}}"
        );
        rules.check_file(&text).1.len()
    };
    assert_eq!(["-5", "2147483647", "2147483648", "high"].map(remarks), [0, 0, 1, 1]);
}

#[test]
fn fuzzball_says_when_a_type_reaches_two_pools_and_leaves_unreadable_files_alone() {
    let world = World::new(0, 0);
    let pools = [world.pool.clone(), world.clone().set("metadata.name", "q").pool];
    let choices = [Choice { pool: &pools[0], by_type: true, dynamic: false }];
    let (_, values) = fuzzball::generate_at("", "", &choices, &world.prices);
    let remarks =
        fuzzball::check(FileKind::Values, &values, &read_one(&values).unwrap(), None, Some(&pools));
    assert!(remarks[0].message.contains("reaches 2 pools"), "{remarks:?}");

    for text in ["a: [", "- a list\n", "a: 1\n---\nb: 2\n", "definitions: {id: x}\n", "just words"]
    {
        let (definitions, values) = fuzzball::generate_at(text, "", &choices, &world.prices);
        assert_eq!((definitions.as_str(), values.as_str()), (text, ""));
    }
    assert_eq!(fuzzball::obstacle("# only a comment\n", ""), None);
}

#[test]
fn links_are_filled_with_escaped_names_or_left_out() {
    let link =
        |url: &str| serde_json::from_value::<Link>(json!({ "title": "Ours", "url": url })).unwrap();
    let own =
        [link("https://wiki.example.com/{cluster}/{pool}"), link("https://example.com/?n={node}")];
    let world = World::new(1, 0).label(0, label::CLUSTER, "prod");
    let mut subject = Subject { cluster: "a/b&{pool}", pool: Some("p"), ..Subject::default() };
    let urls =
        |subject: &Subject| Vec::from_iter(links(subject, &own).into_iter().map(|link| link.url));
    assert_eq!(urls(&subject)[0], "https://wiki.example.com/a%2Fb%26%7Bpool%7D/p");
    assert_eq!(urls(&subject).len(), 2);

    subject.zone = Some("US-EAST-04A");
    subject.any_node = Some(&world.hosts[0].node);
    subject.node = Some("g0");
    let console = "https://console.coreweave.com/zones/US-EAST-04A/clusters/prod/node-pools";
    assert_eq!(urls(&subject)[..2], ["https://example.com/?n=g0", console]);

    let faults = ["javascript:alert(1)", "https://a/{pol}", "https://a/?q={\"n\":\"{node}\"}"];
    assert_eq!(faults.map(|url| link(url).fault().is_some()), [true, true, false]);
}

#[test]
fn a_queue_counts_the_gpus_of_what_is_active_and_not_admitted() {
    let workload = |queue: &str, active: bool, condition: &str, gpus: Value| {
        json!({
            "metadata": { "namespace": "ml" },
            "spec": { "queueName": queue, "active": active, "podSets": [
                { "count": 4, "template": { "spec": gpus } },
                { "template": { "spec": 1 } },
            ] },
            "status": { "conditions": [{ "type": condition, "status": "True" }] },
        })
    };
    let all = [
        workload("a", true, "", json!(8)),
        workload("a", true, "QuotaReserved", json!(1)),
        workload("a", true, "Admitted", json!(8)),
        workload("a", true, "Finished", json!(8)),
        workload("a", false, "", json!(8)),
        workload("mistyped", true, "", json!("mig")),
    ];
    let pod_of = |template: &Value| {
        let requests = Resources { gpus: template["spec"].as_i64()?, ..Resources::default() };
        Some(Pod { requests, ..Pod::default() })
    };
    let mut on_hold = workload("a", true, "", json!(8));
    on_hold["status"]["conditions"] =
        json!([{ "type": "QuotaReserved", "status": "False", "reason": "OnHold" }]);
    let waiting = all.iter().chain([&on_hold]).map(|each| Workload::of(each, pod_of)).collect();
    let local =
        json!({ "metadata": { "namespace": "ml", "name": "a" }, "spec": { "clusterQueue": "c" } });
    let queues = Queues::of(&[local], waiting).queues.unwrap();
    let summary = queues
        .iter()
        .map(|queue| (&*queue.name, queue.cluster_queue.as_deref(), queue.waiting_gpus));
    assert_eq!(Vec::from_iter(summary), [("mistyped", None, None), ("a", Some("c"), Some(38))]);
}
