//! Whether the guard refuses a write.

use super::Release;
use crate::{model::Freeze, review::Code, review::Impact, time::Seconds};

/// Each refuses what the one before it does, and more.
#[apply(wire!)]
#[derive(Copy, Default, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum GuardMode {
    #[default]
    Warn,
    Protect,
    Enforce,
}

impl GuardMode {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Warn => {
                "This mode refuses nothing. kubectl prints what a change can end as a warning."
            }
            Self::Protect => {
                "This mode refuses harm to a protected pool, and warns about any other."
            }
            Self::Enforce => {
                "This mode refuses harm to a protected pool. What can end work, cannot be judged or \
                 falls in a freeze waits for an admin's release."
            }
        }
    }
}

/// It is stored with a blocked change, so the names stay.
#[apply(wire!)]
#[derive(Copy)]
pub enum Objection {
    Protected,
    Frozen,
    Unjudged,
    EndsWork,
}

impl Objection {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Protected => "The pool is protected",
            Self::Frozen => "It falls in a freeze",
            Self::Unjudged => "It could not be judged",
            Self::EndsWork => "It can end work",
        }
    }
}

/// One write by someone who is not exempt.
pub struct Case<'a> {
    pub mode: GuardMode,
    pub impact: &'a Impact,
    pub is_protected: bool,
    /// One that is on, and covers the pool.
    pub freeze: Option<&'a Freeze>,
}

impl Case<'_> {
    pub fn objection(&self) -> Option<Objection> {
        let Self { mode, impact, is_protected, freeze } = *self;
        if mode >= GuardMode::Protect && is_protected && impact.harms() {
            Some(Objection::Protected)
        } else if mode < GuardMode::Enforce {
            None
        } else if freeze.is_some() && impact.harms() {
            Some(Objection::Frozen)
        } else if impact.has(Code::Unjudged) {
            Some(Objection::Unjudged)
        } else {
            (!impact.spares_all_work()).then_some(Objection::EndsWork)
        }
    }

    /// Only the settings can unprotect a pool. The change has been refused `tries` times.
    pub fn is_released_by(&self, release: &Release, tries: i64, now: Seconds) -> bool {
        let opens = match self.objection() {
            Some(Objection::Protected) => false,
            Some(Objection::Frozen) => release.passes_freeze,
            Some(Objection::Unjudged | Objection::EndsWork) | None => true,
        };
        opens && release.stands(tries, now) && !self.impact.exceeds(&release.ceiling)
    }

    /// Why it is refused, and the way out. `link` leads to the blocked change, if that was stored.
    pub fn refusal(&self, pool: &str, link: Option<&str>) -> Option<String> {
        let why = match self.objection()? {
            Objection::Protected => {
                return Some(format!(
                    "{pool} is protected. To unprotect it, take it out of protectedPools in \
                     Pooldeck's settings, and then upgrade the chart or apply `pooldeck guard` again."
                ));
            }
            Objection::Frozen => self.freeze?.notice(),
            Objection::Unjudged => "What cannot be judged is refused, so try again.".into(),
            Objection::EndsWork => "So it is blocked.".into(),
        };
        Some(match link {
            Some(link) => format!("{why} An admin can release it at {link}"),
            None => format!(
                "{why} No release could be read or stored, as when Pooldeck's database is down. Try \
                 again later. In an emergency, take the guard away, as its manual says."
            ),
        })
    }
}
