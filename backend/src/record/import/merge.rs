//! Tells which of a ConfigMap's changes the database has already.
//!
//! The first release writes no ids, and drops those that it finds. A change without one is told by
//! its content, and each row stands for one change at most, since the same change can be made twice
//! within a second.

use super::config_maps::Item;
use crate::{clock::MICROS_PER_SECOND, database::HistoryRow, digest::digest};
use pooldeck_shared::api::Change;

/// In the id of a change that came without one. Another replica may know it by another id.
const MADE_UP: &str = "-x";
const DIGITS_OF_TIME: usize = 16;

/// The items that are none of the `known` rows. Both are newest first.
pub fn not_among(items: &[Item], mut known: Vec<HistoryRow>) -> Vec<HistoryRow> {
    let mut same_ids = Vec::new();
    for item in items {
        let place = known.iter().position(|row| Some(&row.id) == item.id.as_ref());
        same_ids.push(place.map(|place| known.remove(place).id));
    }
    let mut new = Vec::new();
    let mut last_time = 0;
    for (item, same_id) in items.iter().zip(same_ids).rev() {
        let id = same_id.or_else(|| take_same_content(item, &mut known)).unwrap_or_else(|| {
            let id = item.id.clone().unwrap_or_else(|| make_up_id(item, last_time));
            new.push(HistoryRow { id: id.clone(), change: item.change.clone() });
            id
        });
        last_time = id.get(..DIGITS_OF_TIME).and_then(|time| time.parse().ok()).unwrap_or(0);
    }
    new
}

/// The id of the oldest row that could be this item under another id.
fn take_same_content(item: &Item, known: &mut Vec<HistoryRow>) -> Option<String> {
    // Two real ids are two changes, however alike.
    let has_real_id = item.id.as_ref().is_some_and(|id| !id.contains(MADE_UP));
    let could_be = |row: &HistoryRow| {
        is_same(&row.change, &item.change) && (!has_real_id || row.id.contains(MADE_UP))
    };
    let place = known.iter().rposition(could_be)?;
    Some(known.remove(place).id)
}

/// The first release drops a pool's uid too.
fn is_same(known: &Change, found: &Change) -> bool {
    let mut found = found.clone();
    let mut known = known.clone();
    if known.uid.is_none() || found.uid.is_none() {
        known.uid = None;
        found.uid = None;
    }
    known == found
}

/// It sorts after the change before it, and replicas that share a database make the same one.
fn make_up_id(item: &Item, time_of_previous: i64) -> String {
    let time = item.change.at.saturating_mul(MICROS_PER_SECOND).max(time_of_previous + 1);
    let content = digest(&serde_json::json!(item.change).to_string());
    format!("{time:0DIGITS_OF_TIME$}{MADE_UP}{}", &content[..16])
}
