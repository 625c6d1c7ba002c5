//! The typed binding to `frontend/glue`, and the browser's own small services.

use leptos::prelude::{document, window};
use wasm_bindgen::prelude::*;

pub type Hooks = Closure<dyn Fn(String, String) -> String>;

#[wasm_bindgen(js_namespace = pooldeck)]
extern "C" {
    #[wasm_bindgen(js_name = applyTheme)]
    pub fn apply_theme();
    #[wasm_bindgen(catch)]
    pub async fn copy(text: &str) -> Result<(), JsValue>;
    pub fn crashed(message: &str);
    pub fn download(name: &str, text: &str);
    /// These two fail where the browser allows no storage, and then there are no drafts.
    #[wasm_bindgen(catch, js_name = hasDrafts)]
    pub fn has_drafts(user: &str) -> Result<bool, JsValue>;
    #[wasm_bindgen(catch, js_name = removeDrafts)]
    pub fn remove_drafts(user: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(js_name = keepClearOf)]
    pub fn keep_clear_of(dock: &JsValue);
    #[wasm_bindgen(js_name = restoreFocus)]
    pub fn restore_focus();
    #[wasm_bindgen(js_name = tellTabs)]
    pub fn tell_tabs();
    #[wasm_bindgen(js_name = watchSession)]
    fn watch_session_with(callback: JsValue);
    #[wasm_bindgen(js_name = showHint)]
    pub fn show_hint(button: &JsValue, show: bool);
    /// Gives the function that stops it.
    #[wasm_bindgen(js_name = nearViewport)]
    pub fn near_viewport(element: &JsValue, callback: &Closure<dyn Fn()>) -> js_sys::Function;
    /// Gives the function that closes it.
    #[wasm_bindgen(js_name = openStream)]
    pub fn open_stream(
        path: &str,
        listener: &Closure<dyn FnMut(String, String)>,
    ) -> js_sys::Function;
    #[wasm_bindgen(catch, js_name = createEditor)]
    pub async fn create_editor(
        parent: &JsValue,
        label: &str,
        hooks: &Hooks,
    ) -> Result<JsValue, JsValue>;
}

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Editor;
    #[wasm_bindgen(method)]
    pub fn show(this: &Editor, text: &str, can_be_undone: bool);
    #[wasm_bindgen(method)]
    pub fn mark(this: &Editor, remarks: &str);
    #[wasm_bindgen(method)]
    pub fn visit(this: &Editor, remark: &str, apply_fix: bool);
    #[wasm_bindgen(method)]
    pub fn destroy(this: &Editor);
}

/// Calls `stop` when it is dropped, and keeps the callback alive until then.
pub struct Subscription<T> {
    pub stop: js_sys::Function,
    pub _callback: T,
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        let _ = self.stop.call0(&JsValue::NULL);
    }
}

/// Calls back whenever another tab may have changed the session, for as long as the page lives.
pub fn watch_session(callback: impl Fn() + 'static) {
    watch_session_with(Closure::<dyn Fn()>::new(callback).into_js_value());
}

/// Says whether there is such an element.
pub fn focus(selector: &str) -> bool {
    let element = document().query_selector(selector).ok().flatten();
    element.is_some_and(|element| element.unchecked_into::<web_sys::HtmlElement>().focus().is_ok())
}

pub fn stored(key: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(key).ok()?
}

/// Says whether the browser kept it.
pub fn store(key: &str, value: Option<&str>) -> bool {
    let Ok(Some(storage)) = window().local_storage() else { return false };
    value.map_or_else(|| storage.remove_item(key), |value| storage.set_item(key, value)).is_ok()
}

/// For this tab alone, across its reloads.
pub fn tab_storage() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}

pub fn encode(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

/// The sub-path that Pooldeck is hosted under, without a trailing slash.
pub fn base() -> String {
    let base = document()
        .query_selector("base")
        .ok()
        .flatten()
        .and_then(|base| base.get_attribute("href"));
    base.unwrap_or_default().trim_end_matches('/').into()
}

pub fn build() -> Option<String> {
    document().document_element()?.get_attribute("data-build")
}

pub fn clock() -> i64 {
    (js_sys::Date::now() / 1000.0) as i64
}
