//! Who owns a problem that is not about a pool.

use crate::{cks, findings::Owner};

pub struct Layer {
    pub id: &'static str,
    pub name: &'static str,
    pub examples: &'static str,
    pub owner: Owner,
    pub next: &'static str,
}

pub const LAYERS: &[Layer] = &[
    Layer {
        id: "control-plane",
        name: "Control plane",
        owner: Owner::Coreweave,
        examples: "The API server is down or slow; nothing is scheduled.",
        next: "Open a ticket with the cluster, its zone, the times and the errors.",
    },
    Layer {
        id: "managed",
        name: "Managed component",
        owner: Owner::Coreweave,
        examples: "Anything that CKS installs in kube-system or a cw- namespace, the NVIDIA GPU \
             Operator too.",
        next: "Open a ticket. Do not patch or reinstall it: CKS reconciles it, and a second \
             GPU Operator conflicts with the first.",
    },
    Layer {
        id: "helm",
        name: "Helm-installed component",
        owner: Owner::You,
        examples: "Anything that you installed with Helm, even from a CoreWeave chart such as cks-kueue.",
        next: "Check the release's values and Pod logs, then upgrade or roll it back.",
    },
    Layer {
        id: "hardware",
        name: "Hardware",
        owner: Owner::Coreweave,
        examples: "GPU faults, ECC errors, a Node that does not come back.",
        next: "Read the Node's cordon reason first: CKS is usually dealing with it already. If \
            nothing changes, open a ticket.",
    },
    Layer {
        id: "driver",
        name: "Driver or Node image",
        owner: Owner::Coreweave,
        examples: "A driver or kernel that crashes or will not load.",
        next: "Open a ticket with the versions. You choose the driver and when it rolls out, so \
            you can roll back meanwhile.",
    },
    Layer {
        id: "fabric",
        name: "InfiniBand or RoCE fabric",
        owner: Owner::Coreweave,
        examples: "Link faults or flaps, above all on many Nodes at once.",
        next: "Open a ticket with the Nodes, their fabric and the times.",
    },
    Layer {
        id: "network",
        name: "In-cluster network",
        owner: Owner::You,
        examples: "Services, network policies, DNS names.",
        next: "Check the Service's selector and endpoints, then the policies of both namespaces.",
    },
    Layer {
        id: "storage",
        name: "Storage provisioning",
        owner: Owner::Coreweave,
        examples: "A volume that is not created or will not attach.",
        next: "Open a ticket with the claim, its storage class and its events.",
    },
    Layer {
        id: "data",
        name: "Data",
        owner: Owner::You,
        examples: "What is on the volumes, checkpoints, backups.",
        next: "Restore from your own copies. A Node's local disk goes with the Node.",
    },
    Layer {
        id: "workload",
        name: "Workloads and access",
        owner: Owner::You,
        examples: "Crashing Pods; memory, disk or PID pressure; namespaces and role bindings.",
        next: "Read the Pod's events and logs, and check its requests and limits.",
    },
];

/// A Deployment or DaemonSet.
#[apply(wire!)]
pub struct Component {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Absent when there is no evidence either way.
    pub owner: Option<Owner>,
    pub evidence: String,
}

#[apply(wire!)]
pub struct Components {
    pub components: Vec<Component>,
}

/// `helm` is the release, or else the chart, from the object's own labels and annotations.
pub fn classify(
    namespace: &str,
    control_plane_label: bool,
    helm: Option<&str>,
) -> (Option<Owner>, String) {
    match helm {
        _ if control_plane_label => (
            Some(Owner::Coreweave),
            format!("Its namespace is labelled {}=control-plane", cks::label::NAMESPACE_ORG),
        ),
        // Users do install charts into kube-system, and CoreWeave uses Helm as well.
        Some(helm) if namespace == "kube-system" => {
            (None, format!("In CoreWeave's kube-system, but installed with Helm ({helm})"))
        }
        _ if cks::is_coreweave_namespace(namespace) => {
            (Some(Owner::Coreweave), format!("{namespace} is one of CoreWeave's namespaces"))
        }
        Some(helm) => (Some(Owner::You), format!("Installed with Helm ({helm})")),
        None => (None, "Outside CoreWeave's namespaces, with no Helm metadata".into()),
    }
}
