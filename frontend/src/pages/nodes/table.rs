//! The Node table. Only the rows in view exist.

use super::{
    columns::{Columns, pixels},
    tone,
};
use crate::{
    state::{Cluster, Live},
    ui::{Badge, SortHeader, holding, next_task, steady},
    url::{Order, Sorting},
};
use leptos::prelude::*;
use pooldeck_shared::rows::{Column, NodeRow};
use std::{collections::BTreeSet, ops::Range};

/// Matches `.nodes tr` in the styles.
const ROW_PIXELS: usize = 36;
const OVERSCAN: usize = 3;
/// Of the checkbox, the name and the status, as the styles have them.
const FIXED_PIXELS: usize = 270;

type Selection = RwSignal<BTreeSet<String>>;

#[component]
pub fn NodeTable(
    nodes: Live<NodeRow>,
    names: Memo<Vec<String>>,
    sorting: Sorting,
    /// The sorting that `names` is in, which follows the URL by a task.
    order: Signal<Order>,
    selection: Selection,
) -> impl IntoView {
    let (hold, listeners) = holding();
    let names = steady(names, hold, move || order.get());
    let columns = Columns::from_url();
    let scrolled = RwSignal::new(0);
    let on_scroll = move |event| {
        scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().max(0) as usize);
    };
    let least_width = move || {
        format!("{}px", FIXED_PIXELS + columns.chosen().into_iter().map(pixels).sum::<usize>())
    };
    let heading = move |column: &'static Column| {
        let width = (column.id != "work").then(|| format!("{}px", pixels(column)));
        view! { <SortHeader title=column.heading() column=column.id sorting style:width=width /> }
    };
    let wanted = Memo::new(move |_| Excerpt::of(&names.read(), scrolled.get()));
    // Filling the rows would otherwise lengthen a sort, or the frame that a scroll is drawn in.
    let excerpt = next_task(move || wanted.get());
    let slots = Memo::new(move |last: Option<&Vec<Slot>>| {
        assign_slots(last.map_or(&[], Vec::as_slice), &excerpt.read().names)
    });
    let row = move |slot: usize| {
        let name = Memo::new(move |last: Option<&String>| {
            let slots = slots.read();
            let held = slots.iter().find(|(own, _)| *own == slot).map(|(_, name)| name);
            held.or(last).cloned().unwrap_or_default()
        });
        view! { <Row nodes name selection columns /> }
    };
    let spacer = |rows: Signal<usize>| {
        view! {
            <tbody aria-hidden="true">
                <tr style:height=move || format!("{}px", rows.get() * ROW_PIXELS)></tr>
            </tbody>
        }
    };
    let all = move || {
        selection.with(|selection| {
            !selection.is_empty() && names.read().iter().all(|name| selection.contains(name))
        })
    };
    let select_all = move |event| {
        selection.set(if event_target_checked(&event) {
            names.get().into_iter().collect()
        } else {
            BTreeSet::new()
        })
    };
    view! {
        <div class="table nodes" on:scroll=on_scroll>
            <table
                aria-label="Nodes"
                style:min-width=least_width
                aria-rowcount=move || names.read().len() + 1
            >
                <thead>
                    <tr>
                        <th data-column="select">
                            <label>
                                <input type="checkbox" prop:checked=all on:change=select_all />
                                <span class="unseen">"Select all"</span>
                            </label>
                        </th>
                        <SortHeader title="Name" column="name" sorting />
                        <SortHeader title="Status" column="status" sorting />
                        {move || columns.chosen().into_iter().map(heading).collect_view()}
                    </tr>
                </thead>
                {spacer(Signal::derive(move || excerpt.read().above))}
                <tbody {..listeners}>
                    <For
                        each=move || slots.get()
                        key=|(slot, _)| *slot
                        children=move |(slot, _)| row(slot)
                    />
                </tbody>
                {spacer(Signal::derive(move || excerpt.read().below))}
            </table>
        </div>
    }
}

/// The Nodes that have a row, and how many are listed before and after them.
#[derive(Clone, PartialEq)]
struct Excerpt {
    above: usize,
    names: Vec<String>,
    below: usize,
}

impl Excerpt {
    fn of(names: &[String], scrolled_pixels: usize) -> Self {
        let range = rendered_rows(scrolled_pixels, names.len());
        Self { above: range.start, below: names.len() - range.end, names: names[range].to_vec() }
    }
}

fn rendered_rows(scrolled_pixels: usize, total: usize) -> Range<usize> {
    let window_pixels = window().inner_height().ok().and_then(|height| height.as_f64());
    let table_pixels = window_pixels.unwrap_or(1000.0) as usize * 3 / 4;
    let length = table_pixels / ROW_PIXELS + 2 * OVERSCAN;
    let first_in_view = scrolled_pixels / ROW_PIXELS;
    let start = first_in_view.saturating_sub(OVERSCAN).min(total.saturating_sub(length));
    start..total.min(start + length)
}

/// The number of a row's element, and the Node that it shows.
type Slot = (usize, String);

/// A Node keeps its element while it is in view, and hands it on when it leaves: far cheaper than
/// making new ones.
fn assign_slots(last: &[Slot], wanted: &[String]) -> Vec<Slot> {
    let kept = |name: &String| last.iter().find(|(_, old)| old == name).map(|(slot, _)| *slot);
    let vacated = last.iter().filter(|(_, name)| !wanted.contains(name)).map(|(slot, _)| *slot);
    let unused = (0..).filter(|slot| !last.iter().any(|(old, _)| old == slot));
    let mut free = vacated.chain(unused);
    let slot = |name: &String| (kept(name).or_else(|| free.next()).unwrap_or(0), name.clone());
    wanted.iter().map(slot).collect()
}

#[component]
fn Row(
    nodes: Live<NodeRow>,
    name: Memo<String>,
    selection: Selection,
    columns: Columns,
) -> impl IntoView {
    let cluster = Cluster::get();
    let row = Memo::new(move |_| nodes.rows.read().get(&*name.read()).cloned());
    let status = Memo::new(move |_| row.read().as_ref().map(|row| (row.status, row.status_word())));
    let toggle = move |event| {
        if event_target_checked(&event) {
            selection.write().insert(name.get());
        } else {
            selection.write().remove(&name.get());
        }
    };
    let cells = move || {
        let row = row.get()?;
        let of_column = |column: &Column| cell(column.words(&row).into_owned());
        Some(columns.chosen().into_iter().map(of_column).collect_view())
    };
    view! {
        <tr>
            <td>
                <label>
                    <input
                        type="checkbox"
                        aria-label=move || format!("Select {}", name.get())
                        prop:checked=move || selection.read().contains(&*name.read())
                        on:change=toggle
                    />
                </label>
            </td>
            <td class="long">
                <a class="id" href=move || cluster.node_link(&name.read())>
                    {name}
                </a>
            </td>
            <td>
                {move || {
                    status.get().map(|(status, text)| view! { <Badge tone=tone(status) text /> })
                }}
            </td>
            {cells}
        </tr>
    }
}

fn cell(text: String) -> impl IntoView + use<> {
    let is_long = text.len() > 11;
    let title = is_long.then(|| text.clone());
    view! {
        <td class:long=is_long title=title>
            {text}
        </td>
    }
}
