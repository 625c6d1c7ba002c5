//! The frontend, compressed at build time and named by content hash.

use crate::digest::digest;
use axum::{
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use std::{borrow::Cow, path::PathBuf};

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

    pub fn index(&self) -> String {
        String::from_utf8_lossy(&self.get("index.html").unwrap_or_default()).into()
    }

    /// The page names every other file by its hash, so its own digest identifies the build.
    pub fn build(&self) -> String {
        digest(&self.index())
    }
}

pub fn file(assets: &Assets, name: &str, headers: &HeaderMap) -> Option<Response> {
    let content_type = match name.rsplit_once('.').filter(|_| !name.contains(['/', '\\']))?.1 {
        "js" => "text/javascript",
        "wasm" => "application/wasm",
        "css" => "text/css",
        "woff2" => "font/woff2",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    let (encoding, body) = [("br", ".br"), ("gzip", ".gz"), ("", "")]
        .into_iter()
        .filter(|(encoding, _)| encoding.is_empty() || accepts(headers, encoding))
        .find_map(|(encoding, suffix)| {
            Some((encoding, assets.get(&format!("assets/{name}{suffix}"))?))
        })?;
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

/// A weight of zero, as in `br;q=0`, is a refusal.
fn accepts(headers: &HeaderMap, encoding: &str) -> bool {
    let lists = headers.get_all(header::ACCEPT_ENCODING).iter().flat_map(|list| list.to_str());
    lists.flat_map(|list| list.split(',')).any(|item| {
        let item = item.to_ascii_lowercase().replace([' ', '\t'], "");
        let (name, weight) = item.split_once(";q=").unwrap_or((&item, "1"));
        name == encoding && weight.parse().is_ok_and(|weight: f32| weight > 0.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_comes_only_in_an_encoding_that_the_client_takes() {
        let assets = Assets::new(None);
        let path = Embedded::iter().find(|path| path.ends_with(".css")).unwrap();
        for (accepted, expected) in [
            ("gzip, deflate, br, zstd", Some("br")),
            ("BR;q=0.5", Some("br")),
            ("br;q=0, gzip", Some("gzip")),
            ("br ; Q=0.000,gzip;q=0", None),
            ("zebra", None),
            ("", None),
        ] {
            let headers =
                HeaderMap::from_iter([(header::ACCEPT_ENCODING, accepted.parse().unwrap())]);
            let response = file(&assets, &path["assets/".len()..], &headers).unwrap();
            let encoding = response.headers().get(header::CONTENT_ENCODING);
            assert_eq!(encoding.map(|name| name.to_str().unwrap()), expected, "{accepted}");
        }
    }
}
