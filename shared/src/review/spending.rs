//! What a change lets a pool cost, and the limits on that.
//!
//! An autoscaled pool is counted at `maxNodes`, and a new schedule at its largest step, since the
//! pool can get there without another edit.
//! Reservations are left out, since two changes could each count on the same unused Nodes.

use super::{Code, Effect, ReviewScene};
use crate::{
    model::{Pool, PriceList, Spec},
    text::{count, dollars, group_by, rounded_dollars},
};
use serde_json::Value;

/// From either of these on, the gate asks for the pool's name.
const MANY_NODES: i64 = 100;
const MUCH_A_MONTH: f64 = 1_000_000.0;

/// How far a change moves the most that a pool can have.
#[apply(wire!)]
#[derive(Copy, Default)]
pub struct Commitment {
    /// Negative for fewer.
    pub nodes: i64,
    /// In dollars; absent when the price is unknown.
    pub monthly: Option<f64>,
}

impl Commitment {
    /// `Null` stands for no pool.
    pub fn of(before: &Value, after: &Value, prices: &PriceList) -> Self {
        let [old, new] = specs_to_count(before, after);
        let nodes = most_nodes(&new) - most_nodes(&old);
        let pool = Pool::of(if after.is_null() { before } else { after });
        let hourly = if nodes == 0 { Some(0.0) } else { prices.unreserved(&pool) };
        Self { nodes, monthly: hourly.map(|hourly| hourly * nodes as f64 * HOURS_PER_MONTH) }
    }

    /// The same step as the bill would show it, if it is the autoscaler's or the schedule's to take.
    pub(super) fn still_to_come(
        self,
        scene: &ReviewScene,
        before: &Value,
        after: &Value,
    ) -> Option<Self> {
        let [_, spec] = specs_to_count(before, after);
        let most = most_nodes(&spec);
        (self.nodes > 0 && most > spec.target()).then(|| {
            let hourly = scene.hourly_between(most - self.nodes, most);
            Self { nodes: self.nodes, monthly: hourly.map(|hourly| hourly * HOURS_PER_MONTH) }
        })
    }

    /// A slip of the finger looks like this.
    pub(super) fn large_growth(self) -> Option<Effect> {
        let is_costly = self.monthly.is_some_and(|monthly| monthly >= MUCH_A_MONTH);
        if self.nodes < MANY_NODES && !is_costly {
            return None;
        }
        let cost = match self.monthly {
            Some(monthly) => format!("{} a month", rounded_dollars(monthly)),
            None => "an unknown price".into(),
        };
        let effect = Effect::warning(Code::LargeGrowth, self.nodes)
            .title(format!(
                "A very large growth: up to {} more, at {cost}",
                count(self.nodes, "Node")
            ))
            .detail("Check the number. Nodes are billed from when they arrive, used or not.");
        Some(effect)
    }
}

/// Under a schedule that stays, only the target counts. So its steps are under a cap too, though
/// the schedule came by a road that has none.
fn specs_to_count(before: &Value, after: &Value) -> [Spec; 2] {
    let [old, new] = [before, after].map(Spec::of);
    let stays = old.schedule == new.schedule;
    [old, new].map(|spec| if stays { Spec { schedule: None, ..spec } } else { spec })
}

fn most_nodes(spec: &Spec) -> i64 {
    let ceiling = if spec.autoscaling { spec.max_nodes.min(i32::MAX.into()) } else { 0 };
    let scheduled = spec.schedule.as_ref().map_or(0, |schedule| schedule.range()[1]);
    spec.target().max(ceiling).max(scheduled)
}

/// One of a user's changes, with the pool that it was made to.
pub type PoolCommitment<'a> = (&'a str, Commitment);

/// In dollars a month. Undoing one's own step gives the room back, but shrinking one pool buys no
/// room in another.
pub fn added_by(steps: &[PoolCommitment]) -> f64 {
    let by_pool = group_by(steps, |(pool, _)| *pool);
    let net = |steps: &Vec<&PoolCommitment>| {
        steps.iter().filter_map(|(_, step)| step.monthly).sum::<f64>()
    };
    by_pool.values().map(|steps| net(steps).max(0.0)).sum()
}

/// Why `step` is refused, if it takes its user past `cap` dollars a month. `earlier` are their
/// steps of the last day.
pub fn over_cap(cap: f64, earlier: &[PoolCommitment], step: PoolCommitment) -> Option<String> {
    const WAY_OUT: &str = "Propose the change in Git, or ask an admin whose limit allows it.";
    if step.1.nodes <= 0 {
        return None;
    }
    let Some(monthly) = step.1.monthly else {
        return Some(format!(
            "The price of these Nodes is unknown, so Pooldeck cannot check this against your \
             limit of {} a month. {WAY_OUT}",
            dollars(cap)
        ));
    };
    let total = added_by(&[earlier, &[step]].concat());
    // Sums of cents are not exact.
    if total < cap + 0.005 || monthly == 0.0 {
        return None;
    }
    let with_earlier = if total > monthly + 0.005 {
        format!(", or {} with your changes of the last 24 hours", dollars(total))
    } else {
        String::new()
    };
    Some(format!(
        "This can add {} a month{with_earlier}, and your limit is {}. {WAY_OUT}",
        dollars(monthly),
        dollars(cap)
    ))
}

pub const HOURS_PER_MONTH: f64 = 730.0;
