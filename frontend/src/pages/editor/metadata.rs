//! The form's lists: labels, annotations and taints.

use super::fields::{Control, Fields};
use crate::ui::{Action as Button, icon, icons, legend};
use leptos::prelude::*;
use pooldeck_shared::{
    editor::form::{Action, Input, List, Row, Shown, row_ids},
    manifest::schema::TAINT_EFFECTS,
};
use wasm_bindgen::JsCast;

#[component]
pub fn Rows(fields: Fields, title: &'static str, list: List) -> impl IntoView {
    let rows = Memo::new(move |_| fields.read(|form| form.rows(list)));
    let known = Memo::new(move |before: Option<&Vec<(usize, String)>>| {
        let identities = rows.read().iter().map(Row::identity).collect();
        row_ids(before.map_or(&[], Vec::as_slice), identities)
    });
    let ids = Memo::new(move |_| known.read().iter().map(|(id, _)| *id).collect::<Vec<_>>());
    let row = move |id: usize| {
        let index = Memo::new(move |_| ids.read().iter().position(|other| *other == id));
        row(fields, list, rows, index)
    };
    let add = move |()| {
        fields.act(Action::Add(list));
        focus_new_row();
    };
    let denial = Memo::new(move |_| fields.read(|form| form.obstacle_to_adding(list)));
    view! {
        <fieldset class="list">
            {legend(title)} <For each=move || ids.get() key=|id| *id children=row />
            <Button label=format!("Add {}", list.noun()) run=add denial />
        </fieldset>
    }
}

/// `index` is absent for the moment in which the row is taken away.
fn row(fields: Fields, list: List, rows: Memo<Vec<Row>>, index: Memo<Option<usize>>) -> AnyView {
    // A keystroke changes one row of hundreds, so the others stop at this comparison.
    let own = dammed(Memo::new(move |_| {
        let index = index.get()?;
        Some((index, rows.read().get(index)?.clone()))
    }));
    let control = move |input: fn(List, usize) -> Input, part: fn(Row) -> Shown| {
        let input = Signal::derive(move || input(list, index.get().unwrap_or(usize::MAX)));
        let shown = Memo::new(move |_| own.get().map(|(_, row)| part(row)).unwrap_or_default());
        Control::new(fields, input, shown)
    };
    let named = move |what: &'static str| {
        let number = move || own.read().as_ref().map_or(1, |(index, _)| index + 1);
        Signal::derive(move || format!("{what} {} {}", list.noun(), number()))
    };
    let key = control(Input::Key, |row| row.key);
    let value = control(Input::Value, |row| row.value);
    let effect =
        (list == List::Taints).then(|| control(|_, index| Input::Effect(index), |row| row.effect));
    let effects = || Vec::from(TAINT_EFFECTS.map(|effect| (effect.to_owned(), effect.to_owned())));
    let remove = move |_| {
        if let Some(index) = index.get_untracked() {
            fields.act(Action::Remove(list, index));
        }
    };
    view! {
        <div class="row">
            {key.text_field(named("Key of"), "")} {value.text_field(named("Value of"), "")}
            {effect.map(|effect| effect.select("Effect", effects()))}
            <button class="quiet" aria-label=named("Remove") on:click=remove>
                {icon(icons::LuX)}
            </button> {key.mark()} {value.mark()} {effect.map(Control::mark)}
        </div>
    }
    .into_any()
}

/// A memo wakes every effect behind it to ask whether it has changed. This wakes only one.
fn dammed<T: Clone + PartialEq + Send + Sync + 'static>(source: Memo<T>) -> RwSignal<T> {
    let copy = RwSignal::new(source.get_untracked());
    Effect::new(move || {
        let latest = source.get();
        if latest != *copy.read_untracked() {
            copy.set(latest);
        }
    });
    copy
}

/// The Add button has the focus, and the row that it adds comes just before it.
fn focus_new_row() {
    request_animation_frame(|| {
        if let Some(input) = input_before_focused_button() {
            let _ = input.focus();
        }
    });
}

fn input_before_focused_button() -> Option<web_sys::HtmlElement> {
    let button = document().active_element().filter(|element| element.tag_name() == "BUTTON")?;
    let row = button.previous_element_sibling()?;
    row.query_selector("input").ok()??.dyn_into().ok()
}
