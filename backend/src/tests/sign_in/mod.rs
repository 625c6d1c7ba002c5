//! OpenID Connect, from the browser's side. `e2e/hosting` does the same with a real provider.

mod failures;
mod provider;
mod renewal;
mod sessions;
mod shapes;

use super::{replica::Output, until, world::World};
use crate::{
    changes::AuditLog,
    commands::demo::StandIn,
    database::Location,
    http::{self, App, Surroundings},
    k8s::Connection,
};
use axum::{
    Router,
    body::{Body, to_bytes},
    extract::ConnectInfo,
    http::{HeaderMap, Request},
};
use cookie::Cookie;
use parking_lot::Mutex;
use pooldeck_shared::api::SignInFailure;
use provider::{Habits, Provider, SECRET, over};
use serde_json::{Value, json};
use std::{collections::BTreeMap, net::SocketAddr, sync::Arc};
use tower::ServiceExt;

/// The defaults of `oidc.recheckSeconds` and `oidc.outageSeconds`.
const RECHECK: i64 = 300;
const OUTAGE: i64 = 60;

/// A provider and a cluster, on the test's own thread, so that the log is this test's alone.
struct Team {
    provider: Arc<Provider>,
    world: World,
    settings: Value,
    folder: tempfile::TempDir,
    log: Output,
    _logging: tracing::subscriber::DefaultGuard,
}

impl Team {
    /// `oidc` is laid over the usual settings.
    async fn start(habits: Habits, oidc: Value) -> (Self, Browser) {
        let log = Output::default();
        let writer = log.clone();
        let subscriber = tracing_subscriber::fmt().json().with_writer(move || writer.clone());
        let logging = tracing::subscriber::set_default(subscriber.finish());
        let world = World::new().await;
        let provider = Provider::start(habits, &world.clock).await;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("secret"), SECRET).unwrap();
        std::fs::write(folder.path().join("key"), "k".repeat(32)).unwrap();
        let usual = json!({
            "issuer": provider.issuer,
            "clientId": "pooldeck",
            "clientSecretFile": folder.path().join("secret"),
            "sessionKeyFile": folder.path().join("key"),
        });
        let settings = json!({
            "publicUrl": "http://localhost",
            "namespace": "pooldeck",
            "oidc": over(usual, &oidc),
            "roles": [{ "role": "operator", "groups": ["ops"], "users": ["named@example.com"] }],
        });
        let team = Self { provider, world, settings, folder, log, _logging: logging };
        let browser = Browser::new(team.replica().await);
        (team, browser)
    }

    /// With the usual provider, and a browser that has signed in.
    async fn signed_in(oidc: Value) -> (Self, Browser) {
        let (team, browser) = Self::start(Habits::default(), oidc).await;
        team.sign_in(&browser).await.leads_to("/c/test");
        (team, browser)
    }

    async fn replica(&self) -> Arc<App> {
        let surroundings = Surroundings {
            address: ([127, 0, 0, 1], 0).into(),
            connections: vec![Connection::fixed("test", self.world.client())],
            audit: AuditLog::new(std::io::sink()),
            cwic: Box::new(StandIn([("test".into(), self.world.client())].into())),
            clock: self.world.clock.clone(),
            database: Location::Memory { for_want_of_folder: None },
        };
        let settings = serde_json::from_value(self.settings.clone()).unwrap();
        let app = Arc::new(App::start(settings, surroundings).unwrap());
        let has_pools = async || app.clusters[0].view().sources().pools.is_live();
        until("the pools are watched", has_pools).await;
        app
    }

    async fn sign_in(&self, browser: &Browser) -> Page {
        let page = browser.get("/auth/login?to=/c/test").await;
        match page.headers.get("location") {
            Some(url) => browser.get(&self.provider.authorize(url.to_str().unwrap())).await,
            None => page,
        }
    }

    fn pass(&self, seconds: i64) {
        self.world.clock.advance(seconds);
    }

    fn log(&self) -> String {
        let lines = self.log.lines().into_iter().filter(|line| {
            line["target"].as_str().is_some_and(|target| target.starts_with("pooldeck::"))
        });
        let messages = lines.map(|line| line["fields"]["message"].as_str().unwrap().to_owned());
        messages.collect::<Vec<_>>().join("\n")
    }

    /// The sign-in failed, and both the page and the log have all of these.
    #[track_caller]
    fn explains(&self, page: &Page, wanted: &[&str]) {
        let shown = page.failure().to_string();
        for text in wanted {
            assert!(shown.contains(text), "{text} is not in: {shown}");
        }
        assert!(self.log().contains(&format!("a sign-in failed: {shown}")), "{}", self.log());
        assert!(!format!("{}{}", page.text, self.log()).contains("s3cret"));
    }
}

/// Clones share their cookies, as tabs do.
#[derive(Clone)]
struct Browser {
    app: Arc<App>,
    router: Router,
    cookies: Arc<Mutex<BTreeMap<String, String>>>,
}

struct Page {
    status: u16,
    headers: HeaderMap,
    text: String,
}

impl Browser {
    fn new(app: Arc<App>) -> Self {
        Self { router: http::router(app.clone()), cookies: Arc::default(), app }
    }

    fn at(&self, replica: Arc<App>) -> Self {
        Self { cookies: self.cookies.clone(), ..Self::new(replica) }
    }

    /// One that keeps the cookies that this one has now.
    fn copy(&self) -> Self {
        Self { cookies: Arc::new(Mutex::new(self.cookies.lock().clone())), ..self.clone() }
    }

    async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Page {
        let mut request = Request::builder()
            .method(method)
            .uri(path)
            .header("host", "localhost")
            .extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 1))));
        for (name, value) in self.cookies.lock().iter() {
            request = request.header("cookie", format!("{name}={value}"));
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let response = self.router.clone().oneshot(request.body(Body::empty()).unwrap());
        let (head, body) = response.await.unwrap().into_parts();
        for line in head.headers.get_all("set-cookie") {
            let cookie = Cookie::parse(line.to_str().unwrap()).unwrap();
            match cookie.value() {
                "" => self.cookies.lock().remove(cookie.name()),
                value => self.cookies.lock().insert(cookie.name().into(), value.into()),
            };
        }
        let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        Page { status: head.status.as_u16(), headers: head.headers, text }
    }

    async fn get(&self, path: &str) -> Page {
        self.send("GET", path, &[]).await
    }

    async fn pools(&self) -> Page {
        self.get("/api/v1/clusters/test/pools").await
    }

    async fn user(&self) -> Value {
        self.get("/api/v1/session").await.json()["user"].clone()
    }

    /// Lets the renewals that this replica has begun end.
    async fn settle(&self) {
        self.app.sign_in.shut_down().await;
    }

    /// The status of a request once any renewal that is due has been tried to its end.
    async fn status(&self) -> u16 {
        self.pools().await;
        self.settle().await;
        self.pools().await.status
    }
}

impl Page {
    fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    fn leads_to(&self, path: &str) {
        assert_eq!(self.status, 303, "{}", self.failure());
        assert_eq!(self.headers["location"], format!("http://localhost{path}"));
    }

    #[track_caller]
    fn failure(&self) -> SignInFailure {
        let found = self.text.split_once("<meta name='sign-in-failure' content='");
        let (_, rest) = found.unwrap_or_else(|| panic!("a {} without a failure", self.status));
        let content = rest.split_once('\'').unwrap().0;
        let json = content.replace("&#39;", "'").replace("&lt;", "<").replace("&amp;", "&");
        serde_json::from_str(&json).unwrap()
    }
}
