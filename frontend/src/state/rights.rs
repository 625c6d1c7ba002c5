//! What the user may do in the cluster. The stream of pools says when that changes.

use super::{Cluster, PoolId};
use leptos::prelude::*;
use pooldeck_shared::model::Ability;

impl Cluster {
    /// Why the user may not do this anywhere in the cluster.
    pub fn denial(self, ability: Ability) -> Signal<Option<String>> {
        Signal::derive(move || self.info.read().denial(ability))
    }

    /// Why the user may not do this to the pool.
    pub fn pool_denial(self, ability: Ability, pool: &PoolId) -> Signal<Option<String>> {
        let PoolId { name, namespace } = pool.clone();
        Signal::derive(move || self.info.read().denial_on(ability, namespace.as_deref(), &name))
    }

    /// A way into a review is open to all where the change can be proposed instead.
    pub fn unless_proposable(self, denial: Option<String>) -> Option<String> {
        denial.filter(|_| self.info.read().repository.is_none())
    }

    /// Why the user may not do this to all of these Nodes.
    pub fn node_denial(self, ability: Ability, nodes: &[String]) -> Option<String> {
        let info = self.info.read();
        let of_one = || nodes.iter().find_map(|node| info.denial_on(ability, None, node));
        info.denial(ability).or_else(of_one)
    }
}
