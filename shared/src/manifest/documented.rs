//! A NodePool's fields as CoreWeave documents them, and as a cluster describes them.

use super::schema::{FieldKind, Schema, TAINT_EFFECTS};
use crate::{
    cks::{self, unconfirmed},
    json::items,
};
use serde_json::{Value, json};
use std::sync::LazyLock;

impl Schema {
    fn defaulting_to(self, default: impl Into<Value>) -> Self {
        Self { default: Some(default.into()), ..self }
    }

    fn needed(self) -> Self {
        Self { required: true, ..self }
    }

    /// The documented schema, with `spec` taken from the cluster's OpenAPI schema of a NodePool.
    pub fn from_cluster(openapi: &Value) -> Self {
        let mut schema = Self::documented().clone();
        if let Some(spec) = schema.fields.iter_mut().find(|field| field.name == "spec")
            && openapi["properties"]["spec"]["properties"].is_object()
        {
            *spec = convert("spec", &openapi["properties"]["spec"], Some(spec));
        }
        schema
    }

    pub fn documented() -> &'static Self {
        static DOCUMENTED: LazyLock<Schema> = LazyLock::new(documented_pool);
        &DOCUMENTED
    }
}

fn documented_pool() -> Schema {
    let bookkeeping = "uid resourceVersion generation creationTimestamp deletionTimestamp \
                           deletionGracePeriodSeconds managedFields selfLink finalizers ownerReferences generateName";
    let mut metadata = vec![
        text(
            "name",
            "The pool's name: lower-case letters, digits and hyphens. It cannot be changed.",
        ),
        text("namespace", "Only on clusters whose Node Pools are namespaced."),
        text_map("labels", "Labels of the pool itself, not of its Nodes."),
        text_map("annotations", "Annotations of the pool itself, not of its Nodes."),
    ];
    metadata.extend(bookkeeping.split(' ').map(|name| field(name, FieldKind::Any, "")));
    let root = vec![
        choice("apiVersion", &[cks::API_VERSION], "The API group and version of CKS Node Pools."),
        choice("kind", &[cks::KIND], "The kind of object."),
        Schema { complete: true, ..map("metadata", "Identifies the pool.", metadata) },
        map("spec", "What the pool should be.", documented_spec()),
        field("status", FieldKind::Any, ""),
    ];
    Schema { complete: true, ..map("", "", root) }
}

fn convert(name: &str, openapi: &Value, documented: Option<&Schema>) -> Schema {
    let documented_each = documented.and_then(|schema| schema.each.as_deref());
    let each = [&openapi["items"], &openapi["additionalProperties"]]
        .into_iter()
        .find(|each| each.is_object());
    let properties = openapi["properties"].as_object().into_iter().flatten();
    let values = openapi["enum"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|value| Some(value.as_str()?.to_owned()));
    let values: Vec<String> = values.collect();
    let description =
        documented.map(|schema| schema.description.as_str()).or(openapi["description"].as_str());
    Schema {
        name: name.into(),
        kind: match openapi["type"].as_str() {
            Some("string") => FieldKind::Text,
            Some("integer") => FieldKind::Integer,
            Some("boolean") => FieldKind::Boolean,
            Some("array") => FieldKind::List,
            Some("object") => FieldKind::Map,
            _ => FieldKind::Any,
        },
        description: description.unwrap_or_default().into(),
        values: if values.is_empty() {
            documented.map_or(values, |schema| schema.values.clone())
        } else {
            values
        },
        fields: properties
            .map(|(key, value)| Schema {
                required: items(&openapi["required"]).iter().any(|name| name == key),
                ..convert(key, value, documented.and_then(|d| d.field(key)))
            })
            .collect(),
        each: each.map(|each| convert("", each, documented_each).into()),
        complete: openapi["x-kubernetes-preserve-unknown-fields"] != true,
        default: openapi.get("default").cloned(),
        required: false,
    }
}

fn documented_spec() -> Vec<Schema> {
    use FieldKind::{Boolean, Integer};
    let taint = map(
        "",
        "",
        vec![
            text("key", "The taint's key.").needed(),
            text("value", "The taint's value; optional."),
            choice(
                "effect",
                &TAINT_EFFECTS,
                "NoExecute also evicts running Pods that do not tolerate the taint.",
            )
            .needed(),
            text("timeAdded", ""),
        ],
    );
    vec![
        text("instanceType", "The hardware of every Node. It cannot be changed.").needed(),
        choice(
            "computeClass",
            &["default", "spot"],
            "default is reserved or on-demand; spot Nodes can be taken back. It cannot be changed.",
        )
        .defaulting_to("default"),
        field(
            "targetNodes",
            Integer,
            "How many Nodes the pool should have. Use this or targetRacks.",
        ),
        field(
            "targetRacks",
            Integer,
            "How many racks of 18 Nodes the pool should have. Rack types only.",
        ),
        field(
            "autoscaling",
            Boolean,
            "Lets the Cluster Autoscaler set targetNodes. It can remove busy Nodes. It needs \
             minNodes and maxNodes.",
        )
        .defaulting_to(false),
        field("minNodes", Integer, "The fewest Nodes that the autoscaler may leave."),
        field("maxNodes", Integer, "The most Nodes that the autoscaler may ask for."),
        text_map(
            "nodeLabels",
            "Labels for every Node. They reach existing Nodes without a reboot.",
        ),
        text_map(
            "nodeAnnotations",
            "Annotations for every Node. They reach existing Nodes without a reboot.",
        ),
        list("nodeTaints", "Taints for every Node, existing ones too.", taint),
        node_affinity(),
        map(
            "lifecycle",
            "How Nodes leave the pool.",
            vec![
                choice(
                    "scaleDownStrategy",
                    &["IdleOnly", "PreferIdle"],
                    "IdleOnly removes idle Nodes only, and can stall. PreferIdle goes on to \
                     busy ones.",
                )
                .defaulting_to("IdleOnly"),
                field(
                    "disableUnhealthyNodeEviction",
                    Boolean,
                    "When true, an unhealthy Node stays in the pool, and no replacement comes.",
                )
                .defaulting_to(false),
            ],
        )
        .defaulting_to(json!({})),
        map(
            "gpu",
            "The GPU driver. Set exactly one of version and release.",
            vec![
                text(
                    "version",
                    "The driver's major version, such as \"580\". Ignored when image is set.",
                ),
                text("release", "A release of CoreWeave's, in place of a version."),
            ],
        ),
        map(
            "image",
            "A specific Node image. Set it only on the advice of CoreWeave Support.",
            vec![
                text(
                    "name",
                    "The image's name. With it, kernel stays empty and releaseTrain is stable.",
                )
                .defaulting_to(""),
                text("kernel", "The kernel version.").defaulting_to(""),
                choice("releaseTrain", &["stable", "latest"], "Which releases to follow.")
                    .defaulting_to("stable"),
                map(
                    "kargs",
                    "Arguments for the kernel. Set exactly one of append and overwrite.",
                    vec![
                        text_list("append", "They come after the image's own."),
                        text_list("overwrite", "They take the place of the image's own."),
                    ],
                ),
            ],
        ),
        map(
            "nodeConfigurationUpdateStrategy",
            "When a new driver or image is staged.",
            vec![choice(
                "type",
                &["OnSpecUpdate", "Manual", "Always", unconfirmed::ROLLOUT_ON_COMMAND],
                "OnSpecUpdate stages your changes at once, Always stages CoreWeave's too, \
                 Manual stages neither.",
            )],
        ),
        map(
            "prefill",
            "Brings a replacement before a faulty Node is drained.",
            vec![
                field(
                    "enabled",
                    Boolean,
                    "Needs the default compute class, no autoscaling and a type without racks.",
                ),
                text(
                    "timeout",
                    "How long a busy Node may stay once its replacement has joined, such as \
                 12h. At most 24h.",
                ),
                field("maxNodes", Integer, "How many replacements may overlap: 1 to 4."),
            ],
        ),
        map(
            "schedulingPriority",
            "Which of your organisation's pools gets free Nodes first.",
            vec![field(
                "value",
                Integer,
                "Higher wins, among pools of one instance type, zone, fabric and compute class. \
                 The default is 0.",
            )],
        ),
        text_map("nodeParameters", "Settings that tune the pool's Nodes."),
        map(
            "cloudInit",
            "A script that sets up each Node.",
            vec![
                text("data", "The script.").needed(),
                choice("type", &["bash"], "The script's language.").defaulting_to("bash").needed(),
            ],
        ),
    ]
}

fn node_affinity() -> Schema {
    let requirement = map(
        "",
        "",
        vec![
            text("key", "The label or the field to look at.").needed(),
            text("operator", "In, NotIn, Exists, DoesNotExist, Gt or Lt.").needed(),
            text_list("values", "What to compare it with."),
        ],
    );
    let tests = vec![
        list("matchExpressions", "Tests of a Node's labels. All must pass.", requirement.clone()),
        list("matchFields", "Tests of a Node's fields. All must pass.", requirement),
    ];
    let terms = list("nodeSelectorTerms", "A Node must match one.", map("", "", tests.clone()));
    let preference = vec![
        map("preference", "The Nodes to prefer.", tests).needed(),
        field("weight", FieldKind::Integer, "How much to prefer them: 1 to 100.").needed(),
    ];
    map(
        "nodeAffinity",
        "Which Nodes CKS may give to the pool, written as for a Pod.",
        vec![
            map(
                "requiredDuringSchedulingIgnoredDuringExecution",
                "The pool gets no other Nodes than these.",
                vec![terms.needed()],
            ),
            list(
                "preferredDuringSchedulingIgnoredDuringExecution",
                "The Nodes that the pool would rather have.",
                map("", "", preference),
            ),
        ],
    )
}

fn field(name: &str, kind: FieldKind, description: &str) -> Schema {
    Schema { name: name.into(), kind, description: description.into(), ..Schema::default() }
}

fn text(name: &str, description: &str) -> Schema {
    field(name, FieldKind::Text, description)
}

fn choice(name: &str, values: &[&str], description: &str) -> Schema {
    Schema {
        values: values.iter().map(|value| (*value).into()).collect(),
        ..text(name, description)
    }
}

fn map(name: &str, description: &str, fields: Vec<Schema>) -> Schema {
    Schema { fields, ..field(name, FieldKind::Map, description) }
}

fn text_map(name: &str, description: &str) -> Schema {
    Schema { each: Some(text("", "").into()), ..field(name, FieldKind::Map, description) }
}

fn list(name: &str, description: &str, each: Schema) -> Schema {
    Schema { each: Some(each.into()), ..field(name, FieldKind::List, description) }
}

fn text_list(name: &str, description: &str) -> Schema {
    list(name, description, text("", ""))
}
