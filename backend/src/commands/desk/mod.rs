//! Where `plan` and `apply` take their requests: to an engine of their own, or to a hosted
//! Pooldeck's. Both give the same answers.

mod direct;
mod hosted;

use super::cli::Target;
use direct::Direct;
use hosted::Hosted;
use pooldeck_shared::{
    api::{Edit, Plan, PoolSync, Problem},
    model::Pool,
    review::outcome::Receipt,
};
use serde_json::Value;
use std::path::PathBuf;

pub type Answer<T> = Result<T, Box<Problem>>;

pub enum Desk {
    Direct(Box<Direct>),
    Hosted(Hosted),
}

pub enum Purpose {
    Planning,
    Writing { data_dir: Option<PathBuf> },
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
