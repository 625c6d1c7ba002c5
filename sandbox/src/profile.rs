//! Node configurations: what a profile holds, and how one is staged.

use crate::{
    api::{items, text},
    clock::now,
};
use pooldeck_shared::{
    cks::{self, label},
    model::Revision,
    time::timestamp,
};
use serde_json::{Value, json};

const DRIVERS: [&str; 3] = ["570.172.08-0ubuntu1", "580.105.08-0ubuntu1", "595.58.03-0ubuntu1"];

#[derive(Clone, PartialEq)]
pub struct Profile {
    pub ncore: String,
    pub driver: Option<String>,
}

impl Profile {
    pub fn initial(has_gpus: bool) -> Self {
        Self { ncore: "2.26.0".into(), driver: has_gpus.then(|| DRIVERS[1].into()) }
    }

    pub fn of(revision: &Revision) -> Self {
        Self {
            ncore: revision.version("NCore").unwrap_or_default().into(),
            driver: revision.version("GPU Driver").map(String::from),
        }
    }

    /// This profile as the spec would have it; `None` if the spec names a driver that does not
    /// exist.
    pub fn under(mut self, spec: &Value) -> Option<Self> {
        if let Some(image) = spec["image"]["name"].as_str().filter(|name| !name.is_empty()) {
            self.ncore = image.into();
        } else if let (Some(major), Some(_)) = (spec["gpu"]["version"].as_str(), &self.driver) {
            self.driver =
                Some((*DRIVERS.iter().find(|full| full.split('.').next() == Some(major))?).into());
        }
        Some(self)
    }

    pub fn id(&self) -> String {
        let seed = format!("{}{:?}", self.ncore, self.driver)
            .bytes()
            .fold(0u64, |sum, byte| sum.wrapping_mul(131) ^ u64::from(byte));
        let mut random = fastrand::Rng::with_seed(seed);
        format!("tnt-v2-{}", (0..40).map(|_| random.digit(16)).collect::<String>())
    }

    pub fn entry(&self) -> Value {
        let driver = self.driver.iter().map(|driver| format!("GPU Driver Version: {driver}"));
        let summary: Vec<_> = [format!("NCore Version: {}", self.ncore)]
            .into_iter()
            .chain(driver)
            .chain(["K8s Version: v1.35".into()])
            .collect();
        json!({ "nodeProfile": self.id(), "createdAt": timestamp(now()), "summary": summary })
    }

    pub fn install(&self, node: &mut Value) {
        node["metadata"]["labels"][label::NCORE] = self.ncore.as_str().into();
        node["metadata"]["labels"][label::DRIVER] =
            self.driver.as_deref().unwrap_or_default().into();
    }

    pub fn is_on(&self, node: &Value) -> bool {
        let labels = &node["metadata"]["labels"];
        labels[label::NCORE] == self.ncore
            && text(&labels[label::DRIVER]) == self.driver.as_deref().unwrap_or_default()
    }

    pub fn stage(&self, pool: &mut Value) {
        let status = &mut pool["status"];
        let id = self.id();
        let mut revisions = items(&status["nodeConfigurationRevisions"]).to_vec();
        if !revisions.iter().any(|revision| revision["nodeProfile"] == id) {
            revisions.push(self.entry());
        }
        let inactive = |revision: &Value| {
            revision["activeNodes"].as_i64() < Some(1) && text(&revision["nodeProfile"]) != id
        };
        let mut surplus = revisions
            .iter()
            .filter(|r| inactive(r))
            .count()
            .saturating_sub(cks::INACTIVE_REVISIONS_KEPT);
        revisions.retain(|revision| {
            let forgotten = surplus > 0 && inactive(revision);
            surplus -= usize::from(forgotten);
            !forgotten
        });
        status["nodeConfigurationRevisions"] = revisions.into();
        status["pendingNodeConfiguration"] = Value::Null;
        status["nodeProfile"] = id.into();
    }
}
