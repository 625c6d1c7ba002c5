//! What spans the clusters: the reservations that they share, their use, and the months ahead.

use super::{Post, Record, Result};
use crate::database::Part;
use pooldeck_shared::{
    record::ledger::{Census, Counts, Grain, Line, Period, Running},
    text::group_by,
};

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

    /// What each pool has now. `None` while that is not known of some cluster.
    pub fn running(&self) -> Option<Vec<Running>> {
        let mut all = Vec::new();
        for Post { cluster, .. } in &self.posts {
            let view = cluster.view();
            (view.sources().pools.is_live() && view.sources().nodes.is_live()).then_some(())?;
            all.extend(view.pools.values().map(|known| {
                Running::of(
                    cluster.name(),
                    known.pool(),
                    known.hosts.len() as i64,
                    &view.context.prices,
                )
            }));
        }
        Some(all)
    }
}
