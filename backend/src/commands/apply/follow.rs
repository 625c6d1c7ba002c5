//! Follows a write until CKS has answered it. Only the cluster says what came of it.

use super::Ending;
use crate::commands::desk::{Desk, Done, LivePool};
use pooldeck_shared::{
    api::Plan,
    manifest,
    review::outcome::{self, Receipt, Sent, Standing, Verdict},
};
use std::time::{Duration, Instant};

/// Without `--wait`: how long CKS gets to say anything at all.
const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(500);

enum Progress {
    /// The pool is as asked.
    Good(String),
    Bad(String),
    /// CKS has answered, and is at work.
    UnderWay(String),
    None(String),
}

/// With `wait`, it goes on for that many seconds until the pool is as asked, and fails if it is not.
pub async fn follow(desk: &Desk, plan: &Plan, done: &Done, wait: Option<u64>) -> Ending {
    let began = Instant::now();
    let limit = wait.map_or(TIMEOUT, Duration::from_secs);
    let ending = |exit_code, detail| Ending::new(plan, Some(true), exit_code, detail);
    let mut last_said = String::new();
    loop {
        let progress = match (desk.look(plan).await, &done.receipt) {
            (Ok(live), Some(receipt)) => of_write(plan, receipt, live),
            (Ok(live), None) => of_deletion(plan, live),
            (Err(problem), _) => {
                Progress::None(format!("Written, but cannot be followed. {}", problem.detail))
            }
        };
        match progress {
            Progress::Good(detail) => return ending(0, detail),
            Progress::Bad(detail) => return ending(1, detail),
            Progress::UnderWay(detail) if wait.is_none() => return ending(0, detail),
            Progress::UnderWay(detail) | Progress::None(detail) if began.elapsed() >= limit => {
                return ending(u8::from(wait.is_some()), detail);
            }
            Progress::UnderWay(detail) if detail != last_said => {
                eprintln!("{}: {}", plan.name, super::printable(&detail));
                last_said = detail;
            }
            Progress::UnderWay(_) | Progress::None(_) => {}
        }
        tokio::time::sleep(PAUSE).await;
    }
}

fn of_deletion(plan: &Plan, live: Option<LivePool>) -> Progress {
    match live.filter(|live| live.pool.uid == plan.edit.uid) {
        None => Progress::Good("Deleted.".into()),
        Some(live) if live.pool.deleting => Progress::UnderWay("CKS is removing its Nodes.".into()),
        Some(_) => Progress::None("The delete was accepted, and the pool is still there.".into()),
    }
}

fn of_write(plan: &Plan, receipt: &Receipt, live: Option<LivePool>) -> Progress {
    // A hosted Pooldeck's watch may not have a new pool yet.
    let Some(LivePool { pool, manifest }) = live.filter(|live| live.pool.uid == receipt.uid) else {
        return Progress::None("Written, but the pool is not there now.".into());
    };
    let value = |text| manifest::read_one(text).map(|tree| tree.value()).unwrap_or_default();
    let sent = Sent::new(value(&plan.edit.base), value(&plan.edit.yaml), value(&plan.result));
    let stages = outcome::follow(receipt, &pool, &[]);
    let refused = stages.iter().filter(|stage| stage.verdict == Verdict::Refused);
    let objections = refused.map(|stage| stage.note.as_str()).collect::<Vec<_>>().join(" ");
    let is_answered = stages.iter().skip(1).any(|stage| stage.verdict != Verdict::NoObjection);
    let size = format!("{} of {} Nodes", pool.status.current, pool.spec.target());
    match outcome::standing(receipt, &sent, &pool, &manifest, &[]) {
        Standing::Reached => Progress::Good(format!("Written, and at its target: {size}.")),
        Standing::Overwritten(fields) => Progress::Bad(format!(
            "Written, and changed again by someone else: {}",
            fields.join("; ")
        )),
        Standing::Rejected => Progress::Bad(format!("Written, but CKS rejects it: {objections}")),
        Standing::Short => {
            Progress::Bad(format!("Written, but CKS cannot deliver every Node: {objections}"))
        }
        Standing::StillRejected(why) | Standing::StillShort(why) => Progress::None(format!(
            "Written. CKS has not answered, and its last word stands: {why}"
        )),
        _ if is_answered => Progress::UnderWay(format!("Written, and CKS is at work: {size}.")),
        _ => Progress::None(format!("Written. CKS has not answered yet: {size}.")),
    }
}
