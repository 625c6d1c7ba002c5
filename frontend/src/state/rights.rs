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

    /// The same for a way into a review, which is open where the change can be proposed instead.
    pub fn review_denial(self, ability: Ability, pool: &PoolId) -> Option<String> {
        let (info, namespace) = (self.info.read(), pool.namespace.as_deref());
        let denial = info.denial_on(ability, namespace, &pool.name);
        denial.filter(|_| !info.may_propose(ability, namespace, &pool.name))
    }

    /// Why the user can neither create a pool nor propose one.
    pub fn create_denial(self) -> Option<String> {
        let info = self.info.read();
        info.denial(Ability::Create).filter(|_| !info.anyone_may_propose)
    }

    /// Why the user may not do this to all of these Nodes.
    pub fn node_denial(self, ability: Ability, nodes: &[String]) -> Option<String> {
        let info = self.info.read();
        let of_one = || nodes.iter().find_map(|node| info.denial_on(ability, None, node));
        info.denial(ability).or_else(of_one)
    }
}
