//! The editor's form, as actions on the draft's text and as readings of it.
//!
//! Whatever is typed goes into the text at once, valid or not, so the form cannot show one thing
//! and write another. The exception is a key that its map has already, which YAML cannot hold: the
//! form holds that, as an error.

mod input;
mod lists;
mod sheet;
mod shown;
mod size;

pub use input::{Input, List};
pub use lists::HeldKey;
pub use shown::{Mark, Reading, Row, Shown, row_ids};

use crate::manifest::value_of;
use serde_json::Value;
use sheet::Sheet;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// An input now holds this: after a keystroke, or a choice.
    Enter(Input, String),
    /// The user is done with an input. Until then an emptied field keeps its line.
    Leave(Input),
    Autoscale(bool),
    KeepUnhealthy(bool),
    CountInRacks(bool),
    Add(List),
    Remove(List, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    pub text: String,
    /// The text is not what the form shows while there are any, so it must not be submitted.
    pub held: Vec<HeldKey>,
}

/// The manifest that the form edits. There is none while the text is unreadable, or a file.
pub fn manifest_of(text: &str) -> Option<Value> {
    value_of(text).filter(|value| value.is_object() && value.get("items").is_none())
}

impl Form {
    pub fn new(text: impl Into<String>, held: Vec<HeldKey>) -> Self {
        Self { text: text.into(), held }
    }

    /// `base` is the manifest that the draft started from: a box that is ticked and unticked
    /// again leaves its fields as they are there.
    pub fn act(&mut self, action: &Action, base: &Value) {
        let Some(mut sheet) = Sheet::over(&mut self.text) else { return };
        match *action {
            Action::Enter(Input::Key(list, index), ref key) if list != List::Taints => {
                lists::hold(&sheet, &mut self.held, list, index, key);
            }
            Action::Enter(input, ref text) => {
                if let Some(path) = input.path(&sheet.manifest) {
                    sheet.put(&path, input.value_of(text));
                }
            }
            Action::Leave(input) => {
                if let Some(path) = input.path(&sheet.manifest).filter(|_| input.is_optional()) {
                    sheet.tidy(&path);
                }
            }
            Action::Autoscale(true) => size::start_autoscaling(&mut sheet, base),
            Action::Autoscale(false) => size::stop_autoscaling(&mut sheet, base),
            Action::KeepUnhealthy(is_on) => sheet.tick(Input::KeepUnhealthy, is_on, base),
            Action::CountInRacks(in_racks) => size::count_in(&mut sheet, in_racks),
            Action::Add(list) => lists::add(&mut sheet, list),
            Action::Remove(list, index) => lists::remove(&mut sheet, list, index),
        }
        lists::write_held(&mut sheet, &mut self.held);
    }

    /// For when the text has changed by other means, which may have freed a held key.
    pub fn catch_up(&mut self) {
        if let Some(mut sheet) = Sheet::over(&mut self.text) {
            lists::write_held(&mut sheet, &mut self.held);
        }
    }
}
