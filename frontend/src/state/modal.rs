//! Which dialog is open, as plain data: anything may ask for one, and only the shell renders it.

use super::{Ask, PoolId, Proposal, Review, submit::Submission};
use pooldeck_shared::api::{PoolDetail, PoolRow, Problem};
use std::sync::Arc;

#[derive(Clone)]
pub enum Modal {
    Scale(Arc<PoolRow>),
    /// The review of a change.
    Change(Ask),
    /// These four ask what the task is to do, and lead to its review.
    Drain(Vec<String>),
    Rollout(Arc<PoolDetail>),
    /// With the number of Nodes to propose.
    Move(Arc<PoolRow>, Option<i64>),
    /// For the run of this name.
    MakeRoom(String),
    /// With the task's id and its title.
    CancelTask(String, String),
    /// A change that was sent from a dialog that has been closed since.
    Resume(Submission),
    Ticket(PoolId, TicketSubject),
    NodeTicket(String),
    Problem(Box<Problem>),
}

#[derive(Clone)]
pub enum TicketSubject {
    /// Findings can share a code, and then one of its Nodes tells which is meant.
    Finding {
        code: String,
        node: Option<String>,
    },
    LostNodes,
    /// A request for this version of the image.
    Image(String),
}

impl From<Review> for Modal {
    fn from(review: Review) -> Self {
        Self::Change(Ask::Pools(review.into()))
    }
}

impl From<Proposal> for Modal {
    fn from(proposal: Proposal) -> Self {
        Review::of(proposal).into()
    }
}
