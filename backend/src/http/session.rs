//! What the page needs to know about its user.

use super::{
    App,
    failure::{Failure, Result},
};
use crate::{
    auth::{Actor, AuthError, Identity, SignIn},
    cluster::Cluster,
};
use axum::{Extension, Json, extract::State};
use pooldeck_shared::api::{Session, Source, Trouble, TroubleKind};
use std::{sync::Arc, time::Duration};

/// How long a cluster that does not answer may hold up the others.
pub(super) const TIMEOUT: Duration = Duration::from_millis(1500);

/// Who you are, and the clusters that you may see.
#[utoipa::path(get, path = "/api/v1/session", responses((status = 200, body = Session)))]
pub async fn session(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
) -> Result<Json<Session>> {
    let verdicts = verdicts(&app, &identity).await;
    // Its name alone is then shown, to those who are evidently of the team.
    let in_a_group = app
        .settings
        .rbac
        .iter()
        .flat_map(|rbac| &rbac.groups)
        .any(|group| identity.groups.contains(group));
    let of_the_team = in_a_group || verdicts.contains(&Some(true));
    // "No access" would be a guess, and a page that said it would not ask again.
    let unasked = verdicts.iter().position(Option::is_none).filter(|_| !of_the_team);
    if let Some(index) = unasked {
        return Err(unreviewed(&app.clusters[index]));
    }
    let visible =
        app.clusters.iter().zip(verdicts).filter(|(_, verdict)| verdict.unwrap_or(of_the_team));
    let clusters = visible.map(|(cluster, _)| cluster.name().into()).collect();
    let prices = app.settings.prices(&app.catalog);
    Ok(Json(Session {
        can_sign_out: matches!(app.sign_in, SignIn::Oidc(_)),
        demo: app.demo,
        user: identity.user,
        clusters,
        catalog: (*app.catalog).clone(),
        prices,
        windows: app.settings.windows.iter().map(|window| window.name.clone()).collect(),
    }))
}

/// The cause stays in the log, since this user may be a stranger.
fn unreviewed(cluster: &Cluster) -> Failure {
    Failure::NoData(Trouble {
        kind: TroubleKind::Unreachable,
        title: format!("The cluster {} does not answer", cluster.name()),
        detail: "Until it does, Pooldeck cannot tell what you may see. Its log has the cause."
            .into(),
    })
}

/// Every cluster has refused the user.
pub async fn is_shut_out(app: &Arc<App>, identity: &Identity) -> bool {
    verdicts(app, identity).await.iter().all(|verdict| *verdict == Some(false))
}

/// For each cluster, whether the user may see it. One that is down or still starting must not hold
/// up the others, so it is waited for only if the user has no other.
async fn verdicts(app: &Arc<App>, identity: &Identity) -> Vec<Option<bool>> {
    let ask_all = |timeout: fn(&Cluster) -> Duration| {
        let ask = move |cluster| may_see(app, identity, cluster, timeout(cluster));
        futures::future::join_all(app.clusters.iter().map(Arc::as_ref).map(ask))
    };
    let brief = |cluster: &Cluster| match cluster.view().sources().pools {
        Source::Live => TIMEOUT,
        _ => Duration::from_millis(100),
    };
    let verdicts = ask_all(brief).await;
    if verdicts.contains(&Some(true)) || !verdicts.contains(&None) {
        return verdicts;
    }
    ask_all(|_| 4 * TIMEOUT).await
}

/// `None` for a cluster that cannot review access in time.
async fn may_see(
    app: &Arc<App>,
    identity: &Identity,
    cluster: &Cluster,
    timeout: Duration,
) -> Option<bool> {
    match admit_within(app, identity, cluster, timeout).await {
        Admission::Granted(_) => Some(true),
        Admission::Refused => Some(false),
        Admission::NoAnswer => None,
    }
}

pub(super) enum Admission {
    Granted(Box<Actor>),
    Refused,
    NoAnswer,
}

pub(super) async fn admit_within(
    app: &App,
    identity: &Identity,
    cluster: &Cluster,
    timeout: Duration,
) -> Admission {
    match tokio::time::timeout(timeout, app.access.admit(identity.clone(), cluster.name())).await {
        Ok(Ok(actor)) => Admission::Granted(actor.into()),
        Ok(Err(AuthError::Forbidden(_))) => Admission::Refused,
        Ok(Err(AuthError::Cluster(error))) if error.code() == Some(403) => Admission::Refused,
        _ => Admission::NoAnswer,
    }
}

/// The user in each cluster that admits them, and whether some cluster could not say.
pub async fn actors(
    app: &App,
    identity: &Identity,
    only: Option<&str>,
) -> super::failure::Result<(Vec<Actor>, bool)> {
    let clusters = app.clusters.iter().filter(|it| only.is_none_or(|name| name == it.name()));
    let admissions = clusters.map(|cluster| admit_within(app, identity, cluster, TIMEOUT));
    let (mut actors, mut is_partial) = (Vec::new(), false);
    for admission in futures::future::join_all(admissions).await {
        match admission {
            Admission::Granted(actor) => actors.push(*actor),
            Admission::NoAnswer => is_partial = true,
            Admission::Refused => {}
        }
    }
    if only.is_some() && actors.is_empty() && !is_partial {
        return Err(super::failure::Failure::NotFound(
            "No cluster that you may see has that name.".into(),
        ));
    }
    Ok((actors, is_partial))
}
