//! The changes that a user can ask for, before anything has been planned.

use super::PoolId;
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Edit, Manifest, PoolFile, PoolRow, Problem, TaskRequest, Written},
    editor::change::Setting,
    manifest::merge::Conflict,
    model::{Cwic, Pool},
    review::maintenance::NodeAction,
    tasks::Goal,
};
use std::sync::Arc;

/// What the user has asked for.
#[derive(Clone)]
pub enum Ask {
    Pools(Arc<Review>),
    Delete(Arc<PoolRow>),
    Nodes(NodeAction, Vec<String>),
    Cwic(Arc<PoolRow>, Cwic),
    /// The pending reconfigure reboots of these Nodes, with one run of `cwic` for each.
    CancelReboots(Arc<PoolRow>, Vec<String>),
    Task(TaskAsk),
}

impl Ask {
    /// What its reason is filled in with.
    pub fn reason(&self) -> String {
        let Self::Task(TaskAsk::Start(request)) = self else { return String::new() };
        request.reason.clone().unwrap_or_default()
    }

    /// The Node to write a ticket about once it is done: one that is held on Pooldeck's evidence.
    pub fn suspect(&self) -> Option<String> {
        let Self::Task(TaskAsk::Start(request)) = self else { return None };
        let Goal::Drain(drain) = &request.goal else { return None };
        drain.nodes.first().filter(|_| request.goal.holds() && request.reason.is_some()).cloned()
    }
}

/// What needs a task's review. The last two have its id and its title.
#[derive(Clone)]
pub enum TaskAsk {
    Start(Box<TaskRequest>),
    Resume(String, String),
    Undo(String, String),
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
    /// The next step, whose review opens when this one is done.
    pub then: Option<Ask>,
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
