//! The weekly windows that a task can keep to, and freezes.

use anyhow::{Context, Error, Result, ensure};
use pooldeck_shared::{
    model::{Freeze, cron::Cron},
    tasks::Span,
    time::{DAY, HOUR, Seconds},
};
use serde::Deserialize;

/// A task is told of the windows from so long ago until so far ahead.
const PAST: Seconds = 30 * DAY;
const FUTURE: Seconds = 180 * DAY;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Window {
    pub name: String,
    /// When it opens.
    cron: String,
    hours: f64,
    time_zone: String,
}

impl Window {
    fn cron(&self) -> Result<Cron> {
        Cron::new(&self.cron, &self.time_zone).map_err(Error::msg)
    }

    /// When it is open, in order. Those that touch are one.
    pub fn spans(&self, now: Seconds) -> Result<Vec<Span>> {
        let mut spans: Vec<Span> = Vec::new();
        for from in self.cron()?.after(now - PAST).take_while(|start| *start < now + FUTURE) {
            let to = from + (self.hours * HOUR as f64) as Seconds;
            match spans.last_mut().filter(|last| last.to >= from) {
                Some(last) => last.to = to,
                None => spans.push(Span { from, to }),
            }
        }
        Ok(spans)
    }
}

pub(super) fn check(windows: &[Window], freezes: &[Freeze]) -> Result<()> {
    for (index, window) in windows.iter().enumerate() {
        let is_new = windows[..index].iter().all(|earlier| earlier.name != window.name);
        ensure!(is_new && !window.name.is_empty(), "windows[{index}] needs a name of its own");
        let is_length = window.hours > 0.0 && window.hours <= 168.0;
        ensure!(is_length, "windows[{index}].hours must be above 0, and at most 168");
        window.cron().with_context(|| format!("windows[{index}]"))?;
    }
    for (index, freeze) in freezes.iter().enumerate() {
        ensure!(freeze.from < freeze.to, "freezes[{index}].to must be later than its from");
        ensure!(!freeze.reason.trim().is_empty(), "freezes[{index}] needs a reason");
    }
    Ok(())
}
