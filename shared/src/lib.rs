//! What a CKS Node Pool means. Pure: no I/O, no clock, no Kubernetes client, no UI.
//!
//! `layers.txt` says which module may use which.

#[macro_use]
extern crate macro_rules_attribute;

attribute_alias! {
    // A type that crosses the HTTP API.
    #[apply(wire!)] =
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[serde(rename_all = "camelCase")];
    // A part of a remembered run, and so a stored format: names stay, and a new field needs a default.
    #[apply(stored!)] =
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")];
}

pub mod api;
pub mod cks;
pub mod editor;
pub mod findings;
pub mod fit;
pub mod guard;
pub mod inbox;
pub mod manifest;
pub mod model;
pub mod record;
pub mod repository;
pub mod review;
pub mod tasks;
pub mod text;
pub mod time;
pub mod withheld;
pub mod workloads;

mod json;
