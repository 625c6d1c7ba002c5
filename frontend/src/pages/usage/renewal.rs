//! What each size of a reservation would have cost over the recorded hours.

use super::notes;
use crate::{
    ui::{Notice, Tone, figure, table},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    model::Reservation,
    record::ledger::{RenewalOption, TypeUse},
    text::{count, rounded_dollars, whole_dollars},
};

pub fn form(hourly: Query, holding: Query) -> AnyView {
    let field = |label: &'static str, unless: &'static str, query: Query| {
        view! {
            <label class="field">
                <span>{label}</span>
                <input
                    type="number"
                    min="0"
                    step="any"
                    placeholder=unless
                    prop:value=query.signal()
                    on:input=move |event| query.amend(event_target_value(&event))
                />
            </label>
        }
    };
    view! {
        <div class="toolbar">
            {field("Offered rate, $ a Node-hour", "As reserved", hourly)}
            {field("Holding rate, for Flex", "None", holding)}
        </div>
    }
    .into_any()
}

pub fn curve(TypeUse { summary, renewal, .. }: &TypeUse) -> AnyView {
    let Some(renewal) = renewal else {
        let why = match summary.on_demand_hourly {
            _ if summary.hours == 0 => "It needs at least one recorded hour.",
            None => {
                "It needs this type's on-demand price. Give that in the settings' instanceTypes."
            }
            Some(_) => {
                "Give the rate that you are offered, and it replays the recorded hours at each size."
            }
        };
        return notes(vec![why.into()]);
    };
    let (cheapest, options) = (renewal.cheapest, &renewal.options);
    let (nodes, hourly, holding_hourly) = (cheapest.nodes, renewal.hourly, renewal.holding_hourly);
    let title = match nodes {
        0 => "At this rate, reserving nothing would have been cheapest".into(),
        _ => {
            let best = Reservation { nodes, hourly, holding_hourly, ..Reservation::default() };
            format!("The cheapest would have been {}", best.in_words())
        }
    };
    let saved = match renewal.saved {
        Some(saved) if saved >= 0.5 => {
            format!(", which is {} less than with what you had", whole_dollars(saved))
        }
        Some(saved) if saved <= -0.5 => {
            format!(", which is {} more than with what you had", whole_dollars(saved))
        }
        _ => String::new(),
    };
    let estimated = Some(summary.estimated_hours).filter(|hours| *hours > 0);
    let estimated = estimated
        .map(|it| format!(" For {}, a cluster has a gap and is estimated.", count(it, "hour")));
    let basis = format!(
        "These hours would have cost {}{saved}. That is in place of all your reservations of this type. \
         It rests on {} days of past, and the future may differ.{}",
        whole_dollars(cheapest.cost),
        figure(summary.hours as f64 / 24.0),
        estimated.unwrap_or_default()
    );
    let highest = options.iter().map(|option| option.cost).fold(1.0, f64::max);
    let bar = |option: &RenewalOption| {
        let title = format!("{}: {}", count(option.nodes, "Node"), whole_dollars(option.cost));
        let (height, is_best) =
            (format!("{}%", 100.0 * option.cost / highest), option.nodes == nodes);
        view! { <i class:cheapest=is_best style:height=height title=title></i> }
    };
    let bars = options.iter().map(bar).collect_view();
    let levels = [1.0, 0.5, 0.0]
        .map(|share| view! { <span>{rounded_dollars(highest * share).replace(".00", "")}</span> });
    let ends = [options.first(), options.last()].into_iter().flatten();
    let ends =
        ends.map(|option| view! { <span>{count(option.nodes, "Node")}</span> }).collect_view();
    let cells = |it: &RenewalOption| vec![it.nodes.into_any(), whole_dollars(it.cost).into_any()];
    let table = table("Cost by size", &["Nodes reserved", "#Cost"], options.iter().map(cells));
    view! {
        <Notice tone=Tone::Info title>
            <p>{basis}</p>
        </Notice>
        <figure class="chart card">
            <figcaption>
                "The cost of these hours, by the number of Nodes reserved. The cheapest is marked."
            </figcaption>
            <div
                class="plot"
                role="img"
                aria-label="Cost by size. The table below has the figures."
            >
                <div class="levels">{levels.into_iter().collect_view()}</div>
                <div class="drawing sizes">{bars}</div>
                <div class="times ends">{ends}</div>
            </div>
            <details>
                <summary>"Show as a table"</summary>
                <div class="capped">{table}</div>
            </details>
        </figure>
    }
    .into_any()
}
