//! The sum of a usage table's rows.

use super::{ByKind, Kind, UsageRow};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Total {
    pub gpu_hours: ByKind,
    pub cost: f64,
    pub cost_by_kind: ByKind,
    pub unpriced_node_hours: f64,
}

impl Total {
    pub fn of(rows: &[UsageRow]) -> Self {
        let sum = |figure: &dyn Fn(&UsageRow) -> f64| rows.iter().map(figure).sum();
        Self {
            gpu_hours: ByKind::from_fn(|kind| sum(&|row| row.gpu_hours.get(kind))),
            cost: sum(&|row| row.cost),
            cost_by_kind: ByKind::from_fn(|kind| sum(&|row| row.cost_by_kind.get(kind))),
            unpriced_node_hours: sum(&|row| row.unpriced_node_hours),
        }
    }

    /// Of all GPU-hours; 0 if there are none.
    pub fn percent(self, kind: Kind) -> f64 {
        let all = self.gpu_hours.total();
        if all > 0.0 { 100.0 * self.gpu_hours.get(kind) / all } else { 0.0 }
    }
}
