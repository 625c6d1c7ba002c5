//! A repository on GitHub, GitLab, Gitea or Forgejo: reading its files, and opening pull requests.
//! The token goes only to the address in the settings.

mod api;
mod gitea;
mod github;
mod gitlab;
mod refusal;

pub use api::{ForgeError, Result};

use crate::{
    clock::Clock,
    settings::{ForgeKind, Repository},
};
use api::Api;
use base64::{Engine, prelude::BASE64_STANDARD};
use pooldeck_shared::{
    api::RequestState,
    repository::FileChange,
    time::{Seconds, parse_timestamp},
};
use reqwest::Method;
use serde_json::{Value, json};

/// Gitea gives no more than 50 at a time.
const PAGE: usize = 50;
const MOST_PAGES_OF_REQUESTS: usize = 20;
const SYMBOLIC_LINK: &str = "120000";

pub struct Forge {
    pub settings: Repository,
    api: Api,
}

/// The last commit of the branch that is synced.
pub struct Head {
    pub commit: String,
    /// The commit's tree, where the forge tells it.
    tree: String,
}

/// The folder as one commit has it.
pub struct Snapshot {
    pub head: Head,
    pub blobs: Vec<Blob>,
}

pub struct Blob {
    /// From the repository's root.
    pub path: String,
    pub id: String,
    mode: String,
}

pub struct Commit<'a> {
    pub parent: &'a Snapshot,
    /// It is made by this commit.
    pub branch: &'a str,
    pub message: &'a str,
    pub changes: &'a [FileChange],
}

#[derive(Clone)]
pub struct Request {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub branch: String,
    pub state: RequestState,
    pub opened_at: Option<Seconds>,
    pub merged_at: Option<Seconds>,
}

impl Snapshot {
    fn blob(&self, path: &str) -> Option<&Blob> {
        self.blobs.iter().find(|blob| blob.path == path)
    }
}

impl Forge {
    pub fn new(settings: &Repository, clock: &Clock) -> anyhow::Result<Self> {
        Ok(Self { api: Api::new(settings, clock)?, settings: settings.clone() })
    }

    fn folder(&self) -> Vec<&str> {
        self.settings.folder.split('/').filter(|step| !["", "."].contains(step)).collect()
    }

    pub async fn head(&self) -> Result<Head> {
        let branch = self.api.poll(&self.branch_path(&self.settings.branch), &[]).await?;
        let [commit, tree] = match self.settings.forge {
            ForgeKind::GitHub => ["/commit/sha", "/commit/commit/tree/sha"],
            ForgeKind::GitLab | ForgeKind::Gitea => ["/commit/id", "/commit/id"],
        };
        Ok(Head { commit: required(&branch, commit)?, tree: required(&branch, tree)? })
    }

    /// The files in the folder.
    pub async fn snapshot(&self, head: Head) -> Result<Snapshot> {
        let mut blobs = match self.settings.forge {
            ForgeKind::GitHub | ForgeKind::Gitea => self.blobs_by_trees(&head).await?,
            ForgeKind::GitLab => self.blobs_of_gitlab(&head).await?,
        };
        blobs.retain(|blob| blob.mode != SYMBOLIC_LINK);
        Ok(Snapshot { head, blobs })
    }

    pub async fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        if self.settings.forge == ForgeKind::GitLab {
            // Its JSON form converts the encoding.
            return self.api.bytes(&["repository", "blobs", &blob.id, "raw"]).await;
        }
        let answer = self.api.get(&["git", "blobs", &blob.id], &[]).await?;
        let unreadable = || ForgeError::Unreadable(blob.path.clone());
        let encoded = answer["content"].as_str().ok_or_else(unreadable)?.replace('\n', "");
        BASE64_STANDARD.decode(encoded).map_err(|_| unreadable())
    }

    /// The branch appears whole, or not at all.
    pub async fn commit(&self, commit: &Commit<'_>) -> Result<()> {
        match self.settings.forge {
            ForgeKind::GitHub => self.commit_to_github(commit).await,
            ForgeKind::GitLab => self.commit_to_gitlab(commit).await,
            ForgeKind::Gitea => self.commit_to_gitea(commit).await,
        }
    }

    /// That of the branch's last commit. `None` if there is no such branch.
    pub async fn last_message(&self, branch: &str) -> Result<Option<String>> {
        let is_github = self.settings.forge == ForgeKind::GitHub;
        let message = if is_github { "/commit/commit/message" } else { "/commit/message" };
        match self.api.get(&self.branch_path(branch), &[]).await {
            Err(ForgeError::Refused { status: 404, .. }) => Ok(None),
            found => required(&found?, message).map(Some),
        }
    }

    fn branch_path<'a>(&self, name: &'a str) -> Vec<&'a str> {
        match self.settings.forge {
            ForgeKind::GitLab => vec!["repository", "branches", name],
            _ => ["branches"].into_iter().chain(name.split('/')).collect(),
        }
    }

    pub async fn open_request(&self, branch: &str, title: &str, body: &str) -> Result<Request> {
        let base = &self.settings.branch;
        let request = match self.settings.forge {
            ForgeKind::GitLab => json!({
                "source_branch": branch,
                "target_branch": base,
                "title": title,
                "description": body,
            }),
            _ => json!({ "head": branch, "base": base, "title": title, "body": body }),
        };
        let opened = self.api.send(Method::POST, &[self.requests_path()], &request).await?;
        self.request_of(&opened).ok_or(ForgeError::Unreadable("the new pull request".into()))
    }

    pub async fn reword_request(&self, number: u64, title: &str, body: &str) -> Result<()> {
        let (method, request) = match self.settings.forge {
            ForgeKind::GitLab => (Method::PUT, json!({ "title": title, "description": body })),
            _ => (Method::PATCH, json!({ "title": title, "body": body })),
        };
        let path = [self.requests_path(), &number.to_string()];
        self.api.send(method, &path, &request).await.map(drop)
    }

    pub async fn open_requests(&self) -> Result<Vec<Request>> {
        let state = if self.settings.forge == ForgeKind::GitLab { "opened" } else { "open" };
        self.requests(state, MOST_PAGES_OF_REQUESTS).await
    }

    /// Those that were changed last, in any state.
    pub async fn recent_requests(&self) -> Result<Vec<Request>> {
        self.requests("all", 2).await
    }

    async fn requests(&self, state: &str, most_pages: usize) -> Result<Vec<Request>> {
        let base = self.settings.branch.as_str();
        let size = &PAGE.to_string();
        let filters: &[(&str, &str)] = match self.settings.forge {
            ForgeKind::GitHub => {
                &[("base", base), ("sort", "updated"), ("direction", "desc"), ("per_page", size)]
            }
            ForgeKind::GitLab => {
                &[("target_branch", base), ("order_by", "updated_at"), ("per_page", size)]
            }
            ForgeKind::Gitea => &[("sort", "recentupdate"), ("limit", size)],
        };
        let mut requests = Vec::new();
        for page in 1..=most_pages {
            let page = page.to_string();
            let query = [filters, &[("state", state), ("page", &page)]].concat();
            let listed = self.api.poll(&[self.requests_path()], &query).await?;
            let listed =
                listed.as_array().ok_or(ForgeError::Unreadable("the pull requests".into()))?;
            requests.extend(listed.iter().filter_map(|each| self.request_of(each)));
            if listed.len() < PAGE {
                break;
            }
        }
        Ok(requests)
    }

    fn requests_path(&self) -> &'static str {
        if self.settings.forge == ForgeKind::GitLab { "merge_requests" } else { "pulls" }
    }

    /// `None` for one from a fork, where anyone can give a branch any name, or into another branch.
    fn request_of(&self, answer: &Value) -> Option<Request> {
        let kind = self.settings.forge;
        let at = |github: &str, gitlab: &str| {
            let pointer = if kind == ForgeKind::GitLab { gitlab } else { github };
            answer.pointer(pointer).unwrap_or(&Value::Null)
        };
        let text = |github, gitlab| at(github, gitlab).as_str().unwrap_or_default().to_owned();
        let is_own =
            at("/head/repo/id", "/source_project_id") == at("/base/repo/id", "/target_project_id");
        if !is_own || text("/base/ref", "/target_branch") != self.settings.branch {
            return None;
        }
        // Gitea's `ref` loses the name when the branch is deleted.
        let branch = if kind == ForgeKind::Gitea { "/head/label" } else { "/head/ref" };
        let state = match answer["state"].as_str()? {
            "merged" => RequestState::Merged,
            "closed" if answer["merged_at"].is_string() => RequestState::Merged,
            "closed" => RequestState::Closed,
            _ => RequestState::Open,
        };
        let url = text("/html_url", "/web_url");
        let is_a_page = url.starts_with("https://") || url.starts_with("http://");
        Some(Request {
            number: at("/number", "/iid").as_u64()?,
            url: if is_a_page { url } else { String::new() },
            title: text("/title", "/title"),
            body: text("/body", "/description"),
            branch: text(branch, "/source_branch"),
            opened_at: answer["created_at"].as_str().and_then(parse_timestamp),
            merged_at: answer["merged_at"].as_str().and_then(parse_timestamp),
            state,
        })
    }
}

/// The word that Gitea and GitLab both have for it.
fn operation(change: &FileChange) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "create",
        (_, None) => "delete",
        _ => "update",
    }
}

fn encoded_content(change: &FileChange) -> String {
    BASE64_STANDARD.encode(change.after.as_deref().unwrap_or_default())
}

/// A string that the forge's documents promise.
fn required(answer: &Value, pointer: &str) -> Result<String> {
    let text = answer.pointer(pointer).and_then(Value::as_str);
    text.map(String::from).ok_or_else(|| ForgeError::Unreadable(format!("the field {pointer}")))
}
