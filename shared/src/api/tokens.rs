//! The tokens that a user makes for a shell, a script or an agent.

use crate::{text::printable, time::Seconds};

/// Each allows what the one before it does, and more. None allows more than its owner may do.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum TokenScope {
    /// With reviews, which write nothing.
    Read,
    Propose,
    Write,
}

#[apply(wire!)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub scope: TokenScope,
    pub created: Seconds,
    pub expires: Seconds,
    /// To the minute.
    pub last_used: Option<Seconds>,
}

#[apply(wire!)]
pub struct TokenList {
    /// Newest first.
    pub tokens: Vec<Token>,
    /// They stop working so long after their owner's own last request.
    pub access_hours: u32,
}

#[apply(wire!)]
pub struct TokenRequest {
    pub name: String,
    pub scope: TokenScope,
    /// From 1 to 366.
    pub days: i64,
    /// Only check.
    #[serde(default)]
    pub dry_run: bool,
}

impl TokenRequest {
    pub fn fault(&self) -> Option<&'static str> {
        let name = self.name.trim();
        if name.is_empty() || name.chars().count() > 64 || printable(name) != name {
            return Some("Give the token a name of one line, with up to 64 characters.");
        }
        (!(1..=366).contains(&self.days)).then_some("A token lasts from 1 to 366 days.")
    }
}

#[apply(wire!)]
pub struct MadeToken {
    pub token: Token,
    /// It is not stored, so this is the only time that it is shown. A dry run has none.
    pub secret: Option<String>,
}
