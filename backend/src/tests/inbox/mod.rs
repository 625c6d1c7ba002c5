//! The inbox and its notifications, and the site that both are tried on.

mod items;
mod notifications;

use super::{record::TRAIN, replica::Replica, world::World};
use crate::{background::Stage, database::Location};
use pooldeck_shared::time::Seconds;
use serde_json::{Value, json};

const INBOX: &str = "/api/v1/inbox";
/// A cordon for a known fault of an idle Node needs nobody at first.
const UNHEARD_OF: &str = "BrandNew";

/// A pool `p` of the team `ml`, with a run on the first three of its four Nodes.
struct Site {
    world: World,
    replica: Replica,
    nodes: Vec<String>,
}

impl Site {
    async fn new(database: Location, settings: Value) -> Self {
        let world = World::new().await;
        let nodes = world.pool("p", 4, json!({ "nodeLabels": { "team": "ml" } })).await;
        for (place, node) in nodes[..3].iter().enumerate() {
            world.pod(&format!("train-{place}"), node, TRAIN).await;
        }
        let replica = Replica::start_with(&world, database, settings).await;
        replica.record(&world).await;
        Self { world, replica, nodes }
    }

    /// Rounds, some seconds apart.
    async fn pass(&self, time: Seconds) {
        for _ in 0..time / 6 {
            for stage in [Stage::Inbox, Stage::Notifying] {
                self.replica.run_once(stage).await.unwrap();
            }
            self.world.clock.advance(6);
        }
    }

    async fn fault(&self, node: usize, reason: Option<&str>) {
        self.world.cordon(&self.nodes[node], reason).await;
        self.replica.record(&self.world).await;
    }

    async fn items(&self, kind: &str) -> Vec<Value> {
        let items = self.replica.get(INBOX).await["items"].take();
        items.as_array().unwrap().iter().filter(|item| item["kind"] == kind).cloned().collect()
    }

    async fn handle(&self, item: &Value, request: Value) -> Value {
        let answer = self.replica.call("POST", &route_of(item), request).await;
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.body
    }
}

fn route_of(item: &Value) -> String {
    format!("{INBOX}/{}", item["id"].as_str().unwrap())
}
