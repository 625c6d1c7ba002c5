//! The weekly windows that a task can keep to, and freezes.

use anyhow::{Context, Result, ensure};
use cronexpr::{Crontab, MakeTimestamp};
use pooldeck_shared::{
    model::Freeze,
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
    fn crontab(&self) -> Result<Crontab> {
        let Self { cron, time_zone, .. } = self;
        let is_zone = jiff::tz::TimeZone::get(time_zone).is_ok();
        ensure!(is_zone, "{time_zone} is not a time zone. Use a name such as Europe/Berlin or UTC");
        let advice =
            "cron takes five fields, the first of them one minute, such as \"0 22 * * 1-5\"";
        let fields = Vec::from_iter(cron.split_whitespace());
        ensure!(fields.len() == 5 && fields[0].parse::<u8>().is_ok(), advice);
        cronexpr::parse_crontab(&format!("{cron} {time_zone}")).context(advice)
    }

    /// When it is open, in order. Those that touch are one.
    pub fn spans(&self, now: Seconds) -> Result<Vec<Span>> {
        let starts = self.crontab()?.iter_after(MakeTimestamp::from_second(now - PAST)?)?;
        let starts = starts.map_while(|start| Some(start.ok()?.timestamp().as_second()));
        let mut spans: Vec<Span> = Vec::new();
        for from in starts.take_while(|start| *start < now + FUTURE) {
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
        let crontab = window.crontab().with_context(|| format!("windows[{index}]"))?;
        let opens = crontab.find_next(MakeTimestamp::from_second(0)?).is_ok();
        ensure!(opens, "windows[{index}] never opens. Check the day and the month in its cron");
    }
    for (index, freeze) in freezes.iter().enumerate() {
        ensure!(freeze.from < freeze.to, "freezes[{index}].to must be later than its from");
        ensure!(!freeze.reason.trim().is_empty(), "freezes[{index}] needs a reason");
    }
    Ok(())
}
