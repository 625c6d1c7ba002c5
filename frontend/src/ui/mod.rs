//! The kit that pages are made of. Nothing here knows what a Node Pool is.

mod chart;
mod controls;
mod dialog;
mod editor;
mod files;
mod list;
mod order;
mod popover;
mod status;
mod text;

pub use chart::{Chart, Mark, Series, Stack, figure, legend_entry};
pub use controls::{
    Action, Check, QuerySelect, Search, Select, TextField, Validity, legend, options,
};
pub use dialog::Dialog;
pub use editor::{Assistant, CodeEditor, Typing};
pub use files::{ChosenFile, OpenFile, read_file};
pub use icondata_lu as icons;
pub use list::{More, SortHeader, WindowSize, holding, table, window_size};
pub use order::{after_paint, next_task, steady};
pub use popover::{Hint, Menu};
pub use status::{
    Badge, Empty, Loading, Notice, Tone, empty_state, icon, loaded, plain_notice, problem_notice,
};
pub use text::{
    Ago, CodeBlock, Command, Diff, PageTitle, Section, definitions, evidence, facts, link, number,
    or_unknown, tile,
};
