//! What the weighing has found, in words.

use super::{
    Attempt, AttemptRow,
    weighing::{Trial, trials_of},
};
use crate::{
    model::{Hold, Part, PartKind, Suspicion, family_of},
    record::Reader,
    text::{count, count_verb},
    time::{Seconds, in_words, span},
};
use std::collections::BTreeSet;

const MOST_ROWS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Likely,
    Possible,
    /// It or another that was in the same failures is likely to be bad.
    OneOfSeveral,
    Weak,
}

/// A part that was in several failures.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    pub part: Part,
    pub strength: Strength,
    /// That it is bad, by the model. It orders leads, and is too rough to be shown.
    pub chance: f64,
    /// It is a rack or a leaf group whose Nodes have only ever run together.
    pub(super) is_inseparable: bool,
    pub(super) tally: Tally,
}

/// The attempts of the runs that a part has failed in. Each pair is those that it was in, and all.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Tally {
    failed: [usize; 2],
    clean: [usize; 2],
    first: usize,
    runs: usize,
    since: Option<Seconds>,
}

impl Tally {
    pub fn of<'a>(
        part: &Part,
        trials: impl Iterator<Item = Trial<'a>>,
        since: Option<Seconds>,
    ) -> Self {
        let (mut tally, mut runs) = (Self { since, ..Self::default() }, BTreeSet::new());
        for Trial { attempt, has_failed } in trials {
            let [with, all] = if has_failed { &mut tally.failed } else { &mut tally.clean };
            (*with, *all) = (*with + usize::from(attempt.has(part)), *all + 1);
            let is_first = part.kind == PartKind::Node && attempt.first_node() == Some(&part.name);
            tally.first += usize::from(has_failed && is_first);
            runs.insert(&attempt.run);
        }
        Self { runs: runs.len(), ..tally }
    }

    /// "g78dde4 was in all 5 attempts that failed, and in none of the 6 that did not; it failed
    /// first in 4."
    fn in_words(&self, part: &Part) -> String {
        let failed = match self.failed {
            [2, 2] => "both attempts".into(),
            [with, all] if with == all => format!("all {all} attempts"),
            [with, all] => format!("{with} of the {all} attempts"),
        };
        let clean = match self.clean {
            [_, 0] => "no attempt has gone well".into(),
            [0, 1] => "was missing from the one that went well".into(),
            [1, 1] => "also in the one that went well".into(),
            [0, all] => format!("in none of the {all} that did not"),
            [with, all] => format!("in {with} of the {all} that did not"),
        };
        let first =
            Some(self.first).filter(|it| *it > 0).map(|it| format!("; it failed first in {it}"));
        format!("{part} was in {failed} that failed, and {clean}{}.", first.unwrap_or_default())
    }
}

impl Lead {
    pub fn is_suspect(&self) -> bool {
        self.strength <= Strength::Possible
    }

    /// Of all the runs that it has failed in.
    pub fn evidence(&self) -> String {
        let Tally { runs, since, .. } = self.tally;
        let mut text = self.tally.in_words(&self.part);
        text.extend((runs > 1).then(|| format!(" That counts {} together.", count(runs, "run"))));
        text.extend(since.map(|it| format!(" It served well until {}.", in_words(it))));
        text.extend(
            self.is_inseparable
                .then_some(" Its Nodes always ran together, so it may be one of them."),
        );
        text
    }

    /// For the page of a run with these attempts: their own figures first, as its picture has them.
    pub(super) fn evidence_for(&self, attempts: &[&Attempt], now: Seconds) -> String {
        let own = Tally::of(&self.part, trials_of(attempts, now).into_iter(), None);
        let Tally { failed, clean, runs, .. } = self.tally;
        if own.failed[0] < 2 || own.runs >= runs {
            return self.evidence();
        }
        format!(
            "{} With {} that it failed in or that are named alike, it was in {} of {} failures, and in {} \
             of {} attempts that went well.",
            own.in_words(&self.part),
            count(runs - own.runs, "other run"),
            failed[0],
            failed[1],
            clean[0],
            clean[1]
        )
    }

    pub fn suspicion(&self) -> Option<Suspicion> {
        let suspicion = || Suspicion { part: self.part.clone(), evidence: self.evidence() };
        (self.strength == Strength::Likely).then(suspicion)
    }
}

#[apply(wire!)]
pub struct Suspect {
    pub node: String,
    /// Otherwise it is only possible.
    pub likely: bool,
    pub evidence: String,
    pub afterwards: Option<Afterwards>,
    /// In a run's answer: its hold, and whether work is on it. That is absent if the Node is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_work: Option<bool>,
}

/// A rack or a leaf group that is a suspect as a whole.
#[apply(wire!)]
pub struct SuspectGroup {
    #[serde(flatten)]
    pub part: Part,
    pub likely: bool,
    pub evidence: String,
}

impl Suspect {
    /// `attempts` are oldest first.
    pub fn of(lead: &Lead, attempts: &[&Attempt], now: Seconds) -> Option<Self> {
        (lead.is_suspect() && lead.part.kind == PartKind::Node).then(|| Self {
            node: lead.part.name.clone(),
            likely: lead.strength == Strength::Likely,
            evidence: lead.evidence(),
            afterwards: Afterwards::of(&lead.part, attempts, now),
            hold: None,
            has_work: None,
        })
    }
}

impl SuspectGroup {
    pub fn of(lead: &Lead) -> Option<Self> {
        (lead.is_suspect() && lead.part.kind != PartKind::Node).then(|| Self {
            part: lead.part.clone(),
            likely: lead.strength == Strength::Likely,
            evidence: lead.evidence(),
        })
    }
}

/// How the runs that failed on a Node have fared since they were last on it.
#[apply(wire!)]
#[cfg_attr(feature = "openapi", schema(as = SinceSuspect))]
pub struct Afterwards {
    /// Whether the failures have stopped. Absent while it is too early to say.
    pub stopped: Option<bool>,
    pub text: String,
}

/// The attempts of the runs that have crashed with this part, and of their families.
fn of_runs_hit<'a>(part: &Part, attempts: &[&'a Attempt]) -> Vec<&'a Attempt> {
    let hit = attempts.iter().filter(|attempt| attempt.has_crashed() && attempt.has(part));
    let hit = BTreeSet::from_iter(hit.map(|attempt| family_of(&attempt.run)));
    attempts.iter().copied().filter(|attempt| hit.contains(&family_of(&attempt.run))).collect()
}

impl Afterwards {
    /// `None` unless their last attempt on it crashed, and they have been tried elsewhere since.
    fn of(part: &Part, attempts: &[&Attempt], now: Seconds) -> Option<Self> {
        let alike = of_runs_hit(part, attempts);
        let last = *alike.iter().rfind(|attempt| attempt.has(part))?;
        let is_later = |attempt: &Attempt| attempt.key() > last.key();
        let latest = alike.last().filter(|latest| last.has_crashed() && is_later(latest))?;
        let later = trials_of(&alike, now).into_iter().filter(|trial| is_later(trial.attempt));
        let (failed, clean): (Vec<_>, Vec<_>) = later.partition(|trial| trial.has_failed);
        let (failed, all) = (failed.len(), failed.len() + clean.len());
        let (stopped, text) = match (failed, all) {
            (0, 0) if latest.ended.is_none() => {
                let age = span(latest.seconds(now));
                (
                    None,
                    format!("An attempt has run for {age} without it, too short a time to tell."),
                )
            }
            (0, 0) => (None, "No attempt without it has lasted long enough to tell.".into()),
            (0, _) => {
                let since = count_verb(all, "attempt", "has", "have");
                (
                    Some(true),
                    format!("The failures have stopped without it: {since} gone well since."),
                )
            }
            _ if 4 * failed <= all => {
                (None, format!("Without it, {failed} of the {all} attempts since have failed."))
            }
            (1, 1) => (Some(false), "The one attempt without it since has failed too.".into()),
            _ => {
                let since = format!("{failed} of the {all} attempts without it since have failed");
                (Some(false), format!("The failures go on: {since}."))
            }
        };
        Some(Self { stopped, text })
    }
}

/// What the attempts of the last 14 days say of one Node.
#[apply(wire!)]
#[derive(Default)]
pub struct NodeAttempts {
    pub suspect: Option<Suspect>,
    pub afterwards: Option<Afterwards>,
    /// The latest 50 of the runs that have crashed on it, with it and without, oldest first.
    pub attempts: Vec<AttemptRow>,
}

impl NodeAttempts {
    pub fn of(
        node: &str,
        attempts: &[&Attempt],
        leads: &[Lead],
        reader: &impl Reader,
        now: Seconds,
    ) -> Self {
        let part = Part::node(node);
        let alike = of_runs_hit(&part, attempts);
        // Those that it was in are the evidence, however many others there have been.
        let mut shown = alike.clone();
        shown.sort_by_key(|attempt| (attempt.has(&part) && attempt.has_crashed(), attempt.key()));
        let mut shown = shown.split_off(shown.len().saturating_sub(MOST_ROWS));
        shown.sort_by_key(|attempt| attempt.key());
        let lead = leads.iter().find(|lead| lead.part == part);
        Self {
            suspect: lead.and_then(|lead| Suspect::of(lead, &alike, now)),
            afterwards: Afterwards::of(&part, &alike, now),
            attempts: shown.iter().map(|attempt| AttemptRow::new(attempt, reader)).collect(),
        }
    }
}
