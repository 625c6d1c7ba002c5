//! Which Nodes are listed, and in what order.

use crate::url::Order;
use pooldeck_shared::{
    api::{NodeRow, NodeStatus, sort_nodes},
    cks,
};

#[derive(Clone, Copy)]
pub enum Filter {
    All,
    NeedsReconfigure,
    HasPendingState,
    Status(NodeStatus),
}

impl Filter {
    /// Each filter, with its name in the URL and its caption.
    fn all() -> impl Iterator<Item = (Self, &'static str, &'static str)> {
        let general = [
            (Self::All, "", "All Nodes"),
            (Self::NeedsReconfigure, "outdated", "Needs a reconfigure"),
            (Self::HasPendingState, "pending", "Has a pending state"),
        ];
        let by_status =
            NodeStatus::ALL.map(|status| (Self::Status(status), status.word(), status.word()));
        general.into_iter().chain(by_status)
    }

    pub fn from_url(value: &str) -> Self {
        Self::all().find(|(_, name, _)| *name == value).map_or(Self::All, |(filter, ..)| filter)
    }

    pub fn options() -> Vec<(String, String)> {
        Self::all().map(|(_, name, caption)| (name.into(), caption.into())).collect()
    }

    fn passes(self, row: &NodeRow) -> bool {
        match self {
            Self::All => true,
            Self::NeedsReconfigure => row.reconfigure == Some(true),
            Self::HasPendingState => row.pending_state != cks::state::NONE,
            // A faulty or rebooting Node can be cordoned as well.
            Self::Status(NodeStatus::Cordoned) => {
                row.cordon.is_some() || row.status == NodeStatus::Cordoned
            }
            Self::Status(status) => row.status == status,
        }
    }
}

pub struct Criteria {
    pub search: String,
    /// Only the Nodes of exactly this run.
    pub run: Option<String>,
    pub filter: Filter,
    pub order: Order,
}

impl Criteria {
    /// `rows` come in the order of their names.
    pub fn names<'a>(&self, rows: impl Iterator<Item = &'a NodeRow>) -> Vec<&'a str> {
        let wanted = |row: &&NodeRow| {
            self.filter.passes(row) && self.has_run(row) && row.matches(&self.search)
        };
        let mut found: Vec<_> = rows.filter(wanted).collect();
        sort_nodes(&mut found, &self.order.column, self.order.descending);
        found.into_iter().map(|row| row.name.as_str()).collect()
    }

    fn has_run(&self, row: &NodeRow) -> bool {
        self.run.as_ref().is_none_or(|run| row.runs.iter().any(|here| here.name == *run))
    }
}
