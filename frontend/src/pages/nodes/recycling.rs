//! Rows whose elements are used again. A Node keeps its element while it is in view, and hands it
//! on when it leaves: far cheaper than making new ones.

use leptos::{html, prelude::*};
use std::collections::{BTreeMap, BTreeSet};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

/// A row's element, by number, and the Node that it shows.
#[derive(Clone, PartialEq)]
struct Slot {
    number: usize,
    name: String,
    /// It showed the same Node before.
    is_kept: bool,
}

/// A slot's element in the page.
struct Placed {
    element: Element,
    is_kept: bool,
}

/// A row for each of `names`. The rows must be their parent's only children.
pub fn recycled_rows(
    names: Memo<Vec<String>>,
    row: impl Fn(Memo<String>, NodeRef<html::Tr>) -> AnyView + Clone + Send + 'static,
) -> impl IntoView {
    let slots = Memo::new(move |last: Option<&Vec<Slot>>| {
        assign_slots(last.map_or(&[], Vec::as_slice), &names.read())
    });
    let elements = RwSignal::new(BTreeMap::<usize, NodeRef<html::Tr>>::new());
    let row_in = move |number: usize| {
        let name = Memo::new(move |last: Option<&String>| {
            let slots = slots.read();
            let held = slots.iter().find(|slot| slot.number == number).map(|slot| &slot.name);
            held.or(last).cloned().unwrap_or_default()
        });
        let element = NodeRef::new();
        elements.write().insert(number, element);
        row(name, element)
    };
    // `For` only makes and removes the rows. Left to order them, it would take out and put back
    // every row on each scroll, which lays them all out again and loses the focus.
    Effect::new(move || {
        let with_element = |slot: &Slot| {
            let element = elements.read().get(&slot.number)?.try_get()??;
            Some(Placed { element: element.into(), is_kept: slot.is_kept })
        };
        if let Some(rows) = slots.read().iter().map(with_element).collect::<Option<Vec<_>>>() {
            release_focus(&rows);
            put_in_order(&rows);
        }
    });
    let numbers =
        Memo::new(move |_| slots.read().iter().map(|slot| slot.number).collect::<BTreeSet<_>>());
    view! { <For each=move || numbers.get() key=|number| *number children=row_in /> }
}

fn assign_slots(last: &[Slot], wanted: &[String]) -> Vec<Slot> {
    let vacated = last.iter().filter(|slot| !wanted.contains(&slot.name)).map(|slot| slot.number);
    let unused = (0..).filter(|number| !last.iter().any(|slot| slot.number == *number));
    let mut free = vacated.chain(unused);
    let slot = |name: &String| {
        let kept = last.iter().find(|slot| slot.name == *name).map(|slot| slot.number);
        let number = kept.or_else(|| free.next()).unwrap_or(0);
        Slot { number, name: name.clone(), is_kept: kept.is_some() }
    };
    wanted.iter().map(slot).collect()
}

/// The focus must not stay in a row that now shows another Node, where Space would select that one.
fn release_focus(rows: &[Placed]) {
    let Some(focused) = document().active_element() else { return };
    if rows.iter().any(|row| !row.is_kept && row.element.contains(Some(&focused))) {
        let _ = focused.unchecked_into::<HtmlElement>().blur();
    }
}

/// Kept rows move only if their own order has changed.
fn put_in_order(rows: &[Placed]) {
    let Some(parent) = rows.first().and_then(|row| row.element.parent_element()) else { return };
    let is_kept = |element: &Element| rows.iter().any(|row| row.is_kept && row.element == *element);
    let mut next = parent.first_element_child();
    for Placed { element: row, .. } in rows {
        // Reused rows are skipped here; each is moved when the loop reaches it.
        while let Some(passed) = next.take_if(|other| other != row && !is_kept(other)) {
            next = passed.next_element_sibling();
        }
        if next.as_ref() == Some(row) {
            next = row.next_element_sibling();
        } else {
            let _ = parent.insert_before(row, next.as_deref());
        }
    }
}
