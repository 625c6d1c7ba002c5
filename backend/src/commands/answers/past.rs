//! Tables of what the record has.

use super::{Asker, Reply, age, in_words, pool_name, split};
use crate::commands::desk::with_query;
use anyhow::Result;
use pooldeck_shared::{
    api::History,
    record::ledger::Usage,
    text::{at_most, dollars},
    time::{span, timestamp},
};

const CHANGES_SHOWN: &str = "30";
const FIELDS_SHOWN: usize = 4;

impl Asker {
    /// The arguments are those of the API's `/usage`.
    pub async fn usage(&self, [by, from, to]: [Option<&str>; 3]) -> Result<Reply> {
        self.need_record("GPU hours and their costs")?;
        let route = with_query("/usage", &[("by", by), ("from", from), ("to", to)]);
        let (json, Usage { rows, recorded_seconds, period, .. }) =
            self.fetch(&route).await.map_err(in_words)?;
        let mut reply = Reply::of(json);
        reply.say(format!(
            "GPU-hours from {} to {}. Only {} of that is recorded, and the rest is in no figure. Costs are estimates.",
            timestamp(period.from),
            timestamp(period.to),
            span(recorded_seconds)
        ));
        let rows = rows.into_iter().map(|row| {
            let hours = row.gpu_hours;
            let hours = [
                hours.allocated,
                hours.idle,
                hours.stranded,
                hours.unavailable,
                row.unpriced_node_hours,
            ];
            [row.key, dollars(row.cost)]
                .into_iter()
                .chain(hours.map(|it| format!("{it:.0}")))
                .collect()
        });
        reply.table(
            &[
                "NAME",
                "COST",
                "ALLOCATED",
                "IDLE",
                "STRANDED",
                "UNAVAILABLE",
                "UNPRICED-NODE-HOURS",
            ],
            rows,
        );
        Ok(reply)
    }

    pub async fn history(&self, [pool, namespace, before]: [Option<&str>; 3]) -> Result<Reply> {
        self.need_record("Past changes")?;
        let (pool, namespace) = pool
            .map(|pool| split(pool, namespace))
            .map_or((None, None), |(pool, it)| (Some(pool), it));
        let query = [
            ("pool", pool),
            ("namespace", namespace),
            ("before", before),
            ("limit", Some(CHANGES_SHOWN)),
            ("outside", Some("true")),
        ];
        let (json, History { changes, warnings, next }) =
            self.fetch(&with_query("/history", &query)).await.map_err(in_words)?;
        let mut reply = Reply { caveats: warnings, ..Reply::of(json) };
        reply.caveats.extend(
            next.map(|next| format!("There are older changes. Ask again with before: {next}")),
        );
        let rows = Vec::from_iter(changes.into_iter().map(|change| {
            let is_edit = change.before.is_some() == change.after.is_some();
            let fields = at_most(FIELDS_SHOWN, change.summary.into_iter().filter(|_| is_edit));
            let doubt = if change.unknown { " (outcome unknown)" } else { "" };
            let road = if change.outside { "outside" } else { "Pooldeck" };
            let reason = change.reason.unwrap_or_default();
            vec![
                age(Some(change.at)),
                pool_name(&change.pool, &change.namespace),
                change.user,
                road.into(),
                change.action + doubt,
                fields.join("; "),
                reason,
            ]
        }));
        if !rows.is_empty() {
            reply.table(&["AGE", "NODEPOOL", "BY", "THROUGH", "ACTION", "FIELDS", "REASON"], rows);
        }
        Ok(reply)
    }
}
