//! Pools, Nodes, Pods, runs and prices: what every rule reads.

mod access;
mod catalog;
pub mod command;
mod kube_event;
mod level;
mod measured;
mod node;
mod pool;
mod prices;
pub mod queues;
mod resources;
pub mod rollout;
mod scene;
mod usage;
mod work;

pub use self::{
    access::*, catalog::*, kube_event::*, level::*, measured::*, node::*, pool::*, prices::*,
    resources::*, scene::*, usage::*, work::*,
};
pub use command::{Cwic, shell};
