//! The dialogs through which every change is made, and the reports that outlive them.

mod change;
mod conflicts;
mod cwic;
mod delete;
mod frame;
mod git;
mod nodes;
mod plan;
mod progress;
mod report;
mod scale;
mod send;
mod task;
mod ticket;

pub use report::Report;

use crate::{
    state::{Cluster, Modal, submit::Submission},
    ui::problem_notice,
};
use change::ChangeDialog;
use frame::Framed;
use leptos::prelude::*;
use pooldeck_shared::api::Problem;

pub fn render(modal: Modal) -> AnyView {
    match modal {
        Modal::Change(ask) => {
            let cluster = Cluster::get();
            let home = cluster.info.read_untracked().namespace.clone();
            let submission = Submission::open(cluster.name(), home, ask);
            view! { <ChangeDialog submission /> }.into_any()
        }
        Modal::Resume(submission) => view! { <ChangeDialog submission /> }.into_any(),
        Modal::Drain(nodes) => view! { <task::DrainForm nodes /> }.into_any(),
        Modal::Rollout(detail) => view! { <task::RolloutForm detail /> }.into_any(),
        Modal::Move(row, nodes) => view! { <task::MoveForm row nodes /> }.into_any(),
        Modal::MakeRoom(run) => view! { <task::RoomForm run /> }.into_any(),
        Modal::CancelTask(id, title) => view! { <task::Cancel id title /> }.into_any(),
        Modal::NodeTicket(node) => ticket::for_node(&node),
        Modal::Scale(row) => view! { <scale::Scale row /> }.into_any(),
        Modal::Ticket(pool, subject) => ticket::for_pool(&pool, &subject),
        Modal::Problem(problem) => failure(&problem),
    }
}

pub fn failure(problem: &Problem) -> AnyView {
    let notice = problem_notice(problem);
    view! { <Framed title="That did not work">{notice}</Framed> }.into_any()
}
