//! Times that come round by the clock of a time zone.

use super::{Due, Schedule};
use crate::time::{DAY, Seconds};
use cronexpr::{Crontab, MakeTimestamp};
use jiff::{Timestamp, tz::TimeZone};

/// A step that comes once a year is found too, and a weekly one quickly.
const LOOKS_BACK: [Seconds; 4] = [DAY, 8 * DAY, 32 * DAY, 367 * DAY];

pub struct Cron {
    /// Read as if it were in UTC, it gives what the zone's clocks show.
    wall_clock: Crontab,
    zone: TimeZone,
}

impl Cron {
    /// The error says what to write.
    pub fn new(cron: &str, zone: &str) -> Result<Self, String> {
        let unknown = || "timeZone is not a time zone. Use a name such as Europe/Berlin or UTC";
        let zone = TimeZone::get(zone).ok().filter(|it| !it.is_unknown()).ok_or_else(unknown)?;
        super::is_cron(cron).then_some(()).ok_or(super::CRON_ADVICE)?;
        let ranges = "cron has a field that is out of range. After the minute come the hour (0-23), the \
            day (1-31), the month (1-12) and the weekday (0-7), and a range must rise";
        let wall_clock = cronexpr::parse_crontab(&format!("{cron} UTC")).map_err(|_| ranges)?;
        let cron = Self { wall_clock, zone };
        let never = "cron never comes round. Check its day and its month";
        cron.after(0).next().ok_or(never)?;
        Ok(cron)
    }

    /// In order. A time that the clocks skip comes as long after the change as it would have, and
    /// one that they show twice comes the first time.
    pub fn after(&self, time: Seconds) -> impl Iterator<Item = Seconds> {
        // No zone is a day from UTC.
        let start = MakeTimestamp::from_second(time - DAY).ok();
        let shown = start.and_then(|start| self.wall_clock.iter_after(start).ok());
        let times = shown.into_iter().flatten().map_while(|shown| {
            self.zone.to_timestamp(shown.ok()?.datetime()).ok().map(Timestamp::as_second)
        });
        let mut last = time;
        times.filter(move |time| {
            let is_later = *time > last;
            last = last.max(*time);
            is_later
        })
    }
}

impl Schedule {
    /// The last step at or before `from`, and then all until `to`. Of steps at one time, the largest
    /// counts.
    pub fn steps_during(&self, from: Seconds, to: Seconds) -> Vec<Due> {
        let crons = self.steps.iter().filter_map(|step| {
            Some((Cron::new(&step.cron, &self.time_zone).ok()?, step.target_nodes))
        });
        let (crons, mut all) = (Vec::from_iter(crons), Vec::new());
        for back in LOOKS_BACK {
            all = Vec::from_iter(crons.iter().flat_map(|(cron, nodes)| {
                let times = cron.after(from - back).take_while(|at| *at <= to);
                times.map(|at| Due { at, target_nodes: *nodes })
            }));
            if all.iter().any(|due| due.at <= from) {
                break;
            }
        }
        all.sort_by_key(|due| (due.at, -due.target_nodes));
        all.dedup_by_key(|due| due.at);
        all.split_off(all.partition_point(|due| due.at <= from).saturating_sub(1))
    }

    /// The step that counts now, and the next if it is within a week.
    pub fn steps_around(&self, now: Seconds) -> (Option<Due>, Option<Due>) {
        let steps = self.steps_during(now, now + 7 * DAY);
        (Due::at(&steps, now), steps.into_iter().find(|due| due.at > now))
    }
}
