//! A task's steps, as operations of the engine.

use crate::{
    auth::Actor,
    changes::{Address, ChangeError, Operation, Result},
    cluster::{PoolView, View},
};
use pooldeck_shared::{
    editor::change::Setting,
    manifest::{clean, withheld::write_hidden},
    tasks::{Resize, Step, Task},
};
use serde_json::Value;

/// For the Nodes, the history and the audit line.
pub fn reason_of(task: &Task) -> String {
    task.mandate().reason(&task.reason.clone().unwrap_or_else(|| task.goal().title()))
}

/// `actor` is in the step's cluster.
pub fn operation_for(actor: &Actor, task: &Task, step: &Step) -> Result<Operation> {
    let view = actor.view();
    Ok(match step.clone() {
        Step::Nodes { action, nodes, .. } => {
            Operation::Nodes { action, nodes, message: reason_of(task) }
        }
        Step::Mark(mark, nodes) => Operation::Mark { mark, nodes },
        Step::Evict { nodes, only } => {
            let (uids, by_hold) = (task.clone().evictable(), task.goal().holds());
            Operation::Evict { nodes, only, uids, by_hold }
        }
        Step::Cwic { pool, uid, command } => {
            Operation::Cwic { address: Address::of(pool_in(&view, &pool)?.pool()), uid, command }
        }
        Step::Resize(resize) => edit_for(actor, &resize)?,
    })
}

fn pool_in<'a>(view: &'a View, key: &str) -> Result<&'a PoolView> {
    let missing = || ChangeError::Refused(format!("There is no pool {key} that you may see."));
    view.pools.get(key).map(AsRef::as_ref).ok_or_else(missing)
}

/// Its base has the target that the task expects, so any other is a conflict, and the same edit
/// made twice changes nothing.
pub fn edit_for(actor: &Actor, resize: &Resize) -> Result<Operation> {
    let view = actor.view();
    let pool = pool_in(&view, &resize.pool)?;
    let shown =
        write_hidden(&actor.visibility.manifest(&clean(&pool.stored.manifest), &Value::Null));
    let base = resize.before().edit(&shown, &resize.uid)?.yaml;
    let mut edit = resize.after().edit(&base, &resize.uid)?;
    if resize.priority.is_some() || resize.drops_priority {
        edit.yaml = Setting::Priority(resize.priority).edit(&edit.yaml, &resize.uid)?.yaml;
    }
    Ok(Operation::edit(Address::of(pool.pool()), &edit))
}
