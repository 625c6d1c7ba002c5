//! What only a review says of a pool's change: its team's budget, and its schedule against its past.

use super::{
    Engine,
    plan::{Plan, PlannedWrite},
};
use crate::{auth::Actor, database::Part};
use pooldeck_shared::{
    model::{Budget, Pool, Schedule, Spec, protected_from_schedules},
    record::ledger::{Grain, Kind, Line, Period, WHOLE},
    review::{Code, Impact, PoolHour, Replay, ReviewScene},
    time::{DAY, Seconds},
};
use serde_json::Value;
use std::collections::BTreeMap;

const REPLAYED: Seconds = 30 * DAY;

impl Engine {
    pub(super) async fn add_outlook(&self, actor: &Actor, plan: &mut Plan) {
        let manifest = match &plan.write {
            PlannedWrite::Create(change) | PlannedWrite::Edit { change, .. } => &change.after,
            PlannedWrite::Delete { live, .. } => live,
            _ => return,
        };
        let mut impact = std::mem::take(&mut plan.impact);
        if let Some(budget) = self.budget_of(actor, manifest) {
            impact = impact.with_budget(&budget, self.clock.now());
        }
        if let Some(schedule) = Schedule::of(manifest).filter(|_| impact.has(Code::Schedule)) {
            let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
            impact = match actor.protects(name) {
                true => impact.with_unscheduled(protected_from_schedules(name)),
                false => self.with_replay(impact, actor, manifest, &schedule).await,
            };
        }
        plan.impact = impact;
    }

    fn budget_of(&self, actor: &Actor, manifest: &Value) -> Option<Budget> {
        let team = Pool::team_in(manifest, &self.settings.record.team_label)?;
        let budget = actor.cluster.budgets().iter().find(|it| it.team == team)?.clone();
        Some(Budget { outlook: budget.outlook.filter(|_| actor.sees_all_work()), ..budget })
    }

    async fn with_replay(
        &self,
        impact: Impact,
        actor: &Actor,
        manifest: &Value,
        schedule: &Schedule,
    ) -> Impact {
        let (cluster, pool, now) = (&actor.cluster, Pool::of(manifest), self.clock.now());
        let (period, prices) = (Period::new(now - REPLAYED, now), cluster.prices());
        let mut scene = ReviewScene::new(&pool, &self.catalog, &prices, now);
        scene.reserved_elsewhere = cluster.reserved_elsewhere(&pool).await;
        let past = self.hours_of(actor, &pool, period).await;
        let replay =
            past.map(|past| Replay::of(&scene, &schedule.steps_during(period.from, now), &past));
        let mut impact =
            impact.with_replay(replay, schedule.steps_around(now).0, Spec::of(manifest).target());
        if self.settings.repository_of(cluster.name()).is_some() {
            impact = impact.with_lines_to_ignore();
        }
        // A command cannot know what the server is set to do.
        if self.settings.runs_schedules() || !cluster.is_watched() {
            impact
        } else {
            impact.with_unscheduled("This Pooldeck's settings lack schedules: true.".into())
        }
    }

    /// Those that were watched and in which it existed, in order.
    async fn hours_of(&self, actor: &Actor, pool: &Pool, period: Period) -> Option<Vec<PoolHour>> {
        let id = self.database.cluster_id(&actor.cluster).await;
        let books = self.database.books(&id, period).await.ok()?;
        let mut sums: BTreeMap<Seconds, [i64; 2]> = BTreeMap::new();
        let add = |start, Line(account, amount)| {
            let [nodes, busy] = sums.entry(start).or_default();
            *nodes += amount.nodes;
            *busy +=
                amount.nodes * i64::from(matches!(account.kind, Kind::Allocated | Kind::Stranded));
        };
        let part = Part::KindsOfPool(pool.key());
        self.database.each_in_sheets(&id, &part, (Grain::Hour, period), add).await.ok()?;
        // An hour in which the pool was empty has no sheet of its own.
        let hours =
            sums.keys().next().map(|first| Period::new(*first, Grain::Hour.start_of(books.closed)));
        let hour = |start| {
            let watched = Some(books.watched.seconds_in(Grain::Hour.period_at(start)))
                .filter(|it| *it > 0)?;
            let [nodes, busy] = sums
                .get(&start)
                .copied()
                .unwrap_or_default()
                .map(|it| it as f64 / (WHOLE * watched) as f64);
            Some(PoolHour { start, nodes, busy })
        };
        Some(
            hours.into_iter().flat_map(|all| Grain::Hour.starts_in(all)).filter_map(hour).collect(),
        )
    }
}
