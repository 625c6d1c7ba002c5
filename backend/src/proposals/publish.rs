//! Puts a change on the forge: one branch and one open request, whoever else is asking for it.

use super::{
    marks::{self, Note, OUTDATED},
    source::{RepositoryEdit, Source},
};
use crate::forge::{Commit, ForgeError, Request, Result};
use pooldeck_shared::api::RequestState;
use serde_json::Value;
use std::time::Duration;

/// A forge may take a moment to show what another replica has just done.
const PAUSE: Duration = Duration::from_millis(500);
const LOOKS_FOR_ANOTHERS_REQUEST: usize = 6;
/// Those that others made, and left without a request, are passed over.
const MOST_BRANCHES_TRIED: usize = 5;

/// The requests for one change of one pool.
pub struct Family<'a> {
    pub source: &'a Source,
    /// How their branches' names start.
    pub prefix: &'a str,
    pub title: &'a str,
    pub live: &'a Value,
    /// The sync would change more than was asked for.
    pub has_drift: bool,
    /// Of the review that was made just now. The work on the pool and its file change it too.
    pub outcome: &'a str,
}

pub enum Published {
    Opened(Request),
    /// Somebody else was quicker.
    Found(Request),
    /// No branch was made. The base may have moved.
    Refused(ForgeError),
}

impl Family<'_> {
    /// Never from memory, since they decide whether another is opened.
    pub async fn requests(&self) -> Result<Vec<Request>> {
        let mut requests = self.source.fresh_requests().await?;
        requests.retain(|request| request.branch.starts_with(self.prefix));
        Ok(requests)
    }

    /// The open one whose review still holds.
    pub fn current(&self, requests: &[Request]) -> Option<Request> {
        let is_current = |request: &&Request| {
            // Without a basis, its review left drift out, and only its title tells from which size
            // it started.
            let note = Note::of(&request.body);
            let starts_alike = request.title == self.title || note.has_arrived(self.live);
            let is_alike = note.basis.is_some() || (starts_alike && !self.has_drift);
            request.state == RequestState::Open
                && is_alike
                && note.outcome.is_none_or(|outcome| outcome == self.outcome)
                && !marks::is_outdated(request, self.live)
        };
        requests.iter().find(is_current).cloned()
    }

    /// `earlier` are its requests so far.
    pub async fn publish(
        &self,
        earlier: &[Request],
        edit: &RepositoryEdit,
        user: &str,
        body: &str,
    ) -> Result<Published> {
        let forge = &self.source.forge;
        let byline = format!("\n\nProposed in Pooldeck by {user}.\n");
        // Without the id, two replicas could make the very same commit, and both take the branch
        // for their own.
        let id = format!("Pooldeck-Id: {:08x}", fastrand::u32(..));
        let message = format!("{}{byline}\n{id}", self.title);
        let parent = &edit.checkout.snapshot;
        let names = (1..).map(|number| marks::branch(self.prefix, &parent.head.commit, number));
        let unused = names.filter(|name| earlier.iter().all(|request| request.branch != *name));
        for branch in unused.take(MOST_BRANCHES_TRIED) {
            let commit =
                Commit { parent, branch: &branch, message: &message, changes: &edit.changes };
            let Err(error) = forge.commit(&commit).await else {
                return self.open(&branch, body).await;
            };
            tokio::time::sleep(PAUSE).await;
            let Some(found) = forge.last_message(&branch).await? else {
                return Ok(Published::Refused(error));
            };
            // Gitea opens two requests for one branch if it is asked twice at once.
            if !found.contains(&id)
                && let Some(request) = self.wait_for_anothers().await?
            {
                return Ok(Published::Found(request));
            }
            if found.contains(&byline) {
                return self.open(&branch, body).await;
            }
        }
        Err(ForgeError::BranchesTaken(self.prefix.into()))
    }

    async fn wait_for_anothers(&self) -> Result<Option<Request>> {
        for _ in 0..LOOKS_FOR_ANOTHERS_REQUEST {
            if let Some(request) = self.current(&self.requests().await?) {
                return Ok(Some(request));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(None)
    }

    async fn open(&self, branch: &str, body: &str) -> Result<Published> {
        let opened = match self.source.forge.open_request(branch, self.title, body).await {
            // Another replica was quicker, or only the answer was lost.
            Err(error) => self.current(&self.requests().await.unwrap_or_default()).ok_or(error),
            opened => opened,
        };
        self.source.forget_requests();
        opened.map(Published::Opened)
    }

    /// Tells whoever would merge an older one. After a failure, the next to propose it does.
    pub async fn mark_outdated(&self, earlier: &[Request], current: &Request) {
        let is_unmarked = |request: &&Request| {
            request.state == RequestState::Open
                && request.number != current.number
                && !request.title.starts_with(OUTDATED)
        };
        for old in earlier.iter().filter(is_unmarked) {
            let why = format!(
                "The pool, its file or its work has changed since the review below was made. \
                 Close this request: {} replaces it.",
                current.url
            );
            if let Err(error) = self.source.mark_outdated(old, &why).await {
                tracing::warn!(%error, request = old.number, "cannot mark a proposal as outdated");
            }
        }
    }
}
