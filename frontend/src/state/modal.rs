//! Which dialog is open, as plain data: anything may ask for one, and only the shell renders it.

use super::{PoolId, submit::Submission};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Edit, Manifest, PoolDetail, PoolFile, PoolRow, Problem, Written},
    editor::change::Setting,
    manifest::merge::Conflict,
    model::{Cwic, Pool},
    review::maintenance::NodeAction,
    tasks::{Goal, TaskDetail},
};
use std::sync::Arc;

#[derive(Clone)]
pub enum Modal {
    Scale(Arc<PoolRow>),
    Delete(Arc<PoolRow>),
    Review(Arc<Review>),
    Nodes(NodeAction, Vec<String>),
    Cwic(Arc<PoolRow>, Cwic),
    /// The pending reconfigure reboots of these Nodes.
    CancelReboots(Arc<PoolRow>, Vec<String>),
    /// These three ask what the task is to do, and lead to its review.
    Drain(Vec<String>),
    Rollout(Arc<PoolDetail>),
    Move(Arc<PoolRow>),
    Task(TaskAsk),
    CancelTask(Arc<TaskDetail>),
    /// A change that was sent from a dialog that has been closed since.
    Resume(Submission),
    Ticket(PoolId, TicketSubject),
    NodeTicket(String),
    Problem(Box<Problem>),
}

/// What needs a task's review. The last two have its id and its title.
#[derive(Clone)]
pub enum TaskAsk {
    Start(Goal),
    Resume(String, String),
    Undo(String, String),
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

/// A change to pools that has not been planned yet.
#[derive(Clone)]
pub enum Proposal {
    Edit(PoolId, Box<Edit>),
    /// One setting of the pool with this uid.
    Set {
        pool: PoolId,
        uid: String,
        setting: Setting,
    },
    /// One or more manifests, to be applied as kubectl would.
    File(PoolFile),
    /// An edit that gives the pool's file in Git the cluster's values.
    Adopt(PoolId, Box<Edit>),
}

impl Proposal {
    pub fn set(pool: &Pool, setting: Setting) -> Self {
        Self::Set { pool: PoolId::of(pool), uid: pool.uid.clone(), setting }
    }
}

/// How the user has settled an edit's conflicts.
pub struct Settlement {
    pub latest: Manifest,
    pub shown: Vec<Conflict>,
    /// The fields in which the user's value stays.
    pub keep_mine: Vec<String>,
}

pub struct Review {
    pub title: &'static str,
    pub proposal: Proposal,
    /// Takes over from the dialog when the manifest is refused for what it says.
    pub on_refusal: Option<Callback<Box<Problem>>>,
    pub on_settled: Option<Arc<dyn Fn(Settlement) + Send + Sync>>,
    /// Runs when everything was written, whether or not the dialog is still open.
    pub on_done: Option<Arc<dyn Fn(Vec<Written>) + Send + Sync>>,
    /// The dialog of the next step.
    pub then: Option<Modal>,
}

impl Review {
    pub fn of(proposal: Proposal) -> Self {
        Self {
            title: "Review the change",
            proposal,
            on_refusal: None,
            on_settled: None,
            on_done: None,
            then: None,
        }
    }
}

impl From<Review> for Modal {
    fn from(review: Review) -> Self {
        Self::Review(review.into())
    }
}

impl From<Proposal> for Modal {
    fn from(proposal: Proposal) -> Self {
        Review::of(proposal).into()
    }
}
