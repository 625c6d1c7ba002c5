//! Extractors whose refusals are problem documents.

use super::{
    App, CONTRACT,
    audit::Attempt,
    contract::Route,
    failure::{Failure, Result},
};
use crate::{
    auth::{Actor, AuthError, Identity},
    changes::{Address, ChangeError},
    cluster::{PoolView, View},
};
use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, MatchedPath, Path, Query, Request},
    http::{StatusCode, request::Parts},
};
use pooldeck_shared::api::{Source, Sources, Trouble, TroubleKind};
use serde::{Deserialize, de::DeserializeOwned};
use std::{sync::Arc, time::Duration};
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct InCluster {
    /// The kubeconfig context's name.
    cluster: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Identified {
    pub id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Namespaced {
    /// Where pools are namespaced.
    pub namespace: Option<String>,
}

impl FromRequestParts<Arc<App>> for Actor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let InCluster { cluster } = path(parts).await?;
        let object = path::<Named>(parts).await.ok().map(|named| named.name);
        if let Some(attempt) = parts.extensions.get::<Attempt>() {
            attempt.note(|note| {
                note.cluster = Some(cluster.clone());
                note.object = object;
            });
        }
        let identity = parts.extensions.get::<Identity>().cloned();
        let identity = identity.ok_or(AuthError::Unauthenticated("Sign in first.".into()))?;
        Ok(app.access.admit(identity, &cluster).await?)
    }
}

async fn path<T: DeserializeOwned + Send>(parts: &mut Parts) -> Result<T> {
    Ok(Path::from_request_parts(parts, &())
        .await
        .map_err(|rejection| Failure::BadRequest(rejection.body_text()))?
        .0)
}

pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(
            Query::try_from_uri(&parts.uri)
                .map_err(|rejection| {
                    let cause = rejection.body_text();
                    let cause = cause.trim_start_matches("Failed to deserialize query string: ");
                    Failure::BadRequest(format!("Correct the query: {cause}."))
                })?
                .0,
        ))
    }
}

/// A JSON body, whatever its Content-Type: cross-site requests are refused by their Origin. It and
/// the query may have only the names that the OpenAPI document gives their route.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let (route, bytes) = receive(request, state).await?;
        route.read(&bytes).map(Self).map_err(Failure::BadRequest)
    }
}

/// As `Body`, but no body is the default value.
pub struct OptionalBody<T>(pub T);

impl<T: DeserializeOwned + Default, S: Send + Sync> FromRequest<S> for OptionalBody<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let (route, bytes) = receive(request, state).await?;
        if bytes.is_empty() {
            Ok(Self(T::default()))
        } else {
            route.read(&bytes).map(Self).map_err(Failure::BadRequest)
        }
    }
}

async fn receive(request: Request, state: &(impl Send + Sync)) -> Result<(Route<'static>, Bytes)> {
    let path = request.extensions().get::<MatchedPath>().expect("only a route has a body");
    let route = CONTRACT.route(request.method().as_str(), path.as_str());
    route.check_query(request.uri().query().unwrap_or_default()).map_err(Failure::BadRequest)?;
    let bytes = Bytes::from_request(request, state).await.map_err(|rejection| {
        match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => ChangeError::TooLarge.into(),
            _ => Failure::BadRequest(rejection.body_text()),
        }
    })?;
    Ok((route, bytes))
}

/// An actor and the pool that the route names.
pub struct AtPool {
    pub actor: Actor,
    pub address: Address,
}

impl FromRequestParts<Arc<App>> for AtPool {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let actor = Actor::from_request_parts(parts, app).await?;
        let Named { name } = path(parts).await?;
        let Params(Namespaced { namespace }) = Params::from_request_parts(parts, app).await?;
        Ok(Self { address: Address::find(&actor, &name, namespace.as_deref()).await?, actor })
    }
}

impl AtPool {
    /// The pool as the watches have it. A script that starts with Pooldeck gets an answer that
    /// knows the Nodes.
    pub async fn watched(&self) -> Result<(Arc<View>, Arc<PoolView>)> {
        let Address { name, namespace } = &self.address;
        if let Some(trouble) = self.actor.refusal_of(namespace.as_deref(), name) {
            return Err(Failure::NoData(trouble));
        }
        for pick in [
            |s: &Sources| s.nodes.clone(),
            |s: &Sources| s.pods.clone(),
            |s: &Sources| s.events.clone(),
        ] {
            let _ = loaded(&self.actor, pick).await;
        }
        let view = loaded(&self.actor, |sources| sources.pools.clone()).await?;
        let pool = view.pools.get(&self.address.key()).cloned();
        Ok((
            view,
            pool.ok_or_else(|| {
                Failure::NotFound(format!("There is no pool {}.", self.address.name))
            })?,
        ))
    }
}

/// The view, once this source has data. An empty list is never passed off for one that could not be
/// read.
pub async fn loaded(actor: &Actor, source: fn(&Sources) -> Source) -> Result<Arc<View>> {
    let mut views = actor.cluster.views.subscribe();
    let _ = tokio::time::timeout(
        Duration::from_secs(5),
        views.wait_for(|view| !source(view.sources()).is_pending()),
    )
    .await;
    let view = actor.view();
    match source(view.sources()) {
        Source::Missing { mut trouble } => {
            // No binding of the user's brings what Pooldeck itself cannot read.
            if !matches!(source(actor.cluster.view().sources()), Source::Missing { .. }) {
                trouble.detail = actor.advised(&trouble.detail);
            }
            Err(Failure::NoData(trouble))
        }
        Source::Loading => Err(Failure::NoData(Trouble {
            kind: TroubleKind::Overloaded,
            title: "Still loading".into(),
            detail: "The cluster has not answered yet. Try again shortly.".into(),
        })),
        _ => Ok(view),
    }
}
