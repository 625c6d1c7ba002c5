//! A schedule that no longer sets its pool's target.

use super::{Cause, Finding, Owner, Remedy};
use crate::model::{Scene, ScheduleState};

pub(super) fn find(scene: &Scene) -> Option<Finding> {
    let status = scene.schedule?;
    let (title, next, remedy) = match status.state {
        ScheduleState::Stopped => (
            "Its schedule has stopped",
            "Have that tool leave targetNodes alone, and then resume the schedule on the pool's page.",
            None,
        ),
        ScheduleState::Refused => {
            ("Its schedule cannot run", "Change the schedule, or remove it.", Some(Remedy::Edit))
        }
        _ => return None,
    };
    Some(Finding::new(Cause::Schedule, Owner::You, title, &status.text).next(next, remedy))
}
