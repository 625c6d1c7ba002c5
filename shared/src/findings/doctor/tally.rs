//! Counts what speaks for and against one assumption.

use crate::text::{at_most, count, thousands};
use std::collections::BTreeSet;

const LONGEST_NAME: usize = 63;

#[derive(Default)]
pub struct Tally {
    seen: usize,
    against: usize,
    names: BTreeSet<String>,
    note: Option<String>,
}

impl Tally {
    pub fn of(results: impl IntoIterator<Item = bool>) -> Self {
        let mut tally = Self::default();
        results.into_iter().for_each(|holds| tally.add(holds));
        tally
    }

    pub fn add(&mut self, holds: bool) {
        self.seen += 1;
        self.against += usize::from(!holds);
    }

    /// `name` is shown, so the caller gives one only if it is CoreWeave's.
    pub fn add_named(&mut self, holds: bool, name: Option<&str>) {
        self.add(holds);
        let shown = name.filter(|name| !holds && name.len() <= LONGEST_NAME);
        self.names.extend(shown.map(String::from));
    }

    pub fn with_note(self, note: Option<String>) -> Self {
        Self { note, ..self }
    }

    /// `noun` is what was counted.
    pub fn check(self, id: &str, assumption: &str, noun: &str, consequence: &str) -> Check {
        let seen = count(self.seen, noun);
        let (verdict, mut detail) = match (self.seen, self.against) {
            (0, _) => (Verdict::NotSeen, format!("No {noun} was seen.")),
            (_, 0) => (Verdict::Confirmed, format!("It holds for {seen}.")),
            (_, against) => {
                let names = at_most(12, self.names).join(", ");
                let names = if names.is_empty() { names } else { format!(": {names}") };
                let against = thousands(against as u64);
                (Verdict::Contradicted, format!("It fails for {against} of {seen}{names}."))
            }
        };
        detail.extend(self.note.map(|note| format!(" {note}")));
        Check {
            id: id.into(),
            assumption: assumption.into(),
            verdict,
            detail,
            consequence: (verdict == Verdict::Contradicted).then(|| consequence.into()),
        }
    }
}

/// Worst first.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Contradicted,
    /// The cluster has nothing that would tell, or it could not be read.
    NotSeen,
    Confirmed,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Contradicted => "contradicted",
            Self::NotSeen => "not seen",
            Self::Confirmed => "confirmed",
        }
    }
}

#[apply(wire!)]
pub struct Check {
    pub id: String,
    pub assumption: String,
    pub verdict: Verdict,
    /// What was counted.
    pub detail: String,
    /// What goes wrong in Pooldeck, if the assumption is contradicted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consequence: Option<String>,
}
