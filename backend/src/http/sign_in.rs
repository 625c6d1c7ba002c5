//! The routes that a browser signs in and out by.

use super::{
    App,
    extract::Params,
    failure::{Failure, Result},
    page::page,
    session::is_shut_out,
};
use crate::{
    auth::{
        Credentials, Identity, SignIn,
        oidc::{Account, Oidc, spent_cookie},
    },
    k8s::Impersonation,
};
use axum::{
    Extension, Json,
    extract::State,
    http::{StatusCode, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use cookie::Cookie;
use pooldeck_shared::{api::SignInFailure, text::at_most};
use std::{collections::HashMap, sync::Arc};

type Query = HashMap<String, String>;

fn oidc(app: &App) -> Result<&Arc<Oidc>> {
    match &app.sign_in {
        SignIn::Oidc(oidc) => Ok(oidc),
        _ => Err(Failure::NotFound("This Pooldeck does not use OpenID Connect.".into())),
    }
}

/// `to` is a path inside the console. With `choose`, the provider asks which account to use.
pub async fn login(
    State(app): State<Arc<App>>,
    Extension(credentials): Extension<Credentials>,
    Params(query): Params<Query>,
) -> Result<Response> {
    let oidc = oidc(&app)?;
    if let Some(page) = throttle(&app, &credentials) {
        return Ok(page);
    }
    let back_to = query.get("to").filter(|to| is_inside(to)).map_or("/", String::as_str);
    let account = if query.contains_key("choose") { Account::Chosen } else { Account::Current };
    Ok(match oidc.begin(back_to, account, &credentials, &app.site).await {
        Ok((url, cookie)) => (set([cookie]), Redirect::to(&url)).into_response(),
        Err(failure) => failed(&app, &failure),
    })
}

fn is_inside(path: &str) -> bool {
    path.starts_with('/') && path.len() < 1500 && path.bytes().all(|byte| byte.is_ascii_graphic())
}

pub async fn callback(
    State(app): State<Arc<App>>,
    Extension(credentials): Extension<Credentials>,
    Params(answer): Params<Query>,
) -> Result<Response> {
    let oidc = oidc(&app)?;
    if let Some(page) = throttle(&app, &credentials) {
        return Ok(page);
    }
    let let_in = let_in(&app, oidc, &answer, &credentials).await;
    let response = let_in.unwrap_or_else(|failure| failed(&app, &failure));
    Ok((set([spent_cookie(&answer, &app.site)]), response).into_response())
}

async fn let_in(
    app: &Arc<App>,
    oidc: &Arc<Oidc>,
    answer: &Query,
    credentials: &Credentials,
) -> Result<Response, Box<SignInFailure>> {
    let arrival = oidc.finish(answer, credentials, &app.site).await?;
    let is_shut_out = is_shut_out(app, arrival.identity()).await;
    match oidc.overage(&arrival) {
        Some(overage) if is_shut_out => return Err(overage),
        Some(overage) => tracing::warn!("a user signs in without their groups: {overage}"),
        None => {}
    }
    let cookies = oidc.open_session(&arrival, credentials, &app.site).await?;
    let sweeper = oidc.clone();
    tokio::spawn(async move { sweeper.delete_expired().await });
    if is_shut_out {
        tracing::warn!("a sign-in failed: {}", why_shut_out(app, arrival.identity()));
    }
    // The start page says why someone is shut out.
    let page = if is_shut_out { "/" } else { &arrival.back_to };
    // The whole URL, so that no path can lead to another site.
    Ok((set(cookies), Redirect::to(&app.site.url(page))).into_response())
}

pub async fn logout(
    State(app): State<Arc<App>>,
    Extension(credentials): Extension<Credentials>,
) -> Result<Response> {
    let cookies = oidc(&app)?.sign_out(&credentials, &app.site).await;
    let cookies = cookies.inspect_err(|error| tracing::warn!("a sign-out failed: {error}"))?;
    Ok((StatusCode::NO_CONTENT, set(cookies)).into_response())
}

/// For the page of a user who has no cluster.
pub async fn no_access(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
) -> Json<SignInFailure> {
    Json(why_shut_out(&app, &identity))
}

/// It names the user's own groups, and none that a rule has.
fn why_shut_out(app: &App, Identity { user, groups, .. }: &Identity) -> SignInFailure {
    let settings = &app.settings;
    let named = groups.iter().filter(|group| !group.is_empty());
    let named = at_most(12, named.map(|group| format!("`{}`", group.escape_debug())));
    let mut cause = if settings.rbac.is_some() {
        "No cluster has confirmed that you may read Node Pools.".to_owned()
    } else {
        "No rule in `roles` names you or one of your groups.".to_owned()
    };
    let mut remedy = if settings.rbac.as_ref().is_some_and(|rbac| rbac.is_unlisted(user)) {
        cause += &format!(" {}", Impersonation::ADVICE_FOR_UNLISTED);
        "Ask a cluster administrator to bind a role to a group in `rbac.groups`, with \
         `rbac.prefix` before the name, or to add you to that list."
            .to_owned()
    } else if settings.rbac.is_some() {
        "Ask a cluster administrator to bind a role to you or to a group in `rbac.groups`, with \
         `rbac.prefix` before the name."
            .to_owned()
    } else {
        "Ask whoever runs Pooldeck to add you or one of your groups to `roles`.".to_owned()
    };
    if !named.is_empty() {
        cause += &format!(" Your groups are {}.", named.join(", "));
    } else if let Some(oidc) = &settings.oidc {
        cause += &format!(" The provider gave no groups in the claim `{}`.", oidc.groups_claim);
        remedy += " If you are in a group, check `oidc.groupsClaim` and `oidc.scopes`.";
    } else {
        cause += " The proxy gave no groups.";
        remedy += " If you are in a group, check `trustedProxy.groupsHeader`.";
    }
    SignInFailure::new(format!("{user} has no access to any cluster"), cause, remedy)
}

fn set<const N: usize>(cookies: [Cookie; N]) -> AppendHeaders<[(header::HeaderName, String); N]> {
    AppendHeaders(cookies.map(|cookie| (header::SET_COOKIE, cookie.to_string())))
}

/// A 401 even if the provider is at fault, because gateways put their own page on a 502.
fn failed(app: &App, failure: &SignInFailure) -> Response {
    tracing::warn!("a sign-in failed: {failure}");
    let page = page(app, Some(failure));
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], page).into_response()
}

/// The page for a client that is over the limit.
fn throttle(app: &App, Credentials { headers, peer }: &Credentials) -> Option<Response> {
    // Only the last entry is the proxy's own word.
    let forwarded = headers.get_all("x-forwarded-for").iter().next_back();
    let forwarded = forwarded.filter(|_| app.settings.trust_forwarded_for);
    let client =
        forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
    let client = client.unwrap_or(*peer);
    let excess = app.sign_ins.excess(&client.to_string());
    if excess == 0 {
        return None;
    }
    let failure = SignInFailure::new(
        "There are too many sign-ins from your address",
        format!("The limit for this minute is used up for {client}."),
        "Try again in a minute. If a proxy has that address, set `trustForwardedFor`; otherwise \
         raise `signInsPerMinute`.",
    );
    // Once a minute, so that a flood does not fill the log.
    if excess == 1 {
        tracing::warn!("a sign-in failed: {failure}");
    }
    let page = page(app, Some(&failure));
    Some((StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "60")], page).into_response())
}
