//! Time in the ledger: what was watched, and the sheets that a range is read from.

use crate::time::{DAY, HOUR, MINUTE, Seconds};

/// How long the finer sheets are kept.
const SLOTS_KEPT: Seconds = 3 * HOUR;
const HOURS_KEPT: Seconds = 35 * DAY;

/// It includes `from`, and not `to`.
#[apply(wire!)]
#[derive(Copy, Default, Eq)]
pub struct Period {
    pub from: Seconds,
    pub to: Seconds,
}

impl Period {
    pub fn new(from: Seconds, to: Seconds) -> Self {
        Self { from, to }
    }

    pub fn seconds(self) -> Seconds {
        (self.to - self.from).max(0)
    }

    pub fn within(self, other: Self) -> Self {
        Self::new(self.from.max(other.from), self.to.min(other.to))
    }

    /// The one of the same length that ends where this begins.
    pub fn before(self) -> Self {
        Self::new(self.from - self.seconds(), self.from)
    }

    /// In hours, so that the figures add up.
    pub fn gap_in_words(self, recorded: Seconds) -> String {
        let tenths = |seconds: Seconds| (seconds * 10 + HOUR / 2) / HOUR;
        if recorded > 0 && tenths(recorded) == 0 {
            return "Pooldeck has recorded only a few minutes of this period. The rest is \
                    unknown, and in no figure."
                .into();
        }
        let missing = tenths(self.seconds() - recorded).max(1);
        let all = tenths(self.seconds()).max(missing);
        let [recorded, missing, all] = [all - missing, missing, all].map(|it| it as f64 / 10.0);
        format!(
            "Pooldeck recorded {recorded} of these {all} hours. The other {missing} are unknown, and in no figure."
        )
    }

    /// Widened to whole days in UTC.
    pub fn in_whole_days(self) -> Self {
        Self::new(Grain::Day.start_of(self.from), Grain::Day.start_of(self.to) + DAY)
    }
}

/// The periods in which somebody was recording. They are in order, and do not overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Watched(pub Vec<Period>);

impl Watched {
    fn parts_of(&self, period: Period) -> impl Iterator<Item = Period> {
        let first = self.0.partition_point(|each| each.to <= period.from);
        let overlapping = self.0[first..].iter().take_while(move |each| each.from < period.to);
        overlapping.map(move |each| each.within(period))
    }

    pub fn seconds_in(&self, period: Period) -> Seconds {
        self.parts_of(period).map(Period::seconds).sum()
    }

    /// The parts of `period` that nobody watched.
    pub fn gaps_in(&self, period: Period) -> Vec<Period> {
        let mut gaps = Vec::new();
        let mut reached = period.from;
        for part in self.parts_of(period) {
            gaps.push(Period::new(reached, part.from));
            reached = part.to;
        }
        gaps.push(Period::new(reached, period.to));
        gaps.retain(|gap| gap.seconds() > 0);
        gaps
    }

    /// The starts of the slots within `period` of which something was watched.
    pub fn slots_in(&self, period: Period) -> Vec<Seconds> {
        let mut starts: Vec<Seconds> =
            self.parts_of(period).flat_map(|part| Grain::Slot.starts_in(part)).collect();
        starts.dedup();
        starts
    }
}

/// The length of a sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grain {
    Slot,
    Hour,
    Day,
}

impl Grain {
    pub fn seconds(self) -> Seconds {
        match self {
            Self::Slot => 5 * MINUTE,
            Self::Hour => HOUR,
            Self::Day => DAY,
        }
    }

    pub fn finer(self) -> Option<Self> {
        match self {
            Self::Slot => None,
            Self::Hour => Some(Self::Slot),
            Self::Day => Some(Self::Hour),
        }
    }

    pub fn start_of(self, time: Seconds) -> Seconds {
        time - time.rem_euclid(self.seconds())
    }

    pub fn period_at(self, start: Seconds) -> Period {
        Period::new(start, start + self.seconds())
    }

    /// Those of the sheets that overlap `period`.
    pub fn starts_in(self, period: Period) -> impl Iterator<Item = Seconds> {
        let starts = (self.start_of(period.from)..period.to).step_by(self.seconds() as usize);
        starts.filter(move |_| period.seconds() > 0)
    }

    /// Whether the sheet that starts here is still kept, once the books are closed until `closed`.
    /// Hours stay around the turn of each month, which is where some time zone's month begins.
    pub fn is_kept(self, start: Seconds, closed: Seconds) -> bool {
        match self {
            Self::Slot => Self::Hour.start_of(start) >= closed - SLOTS_KEPT,
            Self::Hour => Self::Day.start_of(start) >= closed - HOURS_KEPT || turns_a_month(start),
            Self::Day => true,
        }
    }
}

fn turns_a_month(time: Seconds) -> bool {
    let Ok(time) = jiff::Timestamp::from_second(time) else { return false };
    let date = jiff::tz::Offset::UTC.to_datetime(time).date();
    date.day() == 1 || date.day() == date.days_in_month()
}

/// A sheet, and the part of it that is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub grain: Grain,
    pub start: Seconds,
    pub wanted: Period,
}

impl Piece {
    /// Where the wanted part begins and ends among the sheet's watched seconds, and how many those
    /// are. Within a sheet, use is taken to be even.
    pub fn share(self, watched: &Watched) -> (Seconds, Seconds, Seconds) {
        let until = |time| watched.seconds_in(Period::new(self.start, time));
        (until(self.wanted.from), until(self.wanted.to), until(self.start + self.grain.seconds()))
    }
}

/// The fewest sheets that cover what is closed of `period`.
pub fn pieces(period: Period, closed: Seconds) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let closed_part = Period::new(period.from, period.to.min(closed));
    cover(closed_part, Grain::Day, closed, &mut pieces);
    pieces
}

fn cover(period: Period, grain: Grain, closed: Seconds, pieces: &mut Vec<Piece>) {
    for start in grain.starts_in(period) {
        let whole = grain.period_at(start);
        let wanted = whole.within(period);
        match grain.finer() {
            Some(finer) if wanted != whole && finer.is_kept(start, closed) => {
                cover(wanted, finer, closed, pieces);
            }
            _ => pieces.push(Piece { grain, start, wanted }),
        }
    }
}
