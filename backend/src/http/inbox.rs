//! The routes of the inbox, and of its notifications.

use super::{
    App,
    changes::Desk,
    extract::{Body, Identified, Named, OptionalBody, Params},
    failure::{Failure, Result},
    session::actors,
};
use crate::auth::{Actor, Identity};
use axum::{
    Extension, Json,
    extract::{Path, State},
};
use pooldeck_shared::{
    api::DryRun,
    inbox::{DestinationRow, Handling, Inbox, InboxItem},
};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Extent {
    /// Also list the incidents that were acknowledged in the last week, from each cluster's latest 100.
    #[serde(default)]
    acknowledged: bool,
}

/// Everything that needs a person, in all clusters that you may see.
#[utoipa::path(
    get,
    path = "/api/v1/inbox",
    operation_id = "inbox",
    params(Extent),
    responses((status = 200, body = Inbox)),
)]
pub async fn list(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(Extent { acknowledged }): Params<Extent>,
) -> Result<Json<Inbox>> {
    let (actors, is_partial) = actors(&app, &identity, None).await?;
    let unknown = actors.iter().filter(|actor| !app.inbox.is_known(&actor.cluster));
    let mut caveats = Vec::from_iter(
        unknown.map(|actor| format!("What happens in {} now is not known.", actor.cluster.name())),
    );
    caveats
        .extend(is_partial.then(|| {
            "This leaves out a cluster that could not say whether you may see it.".into()
        }));
    let of_database =
        "The database is in trouble, so incidents may be missing, and no notification is sent.";
    caveats.extend(app.database.trouble().map(|_| of_database.into()));
    let destinations = if actors.is_empty() { Vec::new() } else { app.notifier.rows() };
    let may_send_test = actors.iter().any(Actor::is_admin);
    let mut items = app.inbox.list(&actors).await;
    if acknowledged {
        match app.inbox.acknowledged(&actors).await {
            Ok(mut past) => {
                // This replica may hear of an acknowledgement a moment after the record.
                past.retain(|past| items.iter().all(|live| live.id != past.id));
                items.extend(past);
            }
            Err(_) => caveats.push("The acknowledged incidents cannot be read.".into()),
        }
    }
    Ok(Json(Inbox { items, destinations, may_send_test, caveats }))
}

/// One item, also for 90 days after it was resolved.
#[utoipa::path(
    get,
    path = "/api/v1/inbox/{id}",
    operation_id = "inbox_item",
    params(Identified),
    responses((status = 200, body = InboxItem)),
)]
pub async fn item(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Path(Identified { id }): Path<Identified>,
) -> Result<Json<InboxItem>> {
    let (actors, _) = actors(&app, &identity, None).await?;
    actors.first().ok_or_else(no_access)?;
    Ok(Json(app.inbox.item(&actors, &id).await?))
}

/// Takes, snoozes or acknowledges it, or leaves a note. Whoever may edit its pool can.
#[utoipa::path(
    post,
    path = "/api/v1/inbox/{id}",
    params(Identified),
    request_body = Handling,
    responses((status = 200, body = InboxItem)),
)]
pub async fn handle(
    desk: Desk,
    Extension(identity): Extension<Identity>,
    Path(Identified { id }): Path<Identified>,
    Body(handling): Body<Handling>,
) -> Result<Json<InboxItem>> {
    // The item itself keeps who did it.
    desk.attempt.needs_no_line();
    let (actors, _) = actors(&desk.app, &identity, None).await?;
    desk.count_write(actors.first().ok_or_else(no_access)?)?;
    Ok(Json(desk.app.inbox.handle(&actors, &id, &handling).await?))
}

fn no_access() -> Failure {
    Failure::Forbidden("You have no access to any cluster. Ask whoever runs Pooldeck.".into())
}

/// Sends a test to one destination at once. The answer has its `failure`, if it failed.
#[utoipa::path(
    post,
    path = "/api/v1/notifications/{name}/test",
    params(Named),
    request_body = Option<DryRun>,
    responses((status = 200, body = DestinationRow)),
)]
pub async fn send_test(
    desk: Desk,
    Extension(identity): Extension<Identity>,
    Path(Named { name }): Path<Named>,
    OptionalBody(DryRun { dry_run }): OptionalBody<DryRun>,
) -> Result<Json<DestinationRow>> {
    // The message itself says who sent it.
    desk.attempt.needs_no_line();
    let (actors, _) = actors(&desk.app, &identity, None).await?;
    let refusal = || Failure::Forbidden("Only an admin can send a test.".into());
    desk.count_write(actors.iter().find(|actor| actor.is_admin()).ok_or_else(refusal)?)?;
    let row = match dry_run {
        true => desk.app.notifier.rows().into_iter().find(|row| row.name == name),
        false => desk.app.notifier.send_test(&name, &identity.user).await,
    };
    Ok(Json(row.ok_or(Failure::NotFound("No destination in the settings has that name.".into()))?))
}
