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
    state::{
        Cluster, Modal,
        submit::{Ask, Submission},
    },
    ui::problem_notice,
};
use change::ChangeDialog;
use frame::Framed;
use leptos::prelude::*;
use pooldeck_shared::api::Problem;

pub fn render(modal: Modal) -> AnyView {
    let begin = |ask| Submission::open(Cluster::get(), ask);
    let submission = match modal {
        Modal::Review(review) => begin(Ask::Pools(review)),
        Modal::Delete(row) => begin(Ask::Delete(row)),
        Modal::Nodes(action, nodes) => begin(Ask::Nodes(action, nodes)),
        Modal::Cwic(row, operation) => begin(Ask::Cwic(row, operation)),
        Modal::CancelReboots(row, nodes) => begin(Ask::CancelReboots(row, nodes)),
        Modal::Task(ask) => begin(Ask::Task(ask)),
        Modal::Resume(submission) => submission,
        Modal::Drain(nodes) => return view! { <task::DrainForm nodes /> }.into_any(),
        Modal::Rollout(detail) => return view! { <task::RolloutForm detail /> }.into_any(),
        Modal::Move(row) => return view! { <task::MoveForm row /> }.into_any(),
        Modal::CancelTask(task) => return view! { <task::Cancel task /> }.into_any(),
        Modal::NodeTicket(node) => return ticket::for_node(&node),
        Modal::Scale(row) => return view! { <scale::Scale row /> }.into_any(),
        Modal::Ticket(pool, subject) => return ticket::for_pool(&pool, &subject),
        Modal::Problem(problem) => return failure(&problem),
    };
    view! { <ChangeDialog submission /> }.into_any()
}

pub fn failure(problem: &Problem) -> AnyView {
    let notice = problem_notice(problem);
    view! { <Framed title="That did not work">{notice}</Framed> }.into_any()
}
