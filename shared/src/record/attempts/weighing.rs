//! Weighs "this part kills most attempts that it is in" against "the runs fail by themselves".
//!
//! How often a run fails by itself is not known, so each rate in `OWN_RATES` is tried, and its
//! attempts say which are believable. A run that fails wherever it is then accuses nobody.
//! docs/suspects.md has the measured rates of error.

use super::{
    Attempt, EndCause,
    suspects::{Lead, Strength, Tally},
};
use crate::{
    model::{Part, PartKind, family_of},
    text::group_by,
    time::{HOUR, Seconds},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Each is a share of attempts that fail with no bad Node, and how common such a run is taken to be.
const OWN_RATES: [(f64, f64); 7] =
    [(0.02, 0.22), (0.1, 0.3), (0.3, 0.14), (0.5, 0.1), (0.7, 0.07), (0.9, 0.07), (0.99, 0.1)];
/// The same for the share of its attempts that a bad part kills.
const KILL_RATES: [(f64, f64); 2] = [(0.9, 0.8), (0.5, 0.2)];
/// That a bad part was good in its earlier attempts.
const TURNED_BAD: f64 = 0.05;
/// That a bad Node's Pod tends to fail first, and how often it then does.
const SHOWS_ITSELF: (f64, f64) = (0.1, 0.8);
/// Before any evidence: how many bad Nodes a cluster has, and how many bad racks or leaf groups.
const BAD_NODES: f64 = 1.5;
const BAD_GROUPS: f64 = 0.3;
const LIKELY: f64 = 0.8;
const POSSIBLE: f64 = 0.6;
/// With this many runs failing in one hour, the hour itself can be to blame, as when storage is down.
const CROWD: usize = 10;
const TRIALS_FOR_A_PART: usize = 200;
const MOST_CANDIDATES: usize = 300;
const MOST_LIKELY: usize = 30;

/// An attempt that says something about its Nodes.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub attempt: &'a Attempt,
    pub has_failed: bool,
}

/// One that neither crashed nor succeeded is clean once it has lasted an hour, and twice as long as
/// its run's failures usually do.
pub(super) fn trials_of<'a>(attempts: &[&'a Attempt], now: Seconds) -> Vec<Trial<'a>> {
    let crashes = attempts.iter().filter(|attempt| attempt.has_crashed());
    let usual = |(family, crashes): (_, Vec<&&Attempt>)| {
        let mut lengths = Vec::from_iter(crashes.iter().map(|attempt| attempt.seconds(now)));
        lengths.sort();
        (family, lengths[lengths.len() / 2])
    };
    let usual: HashMap<_, _> =
        group_by(crashes, |attempt| family_of(&attempt.run)).into_iter().map(usual).collect();
    let trial = |attempt: &&'a Attempt| {
        let has_lasted = || {
            let usual = usual.get(&family_of(&attempt.run)).unwrap_or(&0);
            attempt.up.is_some() && attempt.seconds(now) >= HOUR.max(2 * usual)
        };
        let counts = match attempt.cause {
            Some(EndCause::Crashed | EndCause::Succeeded) => true,
            Some(EndCause::LostNode) => false,
            _ => has_lasted(),
        };
        counts.then_some(Trial { attempt, has_failed: attempt.has_crashed() })
    };
    attempts.iter().filter_map(trial).collect()
}

/// `attempts` are oldest first. It gives the parts that were in several failures, likeliest first.
pub fn weigh(attempts: &[&Attempt], now: Seconds) -> Vec<Lead> {
    if attempts.iter().filter(|attempt| attempt.has_crashed()).count() < 2 {
        return Vec::new();
    }
    let trials = trials_of(attempts, now);
    let groupings = groupings_of(&trials);
    let mut candidates = candidates_of(&trials);
    let mut is_open = vec![true; trials.len()];
    let mut leads = Vec::new();
    loop {
        let scale = Scale::new(&trials, &groupings, &is_open);
        candidates.iter_mut().for_each(|candidate| scale.weigh(candidate));
        candidates.retain(|candidate| candidate.failures.len() >= 2);
        candidates.sort_by(|a, b| b.odds.total_cmp(&a.odds));
        candidates.truncate(MOST_CANDIDATES);
        let mut round =
            Vec::from_iter(candidates.iter().map(|it| (scale.lead(it, &candidates), it)));
        round.sort_by_key(|(lead, _)| lead.strength);
        match round.first().filter(|_| leads.len() < MOST_LIKELY) {
            // What it explains accuses no other, which lets a second bad part show.
            Some((lead, best)) if lead.strength == Strength::Likely => {
                best.trials.iter().for_each(|trial| is_open[*trial] = false);
                leads.push(lead.clone());
            }
            _ => return leads.into_iter().chain(round.into_iter().map(|(lead, _)| lead)).collect(),
        }
    }
}

/// Which attempts share a rate of failing by themselves? Nobody knows, so a part has to look bad
/// under each answer: those of a run, of a family, of a namespace, and of a crowded hour or else of
/// a namespace. Each answer gives each trial the number of its group.
fn groupings_of(trials: &[Trial]) -> [Vec<usize>; 4] {
    fn numbered<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<usize> {
        let mut numbers = BTreeMap::new();
        let number = |key| {
            let next = numbers.len();
            *numbers.entry(key).or_insert(next)
        };
        keys.map(number).collect()
    }
    let attempts = || trials.iter().map(|trial| trial.attempt);
    let hour = |attempt: &Attempt| attempt.ended.map(|ended| ended / HOUR);
    let mut crowded = group_by(attempts(), |attempt| hour(attempt));
    crowded.retain(|_, all| {
        let hit = all.iter().filter(|attempt| attempt.has_crashed());
        BTreeSet::from_iter(hit.map(|attempt| &attempt.run)).len() >= CROWD
    });
    let crowd = |it: &Attempt| hour(it).filter(|_| crowded.contains_key(&hour(it)));
    [
        numbered(attempts().map(|attempt| &attempt.run)),
        numbered(attempts().map(|attempt| family_of(&attempt.run))),
        numbered(attempts().map(|attempt| family_of(&attempt.run).1)),
        numbered(attempts().map(|attempt| crowd(attempt).ok_or(family_of(&attempt.run).1))),
    ]
}

struct Candidate {
    part: Part,
    /// The logarithm of its odds before any evidence.
    prior: f64,
    /// Places among the trials, oldest first.
    trials: Vec<usize>,
    failures: Vec<usize>,
    /// The logarithm of the odds that it is bad, as if it had no rivals.
    odds: f64,
    /// The trial from which it looks bad, if it looked good before.
    onset: Option<usize>,
}

fn candidates_of(trials: &[Trial]) -> Vec<Candidate> {
    let kinds = [
        (PartKind::Node, BAD_NODES),
        (PartKind::Rack, BAD_GROUPS),
        (PartKind::LeafGroup, BAD_GROUPS),
    ];
    let mut candidates = Vec::new();
    for (kind, bad) in kinds {
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (place, trial) in trials.iter().enumerate() {
            let names = trial.attempt.names_of(kind);
            names.iter().for_each(|name| by_name.entry(name).or_default().push(place));
        }
        let prior = (bad / by_name.len() as f64).clamp(0.005, 0.1 * bad / BAD_NODES).ln();
        for (name, mut own) in by_name {
            if own.iter().filter(|trial| trials[**trial].has_failed).count() >= 2 {
                candidates.push(Candidate {
                    part: Part { kind, name: name.into() },
                    prior,
                    trials: own.split_off(own.len().saturating_sub(TRIALS_FOR_A_PART)),
                    failures: Vec::new(),
                    odds: 0.0,
                    onset: None,
                });
            }
        }
    }
    candidates
}

/// The odds of a rack's Nodes, where they have only ever run together and none stands out. It is
/// then the rack that has to be avoided, whichever is at fault.
fn twins_of(group: &Candidate, all: &[Candidate]) -> Vec<f64> {
    if group.part.kind == PartKind::Node {
        return Vec::new();
    }
    let twins = all.iter().filter(|it| it.trials == group.trials && it.part != group.part);
    let is_peer =
        |it: &Candidate| it.part.kind != PartKind::Node && it.part.kind <= group.part.kind;
    let odds = Vec::from_iter(twins.clone().map(|twin| twin.odds));
    let whole = sum(odds.iter().copied());
    let stands_out = odds.iter().any(|odds| odds - whole > 0.5f64.ln());
    if stands_out || twins.clone().any(is_peer) { Vec::new() } else { odds }
}

/// The logarithm of a sum, from the logarithms of its terms.
fn sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::MIN, f64::max);
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// Failed and clean trials.
type Counts = [f64; 2];
/// The logarithm of the belief in each of `OWN_RATES`.
type Belief = [f64; OWN_RATES.len()];

/// The trials that no likely suspect explains yet.
struct Scale<'a> {
    trials: &'a [Trial<'a>],
    groupings: &'a [Vec<usize>; 4],
    is_open: &'a [bool],
    /// For each grouping and group, were no part bad.
    beliefs: [Vec<Belief>; 4],
}

impl<'a> Scale<'a> {
    fn new(trials: &'a [Trial], groupings: &'a [Vec<usize>; 4], is_open: &'a [bool]) -> Self {
        let belief = |[failed, clean]: Counts| {
            let terms = OWN_RATES
                .map(|(rate, share)| share.ln() + failed * rate.ln() + clean * (1.0 - rate).ln());
            let all = sum(terms.into_iter());
            terms.map(|term| term - all)
        };
        let beliefs = groupings.each_ref().map(|groups| {
            let mut counts =
                vec![Counts::default(); groups.iter().max().map_or(0, |last| last + 1)];
            for place in (0..trials.len()).filter(|place| is_open[*place]) {
                counts[groups[place]][usize::from(!trials[place].has_failed)] += 1.0;
            }
            counts.into_iter().map(belief).collect()
        });
        Self { trials, groupings, is_open, beliefs }
    }

    fn weigh(&self, candidate: &mut Candidate) {
        candidate.trials.retain(|trial| self.is_open[*trial]);
        let failures = candidate.trials.iter().filter(|trial| self.trials[**trial].has_failed);
        candidate.failures = failures.copied().collect();
        if candidate.failures.len() < 2 {
            return;
        }
        let by_grouping = (0..self.groupings.len()).map(|it| self.evidence(&candidate.trials, it));
        let (evidence, onset) = by_grouping.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        candidate.odds = candidate.prior + evidence + self.evidence_of_order(candidate).0;
        candidate.onset = onset;
    }

    /// The logarithm of how much better a bad part explains these trials than none does.
    fn evidence(&self, own: &[usize], grouping: usize) -> (f64, Option<usize>) {
        // For each trial, were the part bad from that one on.
        let since = KILL_RATES.map(|(kills, share)| {
            let raised =
                OWN_RATES.map(|(rate, _)| ((1.0 - (1.0 - rate) * (1.0 - kills)) / rate).ln());
            let mut groups: HashMap<usize, (Counts, f64)> = HashMap::new();
            let mut total = share.ln();
            let step = |trial: &usize| {
                let group = self.groupings[grouping][*trial];
                let (counts, term) = groups.entry(group).or_default();
                counts[usize::from(!self.trials[*trial].has_failed)] += 1.0;
                let [failed, clean] = *counts;
                let beliefs = self.beliefs[grouping][group].iter().zip(raised);
                let new = clean * (1.0 - kills).ln()
                    + sum(beliefs.map(|(belief, raised)| belief + failed * raised));
                total += new - std::mem::replace(term, new);
                total
            };
            Vec::from_iter(own.iter().rev().map(step))
        });
        let since = |back: usize| sum(since.iter().map(|of_rate| of_rate[back]));
        let since = Vec::from_iter((0..own.len()).rev().map(since));
        let always = (1.0 - TURNED_BAD).ln() + since[0];
        let later = (TURNED_BAD / own.len() as f64).ln() + sum(since.iter().copied());
        let best = (0..own.len()).max_by(|a, b| since[*a].total_cmp(&since[*b]));
        (sum([always, later].into_iter()), best.filter(|_| later > always).map(|best| own[best]))
    }

    /// The same for who failed first, and in how many roles its Pod did. A role counts once, since
    /// rank 0 is first in many programs, and can stay on one Node.
    fn evidence_of_order(&self, candidate: &Candidate) -> (f64, usize) {
        let (common, often) = SHOWS_ITSELF;
        let (mut roles, mut evidence) = (BTreeSet::new(), 0.0);
        for attempt in candidate.failures.iter().map(|trial| self.trials[*trial].attempt) {
            let role = attempt.first.as_ref().and_then(|first| first.role.as_ref());
            let first = attempt.first_node().filter(|_| candidate.part.kind == PartKind::Node);
            match first.zip(role) {
                Some((node, _)) if node != candidate.part.name => evidence += (1.0 - often).ln(),
                Some((_, role)) if roles.insert(role) => {
                    evidence += (often * attempt.nodes.len() as f64 + 1.0 - often).ln();
                }
                _ => {}
            }
        }
        (sum([(1.0 - common).ln(), common.ln() + evidence].into_iter()), roles.len())
    }

    fn lead(&self, candidate: &Candidate, all: &[Candidate]) -> Lead {
        let Candidate { part, failures, odds, onset, .. } = candidate;
        // Two that were in the same failures cannot both have caused them.
        let is_rival = |other: &&Candidate| {
            let shared = failures.iter().filter(|it| other.failures.binary_search(it).is_ok());
            2 * shared.count() >= failures.len()
        };
        let rivals = Vec::from_iter(all.iter().filter(is_rival).map(|other| other.odds));
        let whole = sum(rivals.iter().copied().chain([0.0]));
        let twins = twins_of(candidate, all);
        let chance = (sum(twins.iter().copied().chain([*odds])) - whole).exp();

        let families = &self.groupings[1];
        let hit = BTreeSet::from_iter(failures.iter().map(|trial| families[*trial]));
        let is_alike = |place: &usize| self.is_open[*place] && hit.contains(&families[*place]);
        let alike =
            |from: usize| (from..self.trials.len()).filter(is_alike).map(|it| self.trials[it]);
        // Without one of these, a broken program that stays on its Nodes looks just the same.
        let has_contrast = alike(0).any(|trial| !trial.has_failed && !trial.attempt.has(part))
            || hit.len() >= 3
            || self.evidence_of_order(candidate).1 >= 2;
        let strength = match chance {
            LIKELY.. if has_contrast && failures.len() >= 3 => Strength::Likely,
            POSSIBLE.. if has_contrast => Strength::Possible,
            _ if has_contrast && 1.0 - (-whole).exp() >= LIKELY => Strength::OneOfSeveral,
            _ => Strength::Weak,
        };
        let has_served = |onset: &usize| {
            candidate.trials.iter().any(|trial| trial < onset && !self.trials[*trial].has_failed)
        };
        let onset = onset.filter(has_served);
        let since = onset.map(|trial| self.trials[trial].attempt.began);
        let tally = Tally::of(part, alike(onset.unwrap_or(0)), since);
        Lead { part: part.clone(), strength, chance, is_inseparable: !twins.is_empty(), tally }
    }
}
