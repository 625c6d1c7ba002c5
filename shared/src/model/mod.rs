//! Pools, Nodes, Pods, runs and prices: what every rule reads.

pub mod access;
pub mod catalog;
pub mod command;
pub mod kube_event;
pub(crate) mod level;
pub mod measured;
pub mod node;
pub mod pool;
pub mod prices;
pub mod queues;
pub(crate) mod resources;
pub mod rollout;
pub mod scene;
pub mod usage;
pub mod work;
