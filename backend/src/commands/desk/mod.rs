//! Where the commands take their requests: to a Pooldeck in their own process, or to a hosted
//! one. Both give the same answers.

mod direct;
mod hosted;

use super::cli::Target;
use crate::{cluster::Extent, k8s::path_segment};
use axum::http::{Method, StatusCode};
pub use direct::Direct;
use hosted::Hosted;
use pooldeck_shared::{
    api::{Edit, Plan, PoolSync, Problem},
    model::Pool,
    review::outcome::Receipt,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::path::PathBuf;

pub type Answer<T> = Result<T, Box<Problem>>;

pub enum Desk {
    Direct(Box<Direct>),
    Hosted(Hosted),
}

pub enum Purpose {
    Reading,
    Proposing,
    Writing { data_dir: Option<PathBuf> },
}

/// `route` is within the cluster, and has its query.
pub struct Call {
    method: Method,
    route: String,
    body: Option<String>,
}

/// `None` for what is not an answer of Pooldeck's.
fn read_answer<T: DeserializeOwned>(status: StatusCode, body: &[u8]) -> Option<Answer<T>> {
    if status.is_success() {
        return serde_json::from_slice(body).ok().map(Ok);
    }
    let problem: Box<Problem> = serde_json::from_slice(body).ok()?;
    problem.kind.starts_with("urn:pooldeck:").then_some(Err(problem))
}

/// `path?name=value&…`, without the values that are absent.
pub fn with_query(path: &str, pairs: &[(&str, Option<&str>)]) -> String {
    let given = pairs
        .iter()
        .filter_map(|(name, value)| Some(format!("{name}={}", path_segment((*value)?))));
    match Vec::from_iter(given).join("&") {
        query if query.is_empty() => path.into(),
        query => format!("{path}?{query}"),
    }
}

pub struct Done {
    /// `None` after a delete.
    pub receipt: Option<Receipt>,
    pub warnings: Vec<String>,
}

pub struct LivePool {
    pub pool: Pool,
    pub manifest: Value,
}

impl Desk {
    pub async fn open(target: &Target, purpose: Purpose) -> anyhow::Result<Self> {
        Ok(match &target.server {
            Some(url) => Self::Hosted(Hosted::open(url, target.cluster.as_deref()).await?),
            None => Self::Direct(Direct::open(target, purpose).await?.into()),
        })
    }

    pub fn cluster(&self) -> &str {
        match self {
            Self::Direct(direct) => direct.cluster(),
            Self::Hosted(hosted) => &hosted.cluster,
        }
    }

    /// The address of one of this cluster's pages.
    pub fn link(&self, page: &str) -> String {
        let site = match self {
            Self::Direct(direct) => &direct.site,
            Self::Hosted(hosted) => &hosted.url,
        };
        format!("{site}/c/{}{page}", path_segment(self.cluster()))
    }

    /// For a kubectl command. Through a server it is a guess, as in the page.
    pub fn context(&self) -> &str {
        match self {
            Self::Direct(direct) => &direct.context,
            Self::Hosted(hosted) => &hosted.cluster,
        }
    }

    pub fn has_record(&self) -> bool {
        matches!(self, Self::Hosted(_))
    }

    /// Comes before the calls that need it. A server has all of it already.
    pub async fn read(&self, extent: Extent<'_>) {
        if let Self::Direct(direct) = self {
            direct.read(extent).await;
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Answer<T> {
        self.call(Call { method: Method::GET, route: route.into(), body: None }).await
    }

    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Answer<T> {
        self.call(Call {
            method: Method::POST,
            route: route.into(),
            body: Some(json!(body).to_string()),
        })
        .await
    }

    async fn call<T: DeserializeOwned>(&self, call: Call) -> Answer<T> {
        match self {
            Self::Direct(direct) => direct.call(call).await,
            Self::Hosted(hosted) => hosted.call(call).await,
        }
    }

    pub async fn plan(&self, sync: &PoolSync) -> Answer<Plan> {
        match self {
            Self::Direct(direct) => direct.plan(sync).await,
            Self::Hosted(hosted) => hosted.plan(sync).await,
        }
    }

    /// `edit` is the plan's, with what the user has seen and agreed to.
    pub async fn write(&self, plan: &Plan, edit: Edit) -> Answer<Done> {
        match self {
            Self::Direct(direct) => direct.write(plan, edit).await,
            Self::Hosted(hosted) => hosted.write(plan, edit).await,
        }
    }

    /// The pool that the plan is about, as it is now.
    pub async fn look(&self, plan: &Plan) -> Answer<Option<LivePool>> {
        let found = match self {
            Self::Direct(direct) => direct.look(plan).await,
            Self::Hosted(hosted) => hosted.look(plan).await,
        };
        match found {
            Err(problem) if problem.status == 404 => Ok(None),
            found => found.map(Some),
        }
    }

    /// Stores what the journal still holds.
    pub async fn close(&self) {
        if let Self::Direct(direct) = self {
            direct.close().await;
        }
    }
}
