//! The routes of a user's own tokens, and which routes a token may use.

use super::{
    App,
    changes::Desk,
    extract::{Body, Identified, OptionalBody},
    failure::{Failure, Result},
    session::is_shut_out,
};
use crate::{auth::Identity, changes::Action};
use axum::{
    Extension, Json,
    extract::{MatchedPath, Path, Request, State},
    http::StatusCode,
};
use pooldeck_shared::{
    api::{DryRun, MadeToken, Token, TokenList, TokenRequest, TokenScope},
    text::count,
};
use std::sync::Arc;

/// These take a body, and write nothing.
const REVIEWS: [&str; 6] =
    ["/pools/{name}/plan", "/plans", "/sync-plan", "/task-plan", "/fit", "/placement"];

/// A route that is not named here needs `write`.
pub(super) fn check_scope(identity: &Identity, request: &Request) -> Result<()> {
    let Some(token) = &identity.token else { return Ok(()) };
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if route.starts_with("/api/v1/tokens") {
        return Err(Failure::Forbidden(
            "A token cannot list, make or revoke tokens. Use the page.".into(),
        ));
    }
    let needed = match route.strip_prefix("/api/v1/clusters/{cluster}") {
        _ if request.method().is_safe() => TokenScope::Read,
        Some(route) if REVIEWS.contains(&route) => TokenScope::Read,
        Some("/pools/{name}/proposals") => TokenScope::Propose,
        _ => TokenScope::Write,
    };
    if token.scope < needed {
        let (name, scope) = (&token.name, token.scope);
        return Err(Failure::Forbidden(format!(
            "This needs a token that may {needed}, and \"{name}\" may only {scope}."
        )));
    }
    Ok(())
}

/// Your own tokens, without their secrets.
#[utoipa::path(
    get,
    path = "/api/v1/tokens",
    operation_id = "list_tokens",
    responses((status = 200, body = TokenList)),
)]
pub async fn list(
    State(app): State<Arc<App>>,
    Extension(owner): Extension<Identity>,
) -> Result<Json<TokenList>> {
    Ok(Json(app.tokens.list(&owner).await?))
}

/// Makes a token. Only this answer has its secret.
#[utoipa::path(
    post,
    path = "/api/v1/tokens",
    operation_id = "make_token",
    request_body = TokenRequest,
    responses((status = 201, body = MadeToken), (status = 200, body = MadeToken, description = "With `dryRun`")),
)]
pub async fn make(
    Desk { app, attempt, .. }: Desk,
    Extension(owner): Extension<Identity>,
    Body(request): Body<TokenRequest>,
) -> Result<(StatusCode, Json<MadeToken>)> {
    attempt.note(|note| {
        (note.action, note.object) = (Some(Action::MakeToken), Some(request.name.clone()));
        note.difference =
            vec![format!("It may {}, for {}", request.scope, count(request.days, "day"))];
    });
    if request.dry_run {
        attempt.needs_no_line();
    } else if app.writes.excess(&owner.user) > 0 {
        return Err(Failure::TooFast);
    }
    if is_shut_out(&app, &owner).await {
        return Err(Failure::Forbidden(
            "You have access to no cluster, so a token would be of no use.".into(),
        ));
    }
    let made = app.tokens.make(&owner, &request).await?.map_err(Failure::BadRequest)?;
    Ok((if request.dry_run { StatusCode::OK } else { StatusCode::CREATED }, Json(made)))
}

/// It stops working at once, on every replica.
#[utoipa::path(
    delete,
    path = "/api/v1/tokens/{id}",
    operation_id = "revoke_token",
    params(Identified),
    request_body = DryRun,
    responses((status = 200, body = Token)),
)]
pub async fn revoke(
    Desk { app, attempt, .. }: Desk,
    Extension(owner): Extension<Identity>,
    Path(Identified { id }): Path<Identified>,
    OptionalBody(DryRun { dry_run }): OptionalBody<DryRun>,
) -> Result<Json<Token>> {
    attempt.note(|note| note.action = Some(Action::RevokeToken));
    if dry_run {
        attempt.needs_no_line();
    }
    let token = app.tokens.revoke(&owner, &id, dry_run).await?;
    let token = token.ok_or(Failure::NotFound(
        "You have no such token. It may have been revoked already.".into(),
    ))?;
    attempt.note(|note| note.object = Some(token.name.clone()));
    Ok(Json(token))
}
