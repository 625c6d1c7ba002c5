//! What the page should disable, and where.

use super::{Actor, rights::Rights};
use crate::cluster::{Scope, View};
use pooldeck_shared::{
    api::ClusterInfo,
    model::{Ability, Denial, Exception},
};
use std::collections::BTreeSet;

impl Actor {
    /// Its `namespace`, `denials` and `exceptions`. Without `asked`, the namespace is the likeliest
    /// for a new pool.
    pub async fn buttons(&self, view: &View, asked: Option<String>) -> ClusterInfo {
        let rights = self.rights().await;
        let mut info = ClusterInfo::default();
        let usual = |home: &String| usual_namespace(view, &rights, home);
        info.namespace = view.home.as_ref().map(|home| asked.unwrap_or_else(|| usual(home)));
        for ability in Ability::WRITES {
            if let Err(error) = self.require(ability) {
                info.denials.push(Denial { ability, reason: error.to_string() });
                continue;
            }
            let namespace = info.namespace.as_deref().filter(|_| is_about_pools(ability));
            let general = rights.denial(ability, namespace, None);
            info.exceptions.extend(exceptions(ability, &general, view, &rights));
            info.denials.extend(general.map(|reason| Denial { ability, reason }));
        }
        info
    }
}

fn is_about_pools(ability: Ability) -> bool {
    !matches!(ability, Ability::TendNodes | Ability::RebootNow)
}

/// The namespaces of the pools that the user sees, and then those in which they have rights.
fn namespaces<'a>(view: &'a View, rights: &'a Rights, ability: Ability) -> Vec<&'a str> {
    // Either all pools have a namespace, or none has.
    let with_pools = view.pools.values().map_while(|known| known.pool().namespace.as_deref());
    let scopes = rights.scopes_for(ability).chain([&rights.visibility.pools]);
    let with_rights = scopes.filter_map(Scope::namespaces).flatten();
    let mut seen = BTreeSet::new();
    with_pools.chain(with_rights).filter(|namespace| seen.insert(*namespace)).collect()
}

/// One in which the user may create a pool, if there is any; the context's, if it is as good.
fn usual_namespace(view: &View, rights: &Rights, home: &str) -> String {
    let has_pools = |namespace: &str| {
        view.pools.values().any(|known| known.pool().namespace.as_deref() == Some(namespace))
    };
    let rank = |namespace: &&str| {
        let is_denied = rights.denial(Ability::Create, Some(namespace), None).is_some();
        (is_denied, !has_pools(namespace), !rights.visibility.pools.covers(Some(namespace)))
    };
    let candidates = [home].into_iter().chain(namespaces(view, rights, Ability::Create));
    candidates.min_by_key(rank).unwrap_or(home).into()
}

fn exceptions(
    ability: Ability,
    general: &Option<String>,
    view: &View,
    rights: &Rights,
) -> Vec<Exception> {
    let mut exceptions = Vec::new();
    if is_about_pools(ability) {
        for namespace in namespaces(view, rights, ability) {
            let reason = rights.denial(ability, Some(namespace), None);
            if reason != *general {
                exceptions.push(Exception::new(ability, Some(namespace), None, reason));
            }
        }
    }
    let named: BTreeSet<_> = rights.scopes_for(ability).flat_map(Scope::names).collect();
    for (namespace, name) in named {
        let reason = rights.denial(ability, namespace, Some(name));
        if reason != rights.denial(ability, namespace, None) {
            exceptions.push(Exception::new(ability, namespace, Some(name), reason));
        }
    }
    exceptions
}
