//! A hosted Pooldeck, through its API.

use super::{Answer, Call, Done, LivePool, read_answer};
use crate::{k8s::path_segment, web};
use anyhow::{Context, Result, anyhow, bail};
use pooldeck_shared::{
    api::{
        Deleted, Deletion, Edit, Plan, PlanAction, PoolDetail, PoolSync, Problem, Session, Written,
    },
    manifest,
};
use reqwest::{Client, Method, RequestBuilder, Url};
use serde::de::DeserializeOwned;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Hosted {
    pub cluster: String,
    http: Client,
    /// Without a slash at its end.
    pub url: String,
    token: String,
}

impl Hosted {
    pub async fn open(url: &str, cluster: Option<&str>) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| ["https", "http"].contains(&url.scheme()));
        parsed.context("--server must be an address such as https://pooldeck.example.com")?;
        let token = std::env::var("POOLDECK_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let mut hosted = Self {
            cluster: String::new(),
            http: web::client(TIME_LIMIT, None, "")?,
            url: url.trim_end_matches('/').into(),
            token: token.context("--server needs a bearer token in POOLDECK_TOKEN")?.trim().into(),
        };
        let session = hosted.http.get(format!("{}/api/v1/session", hosted.url));
        let session: Answer<Session> = hosted.send(session).await;
        let Session { clusters, .. } =
            session.map_err(|problem| anyhow!("{}. {}", problem.title, problem.detail))?;
        hosted.cluster = match (cluster, &clusters[..]) {
            (Some(name), _) if clusters.iter().any(|known| known == name) => name.into(),
            (None, [only]) => only.clone(),
            (_, []) => bail!("this token has access to no cluster. Ask whoever runs Pooldeck"),
            _ => bail!("set --cluster to one of: {}", clusters.join(", ")),
        };
        Ok(hosted)
    }

    pub async fn call<T: DeserializeOwned>(&self, Call { method, route, body }: Call) -> Answer<T> {
        self.send(self.request(method, &route).body(body.unwrap_or_default())).await
    }

    pub async fn plan(&self, sync: &PoolSync) -> Answer<Plan> {
        self.send(self.request(Method::POST, "/sync-plan").json(sync)).await
    }

    pub async fn write(&self, plan: &Plan, edit: Edit) -> Answer<Done> {
        if plan.action == PlanAction::Delete {
            let Edit { uid, confirm, reviewed, reason, .. } = edit;
            let deletion =
                Deletion { uid: Some(uid), confirm, reviewed, reason, ..Deletion::default() };
            let request = self.pool_request(Method::DELETE, plan, "").json(&deletion);
            let Deleted { warnings, .. } = self.send(request).await?;
            return Ok(Done { receipt: None, warnings });
        }
        let request = if plan.action == PlanAction::Create {
            self.request(Method::POST, "/pools")
        } else {
            self.pool_request(Method::PUT, plan, "/manifest")
        };
        let Written { receipt, warnings, .. } = self.send(request.json(&edit)).await?;
        Ok(Done { receipt: Some(receipt), warnings })
    }

    pub async fn look(&self, plan: &Plan) -> Answer<LivePool> {
        let detail: PoolDetail = self.send(self.pool_request(Method::GET, plan, "")).await?;
        let manifest = manifest::read_one(&detail.manifest).map(|tree| tree.value());
        Ok(LivePool { pool: detail.row.pool, manifest: manifest.unwrap_or_default() })
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let cluster = path_segment(&self.cluster);
        self.http.request(method, format!("{}/api/v1/clusters/{cluster}{route}", self.url))
    }

    fn pool_request(&self, method: Method, plan: &Plan, rest: &str) -> RequestBuilder {
        let route = format!("/pools/{}{rest}", path_segment(&plan.name));
        self.request(method, &route).query(&[("namespace", &plan.namespace)])
    }

    /// A problem with the status 0 has not come from Pooldeck.
    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Answer<T> {
        let unanswered =
            |why: String| Box::new(Problem::new("", "Pooldeck did not answer", 0, why));
        let lost = |error| unanswered(format!("{}. Check --server.", web::cause(&error)));
        let response = request.bearer_auth(&self.token).send().await.map_err(lost)?;
        let status = response.status();
        let body = response.bytes().await.map_err(lost)?;
        let strange = || unanswered(format!("Something else answered {status}. Check --server."));
        read_answer(status, &body).unwrap_or_else(|| Err(strange()))
    }
}
