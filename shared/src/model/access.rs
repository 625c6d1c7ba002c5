//! Who may do what.

#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum Role {
    Viewer,
    Operator,
    Admin,
}

#[apply(wire!)]
#[derive(Copy, Eq, Hash)]
pub enum Ability {
    Read,
    Create,
    Edit,
    Delete,
    /// Safe reboots and cordons.
    TendNodes,
    RebootNow,
}

impl Ability {
    pub const WRITES: [Self; 5] =
        [Self::Create, Self::Edit, Self::Delete, Self::TendNodes, Self::RebootNow];

    pub fn least_role(self) -> Role {
        match self {
            Self::Read => Role::Viewer,
            Self::Create | Self::Edit | Self::TendNodes => Role::Operator,
            Self::Delete | Self::RebootNow => Role::Admin,
        }
    }
}

/// Something that this user may not do, and why.
#[apply(wire!)]
pub struct Denial {
    pub ability: Ability,
    pub reason: String,
}

/// A namespace, a pool or a Node for which the answer is not the general one.
#[apply(wire!)]
pub struct Exception {
    pub ability: Ability,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// A pool's, or for an ability about Nodes a Node's. Without it, the whole namespace is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Why it is denied there. Without it, it is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Exception {
    pub fn new(
        ability: Ability,
        namespace: Option<&str>,
        name: Option<&str>,
        reason: Option<String>,
    ) -> Self {
        let namespace = namespace.map(String::from);
        Self { ability, namespace, name: name.map(String::from), reason }
    }
}

pub(crate) fn reason_denied(denials: &[Denial], ability: Ability) -> Option<String> {
    let denial = denials.iter().find(|denial| denial.ability == ability)?;
    Some(denial.reason.clone())
}

pub fn protection_notice(pool: &str) -> String {
    format!(
        "{pool} is protected in Pooldeck's settings, so nothing here may remove its Nodes \
         or end its work."
    )
}
