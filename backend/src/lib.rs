//! Pooldeck's backend: the only code that holds cluster credentials.
//!
//! `layers.txt` gives the order of the modules, and `ARCHITECTURE.md` what each is for.

#![forbid(unsafe_code)]

mod auth;
mod background;
mod changes;
mod clock;
mod cluster;
mod commands;
mod cwic;
mod database;
mod digest;
mod forge;
#[doc(hidden)]
pub mod fuzz;
mod guard;
mod http;
mod inbox;
mod k8s;
mod memo;
mod notify;
mod prometheus;
mod proposals;
mod queues;
mod record;
mod settings;
mod site;
mod tasks;
#[cfg(test)]
mod tests;
mod web;
mod wording;

pub use commands::run;
