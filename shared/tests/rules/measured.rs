//! Whose GPUs a measurement is of.

use crate::world::{World, job};
use pooldeck_shared::model::{Activity, GpuGroup, Measured, MeasuredNode};

/// The figures of the Node and of its Pods `a` and `b`, of the namespace `ml`.
fn figures(groups: &[(&str, &str, u32, Option<u8>)]) -> [Option<u8>; 3] {
    let group = |(namespace, pod, gpus, percent): &(&str, &str, u32, Option<u8>)| GpuGroup {
        namespace: (*namespace).into(),
        pod: (*pod).into(),
        gpus: *gpus,
        activity: percent.map(|percent| Activity { percent, unused_for: None }),
    };
    let node = MeasuredNode { groups: groups.iter().map(group).collect() };
    let measured = Measured { nodes: [("g0".into(), node)].into(), ..Measured::default() };
    let mut host = World::new(1, 0).pod(0, job("a")).pod(0, job("b")).hosts.remove(0);
    measured.annotate(&mut host);
    let of_pod = |place: usize| Some(host.pods[place].activity?.percent);
    [host.gpu_percent, of_pod(0), of_pod(1)]
}

#[test]
fn a_pod_gets_the_narrowest_figure_that_the_series_give_and_never_its_neighbours() {
    let by_pod = [("ml", "a", 6, Some(100)), ("ml", "b", 2, Some(0))];
    assert_eq!(figures(&by_pod), [75, 100, 0].map(Some));
    assert_eq!(figures(&by_pod[..1]), [Some(100), Some(100), None]);
    let by_namespace = [("ml", "", 4, Some(80)), ("", "", 4, Some(0))];
    assert_eq!(figures(&by_namespace), [40, 80, 80].map(Some));
    let of_the_exporter = [("gpu-operator", "dcgm-exporter-x", 8, Some(30))];
    assert_eq!(figures(&of_the_exporter), [Some(30); 3]);
    let impossible = [("ml", "a", 4, None), ("", "", 4, Some(0))];
    assert_eq!(figures(&impossible), [Some(0), None, None]);
}
