//! Which time a page is about. It is in the URL: `7d`, `2026-11`, or `2026-11-03_2026-11-20`.

use crate::{
    calendar::Day,
    clock::Clock,
    ui::{Select, options},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::Period,
    time::{DAY, Seconds},
};

const MONTHS_OFFERED: i32 = 14;
const RECENT: [(&str, &str); 5] = [
    ("1d", "Last 24 hours"),
    ("7d", "Last 7 days"),
    ("30d", "Last 30 days"),
    ("90d", "Last 90 days"),
    ("365d", "Last 365 days"),
];
const OWN_DATES: &str = "dates";

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    LastDays(u16),
    Month(Day),
    /// Both are included. They stay as they were typed, in either order, or typing would swap them.
    Dates(Day, Day),
}

impl Choice {
    fn parse(text: &str) -> Option<Self> {
        if let Some(days) = text.strip_suffix('d') {
            return days.parse().ok().filter(|days| (1..=3660).contains(days)).map(Self::LastDays);
        }
        let Some((first, last)) = text.split_once('_') else {
            return Some(Self::Month(Day::parse(text)?.months_on(0)));
        };
        Some(Self::Dates(Day::parse(first)?, Day::parse(last)?))
    }

    fn period(self, now: Seconds) -> Period {
        let (from, to) = match self {
            Self::LastDays(days) => (now - Seconds::from(days) * DAY, now),
            Self::Month(first) => (first.start(), first.months_on(1).start()),
            Self::Dates(one, other) => {
                (one.start().min(other.start()), one.next().start().max(other.next().start()))
            }
        };
        Period::new(from.min(now), to.min(now))
    }
}

#[derive(Clone, Copy)]
pub struct Range {
    query: Query,
    choice: Memo<Choice>,
    pub period: Memo<Period>,
}

impl Range {
    pub fn from_url(usual_days: u16) -> Self {
        Self::following(usual_days, || {})
    }

    /// One that ends now is brought up to date whenever a signal that `news` reads changes.
    pub fn following(usual_days: u16, news: impl Fn() + Send + Sync + 'static) -> Self {
        let query = Query::new("range");
        let clock = Clock::get();
        let usual = Choice::LastDays(usual_days);
        let choice = Memo::new(move |_| Choice::parse(&query.get()).unwrap_or(usual));
        let period = Memo::new(move |_| {
            news();
            choice.get().period(clock.now_once())
        });
        Self { query, choice, period }
    }

    /// The month before, or else as long a time just before.
    pub fn earlier(self) -> Period {
        match self.choice.get() {
            Choice::Month(first) => Period::new(first.months_on(-1).start(), first.start()),
            _ => self.period.get().before(),
        }
    }

    /// `path`, asking for this time.
    pub fn of(self, path: String) -> String {
        during(path, self.period.get())
    }

    pub fn picker(self) -> AnyView {
        let today = Day::of(Clock::get().now_once());
        let mut choices = options(&RECENT);
        let months = (0..MONTHS_OFFERED).map(|back| today.months_on(-back));
        choices.extend(months.map(|month| (month.month_code(), month.month_in_words())));
        choices.push((OWN_DATES.into(), "These dates".into()));
        let value = Signal::derive(move || match self.choice.get() {
            Choice::LastDays(days) => format!("{days}d"),
            Choice::Month(first) => first.month_code(),
            Choice::Dates(..) => OWN_DATES.into(),
        });
        let dates = Memo::new(move |_| match (self.choice.get(), self.period.get()) {
            (Choice::Dates(first, last), _) => [first, last],
            (_, period) => [Day::of(period.from), Day::of(period.to - 1)],
        });
        let code = |[first, last]: [Day; 2]| format!("{}_{}", first.code(), last.code());
        let set = move |value: String| {
            self.query.set(if value == OWN_DATES { code(dates.get()) } else { value });
        };
        let field = move |label: &'static str, place: usize| {
            let change = move |event| {
                if let Some(day) = Day::parse(&event_target_value(&event)) {
                    let mut both = dates.get();
                    both[place] = day;
                    self.query.amend(code(both));
                }
            };
            // Writing a value back would restart the part of it that is being typed.
            let input = NodeRef::<leptos::html::Input>::new();
            Effect::new(move || {
                let code = dates.get()[place].code();
                input.get().filter(|it| it.value() != code).inspect(|it| it.set_value(&code));
            });
            view! {
                <label class="field">
                    <span>{label}</span>
                    <input type="date" node_ref=input on:change=change />
                </label>
            }
        };
        view! {
            <Select label="Period" options=choices value set />
            {field("From", 0)}
            {field("To", 1)}
        }
        .into_any()
    }
}

pub fn during(path: String, period: Period) -> String {
    with_query(path, &[("from", &period.from.to_string()), ("to", &period.to.to_string())])
}
