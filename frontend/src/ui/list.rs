//! Tables and long lists.

use super::{icon, icons};
use crate::{glue, url::Sorting};
use leptos::{html, prelude::*};
use wasm_bindgen::{JsValue, closure::Closure};

/// A small table. A title that starts with `#` heads a column of numbers, and one that starts
/// with `:` a column whose words mean nothing without it.
pub fn table(
    label: &'static str,
    titles: &[&'static str],
    rows: impl IntoIterator<Item = Vec<AnyView>>,
) -> AnyView {
    let class = |title: &str| title.starts_with('#').then_some("number");
    let head = titles
        .iter()
        .map(|title| view! { <th class=class(title)>{title.trim_start_matches(['#', ':'])}</th> })
        .collect_view();
    // A phone shows each row as a block, and repeats both kinds of title there.
    let cell = |(content, title): (AnyView, &&'static str)| {
        view! {
            <td class=class(title) data-title=title.strip_prefix(['#', ':'])>
                {content}
            </td>
        }
    };
    let row = |cells: Vec<AnyView>| {
        view! { <tr>{cells.into_iter().zip(titles).map(cell).collect_view()}</tr> }
    };
    let rows = rows.into_iter().map(row).collect_view();
    view! {
        <div class="table plain" tabindex="0" role="group" aria-label=label>
            <table>
                <thead>
                    <tr>{head}</tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .into_any()
}

#[component]
pub fn SortHeader(
    title: &'static str,
    column: &'static str,
    sorting: Sorting,
    #[prop(optional)] number: bool,
) -> impl IntoView {
    let descending = Memo::new(move |_| {
        let order = sorting.get();
        (order.column == column).then_some(order.descending)
    });
    view! {
        <th
            class:number=number
            data-column=column
            aria-sort=move || {
                descending.get().map(|down| if down { "descending" } else { "ascending" })
            }
        >
            <button class="bare" on:click=move |_| sorting.toggle(column)>
                {title}
                {move || {
                    descending
                        .get()
                        .map(|down| icon(if down { icons::LuArrowDown } else { icons::LuArrowUp }))
                }}
            </button>
        </th>
    }
}

/// Whether the pointer or the focus is in a table's body, and the listeners that keep that up to
/// date.
pub fn holding() -> (Signal<bool>, impl leptos::attr::Attribute) {
    let pointer = RwSignal::new(false);
    let focus = RwSignal::new(false);
    let listeners = view! {
        <{..}
            on:mouseenter=move |_| pointer.set(true)
            on:mouseleave=move |_| pointer.set(false)
            on:focusin=move |_| focus.set(true)
            on:focusout=move |_| focus.set(false)
        />
    };
    (Signal::derive(move || pointer.get() || focus.get()), listeners)
}

#[derive(Clone, Copy)]
pub struct WindowSize {
    pub width: usize,
    pub height: usize,
}

/// In pixels. It follows the window for as long as the component lives.
pub fn window_size() -> ReadSignal<WindowSize> {
    let pixels = |length: Result<JsValue, JsValue>| {
        length.ok().and_then(|length| length.as_f64()).unwrap_or_default() as usize
    };
    let measure = move || WindowSize {
        width: pixels(window().inner_width()),
        height: pixels(window().inner_height()),
    };
    let (size, set) = signal(measure());
    let listener = window_event_listener_untyped("resize", move |_| set.set(measure()));
    on_cleanup(move || listener.remove());
    size
}

/// Goes at the end of a long list, and raises `shown` as the user nears it.
#[component]
pub fn More(
    shown: RwSignal<usize>,
    #[prop(into)] total: Signal<usize>,
    step: usize,
) -> impl IntoView {
    let element = NodeRef::<html::Div>::new();
    let subscription = StoredValue::new_local(None);
    let unfinished = Memo::new(move |_| shown.get() < total.get());
    Effect::new(move || {
        let callback = Closure::new(move || shown.update(|shown| *shown += step));
        let element = element.get().filter(|_| unfinished.get());
        subscription.set_value(element.map(|element| glue::Subscription {
            stop: glue::near_viewport(&element, &callback),
            _callback: callback,
        }));
    });
    view! { <div node_ref=element></div> }
}
