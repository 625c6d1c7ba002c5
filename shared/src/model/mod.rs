//! Pools, Nodes, Pods, runs and prices: what every rule reads.

mod access;
mod budget;
mod catalog;
pub mod command;
#[cfg(not(target_arch = "wasm32"))]
pub mod cron;
mod freeze;
mod hold;
mod kube_event;
mod level;
mod measured;
mod node;
mod pool;
mod prices;
pub mod queues;
mod reservations;
mod resources;
pub mod rollout;
mod scene;
mod schedule;
mod suspicion;
mod tier;
mod usage;
mod waiting;
mod work;

pub use self::{
    access::*, budget::*, catalog::*, freeze::*, hold::*, kube_event::*, level::*, measured::*,
    node::*, pool::*, prices::*, reservations::*, resources::*, scene::*, schedule::*,
    suspicion::*, tier::*, usage::*, waiting::*, work::*,
};
pub use command::{Cwic, shell};
