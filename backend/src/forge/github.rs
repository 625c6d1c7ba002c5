//! GitHub's Git database, whose way of reading Gitea has too.

use super::{Blob, Commit, Forge, ForgeError, Head, Result, required};
use crate::settings::ForgeKind;
use pooldeck_shared::repository::FileChange;
use reqwest::Method;
use serde_json::{Value, json};

const MOST_PAGES_OF_A_TREE: usize = 20;
const PLAIN_FILE: &str = "100644";

impl Forge {
    pub(super) async fn blobs_by_trees(&self, head: &Head) -> Result<Vec<Blob>> {
        // Step by step, since the whole of a large repository cannot be listed.
        let mut folder = head.tree.clone();
        for step in self.folder() {
            let entries = self.entries(&folder, false).await?;
            let found =
                entries.iter().find(|entry| entry["path"] == step && entry["type"] == "tree");
            let found = found.ok_or_else(|| ForgeError::NoFolder(self.settings.folder.clone()))?;
            folder = required(found, "/sha")?;
        }
        let mut blobs = Vec::new();
        for entry in self.entries(&folder, true).await?.iter().filter(|each| each["type"] == "blob")
        {
            let path = [self.folder(), vec![&required(entry, "/path")?]].concat().join("/");
            blobs.push(Blob {
                path,
                id: required(entry, "/sha")?,
                mode: required(entry, "/mode")?,
            });
        }
        Ok(blobs)
    }

    async fn entries(&self, tree: &str, is_recursive: bool) -> Result<Vec<Value>> {
        let has_pages = self.settings.forge == ForgeKind::Gitea;
        let mut entries = Vec::new();
        for page in 1..=if has_pages { MOST_PAGES_OF_A_TREE } else { 1 } {
            let page = page.to_string();
            let mut query = Vec::from_iter(is_recursive.then_some(("recursive", "true")));
            query.extend(has_pages.then_some(("page", page.as_str())));
            let answer = self.api.get(&["git", "trees", tree], &query).await?;
            entries.extend(answer["tree"].as_array().into_iter().flatten().cloned());
            // Some versions of Gitea call the last page truncated too.
            let has_all =
                answer["total_count"].as_u64().is_some_and(|all| entries.len() as u64 >= all);
            if has_all || answer["truncated"] != true {
                return Ok(entries);
            }
        }
        Err(ForgeError::TooManyFiles)
    }

    pub(super) async fn commit_to_github(&self, commit: &Commit<'_>) -> Result<()> {
        let entry = |change: &FileChange| {
            let mode = commit.parent.blob(&change.path).map_or(PLAIN_FILE, |blob| &blob.mode);
            let mut entry = json!({ "path": change.path, "mode": mode, "type": "blob" });
            match &change.after {
                Some(text) => entry["content"] = text.as_str().into(),
                None => entry["sha"] = Value::Null,
            }
            entry
        };
        let entries: Vec<Value> = commit.changes.iter().map(entry).collect();
        let tree = json!({ "base_tree": commit.parent.head.tree, "tree": entries });
        let tree = self.api.send(Method::POST, &["git", "trees"], &tree).await?;
        let made = json!({
            "message": commit.message,
            "tree": required(&tree, "/sha")?,
            "parents": [commit.parent.head.commit],
        });
        let made = self.api.send(Method::POST, &["git", "commits"], &made).await?;
        let name = format!("refs/heads/{}", commit.branch);
        let branch = json!({ "ref": name, "sha": required(&made, "/sha")? });
        self.api.send(Method::POST, &["git", "refs"], &branch).await.map(drop)
    }
}
