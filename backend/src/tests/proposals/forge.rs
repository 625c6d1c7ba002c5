//! GitHub's REST API for one repository without folders, in memory, on a port of the loopback.
//! `e2e/api/proposals.spec.ts` has the other forges, on real Git repositories.

use crate::{clock::Clock, digest::digest};
use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, Response, header},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::{Mutex, MutexGuard};
use pooldeck_shared::time::timestamp;
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};
use tempfile::NamedTempFile;

pub const TOKEN: &str = "forge-secret-token";

type Files = BTreeMap<String, String>;

/// A status, its headers and its body.
pub type Reply = (u16, Vec<(&'static str, String)>, String);

#[derive(Default)]
pub struct Repository {
    trees: Vec<Files>,
    /// Each with its tree and its message.
    commits: Vec<(usize, String)>,
    branches: BTreeMap<String, usize>,
    pub pulls: Vec<Value>,
    /// Each is given once, to the first call whose line starts so.
    pub refusals: VecDeque<(&'static str, Reply)>,
    /// The status of each answer.
    pub answered: Vec<u16>,
}

pub struct Forge {
    repository: Arc<Mutex<Repository>>,
    url: String,
    token: NamedTempFile,
    clock: Clock,
}

impl Forge {
    pub async fn start(clock: &Clock) -> Self {
        let repository = Arc::new(Mutex::new(Repository::default()));
        let own = repository.clone();
        let router = Router::new().fallback(move |request: Request<Body>| {
            let own = own.clone();
            async move { respond(&own, request).await }
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        let token = NamedTempFile::new().unwrap();
        std::fs::write(token.path(), TOKEN).unwrap();
        Self { repository, url, token, clock: clock.clone() }
    }

    pub fn settings(&self) -> Value {
        let token = self.token.path();
        json!({ "forge": "github", "url": self.url, "repository": "a/b", "tokenFile": token })
    }

    pub fn state(&self) -> MutexGuard<'_, Repository> {
        self.repository.lock()
    }

    pub fn push(&self, path: &str, text: &str) {
        let mut state = self.state();
        let mut files = state.files_of("main");
        files.insert(path.into(), text.into());
        state.commit_to_main(files);
    }

    pub fn pull(&self, number: usize) -> Value {
        self.state().pulls[number - 1].clone()
    }

    pub fn body(&self, number: usize) -> String {
        self.pull(number)["body"].as_str().unwrap().into()
    }

    /// The files and the last message of the request's branch.
    pub fn branch_of(&self, number: usize) -> (Files, String) {
        let pull = self.pull(number);
        let (branch, state) = (pull["head"]["ref"].as_str().unwrap(), self.state());
        (state.files_of(branch), state.commits[state.branches[branch]].1.clone())
    }

    pub fn close(&self, number: usize) {
        self.state().pulls[number - 1]["state"] = "closed".into();
    }

    /// Its files replace those of main.
    pub fn merge(&self, number: usize) {
        let (files, _) = self.branch_of(number);
        self.close(number);
        let mut state = self.state();
        state.pulls[number - 1]["merged_at"] = timestamp(self.clock.now()).into();
        state.commit_to_main(files);
    }
}

async fn respond(repository: &Mutex<Repository>, request: Request<Body>) -> Response<Body> {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let path = head.uri.path().strip_prefix("/api/v3/repos/a/b/").unwrap();
    let line = format!("{} {path}", head.method);
    let mut repository = repository.lock();
    let is_refused = repository.refusals.front().is_some_and(|(start, _)| line.starts_with(start));
    let (status, headers, body) = if is_refused {
        repository.refusals.pop_front().unwrap().1
    } else {
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let (status, answer) = repository.answer(&line, head.uri.query().unwrap_or(""), &body);
        let etag = format!("W/\"{}\"", digest(&answer.to_string()));
        match head.headers.get(header::IF_NONE_MATCH) {
            Some(known) if *known == etag => (304, vec![("etag", etag)], String::new()),
            _ => (status, vec![("etag", etag)], answer.to_string()),
        }
    };
    repository.answered.push(status);
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(name, value);
    }
    response.body(body.into()).unwrap()
}

impl Repository {
    fn files_of(&self, branch: &str) -> Files {
        let tree = self.branches.get(branch).map(|commit| self.commits[*commit].0);
        tree.map(|tree| self.trees[tree].clone()).unwrap_or_default()
    }

    fn commit_to_main(&mut self, files: Files) {
        self.trees.push(files);
        self.commits.push((self.trees.len() - 1, "Change the pools".into()));
        self.branches.insert("main".into(), self.commits.len() - 1);
    }

    /// A tree's or a commit's id is its place.
    fn answer(&mut self, line: &str, query: &str, body: &Value) -> (u16, Value) {
        let text = |key: &str| body[key].as_str().unwrap();
        let place = |id: &str| id.parse::<usize>().unwrap();
        let last = line.rsplit('/').next().unwrap();
        let answer = if let Some(name) = line.strip_prefix("GET branches/") {
            let Some(commit) = self.branches.get(name) else {
                return (404, json!({ "message": "Branch not found" }));
            };
            let (tree, message) = &self.commits[*commit];
            let inner = json!({ "tree": { "sha": tree.to_string() }, "message": message });
            json!({ "commit": { "sha": commit.to_string(), "commit": inner } })
        } else if line.starts_with("GET git/trees/") {
            let entry = |(path, text): (&String, &String)| {
                let sha = digest(text);
                json!({ "path": path, "type": "blob", "mode": "100644", "sha": sha })
            };
            json!({ "tree": self.trees[place(last)].iter().map(entry).collect::<Vec<_>>() })
        } else if line.starts_with("GET git/blobs/") {
            let text = self.trees.iter().flat_map(Files::values).find(|text| digest(text) == last);
            json!({ "content": BASE64_STANDARD.encode(text.unwrap()) })
        } else if line == "POST git/trees" {
            let mut files = self.trees[place(text("base_tree"))].clone();
            for entry in body["tree"].as_array().unwrap() {
                let path = entry["path"].as_str().unwrap();
                match entry["content"].as_str() {
                    Some(content) => files.insert(path.into(), content.into()),
                    None => files.remove(path),
                };
            }
            self.trees.push(files);
            json!({ "sha": (self.trees.len() - 1).to_string() })
        } else if line == "POST git/commits" {
            self.commits.push((place(text("tree")), text("message").into()));
            json!({ "sha": (self.commits.len() - 1).to_string() })
        } else if line == "POST git/refs" {
            let name = text("ref").strip_prefix("refs/heads/").unwrap();
            if self.branches.contains_key(name) {
                return (422, json!({ "message": "Reference already exists" }));
            }
            self.branches.insert(name.into(), place(text("sha")));
            json!({})
        } else if line == "GET pulls" {
            let is_wanted = |pull: &&Value| query.contains("state=all") || pull["state"] == "open";
            self.pulls.iter().filter(is_wanted).cloned().collect()
        } else if line == "POST pulls" {
            let number = self.pulls.len() + 1;
            self.pulls.push(json!({
                "number": number,
                "html_url": format!("https://github.example.com/a/b/pull/{number}"),
                "state": "open",
                "title": body["title"],
                "body": body["body"],
                "head": { "ref": body["head"], "repo": { "id": 1 } },
                "base": { "ref": body["base"], "repo": { "id": 1 } },
            }));
            self.pulls[number - 1].clone()
        } else {
            assert!(line.starts_with("PATCH pulls/"), "{line}");
            let pull = &mut self.pulls[place(last) - 1];
            pull.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
            pull.clone()
        };
        (200, answer)
    }
}
