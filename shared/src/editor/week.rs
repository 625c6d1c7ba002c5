//! A schedule as a week, for steps that come at one time on some of its days.

use crate::model::{Schedule, ScheduleStep};

pub const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
pub const MINUTES_A_DAY: u32 = 24 * 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weekly {
    /// From Monday. At least one is set.
    pub days: [bool; 7],
    /// After midnight.
    pub minute: u32,
}

impl Weekly {
    /// `None` for any other kind of cron.
    pub fn of(cron: &str) -> Option<Self> {
        let [minute, hour, "*", "*", weekdays] = Vec::from_iter(cron.split_whitespace())[..] else {
            return None;
        };
        let number = |text: &str| {
            let by_name = DAYS.iter().position(|day| day.eq_ignore_ascii_case(text));
            by_name.map(|place| place + 1).or(text.parse().ok().filter(|day| *day <= 7))
        };
        let mut days = [weekdays == "*"; 7];
        for part in weekdays.split(',').filter(|_| weekdays != "*") {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())?;
            // Sunday is both 0 and 7.
            range.for_each(|day| days[(day + 6) % 7] = true);
        }
        let (hour, minute): (u32, u32) = (hour.parse().ok()?, minute.parse().ok()?);
        (hour < 24 && minute < 60).then(|| Self { days, minute: hour * 60 + minute })
    }

    pub fn cron(self) -> String {
        let numbers = Vec::from_iter((1..=7).filter(|day| self.days[day - 1]));
        let part = |run: &[usize]| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        };
        let parts = Vec::from_iter(numbers.chunk_by(|a, b| a + 1 == *b).map(part));
        let days = if numbers.len() == 7 { "*".into() } else { parts.join(",") };
        format!("{} {} * * {days}", self.minute % 60, self.minute / 60)
    }

    /// "08:00".
    pub fn time(self) -> String {
        clock(self.minute)
    }

    pub fn at_time(self, time: &str) -> Option<Self> {
        let (hour, minute) = time.split_once(':')?;
        Some(Self { days: self.days, ..Self::of(&format!("{minute} {hour} * * *"))? })
    }
}

pub fn clock(minute: u32) -> String {
    format!("{:02}:{:02}", minute / 60, minute % 60)
}

/// A part of one day, in minutes after midnight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub from: u32,
    pub to: u32,
    pub target_nodes: i64,
}

impl Schedule {
    /// Awake on working days.
    pub fn usual(time_zone: &str, nodes: i64) -> Self {
        let step = |cron: &str, target_nodes| ScheduleStep { cron: cron.into(), target_nodes };
        Self {
            time_zone: time_zone.into(),
            steps: vec![step("0 8 * * 1-5", nodes), step("0 20 * * *", 0)],
        }
    }

    /// The targets of each day, from Monday. `None` unless every step is weekly.
    pub fn week(&self) -> Option<[Vec<Stretch>; 7]> {
        let mut steps = Vec::new();
        for step in &self.steps {
            let Weekly { days, minute } = Weekly::of(&step.cron)?;
            steps.extend(
                (0..7).filter(|day| days[*day]).map(|day| (day, minute, step.target_nodes)),
            );
        }
        // Of steps at one time the largest comes last, and so counts.
        steps.sort_unstable();
        let mut target = steps.last()?.2;
        Some(std::array::from_fn(|day| {
            let mut stretches = vec![Stretch { from: 0, to: MINUTES_A_DAY, target_nodes: target }];
            for (_, minute, nodes) in steps.iter().filter(|step| step.0 == day) {
                if std::mem::replace(&mut target, *nodes) != *nodes {
                    stretches.iter_mut().next_back().into_iter().for_each(|last| last.to = *minute);
                    stretches.push(Stretch {
                        from: *minute,
                        to: MINUTES_A_DAY,
                        target_nodes: target,
                    });
                }
            }
            stretches.retain(|stretch| stretch.from < stretch.to);
            stretches
        }))
    }
}
