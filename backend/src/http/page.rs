//! Serves the frontend: its files, and its one page for every other path.

use super::{
    App,
    assets::file,
    failure::{Failure, Result},
};
use crate::auth::{SignIn, random_token};
use axum::{
    extract::{Query, State},
    http::{HeaderMap, Uri, header},
    response::{Html, IntoResponse, Redirect, Response},
};
use pooldeck_shared::api::{SIGN_IN_FAILURE_META, SignInFailure};
use std::{collections::HashMap, sync::Arc};

pub async fn serve(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap) -> Result<Response> {
    if let Some(name) = uri.path().strip_prefix("/assets/") {
        return file(&app.assets, name, &headers)
            .ok_or(Failure::NotFound("This build has no such file. Reload the page.".into()));
    }
    let query: HashMap<String, String> =
        Query::try_from_uri(&uri).map(|query| query.0).unwrap_or_default();
    if let (SignIn::Local(local), Some(token)) = (&app.sign_in, query.get("token")) {
        let cookie = local
            .cookie_for(token, &app.site)
            .map(|cookie| [(header::SET_COOKIE, cookie.to_string())]);
        let page = format!("/{}", uri.path().trim_start_matches(['/', '\\']));
        return Ok((cookie, Redirect::to(&app.site.path(&page))).into_response());
    }
    Ok(page(&app, None))
}

/// The app. With a failure, it shows that and nothing else.
pub fn page(app: &App, failure: Option<&SignInFailure>) -> Response {
    // CodeMirror adds its styles at run time, under this nonce.
    let nonce = random_token();
    let policy = format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' \
         'nonce-{nonce}'; img-src 'self' data:; connect-src 'self'; base-uri 'self'; \
         font-src 'self'; form-action 'self'; frame-ancestors 'none'"
    );
    let mut page = app
        .assets
        .index()
        .replace("%BASE%", &app.site.path("/"))
        .replace("%NONCE%", &nonce)
        .replace("%BUILD%", &app.assets.build());
    if let Some(failure) = failure {
        let json = serde_json::to_string(failure).unwrap_or_default();
        let content = json.replace('&', "&amp;").replace('\'', "&#39;").replace('<', "&lt;");
        let meta = format!("<meta name='{SIGN_IN_FAILURE_META}' content='{content}'></head>");
        page = page.replacen("</head>", &meta, 1);
    }
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(page)).into_response()
}
