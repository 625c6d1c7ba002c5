//! The pages, made of the kit in `ui`.

mod clusters;
mod dashboard;
mod editor;
mod fuzzball;
mod history;
mod nodes;
mod owners;
mod pool;
mod run;
mod updates;
mod workloads;

pub use clusters::Clusters;
pub use dashboard::Dashboard;
pub use editor::editor_page;
pub use fuzzball::Fuzzball;
pub use history::History;
pub use nodes::{NodePage, Nodes};
pub use owners::Owners;
pub use pool::{Deed, PoolAction, PoolPage, download_manifest};
pub use run::Run;
pub use updates::Updates;
pub use workloads::Workloads;

fn options(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(value, caption)| ((*value).into(), (*caption).into())).collect()
}

/// Unknown is not zero.
pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or("unknown".into(), |value| value.to_string())
}
