//! The frontend, compressed at build time and named by content hash.

use super::{
    App,
    failure::{Failure, Result},
};
use crate::{
    auth::{SignIn, random_token},
    digest::digest,
};
use axum::{
    extract::{Query, State},
    http::{HeaderMap, Uri, header},
    response::{Html, IntoResponse, Redirect, Response},
};
use pooldeck_shared::api::{SIGN_IN_FAILURE_META, SignInFailure};
use std::{borrow::Cow, collections::HashMap, path::PathBuf, sync::Arc};

#[derive(rust_embed::Embed)]
#[folder = "$POOLDECK_DIST"]
struct Embedded;

pub struct Assets {
    folder: Option<PathBuf>,
}

impl Assets {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder }
    }

    fn get(&self, name: &str) -> Option<Cow<'static, [u8]>> {
        match &self.folder {
            Some(folder) => std::fs::read(folder.join(name)).ok().map(Cow::from),
            None => Embedded::get(name).map(|file| file.data),
        }
    }

    fn index(&self) -> String {
        String::from_utf8_lossy(&self.get("index.html").unwrap_or_default()).into()
    }

    /// The page names every other file by its hash, so its own digest identifies the build.
    pub fn build(&self) -> String {
        digest(&self.index())
    }
}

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

fn file(assets: &Assets, name: &str, headers: &HeaderMap) -> Option<Response> {
    let content_type = match name.rsplit_once('.').filter(|_| !name.contains(['/', '\\']))?.1 {
        "js" => "text/javascript",
        "wasm" => "application/wasm",
        "css" => "text/css",
        "woff2" => "font/woff2",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    let accepted = headers
        .get(header::ACCEPT_ENCODING)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let variants = [("br", ".br"), ("gzip", ".gz"), ("", "")]
        .into_iter()
        .filter(|(encoding, _)| accepted.contains(encoding));
    let (encoding, body) = variants
        .filter_map(|(encoding, suffix)| {
            Some((encoding, assets.get(&format!("assets/{name}{suffix}"))?))
        })
        .next()?;
    let fixed = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    Some(
        (fixed, (!encoding.is_empty()).then_some([(header::CONTENT_ENCODING, encoding)]), body)
            .into_response(),
    )
}
