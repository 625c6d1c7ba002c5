//! What changes do to running work, and the words for it. The page, `plan` and a pull request all
//! say it through this.

use super::{Code, Impact};
use crate::text::unique;

const RUNS_IN_A_VERDICT: usize = 3;

pub struct AtStake<'a> {
    /// Those that are known, each once.
    pub runs: Vec<&'a str>,
    /// What is unknown is not.
    pub is_safe: bool,
    /// A run that lacks Nodes could no longer restart.
    starves: bool,
}

impl<'a> AtStake<'a> {
    /// Of these changes together.
    pub fn of(impacts: impl IntoIterator<Item = &'a Impact>) -> Self {
        let impacts = Vec::from_iter(impacts);
        let effects = impacts.iter().copied().flat_map(|impact| &impact.effects);
        let runs = unique(effects.flat_map(|effect| &effect.runs).map(String::as_str));
        Self {
            runs,
            is_safe: impacts.iter().all(|impact| impact.spares_all_work()),
            starves: impacts.iter().any(|impact| impact.has(Code::Starved)),
        }
    }

    pub fn is_harmless(&self) -> bool {
        self.is_safe && !self.starves
    }

    /// "Can end JobSet/atlas in ml". `name` sets off each text that comes from the cluster.
    pub fn headline(&self, name: impl Fn(&str) -> String) -> String {
        let mut words = self.in_words(name);
        words[..1].make_ascii_uppercase();
        words
    }

    /// The headline, for the middle of a sentence.
    pub fn in_words(&self, name: impl Fn(&str) -> String) -> String {
        let named: Vec<String> =
            self.runs.iter().take(RUNS_IN_A_VERDICT).map(|run| name(run)).collect();
        let ends = match self.runs.len() {
            0 if self.is_safe => "ends no work".into(),
            0 => "may end work".into(),
            1 => format!("can end {}", named[0]),
            all @ 2..=RUNS_IN_A_VERDICT => {
                format!("can end {} and {}", named[..all - 1].join(", "), named[all - 1])
            }
            _ => format!("can end {} and more", named.join(", ")),
        };
        match (self.starves, self.is_safe) {
            (false, _) => ends,
            (true, true) => ends + ", but keeps a run from restarting",
            (true, false) => ends + ", and keeps a run from restarting",
        }
    }
}
