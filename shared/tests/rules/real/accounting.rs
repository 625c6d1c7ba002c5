use super::{finding, findings, row};
use crate::world::{NOW, World, job};
use pooldeck_shared::{
    api::{Footprint, NodeRow, Placed, Supply},
    cks::label,
    findings::Owner,
    model::{Controller, Demand, Marks, Pod, Resources, rollout::is_outdated, run_of},
    record::{RunRecord, RunStory},
    review::Impact,
    time::DAY,
    workloads::pod_spec::{Cluster, Pick, Wish},
};
use serde_json::json;

fn with_gpus(name: &str, gpus: i64) -> Pod {
    let requests = Resources { gpus, milli_cpus: 8000, memory: 64 << 30 };
    Pod { owner: format!("Job/{name}").as_str().into(), requests, ..job(name) }
}

/// Allocated, stranded, idle, unavailable and unknown.
fn gpus(world: &World) -> [i64; 5] {
    let gpus = row(world).usage.gpus.unwrap();
    [gpus.allocated, gpus.stranded, gpus.idle, gpus.unavailable, gpus.unknown]
}

fn node_rows(world: &World) -> Vec<NodeRow> {
    world.hosts.iter().map(|host| NodeRow::new(host, None, true, &world.catalog)).collect()
}

#[test]
fn one_gpu_notebooks_strand_the_rest_and_would_fit_on_few_nodes() {
    let notebooks =
        (0..24).fold(World::new(24, 0), |world, node| world.pod(node, with_gpus("nb", 1)));
    assert_eq!(gpus(&notebooks), [24, 168, 0, 0, 0]);
    let packing = row(&notebooks).usage.packing.unwrap();
    assert_eq!((packing.fits_on, packing.nodes_with_work), (3, 24));

    let too_wide = (0..3).fold(World::new(3, 0), |world, node| world.pod(node, with_gpus("x", 5)));
    assert_eq!((gpus(&too_wide)[1], row(&too_wide).usage.packing), (9, None));
    let mut hungry = with_gpus("x", 1);
    hungry.requests.memory = 1500 << 30;
    let by_memory = World::new(2, 0).pod(0, hungry.clone()).pod(1, hungry);
    assert_eq!(row(&by_memory).usage.packing, None);
}

#[test]
fn each_gpu_is_of_exactly_one_kind() {
    let world = World::new(5, 1)
        .pod(1, with_gpus("small", 2))
        .pod(2, with_gpus("stuck", 3))
        .cordon(2, Some("GPUFault"))
        .node(3, |node| node.allocatable.gpus = 7);
    assert_eq!(gpus(&world), [13, 6, 15, 6, 0]);
}

#[test]
fn gpus_that_slurm_and_a_pod_both_request_count_once() {
    let slurmd = Pod { slurm: true, owner: "NodeSet/gpu".into(), ..job("slurmd") };
    assert_eq!(gpus(&World::new(1, 1).pod(0, slurmd))[0], 8);
}

#[test]
fn shared_or_claimed_gpus_are_unknown_and_never_above_the_nodes() {
    let mut sliced = with_gpus("mig", 0);
    sliced.has_uncounted_gpus = true;
    let mig = World::new(2, 1).pod(1, sliced);
    assert_eq!((gpus(&mig), row(&mig).usage.gpus_in_use), ([8, 0, 0, 0, 8], None));
    assert_eq!(Footprint::all(node_rows(&mig).iter())[1].gpus, None);

    let time_sliced = World::new(1, 0).node(0, |node| node.allocatable.gpus = 32);
    assert_eq!(gpus(&time_sliced), [0, 0, 8, 0, 0]);
    assert_eq!(gpus(&time_sliced.pod(0, with_gpus("many", 20))), [0, 0, 0, 0, 8]);
}

#[test]
fn the_fleets_row_keeps_what_is_known_beside_one_shared_node() {
    let world = World::new(42, 30).pod(41, Pod { has_uncounted_gpus: true, ..with_gpus("mig", 0) });
    let placed = Placed { cluster: "c", zone: None, row: &row(&world), knows_queues: true };
    let gpus = Supply::all([placed], &world.catalog)[0].gpus.unwrap();
    assert_eq!([gpus.allocated, gpus.idle, gpus.unknown], [240, 88, 8]);
}

#[test]
fn gpus_that_a_ready_node_does_not_offer_are_unavailable_and_a_finding() {
    let offering = |gpus| World::new(1, 0).node(0, |node| node.allocatable.gpus = gpus).later(DAY);
    assert_eq!([gpus(&offering(0)), gpus(&offering(7))], [[0, 0, 0, 8, 0], [0, 0, 7, 1, 0]]);
    for world in [offering(0), offering(7)] {
        assert_eq!(finding(&world, "missing-gpus").owner, Owner::Coreweave);
    }
    let member = offering(7).pod(0, job("train"));
    let story = RunStory::new(RunRecord::new("Job/train in ml", NOW), Vec::new());
    let hosts = [(&member.hosts[0], Some(&member.pool))];
    let story = story.with_present(&hosts, None, &[], &member.catalog);
    assert_eq!(story.at_risk[0].why, "It offers 7 of its 8 GPUs.");
}

#[test]
fn a_pod_past_its_grace_period_is_stuck_terminating() {
    let world = World::new(1, 0).pod(0, Pod { terminates_at: Some(NOW + 30), ..job("old") });
    assert!(findings(&world).is_empty());
    assert_eq!(finding(&world.later(DAY), "stuck-terminating").owner, Owner::You);
}

#[test]
fn coreweaves_pods_and_static_pods_are_not_work_and_leave_room() {
    let agent = |namespace: &str, owner: &str| Pod {
        namespace: namespace.into(),
        owner: owner.into(),
        ..with_gpus("a", 0)
    };
    let mut world = World::new(3, 0)
        .pod(0, Pod { namespace: "cw-hpc-verification".into(), ..job("test") })
        .pod(1, agent("kube-system", "Deployment/konnectivity"))
        .pod(2, agent("default", "Node/g2"));
    assert!(node_rows(&world).iter().all(|row| row.workloads == Some(Vec::new())));
    assert_eq!((gpus(&world), row(&world).usage.idle_nodes), ([0, 0, 24, 0, 0], Some(3)));
    assert_eq!(
        Impact::of_delete(&world.review_scene()).effects[0].title,
        "No workloads are running"
    );

    world = world.label(0, label::POOL, "p");
    let wish = |value: &str| Wish {
        by: Pick::Pool,
        value: value.into(),
        job: true,
        name: "x".into(),
        image: "x".into(),
        gpus: None,
        driver: None,
    };
    let (pools, hosts) = ([&world.pool], [&world.hosts[0]]);
    let cluster = Cluster::new(&pools, &hosts, true, &world.catalog);
    assert_eq!(cluster.place(&wish("p")).unwrap().with_room, Some(1));
    assert!(cluster.place(&wish("deleted")).unwrap_err().contains("There is no pool"));

    // Users do install things there, and one that holds GPUs computes something.
    let in_kube_system = Pod { namespace: "kube-system".into(), ..job("mine") };
    assert!(in_kube_system.is_work());
}

#[test]
fn empty_labels_on_cpu_nodes_are_absent() {
    let revision = json!([{ "nodeProfile": "a", "summary": ["NCore Version: 2.26.0", "GPU Driver Version: 580.1"] }]);
    let mut world = World::new(1, 0)
        .set("status.nodeProfile", "a")
        .set("status.nodeConfigurationRevisions", revision);
    for key in [label::GPU_CLASS, label::DRIVER, label::FABRIC, label::NVLINK_DOMAIN] {
        world = world.label(0, key, "");
    }
    world = world.label(0, label::NCORE, "2.26.0");
    let node = &world.hosts[0].node;
    assert_eq!(is_outdated(node, world.pool.status.active_revision()), Some(false));
    assert_eq!((node.fabric(), node.nvlink_domain()), (None, None));
    let hosts = [&world.hosts[0]];
    assert!(Cluster::new(&[], &hosts, true, &world.catalog).choices().gpu_classes.is_empty());
}

#[test]
fn a_run_has_the_name_that_its_user_gave() {
    let gang = [("kueue.x-k8s.io/pod-group-name", "gang")];
    let mpi = [
        ("training.kubeflow.org/operator-name", "mpi-operator"),
        ("training.kubeflow.org/job-name", "pi"),
    ];
    let submitter =
        [("ray.io/originated-from-crd", "RayJob"), ("ray.io/originated-from-cr-name", "tune")];
    type Case<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str)], &'a str);
    let cases: [Case; 15] = [
        ("Job", "atlas-workers-3", &[("jobset.sigs.k8s.io/jobset-name", "atlas")], "JobSet/atlas"),
        (
            "StatefulSet",
            "chat-2",
            &[("leaderworkerset.sigs.k8s.io/name", "chat")],
            "LeaderWorkerSet/chat",
        ),
        ("RayCluster", "tune-x7k2p", &[], "RayJob/tune"),
        ("Job", "tune", &submitter, "RayJob/tune"),
        ("RayCluster", "chat-x7k2p", &[("ray.io/serve", "true")], "RayService/chat"),
        ("Job", "pi-launcher", &mpi, "MPIJob/pi"),
        ("", "", &gang, "PodGroup/gang"),
        ("", "", &[("skypilot-cluster-name", "sky")], "SkyPilot/sky"),
        ("", "", &[], ""),
        ("RayCluster", "shared", &[], "RayCluster/shared"),
        ("PyTorchJob", "bert", &[], "PyTorchJob/bert"),
        ("Job", "nightly-29999940", &[], "CronJob/nightly"),
        ("Job", "train-20261225", &[], "Job/train-20261225"),
        ("Job", "seed-99999999", &[], "Job/seed-99999999"),
        ("ReplicaSet", "api-6d4b7", &[("pod-template-hash", "6d4b7")], "Deployment/api"),
    ];
    for (kind, name, labels, run) in cases {
        let label =
            |key: &str| labels.iter().find(|(known, _)| *known == key).map(|(_, value)| *value);
        let controller = (!kind.is_empty()).then(|| Controller::new(kind, name));
        assert_eq!(
            run_of(controller, Marks { label: &label, annotation: &|_| None }, Some(NOW)),
            run
        );
    }
}

#[test]
fn a_run_shows_its_age_and_the_gpus_that_it_requests() {
    let mut old = with_gpus("train-1", 2);
    old.created = Some(NOW - 9 * DAY);
    let world = World::new(2, 0).pod(0, old).pod(1, with_gpus("train-10", 4));
    let runs = Footprint::all(node_rows(&world).iter());
    assert_eq!((runs[1].nodes, runs[1].gpus, runs[1].since), (1, Some(2), Some(NOW - 9 * DAY)));
    assert_eq!(
        Impact::of_delete(&world.review_scene()).effects[0].evidence,
        ["Job/train-10 in ml: 1 Pod, 4 GPUs", "Job/train-1 in ml: 1 Pod, 2 GPUs, 9d old"]
    );
}

#[test]
fn requests_add_up_as_the_scheduler_counts() {
    let of = |milli_cpus, gpus| Resources { milli_cpus, gpus, memory: 0 };
    let mut demand = Demand::default();
    demand.add_init_container(of(3, 0));
    demand.add_lasting_container(of(2, 1));
    demand.add_init_container(of(4, 4));
    demand.add_lasting_container(of(1, 2));
    assert_eq!(demand.total(of(0, 0), of(0, 0)), of(6, 5));
    assert_eq!(demand.total(of(50, 0), of(1, 0)), of(51, 5));
}

#[test]
fn nodes_without_a_price_are_counted_apart_and_not_as_free() {
    let world = World::new(3, 0).set("spec.instanceType", "no-such-type");
    let summary = pooldeck_shared::api::Summary::of([&row(&world)], &world.catalog);
    assert_eq!((summary.unpriced_nodes, row(&world).hourly()), (3, None));
}
