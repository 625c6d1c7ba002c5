//! What a team may spend in a month, and where it is heading.

use crate::{text::rounded_dollars, time::Seconds};

/// In dollars, for the calendar month in UTC, across all clusters.
#[apply(wire!)]
pub struct Budget {
    pub team: String,
    pub monthly: f64,
    /// Absent while the month cannot be projected.
    pub outlook: Option<BudgetOutlook>,
}

#[apply(wire!)]
#[derive(Copy)]
pub struct BudgetOutlook {
    pub recorded: f64,
    pub projected: f64,
    /// When the month ends.
    pub until: Seconds,
}

impl Budget {
    pub fn is_passed(&self) -> bool {
        self.outlook.is_some_and(|it| it.projected > self.monthly)
    }

    /// "research is heading for $560k this month, against a budget of $500k".
    pub fn title(&self) -> String {
        let (team, budget) = (&self.team, rounded_dollars(self.monthly));
        match self.outlook {
            Some(it) => format!(
                "{team} is heading for {} this month, against a budget of {budget}",
                rounded_dollars(it.projected)
            ),
            None => format!("{team} has a budget of {budget} a month"),
        }
    }
}
