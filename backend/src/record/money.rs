//! What spans the clusters: the reservations that they share, their use, and the months ahead.

use super::{Filter, Post, Record, RecordError, Result};
use crate::{
    auth::{Access, Actor},
    background::{Driver, Loop, Stage},
    database::Part,
};
use pooldeck_shared::{
    model::{Budget, BudgetOutlook},
    record::ledger::{
        Basis, By, Census, Counts, Grain, Line, Month, Period, Projection, Rater, Running,
        TeamAhead,
    },
    text::group_by,
};
use std::{sync::Arc, time::Duration};

const PROJECT_EVERY: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(3);

impl Record {
    /// Tells a cluster which reservations are in force, and how many Nodes the others have under them.
    pub(super) fn share_reservations(&self, post: &Post) {
        if self.settings.reservations.is_empty() {
            return;
        }
        let (name, catalog) = (post.cluster.name(), post.cluster.view().context.catalog.clone());
        let mut prices = self.settings.prices_in(name, &catalog, post.cluster.now());
        let others = self.posts.iter().filter(|other| other.cluster.name() != name);
        let others = Vec::from_iter(others.map(|other| other.cluster.view()));
        for (instance_type, _) in prices.covers.iter().filter(|(_, cover)| cover.is_shared()) {
            // One that has never answered adds nothing, and its gap marks these hours as estimated.
            let nodes =
                others.iter().filter_map(|view| view.context.prices.fleet.get(instance_type));
            prices.elsewhere.insert(instance_type.clone(), Some(nodes.sum()));
        }
        prices.is_secondary = self.posts[0].cluster.name() != name;
        post.cluster.set_prices(prices);
    }

    /// Each cluster's on-demand Nodes by type, for the whole hours of the period.
    pub async fn census(&self, period: Period) -> Result<Census> {
        let _turn = self.ledger_reads.acquire().await;
        let mut census = Census::default();
        for Post { cluster, .. } in &self.posts {
            let id = self.database.cluster_id(cluster).await;
            let books = self.database.books(&id, period).await.map_err(self.failure())?;
            let mut lines = Vec::new();
            let add = |start, line: Line| lines.push((start, line));
            let read = self.database.each_in_sheets(&id, &Part::Counts, (Grain::Hour, period), add);
            read.await.map_err(self.failure())?;
            let hours = group_by(lines, |(start, _)| *start).into_iter().map(|(start, lines)| {
                let watched = books.watched.seconds_in(Grain::Hour.period_at(start));
                (start, Counts::of(lines.into_iter().map(|(_, line)| line), watched))
            });
            census.add(cluster.name(), hours.collect());
        }
        Ok(census)
    }

    /// One actor for each cluster, who sees all of its pools.
    pub async fn projection(&self, actors: &[Actor], month: Month) -> Result<Projection> {
        let (settings, now) = (&self.settings, self.clock.now());
        let unknown = "The pools or the Nodes of some cluster are not known now, so nothing can be projected.";
        let running = self.running(actors, Period::new(now, month.next().period().to));
        let running = running.ok_or(RecordError::NotFound(unknown.into()))?;
        let so_far =
            self.fleet_usage(actors, month.so_far(now), By::Team, &Filter::default()).await?;
        let census = self.census(Period::new(now - Projection::LOOKS_BACK, now)).await?;
        let prices = settings.prices(&self.posts[0].cluster.view().context.catalog);
        let sees_teams = actors.iter().all(|actor| !actor.visibility.hides_pods());
        let terms = (&settings.reservations()[..], &prices, &settings.budgets);
        let mut projection = Projection::of(month, &so_far, (&running, &census), terms, now);
        projection.months.iter_mut().for_each(|month| month.teams.retain(|_| sees_teams));
        Ok(projection)
    }

    /// What each pool has now. `None` while that is not known of some cluster.
    fn running(&self, actors: &[Actor], ahead: Period) -> Option<Vec<Running>> {
        let mut all = Vec::new();
        for Actor { cluster, .. } in actors {
            let view = cluster.view();
            (view.sources().pools.is_live() && view.sources().nodes.is_live()).then_some(())?;
            let rater =
                Rater::new(&view.context.catalog, &view.context.prices, &view.context.teams);
            all.extend(view.pools.values().map(|known| {
                let schedule = known.pool().spec.schedule.as_ref();
                let goes_on = known.schedule.as_ref().is_some_and(|status| status.state.goes_on());
                let steps =
                    schedule.filter(|_| goes_on).map(|it| it.steps_during(ahead.from, ahead.to));
                let steps = steps.into_iter().flatten().filter(|due| due.at > ahead.from).collect();
                Running { steps, ..Running::of(cluster.name(), known.pool(), &known.hosts, &rater) }
            }));
        }
        Some(all)
    }

    /// Every replica works out where each budget is heading. What it last knew stays meanwhile.
    pub fn add_budget_loop(self: &Arc<Self>, access: &Access, driver: &mut Driver) {
        if self.settings.budgets.is_empty() {
            return;
        }
        let actors = Vec::from_iter(self.posts.iter().map(|post| access.own_actor(&post.cluster)));
        let projecting =
            Loop::new("Projecting the budgets", (self.clone(), actors), |state| async move {
                let (record, actors) = &*state;
                Some(record.project_budgets(actors).await.map_or(RETRY, |()| PROJECT_EVERY))
            });
        driver.add(Stage::Measuring, projecting);
    }

    async fn project_budgets(&self, actors: &[Actor]) -> Option<()> {
        // Without the Pods, all work would count as waste.
        actors.iter().all(|actor| actor.cluster.view().pods_known()).then_some(())?;
        let month = Month::at(self.clock.now(), Basis::Calendar)?;
        let budget = |TeamAhead { team, recorded, expected, budget }| {
            let outlook = BudgetOutlook { recorded, projected: expected, until: month.period().to };
            Some(Budget { team, monthly: budget?, outlook: Some(outlook) })
        };
        let teams = self.projection(actors, month).await.ok()?.months.swap_remove(0).teams;
        let budgets: Arc<[Budget]> = teams.into_iter().filter_map(budget).collect();
        actors.iter().for_each(|actor| actor.cluster.set_budgets(budgets.clone()));
        Some(())
    }
}
