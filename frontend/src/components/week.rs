//! A schedule's targets over a week, as a picture and as a table.

use crate::ui::table;
use leptos::prelude::*;
use pooldeck_shared::{
    editor::week::{DAYS, MINUTES_A_DAY, Stretch, clock},
    model::Schedule,
    text::count,
};

/// A narrower stretch has no room for its number.
const SHORTEST_NUMBERED: u32 = 90;

pub fn week(schedule: &Schedule) -> AnyView {
    let Some(days) = schedule.week() else {
        let cells = schedule.steps.iter().map(|step| {
            vec![
                view! { <code>{step.cron.clone()}</code> }.into_any(),
                step.target_nodes.into_any(),
            ]
        });
        return table("Steps", &["When", "#Nodes"], cells);
    };
    let most = schedule.range()[1].max(1) as f64;
    let in_words = |it: &Stretch| {
        format!("{} to {}: {}", clock(it.from), clock(it.to), count(it.target_nodes, "Node"))
    };
    let stretch = |it: &Stretch| {
        let number = (it.to - it.from >= SHORTEST_NUMBERED).then_some(it.target_nodes);
        let width = format!("{}%", 100.0 * f64::from(it.to - it.from) / f64::from(MINUTES_A_DAY));
        let share = (it.target_nodes as f64 / most).to_string();
        view! {
            <i style:width=width style=("--share", share) title=in_words(it)>
                {number}
            </i>
        }
    };
    let day = |(name, stretches): (&'static str, &Vec<Stretch>)| {
        let label = Vec::from_iter(stretches.iter().map(in_words)).join(", ");
        view! {
            <span>{name}</span>
            <div role="img" aria-label=label>
                {stretches.iter().map(stretch).collect_view()}
            </div>
        }
    };
    let hours = ["0", "6", "12", "18", "24"].map(|hour| view! { <span>{hour}</span> });
    view! {
        <div class="week">
            {DAYS.into_iter().zip(&days).map(day).collect_view()} <span></span>
            <div class="hours" aria-hidden="true">
                {hours.into_iter().collect_view()}
            </div>
        </div>
    }
    .into_any()
}
