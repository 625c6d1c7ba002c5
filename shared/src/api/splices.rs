//! A text as its difference from the one before, for a stream whose one row is large.
//!
//! Both are cut at every comma, so that positions mean the same in any language's strings.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Texts that differ in more pieces are sent whole, because comparing them would take too long.
const MOST_UNMATCHED: usize = 400;

/// Where in the earlier text's pieces, how many of them go, and the pieces that come instead.
pub type Splice<'a> = (usize, usize, Vec<&'a str>);

/// From the last to the first, so that applying one does not move the next.
pub fn splices<'a>(before: &str, after: &'a str) -> Vec<Splice<'a>> {
    let old: Vec<&str> = before.split(',').collect();
    let new: Vec<&str> = after.split(',').collect();
    if unmatched(&old, &new) > MOST_UNMATCHED {
        return vec![(0, old.len(), new)];
    }
    let mut all: Vec<Splice> = Vec::new();
    let mut reached = 0;
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, gone, come) = step.as_tag_tuple();
        if tag != DiffTag::Equal {
            all.push((reached, gone.len(), new[come].to_vec()));
        }
        reached += gone.len();
    }
    all.reverse();
    all
}

/// How many pieces one text has and the other lacks.
fn unmatched(old: &[&str], new: &[&str]) -> usize {
    let mut balance = std::collections::HashMap::<&str, isize>::new();
    old.iter().for_each(|piece| *balance.entry(piece).or_default() += 1);
    new.iter().for_each(|piece| *balance.entry(piece).or_default() -= 1);
    balance.values().map(|count| count.unsigned_abs()).sum()
}
