//! What the doctor has read of a cluster.

use super::permissions::Permission;
use crate::model::{Host, Pool};
use serde_json::Value;

/// What was read of the cluster. `None` is what could not be.
#[derive(Default)]
pub struct Survey {
    /// Whether the API server serves Node Pools at all.
    pub has_crd: bool,
    /// The cluster's OpenAPI schema of a NodePool.
    pub schema: Option<Value>,
    /// Whole, as the API server has them.
    pub pools: Option<Vec<Value>>,
    /// Each with the uid of its pool.
    pub hosts: Option<Vec<(Host, Option<String>)>>,
    pub pods_known: bool,
    /// The API server's answer for each permission that it could be asked about.
    pub permissions: Vec<(Permission, bool)>,
    pub cwic: Cwic,
}

#[derive(Clone, Debug, Default)]
pub enum Cwic {
    #[default]
    Absent,
    Failed,
    /// What `cwic version` printed.
    Printed(String),
}

/// A pool with its Nodes.
pub(super) struct Subject<'a> {
    pub(super) object: &'a Value,
    pub(super) pool: Pool,
    pub(super) hosts: Option<Vec<&'a Host>>,
}

impl Survey {
    pub(super) fn subjects(&self) -> Vec<Subject<'_>> {
        let subject = |object| {
            let pool = Pool::of(object);
            let hosts = self.hosts.as_ref().map(|all| {
                let own = all.iter().filter(|(_, uid)| uid.as_ref() == Some(&pool.uid));
                own.map(|(host, _)| host).collect()
            });
            Subject { object, pool, hosts }
        };
        self.pools.iter().flatten().map(subject).collect()
    }

    pub(super) fn all_hosts(&self) -> Vec<&Host> {
        self.hosts.iter().flatten().map(|(host, _)| host).collect()
    }
}
