//! Calls to the backend. Every failure is a problem document.

pub mod sign_in;

use crate::glue;
use gloo_net::http::{Method, RequestBuilder};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::api::{PAGE_USER_HEADER, Problem};
use serde::{Serialize, de::DeserializeOwned};
use std::time::Duration;

pub type Answer<T> = Result<T, Box<Problem>>;

/// The kinds of problem that the page treats in a way of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum ProblemKind {
    SignIn,
    SignedOut,
    /// Another tab has signed in as someone else.
    OtherUser,
    /// An admission policy of the cluster denied the write.
    Policy,
    /// The gate wants the consequences to be reviewed again.
    Unconfirmed,
    /// No answer came, to the page or to Pooldeck, so a write may have been made.
    Unanswered,
    /// No file of the cluster's repository defines the pool.
    NotInRepository,
    /// The pool's file has the change, and the cluster has yet to follow.
    AlreadyInRepository,
    Other,
}

impl ProblemKind {
    pub fn of(problem: &Problem) -> Self {
        match problem.kind.as_str() {
            "urn:pooldeck:sign-in" => Self::SignIn,
            "urn:pooldeck:signed-out" => Self::SignedOut,
            "urn:pooldeck:other-user" => Self::OtherUser,
            "urn:pooldeck:policy" => Self::Policy,
            "urn:pooldeck:unconfirmed" => Self::Unconfirmed,
            "urn:pooldeck:not-in-repository" => Self::NotInRepository,
            "urn:pooldeck:already-in-repository" => Self::AlreadyInRepository,
            "urn:pooldeck:outcome-unknown" => Self::Unanswered,
            _ if problem.status == 0 => Self::Unanswered,
            _ => Self::Other,
        }
    }
}

/// A problem that the page itself has found.
pub fn problem(title: &str, detail: &str) -> Box<Problem> {
    Problem::new("", title, 0, detail).into()
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub async fn call(method: Method, path: &str, body: Option<String>) -> Answer<String> {
    call_with_key(method, path, None, body).await.inspect_err(|problem| sign_in::follow(problem))
}

/// Only a write has a `key`. No answer makes this leave the page.
async fn call_with_key(
    method: Method,
    path: &str,
    key: Option<&str>,
    body: Option<String>,
) -> Answer<String> {
    let advice = if key.is_none() {
        "Check that it is running and that you are online."
    } else {
        "No answer came, so the change may or may not have been made. Trying again is safe: it is \
         never made twice."
    };
    let lost = problem("Pooldeck did not answer", advice);
    let request = RequestBuilder::new(&format!("{}/{path}", glue::base())).method(method);
    let request = match sign_in::page_user() {
        Some(user) => request.header(PAGE_USER_HEADER, &glue::encode(&user)),
        None => request,
    };
    let request = match key {
        Some(key) => request.header("idempotency-key", key),
        None => request,
    };
    let request = match body {
        Some(body) => request.header("content-type", "application/json").body(body),
        None => request.build(),
    };
    let response = request.map_err(|_| lost.clone())?.send().await.map_err(|_| lost.clone())?;
    let text = response.text().await.map_err(|_| lost.clone())?;
    if response.ok() { Ok(text) } else { Err(read_problem(&text).unwrap_or(lost)) }
}

/// Reads a problem document, and leaves the page if it says that the session is gone.
pub fn refusal(text: &str) -> Option<Box<Problem>> {
    read_problem(text).inspect(|problem| sign_in::follow(problem))
}

/// Only Pooldeck's own. A gateway's error says nothing of what became of the request.
fn read_problem(text: &str) -> Option<Box<Problem>> {
    let problem: Box<Problem> = serde_json::from_str(text).ok()?;
    problem.kind.starts_with("urn:pooldeck:").then_some(problem)
}

fn parse<T: DeserializeOwned>(text: Answer<String>) -> Answer<T> {
    serde_json::from_str(&text?).map_err(|_| {
        problem("The answer could not be read", "Pooldeck may have been updated. Reload the page.")
    })
}

pub async fn get<T: DeserializeOwned>(path: &str) -> Answer<T> {
    parse(call(Method::GET, path, None).await)
}

pub async fn send<T: DeserializeOwned>(
    method: Method,
    path: &str,
    body: &impl Serialize,
) -> Answer<T> {
    parse(call(method, path, Some(json(body))).await)
}

/// With the same `key`, the backend makes it at most once.
pub async fn write<T: DeserializeOwned>(
    method: Method,
    path: &str,
    key: &str,
    body: &impl Serialize,
) -> Answer<T> {
    parse(sign_in::stay_for(call_with_key(method, path, Some(key), Some(json(body)))).await)
}

/// `None` until the first answer.
pub type Fetched<T> = RwSignal<Option<Answer<T>>>;

/// Runs the request again whenever a signal that it reads changes. A late answer to an earlier one
/// is dropped.
pub fn fetched<T: Send + Sync + 'static, F: Future<Output = Answer<T>> + 'static>(
    request: impl Fn() -> F + 'static,
) -> Fetched<T> {
    let answer = RwSignal::new(None);
    let latest = StoredValue::new(0u32);
    Effect::new(move || {
        let request = request();
        let turn = latest.get_value() + 1;
        latest.set_value(turn);
        spawn_local(async move {
            let result = request.await;
            if latest.try_get_value() == Some(turn) {
                answer.set(Some(result));
            }
        });
    });
    answer
}

pub fn fetched_from<T: DeserializeOwned + Send + Sync + 'static>(
    path: impl Fn() -> String + 'static,
) -> Fetched<T> {
    fetched(move || {
        let path = path();
        async move { get(&path).await }
    })
}

/// As `fetched_from`, but an old answer does not stand in for the one that is on its way.
pub fn fetched_anew<T: DeserializeOwned + Send + Sync + 'static>(
    path: impl Fn() -> String + Copy + 'static,
) -> Fetched<T> {
    let answer = fetched_from(path);
    Effect::new(move || {
        path();
        answer.set(None);
    });
    answer
}

/// Notified at each interval, for as long as the component lives.
pub fn every(interval: Duration) -> Trigger {
    let again = Trigger::new();
    if let Ok(timer) = set_interval_with_handle(move || again.notify(), interval) {
        on_cleanup(move || timer.clear());
    }
    again
}

/// As `fetched_from`, and again at each interval. An answer that is the same is no news.
pub fn polled<T: DeserializeOwned + Clone + PartialEq + Send + Sync + 'static>(
    interval: Duration,
    path: impl Fn() -> String + 'static,
) -> Memo<Option<Answer<T>>> {
    let again = every(interval);
    let answer = fetched_from::<T>(move || {
        again.track();
        path()
    });
    Memo::new(move |_| answer.get())
}
