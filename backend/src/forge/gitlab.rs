//! What GitLab does in a way of its own.

use super::{Blob, Commit, Forge, ForgeError, Head, Result, encoded_content, operation, required};
use pooldeck_shared::repository::FileChange;
use reqwest::Method;
use serde_json::json;

const ENTRIES_IN_A_PAGE: usize = 100;
const MOST_PAGES_OF_A_TREE: usize = 50;

impl Forge {
    pub(super) async fn blobs_of_gitlab(&self, head: &Head) -> Result<Vec<Blob>> {
        let folder = self.folder().join("/");
        let size = ENTRIES_IN_A_PAGE.to_string();
        let mut blobs = Vec::new();
        for page in 1..=MOST_PAGES_OF_A_TREE {
            let page = page.to_string();
            let query = [
                ("ref", head.commit.as_str()),
                ("path", &folder),
                ("recursive", "true"),
                ("per_page", &size),
                ("page", &page),
            ];
            let answer = self.api.get(&["repository", "tree"], &query).await?;
            let entries = answer.as_array().ok_or(ForgeError::Unreadable("the folder".into()))?;
            for entry in entries.iter().filter(|entry| entry["type"] == "blob") {
                let path = required(entry, "/path")?;
                blobs.push(Blob {
                    path,
                    id: required(entry, "/id")?,
                    mode: required(entry, "/mode")?,
                });
            }
            if entries.len() < ENTRIES_IN_A_PAGE {
                return Ok(blobs);
            }
        }
        Err(ForgeError::TooManyFiles)
    }

    pub(super) async fn commit_to_gitlab(&self, commit: &Commit<'_>) -> Result<()> {
        let action = |change: &FileChange| {
            json!({
                "action": operation(change),
                "file_path": change.path,
                "content": encoded_content(change),
                "encoding": "base64",
            })
        };
        let request = json!({
            "branch": commit.branch,
            "start_sha": commit.parent.head.commit,
            "commit_message": commit.message,
            "actions": commit.changes.iter().map(action).collect::<Vec<_>>(),
        });
        self.api.send(Method::POST, &["repository", "commits"], &request).await.map(drop)
    }
}
