//! Attempts against Nodes, in few enough rows to read however many Nodes there are.

use super::{AttemptRow, EndCause};
use crate::text::group_by;
use std::{cmp::Reverse, collections::BTreeSet};

#[derive(Debug, PartialEq)]
pub struct GridRow<'a> {
    pub nodes: Vec<&'a str>,
    /// For each attempt, how many of those Nodes were in it.
    pub present: Vec<usize>,
    /// For each attempt, whether one of them failed first.
    pub first: Vec<bool>,
}

/// The Nodes that look worst come first. Nodes that fared alike share a row, and so do all that
/// there is no room for.
pub struct Grid<'a> {
    pub rows: Vec<GridRow<'a>>,
    /// The last row is such a remainder.
    pub has_rest: bool,
}

impl<'a> Grid<'a> {
    pub const MOST_ROWS: usize = 12;

    /// `leads` are the Nodes that go first.
    pub fn of(attempts: &'a [AttemptRow], leads: &[String]) -> Self {
        let row = |nodes: Vec<&'a str>| GridRow {
            present: attempts
                .iter()
                .map(|it| nodes.iter().filter(|node| it.has(node)).count())
                .collect(),
            first: attempts
                .iter()
                .map(|it| nodes.iter().any(|node| it.failed_first_on(node)))
                .collect(),
            nodes,
        };
        let nodes = BTreeSet::from_iter(attempts.iter().flat_map(|attempt| &attempt.nodes));
        let alike = group_by(nodes.into_iter().map(String::as_str), |node| {
            let GridRow { present, first, .. } = row(vec![node]);
            (present, first)
        });
        let mut rows = Vec::from_iter(alike.into_values().map(row));
        rows.sort_by_cached_key(|row| {
            let with = |cause| {
                let own = attempts.iter().zip(&row.present).filter(|(_, present)| **present > 0);
                own.filter(|(attempt, _)| attempt.cause == Some(cause)).count() as i64
            };
            let rank = leads.iter().position(|lead| row.nodes.contains(&lead.as_str()));
            let firsts = row.first.iter().filter(|first| **first).count();
            let balance = with(EndCause::Crashed) - with(EndCause::Succeeded);
            (rank.unwrap_or(usize::MAX), Reverse((balance, firsts)), row.nodes[0])
        });
        let has_rest = rows.len() > Self::MOST_ROWS;
        if has_rest {
            let rest = rows.split_off(Self::MOST_ROWS - 1);
            rows.push(row(rest.into_iter().flat_map(|row| row.nodes).collect()));
        }
        Self { rows, has_rest }
    }
}
