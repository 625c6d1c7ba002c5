//! A chart of stacked bars over time.

use super::Tone;
use crate::calendar;
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::Period,
    text::thousands,
    time::{DAY, Seconds},
};

/// The drawing's own units. It is stretched to fit.
const SIDE: f64 = 1000.0;
const TICKS: i64 = 4;

pub struct Series {
    /// It sets the colour.
    pub class: &'static str,
    pub name: String,
}

pub struct Stack {
    pub period: Period,
    /// One for each series, from the bottom.
    pub values: Vec<f64>,
}

pub struct Mark {
    pub at: Seconds,
    pub tone: Tone,
    pub text: String,
}

impl Mark {
    pub fn in_words(&self) -> String {
        format!("{}: {}", calendar::date_and_time(self.at), self.text)
    }

    /// In an element of the class `marks`, this far from its left.
    pub fn show(&self, left: String) -> AnyView {
        view! {
            <span class=self.tone.class() style:left=left title=self.in_words()>
                {self.tone.icon()}
            </span>
        }
        .into_any()
    }
}

pub struct Chart {
    /// What the height counts.
    pub unit: &'static str,
    pub period: Period,
    pub series: Vec<Series>,
    pub stacks: Vec<Stack>,
    /// Nothing is known of these.
    pub gaps: Vec<Period>,
    pub marks: Vec<Mark>,
}

/// To a tenth where that matters.
pub fn figure(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.05 => "<0.1".into(),
        ..9.95 => format!("{value:.1}").trim_end_matches(".0").into(),
        _ => thousands(value.round() as u64),
    }
}

/// What the colour of `class` stands for.
pub fn legend_entry(class: &str, text: &str) -> AnyView {
    let class = format!("swatch {class}");
    view! {
        <li>
            <i class=class></i>
            {text.to_owned()}
        </li>
    }
    .into_any()
}

/// The next round number that the ticks divide evenly.
fn ceiling(highest: f64) -> f64 {
    let tick = (highest / TICKS as f64).max(1.0);
    let power = 10f64.powf(tick.log10().floor());
    let mut steps = [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0].into_iter();
    let is_enough = |step: &f64| step * power >= tick && (step * power).fract() == 0.0;
    steps.find(is_enough).unwrap_or(10.0) * power * TICKS as f64
}

impl Chart {
    fn x(&self, time: Seconds) -> f64 {
        SIDE * (time - self.period.from) as f64 / self.period.seconds().max(1) as f64
    }

    fn rectangle(&self, period: Period, top: f64, bottom: f64) -> String {
        let (left, right) = (self.x(period.from), self.x(period.to));
        format!("M{left:.2} {top:.1}H{right:.2}V{bottom:.1}H{left:.2}Z")
    }

    fn area(&self, place: usize, ceiling: f64) -> AnyView {
        let y = |values: &[f64]| SIDE * (1.0 - values.iter().sum::<f64>() / ceiling);
        let bar = |stack: &Stack| {
            self.rectangle(stack.period, y(&stack.values[..=place]), y(&stack.values[..place]))
        };
        let outline: String = self.stacks.iter().map(bar).collect();
        view! { <path class=self.series[place].class d=outline></path> }.into_any()
    }

    fn reading(&self, stack: &Stack) -> String {
        let values = self.series.iter().zip(&stack.values);
        let values = values.map(|(series, value)| format!("\n{}: {}", series.name, figure(*value)));
        calendar::date_and_time(stack.period.from) + &String::from_iter(values)
    }

    /// It lies over the drawing.
    fn band(&self, class: &'static str, period: Period, title: String) -> AnyView {
        let left = format!("{}%", self.x(period.from) / 10.0);
        let width = format!("{}%", (self.x(period.to) - self.x(period.from)) / 10.0);
        view! { <i class=class style:left=left style:width=width title=title></i> }.into_any()
    }

    fn legend(&self) -> AnyView {
        let gap = (!self.gaps.is_empty()).then(|| legend_entry("gap", "Not recorded"));
        let entry = |series: &Series| legend_entry(series.class, &series.name);
        let entries = self.series.iter().map(entry).chain(gap).collect_view();
        view! { <ul class="legend">{entries}</ul> }.into_any()
    }

    fn table(&self) -> AnyView {
        let row = |stack: &Stack| {
            let cells = stack.values.iter().map(|value| figure(*value));
            let cells = cells.map(|text| view! { <td class="number">{text}</td> }).collect_view();
            view! {
                <tr>
                    <td>{calendar::date_and_time(stack.period.from)}</td>
                    {cells}
                </tr>
            }
        };
        let titles = self
            .series
            .iter()
            .map(|series| view! { <th class="number">{series.name.clone()}</th> });
        let titles = titles.collect_view();
        let rows = self.stacks.iter().rev().map(row).collect_view();
        let marks = self.marks.iter().map(Mark::in_words);
        view! {
            <div class="table capped" tabindex="0" role="group" aria-label=self.unit>
                <table>
                    <thead>
                        <tr>
                            <th>"From"</th>
                            {titles}
                        </tr>
                    </thead>
                    <tbody>{rows}</tbody>
                </table>
            </div>
            {super::evidence(marks.collect())}
        }
        .into_any()
    }

    pub fn show(self) -> AnyView {
        let totals = self.stacks.iter().map(|stack| stack.values.iter().sum());
        let ceiling = ceiling(totals.fold(0.0, f64::max));
        let level = |tick| view! { <span>{figure(ceiling * tick as f64 / TICKS as f64)}</span> };
        let levels = (0..=TICKS).rev().map(level).collect_view();
        let is_short = self.period.seconds() <= 4 * DAY;
        let time = |tick| {
            let at = self.period.from + self.period.seconds() * tick / TICKS;
            view! { <span>{if is_short { calendar::date_and_time(at) } else { calendar::date(at) }}</span> }
        };
        let times = (0..=TICKS).map(time).collect_view();
        let areas = (0..self.series.len()).map(|place| self.area(place, ceiling)).collect_view();
        let reading = |stack: &Stack| self.band("reading", stack.period, self.reading(stack));
        let readings = self.stacks.iter().map(reading).collect_view();
        let gaps = self.gaps.iter().map(|gap| self.band("gap", *gap, "Not recorded".into()));
        let gaps = gaps.collect_view();
        let marks = self
            .marks
            .iter()
            .map(|it| it.show(format!("{}%", self.x(it.at) / 10.0)))
            .collect_view();
        let (unit, legend) = (self.unit, self.legend());
        // Hundreds of rows are made only for someone who wants them.
        let is_opened = RwSignal::new(false);
        view! {
            <figure class="chart card">
                <figcaption>
                    <span>{unit}</span>
                    {legend}
                </figcaption>
                <div
                    class="plot"
                    role="img"
                    aria-label=format!("{unit}. The table below has the figures.")
                >
                    <div class="levels">{levels}</div>
                    <div class="drawing">
                        <svg viewBox="0 0 1000 1000" preserveAspectRatio="none">
                            {areas}
                        </svg>
                        {readings}
                        {gaps}
                        <div class="marks">{marks}</div>
                    </div>
                    <div class="times">{times}</div>
                </div>
                <details on:toggle=move |_| is_opened.set(true)>
                    <summary>"Show as a table"</summary>
                    {move || is_opened.get().then(|| self.table())}
                </details>
            </figure>
        }
        .into_any()
    }
}
