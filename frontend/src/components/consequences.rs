//! An impact, in plain words.

use super::level_tone;
use crate::{
    state::session,
    ui::{Notice, definitions, evidence, legend_entry, or_unknown},
};
use leptos::prelude::*;
use pooldeck_shared::{
    review::{AtStake, Code, Cost, Effect, Fate, Impact, signed_dollars},
    text::{count, count_verb, dollars, thousands},
};

pub const ENDS_NO_WORK: &str = "Ends no work";

pub fn consequences(impact: &Impact) -> AnyView {
    (verdict(impact, ENDS_NO_WORK), particulars(impact)).into_any()
}

/// What a review opens with: whether work ends, and what it costs.
pub fn verdict(impact: &Impact, if_safe: &str) -> AnyView {
    let (work, cost) = (AtStake::of([impact]), Cost::of([impact]));
    // A saving must not be the headline of a change that can end work.
    let first = if work.is_harmless() { if_safe.into() } else { work.headline(str::to_owned) };
    let second = (!cost.is_nothing()).then(|| view! { <p class="cost">{cost.headline()}</p> });
    view! { <div>{headline(first, work.is_harmless())} {second}</div> }.into_any()
}

/// What follows the verdict.
pub fn particulars(impact: &Impact) -> AnyView {
    (size_and_cost(impact), effects(impact.effects.iter())).into_any()
}

/// Under a pull request's heading. What the sync changes unasked comes before the figures, which
/// it explains.
pub fn consequences_of_sync(verdict: String, impact: &Impact) -> AnyView {
    let notices = |is_drift: bool| {
        effects(impact.effects.iter().filter(|it| (it.code == Code::Drift) == is_drift))
    };
    let headline = headline(verdict, AtStake::of([impact]).is_harmless());
    (headline, notices(true), size_and_cost(impact), notices(false)).into_any()
}

pub(super) fn headline(text: String, is_safe: bool) -> AnyView {
    let class = if is_safe { "verdict" } else { "verdict danger" };
    view! { <p class=class>{text}</p> }.into_any()
}

/// The styles give a box only to what can end work.
fn effects<'a>(all: impl Iterator<Item = &'a Effect>) -> AnyView {
    let notices = Vec::from_iter(all.map(notice));
    (!notices.is_empty()).then(|| view! { <div class="effects">{notices}</div> }).into_any()
}

fn notice(effect: &Effect) -> AnyView {
    let Effect { level, title, detail, evidence: lines, .. } = effect.clone();
    view! {
        <Notice tone=level_tone(level) title>
            <p>{detail}</p>
            {evidence(lines)}
        </Notice>
    }
    .into_any()
}

fn size_and_cost(impact: &Impact) -> AnyView {
    let cost = Cost::of([impact]);
    let note = (!cost.is_nothing() || has_figures(impact))
        .then(|| view! { <p class="note">{origin(cost)}</p> });
    (has_figures(impact).then(|| (picture(impact), figures(impact, cost))), note).into_any()
}

/// Figures are for a new size that is this change's doing, and that lasts.
fn has_figures(impact: &Impact) -> bool {
    let was_under_way = impact.same_size && !impact.needs_confirm;
    let autoscaler_undoes_it =
        impact.effects.iter().any(|effect| effect.code == Code::BelowMinimum);
    impact.nodes_now != impact.nodes_after && !was_under_way && !autoscaler_undoes_it
}

/// A run of Nodes in a bar: its class, how many, and what becomes of them.
type Part = (&'static str, i64, String);

fn parts(impact: &Impact) -> Vec<Part> {
    let (now, after) = (impact.nodes_now, impact.nodes_after);
    let part = |class, nodes: i64, one: &str, many: &str| {
        (class, nodes, count_verb(nodes, "Node", one, many))
    };
    let mut parts = vec![part("stays", now.min(after), "stays", "stay")];
    match impact.fate {
        _ if after > now => {
            parts.push(part("arriving", after - now, "is requested", "are requested"))
        }
        Some(Fate { go_now, wait, end_work, .. }) => parts.extend([
            part("idle", go_now, "goes now", "go now"),
            part("stranded", wait, "waits for its job to end", "wait for their jobs to end"),
            part("unavailable", end_work, "goes, and can end work", "go, and can end work"),
        ]),
        None => {
            let text = format!("{} to go, with unknown work", count(now - after, "Node"));
            parts.push(("untold", now - after, text));
        }
    }
    parts.retain(|(_, nodes, _)| *nodes > 0);
    parts
}

/// The pool now and afterwards, as two bars of one scale.
fn picture(impact: &Impact) -> AnyView {
    let parts = parts(impact);
    let scale = impact.nodes_now.max(impact.nodes_after).max(1);
    let bar = |name: &'static str, has: fn(&str) -> bool| {
        let piece = |(class, nodes, _): &Part| {
            let width = format!("{}%", (nodes * 1000 / scale) as f64 / 10.0);
            view! { <i class=*class style:width=width></i> }
        };
        let pieces = parts.iter().filter(|(class, ..)| has(class)).map(piece).collect_view();
        view! {
            <small aria-hidden="true">{name}</small>
            <div class="shares">{pieces}</div>
        }
    };
    let key = |(class, _, text): &Part| legend_entry(class, text);
    view! {
        <div class="before-after">
            {bar("Now", |class| class != "arriving")}
            {bar("After", |class| ["stays", "arriving"].contains(&class))}
            <ul class="legend" aria-label="What becomes of the Nodes">
                {parts.iter().map(key).collect_view()}
            </ul>
        </div>
    }
    .into_any()
}

fn figures(impact: &Impact, cost: Cost) -> AnyView {
    let signed = |value: f64, amount: String| match value {
        0.0 => "no change".into(),
        ..0.0 => format!("−{amount}"),
        _ => format!("+{amount}"),
    };
    let per_hour = impact.hourly.map(|hourly| signed(hourly, dollars(hourly)));
    let [now, later] =
        [cost.now, cost.later].map(|monthly| or_unknown(monthly.map(signed_dollars)));
    let [first, second] = match cost.comes_in_two_steps() {
        true => [("Per month now", now), ("Once jobs end", later)],
        false => [("Per hour", or_unknown(per_hour)), ("Per month", later)],
    };
    let gpus = impact.gpus.map(|gpus| signed(gpus as f64, thousands(gpus.unsigned_abs())));
    let all = vec![
        ("Nodes", format!("{} → {}", impact.nodes_now, impact.nodes_after)),
        ("GPUs", or_unknown(gpus)),
        first,
        second,
    ];
    definitions("figures", all)
}

fn origin(cost: Cost) -> String {
    if cost.later.is_none() || cost.autoscaler.is_none() {
        return "The cost is unknown: this type has no price, or not all of its Nodes could be counted.".into();
    }
    let published_in = &session().prices.published_in;
    format!("Costs are estimates, at your own price or the list price of {published_in}.")
}
