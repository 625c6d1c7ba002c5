//! What Kubernetes lets one user do in one cluster, and what that means for Pooldeck's buttons.

use super::rules::Permission;
use crate::{
    cluster::{Scope, Visibility},
    k8s::Impersonation,
};
use pooldeck_shared::{cks, model::Ability};

pub const GET_POOLS: Permission = Permission("get", cks::GROUP, "nodepools");
const CREATE_POOLS: Permission = Permission("create", cks::GROUP, "nodepools");
const PATCH_POOLS: Permission = Permission("patch", cks::GROUP, "nodepools");
const DELETE_POOLS: Permission = Permission("delete", cks::GROUP, "nodepools");
pub const LIST_NODES: Permission = Permission("list", "", "nodes");
const GET_NODES: Permission = Permission("get", "", "nodes");
const PATCH_NODE_STATUS: Permission = Permission("patch", "", "nodes/status");

pub const FOR_WRITES: [Permission; 7] =
    [GET_POOLS, CREATE_POOLS, PATCH_POOLS, DELETE_POOLS, LIST_NODES, GET_NODES, PATCH_NODE_STATUS];

/// The write itself, and then the reads that come before it.
fn needs(ability: Ability) -> &'static [Permission] {
    match ability {
        Ability::Read => &[],
        Ability::Create => &[CREATE_POOLS],
        Ability::Edit => &[PATCH_POOLS, GET_POOLS],
        Ability::Delete => &[DELETE_POOLS, GET_POOLS],
        Ability::TendNodes | Ability::RebootNow => &[PATCH_NODE_STATUS, GET_NODES, LIST_NODES],
    }
}

pub fn with_advice(refusal: String, is_unlisted: bool) -> String {
    if is_unlisted { format!("{refusal} {}", Impersonation::ADVICE_FOR_UNLISTED) } else { refusal }
}

pub struct Rights {
    pub visibility: Visibility,
    /// They were asked for under the name that unlisted users share.
    pub is_unlisted: bool,
    scopes: Vec<(Permission, Scope)>,
}

/// Nothing is known to be forbidden.
impl Default for Rights {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Rights {
    pub fn new(scopes: Vec<(Permission, Scope)>) -> Self {
        Self { visibility: Visibility::FULL, is_unlisted: false, scopes }
    }

    pub fn scope(&self, permission: Permission) -> &Scope {
        let found = self.scopes.iter().find(|(known, _)| *known == permission);
        found.map_or(&Scope::Everywhere, |(_, scope)| scope)
    }

    /// Whether there is any pool that they could see, or make.
    pub fn concern_pools(&self) -> bool {
        !self.visibility.pools.is_empty() || !self.scope(CREATE_POOLS).is_empty()
    }

    /// Why Kubernetes would refuse it. Without `name`, it is asked for every object there.
    pub fn denial(
        &self,
        ability: Ability,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Option<String> {
        let holds = |permission: &&Permission| match name {
            Some(name) => self.scope(**permission).includes(namespace, name),
            None => self.scope(**permission).covers(namespace),
        };
        let Permission(verb, _, resource) = needs(ability).iter().find(|each| !holds(each))?;
        let denial = format!("Kubernetes does not allow you to {verb} {resource}.");
        Some(with_advice(denial, self.is_unlisted))
    }

    /// The scopes that decide about it.
    pub fn scopes_for(&self, ability: Ability) -> impl Iterator<Item = &Scope> {
        needs(ability).iter().map(|permission| self.scope(*permission))
    }
}
