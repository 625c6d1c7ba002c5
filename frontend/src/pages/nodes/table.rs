//! The Node table. Only the rows in view exist.

use super::tone;
use crate::{
    state::{Cluster, Live, Sorting, steady},
    ui::{Badge, SortHeader, holding},
};
use leptos::prelude::*;
use pooldeck_shared::fleet::{COLUMNS, NodeRow};
use std::collections::BTreeSet;

/// Matches `.nodes tr` in the styles.
const ROW_PIXELS: usize = 36;
const OVERSCAN: usize = 3;

type Selection = RwSignal<BTreeSet<String>>;

#[component]
pub fn NodeTable(
    nodes: Live<NodeRow>,
    names: Memo<Vec<String>>,
    sorting: Sorting,
    /// The sorting that `names` is in, which follows the URL by a task.
    order: Signal<(String, bool)>,
    selection: Selection,
) -> impl IntoView {
    let (hold, listeners) = holding();
    let (names, scrolled) = (steady(names, hold, move || order.get()), RwSignal::new(0));
    let range = Memo::new(move |_| {
        let in_view = window().inner_height().ok().and_then(|height| height.as_f64()).unwrap_or(1000.0) as usize * 3
            / 4
            / ROW_PIXELS;
        let (total, length) = (names.read().len(), in_view + 2 * OVERSCAN);
        let start = (scrolled.get() / ROW_PIXELS).saturating_sub(OVERSCAN).min(total.saturating_sub(length));
        start..total.min(start + length)
    });
    // A row keeps its element while it is in view, and hands it on when it leaves: far cheaper than making new ones.
    let slots = Memo::new(move |last: Option<&Vec<(usize, String)>>| {
        let (names, last) = (names.read(), last.map_or(&[][..], Vec::as_slice));
        let wanted = &names[range.get()];
        let kept = |name: &String| last.iter().find(|(_, old)| old == name).map(|(slot, _)| *slot);
        let taken: Vec<usize> = wanted.iter().filter_map(kept).collect();
        let mut free = last
            .iter()
            .map(|(slot, _)| *slot)
            .chain((0..).filter(|slot| !last.iter().any(|(old, _)| old == slot)))
            .filter(|slot| !taken.contains(slot));
        wanted.iter().map(|name| (kept(name).or_else(|| free.next()).unwrap_or(0), name.clone())).collect()
    });
    let row = move |slot: usize| {
        let name = Memo::new(move |last: Option<&String>| {
            slots
                .read()
                .iter()
                .find(|(own, _)| *own == slot)
                .map(|(_, name)| name)
                .or(last)
                .cloned()
                .unwrap_or_default()
        });
        view! { <Row nodes name selection /> }
    };
    let spacer = |rows: Signal<usize>| view! { <tbody aria-hidden="true"><tr style:height=move || format!("{}px", rows.get() * ROW_PIXELS)></tr></tbody> };
    let all = move || {
        selection.with(|selection| !selection.is_empty() && names.read().iter().all(|name| selection.contains(name)))
    };
    let select_all = move |event| {
        selection.set(if event_target_checked(&event) { names.get().into_iter().collect() } else { BTreeSet::new() })
    };
    view! {
        <div class="table nodes" on:scroll=move |event| scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().max(0) as usize)>
            <table aria-label="Nodes" aria-rowcount=move || names.read().len() + 1>
                <thead>
                    <tr>
                        <th data-column="select"><label><input type="checkbox" prop:checked=all on:change=select_all /><span class="unseen">"Select all"</span></label></th>
                        {COLUMNS.iter().map(|column| view! { <SortHeader title=column.title column=column.id sorting /> }).collect_view()}
                    </tr>
                </thead>
                {spacer(Signal::derive(move || range.get().start))}
                <tbody {..listeners}><For each=move || slots.get() key=|(slot, _)| *slot children=move |(slot, _)| row(slot) /></tbody>
                {spacer(Signal::derive(move || names.read().len() - range.get().end))}
            </table>
        </div>
    }
}

#[component]
fn Row(nodes: Live<NodeRow>, name: Memo<String>, selection: Selection) -> impl IntoView {
    let (cluster, row) = (Cluster::get(), Memo::new(move |_| nodes.rows.read().get(&*name.read()).cloned()));
    let status = Memo::new(move |_| row.read().as_ref().map(|row| row.status));
    let toggle = move |event| {
        selection.update(|all| {
            _ = if event_target_checked(&event) { all.insert(name.get()) } else { all.remove(&name.get()) }
        })
    };
    let cells = move || {
        row.get().map(|row| COLUMNS[2..].iter().map(|column| cell((column.text)(&row).into_owned())).collect_view())
    };
    view! {
        <tr>
            <td><label><input type="checkbox" aria-label=move || format!("Select {}", name.get()) prop:checked=move || selection.read().contains(&*name.read()) on:change=toggle /></label></td>
            <td class="long"><a class="id" href=move || cluster.node_link(&name.read())>{name}</a></td>
            <td>{move || status.get().map(|status| view! { <Badge tone=tone(status) text=status.word() /> })}</td>
            {cells}
        </tr>
    }
}

fn cell(text: String) -> impl IntoView + use<> {
    view! { <td class:long={text.len() > 11}>{text.clone()}</td> }
}
