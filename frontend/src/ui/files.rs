//! Files that the user chooses or drops.

use super::{icon, icons};
use crate::api::{self, Answer};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{api::Problem, manifest};
use wasm_bindgen_futures::JsFuture;

#[derive(Clone)]
pub struct ChosenFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl ChosenFile {
    pub fn text(self) -> Answer<String> {
        manifest::decode(&self.bytes).map_err(|remark| not_opened(&self.name, &remark.message))
    }
}

fn not_opened(name: &str, why: &str) -> Box<Problem> {
    api::problem(&format!("{name} was not opened"), why)
}

#[component]
pub fn OpenFile(
    label: &'static str,
    #[prop(into)] opened: Callback<Answer<ChosenFile>>,
) -> impl IntoView {
    let choose = move |event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        read_file(input.files(), opened);
        input.set_value("");
    };
    view! {
        <label class="button">
            {icon(icons::LuFolderOpen)} {label}
            <input type="file" class="unseen" accept=".yaml,.yml,.json" on:change=choose />
        </label>
    }
}

pub fn read_file(files: Option<web_sys::FileList>, opened: Callback<Answer<ChosenFile>>) {
    let Some(file) = files.and_then(|files| files.get(0)) else { return };
    spawn_local(async move {
        let name = file.name();
        // One byte past the limit is enough to refuse it.
        let start = file
            .slice_with_i32_and_i32(0, manifest::MAX_BYTES as i32 + 1)
            .map(|blob| blob.array_buffer());
        let read = JsFuture::from(start.unwrap_or_else(|_| file.array_buffer())).await;
        opened.try_run(match read {
            Ok(buffer) => Ok(ChosenFile { name, bytes: js_sys::Uint8Array::new(&buffer).to_vec() }),
            Err(_) => Err(not_opened(&name, "The browser could not read it. Choose it again.")),
        });
    });
}
