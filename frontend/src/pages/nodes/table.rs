//! The Node table. Only the rows in view exist.

use super::{
    columns::{Columns, pixels},
    recycling::recycled_rows,
    tone,
};
use crate::{
    state::{Cluster, Live},
    ui::{Badge, SortHeader, Tone, WindowSize, holding, next_task, steady},
    url::{Order, Sorting},
};
use leptos::{html, prelude::*};
use pooldeck_shared::api::{Column, NodeRow};
use std::{collections::BTreeSet, ops::Range};

/// Matches `.nodes tr` in the styles.
const ROW_PIXELS: usize = 36;
const OVERSCAN: usize = 3;
/// Of the checkbox, the name and the status, as the styles have them for a wide window.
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
    columns: Columns,
    window: ReadSignal<WindowSize>,
) -> impl IntoView {
    let (hold, listeners) = holding();
    let names = steady(names, hold, move || order.get());
    let scrolled = RwSignal::new(0);
    let on_scroll = move |event| {
        scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().max(0) as usize);
    };
    let least_width =
        move || format!("{}px", columns.least_pixels().map_or(0, |chosen| FIXED_PIXELS + chosen));
    let heading = move |column: &'static Column| {
        let width =
            if column.id == "work" { "auto".into() } else { format!("{}px", pixels(column)) };
        view! { <SortHeader title=column.heading() column=column.id sorting style:width=width /> }
    };
    let wanted = Memo::new(move |_| {
        let names = names.read();
        Excerpt::of(&names, rendered_rows(scrolled.get(), window.get().height, names.len()))
    });
    // Filling the rows would otherwise lengthen a sort, or the frame that a scroll is drawn in.
    let excerpt = next_task(move || wanted.get());
    let row =
        move |name, element| view! { <Row nodes name selection columns element /> }.into_any();
    let rows = recycled_rows(Memo::new(move |_| excerpt.read().names.clone()), row);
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
                <tbody {..listeners}>{rows}</tbody>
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
    fn of(names: &[String], range: Range<usize>) -> Self {
        Self { above: range.start, below: names.len() - range.end, names: names[range].to_vec() }
    }
}

fn rendered_rows(scrolled_pixels: usize, window_pixels: usize, total: usize) -> Range<usize> {
    let table_pixels = window_pixels * 3 / 4;
    let length = table_pixels / ROW_PIXELS + 2 * OVERSCAN;
    let first_in_view = scrolled_pixels / ROW_PIXELS;
    let start = first_in_view.saturating_sub(OVERSCAN).min(total.saturating_sub(length));
    start..total.min(start + length)
}

#[component]
fn Row(
    nodes: Live<NodeRow>,
    name: Memo<String>,
    selection: Selection,
    columns: Columns,
    element: NodeRef<html::Tr>,
) -> impl IntoView {
    let cluster = Cluster::get();
    let row = Memo::new(move |_| nodes.rows.read().get(&*name.read()).cloned());
    let status = Memo::new(move |_| row.read().as_ref().map(|row| (row.status, row.status_word())));
    let mark = Memo::new(move |_| {
        let row = row.get()?;
        Some((if row.suspicion.is_some() { Tone::Danger } else { Tone::Info }, row.mark()?))
    });
    let sign = |(tone, text): (Tone, &'static str)| {
        view! {
            <span class=format!("sign {}", tone.class()) role="img" aria-label=text title=text>
                {tone.icon()}
            </span>
        }
    };
    let toggle = move |event| {
        if event_target_checked(&event) {
            selection.write().insert(name.get());
        } else {
            selection.write().remove(&name.get());
        }
    };
    let cells = move || {
        let row = row.get()?;
        let of_column = |column: &Column| cell(column, &row);
        Some(columns.chosen().into_iter().map(of_column).collect_view())
    };
    view! {
        <tr node_ref=element>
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
                {move || mark.get().map(sign)}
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

fn cell(column: &Column, row: &NodeRow) -> impl IntoView + use<> {
    let text = column.brief(row).into_owned();
    let whole = column.words(row);
    let is_long = text.len() > 11;
    let title = match whole.contains(&text) {
        true => (is_long || text != whole).then(|| whole.into_owned()),
        false => Some(format!("{text}\n{whole}")),
    };
    view! {
        <td class:long=is_long title=title>
            {text}
        </td>
    }
}
