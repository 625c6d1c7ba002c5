//! Small rules that only the pages ask.

use crate::world::World;
use pooldeck_shared::{
    api::{
        Activity, COLUMNS, ClusterInfo, Health, Newest, NodeRow, NodeStatus, PoolRow, TimelineKind,
        TimelineRow,
    },
    model::Condition,
    record::{Blame, Change, Event, EventKind, Incident},
    repository::proposal::plain_title,
};
use serde_json::json;

fn event(at: i64, kind: EventKind, node: &str) -> Event {
    Event::new(at.to_string(), at, kind, "p", node)
}

fn times(activity: &[Activity]) -> Vec<i64> {
    activity.iter().map(Activity::at).collect()
}

#[test]
fn activity_ends_where_a_paged_list_does() {
    let items = [900, 500, 100].map(|at| Change::new(at, "ada", "Edit", "p")).into();
    let changes = Newest { items, has_older: false };
    let items = [800, 400].map(|at| event(at, EventKind::Joined, "a")).into();
    let mut recorded = Newest { items, has_older: true };
    assert_eq!(times(&Activity::merge(&changes, &recorded, &[], &[])), [900, 800, 500, 400]);
    recorded.has_older = false;
    assert_eq!(Activity::merge(&changes, &recorded, &[], &[]).len(), 5);
}

#[test]
fn activity_takes_from_the_timeline_only_what_the_record_lacks() {
    let row = |at, kind, text: &str| TimelineRow { at, kind, text: text.into(), workloads: vec![] };
    let timeline = [
        row(30, TimelineKind::Lost, "a left after a GPU fault"),
        row(20, TimelineKind::Joined, "b joined"),
        row(10, TimelineKind::Joined, "a joined"),
    ];
    let recorded = Newest { items: vec![event(11, EventKind::Joined, "a")], has_older: false };
    assert_eq!(
        times(&Activity::merge(&Newest::default(), &recorded, &timeline, &[])),
        [30, 20, 11]
    );
}

#[test]
fn activity_has_a_join_once() {
    let announced = |at, node: &str| pooldeck_shared::model::KubeEvent {
        object: "p".into(),
        reason: "CWNodeRegistered".into(),
        message: format!("Node {node} joined"),
        warning: false,
        count: 1,
        at,
    };
    let recorded = Newest { items: vec![event(11, EventKind::Joined, "a")], has_older: false };
    let kubernetes = [announced(12, "ab"), announced(10, "a")];
    assert_eq!(times(&Activity::merge(&Newest::default(), &recorded, &[], &kubernetes)), [12, 11]);
}

#[test]
fn a_condition_is_fine_only_if_it_is_known_to_be() {
    let condition = |kind: &str, status: &str, reason: &str| {
        Condition::of(&json!({ "type": kind, "status": status, "reason": reason }))
    };
    assert!(condition("Quota", "True", "Under").is_fine_for_pool());
    assert!(condition("PrefillEnabled", "False", "DisabledByUser").is_fine_for_pool());
    assert!(!condition("NodeReconfigurationRequired", "False", "InternalError").is_fine_for_pool());
    assert!(!condition("Novel", "True", "Valid").is_fine_for_pool());
    assert!(condition("DiskPressure", "False", "").is_fine_for_node());
    assert!(!condition("Ready", "False", "").is_fine_for_node());
    assert!(!condition("DiskPressure", "Unknown", "").is_fine_for_node());
}

#[test]
fn a_plain_title_has_no_text_of_the_wish() {
    let title = |wish| plain_title("p", Some(&wish));
    assert_eq!(title(json!({ "spec": { "targetRacks": 1 } })), "Scale p to 1 rack");
    assert_eq!(title(json!({ "spec": { "secret": 1 } })), "Change the Node Pool p");
    assert_eq!(title(json!({ "metadata": { "name": "secret" } })), "Add the Node Pool p");
    assert_eq!(title(json!(null)), "Delete the Node Pool p");
}

#[test]
fn a_busy_node_that_cks_counts_as_idle_says_so() {
    let world = World::new(1, 0);
    let row = NodeRow::new(&world.hosts[0], None, true, &world.catalog);
    let row = NodeRow { status: NodeStatus::Busy, active: Some(false), ..row };
    let active = COLUMNS.iter().find(|column| column.id == "active").unwrap();
    assert_eq!(active.words(&row), "No. It has work, but CKS counts it as idle.");
}

#[test]
fn a_pool_with_an_open_incident_is_not_healthy() {
    let row = PoolRow::new(&World::new(1, 0).scene(), &[], 0, false);
    let row = PoolRow { health: Health::Healthy, ..row };
    let health_after_one_in = |pool: &str| {
        let incident = Incident {
            id: "1".into(),
            at: 0,
            pool: pool.into(),
            nodes: vec!["a".into()],
            node_count: 1,
            workloads: vec!["Job/train in default".into()],
            rack: None,
            reasons: Vec::new(),
            blame: Blame::Unknown,
            unseen: false,
            acknowledged: None,
            latest: String::new(),
            change: None,
        };
        let info = ClusterInfo { incidents: vec![incident].into(), ..ClusterInfo::default() };
        row.with_incidents(info.incidents_of(&row.pool.key())).map(|row| row.health)
    };
    assert_eq!(health_after_one_in(&row.pool.key()), Some(Health::Attention));
    assert_eq!(health_after_one_in("another"), None);
}
