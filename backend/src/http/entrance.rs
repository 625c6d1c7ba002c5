//! What every request passes through, from the outside in: `enter`, `log_refusals`, `same_site`,
//! `authenticate`.

use super::{
    App,
    audit::Attempt,
    failure::{Failure, Result},
};
use crate::auth::{AuthError, Credentials};
use axum::{
    extract::{ConnectInfo, Query, Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::Response,
};
use percent_encoding::percent_decode;
use pooldeck_shared::api::{PAGE_USER_HEADER, PAGE_USER_PARAMETER};
use std::{collections::HashMap, net::SocketAddr, sync::Arc};

/// Takes off the sub-path, if the proxy has not, and sets the headers that every answer has.
pub async fn enter(
    State(app): State<Arc<App>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let authority = request
        .uri()
        .authority()
        .and_then(|authority| HeaderValue::from_str(authority.as_str()).ok());
    // HTTP/2 has no Host header.
    request.headers_mut().extend(authority.map(|authority| (header::HOST, authority)));
    let inner = request
        .uri()
        .path_and_query()
        .and_then(|path| path.as_str().strip_prefix(&app.site.prefix));
    let inner = inner.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    if let Some(uri) =
        inner.and_then(|rest| format!("/{}", rest.trim_start_matches('/')).parse().ok())
    {
        *request.uri_mut() = uri;
    }
    let credentials = Credentials { headers: request.headers().clone(), peer: peer.ip() };
    request.extensions_mut().insert(credentials);
    let mut response = next.run(request).await;
    let fixed = [
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    let secure =
        app.site.is_secure().then_some((header::STRICT_TRANSPORT_SECURITY, "max-age=31536000"));
    for (name, value) in fixed.into_iter().chain(secure) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn same_site(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let headers = request.headers();
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text("host").unwrap_or_default();
    if !app.site.answers_to(host) {
        return Err(Failure::Forbidden(
            "Pooldeck does not answer to this host name. Use localhost, or set publicUrl.".into(),
        ));
    }
    let foreign = text("sec-fetch-site").is_some_and(|site| site.ends_with("-site"))
        && !request.method().is_safe();
    if foreign || text("origin").is_some_and(|origin| !app.site.is_own_origin(origin, host)) {
        return Err(Failure::Forbidden(
            "This request came from another site. Behind a proxy, check publicUrl.".into(),
        ));
    }
    Ok(next.run(request).await)
}

pub async fn authenticate(
    State(app): State<Arc<App>>,
    axum::Extension(credentials): axum::Extension<Credentials>,
    axum::Extension(attempt): axum::Extension<Attempt>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let identity = app.identify(&credentials).await.map_err(|error| match error {
        AuthError::Cluster(cause) => Failure::without_sessions(app.clusters[0].name(), &cause),
        error => error.into(),
    })?;
    attempt.note(|note| {
        (note.user, note.token) = (Some(identity.user.clone()), identity.token_name())
    });
    if page_user(&request).is_some_and(|shown| shown != identity.user) {
        return Err(AuthError::OtherUser(identity.user).into());
    }
    if identity.token.is_some() {
        super::tokens::check_scope(&identity, &request)?;
    } else {
        app.tasks.note_request(&identity);
        app.tokens.note_request(&identity);
    }
    request.extensions_mut().insert(identity);
    Ok(next.run(request).await)
}

/// Whom the page that sent this shows as its user. A browser's tabs share one cookie, so another
/// tab may have signed in as someone else since.
fn page_user(request: &Request) -> Option<String> {
    if let Some(user) = request.headers().get(PAGE_USER_HEADER) {
        return Some(percent_decode(user.as_bytes()).decode_utf8_lossy().into());
    }
    let Query(mut query) = Query::<HashMap<String, String>>::try_from_uri(request.uri()).ok()?;
    query.remove(PAGE_USER_PARAMETER)
}
