//! The form's controls. What they show and what they do is `pooldeck_shared::editor::form`'s to say.

use crate::ui::{Check, Select, Tone, Typing, Validity, options};
use leptos::{ev::KeyboardEvent, html, prelude::*};
use pooldeck_shared::{
    editor::form::{Action, Form, HeldKey, Input, Mark, Reading, Shown, manifest_of},
    manifest::{Remark, Severity},
};
use serde_json::Value;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Copy)]
pub struct Fields {
    text: RwSignal<String>,
    /// `text`, but for a keystroke in the YAML that is still being painted.
    followed_text: RwSignal<String>,
    held: RwSignal<Vec<HeldKey>>,
    base: Memo<Value>,
    remarks: Signal<Vec<Remark>>,
    /// Absent while the text is not one readable manifest.
    pub parsed: Memo<Option<Value>>,
    /// The last that was readable, so that the form does not flicker while someone types.
    pub shown: Memo<Value>,
}

impl Fields {
    pub fn over(text: RwSignal<String>, base: Memo<Value>, typing: Typing) -> Self {
        let remarks = Signal::default();
        let followed_text = typing.then(move || text.get());
        let parsed = Memo::new(move |_| manifest_of(&followed_text.read()));
        let shown =
            Memo::new(move |last| parsed.get().or_else(|| last.cloned()).unwrap_or_default());
        let fields =
            Self { text, followed_text, held: RwSignal::default(), base, remarks, parsed, shown };
        Effect::new(move || {
            text.track();
            if !fields.held.read_untracked().is_empty() {
                fields.change(Form::catch_up);
            }
        });
        fields
    }

    pub fn marked_by(self, remarks: Signal<Vec<Remark>>) -> Self {
        Self { remarks, ..self }
    }

    pub fn is_readable(self) -> bool {
        self.parsed.read().is_some()
    }

    /// The form shows a key that is not in the text.
    pub fn holds_keys(self) -> bool {
        self.is_readable() && !self.held.read().is_empty()
    }

    pub fn forget_keys(self) {
        self.held.set(Vec::new());
    }

    pub fn act(self, action: Action) {
        self.change(|form| form.act(&action, &self.base.read_untracked()));
    }

    fn change(self, change: impl FnOnce(&mut Form)) {
        // An input loses the focus when the editor is left, too.
        let Some(held) = self.held.try_get_untracked() else { return };
        let mut form = Form::new(self.text.get_untracked(), held);
        change(&mut form);
        if form.held != *self.held.read_untracked() {
            self.held.set(form.held);
        }
        if form.text != *self.text.read_untracked() {
            // Along with the held keys, or a row would be missing for a moment and lose the focus.
            self.followed_text.set(form.text.clone());
            self.text.set(form.text);
        }
    }

    pub fn read<T>(self, read: impl FnOnce(Reading) -> T) -> T {
        read(Reading::new(&self.shown.read(), &self.held.read(), &self.remarks.read()))
    }

    pub fn control(self, input: Input) -> Control {
        let shown = Memo::new(move |_| self.read(|form| form.input(input)));
        Control::new(self, input.into(), shown)
    }

    pub fn text(self, label: &'static str, input: Input, placeholder: &'static str) -> AnyView {
        let control = self.control(input);
        control.above_mark(control.text_field(label.to_owned().into(), placeholder))
    }

    pub fn choice(self, label: &'static str, input: Input, choices: &[(&str, &str)]) -> AnyView {
        let control = self.control(input);
        control.above_mark(control.select(label, options(choices)))
    }

    pub fn flag(self, label: &'static str, input: Input, action: fn(bool) -> Action) -> AnyView {
        let control = self.control(input);
        let value = Signal::derive(move || control.shown.read().text == "true");
        let set = move |is_on| self.act(action(is_on));
        let check = view! { <Check label value set validity=control.validity() /> };
        view! { <div class="control wide">{check} {control.mark()}</div> }.into_any()
    }
}

/// One input, and its mark.
#[derive(Clone, Copy)]
pub struct Control {
    fields: Fields,
    /// A row's inputs change their position.
    input: Signal<Input>,
    shown: Memo<Shown>,
    mark_number: usize,
    is_fixed: bool,
}

impl Control {
    pub fn new(fields: Fields, input: Signal<Input>, shown: Memo<Shown>) -> Self {
        static MARKS: AtomicUsize = AtomicUsize::new(0);
        let mark_number = MARKS.fetch_add(1, Ordering::Relaxed);
        Self { fields, input, shown, mark_number, is_fixed: false }
    }

    pub fn fixed_if(self, is_fixed: bool) -> Self {
        Self { is_fixed, ..self }
    }

    pub fn text_field(self, label: Signal<String>, placeholder: &'static str) -> AnyView {
        let element = NodeRef::<html::Input>::new();
        Effect::new(move || {
            if let Some(element) = element.get() {
                show_in(&element, &self.shown.read());
            }
        });
        let is_number = self.input.get_untracked().is_number();
        let validity = self.validity();
        view! {
            <label class="field">
                <span>{label}</span>
                // Not type="number", which shows what is no number but gives an empty value.
                <input
                    node_ref=element
                    type="text"
                    inputmode=is_number.then_some("numeric")
                    autocomplete="off"
                    spellcheck="false"
                    placeholder=placeholder
                    disabled=self.is_fixed
                    aria-invalid=move || validity.read().aria_invalid()
                    aria-describedby=move || validity.get().message_id
                    on:input=move |event| self.enter(event_target_value(&event))
                    on:keydown=move |event| {
                        if is_number {
                            self.step(&event);
                        }
                    }
                    on:blur=move |_| self.leave()
                />
            </label>
        }
        .into_any()
    }

    pub fn select(
        self,
        label: &'static str,
        options: impl Into<Signal<Vec<(String, String)>>>,
    ) -> AnyView {
        let options = options.into();
        let value = Memo::new(move |_| self.shown.read().text.clone());
        let set = move |choice| {
            self.enter(choice);
            self.leave();
        };
        view! { <Select label options value set disabled=self.is_fixed validity=self.validity() /> }
            .into_any()
    }

    pub fn above_mark(self, field: AnyView) -> AnyView {
        view! { <div class="control">{field} {self.mark()}</div> }.into_any()
    }

    /// The mark of a field that has inputs of its own, and so can hold any text.
    pub fn remark(self) -> AnyView {
        let shown = Memo::new(move |_| Shown { is_locked: false, ..self.shown.get() });
        Self { shown, ..self }.mark()
    }

    pub fn mark(self) -> AnyView {
        let note = Memo::new(move |_| note_on(&self.shown.read()));
        let line = move |(tone, message): (Tone, String)| {
            let class = format!("mark {}", tone.class());
            view! {
                <p class=class id=self.mark_id()>
                    {tone.icon()}
                    {message}
                </p>
            }
        };
        (move || note.get().map(line)).into_any()
    }

    fn mark_id(self) -> String {
        format!("mark-{}", self.mark_number)
    }

    fn validity(self) -> Signal<Validity> {
        Signal::derive(move || {
            let tone = note_on(&self.shown.read()).map(|(tone, _)| tone);
            Validity {
                is_invalid: tone == Some(Tone::Danger),
                message_id: tone.map(|_| self.mark_id()),
            }
        })
    }

    fn enter(self, text: String) {
        self.fields.act(Action::Enter(self.input.get_untracked(), text));
    }

    fn leave(self) {
        if let Some(input) = self.input.try_get_untracked() {
            self.fields.act(Action::Leave(input));
        }
    }

    /// The arrow keys count up and down.
    fn step(self, event: &KeyboardEvent) {
        let step = match event.key().as_str() {
            "ArrowUp" => 1,
            "ArrowDown" => -1,
            _ => return,
        };
        let text = event_target_value(event);
        if let Ok(number) = if text.is_empty() { Ok(0) } else { text.parse::<u32>() } {
            event.prevent_default();
            let next = number.saturating_add_signed(step).to_string();
            event_target::<web_sys::HtmlInputElement>(event).set_value(&next);
            self.enter(next);
        }
    }
}

/// A value that the cluster changes under the cursor is selected, so that the next key replaces
/// it and is not added to it.
fn show_in(element: &web_sys::HtmlInputElement, shown: &Shown) {
    element.set_read_only(shown.is_locked);
    let text = shown.text.replace(['\r', '\n'], " ");
    if element.value() == text {
        return;
    }
    element.set_value(&text);
    if element.matches(":focus").unwrap_or(false) {
        element.select();
    }
}

fn note_on(shown: &Shown) -> Option<(Tone, String)> {
    match &shown.mark {
        Some(Mark { severity: Severity::Error, message, .. }) => {
            Some((Tone::Danger, message.clone()))
        }
        Some(Mark { message, .. }) => Some((Tone::Warning, message.clone())),
        None if shown.is_locked => {
            Some((Tone::Info, "This value is not one line of text. Edit it in the YAML.".into()))
        }
        None => None,
    }
}
