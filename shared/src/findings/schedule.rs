//! A schedule that no longer sets its pool's target.

use super::{Cause, Finding, Owner, Remedy};
use crate::{
    model::{Scene, ScheduleState},
    review::ignoring_the_target,
};

pub(super) fn find(scene: &Scene) -> Option<Finding> {
    let status = scene.schedule?;
    let titled = |title| Finding::new(Cause::Schedule, Owner::You, title, &status.text);
    match status.state {
        ScheduleState::Stopped => {
            let next = "Have that tool leave targetNodes alone, and then resume the schedule.";
            Some(
                titled("Its schedule has stopped").evidence(ignoring_the_target()).next(next, None),
            )
        }
        ScheduleState::Refused => {
            let next = "Mend that, or change or remove the schedule.";
            Some(titled("Its schedule cannot run").next(next, Some(Remedy::Edit)))
        }
        _ => None,
    }
}
