//! Kueue's objects, whose fields `shared` reads.

use super::{Object, pod_of_template};
use pooldeck_shared::model::queues::Workload;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct RawWorkload(Value);

impl Object for RawWorkload {
    type Slim = Workload;

    fn version(&self) -> &str {
        self.0.version()
    }

    fn slim(self) -> Workload {
        self.slim_with_team("")
    }

    fn slim_with_team(self, label: &str) -> Workload {
        Workload::of(&self.0, |template| pod_of_template(template, label).ok())
    }
}

/// A LocalQueue, a ClusterQueue or a ResourceFlavor. They are few and small.
#[derive(Deserialize)]
pub struct KueueObject(Value);

impl Object for KueueObject {
    type Slim = Value;

    fn version(&self) -> &str {
        self.0.version()
    }

    fn slim(self) -> Value {
        self.0
    }
}
