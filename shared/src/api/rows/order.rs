//! The order of a table's rows: by what the chosen column shows.

use super::{COLUMNS, NodeRow, PoolRow};
use crate::model::Reporting;
use std::{borrow::Cow, cmp::Ordering};

/// What a cell is sorted by. One without a value comes last in either direction, so that it is
/// never read as the least or the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Figures(Vec<i64>),
    Text(Cow<'a, str>),
    /// The column does not apply to this row.
    Blank,
    Unknown,
}

impl<'a> Key<'a> {
    fn figure(figure: Option<i64>) -> Self {
        figure.map_or(Self::Unknown, |figure| Self::Figures(vec![figure]))
    }

    /// Among equals in use, the larger comes later.
    fn gpus(in_use: Option<i64>, all: Option<i64>) -> Self {
        match (in_use, all) {
            (_, Some(0)) => Self::Blank,
            (Some(in_use), Some(all)) => Self::Figures(vec![in_use, all]),
            _ => Self::Unknown,
        }
    }

    fn text(text: Cow<'a, str>) -> Self {
        match &*text {
            "" => Self::Blank,
            "unknown" => Self::Unknown,
            _ => Self::Text(text),
        }
    }

    /// 2.9 comes before 2.10.
    fn dotted(text: Cow<'a, str>) -> Self {
        let parts = text.split(|each: char| !each.is_ascii_digit());
        let figures: Vec<i64> = parts.filter_map(|digits| digits.parse().ok()).collect();
        if figures.is_empty() { Self::text(text) } else { Self::Figures(figures) }
    }

    fn compare(&self, other: &Self, descending: bool) -> Ordering {
        let have_values = *self < Self::Blank && *other < Self::Blank;
        if descending && have_values { other.cmp(self) } else { self.cmp(other) }
    }
}

fn sort<'a, Row: Copy>(rows: &mut [Row], descending: bool, key: impl Fn(Row) -> Key<'a>) {
    let mut keyed: Vec<_> = rows.iter().map(|row| (key(*row), *row)).collect();
    keyed.sort_by(|(a, _), (b, _)| a.compare(b, descending));
    for (place, (_, row)) in rows.iter_mut().zip(keyed) {
        *place = row;
    }
}

/// Each pool comes with its cluster. Equal rows keep their order. A column that does not exist
/// sorts by name.
pub fn sort_pools_of<C: Copy>(rows: &mut [(C, &PoolRow)], column: &str, descending: bool) {
    sort(rows, descending, |(_, row)| pool_key(row, column));
}

fn pool_key<'a>(row: &'a PoolRow, column: &str) -> Key<'a> {
    let pool = &row.pool;
    let is_counted = pool.status.reporting == Reporting::Reported;
    match column {
        "status" => Key::figure(Some(row.health as i64)),
        "type" => Key::text(pool.spec.instance_type.as_str().into()),
        "nodes" if is_counted => Key::Figures(vec![pool.status.current, pool.spec.target()]),
        "nodes" => Key::Unknown,
        "gpus" => Key::gpus(row.usage.gpus_in_use, row.gpus()),
        "idle" => Key::figure(row.usage.idle_nodes),
        "stranded" if row.gpus() == Some(0) => Key::Blank,
        "stranded" => Key::figure(row.usage.gpus.map(|gpus| gpus.stranded)),
        "cost" => Key::figure(row.hourly().map(|dollars| (dollars * 100.0).round() as i64)),
        "age" => Key::figure(pool.created.map(|created| -created)),
        _ => Key::Text(pool.name.as_str().into()),
    }
}

/// As `sort_pools_of`, for the `id` of one of `COLUMNS`.
pub fn sort_nodes(rows: &mut [&NodeRow], column: &str, descending: bool) {
    let known = COLUMNS.iter().find(|known| known.id == column).unwrap_or(&COLUMNS[0]);
    let text = known.text;
    sort(rows, descending, |row| match column {
        "status" => Key::figure(Some(row.status as i64)),
        "gpus" => Key::gpus(row.gpus_in_use, Some(row.gpus)),
        "busy" => Key::figure(row.gpu_percent.map(i64::from)),
        "driver" | "ncore" | "version" | "ip" => Key::dotted(text(row)),
        "work" | "cordon" => Key::text(known.brief(row)),
        _ => Key::text(text(row)),
    });
}
