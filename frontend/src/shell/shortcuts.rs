//! Keys that work on every page.

use super::palette::Palette;
use crate::{
    state::Cluster,
    ui::{Dialog, facts},
};
use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;

#[derive(Clone, Copy)]
pub enum Overlay {
    Palette,
    Keys,
}

const KEYS: [(&str, &str); 7] = [
    ("Ctrl or ⌘ K", "Find any cluster, pool, Node or action"),
    ("/", "Search this page"),
    ("?", "Show these keys"),
    ("Arrows", "Move in a menu or on the Node map"),
    ("Ctrl Space", "Complete a field or value in the editor"),
    ("t, s, a, u", "In the inbox: take, snooze for four hours, acknowledge, undo"),
    ("Esc", "Close a dialog, menu or card"),
];

#[component]
pub fn Shortcuts(cluster: Option<Cluster>, overlay: RwSignal<Option<Overlay>>) -> impl IntoView {
    let listener = window_event_listener(ev::keydown, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok());
        let inside = |selector| {
            target.as_ref().is_some_and(|target| matches!(target.closest(selector), Ok(Some(_))))
        };
        let search = || {
            document()
                .query_selector("main input[type=search]")
                .ok()??
                .dyn_into::<web_sys::HtmlElement>()
                .ok()
        };
        match event.key().as_str() {
            _ if inside("dialog") => return,
            "k" if event.ctrl_key() || event.meta_key() => overlay.set(Some(Overlay::Palette)),
            _ if inside("input, select, textarea, [contenteditable]") => return,
            "?" => overlay.set(Some(Overlay::Keys)),
            "/" => match search() {
                Some(search) => _ = search.focus(),
                None => overlay.set(Some(Overlay::Palette)),
            },
            _ => return,
        }
        event.prevent_default();
    });
    on_cleanup(move || listener.remove());
    let close = Callback::new(move |()| overlay.set(None));
    move || {
        overlay.get().map(|overlay| match overlay {
            Overlay::Palette => view! { <Palette cluster close /> }.into_any(),
            Overlay::Keys => view! {
                <Dialog title="Keys" close>
                    {facts(KEYS.map(|(key, what)| (key, what.into())).into())}
                </Dialog>
            }
            .into_any(),
        })
    }
}
