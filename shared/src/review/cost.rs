//! What changes do to the bill, and the words for it. The page, `plan` and a pull request all say
//! it through this.

use super::{Code, HOURS_PER_MONTH, Impact};
use crate::text::{count_verb, rounded_dollars};

/// In dollars a month. A saving is negative, and `None` is unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// Without the Nodes that stay until their jobs end.
    pub now: Option<f64>,
    /// Once those have gone too.
    pub later: Option<f64>,
    /// How many jobs have to end for that, where it is known.
    pub jobs: i64,
    /// What the autoscaler or a schedule can add on top, without another edit.
    pub autoscaler: Option<f64>,
    pub is_scheduled: bool,
}

impl Cost {
    /// Of these changes together.
    pub fn of<'a>(impacts: impl IntoIterator<Item = &'a Impact>) -> Self {
        let each: Vec<Self> = impacts.into_iter().map(Self::of_one).collect();
        Self {
            now: each.iter().map(|cost| cost.now).sum(),
            later: each.iter().map(|cost| cost.later).sum(),
            jobs: each.iter().map(|cost| cost.jobs).sum(),
            autoscaler: each.iter().map(|cost| cost.autoscaler).sum(),
            is_scheduled: each.iter().any(|cost| cost.is_scheduled),
        }
    }

    fn of_one(impact: &Impact) -> Self {
        let monthly = |hourly: Option<f64>| hourly.map(|hourly| hourly * HOURS_PER_MONTH);
        let keeps_its_size = impact.nodes_now == impact.nodes_after && impact.hourly.is_none();
        let later = if keeps_its_size { Some(0.0) } else { monthly(impact.hourly) };
        let (now, jobs) = match impact.fate {
            _ if later == Some(0.0) => (later, 0),
            // It keeps Nodes that would have left once their jobs ended.
            _ if later > Some(0.0) && impact.hourly_now.is_some() => {
                (monthly(impact.hourly_now), 0)
            }
            Some(fate) if fate.wait > 0 => (monthly(impact.hourly_now), fate.jobs),
            // It can stall, and nobody knows on how many Nodes.
            None if impact.has(Code::Stall) => (None, 0),
            _ => (later, 0),
        };
        let autoscaler = impact
            .up_to
            .map_or(Some(0.0), |up_to| Some((up_to.monthly? - later?.max(0.0)).max(0.0)));
        Self { now, later, jobs, autoscaler, is_scheduled: impact.has(Code::Schedule) }
    }

    /// Whether the bill is sure to stay as it is.
    pub fn is_nothing(&self) -> bool {
        [self.now, self.later, self.autoscaler].into_iter().all(|part| part.is_some_and(is_zero))
    }

    /// Whether a part of it has to wait for jobs.
    pub fn comes_in_two_steps(&self) -> bool {
        self.later.is_some_and(|later| self.now.is_none_or(|now| !is_zero(now - later)))
    }

    /// "Saves $424k a month now, and $503k once 2 jobs end".
    pub fn headline(&self) -> String {
        let mut words = self.in_words();
        if let Some(first) = words.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        words
    }

    /// The headline, for the middle of a sentence.
    pub fn in_words(&self) -> String {
        let Some(later) = self.later else { return "at an unknown cost".into() };
        let is_same = is_zero(later) && !self.comes_in_two_steps();
        let bill = if is_same { "same cost".into() } else { self.bill(later) };
        let mover = if self.is_scheduled { "the schedule" } else { "autoscaling" };
        match self.autoscaler {
            None => format!("{bill}, and {mover} can add an unknown amount"),
            Some(more) if is_zero(more) && is_same && self.is_scheduled => {
                "at most the same cost".into()
            }
            Some(more) if is_zero(more) => bill,
            Some(more) if is_same => format!("up to {} a month", signed_dollars(more)),
            Some(more) if later > 0.0 && !self.comes_in_two_steps() => {
                format!("{bill}, and up to {} with {mover}", signed_dollars(later + more))
            }
            Some(more) => format!("{bill}, and {mover} can add {}", rounded_dollars(more)),
        }
    }

    fn bill(&self, later: f64) -> String {
        let change = |amount: f64| match amount {
            _ if is_zero(amount) => "the same cost".into(),
            ..0.0 => format!("saves {}", rounded_dollars(amount)),
            _ => signed_dollars(amount),
        };
        let once = match self.jobs {
            0 => "once the jobs end".into(),
            jobs => format!("once {}", count_verb(jobs, "job", "ends", "end")),
        };
        let saving = rounded_dollars(later);
        match self.now {
            _ if !self.comes_in_two_steps() => format!("{} a month", change(later)),
            None if is_zero(later) => {
                format!("the same cost {once}, and an unknown amount until then")
            }
            None => format!("{} a month {once}, and an unknown amount until then", change(later)),
            Some(now) if is_zero(now) && later > 0.0 => {
                format!("the same cost now, and {} a month {once}", change(later))
            }
            Some(now) if is_zero(now) => format!("saves nothing now, and {saving} a month {once}"),
            Some(now @ ..0.0) => format!("{} a month now, and {saving} {once}", change(now)),
            Some(now) => format!("{} a month now, and {} {once}", change(now), change(later)),
        }
    }

    /// For a table's column of dollars a month: "−$424k now, −$503k later".
    pub fn figure(&self) -> String {
        let amount = |amount: Option<f64>| amount.map_or("unknown".into(), signed_dollars);
        let mut text = amount(self.later);
        if self.comes_in_two_steps() {
            text = format!("{} now, {text} later", amount(self.now));
        }
        match self.later.zip(self.autoscaler) {
            Some((later, more)) if !is_zero(more) => {
                format!("{text}, up to {}", signed_dollars(later.max(0.0) + more))
            }
            _ => text,
        }
    }
}

/// Sums of cents are not exact.
fn is_zero(amount: f64) -> bool {
    amount.abs() < 0.005
}

/// "+$36k", "−$575k" or "no change".
pub fn signed_dollars(amount: f64) -> String {
    match amount {
        _ if is_zero(amount) => "no change".into(),
        ..0.0 => format!("−{}", rounded_dollars(amount)),
        _ => format!("+{}", rounded_dollars(amount)),
    }
}
