//! The levels of CoreWeave's network, within which a run may need to stay.

use crate::cks::label;

#[apply(wire!)]
#[derive(Copy, Eq)]
pub enum Tier {
    /// An NVL72 rack, which is one NVLink domain.
    Rack,
    LeafGroup,
    Superpod,
    Fabric,
}

impl Tier {
    /// Finest first.
    pub const ALL: [Self; 4] = [Self::Rack, Self::LeafGroup, Self::Superpod, Self::Fabric];

    /// The labels that name a Node's place at this level, the usual one first.
    pub fn keys(self) -> [&'static str; 2] {
        match self {
            Self::Rack => [label::NVLINK_DOMAIN, label::CLIQUE],
            Self::LeafGroup => [label::LEAF_GROUP, label::OLD_LEAF_GROUP],
            Self::Superpod => [label::SUPERPOD, label::OLD_SUPERPOD],
            Self::Fabric => [label::FABRIC, label::OLD_FABRIC],
        }
    }

    pub fn of_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tier| tier.keys().contains(&key))
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Rack => "rack",
            Self::LeafGroup => "leaf group",
            Self::Superpod => "superpod",
            Self::Fabric => "fabric",
        }
    }

    /// For any label that a run may group its Nodes by.
    pub fn word_for(key: &str) -> &'static str {
        match key {
            label::HOSTNAME => "Node",
            label::RACK | label::ZONE => "rack",
            key => Self::of_key(key).map_or("domain", Self::word),
        }
    }
}
