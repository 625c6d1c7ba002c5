//! Pools that live in Git.

mod credits;
mod forge;
mod rechecks;
mod refusals;
mod requests;
mod reviews;

use super::{
    database::TestDatabase,
    replica::{Answer, Replica},
    world::{POOLS, World, manifest},
};
use forge::Forge;
use pooldeck_shared::manifest::{note_applied, write};
use serde_json::{Value, json};

/// The pool `p`, in a cluster and in `p.yaml`.
struct Site {
    world: World,
    forge: Forge,
    replica: Replica,
    settings: Value,
    nodes: Vec<String>,
}

impl Site {
    async fn new(database: &TestDatabase, in_git: usize, in_cluster: usize) -> Self {
        Self::with(database, [in_git, in_cluster], json!({}), json!({})).await
    }

    async fn with(
        database: &TestDatabase,
        [in_git, in_cluster]: [usize; 2],
        mut settings: Value,
        of_repository: Value,
    ) -> Self {
        let world = World::new().await;
        let forge = Forge::start(&world.clock).await;
        let spec = json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
        let file = manifest("p", in_git, spec.clone());
        forge.push("p.yaml", &write(&file));
        let nodes = world.pool("p", in_cluster, spec).await;
        let mut applied = json!({});
        note_applied(&mut applied, &file);
        world.patch(&format!("{POOLS}/p"), applied).await;

        let mut repository = forge.settings();
        repository.as_object_mut().unwrap().extend(of_repository.as_object().unwrap().clone());
        settings["repositories"] = json!([repository]);
        settings["roles"] = json!([{ "role": "admin", "users": ["on-call", "ada", "grace"] }]);
        let replica = Replica::start_with(&world, database.location(), settings.clone()).await;
        Self { world, forge, replica, settings, nodes }
    }

    async fn keep_busy(&self) {
        for node in &self.nodes {
            self.world.pod(&format!("on-{node}"), node, ["Job", "atlas", "atlas-uid"]).await;
        }
    }

    /// The request for an edit that sets these fields of the spec.
    async fn edit(&self, fields: Value) -> Value {
        let mut request = self.replica.draft("p", fields).await;
        request["action"] = "update".into();
        request
    }

    async fn deletion(&self) -> Value {
        let live = self.world.get(&format!("{POOLS}/p")).await;
        json!({ "action": "delete", "uid": live["metadata"]["uid"] })
    }

    async fn send(&self, user: &str, request: Value) -> Answer {
        self.replica.call_as([user, ""], "POST", "/pools/p/proposals", request).await
    }

    async fn propose(&self, user: &str, request: Value) -> Value {
        let answer = self.send(user, request).await;
        assert_eq!(answer.status, 200, "{}", answer.body);
        answer.body
    }

    async fn propose_target(&self, user: &str, target: i64) -> Value {
        self.propose(user, self.edit(json!({ "targetNodes": target })).await).await
    }

    /// What the pool's page gets at its next poll.
    async fn page(&self) -> Value {
        self.world.clock.advance(11);
        self.replica.get("/pools/p/proposals").await
    }
}
