//! Which columns the Node table has after the name and the status.

use crate::{
    ui::{Check, WindowSize},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::api::{COLUMNS, Column};

/// These fit a window of 1440 pixels.
const USUAL: &str = "pool,gpus,work,cordon,driver,slurm";
/// These fit one of 1280, beside the sidebar.
const MOST: &str = "pool,gpus,work,cordon,driver";
/// These fit a tablet.
const FEWER: &str = "pool,gpus,work";
/// This fits a phone.
const FEWEST: &str = "work";
/// An empty parameter would mean the usual ones.
const NONE: &str = "none";

#[derive(Clone, Copy)]
pub struct Columns {
    asked: Query,
    /// Column ids: from the URL, or else those that fit the window.
    shown: Memo<Vec<String>>,
}

fn optional() -> impl Iterator<Item = &'static Column> {
    COLUMNS.iter().skip(2)
}

fn fitting(window_pixels: usize) -> &'static str {
    match window_pixels {
        ..720 => FEWEST,
        720..1200 => FEWER,
        1200..1440 => MOST,
        _ => USUAL,
    }
}

impl Columns {
    pub fn from_url(window: ReadSignal<WindowSize>) -> Self {
        let asked = Query::new("columns");
        let shown = Memo::new(move |_| {
            let ids = asked.given().unwrap_or_else(|| fitting(window.get().width).into());
            ids.split(',').map(String::from).collect()
        });
        Self { asked, shown }
    }

    fn has(self, column: &Column) -> bool {
        self.shown.read().iter().any(|id| id == column.id)
    }

    pub fn chosen(self) -> Vec<&'static Column> {
        optional().filter(|column| self.has(column)).collect()
    }

    /// The width of the columns that the user asked for. `None` for the defaults, which always fit.
    pub fn least_pixels(self) -> Option<usize> {
        self.asked.given().map(|_| self.chosen().into_iter().map(pixels).sum())
    }

    fn set(self, changed: &Column, is_wanted: bool) {
        let stays =
            |column: &&Column| if column.id == changed.id { is_wanted } else { self.has(column) };
        let ids = Vec::from_iter(optional().filter(stays).map(|column| column.id));
        self.asked.amend(if ids.is_empty() { NONE.into() } else { ids.join(",") });
    }

    pub fn chooser(self) -> AnyView {
        let choice = |column: &'static Column| {
            let value = Signal::derive(move || self.has(column));
            view! { <Check label=column.heading() value set=move |on| self.set(column, on) /> }
        };
        view! {
            <div class="card row choices" role="group" aria-label="Columns">
                {optional().map(choice).collect_view()}
            </div>
        }
        .into_any()
    }
}

/// The least that a column needs. That of the runs takes what is left over.
pub fn pixels(column: &Column) -> usize {
    match column.id {
        "work" | "slurm" => 190,
        "type" | "state" | "pending" | "cordon" | "prefill" => 180,
        "pool" | "busy" => 140,
        "ready" => 84,
        _ => 120,
    }
}
