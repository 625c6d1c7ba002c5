//! What Pooldeck asks of Kubernetes, and the role that grants what is missing.

use super::{Check, tally::Tally};
use crate::{cks, model::queues, text::group_by};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// Pages are incomplete without it.
    Watching,
    /// One feature is missing without it.
    Feature,
    Writing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Permission {
    pub verb: &'static str,
    pub group: &'static str,
    /// It may name a subresource, as in `nodes/status`.
    pub resource: &'static str,
    pub need: Need,
}

const fn needs(
    need: Need,
    verb: &'static str,
    group: &'static str,
    resource: &'static str,
) -> Permission {
    Permission { verb, group, resource, need }
}

/// `deploy/read-only-role.yaml` grants all but the writing.
pub const PERMISSIONS: [Permission; 31] = [
    needs(Need::Watching, "list", cks::GROUP, "nodepools"),
    needs(Need::Watching, "watch", cks::GROUP, "nodepools"),
    needs(Need::Watching, "list", "", "nodes"),
    needs(Need::Watching, "watch", "", "nodes"),
    needs(Need::Watching, "list", "", "pods"),
    needs(Need::Watching, "watch", "", "pods"),
    needs(Need::Watching, "list", "", "events"),
    needs(Need::Watching, "watch", "", "events"),
    needs(Need::Watching, "list", "", "namespaces"),
    needs(Need::Watching, "watch", "", "namespaces"),
    needs(Need::Watching, "list", "apps", "daemonsets"),
    needs(Need::Watching, "watch", "apps", "daemonsets"),
    needs(Need::Watching, "list", queues::GROUP, "workloads"),
    needs(Need::Watching, "watch", queues::GROUP, "workloads"),
    needs(Need::Watching, "list", queues::GROUP, "localqueues"),
    needs(Need::Watching, "watch", queues::GROUP, "localqueues"),
    needs(Need::Watching, "list", queues::GROUP, "clusterqueues"),
    needs(Need::Watching, "watch", queues::GROUP, "clusterqueues"),
    needs(Need::Watching, "list", queues::GROUP, "resourceflavors"),
    needs(Need::Watching, "watch", queues::GROUP, "resourceflavors"),
    needs(Need::Feature, "get", cks::GROUP, "nodepools"),
    needs(Need::Feature, "list", "apps", "deployments"),
    needs(Need::Feature, "list", cks::SUNK_GROUP, "sunkclusters"),
    needs(Need::Writing, "create", cks::GROUP, "nodepools"),
    needs(Need::Writing, "patch", cks::GROUP, "nodepools"),
    needs(Need::Writing, "delete", cks::GROUP, "nodepools"),
    needs(Need::Writing, "get", "", "nodes"),
    needs(Need::Writing, "patch", "", "nodes"),
    needs(Need::Writing, "patch", "", "nodes/status"),
    needs(Need::Writing, "create", "", "pods/eviction"),
    needs(Need::Writing, "list", "policy", "poddisruptionbudgets"),
];

pub fn check(answers: &[(Permission, bool)]) -> Check {
    let mut tally = Tally::default();
    for (permission, is_allowed) in answers.iter().filter(|(each, _)| each.need == Need::Watching) {
        tally.add_named(*is_allowed, Some(&format!("{} {}", permission.verb, permission.resource)));
    }
    tally.check(
        "permissions",
        "These credentials may watch all that Pooldeck shows.",
        "permission",
        "What cannot be read is shown as unknown. CKS's own read role lacks Nodes and Node Pools.",
    )
}

/// A ClusterRole, as YAML.
pub fn missing_role(answers: &[(Permission, bool)], for_writing: bool) -> Option<String> {
    let denied = answers.iter().filter(|(_, is_allowed)| !is_allowed).map(|(each, _)| each);
    let missing = denied.filter(|permission| (permission.need == Need::Writing) == for_writing);
    let mut rules = String::new();
    for ((group, resource), permissions) in group_by(missing, |each| (each.group, each.resource)) {
        let verbs = Vec::from_iter(permissions.iter().map(|each| each.verb)).join(", ");
        rules += &format!(
            "  - {{apiGroups: [\"{group}\"], resources: [{resource}], verbs: [{verbs}]}}\n"
        );
    }
    let name = if for_writing { "pooldeck-write" } else { "pooldeck-read-missing" };
    (!rules.is_empty()).then(|| {
        format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n\
             metadata:\n  name: {name}\nrules:\n{rules}"
        )
    })
}
