//! What has come of a write that was made. Only the cluster says so, never the answer alone.

use super::row::Line;
use crate::{
    dialogs::{cwic, nodes, progress::NOT_LIVE},
    state::{
        Link, Live,
        submit::{PlannedWrite, Reply, Submission, Write, creates},
    },
    ui::Tone,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{NodeActionAnswer, Plan, PoolDetail, PoolRow, Written},
    manifest,
    model::Pool,
    review::outcome::{Sent, Standing, follow, standing},
    text::{at_most, count},
};
use serde_json::Value;
use std::sync::Arc;

pub fn line(submission: Submission, write: Write, reply: Arc<Reply>) -> Signal<Line> {
    let step = write.step();
    let watch = || submission.cluster.watch_pool(&step.pool().unwrap_or_default());
    match (&step, &*reply) {
        (_, Reply::Proposal(_)) => {
            Line::success("A pull request is open. The cluster is unchanged")
                .with_way_on("Open")
                .into()
        }
        (PlannedWrite::Pool(plan), Reply::Pool(written)) => {
            let line = if written.changed || write.had_doubt.get() {
                of_manifest(watch(), plan, written.clone())
            } else {
                Line::success("No change: the pool already had these values").into()
            };
            Signal::derive(move || match *submission.then.read() {
                Some(_) => Line::trouble(Tone::Warning, "Saved. The next step has not been taken")
                    .with_way_on("Go on"),
                None => line.get(),
            })
        }
        (PlannedWrite::Delete(row), _) => of_deletion(watch(), row),
        (PlannedWrite::Cwic(_, operation, _), _) => {
            let verdict = cwic::verdict(watch(), operation.clone(), write, true);
            Signal::derive(move || match verdict.get() {
                Some((Tone::Good, title)) => Line::success(title),
                Some((Tone::Waiting, title)) => Line::waiting(title),
                Some((tone, title)) => Line::trouble(tone, title).with_way_on("Open"),
                None => Line::waiting("cwic has ended"),
            })
        }
        (_, Reply::Task(_)) => {
            Line::success("The task is saved. Follow it on the Tasks page").into()
        }
        (_, Reply::Nodes(answer)) => of_nodes(answer, step.missed(&reply)).into(),
        _ => unreachable!("a step and its reply are of one kind"),
    }
}

/// The pool with this uid, if the cluster has it. `None` while the stream is not live.
fn now(live: Live<PoolDetail>, uid: &str) -> Option<Option<Arc<PoolDetail>>> {
    if !live.has_live_pools() {
        return None;
    }
    Some(live.rows.read().values().find(|detail| detail.row.pool.uid == uid).cloned())
}

fn not_live(live: Live<PoolDetail>, title: &str) -> Line {
    let line = Line::waiting(title);
    if live.link.get() == Link::Opening { line } else { line.with(NOT_LIVE) }
}

fn value_of(yaml: &str) -> Value {
    manifest::read_one(yaml).map(|tree| manifest::clean(&tree.value())).unwrap_or_default()
}

fn of_manifest(live: Live<PoolDetail>, plan: &Plan, written: Written) -> Signal<Line> {
    let is_new = creates(plan);
    let base = if is_new { Value::Null } else { value_of(&plan.edit.base) };
    let sent = Sent::new(base, value_of(&plan.edit.yaml), value_of(&plan.result));
    let done = match (written.changed, is_new) {
        (true, true) => "Created",
        (true, false) => "Saved",
        (false, _) => "Done: the pool already had this change when the request arrived",
    };
    // A new pool reaches the watch a moment after the answer.
    let has_existed = StoredValue::new(!is_new);
    Signal::derive(move || {
        let receipt = &written.receipt;
        let detail = match now(live, &receipt.uid) {
            None => return not_live(live, done),
            Some(None) if !has_existed.get_value() => return Line::waiting(done),
            Some(Some(detail)) if !detail.row.pool.deleting => detail,
            Some(_) => return Line::trouble(Tone::Warning, "The pool has been deleted since"),
        };
        has_existed.set_value(true);
        let pool = &detail.row.pool;
        let standing = standing(receipt, &sent, pool, &value_of(&detail.manifest), &detail.events);
        let staged = |mut line: Line| {
            line.stages = follow(receipt, pool, &detail.events);
            line
        };
        match standing {
            Standing::Overwritten(fields) => overwritten(fields, pool),
            Standing::StillRejected(why) => {
                Line::trouble(Tone::Danger, "Saved, but the pool is still rejected").with(why)
            }
            Standing::StillShort(why) => {
                Line::trouble(Tone::Warning, "Saved, but the pool still lacks Nodes").with(why)
            }
            Standing::Rejected => {
                staged(Line::trouble(Tone::Danger, "Saved, but CKS has rejected it"))
            }
            Standing::Short => {
                staged(Line::trouble(Tone::Warning, "Saved, but CKS cannot deliver every Node"))
            }
            _ if !written.changed => Line::success(done),
            Standing::Reached => staged(Line::success(done)),
            _ => staged(Line::waiting(format!("{done}. The pool is not at its target yet"))),
        }
    })
}

fn overwritten(fields: Vec<String>, pool: &Pool) -> Line {
    let mut lines = at_most(3, fields);
    if let Some(manager) = &pool.manager {
        lines.push(format!("{manager} manages this pool, and may undo what is not in its files."));
    } else if pool.spec.autoscaling {
        lines.push("This pool is autoscaled, and the autoscaler sets its own target.".into());
    }
    Line::trouble(Tone::Warning, "Saved, but it has been overwritten since").with(lines.join("\n"))
}

fn of_deletion(live: Live<PoolDetail>, row: &PoolRow) -> Signal<Line> {
    let uid = row.pool.uid.clone();
    Signal::derive(move || match now(live, &uid) {
        None => not_live(live, "The API server has accepted it"),
        Some(None) => Line::success("Done: the pool is gone"),
        Some(Some(_)) => Line::waiting("Accepted. CKS removes its Nodes, and then the pool"),
    })
}

fn of_nodes(answer: &NodeActionAnswer, missed: usize) -> Line {
    let reached = count(nodes::ready(answer).len(), "Node");
    if missed == 0 {
        return Line::success(format!("Requested for {reached}"));
    }
    let not_reached = answer.nodes.iter().filter_map(|node| {
        let why = node.refusal.as_ref()?;
        Some(format!("{}: {why}", node.name))
    });
    let title = format!("Requested for {reached}, and not confirmed for {missed}");
    Line::trouble(Tone::Warning, title).with(at_most(3, not_reached).join("\n")).with_way_on("Open")
}
