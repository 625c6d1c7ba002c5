//! The routes that review a task, and those that set it going.

use super::requests::Approval;
use crate::{
    api::{self, Answer},
    state::{Addresses, TaskAsk},
};
use gloo_net::http::Method;
use pooldeck_shared::api::{TaskAnswer, TaskDecision, TaskRequest};

impl TaskAsk {
    pub fn subject(&self) -> String {
        match self {
            Self::Start(request) => request.goal.title(),
            Self::Resume(_, title) | Self::Undo(_, title) => title.clone(),
        }
    }

    pub fn verb(&self) -> &'static str {
        match self {
            Self::Start(_) => "Start the task",
            Self::Resume(..) => "Resume the task",
            Self::Undo(..) => "Cancel and undo",
        }
    }

    fn decision(&self, at: Addresses, id: &str) -> (String, TaskDecision) {
        let decision =
            TaskDecision { undo: matches!(self, Self::Undo(..)), ..TaskDecision::default() };
        (at.task_api(id, if decision.undo { "/cancel" } else { "/resume" }), decision)
    }

    pub async fn review(&self, at: Addresses) -> Answer<TaskAnswer> {
        match self {
            Self::Start(request) => api::send(Method::POST, &at.api("/task-plan"), request).await,
            Self::Resume(id, _) | Self::Undo(id, _) => {
                let (path, mut decision) = self.decision(at, id);
                decision.dry_run = true;
                api::send(Method::POST, &path, &decision).await
            }
        }
    }

    pub(super) async fn send(
        &self,
        at: Addresses,
        key: &str,
        approval: Approval,
    ) -> Answer<TaskAnswer> {
        let Approval { confirm, reviewed, reason } = approval;
        match self {
            Self::Start(request) => {
                let request =
                    TaskRequest { confirm, reviewed, reason, ..TaskRequest::clone(request) };
                api::write(Method::POST, &at.api("/tasks"), key, &request).await
            }
            Self::Resume(id, _) | Self::Undo(id, _) => {
                let (path, decision) = self.decision(at, id);
                let decision = TaskDecision { confirm, reviewed, reason, ..decision };
                api::write(Method::POST, &path, key, &decision).await
            }
        }
    }
}
