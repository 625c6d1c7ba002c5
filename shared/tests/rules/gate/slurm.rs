use super::*;
use pooldeck_shared::model;
use serde_json::json;

fn slurmd(node_set: &str) -> model::Pod {
    let mut pod = job("slurmd");
    pod.slurm = true;
    pod.node_set = Some(node_set.into());
    pod
}

#[test]
fn a_pool_with_the_name_of_its_node_set_may_be_put_back_by_the_operator() {
    let is_warned = |pod: model::Pod| {
        let world = World::new(2, 0).pod(0, pod);
        let impacts =
            [edit(&world, json!({ "targetNodes": 3 })), Impact::of_delete(&world.review_scene())];
        impacts.map(|impact| impact.has(Code::Operator))
    };
    assert_eq!(is_warned(slurmd("p")), [true; 2]);
    assert_eq!(is_warned(slurmd("p").anonymous()), [true; 2]);
    assert_eq!(is_warned(slurmd("another")), [false; 2]);
}
