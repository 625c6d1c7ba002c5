//! What the record holds against Nodes that look healthy.

use crate::{
    model::{node::Node, tier::Tier},
    text::Text,
    time::{DAY, Seconds},
};
use std::{collections::BTreeMap, fmt, sync::Arc};

#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord, Hash)]
pub enum PartKind {
    Node,
    Rack,
    LeafGroup,
}

/// A piece of the fleet that can be at fault.
#[apply(wire!)]
#[derive(Eq, PartialOrd, Ord)]
pub struct Part {
    pub kind: PartKind,
    pub name: String,
}

impl Part {
    pub fn node(name: &str) -> Self {
        Self { kind: PartKind::Node, name: name.into() }
    }

    /// The Node itself, and what it is in.
    pub fn all_of(node: &Node) -> impl Iterator<Item = Self> {
        let names = [
            (PartKind::Node, Some(&*node.name)),
            (PartKind::Rack, node.rack()),
            (PartKind::LeafGroup, node.domain(Tier::LeafGroup)),
        ];
        names.into_iter().filter_map(|(kind, name)| Some(Self { kind, name: name?.into() }))
    }
}

/// For the start of a sentence.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            PartKind::Node => "",
            PartKind::Rack => "Rack ",
            PartKind::LeafGroup => "Leaf group ",
        };
        write!(f, "{kind}{}", self.name)
    }
}

/// A part is likely to be killing runs. It names no run, so anyone who may list Nodes sees it.
#[apply(wire!)]
pub struct Suspicion {
    pub part: Part,
    pub evidence: String,
}

impl Suspicion {
    pub const STILL_IN_USE: &str = "A hold keeps only new Pods off, and work is still on it. Delete \
        those Pods, so that they start elsewhere.";

    pub fn title(&self) -> String {
        format!("{} is likely to be killing runs", self.part)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reputations {
    pub suspicions: BTreeMap<Part, Arc<Suspicion>>,
    /// When each Node came back from a fault, if that was lately.
    pub returns: BTreeMap<Text, Seconds>,
}

impl Reputations {
    /// In a public trace of GPU servers, about a quarter failed again within this time.
    pub const SHAKY_FOR: Seconds = 7 * DAY;
    pub const WHY_SHAKY: &str = "About a quarter of such Nodes fail again within a week.";

    /// What it is suspected of, and when it came back.
    pub fn of(&self, node: &Node) -> (Option<Arc<Suspicion>>, Option<Seconds>) {
        let find = || Part::all_of(node).find_map(|part| self.suspicions.get(&part).cloned());
        let suspicion = if self.suspicions.is_empty() { None } else { find() };
        (suspicion, self.returns.get(&node.name).copied())
    }
}
