//! The pages, one module each.

mod capacity;
mod dashboard;
mod doctor;
mod editor;
mod fleet;
mod fuzzball;
mod guard;
mod history;
mod nodes;
mod owners;
mod pod_spec;
mod pool;
mod reliability;
mod run;
mod tasks;
mod updates;
mod usage;
mod workloads;

pub use capacity::{Capacity, FleetCapacity};
pub use dashboard::Dashboard;
pub use doctor::Doctor;
pub use editor::editor_page;
pub use fleet::{FleetPage, LastWeek};
pub use fuzzball::Fuzzball;
pub use guard::{BlockedPage, Guard};
pub use history::History;
pub use nodes::{NodePage, Nodes};
pub use owners::Owners;
pub use pod_spec::PodSpecPage;
pub use pool::PoolPage;
pub use reliability::Reliability;
pub use run::RunPage;
pub use tasks::{TaskPage, Tasks};
pub use updates::Updates;
pub use usage::Usage;
pub use workloads::{WaitingPage, Workloads};
