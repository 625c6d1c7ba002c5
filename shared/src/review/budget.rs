//! What a change of a pool means for its team's budget.

use super::{Code, Effect, Impact};
use crate::{
    model::{Budget, Level},
    text::rounded_dollars,
    time::{HOUR, Seconds},
};

impl Impact {
    /// It warns, and refuses nothing.
    pub fn with_budget(self, budget: &Budget, now: Seconds) -> Self {
        let effect = Effect::info(Code::TeamBudget, 0).title(budget.title());
        let Some(outlook) = budget.outlook else {
            return self.with(Some(effect.detail("Where its month is heading is not known here.")));
        };
        let hourly = if self.nodes_now == self.nodes_after {
            self.hourly.or(Some(0.0))
        } else {
            self.hourly
        };
        let Some(hourly) = hourly else {
            return self.with(Some(effect.detail("What this change adds to that is unknown.")));
        };
        let after = outlook.projected + hourly * (outlook.until - now).max(0) as f64 / HOUR as f64;
        let (sum, recorded) = (rounded_dollars(after), rounded_dollars(outlook.recorded));
        let effect = match hourly {
            0.0 => effect.detail(format!("It has spent {recorded} so far.")),
            0.0.. if after > budget.monthly => {
                Effect { level: Level::Warning, ..effect }.detail(format!(
                    "With this change it is {sum}, which is {} over.",
                    rounded_dollars(after - budget.monthly)
                ))
            }
            _ => effect.detail(format!("With this change it is {sum}.")),
        };
        self.with(Some(effect))
    }
}
