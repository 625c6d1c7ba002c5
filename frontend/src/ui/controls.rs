//! Buttons and fields.

use super::{icon, icons};
use crate::url::Query;
use leptos::prelude::*;

/// A button that, when denied, stays focusable and says why.
#[component]
pub fn Action(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] run: Callback<()>,
    #[prop(optional)] class: &'static str,
    #[prop(optional)] role: Option<&'static str>,
    #[prop(optional, into)] denial: Signal<Option<String>>,
) -> impl IntoView {
    let allowed = move || denial.read().is_none();
    // A menu has the room to say why.
    let reason = move || {
        let reason = denial.get().filter(|_| role.is_some())?;
        Some(view! { <small>{reason}</small> })
    };
    view! {
        <button
            class=class
            role=role
            aria-disabled=move || (!allowed()).then_some("true")
            title=denial
            on:click=move |_| {
                if allowed() {
                    run.run(())
                }
            }
        >
            {label}
            {reason}
        </button>
    }
}

/// Where a text field keeps its value: in a signal, or in the URL.
pub struct Binding {
    value: Signal<String>,
    set: Callback<String>,
}

impl From<RwSignal<String>> for Binding {
    fn from(signal: RwSignal<String>) -> Self {
        Self { value: signal.into(), set: Callback::new(move |text| signal.set(text)) }
    }
}

impl From<Query> for Binding {
    fn from(query: Query) -> Self {
        Self { value: query.signal(), set: Callback::new(move |text| query.amend(text)) }
    }
}

#[component]
pub fn TextField(
    #[prop(into)] label: String,
    #[prop(into)] value: Binding,
    #[prop(optional)] placeholder: &'static str,
    #[prop(optional)] number: bool,
    #[prop(optional)] autofocus: bool,
    #[prop(optional, into)] disabled: Signal<bool>,
    #[prop(optional, into)] validity: Signal<Validity>,
) -> impl IntoView {
    let Binding { value, set } = value;
    // The property is set only after the field has the focus, when there is nothing to select yet.
    let first = autofocus.then(|| value.get_untracked());
    // Whoever types at once means to replace the value, and not to add to it.
    let select = move |event: leptos::ev::FocusEvent| {
        if autofocus {
            event_target::<web_sys::HtmlInputElement>(&event).select();
        }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <input
                type=if number { "number" } else { "text" }
                min=number.then_some(0)
                autocomplete="off"
                spellcheck="false"
                autofocus=autofocus
                placeholder=placeholder
                disabled=disabled
                aria-invalid=move || validity.read().aria_invalid()
                aria-describedby=move || validity.get().message_id
                value=first
                prop:value=value
                on:focus=select
                on:input=move |event| set.run(event_target_value(&event))
            />
        </label>
    }
}

/// What a control tells a screen reader about its value.
#[derive(Clone, Default)]
pub struct Validity {
    pub is_invalid: bool,
    /// The element that says what is wrong.
    pub message_id: Option<String>,
}

impl Validity {
    pub fn aria_invalid(&self) -> Option<&'static str> {
        self.is_invalid.then_some("true")
    }
}

/// Values with their captions, for a `Select`.
pub fn options(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(value, caption)| ((*value).into(), (*caption).into())).collect()
}

/// `options` are values with their captions. A value that is not among them is shown as it is.
#[component]
pub fn Select(
    label: &'static str,
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] set: Callback<String>,
    #[prop(optional, into)] disabled: Signal<bool>,
    #[prop(optional, into)] validity: Signal<Validity>,
) -> impl IntoView {
    let all = Memo::new(move |_| {
        let mut options = options.get();
        let value = value.get();
        if !options.iter().any(|(known, _)| *known == value) {
            options.push((value.clone(), value));
        }
        options
    });
    let option = move |(own, caption): (String, String)| {
        view! {
            <option value=own.clone() prop:selected=move || *value.read() == own>
                {caption}
            </option>
        }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <select
                aria-label=label
                aria-invalid=move || validity.read().aria_invalid()
                aria-describedby=move || validity.get().message_id
                disabled=disabled
                on:change=move |event| set.run(event_target_value(&event))
            >
                {move || all.get().into_iter().map(option).collect_view()}
            </select>
        </label>
    }
}

/// A choice that is kept in the URL.
#[component]
pub fn QuerySelect(
    label: &'static str,
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    query: Query,
) -> impl IntoView {
    view! { <Select label options value=query.signal() set=move |value| query.set(value) /> }
}

#[component]
pub fn Check(
    #[prop(into)] label: String,
    #[prop(into)] value: Signal<bool>,
    #[prop(into)] set: Callback<bool>,
    #[prop(optional, into)] validity: Signal<Validity>,
) -> impl IntoView {
    view! {
        <label class="check">
            <input
                type="checkbox"
                aria-invalid=move || validity.read().aria_invalid()
                aria-describedby=move || validity.get().message_id
                prop:checked=value
                on:change=move |event| set.run(event_target_checked(&event))
            />
            {label}
        </label>
    }
}

#[component]
pub fn Search(label: &'static str, query: Query) -> impl IntoView {
    view! {
        <label class="search">
            {icon(icons::LuSearch)}
            <input
                type="search"
                aria-label=label
                placeholder=label
                prop:value=query.signal()
                on:input=move |event| query.amend(event_target_value(&event))
            />
        </label>
    }
}

/// The span takes the legend's place in the grid. WebKit keeps a legend itself on the border.
pub fn legend(title: &'static str) -> AnyView {
    view! {
        <legend>
            <span>{title}</span>
        </legend>
    }
    .into_any()
}
