//! A made-up past for the fleet that is there, for the demo and the benchmark.

mod attempts;
mod dice;
mod failures;
mod measured;
mod usage;

pub use measured::measured;

use crate::{
    cluster::Cluster,
    database::{Database, DatabaseError, Leadership, Postings},
    settings::Simulation,
};
use pooldeck_shared::{
    record::{
        Batch,
        ledger::{Grain, Kind, Line, Period, Sheet, Watched},
    },
    time::{DAY, HOUR, Seconds},
};
use usage::Fleet;

pub async fn fill(
    database: &Database,
    cluster: &Cluster,
    leadership: &Leadership,
    end: Seconds,
    simulation: Simulation,
) -> Result<(), DatabaseError> {
    let _ = cluster.views.subscribe().wait_for(|view| view.pods_known()).await;
    let view = cluster.view();
    let start = Grain::Day.start_of(end) - simulation.days * DAY;
    // One night when nobody was watching, to show how that looks.
    let gap = Grain::Day.start_of(end) - 9 * DAY;
    let watched = Watched(vec![Period::new(start, gap), Period::new(gap + 9 * HOUR, end)]);
    let fleet = Fleet::of(&view, simulation, end);

    let mut failures = failures::of(&view, &fleet, Period::new(start, end));
    attempts::add_troubles(&mut failures, &view);
    database.store_in(leadership, &Postings::default(), &failures, 0).await?;
    for (id, outage) in &failures.outages {
        if let Some(acknowledged) = &outage.acknowledged {
            database.acknowledge(&leadership.cluster, id, None, acknowledged).await?;
        }
    }
    // The latest first, since that is what a page opens with.
    for day in (0..=simulation.days).rev().map(|day| start + day * DAY) {
        database.add_sheets(leadership, &sheets_of(day, &fleet, &watched, end)).await?;
        let mut runs = Batch::default();
        runs.runs.extend(fleet.runs_of(day).map(|run| (run.name.clone(), run)));
        attempts::add_ordinary(&mut runs, &view);
        // Only now, or the days that are still being made would read as zero.
        let mut postings = Postings::default();
        let spans = watched.0.iter().map(|span| (span.from.max(day), span.to.min(day + DAY)));
        postings.watched.extend(spans.filter(|(from, to)| from < to));
        database.store_in(leadership, &postings, &runs, 0).await?;
    }
    Ok(())
}

/// Those that a leader would have kept of that day.
fn sheets_of(
    day: Seconds,
    fleet: &Fleet,
    watched: &Watched,
    closed: Seconds,
) -> Vec<(Grain, Seconds, Vec<Line>)> {
    let mut sheets = Vec::new();
    let mut whole_day = Sheet::default();
    for hour in Grain::Hour.starts_in(Period::new(day, closed.min(day + DAY))) {
        let rates = fleet.rates_at(hour);
        let accrued = |period: Period| -> Vec<Line> {
            let seconds = watched.seconds_in(period);
            let rates = rates.iter().filter(|_| seconds > 0);
            rates.map(|Line(account, rate)| Line(account.clone(), rate.times(seconds))).collect()
        };
        let period = Grain::Hour.period_at(hour);
        for grain in [Grain::Slot, Grain::Hour] {
            for part in grain.starts_in(period).map(|start| grain.period_at(start)) {
                if part.to <= closed && grain.is_kept(part.from, closed) {
                    sheets.push((grain, part.from, accrued(part)));
                } else if part.to <= closed && grain == Grain::Hour {
                    let mut counts = accrued(part);
                    counts.retain(|Line(account, _)| account.kind == Kind::Counted);
                    sheets.extend((!counts.is_empty()).then_some((grain, part.from, counts)));
                }
            }
        }
        accrued(period).into_iter().for_each(|Line(account, sum)| whole_day.add(account, sum));
    }
    if day + DAY <= closed {
        sheets.push((Grain::Day, day, whole_day.into_lines()));
    }
    sheets
}
